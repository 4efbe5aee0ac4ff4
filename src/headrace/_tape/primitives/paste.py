"""Boxes of several samples, copied onto a canvas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headrace._tape import primitives
from headrace._tape.batch import Array, Batch, Primitive, Result, record

FILL = -1  # as a box's source


@dataclass(slots=True)
class Paste(Primitive):
    """The inputs are the boxes, the fill, and the sources, which have the result's rank.

    A box is a row of int64: its source, then for each axis its start there, its start in the result
    and its extent. It is empty or lies inside both, but a source's axis of extent 1 repeats.
    Later boxes cover earlier ones, and are cast to the result's type.

    The fill covers the rest. It is float32, with one value or one for each index of `fill_axis`,
    and for an integer type it loses its fraction and saturates.

    With `rows` there is one input for all sources, in memory. A sample's source k is then the
    input's sample `rows[k][sample]`.
    """

    fill_axis: int
    rows: Sequence[Array] | None = None


class Boxes:
    """A table of boxes to fill in, with leading axes of `shape`: the samples, then any others."""

    def __init__(self, shape: tuple[int, ...], rank: int) -> None:
        self.table = np.zeros((*shape, 1 + 3 * rank), np.int64)
        self.source = self.table[..., 0]
        self.source_start, self.start, self.extent = (
            [self.table[..., 1 + 3 * axis + field] for axis in range(rank)] for field in range(3)
        )


def paste(op: Paste, boxes: Batch, fill: Batch, sources: Sequence[Batch], result: Result) -> Batch:
    return record(op, (boxes, primitives.cast(fill, np.dtype(np.float32)), *sources), result)
