"""Warps of images by a formula or a map."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._operators import axes, checks
from headrace._operators._warping import Space, plain_filter
from headrace._operators.arguments import PerSample
from headrace._operators.context import Context
from headrace._operators.frames import is_per_frame, require_frames
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.warp import Bulge, Grid, Jitter, Mapping, Maps, Waves, warp
from headrace._tape.xp import Column

_NEAREST = DALIInterpType.INTERP_NN
_RIPPLE = math.tau / 128  # a wave every 128 pixels


@dataclass(frozen=True)
class Distortion:
    """Samples whose `mask` is 0 stay as they are. `interp_type` is INTERP_NN or INTERP_LINEAR.
    Outside the image lies `fill_value`, which for an integer type loses its fraction and saturates.
    """

    mask: PerSample[int] = 1
    interp_type: DALIInterpType = _NEAREST
    fill_value: float = 0.0

    def apply(self, images: Batch, mapping: Mapping) -> Batch:
        space, filter = Space.of(images, flat=True), plain_filter(self.interp_type)
        fill = self.fill_value if images.dtype.kind == "f" else float(np.trunc(self.fill_value))
        return warp(
            images,
            space.first_axis,
            space.size,
            mapping,
            filter=_NEAREST if isinstance(mapping, Jitter) else filter,
            fill=fill,
            layout=space.layout,
            mask=self.mask != 0,
        )


@operator("water")
def water(
    ctx: Context,
    images: Batch,
    /,
    *,
    ampl_x: float = 10.0,
    ampl_y: float = 10.0,
    freq_x: float = _RIPPLE,
    freq_y: float = _RIPPLE,
    phase_x: float = 0.0,
    phase_y: float = 0.0,
    distortion: Distortion,
) -> Batch:
    """Ripple images, as if they lay under water.

    Pixel (x, y) comes from `x + ampl_x * sin(freq_x * y + phase_x)` across and
    `y + ampl_y * cos(freq_y * x + phase_y)` down, where the first pixel spans 0 to 1. Amplitudes
    are in pixels, phases in radians, and frequencies in radians a pixel.
    """
    return distortion.apply(images, Waves(ampl_x, freq_x, phase_x, ampl_y, freq_y, phase_y))


@operator("sphere")
def sphere(ctx: Context, images: Batch, /, *, distortion: Distortion) -> Batch:
    """Swell the middle of images, as if they were seen through a ball.

    A pixel at distance r from the middle comes from distance r * r / R, where R is half the longer
    side.
    """
    return distortion.apply(images, Bulge())


@operator("jitter")
def jitter(
    ctx: Context, images: Batch, /, *, nDegree: int = 2, seed: int = -1, distortion: Distortion
) -> Batch:
    """Replace each pixel by a random one near it.

    Its offsets across and down are each one of the `nDegree` whole numbers from `-(nDegree // 2)`
    on, so by default -1 or 0, and stop at the border. That leaves nothing for `interp_type` and
    `fill_value` to change. `seed` fixes this operator's draws; -1 derives them from the pipeline's.
    """
    checks.require(ctx, "nDegree", nDegree, nDegree >= 0, "0 or more")
    checks.require_extent(ctx, "nDegree", nDegree)
    return distortion.apply(images, Jitter(max(nDegree, 1), ctx.key))


@operator("grid_mask")
def grid_mask(
    ctx: Context,
    images: Batch,
    /,
    *,
    tile: PerSample[int] = 100,
    ratio: PerSample[float] = 0.5,
    angle: PerSample[float] = 0.0,
    shift_x: PerSample[float] = 0.0,
    shift_y: PerSample[float] = 0.0,
) -> Batch:
    """Set a regular grid of squares to 0, as in GridMask (arXiv:2001.04086).

    A square starts every `tile` pixels, and its side is `ratio * tile`. The grid is turned
    counter-clockwise about the top left corner by `angle` radians, and moved along its own axes by
    `shift_x` and `shift_y` pixels. All frames of a video get the same grid.
    """
    checks.require(ctx, "tile", tile, tile > 0, "above 0")
    checks.require_extent(ctx, "tile", tile)
    given = {"ratio": ratio, "angle": angle, "shift_x": shift_x, "shift_y": shift_y}
    for name, value in given.items():
        checks.require(ctx, name, value, xp.isfinite(xp.float32(value)), "finite")
    turn, side = xp.float64(xp.float32(angle)), xp.float32(ratio) * xp.float32(tile)
    grid = Grid(xp.cos(turn), xp.sin(turn), shift_x, shift_y, tile, side)
    space = Space.of(images, flat=True)
    return warp(
        images, space.first_axis, space.size, grid, filter=_NEAREST, fill=0.0, layout=images.layout
    )


@operator("experimental.remap")
def remap(
    ctx: Context,
    images: Batch,
    mapx: Batch,
    mapy: Batch,
    /,
    *,
    interp: DALIInterpType = DALIInterpType.INTERP_LINEAR,
    pixel_origin: Literal["corner", "center"] = "corner",
) -> Batch:
    """Make pixel (x, y) from the point `(mapx[y, x], mapy[y, x])` of an image. Outside it lies 0.

    The maps have the result's height and width, and may have a last axis of 1. For a video they may
    have a first axis F, with a map for each frame. `pixel_origin` says which point of the first
    pixel is (0, 0); with "center" it is as in OpenCV.

    `interp` is INTERP_NN, INTERP_LINEAR, INTERP_CUBIC (Catmull-Rom) or INTERP_LANCZOS3.
    """
    if interp > DALIInterpType.INTERP_LANCZOS3:
        raise ArgumentError(
            "`interp` must be types.INTERP_NN, INTERP_LINEAR, INTERP_CUBIC or INTERP_LANCZOS3, not "
            f"{interp.name}."
        )
    space = Space.of(images, flat=True)
    size, other = _map_size(ctx, space, "mapx", mapx), _map_size(ctx, space, "mapy", mapy)
    ctx.reject(
        xp.either(size[0] != other[0], size[1] != other[1]),
        lambda row: (
            f"`mapx` is {axes.describe(size, row)} and `mapy` is {axes.describe(other, row)}. Give "
            "both the result's height and width."
        ),
    )
    maps = Maps(0.5 if pixel_origin == "center" else 0.0)
    layout = space.layout
    return warp(
        images, space.first_axis, size, maps, mapx, mapy, filter=interp, fill=0.0, layout=layout
    )


def _map_size(ctx: Context, space: Space, name: str, map: Batch) -> tuple[Column, ...]:
    per_frame = is_per_frame(map) or map.ndim == 4
    shape = map.shape[per_frame:]
    ctx.reject(
        shape[2] != 1 if len(shape) == 3 else len(shape) != 2,
        lambda row: (
            f"`{name}` has the shape {axes.describe(map.shape, row)}, not (height, width) or "
            "(height, width, 1). For a map for each frame, pass it through fn.per_frame."
        ),
    )
    if per_frame:
        require_frames(ctx, space.layout, space.images.shape[0], name, map)
    return shape[:2]
