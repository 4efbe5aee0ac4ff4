"""Blurs, derivatives and filters of the user's own."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.arguments import DType, Floats, Ints, Ragged
from headrace._operators.context import Context
from headrace._operators.frame_columns import FrameColumns
from headrace._operators.frames import Frames, is_per_frame
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch, Result
from headrace._tape.primitives.convolve import MAX_WINDOW, Border, Window, convolve, correlate
from headrace._tape.xp import Column

_FLOAT32 = np.dtype(np.float32)
_MAX_DERIVATIVE_WINDOW = 23


def _filtered_axes(data: Batch) -> range:
    """All but frames and channels, which may come first or last."""
    inner = data.layout.lstrip("FC")
    first = len(data.layout) - len(inner)
    inner = inner.removesuffix("C")
    if "F" in inner or "C" in inner:
        raise ArgumentError(
            f'the input\'s layout is "{data.layout}". Put its frames first, and its channels first '
            "or last."
        )
    count = len(inner) if data.layout else data.ndim
    if not 1 <= count <= 3:
        raise ArgumentError(
            f"the input has {count} spatial axes, and a filter takes 1 to 3. Name its frames and "
            'channels with a layout such as "FHWC".'
        )
    return range(first, first + count)


def _result_type(data: Batch, dtype: np.dtype[Any] | None) -> np.dtype[Any]:
    if dtype is None:
        return data.dtype
    if dtype not in (data.dtype, _FLOAT32):
        raise ArgumentError(f"`dtype` must be FLOAT or the input's own. For {dtype}, use fn.cast.")
    return dtype


def _is_odd(size: Column) -> Column:
    with np.errstate(invalid="ignore"):
        return size - 2 * xp.floor(size / 2) == 1


@operator("gaussian_blur")
def gaussian_blur(
    ctx: Context,
    data: Batch,
    /,
    *,
    sigma: Ragged[Floats] = (0.0,),
    window_size: Ragged[Ints] = (0,),
    dtype: DType | None = None,
) -> Batch:
    """Blur along every axis but frames and channels. With no layout, that is every axis.

    `sigma` is the standard deviation in pixels, and `window_size` the odd number of pixels that are
    weighed. Each has one value, or one for each spatial axis, and may be given per frame. Where one
    is 0, it follows from the other: the window is `2 * ceil(3 * sigma) + 1`, and sigma is
    `0.15 * window_size + 0.35`.

    The input is mirrored about its outermost pixels. The result has its type, or `dtype`: FLOAT.
    """
    axes = _filtered_axes(data)
    given = FrameColumns(ctx, data, sigma=sigma, window_size=window_size)
    sigmas, sizes = given.columns("sigma", len(axes)), given.columns("window_size", len(axes))
    numbers: list[Column] = [1.0]
    for axis, (deviation, size) in enumerate(zip(sigmas, sizes, strict=True)):
        same = axis and deviation is sigmas[axis - 1] and size is sizes[axis - 1]
        numbers += numbers[-2:] if same else _gaussian(given, deviation, size)
    terms = [(Window.GAUSSIAN,) * len(axes)]
    return convolve(data, axes.start, terms, given.numbers(numbers), _result_type(data, dtype))


def _gaussian(given: FrameColumns, sigma: Column, size: Column) -> tuple[Column, Column]:
    given.require("sigma", sigma, sigma >= 0, "0 or more")
    unset = size == 0
    valid = unset | (_is_odd(size) & (size > 0) & (size <= MAX_WINDOW))
    given.require("window_size", size, valid, f"an odd number from 1 to {MAX_WINDOW}, or 0")
    # In float32, a sigma of 1/3 reaches one pixel rather than a little more.
    reach = xp.float64(xp.ceil(xp.float32(3 * xp.minimum(sigma, MAX_WINDOW))))
    size = xp.where(unset, 2 * reach + 1, size)
    valid = xp.either(xp.logical_not(unset), (sigma > 0) & (size <= MAX_WINDOW))
    wanted = f"above 0 and at most {MAX_WINDOW // 6} where there is no `window_size`"
    given.require("sigma", sigma, valid, wanted)
    return size, xp.where(sigma == 0, 0.15 * size + 0.35, sigma)


@operator("laplacian")
def laplacian(
    ctx: Context,
    data: Batch,
    /,
    *,
    window_size: Ragged[Ints] = (3,),
    smoothing_size: Ragged[Ints] | None = None,
    scale: Ragged[Floats] | None = None,
    normalized_kernel: bool = False,
    dtype: DType | None = None,
) -> Batch:
    """Add up the second derivatives along every axis but frames and channels.

    Each is taken with a Sobel window of `window_size` (odd, 3 to 23) along its own axis, smoothed
    along each other axis with a binomial window of that axis's `smoothing_size` (odd, 1 to 23; by
    default the size of the derivative's window), and multiplied by `scale` (by default 1). These
    have one value, or one for each spatial axis, and may be given per frame. In place of `scale`,
    `normalized_kernel` divides out the windows' gain, which gives derivatives per pixel.

    The input is mirrored about its outermost pixels. The result has its type, or `dtype`: FLOAT,
    which keeps the negative values that an unsigned type loses.
    """
    if normalized_kernel and scale is not None:
        raise ArgumentError("`scale` and `normalized_kernel` cannot be used together. Keep one.")
    axes = _filtered_axes(data)
    count = len(axes)
    given = FrameColumns(
        ctx,
        data,
        window_size=window_size,
        smoothing_size=smoothing_size,
        scale=(1.0,) if scale is None else scale,
    )
    own = _derivative_sizes(given, "window_size", count, 3)
    across = (
        None if smoothing_size is None else _derivative_sizes(given, "smoothing_size", count, 1)
    )
    terms, numbers = [], []
    for along, factor in enumerate(given.columns("scale", count)):
        sizes = list(across or [own[along]] * count)
        sizes[along] = own[along]
        windows = [Window.BINOMIAL] * count
        windows[along] = Window.CURVATURE
        terms.append(tuple(windows))
        numbers.append(xp.exp2(count + 2 - sum(sizes)) if normalized_kernel else factor)
        numbers += [number for size in sizes for number in (size, 0.0)]
    return convolve(data, axes.start, terms, given.numbers(numbers), _result_type(data, dtype))


def _derivative_sizes(given: FrameColumns, name: str, count: int, least: int) -> tuple[Column, ...]:
    sizes = given.columns(name, count)
    for size in sizes:
        valid = _is_odd(size) & (size >= least) & (size <= _MAX_DERIVATIVE_WINDOW)
        given.require(name, size, valid, f"an odd number from {least} to {_MAX_DERIVATIVE_WINDOW}")
    return sizes


@operator("experimental.filter")
def filter(
    ctx: Context,
    data: Batch,
    filter: Batch,
    fill_value: Batch | None = None,
    /,
    *,
    anchor: Ragged[Ints] = (-1,),
    border: Literal["reflect_101", "reflect_1001", "wrap", "clamp", "constant"] = "reflect_101",
    mode: Literal["same", "valid"] = "same",
    dtype: DType | None = None,
) -> Batch:
    """Slide `filter` over each channel of images, videos or volumes, and add up the products.

    The filter has an axis for each spatial axis of the data, and is not flipped. `anchor` is the
    index of the element that lies on the output pixel; -1 stands for half the filter's extent.

    `border` says what lies beyond the ends of `abcd`: "reflect_101" (`cb|abcd|cb`), "reflect_1001"
    (`ba|abcd|dc`), "wrap", "clamp", or "constant" for the scalar `fill_value`, by default 0. With
    `mode="valid"`, only the places where the whole filter fits are kept, and neither matters.

    `filter`, `fill_value` and `anchor` may be given per frame. The result has the data's type, or
    `dtype`: FLOAT. Integers are rounded and saturate.
    """
    axes = _filtered_axes(data)
    Frames(ctx, data, filter=filter, fill_value=fill_value)  # checks their numbers of frames
    extents = filter.shape[is_per_frame(filter) :]
    if len(extents) != len(axes):
        raise ArgumentError(
            f"the filter is {len(extents)}-D, but the data has {len(axes)} spatial axes. Frames "
            'and channels count as spatial unless a layout such as "HWC" names them.'
        )
    for extent in extents:
        ctx.reject(xp.is_empty(extent), lambda row: "the filter is empty. Give it an element.")

    shape = list(data.shape)
    if mode == "valid":
        shape[axes.start : axes.stop] = _valid_extents(ctx, shape[axes.start : axes.stop], extents)
    given = FrameColumns(ctx, data, anchor=(0,) if mode == "valid" else anchor)
    places = []
    for place, extent in zip(
        given.columns("anchor", len(axes)), map(given.spread, extents), strict=True
    ):
        valid = (place >= -1) & (place < extent) & (place == xp.floor(place))
        given.require("anchor", place, valid, "an index into the filter, or -1")
        places.append(xp.where(place < 0, extent // 2, place))

    return correlate(
        data,
        primitives.cast(filter, _FLOAT32),
        _fill(ctx, fill_value, data.dtype),
        axes,
        Border[border.upper()],
        given.numbers(places),
        Result(_result_type(data, dtype), tuple(shape), data.layout),
    )


def _valid_extents(ctx: Context, data: list[Column], kernel: tuple[Column, ...]) -> list[Column]:
    def explain(row: int) -> str:
        sizes = ["x".join(str(xp.at(extent, row)) for extent in x) for x in (kernel, data)]
        return f'the {sizes[0]} filter does not fit the {sizes[1]} sample. Pass mode="same".'

    extents = [whole - part + 1 for whole, part in zip(data, kernel, strict=True)]
    for extent in extents:
        ctx.reject(extent < 1, explain)
    return extents


def _fill(ctx: Context, value: Batch | None, dtype: np.dtype[Any]) -> Batch:
    if value is None:
        return ctx.batch(np.zeros(len(ctx), dtype))
    for extent in value.shape[is_per_frame(value) :]:
        ctx.reject(extent != 1, lambda row: "`fill_value` must be a single number.")
    return primitives.cast(value, dtype)
