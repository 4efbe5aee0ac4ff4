"""Arithmetic on columns: one number for each sample of a batch.

A column is a scalar that all samples share, a one-dimensional array, or a `Symbol` when tracing.
Python's operators work on all three, and this module has the rest. A shape is a tuple of columns
rather than a matrix, because NumPy lets go of the GIL above 500 elements.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from headrace._tape.symbols import Symbol

Column: TypeAlias = Any
_VARYING = np.ndarray, Symbol


def is_uniform(column: Column) -> bool:
    """Whether `column` is one known scalar. Only then may it steer an `if`."""
    return not isinstance(column, _VARYING)


def at(column: Column, row: int) -> Any:
    """One sample's value, as a Python number."""
    value = column[row] if isinstance(column, np.ndarray) else column
    return value.item() if isinstance(value, np.generic) else value


def _elementwise(name: str) -> Callable[..., Column]:
    function = getattr(np, name)

    def apply(a: Column, *rest: Column) -> Column:
        if type(a) is Symbol or (rest and type(rest[0]) is Symbol):
            return Symbol(name, a, *rest)
        return function(a, *rest)

    return apply


minimum = _elementwise("minimum")
maximum = _elementwise("maximum")
floor = _elementwise("floor")
ceil = _elementwise("ceil")
sqrt = _elementwise("sqrt")
sin = _elementwise("sin")
cos = _elementwise("cos")
log2 = _elementwise("log2")
exp2 = _elementwise("exp2")
copysign = _elementwise("copysign")
isfinite = _elementwise("isfinite")
logical_not = _elementwise("logical_not")


def where(condition: Column, then: Column, otherwise: Column) -> Column:
    if is_uniform(condition):
        return then if condition else otherwise
    if Symbol in (type(condition), type(then), type(otherwise)):
        return Symbol("where", condition, then, otherwise)
    return np.where(condition, then, otherwise)


def both(a: Column, b: Column) -> Column:
    """`a & b`, which stays uniform where a uniform mask settles it."""
    if is_uniform(a):
        return b if a else False
    return (a if b else False) if is_uniform(b) else a & b


def either(a: Column, b: Column) -> Column:
    """`a | b`, which stays uniform where a uniform mask settles it."""
    if is_uniform(a):
        return True if a else b
    return (True if b else a) if is_uniform(b) else a | b


def may_hold(mask: Column) -> bool:
    """Whether it is true for any sample. A traced one may be."""
    return type(mask) is Symbol or bool(np.count_nonzero(mask))


def is_empty(extent: Column) -> Column:
    """`extent == 0`, but plainly False for the usual batch. A traced extent is never 0."""
    if type(extent) is Symbol:
        return False
    if type(extent) is np.ndarray and np.count_nonzero(extent) == len(extent):
        return False
    return extent == 0


def clip(column: Column, low: Column, high: Column) -> Column:
    return minimum(maximum(column, low), high)


def _cast(dtype: type[np.generic], scalar: Callable[[Any], Any]) -> Callable[[Column], Column]:
    def apply(column: Column) -> Column:
        if type(column) is np.ndarray:
            return column.astype(dtype, copy=False)
        return Symbol(dtype.__name__, column) if type(column) is Symbol else scalar(column)

    return apply


def _truncate(value: Any) -> int:
    # As with arrays, a value that has no integer gives nonsense and no exception.
    return int(value) if math.isfinite(value) else 0


float32 = _cast(np.float32, np.float32)
float64 = _cast(np.float64, np.float64)
int64 = _cast(np.int64, _truncate)  # rounds toward zero


def round_to_int(column: Column) -> Column:
    """Round halves away from zero, as C does."""
    column = float64(column)
    return int64(column + copysign(0.5, column))
