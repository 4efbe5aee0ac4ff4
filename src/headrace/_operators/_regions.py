"""Arguments that list regions, of which each sample may have its own number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from headrace._operators.context import Context
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.xp import Column


def length_of(value: Any, skip: int = 0) -> Column:
    """The numbers in a `Ragged` argument, or in each index of its first `skip` axes."""
    return math.prod(value.shape[skip:]) if isinstance(value, Batch) else len(value)


def padded(ctx: Context, value: Any, length: int, frames: int | None = None) -> Array:
    """A `Ragged` argument as float64 samples x frames x `length`, with zeros where it is short.

    `frames` is the most that any sample has, if the argument is per frame. The first two axes may
    have length 1, which stands for all.
    """
    if not isinstance(value, Batch):
        return np.array(value, np.float64).reshape(1, 1, length)
    data = ctx.demand(value)
    if isinstance(data, np.ndarray) and data.size:
        return data.reshape(len(data), 1 if frames is None else data.shape[1], length).astype(float)
    table = np.zeros((len(ctx), 1 if frames is None else frames, length))
    for row, sample in zip(table, data, strict=True):
        if sample.size:
            own = sample.reshape(1 if frames is None else len(sample), -1)
            row[: None if len(own) == 1 else len(own), : own.shape[1]] = own
    return table


def most(column: Column) -> int:
    return int(column if xp.is_uniform(column) else column.max(initial=0))


def upright(column: Column, rank: int) -> Column:
    """A column along the first of `rank` axes."""
    return column if xp.is_uniform(column) else column.reshape(-1, *[1] * (rank - 1))
