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


def is_uniform(column: Column) -> bool:
    """Whether `column` is one known scalar. Only then may it steer an `if`."""
    return not isinstance(column, (np.ndarray, Symbol))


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
copysign = _elementwise("copysign")
isfinite = _elementwise("isfinite")
logical_not = _elementwise("logical_not")


def where(condition: Column, then: Column, otherwise: Column) -> Column:
    if is_uniform(condition):
        return then if condition else otherwise
    if Symbol in (type(condition), type(then), type(otherwise)):
        return Symbol("where", condition, then, otherwise)
    return np.where(condition, then, otherwise)


def clip(column: Column, low: Column, high: Column) -> Column:
    return minimum(maximum(column, low), high)


def _cast(dtype: type[np.generic], scalar: Callable[[Any], Any]) -> Callable[[Column], Column]:
    def apply(column: Column) -> Column:
        if type(column) is np.ndarray:
            return column.astype(dtype, copy=False)
        return Symbol(dtype.__name__, column) if type(column) is Symbol else scalar(column)

    return apply


float32 = _cast(np.float32, np.float32)
float64 = _cast(np.float64, np.float64)
int64 = _cast(np.int64, math.trunc)  # rounds toward zero


def round_to_int(column: Column) -> Column:
    """Round halves away from zero, as C does."""
    column = float64(column)
    return int64(column + copysign(0.5, column))
