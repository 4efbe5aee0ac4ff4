"""Checks of arguments that several operators share."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.xp import Column

T = TypeVar("T")

# Sizes and coordinates stay below this, so that their sums and products fit 64 bits.
MAX_EXTENT = 2**31 - 1


def require(ctx: Context, name: str, value: Column, valid: Column, wanted: str) -> None:
    """Refuse a constant that is not `valid`, or else the samples whose own value is not."""
    if valid is True:
        return

    def explain(row: int) -> str:
        return f"`{name}` must be {wanted}, not {xp.at(value, row):g}."

    if not xp.is_uniform(valid):
        ctx.reject(xp.logical_not(valid), explain)
    elif not valid:
        raise ArgumentError(explain(0))


def require_extent(ctx: Context, name: str, value: Column) -> None:
    """Refuse NaN, and numbers of either sign that no axis could hold."""
    valid = (value > -MAX_EXTENT) & (value < MAX_EXTENT)
    require(ctx, name, value, valid, f"a number of pixels below {MAX_EXTENT}")


def at_most_one(**arguments: object) -> None:
    """Refuse the call if two of `arguments` were given."""
    given = [f"`{name}`" for name, value in arguments.items() if value is not None]
    if len(given) > 1:
        raise ArgumentError(f"{' and '.join(given)} cannot be used together. Keep one of them.")


def spread(name: str, values: tuple[T, ...], count: int, each: str) -> tuple[T, ...]:
    """`count` values, from that many or from one. `each` completes "one for each of"."""
    if len(values) == count:
        return values
    if len(values) == 1:
        return values * count
    raise ArgumentError(f"`{name}` takes one value, or one for each of {each}, not {len(values)}.")


def require_bytes(encoded: Batch) -> None:
    if encoded.dtype != np.uint8 or encoded.ndim != 1:
        raise ArgumentError(
            f"the input is {encoded.ndim}-D {encoded.dtype}. Pass each file's bytes as a 1-D uint8 "
            "array, such as a reader's first output or np.fromfile(path, np.uint8)."
        )
