"""Affine matrices. They are small data, so they are computed while planning."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import _affine, checks
from headrace._operators._affine import Entries, Matrix
from headrace._operators.arguments import Floats, Ragged
from headrace._operators.context import Context
from headrace._operators.frames import is_per_frame
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.xp import Column

_CPU = ("cpu",)
_MOST_DIMENSIONS = 6


def _read(entries: Entries, name: str, batch: Batch) -> Matrix:
    values = entries.vector(name)
    shape = [xp.at(extent, 0) for extent in batch.shape[is_per_frame(batch) :]]
    if len(shape) != 2 or not 0 < shape[0] == shape[1] - 1:
        raise ArgumentError(
            f"`{name}` must be an n x (n + 1) matrix, such as 2x3, not data of shape "
            f"{tuple(shape)}. For a matrix for each frame, pass it through fn.per_frame."
        )
    return [values[start : start + shape[1]] for start in range(0, len(values), shape[1])]


def _chain(matrices: Sequence[Matrix], reverse: bool) -> Matrix:
    if len({len(matrix) for matrix in matrices}) > 1:
        listed = " and ".join(f"{len(matrix)}-D" for matrix in matrices)
        raise ArgumentError(f"the transforms are {listed}. Give them all the same dimensions.")
    return functools.reduce(_affine.compose, reversed(matrices) if reverse else matrices)


def _dimensions(entries: Entries, earlier: Batch | None, *lengths: int) -> int:
    """Those of the longest vector, or where all are lone numbers, those of the input."""
    count = max(lengths)
    if count == 1 and earlier is not None:
        count = len(_read(entries, "input", earlier))
    if not 1 <= count <= _MOST_DIMENSIONS:
        raise ArgumentError(f"a transform has 1 to {_MOST_DIMENSIONS} dimensions, not {count}.")
    return count


def _spread(name: str, values: Sequence[Column], count: int) -> tuple[Column, ...]:
    return checks.spread(name, tuple(values), count, f"the {count} dimensions")


def _about(entries: Entries, linear: Matrix, center: Ragged[Floats] | None) -> Matrix:
    if center is None:
        return [[*row, 0] for row in linear]
    point = _spread("center", entries.vector("center"), len(linear))
    return _affine.moving(linear, point, point)


@dataclass(frozen=True)
class Chaining:
    """The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """

    reverse_order: bool = False

    def finish(self, ctx: Context, entries: Entries, earlier: Batch | None, new: Matrix) -> Batch:
        if earlier is not None:
            new = _chain([_read(entries, "input", earlier), new], self.reverse_order)
        return entries.matrices(ctx, new)


@operator("transforms.combine", devices=_CPU)
def combine(
    ctx: Context, first: Batch, second: Batch, /, *others: Batch, reverse_order: bool = False
) -> Batch:
    """Join affine transforms into one that applies them in turn, or with `reverse_order` last to
    first.

    Each is an n x (n + 1) matrix, or one for each frame if its layout starts with F.
    """
    inputs = {f"input {place}": x for place, x in enumerate((first, second, *others))}
    entries = Entries(ctx, None, **inputs)
    matrices = [_read(entries, name, x) for name, x in inputs.items()]
    return entries.matrices(ctx, _chain(matrices, reverse_order))


@operator("transforms.translation", devices=_CPU)
def translation(
    ctx: Context, earlier: Batch | None = None, /, *, offset: Ragged[Floats], chaining: Chaining
) -> Batch:
    """Make the transform that adds `offset` to points."""
    entries = Entries(ctx, None, input=earlier, offset=offset)
    steps = entries.vector("offset")
    count = _dimensions(entries, earlier, len(steps))
    rows = zip(_affine.diagonal([1] * count), _spread("offset", steps, count), strict=True)
    return chaining.finish(ctx, entries, earlier, [[*row, step] for row, step in rows])


@operator("transforms.scale", devices=_CPU)
def scale(
    ctx: Context,
    earlier: Batch | None = None,
    /,
    *,
    scale: Ragged[Floats],
    center: Ragged[Floats] | None = None,
    ndim: int | None = None,
    chaining: Chaining,
) -> Batch:
    """Make the transform that scales points about `center`, by default the origin.

    `scale` has a factor for each dimension, or one for all. In that case the number of dimensions
    is `ndim`, or else that of `center` or of the input, or else 1.
    """
    entries = Entries(ctx, None, input=earlier, scale=scale, center=center)
    factors = entries.vector("scale")
    count = len(factors)
    if count == 1 and ndim is not None:
        count = ndim
    elif count == 1 and center is not None:
        count = len(entries.vector("center"))
    linear = _affine.diagonal(_spread("scale", factors, _dimensions(entries, earlier, count)))
    return chaining.finish(ctx, entries, earlier, _about(entries, linear, center))


@operator("transforms.rotation", devices=_CPU)
def rotation(
    ctx: Context,
    earlier: Batch | None = None,
    /,
    *,
    angle: Ragged[float],
    axis: Ragged[Floats] | None = None,
    center: Ragged[Floats] | None = None,
    chaining: Chaining,
) -> Batch:
    """Make the transform that turns points by `angle` degrees about `center`, by default the
    origin.

    It is 2-D, and a positive angle turns x toward y. With an `axis`, (x, y, z) of any length but
    0, it is 3-D and follows the right-hand rule.
    """
    entries = Entries(ctx, None, input=earlier, angle=angle, axis=axis, center=center)
    direction = None if axis is None else entries.direction("axis")
    linear = _affine.rotation(entries.scalar("angle") * _affine.DEGREE, direction)
    return chaining.finish(ctx, entries, earlier, _about(entries, linear, center))


@operator("transforms.shear", devices=_CPU)
def shear(
    ctx: Context,
    earlier: Batch | None = None,
    /,
    *,
    shear: Ragged[Floats] | None = None,
    angles: Ragged[Floats] | None = None,
    center: Ragged[Floats] | None = None,
    chaining: Chaining,
) -> Batch:
    """Make the transform that shears points about `center`, by default the origin.

    `shear` has the factors (xy, yx) in 2-D, and (xy, xz, yx, yz, zx, zy) in 3-D, where xy is what x
    gains for each unit of y. Or give `angles`, from -90 to 90 degrees, whose tangents they are.
    """
    checks.at_most_one(shear=shear, angles=angles)
    if shear is None and angles is None:
        raise ArgumentError("give `shear` or `angles`.")
    entries = Entries(ctx, None, input=earlier, shear=shear, angles=angles, center=center)
    name = "angles" if shear is None else "shear"
    factors = entries.vector(name)
    if len(factors) not in (2, 6):
        raise ArgumentError(f"`{name}` takes 2 numbers for 2-D or 6 for 3-D, not {len(factors)}.")
    if shear is None:
        for angle in factors:
            entries.require(name, abs(angle) <= 90, "between -90 and 90 degrees")
        factors = [np.tan(angle * _affine.DEGREE) for angle in factors]
    axes, rest = range(2 if len(factors) == 2 else 3), iter(factors)
    linear = [[1 if i == j else next(rest) for j in axes] for i in axes]
    return chaining.finish(ctx, entries, earlier, _about(entries, linear, center))


@operator("transforms.crop", devices=_CPU)
def crop(
    ctx: Context,
    earlier: Batch | None = None,
    /,
    *,
    from_start: Ragged[Floats] = (0.0,),
    from_end: Ragged[Floats] = (1.0,),
    to_start: Ragged[Floats] = (0.0,),
    to_end: Ragged[Floats] = (1.0,),
    absolute: bool = False,
    chaining: Chaining,
) -> Batch:
    """Make the transform that takes the box from `from_start` to `from_end` onto the box from
    `to_start` to `to_end`, as points move when an image is cropped and resized.

    Each corner has a number for each dimension, or one for all. A box that ends before it starts
    mirrors that dimension, unless `absolute` is set, which swaps its ends.
    """
    given = {"from_start": from_start, "from_end": from_end, "to_start": to_start, "to_end": to_end}
    entries = Entries(ctx, None, input=earlier, **given)
    vectors = {name: entries.vector(name) or [np.float32("end" in name)] for name in given}
    count = _dimensions(entries, earlier, *map(len, vectors.values()))
    corners = [_spread(name, vector, count) for name, vector in vectors.items()]
    factors, starts, ends = [], [], []
    for start, end, new_start, new_end in zip(*corners, strict=True):
        factor = (new_end - new_start) / (end - start)
        factors.append(abs(factor) if absolute else factor)
        starts.append(xp.minimum(start, end) if absolute else start)
        ends.append(xp.minimum(new_start, new_end) if absolute else new_start)
    matrix = _affine.moving(_affine.diagonal(factors), starts, ends)
    return chaining.finish(ctx, entries, earlier, matrix)
