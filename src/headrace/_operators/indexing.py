"""What `node[...]` does."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import axes as axis_list
from headrace._operators.arguments import columns_of
from headrace._operators.checks import require
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch, Repeated
from headrace._tape.primitives import links
from headrace._tape.primitives.expression import SMALL
from headrace._tape.primitives.subsample import subsample
from headrace._tape.xp import Column

FAR = 2**53  # past the end of any axis, and small enough to add to
FROM_INPUT = "input"


class _Pick(NamedTuple):
    """`length` elements of an axis from `first`, mirrored, of which every `step`-th is kept."""

    first: Column
    length: Column
    flip: Column = False
    step: Column = 1


def _column(ctx: Context, batch: Batch) -> Column:
    if batch.dtype.kind not in "iu" or batch.ndim:
        raise ArgumentError(
            f"an index is one integer for each sample, not {batch.ndim}-D {batch.dtype}. "
            "Use fn.cast on floats, and `[0]` on a vector."
        )
    values = columns_of(ctx, "index", batch)[0]
    if batch.dtype.itemsize == 8:
        values = xp.clip(values, 0 if batch.dtype.kind == "u" else -FAR, FAR)
    return xp.int64(values)


def _at(ctx: Context, axis: int, extent: Column, index: Column) -> _Pick:
    ctx.reject(
        (index < -extent) | (index >= extent),
        lambda row: (
            f"the index {xp.at(index, row)} is outside axis {axis}, whose extent is "
            f"{xp.at(extent, row)}."
        ),
    )
    return _Pick(xp.where(index < 0, index + extent, index), 1)


def _slice(ctx: Context, extent: Column, start: Column, stop: Column, step: Column) -> _Pick:
    step = 1 if step is None else step
    require(ctx, "step", step, step != 0, "a whole number that is above or below 0")
    back = step < 0

    def edge(index: Column, forward: Column, backward: Column) -> Column:
        """The gap between two elements at which a bound lies."""
        if index is None:
            return xp.where(back, backward, forward)
        gap = xp.where(index < 0, index + extent, index) + xp.where(back, 1, 0)
        return _clip(gap, extent)

    begin, end = edge(start, 0, extent), edge(stop, extent, 0)
    first, last = xp.where(back, end, begin), xp.where(back, begin, end)
    whole = start is None and stop is None
    return _Pick(first, extent if whole else _clip(last - first, extent), back, abs(step))


def _clip(value: Column, most: Column) -> Column:
    if xp.is_uniform(value) and xp.is_uniform(most):
        return int(min(max(value, 0), most))
    return xp.clip(value, 0, most)


def _spell_out(items: Sequence[tuple[Any, ...]], ndim: int) -> list[tuple[Any, ...]]:
    """With a whole slice for each axis that has no index."""
    used = sum(item[0] in ("at", "slice") for item in items)
    if used > ndim:
        raise ArgumentError(f"there are {used} indices, but the data has {ndim} axes.")
    place = items.index(("rest",)) if ("rest",) in items else len(items)
    return [*items[:place], *[("slice", None, None, None)] * (ndim - used), *items[place + 1 :]]


def _pick_now(data: Batch, picks: Sequence[_Pick]) -> Array | None:
    """The result for the usual ways of indexing small data that is in memory."""
    held = data.data
    if not len(data) or not picks or not all(map(xp.is_uniform, data.shape)):
        return None
    if isinstance(held, np.ndarray) and math.prod(data.shape) <= SMALL:
        if all(xp.is_uniform(value) for pick in picks for value in pick):
            for axis, (first, length, flip, step) in enumerate(picks, 1):
                before = (slice(None),) * axis
                held = held[*before, first : first + length][*before, :: -step if flip else step]
            return held.copy()
        table, offsets = held.reshape(len(held) * data.shape[0], *data.shape[1:]), data.shape[0]
    elif isinstance(held, Repeated) and math.prod(data.shape[1:]) <= SMALL:
        table, offsets = held.sample, 0
    else:
        return None
    # Each sample takes its own row of a table.
    whole = [_Pick(0, extent) for extent in data.shape[1:]]
    rest = [value for pick in picks[1:] for value in pick]
    if not all(map(xp.is_uniform, [picks[0].length, *rest])) or not table.size:
        return None
    if picks[0].length != 1 or list(picks[1:]) != whole:
        return None
    return links.take(table, _native.count_from(0, len(data)) * offsets + picks[0].first)[:, None]


def _pick(ctx: Context, data: Batch, picks: Sequence[_Pick]) -> Batch:
    if (now := _pick_now(data, picks)) is not None:
        return ctx.batch(now, data.layout)
    window = {
        axis: (pick.first, pick.length)
        for axis, pick in enumerate(picks)
        if pick.length is not data.shape[axis] or not (xp.is_uniform(pick.first) and not pick.first)
    }
    flip = {axis: pick.flip for axis, pick in enumerate(picks) if pick.flip is not False}
    if window or flip:
        data = primitives.view(data, window=window, flip=flip)
    return subsample(data, [pick.step for pick in picks])


@operator("_subscript")
def subscript(ctx: Context, data: Batch, /, *indices: Batch, items: Any) -> Batch:
    """Index as Python does.

    An item is ("at", index), ("slice", start, stop, step), ("new", letter or "") or ("rest",). In
    place of a number, FROM_INPUT stands for the next of `indices`.
    """
    columns: Iterator[Column] = iter([_column(ctx, batch) for batch in indices])
    spelled = _spell_out(items, data.ndim)
    picks: list[_Pick] = []
    sources: list[int | None] = []  # of the result's axes
    letters = ""
    for kind, *values in spelled:
        axis = len(picks)
        if kind == "new":
            sources.append(None)
            letters += values[0]
            continue
        bounds = [next(columns) if value == FROM_INPUT else value for value in values]
        if kind == "at":
            picks.append(_at(ctx, axis, data.shape[axis], *bounds))
        else:
            picks.append(_slice(ctx, data.shape[axis], *bounds))
            sources.append(axis)
            letters += data.layout[axis : axis + 1]
    axis_list.require_rank(len(sources))
    if letters and not data.layout and len(letters) < len(sources):
        raise ArgumentError(
            "a named `newaxis` adds to the layout, and the data has none. Set one with fn.reshape."
        )

    picked = _pick(ctx, data, picks)
    if sources == list(range(data.ndim)):
        return picked
    shape = [1 if axis is None else picked.shape[axis] for axis in sources]
    return links.reshape(picked, shape, letters if len(letters) == len(shape) else "")
