"""Cropping, alone or with the steps that make an image ready for a network."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, Floats, PerSample, vectors
from headrace._operators.context import Context
from headrace._operators.layouts import image_layout
from headrace._operators.pixels import require_per_channel
from headrace._operators.schema import operator
from headrace._operators.slicing import Slice
from headrace._operators.windows import Bounds, Crop, RandomCrop, Window, view
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.xp import Column

_RENAMED = {"output_dtype": "dtype"}
_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)


@operator("crop", renamed=_RENAMED, ignored=("image_type",))
def crop(
    ctx: Context, images: Batch, /, *, crop: Crop, bounds: Bounds, dtype: DType | None = None
) -> Batch:
    """Cut a window out of images, videos or volumes.

    The result has the input's type, or `dtype`: a float type, or UINT8, which drops fractions and
    saturates. Input with no layout is taken as HW, HWC, DHWC or FDHWC.
    """
    layout = image_layout(images, "DHWC")
    return _cut(ctx, images, crop.window(ctx, images.shape, layout), layout, bounds, dtype)


@operator("slice", renamed=_RENAMED, ignored=("image_type",))
def slice_(
    ctx: Context,
    data: Batch,
    anchor: Batch | None = None,
    shape_input: Batch | None = None,
    /,
    *,
    corners: Slice,
    bounds: Bounds,
    dtype: DType | None = None,
) -> Batch:
    """Cut the window between two corners out of data with any axes.

    The result has the input's type, or `dtype`: a float type, or UINT8, which drops fractions and
    saturates. For `axis_names`, input with no layout is taken as HW, HWC, DHWC or FDHWC.
    """
    layout = data.layout or (image_layout(data, "DHWC") if 2 <= data.ndim <= 5 else "")
    window = corners.window(ctx, data.shape, layout, anchor, shape_input)
    result = _cut(ctx, data, window, layout, bounds, dtype)
    result.layout = data.layout
    return result


def _cut(
    ctx: Context,
    data: Batch,
    window: Window,
    layout: str,
    bounds: Bounds,
    dtype: np.dtype[Any] | None,
) -> Batch:
    window, placement = bounds.apply(ctx, window, data.shape, layout)
    result = _convert(view(data, window, layout=layout), dtype)
    if not placement:
        return result
    axis, channels = _channels(result)
    if "C" in layout and axis in placement:
        channels = placement[axis][1]
    fill = bounds.fill(result.dtype)
    require_per_channel(ctx, "fill_values", len(fill), channels)
    return primitives.pad(result, placement, fill, axis)


def _convert(images: Batch, dtype: np.dtype[Any] | None) -> Batch:
    if dtype is None or dtype == images.dtype:
        return images
    if dtype.kind != "f" and dtype != np.uint8:
        raise ArgumentError(
            f"`dtype` must be a float type, UINT8 or the input's own. For {dtype}, use fn.cast."
        )
    if dtype == np.uint8 and images.dtype.kind == "f":
        # Casts round; half a level less makes that a truncation.
        return primitives.normalise(images, 0, (0.0,), (1.0,), -0.5, dtype)
    return primitives.cast(images, dtype)


@operator("crop_mirror_normalize", renamed=_RENAMED, ignored=("image_type",))
def crop_mirror_normalize(
    ctx: Context,
    images: Batch,
    /,
    *,
    mirror: PerSample[int] = 0,
    mean: PerSample[Floats] = (0.0,),
    std: PerSample[Floats] = (1.0,),
    scale: float = 1.0,
    shift: float = 0.0,
    dtype: DType | None = _FLOAT32,
    output_layout: str = "CHW",
    pad_output: bool = False,
    crop: Crop,
    bounds: Bounds,
) -> Batch:
    """Crop, mirror, normalise and reorder the axes, all in one pass.

    Samples whose `mirror` is not 0 are flipped left to right after the crop. Each value becomes
    `(x - mean) / std * scale + shift`, in `dtype`; integers are rounded and saturated. `mean` and
    `std` have one value, or one for each channel, in the input's units: 0 to 255 for uint8.

    `output_layout` is the input's layout in any order, or "" to keep it. Input with no layout is
    taken as HW, HWC, DHWC (FHWC if `output_layout` has an F) or FDHWC.

    `pad_output` adds channels up to a power of two, so RGB gets a fourth. They are 0, or
    `fill_values` under the "pad" policy. Padding is not normalised.
    """
    layout = image_layout(images, "FHWC" if "F" in output_layout else "DHWC")
    order = _order(layout, output_layout or layout)
    dtype = _FLOAT32 if dtype is None else dtype
    window = crop.window(ctx, images.shape, layout)
    window, placement = bounds.apply(ctx, window, images.shape, layout)

    x, flipped = layout.index("W"), mirror != 0
    if x in placement:
        before, width = placement[x]
        placement[x] = xp.where(flipped, width - window[x][1] - before, before), width
    result = primitives.view(
        images, window=window, flip={x: flipped}, order=order, layout=output_layout or layout
    )
    placement = {order.index(axis): place for axis, place in placement.items()}

    axis, channels = _channels(result)
    padded, fill = channels, bounds.fill(dtype)
    if pad_output:
        if "C" not in layout:
            raise ArgumentError(f'`pad_output` adds channels, and "{layout}" has no C axis.')
        padded = _power_of_two(channels)
        placement[axis] = 0, padded
        # The added channels may have a mean and a deviation of their own, which go unused.
        if xp.is_uniform(channels):
            mean, std = (v[:channels] if len(v) == padded > 1 else v for v in (mean, std))
    if placement:
        require_per_channel(
            ctx, "fill_values", len(fill), xp.where(padded == len(fill), padded, channels)
        )
    if pad_output:
        fill += (0.0,) * (_power_of_two(len(fill)) - len(fill))

    means, factors = _normalisation(ctx, mean, std, scale, channels)
    result = primitives.normalise(result, axis, means, factors, shift, dtype)
    return primitives.pad(result, placement, fill, axis) if placement else result


def _power_of_two(count: Column) -> Column:
    return xp.int64(xp.exp2(xp.ceil(xp.log2(xp.float64(count)))))


def _order(layout: str, wanted: str) -> list[int]:
    if wanted == layout:
        return list(range(len(layout)))
    if sorted(wanted) != sorted(set(layout)) or len(wanted) != len(layout):
        planar = "".join(axis for axis in "FCDHW" if axis in layout)
        example = planar if len(planar) == len(layout) else layout
        raise ArgumentError(
            f'`output_layout` is "{wanted}", but the input has the axes "{layout}". Pass those in '
            f'the order that you want, such as output_layout="{example}".'
        )
    return [layout.index(axis) for axis in wanted]


def _channels(images: Batch) -> tuple[int, Column]:
    """The channels' axis and their number. Images without that axis have one channel."""
    axis = images.layout.find("C")
    return (0, 1) if axis < 0 else (axis, images.shape[axis])


def _normalisation(
    ctx: Context, mean: Floats, std: Floats, scale: float, channels: Column
) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """What to subtract and what to multiply by, equal in length."""
    require_per_channel(ctx, "mean", len(mean), channels)
    require_per_channel(ctx, "std", len(std), channels)
    for value in std:
        checks.require(ctx, "std", value, abs(value) > 0, "a number other than 0")
    count = max(len(mean), len(std))
    factors = tuple(scale / xp.float64(xp.float32(value)) for value in std)
    each = f"the {count} channels"
    return checks.spread("mean", mean, count, each), checks.spread("std", factors, count, each)


@operator("random_crop_generator", devices=("cpu",), outputs=2)
def random_crop_generator(
    ctx: Context, shapes: Batch, /, *, crop: RandomCrop
) -> tuple[Batch, Batch]:
    """Draw a window for an image, given its shape: (height, width) or (height, width, channels).

    The outputs are the window's (top, left) and its (height, width), as int32. They suit `fn.slice`
    and `fn.decoders.image_slice` with `axes=[0, 1]`.
    """
    table = vectors(ctx, "input", shapes)
    if table.dtype.kind not in "iu" or table.shape[1] not in (2, 3):
        raise ArgumentError(
            f"the input has {table.shape[1]} values of {table.dtype}. Pass an image's shape as 2 "
            "or 3 integers, such as fn.peek_image_shape gives."
        )
    size = tuple(table[:, :2].T.astype(np.int64))
    for extent in size:
        valid = (extent >= 0) & (extent < checks.MAX_EXTENT)
        checks.require(ctx, "input", extent, valid, f"a size from 0 to {checks.MAX_EXTENT - 1}")
    anchor, extents = zip(*crop.window(ctx, size, "HW").values(), strict=True)
    return ctx.stack(anchor, _INT32), ctx.stack(extents, _INT32)
