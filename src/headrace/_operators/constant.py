"""A value that stands in a graph where a node could."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError
from headrace._operators.arguments import DType, Floats, Ints, way_out
from headrace._operators.checks import at_most_one
from headrace._operators.context import Context
from headrace._operators.scalars import ScalarConstant
from headrace._operators.schema import operator
from headrace._tape.batch import Array, Batch, Repeated
from headrace._tape.foreign import MAX_RANK
from headrace._tape.primitives import expression


def as_given(value: Any) -> Array:
    """A copy of `value`, in NumPy's own choice of type."""
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value).copy()
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype not in DALI_TYPES:
        raise ArgumentError(
            f"{value!r:.80} is neither a DataNode nor an array of numbers.{way_out(value)}"
        )
    if array.ndim > MAX_RANK:
        raise ArgumentError(f"a constant has {array.ndim} axes, and the limit is {MAX_RANK}.")
    return array


def to_array(value: Any) -> Array:
    """A copy of `value`. As in DALI, 64 bits become 32, though integers only where they fit."""
    array = as_given(value)
    if array.itemsize < 8 or isinstance(value, ScalarConstant) or hasattr(value, "detach"):
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(f"{array.dtype.kind}4")
    return narrow if array.dtype.kind == "f" or (narrow == array).all() else array


def to_operand(value: Any) -> Array:
    """The same for arithmetic, where a scalar that has a type keeps it."""
    typed = hasattr(value, "dtype") and not isinstance(value, float)
    return as_given(value) if typed and not len(value.shape) else to_array(value)


def shaped(array: Array, shape: tuple[int, ...] | None, layout: str) -> Array:
    """`array` in another shape. A single value fills it."""
    if shape is not None:
        if len(shape) > MAX_RANK or min(shape, default=0) < -1:
            raise ArgumentError(f"`shape` takes up to {MAX_RANK} extents from 0 on, not {shape}.")
        try:
            fills = array.size == 1 and -1 not in shape
            array = np.full(shape, array.reshape(())) if fills else array.reshape(shape)
        except (ValueError, MemoryError):
            raise ArgumentError(
                f"{array.size} values cannot fill the shape {shape}, "
                f"which has {math.prod(shape)} elements."
            ) from None
    if layout and len(layout) != array.ndim:
        raise ArgumentError(f'the layout "{layout}" does not fit {array.ndim} axes.')
    return array


@operator("_constant")
def repeat(ctx: Context, /, *, value: Any, layout: str = "") -> Batch:
    """Give the array `value` for every sample."""
    if value.size > expression.SMALL:
        shared = Repeated(value, len(ctx))
        return Batch(None, (), value.dtype, value.shape, layout, ctx.positions, ctx.source, shared)
    return ctx.batch(expression.tile(value, len(ctx)), layout)


@operator("constant")
def constant(
    ctx: Context,
    /,
    *,
    fdata: Floats | None = None,
    idata: Ints | None = None,
    shape: Ints | None = None,
    dtype: DType | None = None,
    layout: str = "",
) -> Batch:
    """Give the same tensor for every sample. `types.Constant` is the easier way to do so.

    Its values are the floats `fdata` or the integers `idata`: as many as `shape` holds, or one that
    fills it. With no `shape` it is a vector. They are cast to `dtype`, by default FLOAT or INT32.
    """
    at_most_one(fdata=fdata, idata=idata)
    if fdata is None and idata is None:
        raise ArgumentError("give the values as `fdata` or as `idata`.")

    def make() -> Array:
        values = as_given(fdata if idata is None else idata)
        usual = np.dtype(np.float32 if idata is None else np.int32)
        return shaped(expression.cast_array(values, dtype or usual), shape, layout)

    return repeat(ctx, value=ctx.once(make), layout=layout)
