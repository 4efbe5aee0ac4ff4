"""Removing the mean and dividing by the standard deviation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, Ragged
from headrace._operators.axes import describe
from headrace._operators.context import Context
from headrace._operators.reductions import ReducedAxes, require_ddof
from headrace._operators.schema import operator
from headrace._operators.windows import Shape
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import expression
from headrace._tape.primitives.concat import concat
from headrace._tape.primitives.expression import Operand, apply
from headrace._tape.primitives.links import reshape
from headrace._tape.primitives.reduce import count, reduce
from headrace._tape.primitives.steps import Type

_F32, _F64 = np.dtype(np.float32), np.dtype(np.float64)


@operator("normalize", unfoldable=True)
def normalize(
    ctx: Context,
    data: Batch,
    /,
    *,
    over: ReducedAxes,
    batch: bool = False,
    mean: Ragged[float] | None = None,
    stddev: Ragged[float] | None = None,
    ddof: int = 0,
    epsilon: float = 0.0,
    scale: float = 1.0,
    shift: float = 0.0,
    dtype: DType = _F32,
) -> Batch:
    """Compute `scale * (data - mean) / sqrt(stddev**2 + epsilon) + shift`.

    Where the divisor is 0, the result is `shift`. Integer results are rounded and saturated.

    `mean` and `stddev` are each a number, or data with an extent of 1 on the reduced axes and the
    input's on the others, which then also tells the axes. What is not given is measured over those
    axes; the variance of N elements is divided by N - `ddof`, and is 0 if that is not positive.

    With `batch`, statistics are measured over all samples together, which must then agree on the
    other axes. `mean` and `stddev` can then only be numbers.
    """
    require_ddof(ctx, ddof)
    checks.require(ctx, "epsilon", epsilon, epsilon >= 0, "0 or more")
    if isinstance(mean, float) and isinstance(stddev, float):
        over.of(data)
        gain = _fixed_gain(stddev, epsilon, scale)
        return primitives.normalise(data, 0, [mean], [gain], shift, dtype)

    real = _F64 if _F64 in (data.dtype, dtype) else _F32
    given = {"mean": mean, "stddev": stddev}
    arrays = {name: _lined_up(name, x, data) for name, x in given.items() if isinstance(x, Batch)}
    if batch and arrays:
        raise ArgumentError(f"with `batch=True`, `{min(arrays)}` must be a number, or be left out.")
    axes = _axes(ctx, data, over, arrays)

    variance: Batch | None
    if batch:
        centre, variance = _over_batch(ctx, data, axes, mean, ddof, real)
    else:
        centre = _own_mean(ctx, data, axes, arrays.get("mean", mean), real)
        variance = _own_variance(data, axes, centre, ddof) if stddev is None else None
    if isinstance(stddev, float):
        factor: Operand = np.array(_fixed_gain(stddev, epsilon, scale), real)
    else:
        factor = _gain(arrays.get("stddev"), variance, epsilon, scale, real)

    result = apply("multiply", apply("subtract", data, centre), factor)
    if shift:
        result = apply("add", result, np.array(shift, real))
    return expression.cast(result, dtype)


def _lined_up(name: str, values: Batch, data: Batch) -> Batch:
    """With the input's rank and layout, as NumPy would broadcast it. A scalar stays one."""
    if values.ndim > data.ndim:
        raise ArgumentError(f"`{name}` is {values.ndim}-D, but the input is only {data.ndim}-D.")
    if not values.ndim:
        return values
    return reshape(values, (1,) * (data.ndim - values.ndim) + values.shape, data.layout)


def _axes(ctx: Context, data: Batch, over: ReducedAxes, arrays: dict[str, Batch]) -> Sequence[int]:
    axes = over.of(data)
    arrays = {name: values for name, values in arrays.items() if values.ndim}
    if arrays and over.axes is None and over.axis_names is None:
        first = arrays[min(arrays)]
        axes = tuple([axis for axis in axes if np.all(first.shape[axis] == 1)])
    wanted = [1 if axis in axes else extent for axis, extent in enumerate(data.shape)]
    for name, values in arrays.items():
        _require_shape(
            ctx,
            values.shape,
            wanted,
            f"`{name}` has the shape {{}}, and must have {{}}: 1 on the reduced axes, and the "
            "input's extent on the others.",
        )
    return axes


def _require_shape(ctx: Context, shape: Shape, wanted: Shape, message: str) -> None:
    for extent, right in zip(shape, wanted, strict=True):
        ctx.reject(
            extent != right, lambda row: message.format(describe(shape, row), describe(wanted, row))
        )


def _own_mean(
    ctx: Context, data: Batch, axes: Sequence[int], given: Batch | float | None, real: Type
) -> Batch:
    if given is None:
        return reduce(data, "sum", axes, keep_dims=True, dtype=real, divisor=count(data, axes))
    if isinstance(given, Batch):
        return expression.cast(given, real)
    return _repeated(ctx, np.array(given, real))


def _own_variance(data: Batch, axes: Sequence[int], centre: Batch, ddof: int) -> Batch:
    free = count(data, axes) - ddof
    divisor = xp.where(free > 0, xp.float64(free), math.inf)
    return reduce(
        data, "squares", axes, keep_dims=True, dtype=centre.dtype, centre=centre, divisor=divisor
    )


def _over_batch(
    ctx: Context, data: Batch, axes: Sequence[int], given: Any, ddof: int, real: Type
) -> tuple[Batch, Batch]:
    """The mean and the variance of all samples, pooled from each one's own."""
    means = _own_mean(ctx, data, axes, None, _F64)
    if not len(ctx):
        return (expression.cast(means, real),) * 2
    _require_shape(
        ctx,
        means.shape,
        [xp.at(extent, 0) for extent in means.shape],
        "this sample's statistics have the shape {}, and the first sample's {}. With `batch=True`, "
        "reduce every axis on which samples differ.",
    )
    both = concat([means, _own_variance(data, axes, means, 0)], 0, "", new=True)
    counts = np.broadcast_to(count(data, axes), len(ctx)).astype(_F64)
    moments = np.array(list(ctx.demand(both)))[counts > 0]
    weights = counts[counts > 0].reshape(-1, *[1] * data.ndim)
    own_means, own_variances, total = moments[:, 0], moments[:, 1], counts.sum()
    with np.errstate(all="ignore"):
        centre = (weights * own_means).sum(axis=0) / total if given is None else given
        squares = (weights * (own_variances + (own_means - centre) ** 2)).sum(axis=0)
        variance = squares / (total - ddof if total > ddof else math.inf)
        return _repeated(ctx, np.array(centre, real)), _repeated(ctx, np.array(variance, real))


def _repeated(ctx: Context, value: Array) -> Batch:
    return ctx.batch(expression.tile(value, len(ctx)))


def _fixed_gain(stddev: float, epsilon: float, scale: float) -> float:
    spread = math.sqrt(stddev * stddev + epsilon) if epsilon else stddev
    return scale / spread if spread else 0.0


def _gain(
    stddev: Batch | None, variance: Batch | None, epsilon: float, scale: float, real: Type
) -> Batch:
    """From `stddev` if it is given, and else from `variance`."""
    if stddev is not None:
        spread = expression.cast(stddev, real)
        variance = apply("multiply", spread, spread) if epsilon else None
    if variance is not None:
        spread = apply("sqrt", apply("add", variance, np.array(epsilon, real)))
    gain = apply("divide", np.array(scale, real), spread)
    gain = expression.where(apply("equal", spread, 0.0), 0.0, gain)
    # This ends the expression, which would otherwise be computed again for each of the elements.
    return reshape(gain, gain.shape, gain.layout)
