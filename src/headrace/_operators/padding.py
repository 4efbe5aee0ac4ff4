"""Padding samples to a common or a given size."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace import _native
from headrace._operators import axes as axis_list
from headrace._operators import checks
from headrace._operators.arguments import Ints, PerSample
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.windows import Window
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.xp import Column


@operator("pad", unfoldable=True)
def pad(
    ctx: Context,
    data: Batch,
    /,
    *,
    axes: PerSample[Ints] | None = None,
    axis_names: str | None = None,
    shape: PerSample[Ints] | None = None,
    align: PerSample[Ints] | None = None,
    fill_value: PerSample[float] = 0.0,
) -> Batch:
    """Add `fill_value` at the end of each axis, up to the largest extent in the batch.

    `axes` (indices) or `axis_names` (letters) limit that to some axes. `shape` has an extent for
    each of them to pad to instead, or -1 for the batch's largest; a longer sample is never cut.
    The extents are then rounded up to multiples of `align`. Both take one value for all axes too,
    so `shape=1` with `align` only rounds up.

    For an integer type, `fill_value` loses its fraction and wraps around: -1 is 255 in uint8.
    """
    padded = axis_list.for_each_sample(ctx, axes, axis_names, data.ndim, data.layout)
    each = f"the {len(padded)} padded axes"
    least = checks.spread("shape", shape or (-1,), len(padded), each)
    steps = checks.spread("align", align or (1,), len(padded), each)
    placement: Window = {}
    for axis, wanted, step in zip(padded, least, steps, strict=True):
        checks.require_extent(ctx, "shape", wanted)
        checks.require(ctx, "align", step, step > 0, "1 or more")
        checks.require_extent(ctx, "align", step)
        for candidate in axis_list.candidates(axis, data.ndim):
            own = data.shape[candidate]
            extent = _rounded_up(_at_least(ctx, own, wanted), step)
            so_far = placement.get(candidate, (0, own))[1]
            placement[candidate] = 0, xp.where(axis == candidate, extent, so_far)
    if all(_is_same(extent, data.shape[axis]) for axis, (_, extent) in placement.items()):
        return data
    return primitives.pad(data, placement, [_stored(fill_value, data.dtype)])


def _is_same(a: Column, b: Column) -> bool:
    return a is b or (xp.is_uniform(a) and xp.is_uniform(b) and a == b)


def _at_least(ctx: Context, own: Column, wanted: Column) -> Column:
    largest = own
    if isinstance(own, np.ndarray) and len(ctx):
        largest = int(_native.survey(own, len(ctx))[0])
    if xp.is_uniform(wanted) and xp.is_uniform(largest) and (wanted <= 0 or wanted >= largest):
        return max(wanted, largest)
    return xp.where(wanted > 0, xp.maximum(wanted, own), largest)


def _rounded_up(extent: Column, step: Column) -> Column:
    return extent if _is_same(step, 1) else (extent + step - 1) // step * step


def _stored(value: Column, dtype: np.dtype[Any]) -> Column:
    value = xp.float64(xp.float32(value))
    if dtype.kind not in "iu":
        return value
    whole = xp.int64(xp.where(xp.isfinite(value), xp.clip(value, -(2.0**62), 2.0**62), 0.0))
    if dtype.itemsize == 8 and dtype.kind == "i":
        return whole
    low, span = float(np.iinfo(dtype).min), 2.0 ** (8 * dtype.itemsize)
    return whole - xp.floor((whole - low) / span) * span
