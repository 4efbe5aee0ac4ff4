"""Sums, extremes and moments over chosen axes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._operators import checks
from headrace._operators.arguments import DType, Ints
from headrace._operators.axes import by_index, by_name
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.reduce import Reduction, count, reduce


@dataclass(frozen=True)
class ReducedAxes:
    """The axes are given by index in `axes`, where negative ones count from the back, or by their
    letters in `axis_names`. The default is all of them, and an empty list is none.
    """

    axes: Ints | None = None
    axis_names: str | None = None

    def of(self, data: Batch) -> tuple[int, ...]:
        checks.at_most_one(axes=self.axes, axis_names=self.axis_names)
        if self.axis_names is not None:
            return tuple(by_name("axis_names", self.axis_names, data.layout))
        return tuple(
            range(data.ndim) if self.axes is None else by_index("axes", self.axes, data.ndim)
        )


@dataclass(frozen=True)
class _Over(ReducedAxes):
    """The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

    keep_dims: bool = False

    def reduce(self, data: Batch, kind: Reduction, dtype: np.dtype[Any] | None = None) -> Batch:
        return reduce(data, kind, self.of(data), keep_dims=self.keep_dims, dtype=dtype)

    def average(
        self,
        data: Batch,
        kind: Reduction,
        dtype: np.dtype[Any] | None = None,
        *,
        centre: Batch | None = None,
        ddof: int = 0,
        root: bool = False,
    ) -> Batch:
        axes = self.of(data)
        divisor = xp.maximum(count(data, axes) - ddof, 0) if ddof else count(data, axes)
        if dtype is None:
            dtype = np.dtype(np.float64 if data.dtype == np.float64 else np.float32)
        return reduce(
            data,
            kind,
            axes,
            keep_dims=self.keep_dims,
            dtype=dtype,
            centre=centre,
            divisor=divisor,
            root=root,
        )

    def spread(self, ctx: Context, data: Batch, mean: Batch, ddof: int, *, root: bool) -> Batch:
        require_ddof(ctx, ddof)
        axes = self.of(data)
        kept = [extent for axis, extent in enumerate(data.shape) if axis not in axes]
        given, wanted = math.prod(mean.shape), math.prod(kept)
        ctx.reject(
            xp.both(given != wanted, given != 1),
            lambda row: (
                f"the mean has {xp.at(given, row)} values, and the result has "
                f"{xp.at(wanted, row)}. Compute the mean over the same axes, or give one number."
            ),
        )
        return self.average(data, "squares", centre=mean, ddof=ddof, root=root)


def require_ddof(ctx: Context, ddof: int) -> None:
    checks.require(ctx, "ddof", ddof, 0 <= ddof <= checks.MAX_EXTENT, "a count, such as 0 or 1")


@operator("reductions.sum")
def sum_(ctx: Context, data: Batch, /, *, over: _Over, dtype: DType | None = None) -> Batch:
    """Add up the elements.

    By default, unsigned integers give UINT64, signed ones INT64, and floats their own type. Floats
    are added in float64. A sum of integers that does not fit an integer `dtype` wraps around.
    """
    if dtype is None:
        widest = np.dtype("u8" if data.dtype.kind == "u" else "i8")
        dtype = data.dtype if data.dtype.kind == "f" else widest
    return over.reduce(data, "sum", dtype)


@operator("reductions.min")
def min_(ctx: Context, data: Batch, /, *, over: _Over) -> Batch:
    """Find the smallest element, passing over NaN. With none, it is the type's highest value."""
    return over.reduce(data, "min")


@operator("reductions.max")
def max_(ctx: Context, data: Batch, /, *, over: _Over) -> Batch:
    """Find the largest element, passing over NaN. With none, it is the type's lowest value."""
    return over.reduce(data, "max")


@operator("reductions.mean")
def mean(ctx: Context, data: Batch, /, *, over: _Over, dtype: DType | None = None) -> Batch:
    """Average the elements. With none, the result is NaN.

    `dtype` is FLOAT by default, or FLOAT64 for such input. An integer type drops the fraction.
    """
    return over.average(data, "sum", dtype)


@operator("reductions.mean_square")
def mean_square(ctx: Context, data: Batch, /, *, over: _Over, dtype: DType | None = None) -> Batch:
    """Average the squares of the elements. `dtype` is as in `reductions.mean`."""
    return over.average(data, "squares", dtype)


@operator("reductions.rms")
def rms(ctx: Context, data: Batch, /, *, over: _Over, dtype: DType | None = None) -> Batch:
    """Take the square root of the mean square. `dtype` is as in `reductions.mean`."""
    return over.average(data, "squares", dtype, root=True)


@operator("reductions.variance")
def variance(ctx: Context, data: Batch, mean: Batch, /, *, over: _Over, ddof: int = 0) -> Batch:
    """Add up the squared distances of N elements from `mean`, and divide by N - `ddof`.

    `mean` is one number, or has one for each result, as from `reductions.mean` over the same axes.
    The result is FLOAT, or FLOAT64 for such input. It is infinite or NaN unless N exceeds `ddof`.
    """
    return over.spread(ctx, data, mean, ddof, root=False)


@operator("reductions.std_dev")
def std_dev(ctx: Context, data: Batch, mean: Batch, /, *, over: _Over, ddof: int = 0) -> Batch:
    """Take the square root of `reductions.variance`, which explains `mean` and `ddof`."""
    return over.spread(ctx, data, mean, ddof, root=True)
