"""A tensor as small pictures, a histogram and statistics."""

from __future__ import annotations

import base64
import dataclasses
import math
from typing import Any

import numpy as np

from headrace.model._core import reports, types
from headrace.model._core.tensors import Array
from headrace.model._inspecting.statistics import Gatherer
from headrace.model._running.differences import BLOCK, leaves
from headrace.model._viewing import forms
from headrace.model._viewing.activations import Seen

Data = dict[str, Any]
PAGE = 64  # tiles
_BINS = 64
_SIDE, _LONE_SIDE = 128, 768  # larger planes are thinned out to these
_TOP, _NOT_FINITE = 254, 255  # levels


@np.errstate(all="ignore")
def view(
    name: str, seen: Seen, sample: int = 0, page: int = 0, scale: str | list[float] = "channel"
) -> Data:
    """`scale` takes each "channel" or the whole "tensor" to the full range, or is that range."""
    gatherer = Gatherer(None)
    gatherer.add(seen.value)
    figures = gatherer.result(name, None, "", str(types.type_of_value(seen.value) or "?"), [])
    arrays = list(leaves(seen.value))
    data = figures.to_dict() | {"samples": 1, "channels": 0, "tiles": [], "histogram": []}
    if not arrays or not arrays[0].size:
        return data | {"values": ""}
    array, axis = arrays[0], seen.axis
    if len(arrays) > 1:
        data["samples"], array, axis = len(arrays), arrays[min(sample, len(arrays) - 1)], None
    elif array.ndim > 1 and axis != 0 and not seen.stored and (array.ndim > 2 or len(array) <= 256):
        data["samples"], array = len(array), array[min(sample, len(array) - 1)]
        axis = None if axis is None else axis - 1
    data["values"] = forms.array_text(array.reshape(-1)[:48], digits=5)
    if array.dtype.kind in "OSU" or not array.size:
        return data

    planes, is_colour = _planes(array, axis, seen.stored)
    shared = (figures.min, figures.max) if scale == "tensor" else None
    shared = (scale[0], scale[1]) if isinstance(scale, list) else shared
    side = _SIDE if len(planes) > 4 else _LONE_SIDE
    first = min(page, (len(planes) - 1) // PAGE) * PAGE
    return data | {
        "channels": len(planes),
        "colour": is_colour,
        "tiles": [
            {"index": first + i, **_tile(x, shared, side)}
            for i, x in enumerate(planes[first : first + PAGE])
        ],
        "histogram": _histogram(arrays, figures.min, figures.max),
    }


def _real(array: Array) -> Array:
    return (np.abs(array) if array.dtype.kind == "c" else array).astype(np.float64)


def _planes(array: Array, axis: int | None, stored: bool) -> tuple[Array, bool]:
    """As (channels, ..., height, width), and whether each has three colours."""
    if array.ndim > 2 and axis is not None:
        array = np.moveaxis(array, axis, 0)
    if stored and array.ndim == 4 and min(array.shape[2:]) > 1:  # a convolution's filters
        return array, array.shape[1] == 3
    array = np.squeeze(array)
    if array.ndim > 2:
        return array, False
    return array[None], False


def _flat(plane: Array) -> Array:
    """A vector is wrapped into rows, and a stack of small planes is laid out as a mosaic."""
    if plane.ndim < 2:
        count = plane.size
        width = next(
            x
            for x in range(math.ceil((2 * count) ** 0.5), 2 * count + 2)
            if x >= count or not count % x
        )
        return plane.reshape(-1, min(width, count))
    if plane.ndim == 2:
        return plane
    stack = plane.reshape(-1, *plane.shape[-2:])
    rows = max(x for x in range(1, math.isqrt(len(stack)) + 1) if not len(stack) % x)
    grid = stack.reshape(rows, -1, *stack.shape[1:]).transpose(0, 2, 1, 3)
    return grid.reshape(rows * stack.shape[1], -1)


def _tile(plane: Array, shared: tuple[float, float] | None, side: int) -> Data:
    gatherer = Gatherer(None)
    gatherer.add(plane)
    own = gatherer.result("", None, "", "", [])
    is_colour = plane.ndim == 3 and len(plane) == 3
    picture = np.moveaxis(plane, 0, -1) if is_colour else _flat(plane)
    steps = [-(-x // side) for x in picture.shape[:2]]
    values = _real(picture[:: steps[0], :: steps[1]])
    low, high = shared or (own.min, own.max)
    levels = np.rint(np.nan_to_num((values - low) / ((high - low) or 1)).clip(0, 1) * _TOP)
    levels[~np.isfinite(values)] = _NOT_FINITE
    figures = {x.name: getattr(own, x.name) for x in dataclasses.fields(own)}
    return {
        "height": values.shape[0],
        "width": values.shape[1],
        "thinned": max(steps) > 1,
        "levels": base64.b64encode(levels.astype(np.uint8).tobytes()).decode(),
        **reports.plain({x: figures[x] for x in ("min", "max", "mean", "std", "sparsity")}),
    }


def _histogram(arrays: list[Array], low: float, high: float) -> list[int]:
    """Of the finite elements, in equal bins from `low` to `high`."""
    if not math.isfinite(high - low):
        return []
    counts = np.zeros(_BINS, np.int64)
    for flat in (x.reshape(-1) for x in arrays):
        for start in range(0, flat.size, BLOCK):
            values = _real(flat[start : start + BLOCK])
            places = (values[np.isfinite(values)] - low) / ((high - low) or 1) * _BINS
            counts += np.bincount(places.astype(np.int64).clip(0, _BINS - 1), minlength=_BINS)
    return list(map(int, counts))
