"""Primitives that compute nothing: a sample's bytes go on under another shape, or in another batch.

They let a sample run through its own side of a conditional without leaving its worker.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, HostData, Primitive, Result, record
from headrace._tape.xp import Column

_SMALL_BYTES = 1024  # of a sample that is cheaper to copy than to plan for


class Link(Primitive):
    """Each sample is that of the one input which has its position."""

    __slots__ = ()


class Reshape(Link):
    __slots__ = ()


class Select(Link):
    __slots__ = ()


class Merge(Link):
    __slots__ = ()


def reshape(
    x: Batch, shape: Sequence[Column], layout: str = "", dtype: np.dtype[Any] | None = None
) -> Batch:
    """The same bytes, as samples of `shape` and `dtype`. Their number must not change."""
    result = Result(x.dtype if dtype is None else dtype, tuple(shape), layout)
    batch = record(Reshape(), (x,), result)
    if isinstance(x.data, np.ndarray) and all(map(xp.is_uniform, shape)):
        flat = np.ascontiguousarray(x.data).reshape(-1)
        batch.settle(flat.view(result.dtype).reshape(len(x), *shape))
    return batch


def take(array: Array, rows: Array) -> Array:
    """`array[rows]`, which keeps the GIL."""
    taken = _native.take_rows(np.ascontiguousarray(array), rows)
    return taken.view(array.dtype).reshape(len(rows), *array.shape[1:])


def is_small(data: HostData | None) -> bool:
    """Whether `data` is one array in memory, which NumPy had better handle at once."""
    return isinstance(data, np.ndarray) and data.nbytes <= _SMALL_BYTES * len(data)


def select(x: Batch, rows: Array, positions: Array) -> Batch:
    """The samples at `rows`, which ascend. `positions` are theirs."""
    shape = tuple([extent if xp.is_uniform(extent) else take(extent, rows) for extent in x.shape])
    whole = x.source
    source = whole and (lambda row: whole(int(rows[row])))
    batch = Batch(Select(), (x,), x.dtype, shape, x.layout, positions, source)
    data: Any = x.data
    if is_small(data):
        batch.settle(take(data, rows))
    elif hasattr(data, "select"):
        batch.settle(data.select(rows, shape))
    elif isinstance(data, list):
        batch.settle([data[row] for row in rows.tolist()])
    return batch


def merge(first: Batch, rows: Array, second: Batch, others: Array, positions: Array) -> Batch:
    """Put `first` back at `rows`, and `second` at `others`. They agree in type and rank."""
    shape = tuple(
        [
            a
            if xp.is_uniform(a) and xp.is_uniform(b) and a == b
            else _native.interleave(rows, a, others, b)
            for a, b in zip(first.shape, second.shape, strict=True)
        ]
    )
    sides = (first.source, rows), (second.source, others)

    def source(row: int) -> str:
        for find, places in sides:
            if find and row in places:
                return find(int(np.searchsorted(places, row)))
        return ""

    known = source if first.source or second.source else None
    batch = Batch(Merge(), (first, second), first.dtype, shape, first.layout, positions, known)
    if is_small(first.data) and is_small(second.data) and all(map(xp.is_uniform, shape)):
        places = _native.count_from(0, len(rows)), _native.count_from(len(rows), len(others))
        order = _native.interleave(rows, places[0], others, places[1])
        batch.settle(take(np.concatenate([first.data, second.data]), order))
    return batch
