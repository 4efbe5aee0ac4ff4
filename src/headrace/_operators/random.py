"""Random numbers. They are small data, so they are computed while planning."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, Floats, Ints, PerSample, Ragged
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.xp import Column

_MAX_VALUES = 1 << 28  # in one sample; they pass through float64


class Draws(NamedTuple):
    """Numbers in [0, 1): a row for each sample if their shapes are one, else end to end."""

    unit: Array
    shape: tuple[Column, ...]
    counts: Column

    def align(self, column: Column) -> Column:
        """A value for each sample, in a shape that lines up with `unit`."""
        if xp.is_uniform(column):
            return column
        return column[:, None] if xp.is_uniform(self.counts) else np.repeat(column, self.counts)

    def batch(self, ctx: Context, values: Array) -> Batch:
        """Cut `values`, one for each number, into samples."""
        if xp.is_uniform(self.counts):
            return ctx.batch(values.reshape(len(ctx), *self.shape))
        shapes = np.stack(np.broadcast_arrays(*self.shape), axis=1)
        if (shapes == shapes[:1]).all():
            return ctx.batch(values.reshape(len(ctx), *shapes.max(axis=0, initial=0)))
        samples = np.split(values, np.cumsum(self.counts)[:-1])
        return ctx.batch(list(map(np.ndarray.reshape, samples, shapes.tolist())))


@dataclass(frozen=True)
class Sampling:
    """Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

    shape: PerSample[Ints] | None = None
    seed: int = -1

    def draw(self, ctx: Context, like: Batch | None) -> Draws:
        if like is not None and self.shape is not None:
            raise ArgumentError("pass `shape` or an input whose shape to copy, not both.")
        shape = (self.shape or ()) if like is None else like.shape
        volume: Column = 1.0
        for extent in shape:
            checks.require(ctx, "shape", extent, extent >= 0, "0 or more")
            checks.require_extent(ctx, "shape", extent)
            # An empty array's other axes must be addressable too.
            volume = volume * xp.maximum(extent, 1)
        allowed = f"at most {_MAX_VALUES} values in all"
        checks.require(ctx, "shape", volume, volume <= _MAX_VALUES, allowed)
        counts = math.prod(shape)
        unit = _native.uniform(ctx.key, ctx.positions, counts)
        return Draws(
            unit.reshape(len(ctx), counts) if xp.is_uniform(counts) else unit, shape, counts
        )


@operator("random.coin_flip")
def coin_flip(
    ctx: Context,
    shape_like: Batch | None = None,
    /,
    *,
    probability: PerSample[float] = 0.5,
    dtype: DType | None = None,
    sampling: Sampling,
) -> Batch:
    """Draw 1 with `probability`, and 0 otherwise, as int32 or as `dtype`.

    A probability below 0 acts as 0, and one above 1 as 1.
    """
    checks.require(ctx, "probability", probability, probability == probability, "a number")
    draws = sampling.draw(ctx, shape_like)
    heads = draws.unit < draws.align(probability)
    return draws.batch(ctx, heads.astype(np.int32 if dtype is None else dtype))


@operator("random.uniform")
def uniform(
    ctx: Context,
    shape_like: Batch | None = None,
    /,
    *,
    range: PerSample[Floats] | None = None,
    values: Ragged[Floats] | None = None,
    dtype: DType | None = None,
    sampling: Sampling,
) -> Batch:
    """Draw uniformly from `range`, which is [low, high) and by default [-1, 1), or from `values`.

    The result is float32, or `dtype`. For an integer type the draws are rounded and saturated, so
    both ends of the range occur, half as often as the numbers between them. For whole numbers with
    equal chances, list them in `values`.
    """
    checks.at_most_one(range=range, values=values)
    dtype = np.dtype(np.float32) if dtype is None else dtype
    if values is not None:
        table, starts, lengths = _choices(ctx, values)
        draws = sampling.draw(ctx, shape_like)
        picks = xp.int64(draws.unit * draws.align(lengths)) + draws.align(starts)
        # Indexing would let go of the GIL.
        drawn = _native.take_rows(table, picks.ravel()).view(np.float64)
        return draws.batch(ctx, _convert(drawn, dtype))

    low, high = _ends(ctx, (-1.0, 1.0) if range is None else range)
    draws = sampling.draw(ctx, shape_like)
    low, high = draws.align(low), draws.align(high)
    numbers = draws.unit
    numbers *= high - low  # in place, since noise for a batch of images is large
    numbers += low
    result = _convert(numbers, dtype)
    if dtype.kind == "f":
        # Rounding must not reach the open end.
        np.minimum(result, np.nextafter(dtype.type(high), dtype.type(low)), out=result)
    return draws.batch(ctx, result)


def _ends(ctx: Context, ends: Floats) -> tuple[Column, Column]:
    if len(ends) != 2:
        raise ArgumentError(f"`range` takes two values, (low, high), not {len(ends)}.")
    low, high = (xp.float64(xp.float32(end)) for end in ends)
    for end in (low, high):
        checks.require(ctx, "range", end, xp.isfinite(end), "finite")
    checks.require(ctx, "range", high - low, low <= high, "(low, high), with high - low 0 or more")
    return low, high


def _choices(ctx: Context, values: Floats | Batch) -> tuple[Array, Column, Column]:
    """All samples' values end to end, with each sample's start and number of them."""
    if not isinstance(values, Batch):
        if not values:
            raise ArgumentError("`values` is empty. List at least one number to draw from.")
        return ctx.once(lambda: np.array(values, np.float64)), 0, len(values)
    if values.ndim > 1:
        raise ArgumentError(f"`values` takes a vector for each sample, not {values.ndim}-D data.")
    samples = ctx.demand(values)
    lengths = np.full(len(ctx), values.shape[0] if values.ndim else 1)
    ctx.reject(lengths == 0, lambda row: "`values` is empty. Give each sample at least one number.")
    table = samples.ravel() if isinstance(samples, np.ndarray) else np.concatenate(samples, None)
    return table.astype(np.float64), np.cumsum(lengths) - lengths, lengths


def _convert(values: Array, dtype: np.dtype[Any]) -> Array:
    """Cast float64 `values` as `fn.cast` does."""
    if dtype.kind == "f":
        return values.astype(dtype, copy=False)
    whole: Array = np.trunc(values + np.copysign(0.5, values))
    if dtype.kind == "b":
        return whole.astype(dtype)
    limits = np.iinfo(dtype)
    inside = np.maximum(np.where(whole == whole, whole, 0.0), limits.min).astype(dtype)
    return np.where(whole >= float(limits.max), dtype.type(limits.max), inside)


@operator("random.choice", devices=("cpu",))
def choice(
    ctx: Context,
    a: Batch,
    shape_like: Batch | None = None,
    /,
    *,
    p: Ragged[Floats] | None = None,
    sampling: Sampling,
) -> Batch:
    """Draw elements of the vector `a`, with replacement. A whole number n stands for 0 to n - 1.

    The result has the type of `a`. `p` has one probability for each element; by default they are
    equal.
    """
    if a.ndim > 1 or (a.ndim == 0 and a.dtype.kind not in "iu"):
        raise ArgumentError("the input must be a vector, or a whole number.")
    samples = ctx.demand(a)
    table = samples.ravel() if isinstance(samples, np.ndarray) else np.concatenate(samples)
    lengths = np.full(len(ctx), a.shape[0]) if a.ndim else table.astype(np.int64)
    ctx.reject(lengths < 1, lambda row: "there is nothing to choose from.")
    draws = sampling.draw(ctx, shape_like)
    if p is None:
        picks = xp.int64(draws.unit * draws.align(lengths))
    else:
        weights, starts, counts = _choices(ctx, p)
        ctx.reject(counts != lengths, lambda row: "`p` needs one value for each element.")
        sums = np.concatenate([[0.0], np.cumsum(weights)])
        low, high = draws.align(sums[starts]), draws.align(sums[starts + counts])
        picks = np.searchsorted(sums, low + draws.unit * (high - low), "right") - 1
        picks -= draws.align(starts)
    if not a.ndim:
        return draws.batch(ctx, picks.astype(a.dtype))
    picks += draws.align(np.cumsum(lengths) - lengths)
    return draws.batch(ctx, _native.take_rows(table, picks.ravel()).view(a.dtype))
