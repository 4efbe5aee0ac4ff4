"""Random numbers. A few are drawn while planning and many by the workers, with the same kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace import _native
from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, Floats, Ints, PerSample, Ragged
from headrace._operators.context import Context
from headrace._operators.schema import alias, operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.links import reshape
from headrace._tape.primitives.random import Distribution, Random
from headrace._tape.xp import Column

_MAX_VALUES = 1 << 32  # in one sample
_FEW_VALUES = 64  # in a sample that costs less to draw than to plan for
_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)


@dataclass(frozen=True)
class Sampling:
    """Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

    shape: PerSample[Ints] | None = None
    seed: int = -1

    def extents(self, ctx: Context, like: Batch | None) -> tuple[Column, ...]:
        if like is not None:
            if self.shape is not None:
                raise ArgumentError("pass `shape` or an input whose shape to copy, not both.")
            return like.shape
        volume: Column = 1.0
        for extent in self.shape or ():
            checks.require(ctx, "shape", extent, extent >= 0, "0 or more")
            checks.require_extent(ctx, "shape", extent)
            # An empty array's other axes must be addressable too.
            volume = volume * xp.maximum(extent, 1)
            allowed = f"at most {_MAX_VALUES} values in all"
            checks.require(ctx, "shape", volume, volume <= _MAX_VALUES, allowed)
        return self.shape or ()


def _draw(
    ctx: Context, op: Random, dtype: np.dtype[Any], shape: tuple[Column, ...], *inputs: Batch
) -> Batch:
    dense = [batch.data for batch in inputs if isinstance(batch.data, np.ndarray)]
    known = len(dense) == len(inputs) and all(map(xp.is_uniform, shape))
    if known and (count := math.prod(shape)) <= _FEW_VALUES:
        operands = [(x, DALI_TYPES[x.dtype]) for x in dense + [table[None] for table in op.tables]]
        numbers = [int(op.distribution), *op.parameters]
        drawn = _native.draw(op.key, ctx.positions, DALI_TYPES[dtype], count, numbers, operands)
        if drawn is not None:  # otherwise a worker will say which sample is bad, and why
            return ctx.batch(drawn.view(dtype).reshape(len(ctx), *shape))
    return Batch(op, inputs, dtype, shape, "", ctx.positions, ctx.source)


def require_finite(ctx: Context, **arguments: Column) -> list[Column]:
    """Each argument as float32, which must be able to hold it."""
    for name, value in arguments.items():
        checks.require(ctx, name, value, abs(value) <= 3.4e38, "finite")
    return [xp.float32(value) for value in arguments.values()]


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
    op = Random(Distribution.COIN, ctx.key, (probability,))
    return _draw(ctx, op, _INT32 if dtype is None else dtype, sampling.extents(ctx, shape_like))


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
    dtype = _FLOAT32 if dtype is None else dtype
    shape = sampling.extents(ctx, shape_like)
    if isinstance(values, Batch):
        return _draw(ctx, Random(Distribution.PICK, ctx.key), dtype, shape, _options(ctx, values))
    if values is not None:
        if not values:
            raise ArgumentError("`values` is empty. List at least one number to draw from.")
        table = ctx.once(lambda: np.array(values, np.float64))
        return _draw(ctx, Random(Distribution.PICK, ctx.key, tables=(table,)), dtype, shape)

    low, high = _ends(ctx, (-1.0, 1.0) if range is None else range)
    top = high
    if dtype.kind == "f":  # rounding must not reach the open end
        with np.errstate(over="ignore"):
            top = xp.float64(np.nextafter(dtype.type(high), dtype.type(low)))
    return _draw(ctx, Random(Distribution.UNIFORM, ctx.key, (low, high, top)), dtype, shape)


def _ends(ctx: Context, ends: Floats) -> tuple[Column, Column]:
    if len(ends) != 2:
        raise ArgumentError(f"`range` takes two values, (low, high), not {len(ends)}.")
    low, high = (xp.float64(*require_finite(ctx, range=end)) for end in ends)
    checks.require(ctx, "range", high - low, low <= high, "(low, high), with high - low 0 or more")
    return low, high


def _options(ctx: Context, values: Batch) -> Batch:
    if values.ndim > 1:
        raise ArgumentError(f"`values` takes a vector for each sample, not {values.ndim}-D data.")
    if values.ndim == 0:
        return reshape(values, (1,))
    ctx.reject(
        xp.is_empty(values.shape[0]),
        lambda row: "`values` is empty. Give each sample at least one number.",
    )
    return values


@operator("random.normal")
def normal(
    ctx: Context,
    shape_like: Batch | None = None,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    dtype: DType | None = None,
    sampling: Sampling,
) -> Batch:
    """Draw from the normal distribution with `mean` and the standard deviation `stddev`.

    The result is float32, or `dtype`. For an integer type the draws are rounded and saturated.
    """
    op = Random(Distribution.NORMAL, ctx.key, (*require_finite(ctx, mean=mean, stddev=stddev),))
    return _draw(ctx, op, _FLOAT32 if dtype is None else dtype, sampling.extents(ctx, shape_like))


alias("normal_distribution", "random.normal")


@operator("random.beta", devices=("cpu",))
def beta(
    ctx: Context,
    shape_like: Batch | None = None,
    /,
    *,
    alpha: PerSample[float] = 1.0,
    beta: PerSample[float] = 1.0,
    dtype: DType | None = None,
    sampling: Sampling,
) -> Batch:
    """Draw from [0, 1], with a density in proportion to `x**(alpha - 1) * (1 - x)**(beta - 1)`.

    Both parameters are positive. The result is float32, or `dtype`, which is a floating-point type.
    """
    dtype = _FLOAT32 if dtype is None else dtype
    if dtype.kind != "f":
        raise ArgumentError(f"`dtype` must be a floating-point type, not {dtype}.")
    parameters = require_finite(ctx, alpha=alpha, beta=beta)
    for name, value in zip(("alpha", "beta"), parameters, strict=True):
        checks.require(ctx, name, value, value > 0, "more than 0")
    op = Random(Distribution.BETA, ctx.key, tuple(parameters))
    return _draw(ctx, op, dtype, sampling.extents(ctx, shape_like))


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
    """Draw from the options in `a`, with replacement. A whole number n stands for 0 to n - 1.

    The options lie along the first axis, and any further axes follow the drawn shape in the result,
    which has the type of `a`. `p` has a weight for each option, and is divided by its sum. Without
    it, all are equally likely.
    """
    if a.ndim == 0 and a.dtype.kind not in "iu":
        raise ArgumentError(
            f"the input is a single {a.dtype}. Pass a list of options, or their whole number."
        )
    shape = (*sampling.extents(ctx, shape_like), *a.shape[1:])
    if isinstance(p, Batch):
        if p.ndim > 1:
            raise ArgumentError(f"`p` takes a vector for each sample, not {p.ndim}-D data.")
        return _draw(ctx, Random(Distribution.PICK, ctx.key), a.dtype, shape, a, p)
    tables = () if p is None else (ctx.once(lambda: _weights(p)),)
    return _draw(ctx, Random(Distribution.PICK, ctx.key, tables=tables), a.dtype, shape, a)


def _weights(p: Floats) -> Array:
    if not (0 < sum(p) < math.inf and min(p) >= 0):
        raise ArgumentError(
            f"`p` must hold finite numbers of 0 or more, and not only zeros; it is {p!r:.80}."
        )
    return np.array(p, np.float64)
