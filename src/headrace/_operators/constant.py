"""A value that stands in a graph where a node could."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Array, Batch


def to_array(value: Any) -> Array:
    """A copy of `value`. As in DALI, doubles become float32, and Python's integers int32."""
    try:
        array = np.asarray(value).copy()
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype not in DALI_TYPES:
        raise ArgumentError(f"{value!r:.80} is neither a DataNode nor an array of numbers.")
    if array.dtype == np.float64:
        return array.astype(np.float32)
    if array.dtype == np.int64 and not hasattr(value, "dtype"):
        narrow = array.astype(np.int32)
        return narrow if (narrow == array).all() else array
    return array


@operator("_constant")
def constant(ctx: Context, /, *, value: Any, layout: str = "") -> Batch:
    """Give `value` for every sample."""
    data = np.empty((len(ctx), *value.shape), value.dtype)
    data[...] = value
    return ctx.batch(data, layout)
