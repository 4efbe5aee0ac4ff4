"""Operators that move bounding boxes along with their image, and encode them for training."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators._box_inputs import (
    box_format,
    read_boxes,
    require_label_rows,
    require_labels,
    sides,
)
from headrace._operators.arguments import Floats, Ints, PerSample
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Result, record_several
from headrace._tape.primitives import boxes as prim
from headrace._tape.xp import Column

_GROWTH = {"expand": 1.0, "halfway": 0.5, "fixed": 0.0}


@operator("bb_flip")
def bb_flip(
    ctx: Context,
    input: Batch,
    /,
    *,
    horizontal: PerSample[int] = 1,
    vertical: PerSample[int] = 0,
    ltrb: bool = False,
) -> Batch:
    """Mirror boxes as `fn.flip` mirrors their image, where `horizontal` or `vertical` is not 0.

    Boxes are shares of the image: (x, y, width, height), or with `ltrb` (left, top, right, bottom).
    """
    x, y = ((1 - 2 * (flag != 0), flag != 0) for flag in (horizontal, vertical))
    return read_boxes(ctx, input)[0].then(prim.ScaleBoxes(not ltrb, x, y), layout="")


@operator("bbox_paste", devices=("cpu",))
def bbox_paste(
    ctx: Context,
    input: Batch,
    /,
    *,
    ratio: PerSample[float],
    paste_x: PerSample[float] = 0.5,
    paste_y: PerSample[float] = 0.5,
    ltrb: bool = False,
) -> Batch:
    """Move boxes as `fn.paste` moves their image, onto a canvas `ratio` times as wide and high.

    `paste_x` and `paste_y` place the image, from 0 at the left or top to 1 at the right or bottom.
    Boxes are shares of the image: (x, y, width, height), or with `ltrb` (left, top, right, bottom).
    """
    checks.require(ctx, "ratio", ratio, (ratio > 1e-30) & (ratio < 1e30), "more than 0, and finite")
    scale = 1 / xp.float32(ratio)
    # In float32, scale + (1 - scale) never passes 1, so boxes stay inside the canvas.
    x, y = ((scale, xp.minimum(xp.float32(at), 1) * (1 - scale)) for at in (paste_x, paste_y))
    return read_boxes(ctx, input)[0].then(prim.ScaleBoxes(not ltrb, x, y), layout="")


@operator("bbox_rotate", devices=("cpu",), outputs=lambda constants, inputs: inputs)
def bbox_rotate(
    ctx: Context,
    bboxes: Batch,
    labels: Batch | None = None,
    /,
    *,
    angle: PerSample[float],
    input_shape: PerSample[Ints],
    shape_layout: str = "HW",
    bbox_layout: str = "xyXY",
    bbox_normalized: bool = True,
    keep_size: bool = False,
    size: PerSample[Floats] = (),
    mode: Literal["expand", "halfway", "fixed"] = "expand",
    remove_threshold: float = 0.1,
) -> tuple[Batch, ...]:
    """Move boxes as `fn.rotate` turns their image: counter-clockwise, by `angle` degrees.

    `input_shape` is the image's before it is turned, with the axes of `shape_layout`. `keep_size`
    and `size` (height, width) describe the canvas, as they do for `fn.rotate`. `bbox_layout` is
    "xyXY" for corners or "xyWH" for a corner and a size, in shares of the image, or in pixels if
    `bbox_normalized` is False.

    With the `mode` "expand" a box encloses its turned corners. "fixed" keeps its size, with the
    sides swapped once it lies on its side, and "halfway" is between the two.

    Boxes are clipped to the canvas. Those with no area, or with less than the share
    `remove_threshold` of it left, are dropped, and so are their rows of `labels`, which then make a
    second output.
    """
    format = box_format(bbox_layout)
    if len(format.low) != 2:
        raise ArgumentError(f'only flat boxes can be turned, not "{bbox_layout}".')
    checks.require(ctx, "angle", angle, xp.isfinite(angle), "finite")
    share = remove_threshold
    checks.require(ctx, "remove_threshold", share, 0 <= share <= 1, "between 0 and 1")
    width, height = sides("input_shape", input_shape, shape_layout, "WH")
    for extent in width, height:
        checks.require(ctx, "input_shape", extent, extent > 0, "more than 0")
        checks.require_extent(ctx, "input_shape", extent)
    canvas = _canvas(ctx, width, height, angle, keep_size, size)
    bboxes, count = read_boxes(ctx, bboxes)
    require_label_rows(ctx, labels, count)

    op = prim.RotateBoxes(
        format, angle, (width, height), canvas, bbox_normalized, _GROWTH[mode], share
    )
    kept = np.asarray(ctx.demand(prim.count_kept(op, bboxes)))
    moved, _, *rest = prim.keep(op, [bboxes], labels, kept)
    return moved, *rest


def _canvas(
    ctx: Context, width: Column, height: Column, angle: Column, keep_size: bool, size: Floats
) -> tuple[Column, Column]:
    checks.at_most_one(keep_size=keep_size or None, size=size or None)
    if keep_size:
        return width, height
    if not size:
        radians = xp.float64(angle) * (math.pi / 180)
        turn = abs(xp.cos(radians)), abs(xp.sin(radians))
        return _turned_extent(width, height, *turn), _turned_extent(height, width, *turn)
    if len(size) != 2:
        raise ArgumentError(f"`size` takes two values, (height, width), not {len(size)}.")
    for extent in size:
        checks.require(ctx, "size", extent, extent >= 1, "1 or more")
        checks.require_extent(ctx, "size", extent)
    return xp.floor(size[1]), xp.floor(size[0])


def _turned_extent(own: Column, other: Column, cosine: Column, sine: Column) -> Column:
    """As in `fn.rotate`: enough for the corners, and as odd or even as the side that gives most."""
    extent = xp.int64(xp.ceil(own * cosine + other * sine - 0.01))
    return extent + ((extent + xp.where(sine > cosine, other, own)) & 1)


@operator("box_encoder", outputs=2)
def box_encoder(
    ctx: Context,
    boxes: Batch,
    labels: Batch,
    /,
    *,
    anchors: Floats,
    criteria: float = 0.5,
    offset: bool = False,
    scale: float = 1.0,
    means: Floats = (0.0, 0.0, 0.0, 0.0),
    stds: Floats = (1.0, 1.0, 1.0, 1.0),
) -> tuple[Batch, ...]:
    """Give each anchor a box and a label, as the Single Shot MultiBox Detector is trained with.

    Boxes and `anchors` are (left, top, right, bottom), and the anchors come as one flat list. An
    anchor takes the box whose intersection over union with it is highest, if that exceeds
    `criteria`. Each box also takes its own best anchor, whatever the score. Later ones win ties.

    The outputs have a row for each anchor: its box as (centre x, centre y, width, height), and its
    label. An anchor with no box has itself, and the label 0.

    With `offset`, a row holds `(d - means) / stds`, where d is the distance between the centres in
    units of the anchor's size, then the logarithms of the ratios of the sizes. Both boxes are first
    multiplied by `scale`. An anchor with no box then has zeros.
    """
    checks.require(ctx, "criteria", criteria, 0 <= criteria <= 1, "between 0 and 1")
    means = checks.spread("means", means, 4, "x, y, width and height")
    stds = checks.spread("stds", stds, 4, "x, y, width and height")
    if 0 in stds:
        raise ArgumentError(f"`stds` divide the offsets, so none can be 0; they are {stds}.")
    groups, centred = ctx.once(lambda: _anchor_tables(anchors))
    boxes, count = read_boxes(ctx, boxes)
    require_labels(ctx, math.prod(labels.shape), count)
    op = prim.MatchAnchors(groups, centred, criteria, offset, scale, means, stds)
    results = [Result(boxes.dtype, centred.shape), Result(labels.dtype, (len(centred),))]
    return record_several(op, [boxes, labels], results)


def _anchor_tables(anchors: Floats) -> tuple[Array, Array]:
    if not anchors or len(anchors) % 4:
        raise ArgumentError(
            f"`anchors` takes four values for each anchor, not {len(anchors)} in all."
        )
    ltrb = np.array(anchors, np.float32).reshape(-1, 4)
    low, high = ltrb[:, :2], ltrb[:, 2:]
    filled = np.pad(ltrb, [(0, -len(ltrb) % prim.ANCHOR_GROUP), (0, 0)])
    groups = filled.reshape(-1, prim.ANCHOR_GROUP, 4).transpose(0, 2, 1)
    return np.ascontiguousarray(groups), np.hstack([(low + high) / 2, high - low])
