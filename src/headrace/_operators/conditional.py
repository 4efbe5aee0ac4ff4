"""What conditionals are made of.

A branch's *members* are a batch that matters only for its positions. They come first among an
operator's inputs, so that it is skipped when no sample takes the branch.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links


def _members(positions: Array) -> Batch:
    return Batch(None, (), positions.dtype, (), "", positions, None, positions)


def _scalars(ctx: Context, x: Batch, what: str) -> Array:
    if x.ndim:
        raise ArgumentError(
            f"{what} must be a scalar for each sample, not {x.ndim}-D data. "
            "Index it, or reduce it to one value."
        )
    return np.asarray(ctx.demand(x), x.dtype)


def _groups(ctx: Context, choices: Array, count: int) -> tuple[Batch, ...]:
    # The back end knows a subset by the identity of its positions.
    whole = ctx.positions
    groups = _native.partition(whole, choices, count)
    return tuple([_members(whole if len(group) == len(whole) else group) for group in groups])


@operator("_conditional.fork", outputs=2, unfoldable=True)
def fork(ctx: Context, condition: Batch, /) -> tuple[Batch, ...]:
    """The members of the branch where `condition` is not zero, and those of the other."""
    return _groups(ctx, np.logical_not(_scalars(ctx, condition, "the condition")), 2)


def _count(constants: Mapping[str, Any], inputs: int) -> int:
    return int(constants["count"])


@operator("_conditional.switch", outputs=_count, unfoldable=True)
def switch(ctx: Context, index: Batch, /, *, count: int) -> tuple[Batch, ...]:
    """The members of `count` branches. An index out of range takes the nearest branch."""
    if index.dtype.kind not in "iub":
        raise ArgumentError(f"the index must be an integer, not {index.dtype}.")
    return _groups(ctx, _scalars(ctx, index, "the index"), count)


@operator("_conditional.union")
def union(ctx: Context, whole: Batch, /, *members: Batch) -> Batch:
    """The members of several branches of `whole`, together."""
    positions = sorted([position for one in members for position in one.positions.tolist()])
    return _members(np.array(positions, np.int64))


@operator("_conditional.select")
def select(ctx: Context, members: Batch, x: Batch, /) -> Batch:
    """The samples of `x` that take a branch."""
    return x if x.positions is members.positions else links.select(x, members.positions)


@operator("_conditional.entry")
def entry(ctx: Context, members: Batch, index: Batch, /, *, table: Any) -> Batch:
    """The array `table[index]` for the samples that take a branch."""
    if index.dtype.kind not in "iub":
        raise ArgumentError(f"the index must be an integer, not {index.dtype}.")
    rows = _scalars(ctx, index, "the index").astype(np.int64, copy=False)
    if index.positions is not ctx.positions:
        rows = links.take(rows, _native.rows_of(index.positions, ctx.positions))
    try:
        return ctx.batch(links.take(table, rows))
    except IndexError:
        ctx.reject(
            (rows < 0) | (rows >= len(table)),
            lambda row: f"the index must be from 0 to {len(table) - 1}, not {rows[row]}.",
        )
        raise


def _described(x: Batch) -> str:
    layout = f"layout {x.layout!r}" if x.layout else "no layout"
    return f"{x.ndim}-D {x.dtype} with {layout}"


@operator("_conditional.merge")
def merge(ctx: Context, members: Batch, /, *parts: Batch, what: str) -> Batch:
    """Join the results of branches which share out `members`. Errors call the result `what`."""
    # A branch that was skipped has no type. With no samples at all, none was skipped.
    first, *others = taken = [part for part in parts if len(part)] or list(parts)
    for other in others:
        if (other.dtype, other.ndim, other.layout) != (first.dtype, first.ndim, first.layout):
            raise ArgumentError(
                f"{what} is {_described(first)} in one branch, and {_described(other)} in another. "
                "All branches must give the same type, rank and layout; see fn.cast and fn.reshape."
            )
    if (total := sum(map(len, taken))) != len(ctx):
        raise ArgumentError(f"the branches have {total} samples in all, not {len(ctx)}.")
    if not others and first.positions is ctx.positions:
        return first
    return links.merge(taken, ctx.positions)


@operator("_conditional.not")
def negate(ctx: Context, x: Batch, /) -> Batch:
    """Whether a scalar is zero."""
    return ctx.batch(np.logical_not(_scalars(ctx, x, "the operand")))


@operator("_conditional.boolean")
def boolean(ctx: Context, x: Batch, /, *, side: str) -> Batch:
    """`x` itself, which must be fit for `and` and `or`."""
    if x.ndim or x.dtype != np.bool_:
        raise ArgumentError(
            f"the {side} operand must be a bool scalar for each sample, not {x.ndim}-D {x.dtype}. "
            "Compare it with something, or pass dtype=types.BOOL. For arrays, use `&` and `|`."
        )
    return x
