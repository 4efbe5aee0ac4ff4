"""Pasting regions of several images together."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators._regions import length_of, most, padded, upright
from headrace._operators.arguments import DType, Floats, Ints, PerSample, Ragged
from headrace._operators.context import Context
from headrace._operators.frames import is_per_frame, require_frames
from headrace._operators.layouts import image_layout
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Result
from headrace._tape.primitives import paste as pasted
from headrace._tape.primitives.links import reshape
from headrace._tape.xp import Column


class _Sources(NamedTuple):
    """What the regions are cut from. The arrays are samples x 1 x regions, or broadcast to that."""

    count: Column  # of each sample's regions
    used: Array  # false past that count
    shape: Sequence[Array]  # frames, height, width and channels
    rows: Sequence[Array] | None

    @classmethod
    def of_inputs(cls, ctx: Context, inputs: Sequence[Batch]) -> _Sources:
        shape = np.empty((4, len(ctx), 1, len(inputs)), np.int64)
        for place, batch in enumerate(inputs):
            for axis, extent in enumerate(_four_axes(batch)):
                shape[axis, :, 0, place] = extent
        return cls(len(inputs), np.ones(shape.shape[1:], bool), list(shape), None)

    @classmethod
    def of_samples(cls, ctx: Context, batch: Batch, in_ids: Ragged[Ints]) -> _Sources:
        count = length_of(in_ids)
        ids = np.broadcast_to(padded(ctx, in_ids, most(count)), (len(ctx), 1, most(count)))
        ids = ctx.rows_at(ids)
        known = (ids >= 0) & (ids < len(ctx)) & (ids == np.trunc(ids))
        ctx.reject(
            ~known.all(axis=(1, 2)),
            lambda row: (
                f"`in_ids` has {ids[row][~known[row]][0]:g}, but the samples of this batch are 0 "
                f"to {len(ctx) - 1}."
            ),
        )
        ctx.compute(batch)
        rows = ids.astype(np.int64)
        used = np.broadcast_to(np.arange(most(count)) < upright(count, 3), rows.shape)
        shape = [np.broadcast_to(extent, len(ctx))[rows] for extent in _four_axes(batch)]
        return cls(count, used, shape, list(np.ascontiguousarray(rows[:, 0].T)))

    def shared(self, ctx: Context, axis: int, own: Column, what: str, exempt: int = -1) -> Column:
        """The extent that a sample's sources agree on, or `own` where it has none."""
        extents = self.shape[axis]
        counted = self.used & (extents != exempt)
        agreed = np.where(counted, extents, -1).max(axis=(1, 2), initial=-1)
        ctx.reject(
            (counted & (extents != upright(agreed, 3))).any(axis=(1, 2)),
            lambda row: (
                f"the regions come from samples with {extents[row][self.used[row]].tolist()} "
                f"{what}. Give them all the same number."
            ),
        )
        return xp.where(self.count == 0, own, np.where(agreed < 0, exempt, agreed))


def _four_axes(batch: Batch) -> tuple[Column, ...]:
    return batch.shape if batch.ndim == 4 else (1, *batch.shape)


@dataclass(frozen=True)
class Regions:
    """Each region has a row (y, x) of these, which may be given for each frame: `in_anchors` is its
    top left corner in its source, `out_anchors` that on the canvas, and `shapes` its height and
    width. Anchors are 0 by default, and a region reaches to its source's end. It must lie inside
    its source and the canvas.

    `in_anchors_rel`, `out_anchors_rel` and `shapes_rel` give them as shares, from 0 to 1, of the
    source or the canvas. Anchors are then rounded down and shapes up.
    """

    in_anchors: Ragged[Ints] | None = None
    in_anchors_rel: Ragged[Floats] | None = None
    out_anchors: Ragged[Ints] | None = None
    out_anchors_rel: Ragged[Floats] | None = None
    shapes: Ragged[Ints] | None = None
    shapes_rel: Ragged[Floats] | None = None

    def boxes(
        self, ctx: Context, sources: _Sources, shape: Sequence[Column], layout: str
    ) -> pasted.Boxes:
        """`shape` is that of the canvas, with four axes."""
        varying = {name: x for name, x in vars(self).items() if is_per_frame(x)}
        for name, value in varying.items():
            require_frames(ctx, layout, shape[0], name, value)
        frames, count = most(shape[0]) if varying else 1, sources.used.shape[2]
        used = sources.used & (np.arange(frames)[:, None] < upright(shape[0], 3))

        read = functools.partial(self._pixels, ctx, sources, frames)
        inside, canvas = sources.shape[1:3], [upright(extent, 3) for extent in shape[1:3]]
        origin: Sequence[Column] = (0, 0)
        source_start = read("in_anchors", inside, np.floor) or origin
        start = read("out_anchors", canvas, np.floor) or origin
        rest = [whole - first for whole, first in zip(inside, source_start, strict=True)]
        extent = read("shapes", inside, np.ceil) or rest
        _require_inside(ctx, used, source_start, extent, inside, "its source")
        _require_inside(ctx, used, start, extent, canvas, "the canvas")

        boxes = pasted.Boxes((len(ctx), frames, count), len(layout))
        boxes.source[...] = np.arange(count)
        for place, axis in enumerate((-3, -2)):
            boxes.source_start[axis][...] = source_start[place]
            boxes.start[axis][...] = start[place]
            boxes.extent[axis][...] = extent[place]
        boxes.extent[-1][...] = used * upright(shape[3], 3)
        if varying:
            boxes.source_start[0][...] = boxes.start[0][...] = np.arange(frames)[:, None]
        if "F" in layout:
            boxes.extent[0][...] = 1 if varying else upright(shape[0], 3)
        return boxes

    def _pixels(
        self,
        ctx: Context,
        sources: _Sources,
        frames: int,
        name: str,
        whole: Sequence[Column],
        rounding: np.ufunc,
    ) -> list[Array]:
        """y and x, from `name` or its relative form; nothing if neither is given."""
        value, shares = getattr(self, name), getattr(self, f"{name}_rel")
        checks.at_most_one(**{name: value, f"{name}_rel": shares})
        if shares is not None:
            name, value = f"{name}_rel", shares
        if value is None:
            return []
        length, count = length_of(value, is_per_frame(value)), sources.used.shape[2]
        ctx.reject(
            length != 2 * sources.count,
            lambda row: (
                f"`{name}` has {xp.at(length, row)} numbers, but there are "
                f"{xp.at(sources.count, row)} regions. Give it a row (y, x) for each."
            ),
        )
        table = padded(ctx, value, 2 * count, frames if is_per_frame(value) else None)
        if shares is None:
            valid = (table == np.trunc(table)) & (abs(table) < checks.MAX_EXTENT)
        else:
            valid = (table >= 0) & (table <= 1)
        wanted = "whole numbers of pixels" if shares is None else "numbers between 0 and 1"
        ctx.reject(~valid.all(axis=(1, 2)), lambda row: f"`{name}` must hold {wanted}.")
        pair = [table[..., 0::2], table[..., 1::2]]
        if shares is not None:
            pair = [
                rounding(xp.float32(x) * xp.float32(n)) for x, n in zip(pair, whole, strict=True)
            ]
        return [x.astype(np.int64) for x in pair]


def _require_inside(
    ctx: Context,
    used: Array,
    start: Sequence[Column],
    extent: Sequence[Column],
    whole: Sequence[Column],
    what: str,
) -> None:
    outside: Any = False
    for first, length, limit in zip(start, extent, whole, strict=True):
        outside = outside | (first < 0) | (length < 0) | (first + length > limit)
    outside = outside & used

    def explain(row: int) -> str:
        frame, region = np.argwhere(outside[row])[0]
        y, x, height, width, rows, columns = (
            np.broadcast_to(number, outside.shape)[row, frame, region]
            for number in (*start, *extent, *whole)
        )
        return (
            f"region {region}, which is {height}x{width} at ({y}, {x}), does not fit {what}, which "
            f"is {rows}x{columns} (height x width). Make it smaller, or move it."
        )

    ctx.reject(outside.any(axis=(1, 2)), explain)


@operator("multi_paste", unfoldable=True)
def multi_paste(
    ctx: Context,
    images: Batch,
    /,
    *others: Batch,
    in_ids: Ragged[Ints] | None = None,
    output_size: PerSample[Ints] | None = None,
    dtype: DType | None = None,
    regions: Regions,
) -> Batch:
    """Paste regions of several HWC images or FHWC videos onto a canvas of zeros, in turn.

    Each input gives one region, from its sample in the same place of the batch. Or there is one
    input, and `in_ids` lists for each result the samples of the batch that give its regions.

    The canvas is `output_size`, (height, width), which may be left out if all samples have that
    size. Its type is the inputs', or `dtype`; integers are rounded and saturated. Videos are pasted
    frame by frame, and an image or a lone frame goes into all frames.
    """
    inputs = [images, *others]
    if others and in_ids is not None:
        raise ArgumentError(f"with `in_ids` it takes one input, not {len(inputs)}.")
    for batch in inputs:
        if image_layout(batch) not in ("HWC", "FHWC"):
            raise ArgumentError(f'it takes the layouts HWC and FHWC, not "{image_layout(batch)}".')
    if dtype is None and any(batch.dtype != images.dtype for batch in others):
        listed = ", ".join(str(batch.dtype) for batch in inputs)
        raise ArgumentError(f"the inputs' types are {listed}. Give the result's as `dtype`.")
    layout = "FHWC" if any(batch.ndim == 4 for batch in inputs) else "HWC"
    own, size = _four_axes(images), _canvas_size(ctx, inputs, output_size)
    dtype = images.dtype if dtype is None else dtype
    if not len(ctx):
        shape = (own[0], *size, own[3])[-len(layout) :]
        return Batch(None, (), dtype, shape, layout, ctx.positions, None, _nothing(shape, dtype))

    if in_ids is None:
        sources = _Sources.of_inputs(ctx, inputs)
        inputs = [x if x.ndim == len(layout) else reshape(x, _four_axes(x)) for x in inputs]
    else:
        sources = _Sources.of_samples(ctx, images, in_ids)
    frames = sources.shared(ctx, 0, own[0], "frames", exempt=1) if "F" in layout else 1
    alike = not others and xp.is_uniform(own[3])
    shape = frames, *size, own[3] if alike else sources.shared(ctx, 3, own[3], "channels")
    boxes = regions.boxes(ctx, sources, shape, layout)
    zero = ctx.batch(np.zeros(len(ctx), np.float32))
    result = Result(dtype, shape[-len(layout) :], layout)
    return pasted.paste(pasted.Paste(0, sources.rows), ctx.batch(boxes.table), zero, inputs, result)


def _nothing(shape: Sequence[Column], dtype: np.dtype[Any]) -> Array:
    return np.empty((0, *map(most, shape)), dtype)


def _canvas_size(ctx: Context, inputs: Sequence[Batch], given: Ints | None) -> Sequence[Column]:
    if given is not None:
        if len(given) < 2:
            raise ArgumentError(f"`output_size` takes (height, width), not {len(given)} numbers.")
        for extent in given[:2]:
            checks.require(ctx, "output_size", extent, extent >= 0, "0 or more")
            checks.require_extent(ctx, "output_size", extent)
        return given[:2]
    if not len(ctx):
        return inputs[0].shape[-3:-1]
    height, width = (xp.at(extent, 0) for extent in inputs[0].shape[-3:-1])
    differs: Column = False
    for batch in inputs:
        differs = xp.either(differs, xp.either(batch.shape[-3] != height, batch.shape[-2] != width))
    ctx.reject(
        differs,
        lambda row: (
            f"not all inputs are {height}x{width} (height x width), as the first one's first "
            "sample is. Give the canvas's size as `output_size`."
        ),
    )
    return height, width
