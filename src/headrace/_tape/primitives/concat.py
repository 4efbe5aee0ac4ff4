"""Samples joined along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._tape.batch import Batch, Primitive, Result, record
from headrace._tape.primitives.links import is_known


@dataclass(slots=True)
class Concat(Primitive):
    """The inputs one after another along the result's `axis`, which if `new` they do not have."""

    axis: int
    new: bool


def concat(inputs: Sequence[Batch], axis: int, layout: str, *, new: bool = False) -> Batch:
    """The inputs agree in type, and in the extents of all other axes."""
    shape = list(inputs[0].shape)
    if new:
        shape.insert(axis, len(inputs))
    else:
        shape[axis] = sum([x.shape[axis] for x in inputs[1:]], shape[axis])
    batch = record(Concat(axis, new), inputs, Result(inputs[0].dtype, tuple(shape), layout))
    if all(map(is_known, inputs)):
        parts: list[Any] = [x.data for x in inputs]
        if new:
            index = (*[slice(None)] * (axis + 1), None)
            parts = [part[index] for part in parts]
        batch.settle(np.ascontiguousarray(np.concatenate(parts, axis + 1)))
    return batch
