"""Sums and extremes over any axes."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from headrace._tape import primitives
from headrace._tape.batch import Batch, Primitive, Result, record
from headrace._tape.primitives.links import reshape
from headrace._tape.xp import Column

Reduction: TypeAlias = Literal["min", "max", "sum", "squares"]
_U8, _F32, _F64 = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64)


@dataclass(slots=True)
class Reduce(Primitive):
    """One value for each index of the other axes. No operand is float16 or bool.

    "min" and "max" pass over NaN. "sum" adds integers in 64 bits and floats in float64. "squares"
    takes uint8 or floats, less a second input if there is one: float32 or float64, with one value
    or one for each result. Totals are divided by `divisor` and, with `root`, their square root is
    taken. An integer result is then truncated and saturated, but a plain sum of integers wraps.
    """

    kind: Reduction
    axes: tuple[int, ...]
    divisor: Column | None
    root: bool


def count(x: Batch, axes: Collection[int]) -> Column:
    """How many elements go into each result."""
    return math.prod([x.shape[axis] for axis in axes])


def _as_float(x: Batch) -> Batch:
    return x if x.dtype == _F32 else primitives.cast(x, _F32 if x.dtype.itemsize <= 2 else _F64)


def reduce(
    x: Batch,
    kind: Reduction,
    axes: Collection[int],
    *,
    keep_dims: bool = False,
    dtype: np.dtype[Any] | None = None,
    centre: Batch | None = None,
    divisor: Column | None = None,
    root: bool = False,
) -> Batch:
    """Takes any types. `axes` are not negative. Only sums may change the `dtype`."""
    dtype = x.dtype if dtype is None else dtype
    if x.dtype.kind == "b":
        x = reshape(x, x.shape, x.layout, _U8)
    may_overflow = x.dtype.itemsize == 8 and (divisor is not None or dtype.kind == "f")
    if x.dtype == np.float16 or may_overflow or (kind == "squares" and x.dtype != _U8):
        x = _as_float(x)
    kept = [axis for axis in range(x.ndim) if keep_dims or axis not in axes]
    shape = tuple([1 if axis in axes else x.shape[axis] for axis in kept])
    layout = x.layout and "".join([x.layout[axis] for axis in kept])
    computed = dtype
    if kind in ("min", "max"):
        computed = x.dtype
    elif dtype.kind == "b" or dtype == np.float16:
        computed = _F64
    inputs = [x] if centre is None else [x, _as_float(centre)]
    op = Reduce(kind, tuple(axes), divisor, root)
    return primitives.cast(record(op, inputs, Result(computed, shape, layout)), dtype)
