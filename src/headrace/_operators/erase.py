"""Erasing boxes."""

from __future__ import annotations

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import axes as picked
from headrace._operators import checks
from headrace._operators._regions import length_of, most, padded, upright
from headrace._operators.arguments import Floats, Ints, Ragged
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Result
from headrace._tape.primitives.paste import FILL, Boxes, Paste, paste


@operator("erase")
def erase(
    ctx: Context,
    data: Batch,
    /,
    *,
    anchor: Ragged[Floats] = (),
    shape: Ragged[Floats] = (),
    axes: Ints | None = None,
    axis_names: str | None = None,
    fill_value: Ragged[Floats] = (0.0,),
    normalized: bool | None = None,
    normalized_anchor: bool | None = None,
    normalized_shape: bool | None = None,
    centered_anchor: bool = False,
) -> Batch:
    """Paint over boxes of a tensor with `fill_value`.

    `anchor` has each box's start (by default 0) and `shape` its extent, on the axes that
    `axis_names` or else `axes` lists. By default those are all but C, in the input's order. Other
    axes are covered whole. Boxes follow one another, as in (y0, x0, y1, x1), and each sample may
    have its own number of them. Both ends of a box lose their fractions, and it may reach outside.

    With `normalized_anchor` or `normalized_shape`, or `normalized` for both, they are shares of the
    input's extents. With `centered_anchor` the anchor is the box's middle.

    `fill_value` is one value, or one for each index of the C axis. For an integer type it loses its
    fraction and saturates. 3-D input with no layout is taken as HWC.
    """
    checks.at_most_one(normalized=normalized, normalized_anchor=normalized_anchor)
    checks.at_most_one(normalized=normalized, normalized_shape=normalized_shape)
    layout = data.layout or ("HWC" if data.ndim == 3 else "")
    chosen = _axes(data.ndim, layout, axes, axis_names)
    starts, extents = _corners(ctx, anchor, shape, len(chosen))

    # The first box is the input itself. A sample with fewer boxes than others has empty ones.
    boxes = Boxes((len(ctx), 1 + extents.shape[1]), data.ndim)
    boxes.source[:, 1:] = FILL
    for axis, whole in enumerate(data.shape):
        boxes.extent[axis][...] = upright(whole, 2)
    for place, axis in enumerate(chosen):
        whole = xp.float32(upright(data.shape[axis], 2))
        start, extent = starts[..., place], extents[..., place]
        start = start * whole if normalized or normalized_anchor else start
        extent = extent * whole if normalized or normalized_shape else extent
        start = start - extent / 2 if centered_anchor else start
        limit = xp.float64(upright(data.shape[axis], 2))
        first, end = (
            np.fmin(np.fmax(x, 0), limit).astype(np.int64) for x in (start, start + extent)
        )
        boxes.start[axis][:, 1:] = first
        boxes.extent[axis][:, 1:] = end - first

    fill = _fill(ctx, fill_value, data, layout)
    result = Result(data.dtype, data.shape, data.layout)
    return paste(Paste(max(layout.find("C"), 0)), ctx.batch(boxes.table), fill, [data], result)


def _axes(ndim: int, layout: str, axes: Ints | None, axis_names: str | None) -> list[int]:
    if axis_names is not None:
        chosen = picked.by_name("axis_names", axis_names, layout)
    elif axes is not None:
        chosen = picked.by_index("axes", axes, ndim)
    else:
        chosen = [axis for axis in range(ndim) if layout[axis : axis + 1] != "C"]
    if not chosen:
        raise ArgumentError("the boxes have no axes. List at least one in `axes` or `axis_names`.")
    return chosen


def _corners(
    ctx: Context, anchor: Ragged[Floats], shape: Ragged[Floats], rank: int
) -> tuple[Array, Array]:
    """The starts and the extents, as float32 samples x boxes x axes."""
    length = length_of(shape)
    anchored = isinstance(anchor, Batch) or bool(anchor)
    others = length_of(anchor) if anchored else length
    ctx.reject(
        xp.either(others != length, length % rank != 0),
        lambda row: (
            f"`anchor` has {xp.at(others, row)} numbers and `shape` has {xp.at(length, row)}. Give "
            f"both {rank} for each box, or name the boxes' axes in `axis_names`."
        ),
    )
    longest = most(length) if len(ctx) else 0
    tables = []
    for name, value in (("anchor", anchor if anchored else (0.0,) * longest), ("shape", shape)):
        table = padded(ctx, value, longest) if longest else np.empty((1, 1, 0))
        table = table.astype(np.float32).reshape(len(table), longest // rank, rank)
        ctx.reject(
            np.isnan(table).any(axis=(1, 2)),
            lambda row, name=name: f"`{name}` must hold numbers, not NaN.",  # type: ignore[misc]
        )
        tables.append(table)
    return tables[0], tables[1]


def _fill(ctx: Context, values: Ragged[Floats], data: Batch, layout: str) -> Batch:
    count, channels = length_of(values), data.shape[layout.index("C")] if "C" in layout else 1
    ctx.reject(
        xp.both(count != 1, count != channels),
        lambda row: (
            f"`fill_value` has {xp.at(count, row)} values, but the number of channels is "
            f'{xp.at(channels, row)} in the layout "{layout}". Give it one, or one for each.'
        ),
    )
    return values if isinstance(values, Batch) else ctx.stack(values, np.dtype(np.float32))
