"""Checks of the boxes and labels that operators are given."""

from __future__ import annotations

import functools
import math

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.axes import describe
from headrace._operators.context import Context
from headrace._tape import primitives as prim
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.boxes import BoxFormat
from headrace._tape.xp import Column


@functools.cache
def box_format(layout: str) -> BoxFormat:
    """`layout` is the value of `bbox_layout`."""
    for low, high in ("xy", "XY"), ("xy", "WH"), ("xyz", "XYZ"), ("xyz", "WHD"):
        if sorted(layout) == sorted(low + high):
            columns = (tuple(map(layout.index, letters)) for letters in (low, high))
            return BoxFormat(next(columns), next(columns), "W" in high)
    raise ArgumentError(
        f'`bbox_layout` must have the letters of "xyXY", "xyWH", "xyzXYZ" or "xyzWHD" in some '
        f'order, not "{layout}".'
    )


def read_boxes(ctx: Context, boxes: Batch, width: int = 4) -> tuple[Batch, Column]:
    """The boxes as float32, and their number. They are rows of `width`, or a vector of all."""
    values = math.prod(boxes.shape)
    wrong = values % width != 0
    if boxes.ndim > 1:
        wrong = xp.both(boxes.shape[-1] != width, values != 0)

    def explain(row: int) -> str:
        shape = describe(boxes.shape, row)
        return f"the boxes have the shape {shape}. Give each a row of {width} coordinates."

    ctx.reject(wrong, explain)
    return prim.cast(boxes, np.dtype(np.float32)), values // width


def require_labels(ctx: Context, labels: Column, boxes: Column) -> None:
    """Both are counts."""
    ctx.reject(
        labels != boxes,
        lambda row: (
            f"there are {xp.at(labels, row)} labels for {xp.at(boxes, row)} boxes. "
            "Give each box one, and keep them in step where boxes are dropped."
        ),
    )


def require_label_rows(ctx: Context, labels: Batch | None, boxes: Column) -> None:
    if labels is None:
        return
    if labels.ndim == 0:
        raise ArgumentError("the labels are scalars. Give them an axis, with a row for each box.")
    require_labels(ctx, labels.shape[0], boxes)


def sides(name: str, shape: tuple[Column, ...], layout: str, wanted: str) -> tuple[Column, ...]:
    """The extents of the axes in `wanted`, from a `shape` whose axes are those of `layout`."""
    if any(layout.count(axis) != 1 for axis in wanted):
        raise ArgumentError(f'`shape_layout` must have each of "{wanted}" once, not "{layout}".')
    places = [layout.index(axis) for axis in wanted]
    if len(shape) <= max(places):
        raise ArgumentError(
            f'`{name}` has {len(shape)} values, too few for the `shape_layout` "{layout}".'
        )
    return tuple(shape[place] for place in places)
