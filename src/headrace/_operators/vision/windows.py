"""Resizing, cropping, padding, flipping and erasing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from headrace._enums import DALIInterpType
from headrace._operators.arguments import Floats, Ints
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.vision.draws import BOX_DRAWS, Draws
from headrace._operators.windows import Bounds, Window
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch, Result
from headrace._tape.primitives import AxisMap
from headrace._tape.primitives.gather import gather
from headrace._tape.primitives.paste import FILL, Boxes, Paste, paste
from headrace._tape.primitives.random import Distribution, Random
from headrace._tape.xp import Column

_FLOAT32 = np.dtype(np.float32)


def plane(images: Batch) -> tuple[int, Column, Column]:
    """The axis of the rows, the height and the width."""
    axis = images.layout.index("H")
    return axis, images.shape[axis], images.shape[axis + 1]


@dataclass(frozen=True)
class Scaling:
    filter: DALIInterpType
    antialias: bool

    def resample(self, images: Batch, size: Sequence[Column]) -> Batch:
        axis, *extents = plane(images)
        maps = [AxisMap(0, old, new, self.filter) for old, new in zip(extents, size, strict=True)]
        return primitives.resample(images, axis, maps, antialias=self.antialias, edge="renormalise")


@operator("_vision.resize")
def resize(
    ctx: Context, images: Batch, /, *, size: Ints, max_size: int | None = None, scaling: Scaling
) -> Batch:
    """`size` is (height, width), the shorter side, or empty to make the longer one `max_size`."""
    if len(size) == 2:
        return scaling.resample(images, size)
    _, height, width = plane(images)
    short, long = xp.minimum(height, width), xp.maximum(height, width)
    if size:
        short, long = size[0], size[0] * long // short
    if max_size is not None:
        limited = long > max_size if size else True
        short = xp.where(limited, max_size * short // long, short)
        long = xp.where(limited, max_size, long)
        ctx.reject(
            short < 1,
            lambda row: (
                f"the image is {xp.at(height, row)}x{xp.at(width, row)} (height x width), so "
                f"max_size={max_size} leaves no pixels. Take it out of the data set."
            ),
        )
    upright = width <= height
    return scaling.resample(
        images, (xp.where(upright, long, short), xp.where(upright, short, long))
    )


@operator("_vision.random_resized_crop")
def random_resized_crop(
    ctx: Context,
    images: Batch,
    /,
    *,
    size: Ints,
    scale: Floats,
    ratio: Floats,
    scaling: Scaling,
    seed: int = -1,
) -> Batch:
    """Unlike `fn.random_resized_crop`, it falls back on the middle, and reads nothing around."""
    axis, height, width = plane(images)
    draws = Draws(ctx, BOX_DRAWS + 2)
    found, rows, columns = draws.box(
        height * width, scale, ratio, lambda h, w: (h * w > 0) & (h <= height) & (w <= width)
    )
    window = {}
    for index, drawn, whole, most in (
        (axis, rows, height, width / min(ratio)),
        (axis + 1, columns, width, height * max(ratio)),
    ):
        extent = xp.where(found, drawn, xp.clip(xp.int64(np.rint(most)), 1, whole))
        start = xp.where(found, draws.below(whole - extent + 1), (whole - extent) // 2)
        window[index] = start, extent
    return scaling.resample(primitives.view(images, window=window), size)


@dataclass(frozen=True)
class Border:
    mode: Literal["constant", "edge", "reflect", "symmetric"] = "constant"
    fill: Floats = (0.0,)

    def cut(self, ctx: Context, images: Batch, window: Window) -> Batch:
        """`window` may reach outside."""
        if not any(
            xp.may_hold((start < 0) | (start + extent > images.shape[axis]))
            for axis, (start, extent) in window.items()
        ):
            return primitives.view(images, window=window)
        if self.mode != "constant":
            for axis, (start, extent) in window.items():
                images = gather(images, axis, self._indices(ctx, start, extent, images.shape[axis]))
            return images
        bounds = Bounds("pad", self.fill)
        inside, placement = bounds.apply(ctx, window, images.shape, images.layout)
        kept = primitives.view(images, window=inside)
        return primitives.pad(kept, placement, bounds.fill(images.dtype), images.layout.index("C"))

    def _indices(self, ctx: Context, start: Column, extent: Column, whole: Column) -> Batch:
        start, whole = (np.broadcast_to(x, len(ctx))[:, None] for x in (start, whole))
        places = start + np.arange(np.max(extent, initial=0))
        if self.mode == "edge":
            places = np.clip(places, 0, whole - 1)
        else:
            repeats = int(self.mode == "symmetric")  # the outermost pixel
            period = np.maximum(2 * (whole - 1 + repeats), 1)
            places = np.minimum(places % period, period - repeats - places % period)
        return primitives.view(ctx.batch(places), window={0: (0, extent)})


@operator("_vision.pad")
def pad(ctx: Context, images: Batch, /, *, padding: Ints, border: Border) -> Batch:
    """`padding` is top, bottom, left and right. Where it is negative, it crops."""
    axis, height, width = plane(images)
    top, bottom, left, right = padding
    rows, columns = height + top + bottom, width + left + right
    ctx.reject(
        xp.either(rows < 1, columns < 1),
        lambda row: (
            f"the image is {xp.at(height, row)}x{xp.at(width, row)} (height x width), so the "
            "negative padding leaves no pixels. Resize first."
        ),
    )
    return border.cut(ctx, images, {axis: (-top, rows), axis + 1: (-left, columns)})


@operator("_vision.center_crop")
def center_crop(ctx: Context, images: Batch, /, *, size: Ints) -> Batch:
    """A smaller image gets a black border."""
    window = {}
    for axis, extent in enumerate(size, plane(images)[0]):
        spare = images.shape[axis] - extent
        # Halves round to even.
        window[axis] = xp.where(spare < 0, -(-spare // 2), (spare + spare // 2 % 2) // 2), extent
    return Border().cut(ctx, images, window)


@operator("_vision.random_crop")
def random_crop(
    ctx: Context,
    images: Batch,
    /,
    *,
    size: Ints,
    padding: Ints,
    pad_if_needed: bool,
    border: Border,
    seed: int = -1,
) -> Batch:
    """`padding` is top, bottom, left and right."""
    axis, height, width = plane(images)
    rows, columns = height + sum(padding[:2]), width + sum(padding[2:])
    ctx.reject(
        xp.both(not pad_if_needed, xp.either(rows < size[0], columns < size[1])),
        lambda row: (
            f"the {size[0]}x{size[1]} window does not fit the image, which is {xp.at(rows, row)}x"
            f"{xp.at(columns, row)} (height x width). Resize first, or pass pad_if_needed=True."
        ),
    )
    draws, window = Draws(ctx, 2), {}
    for index, whole in enumerate((rows, columns)):
        spare = whole - size[index]  # what is lacking is added on both sides
        start = draws.below(abs(spare) + 1) + xp.minimum(spare, 0) - padding[2 * index]
        window[axis + index] = start, size[index]
    return border.cut(ctx, images, window)


@operator("_vision.flip")
def flip(ctx: Context, images: Batch, /, *, axis: str, p: float, seed: int = -1) -> Batch:
    return primitives.view(images, flip={images.layout.index(axis): Draws(ctx, 1).chance(p)})


@operator("_vision.erase")
def erase(
    ctx: Context,
    images: Batch,
    /,
    *,
    p: float,
    scale: Floats,
    ratio: Floats,
    value: Floats,
    seed: int = -1,
) -> Batch:
    """With no `value`, the box is filled with normal noise."""
    axis, height, width = plane(images)
    draws = Draws(ctx, BOX_DRAWS + 3)
    chosen = draws.chance(p)
    _, columns, rows = draws.box(
        height * width, scale, ratio, lambda w, h: (h < height) & (w < width)
    )
    shape = list(images.shape)
    shape[axis : axis + 2] = rows * chosen, columns * chosen

    boxes, sources = Boxes((len(ctx), 2), 3), [images]  # the first box is the image itself
    for index, (whole, extent) in enumerate(zip(images.shape, shape, strict=True)):
        boxes.extent[index][:, 0], boxes.extent[index][:, 1] = whole, extent
        if index in (axis, axis + 1):
            boxes.start[index][:, 1] = draws.below(whole - extent + 1)
    boxes.source[:, 1] = FILL if value else 1
    if not value:
        noise = Random(Distribution.NORMAL, ctx.key ^ 1, (0.0, 1.0))
        sources.append(Batch(noise, (), _FLOAT32, tuple(shape), "", ctx.positions, ctx.source))
    fill = ctx.stack(value or (0.0,), _FLOAT32)
    result = Result(images.dtype, images.shape, images.layout)
    return paste(Paste(images.layout.index("C")), ctx.batch(boxes.table), fill, sources, result)
