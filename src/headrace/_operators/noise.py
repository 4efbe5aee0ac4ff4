"""Noise on data of any shape and type."""

from __future__ import annotations

import numpy as np

from headrace._operators import checks
from headrace._operators.arguments import PerSample
from headrace._operators.context import Context
from headrace._operators.random import require_finite
from headrace._operators.schema import operator
from headrace._tape.batch import Batch
from headrace._tape.primitives.random import Distribution, Random


@operator("noise.gaussian")
def gaussian(
    ctx: Context,
    input: Batch,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    seed: int = -1,
) -> Batch:
    """Add a normal draw, with `mean` and the standard deviation `stddev`, to every element.

    Both are in the input's own units. Integer results are rounded and saturated.
    """
    parameters = require_finite(ctx, mean=mean, stddev=stddev)
    return input.then(Random(Distribution.NORMAL, ctx.key, tuple(parameters)))


@operator("noise.shot")
def shot(
    ctx: Context, input: Batch, /, *, factor: PerSample[float] = 12.0, seed: int = -1
) -> Batch:
    """Replace every element x with `poisson(max(0, x / factor)) * factor`.

    This is what a sensor reports if each photon is worth `factor`, so a larger factor gives more
    noise. A factor of 0 leaves the input as it is. Integer results are rounded and saturated.
    """
    # DALI documents a default of 20, and uses 12.
    return input.then(Random(Distribution.SHOT, ctx.key, (*require_finite(ctx, factor=factor),)))


@operator("noise.salt_and_pepper")
def salt_and_pepper(
    ctx: Context,
    input: Batch,
    /,
    *,
    prob: PerSample[float] = 0.05,
    salt_vs_pepper: PerSample[float] = 0.5,
    salt_val: PerSample[float] | None = None,
    pepper_val: PerSample[float] | None = None,
    per_channel: bool = False,
    seed: int = -1,
) -> Batch:
    """Replace each pixel, with the chance `prob`, by `salt_val` or `pepper_val`.

    `salt_vs_pepper` is the share of those that get salt. By default salt and pepper are the largest
    and smallest values of an integer type, and 1 and -1 for floats. For integers, given values lose
    their fraction and saturate.

    A pixel's channels change together, unless `per_channel` is True. They are the C axis, or the
    last axis of an input with no layout.
    """
    for name, chance in ("prob", prob), ("salt_vs_pepper", salt_vs_pepper):
        checks.require(ctx, name, chance, (chance >= 0) & (chance <= 1), "between 0 and 1")
    floats = input.dtype.kind == "f"
    # Infinities saturate to any integer type's limits.
    top = 1.0 if floats else np.inf
    bottom = 0.0 if input.dtype.kind == "b" else -top
    colours = [top if salt_val is None else salt_val, bottom if pepper_val is None else pepper_val]
    if not floats:
        colours = [np.trunc(colour) for colour in colours]
    channels = input.layout.find("C") if input.layout else input.ndim - 1
    parameters = prob, salt_vs_pepper, *colours, -1 if per_channel else channels
    return input.then(Random(Distribution.SALT_AND_PEPPER, ctx.key, parameters))
