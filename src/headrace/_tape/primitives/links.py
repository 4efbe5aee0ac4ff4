"""Primitives that compute nothing: a sample's bytes go on under another shape, or in another batch.

They let a sample run through its own side of a conditional without leaving its worker.
"""

from __future__ import annotations

import itertools
import math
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


class Upload(Link):
    """To the GPU. A step there needs none for its inputs."""

    __slots__ = ()


class Download(Link):
    __slots__ = ()


def transfer(x: Batch, op: Upload | Download) -> Batch:
    batch = x.then(op)
    batch.origin = x.origin
    return batch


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
    if not isinstance(data, np.ndarray):
        return False
    return math.prod(data.shape[1:], start=data.itemsize) <= _SMALL_BYTES


def is_known(x: Batch) -> bool:
    """Whether `x` is small, and has the shape of its array: that of an empty batch may be open."""
    return is_small(x.data) and (len(x) > 0 or all(map(xp.is_uniform, x.shape)))


def select(x: Batch, positions: Array) -> Batch:
    """The samples of `x` at `positions`, which ascend."""
    return pick(x, _native.rows_of(x.positions, positions), positions)


def pick(x: Batch, rows: Array, positions: Array) -> Batch:
    """The samples at `rows`. Only if `x` is in memory may `positions` be other than theirs."""
    shape = tuple(
        [take(extent, rows) if type(extent) is np.ndarray else extent for extent in x.shape]
    )
    whole = x.source
    source = whole and (lambda row: whole(int(rows[row])))
    batch = Batch(Select(), (x,), x.dtype, shape, x.layout, positions, source)
    data: Any = x.data
    if data is None:
        return batch
    if is_small(data):
        batch.settle(take(data, rows))
    elif hasattr(data, "select"):
        batch.settle(data.select(rows, shape))
    else:
        batch.settle([data[row] for row in rows.tolist()])
    return batch


def merge(parts: Sequence[Batch], positions: Array) -> Batch:
    """Join `parts`, which share out `positions` and agree in type, rank and layout."""
    groups = [part.positions for part in parts]
    shape = tuple(
        [
            extents[0]
            if all(map(xp.is_uniform, extents)) and len(set(extents)) == 1
            else _native.interleave(positions, groups, extents)
            for extents in zip(*[part.shape for part in parts], strict=True)
        ]
    )
    finders = [(part.source, part.positions) for part in parts if part.source]

    def source(row: int) -> str:
        for find, group in finders:
            if positions[row] in group:
                return find(int(np.searchsorted(group, positions[row])))
        return ""

    dtype, layout = parts[0].dtype, parts[0].layout
    batch = Batch(
        Merge(), tuple(parts), dtype, shape, layout, positions, source if finders else None
    )
    arrays: list[Any] = [part.data for part in parts]
    if all(map(is_small, arrays)) and all(map(xp.is_uniform, shape)):
        starts = itertools.accumulate(map(len, groups), initial=0)
        places = [
            _native.count_from(start, len(group))
            for group, start in zip(groups, starts, strict=False)
        ]
        batch.settle(take(np.concatenate(arrays), _native.interleave(positions, groups, places)))
    return batch
