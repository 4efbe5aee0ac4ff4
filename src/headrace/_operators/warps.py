"""Affine warps of images, videos and volumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._operators import _affine, checks
from headrace._operators._affine import Entries, Matrix
from headrace._operators._warping import Space, plain_filter
from headrace._operators.arguments import DType, Floats, PerSample, Ragged
from headrace._operators.axes import describe
from headrace._operators.context import Context
from headrace._operators.frames import is_per_frame, require_frames
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.warp import Affine, warp
from headrace._tape.xp import Column

_RENAMED = {"output_dtype": "dtype"}
_SLACK = 0.01  # pixels of a turned image that may be cut off, so that right angles fit exactly


@dataclass(frozen=True)
class Canvas:
    """`size` is the result's (height, width) or (depth, height, width), and at least 1. As in DALI,
    a constant size is rounded, and one for each sample loses its fraction.

    `interp_type` is INTERP_LINEAR or INTERP_NN; neither smooths an image that shrinks. Outside the
    input lies `fill_value`, or if that is not given, the input's border goes on. The result has the
    input's type, or `dtype`; integers are rounded and saturated. Input with no layout is taken as
    HW, HWC, FHWC or FDHWC.
    """

    size: PerSample[Floats] | None = None
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR
    fill_value: float | None = None
    dtype: DType | None = None

    def extents(self, ctx: Context, space: Space) -> Sequence[Column]:
        """`size`, or else the input's."""
        if not self.size:
            return space.size
        sizes = checks.spread("size", self.size, len(space.size), f"the axes {space.axes}")
        for size in sizes:
            checks.require_extent(ctx, "size", size)
            checks.require(ctx, "size", size, size > 0, "above 0")
        to_pixels = xp.round_to_int if xp.is_uniform(sizes[0]) else xp.int64
        return [xp.maximum(to_pixels(xp.float32(size)), 1) for size in sizes]

    def paint(
        self, space: Space, size: Sequence[Column], mapping: Affine, *matrices: Batch
    ) -> Batch:
        return warp(
            space.images,
            space.first_axis,
            size,
            mapping,
            *matrices,
            filter=plain_filter(self.interp_type),
            fill=self.fill_value,
            layout=space.layout,
            dtype=self.dtype,
        )


@operator("warp_affine", renamed=_RENAMED)
def warp_affine(
    ctx: Context,
    images: Batch,
    mtx: Batch | None = None,
    /,
    *,
    matrix: Ragged[Floats] = (),
    inverse_map: bool = True,
    canvas: Canvas,
) -> Batch:
    """Apply an affine transform to images, videos or volumes.

    `matrix`, or else the second input, is 2x3 for images and 3x4 for volumes, or those numbers row
    by row; a video may have one for each frame. It takes a point (x, y) or (x, y, z) of the result
    to where it comes from in the input. With `inverse_map=False` it goes the other way, from the
    input to the result. The first pixel spans 0 to 1, so its centre is at 0.5.

    By default the result has the input's size.
    """
    given = None if isinstance(matrix, tuple) and not matrix else matrix
    if (mtx is None) == (given is None):
        raise ArgumentError("give the transform once: as `matrix`, or as the second input.")
    space = Space.of(images)
    size, rank = canvas.extents(ctx, space), len(space.size)
    wanted = f'the layout "{space.layout}" needs a {rank}x{rank + 1} matrix'
    matrix = matrix if mtx is None else mtx
    if not isinstance(matrix, Batch):
        if len(matrix) != rank * (rank + 1):
            raise ArgumentError(f"`matrix` has {len(matrix)} numbers, but {wanted}.")
        return canvas.paint(space, size, Affine(not inverse_map, matrix))

    shape = matrix.shape[is_per_frame(matrix) :]
    misfit = math.prod(shape) != rank * (rank + 1)
    if len(shape) == 2:
        misfit = xp.either(misfit, shape[0] != rank)
    ctx.reject(
        misfit,
        lambda row: (
            f"the matrix has the shape {describe(shape, row)}, but {wanted}. "
            "For one for each frame, pass it through fn.per_frame."
        ),
    )
    if is_per_frame(matrix):
        require_frames(ctx, space.layout, space.images.shape[0], "matrix", matrix)
    return canvas.paint(space, size, Affine(not inverse_map), matrix)


@operator("rotate", renamed=_RENAMED)
def rotate(
    ctx: Context,
    images: Batch,
    /,
    *,
    angle: Ragged[float],
    axis: Ragged[Floats] | None = None,
    keep_size: bool = False,
    canvas: Canvas,
) -> Batch:
    """Turn images, videos or volumes about their middle, by `angle` degrees.

    Images turn counter-clockwise. Volumes need an `axis`, (x, y, z) of any length but 0, and follow
    the right-hand rule. Both arguments may be given for each frame.

    The result is just large enough for all of the input, in all frames. It gains a pixel where that
    keeps an even side even or an odd one odd, which keeps its middle sharp. With `keep_size` it has
    the input's size, and `size` overrides both.
    """
    space = Space.of(images)
    if len(space.size) == 2:
        axis = None
    elif axis is None:
        raise ArgumentError("a volume needs an `axis` to turn about, such as axis=(0, 0, 1).")
    for name, value in {"angle": angle, "axis": axis}.items():
        if isinstance(value, Batch) and is_per_frame(value):
            require_frames(ctx, space.layout, space.images.shape[0], name, value)
    entries = Entries(ctx, space.images, angle=angle, axis=axis)
    degrees = entries.scalar("angle")
    entries.require("angle", xp.isfinite(degrees), "finite")
    # From the result back to the input. An image's y points down, which reverses the sense again.
    direction = None if axis is None else [-part for part in entries.direction("axis")]
    back = _affine.rotation(degrees * _affine.DEGREE, direction)

    old = [entries.spread(extent) for extent in reversed(space.size)]
    if keep_size or canvas.size:
        size = canvas.extents(ctx, space)
    else:
        # DALI's float32 angle breaks the ties at 45 degrees, and so decides on the shape.
        rounded = xp.float64(degrees * np.float32(_affine.DEGREE))
        size = _bounds(entries, _affine.rotation(rounded, direction), old)[::-1]
    middle = [entries.spread(extent) * 0.5 for extent in reversed(size)]
    matrix = _affine.moving(back, middle, [extent * 0.5 for extent in old])
    if entries.per_frame:
        return canvas.paint(space, size, Affine(False), entries.matrices(ctx, matrix))
    return canvas.paint(space, size, Affine(False, [x for row in matrix for x in row]))


def _bounds(entries: Entries, back: Matrix, old: Sequence[Column]) -> list[Column]:
    """The extents that hold a turned box. They and `old` go (x, y, z)."""
    extents = []
    for axis, column in enumerate(zip(*back, strict=True)):
        shares = [abs(share) for share in column]
        extent = xp.int64(xp.ceil(_affine.dot(shares, old) - _SLACK))
        # The side that gives the most decides on odd or even.
        most, side = shares[axis], old[axis]
        for share, other in zip(shares, old, strict=True):
            most, side = xp.maximum(share, most), xp.where(share > most, other, side)
        odd = side & 1
        if entries.per_frame:
            extent = entries.reduce(np.maximum, extent)
            odd = xp.int64(2 * entries.reduce(np.add, odd) > entries.counts)
        extents.append(extent + ((extent + odd) & 1))
    return extents
