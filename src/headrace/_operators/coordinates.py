"""Moving points, whose coordinates lie along the last axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import _affine, checks
from headrace._operators._affine import Entries, Matrix
from headrace._operators.arguments import DType, Floats, PerSample, Ragged
from headrace._operators.context import Context, Undetermined
from headrace._operators.frames import is_per_frame, require_frames
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.points import map_points
from headrace._tape.xp import Column

_FLOAT32 = np.dtype(np.float32)
_MOST_COORDINATES = 256  # of a point; planning fills in its matrix number by number


def _dimensions(ctx: Context, points: Batch) -> int:
    if not points.ndim:
        raise ArgumentError(
            "the input is a scalar. Give points, with coordinates on the last axis."
        )
    extent = points.shape[-1]
    if not len(ctx) and not xp.is_uniform(extent):
        raise Undetermined
    count: int = xp.at(extent, 0)
    ctx.reject(
        xp.either(extent != count, not 1 <= count <= _MOST_COORDINATES),
        lambda row: (
            f"the points have {xp.at(extent, row)} coordinates, along the last axis. Give all "
            f"samples the same number, from 1 to {_MOST_COORDINATES}."
        ),
    )
    return count


@operator("coord_transform")
def coord_transform(
    ctx: Context,
    points: Batch,
    /,
    *,
    M: Ragged[Floats] | None = None,
    T: Ragged[Floats] | None = None,
    MT: Ragged[Floats] | None = None,
    dtype: DType | None = _FLOAT32,
) -> Batch:
    """Map each point p, or each pixel's channels, to `M @ p + T`.

    The last axis has a point's n coordinates, and gets m. `M` is an m x n matrix, or its numbers
    row by row, or one number that scales all coordinates. `T` has m numbers, or one for all. `MT`
    has both as m x (n + 1), as `transforms` gives them. Each may be given for each frame.

    The arithmetic is float32, and the result is `dtype`; integers are rounded and saturated.
    """
    checks.at_most_one(M=M, MT=MT)
    checks.at_most_one(T=T, MT=MT)
    count = _dimensions(ctx, points)
    for name, value in {"M": M, "T": T, "MT": MT}.items():
        if isinstance(value, Batch) and is_per_frame(value):
            require_frames(ctx, points.layout[:-1], points.shape[0], name, value)
    entries = Entries(ctx, points, M=M, T=T, MT=MT)
    if MT is not None:
        matrix = _rows(entries, "MT", MT, count, count + 1)
    else:
        linear = (
            _affine.diagonal([1] * count) if M is None else _rows(entries, "M", M, count, count)
        )
        given = tuple([0] if T is None else entries.vector("T"))
        steps = checks.spread("T", given, len(linear), f"the {len(linear)} rows of `M`")
        matrix = [[*row, step] for row, step in zip(linear, steps, strict=True)]
    dtype = _FLOAT32 if dtype is None else dtype
    return map_points(points, entries.matrices(ctx, matrix), dtype, points.layout)


def _rows(entries: Entries, name: str, value: Ragged[Floats], count: int, width: int) -> Matrix:
    """A matrix of `width` columns, for points of `count` coordinates."""
    numbers = entries.vector(name)
    shape = value.shape[is_per_frame(value) :] if isinstance(value, Batch) else ()
    if len(numbers) == 1 and len(shape) < 2:
        return [[*row, 0][:width] for row in _affine.diagonal(numbers * count)]
    if not numbers or len(numbers) % width or (len(shape) > 1 and xp.at(shape[-1], 0) != width):
        given = tuple(xp.at(extent, 0) for extent in shape) or (len(numbers),)
        raise ArgumentError(
            f"`{name}` has the shape {given}, but points of {count} coordinates need rows of "
            f"{width}."
        )
    return [numbers[start : start + width] for start in range(0, len(numbers), width)]


@operator("coord_flip")
def coord_flip(
    ctx: Context,
    points: Batch,
    /,
    *,
    flip_x: PerSample[int] = 1,
    flip_y: PerSample[int] = 0,
    flip_z: PerSample[int] = 0,
    center_x: PerSample[float] = 0.5,
    center_y: PerSample[float] = 0.5,
    center_z: PerSample[float] = 0.5,
    layout: str = "",
) -> Batch:
    """Mirror points: where `flip_x` is not 0, x becomes `2 * center_x - x`, and so for y and z.

    `layout` names the coordinates along the last axis, by default "x", "xy" or "xyz". The result is
    float32.
    """
    count = _dimensions(ctx, points)
    letters = layout or "xyz"[:count]
    flips = {"x": (flip_x, center_x), "y": (flip_y, center_y), "z": (flip_z, center_z)}
    if len(letters) != count or not flips.keys() >= set(letters):
        raise ArgumentError(
            f'`layout` is "{letters}", but the points have {count} coordinates. Give it an x, y or '
            "z for each."
        )
    matrix: list[Sequence[Column]] = []
    for axis, (flip, center) in enumerate(map(flips.__getitem__, letters)):
        row = [0] * count + [xp.where(flip != 0, 2 * xp.float32(center), 0)]
        row[axis] = xp.where(flip != 0, -1, 1)
        matrix.append(row)
    return map_points(points, Entries(ctx, None).matrices(ctx, matrix), _FLOAT32, "")
