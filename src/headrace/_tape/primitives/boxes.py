"""Bounding boxes: float32, a row for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headrace._tape.batch import Array, Batch, Primitive, Result, record, record_several
from headrace._tape.xp import Column

ANCHOR_GROUP = 16


class BoxFormat(NamedTuple):
    """How a row spells a box."""

    low: tuple[int, ...]  # the columns of x, y and perhaps z
    high: tuple[int, ...]
    sizes: bool  # whether `high` has extents, and not the far corner


@dataclass(slots=True)
class ScaleBoxes(Primitive):
    """`x * scale + offset` on every four values. A negative scale makes the edges trade places."""

    sizes: bool
    x: tuple[Column, Column]  # scale and offset
    y: tuple[Column, Column]


class Filter(Primitive):
    """Moves boxes and drops some. It is recorded by `count_kept` or by `keep`."""

    __slots__ = ()
    format: BoxFormat


@dataclass(slots=True)
class RotateBoxes(Filter):
    """Turns boxes about the image's centre, which goes to the canvas's, and clips them to that."""

    format: BoxFormat
    degrees: Column  # counter-clockwise
    image: tuple[Column, Column]  # width and height
    canvas: tuple[Column, Column]
    shares: bool  # whether coordinates are shares of those, and not pixels
    growth: float  # 0 keeps a box's size, and 1 encloses its turned corners
    least: float  # of its area must be left


@dataclass(slots=True)
class CropBoxes(Filter):
    """Clips boxes to the window in the second input, which is a result of `FindWindow`."""

    format: BoxFormat
    least: float  # of a box must be inside; below 0, its centre must


class SearchRules(NamedTuple):
    """A search goes in rounds, each of which draws a threshold and tries windows against it."""

    scaling: tuple[float, ...]  # the range of each side, as a share of the image's
    ratios: tuple[float, ...]  # the ranges of x/y, x/z and y/z, end to end
    by_union: bool  # a box scores its intersection over union, or else the share of it inside
    all_boxes: bool  # the worst box must reach the threshold, or else the best
    may_skip: bool  # not to crop is drawn like one more threshold
    attempts: int  # in a round
    total: int  # attempts, after which the best window is taken
    settles: bool  # if not, a search that runs out does not crop, where it `may_skip`
    insists: bool  # on a box: a round goes on after a window that scores but keeps none
    thresholds: tuple[float, ...]


@dataclass(slots=True)
class FindWindow(Primitive):
    """A random window that keeps a box, as `FOUND` float64 numbers.

    From `ANCHOR` and `SHAPE` on, they are in pixels if `size` is positive, and otherwise in shares.
    `KEPT` has the number of boxes that `CropBoxes` will give.
    """

    ANCHOR, SHAPE, KEPT, FOUND = 0, 3, 6, 14

    crop: CropBoxes
    image: tuple[Column, ...]  # x, y and z
    size: tuple[Column, ...]
    rules: SearchRules
    key: int


@dataclass(slots=True)
class MatchAnchors(Primitive):
    """From ltrb boxes and their labels, a centred box and a label for each anchor."""

    groups: Array  # the ltrb anchors, as (groups, 4, ANCHOR_GROUP), filled up with zeros
    centred: Array  # the same as rows of x, y, width and height
    criteria: float  # the intersection over union to exceed
    offsets: bool
    scale: float
    means: tuple[float, ...]
    stds: tuple[float, ...]


def count_kept(op: Filter, boxes: Batch) -> Batch:
    return record(op, [boxes], Result(np.dtype(np.int64), ()))


def keep(op: Filter, inputs: list[Batch], labels: Batch | None, count: Column) -> tuple[Batch, ...]:
    """The `count` boxes that stay, their indices, and their rows of any `labels`."""
    results = [
        Result(np.dtype(np.float32), (count, 2 * len(op.format.low))),
        Result(np.dtype(np.int32), (count,)),
    ]
    if labels is None:
        return record_several(op, inputs, results)
    results.append(Result(labels.dtype, (count, *labels.shape[1:])))
    return record_several(op, [*inputs, labels], results)
