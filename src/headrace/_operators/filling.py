"""Tensors that are filled with one value, or with copies of a smaller tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._operators import axes
from headrace._operators.arguments import DType, Ints, PerSample
from headrace._operators.checks import MAX_EXTENT, require
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import expression, links
from headrace._tape.xp import Column

_INT32 = np.dtype(np.int32)


def _checked(ctx: Context, shape: Sequence[Column]) -> Sequence[Column]:
    axes.require_rank(len(shape))
    for extent in shape:
        valid = (extent >= 0) & (extent < MAX_EXTENT)
        require(ctx, "shape", extent, valid, f"extents from 0 to {MAX_EXTENT - 1}")
    return shape


def _fill(ctx: Context, value: Batch, shape: Sequence[Column]) -> Batch:
    extra = max(value.ndim - len(shape), 0)
    misfit: Column = False
    for own, wanted in zip(reversed(value.shape), reversed([*[1] * extra, *shape]), strict=False):
        misfit = xp.either(misfit, xp.both(own != 1, own != wanted))
    ctx.reject(
        misfit,
        lambda row: (
            f"a fill value of shape {axes.describe(value.shape, row)} cannot be broadcast to "
            f"{axes.describe(shape, row)}. Counted from the last axis, its extents must be 1 or "
            "the result's."
        ),
    )
    return expression.expand(links.reshape(value, value.shape[extra:]) if extra else value, shape)


def _flat(ctx: Context, value: int, dtype: np.dtype[Any], shape: Sequence[Column]) -> Batch:
    return expression.expand(ctx.batch(expression.tile(np.array(value, dtype), len(ctx))), shape)


@operator("full", devices=("cpu",))
def full(ctx: Context, fill_value: Batch, /, *, shape: PerSample[Ints] = ()) -> Batch:
    """Broadcast `fill_value` to `shape`, by default that of a scalar. The type stays."""
    return _fill(ctx, fill_value, _checked(ctx, shape))


@operator("full_like", devices=("cpu",))
def full_like(ctx: Context, data_like: Batch, fill_value: Batch, /) -> Batch:
    """Broadcast `fill_value` to the shape of `data_like`, cast to its type, with no layout."""
    return _fill(ctx, expression.cast(fill_value, data_like.dtype), data_like.shape)


@operator("zeros", devices=("cpu",))
def zeros(ctx: Context, /, *, shape: PerSample[Ints] = (), dtype: DType = _INT32) -> Batch:
    """Give zeros in `shape`, by default that of a scalar."""
    return _flat(ctx, 0, dtype, _checked(ctx, shape))


@operator("ones", devices=("cpu",))
def ones(ctx: Context, /, *, shape: PerSample[Ints] = (), dtype: DType = _INT32) -> Batch:
    """Give ones in `shape`, by default that of a scalar."""
    return _flat(ctx, 1, dtype, _checked(ctx, shape))


@operator("zeros_like", devices=("cpu",))
def zeros_like(ctx: Context, data_like: Batch, /, *, dtype: DType | None = None) -> Batch:
    """Give zeros in the shape of `data_like`, and by default in its type. They have no layout."""
    return _flat(ctx, 0, dtype or data_like.dtype, data_like.shape)


@operator("ones_like", devices=("cpu",))
def ones_like(ctx: Context, data_like: Batch, /, *, dtype: DType | None = None) -> Batch:
    """Give ones in the shape of `data_like`, and by default in its type. They have no layout."""
    return _flat(ctx, 1, dtype or data_like.dtype, data_like.shape)
