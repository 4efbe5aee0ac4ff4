"""Brightness, contrast, hue, saturation, colour spaces and histograms."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError
from headrace._operators.arguments import DType, Ragged
from headrace._operators.context import Context
from headrace._operators.frame_columns import FrameColumns
from headrace._operators.layouts import image_layout
from headrace._operators.pixels import named, require_channels, require_type
from headrace._operators.schema import operator
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.colour import colour_matrix, equalise
from headrace._tape.primitives.links import reshape

_UINT8 = np.dtype(np.uint8)
_GAIN_AND_OFFSET = np.array([[[1.0, 0.0]], [[0.0, 1.0]]])


def _full_scale(dtype: np.dtype[Any]) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def _middle(dtype: np.dtype[Any]) -> float:
    return (_full_scale(dtype) + 1) / 2 if dtype.kind in "iu" else 0.5


@operator("brightness_contrast")
def brightness_contrast(
    ctx: Context,
    images: Batch,
    /,
    *,
    brightness: Ragged[float] = 1.0,
    brightness_shift: Ragged[float] = 0.0,
    contrast: Ragged[float] = 1.0,
    contrast_center: Ragged[float] | None = None,
    dtype: DType | None = None,
) -> Batch:
    """Change the contrast, then the brightness, of images, videos or volumes.

    Each value becomes `brightness * (contrast_center + contrast * (x - contrast_center))` plus
    `brightness_shift` times the output type's full scale: its largest value, or 1 for floats.
    `contrast_center` is in the input's units, and by default the middle of its positive range: 128
    for uint8, 0.5 for floats. All four may be given per frame.

    The result has the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """
    images = named(images)
    dtype = images.dtype if dtype is None else dtype
    given = FrameColumns(
        ctx,
        images,
        brightness=brightness,
        brightness_shift=brightness_shift,
        contrast=contrast,
        contrast_center=_middle(images.dtype) if contrast_center is None else contrast_center,
    )
    gain, shift, slope, centre = map(
        given.column, ("brightness", "brightness_shift", "contrast", "contrast_center")
    )
    with np.errstate(invalid="ignore"):
        weights = gain * slope, shift * _full_scale(dtype) + gain * (centre - slope * centre)
    layout = image_layout(images)
    return colour_matrix(images, _GAIN_AND_OFFSET, given.numbers(weights), dtype, layout)


@operator("brightness")
def brightness(
    ctx: Context,
    images: Batch,
    /,
    *,
    brightness: Ragged[float] = 1.0,
    brightness_shift: Ragged[float] = 0.0,
    dtype: DType | None = None,
) -> Batch:
    """Multiply values by `brightness`, then add `brightness_shift`. Both may be given per frame.

    A shift of 1 is the full scale of the output's type: 255 for uint8, 1 for floats. The result has
    the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """
    return brightness_contrast(
        ctx, images, brightness=brightness, brightness_shift=brightness_shift, dtype=dtype
    )


@operator("contrast")
def contrast(
    ctx: Context,
    images: Batch,
    /,
    *,
    contrast: Ragged[float] = 1.0,
    contrast_center: Ragged[float] | None = None,
    dtype: DType | None = None,
) -> Batch:
    """Multiply each value's distance from `contrast_center` by `contrast`.

    The centre is in the input's units, and by default the middle of its positive range: 128 for
    uint8, 0.5 for floats. Both may be given per frame. The result has the input's type or `dtype`,
    with no rescaling. Integers round and saturate.
    """
    return brightness_contrast(
        ctx, images, contrast=contrast, contrast_center=contrast_center, dtype=dtype
    )


@functools.cache
def _twist_basis() -> Array:
    """What keeps the luma, what keeps the chroma, what turns it by a right angle, and an offset."""
    to_yiq = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
    in_yiq = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    basis = np.zeros((4, 3, 4))
    basis[:3, :, :3] = np.linalg.inv(to_yiq) @ in_yiq @ to_yiq
    basis[1, :, :3] = np.eye(3) - basis[0, :, :3]
    basis[3, :, 3] = 1
    return basis


def _twist(ctx: Context, images: Batch, dtype: np.dtype[Any] | None, **arguments: Any) -> Batch:
    images = named(images)
    layout = image_layout(images)
    require_channels(ctx, images, layout, 3, "RGB")
    neutral = {"hue": 0.0, "saturation": 1.0, "value": 1.0, "brightness": 1.0, "contrast": 1.0}
    given = FrameColumns(ctx, images, **neutral | arguments)
    degrees, chroma, value, gain, slope = map(given.column, neutral)
    centre = 0.5 if images.dtype.kind == "f" else 128.0
    with np.errstate(invalid="ignore"):
        luma, angle = gain * slope * value, np.radians(degrees)
        chroma = chroma * luma
        weights = luma, chroma * np.cos(angle), chroma * np.sin(angle), (1 - slope) * centre * gain
    dtype = images.dtype if dtype is None else dtype
    return colour_matrix(images, _twist_basis(), given.numbers(weights), dtype, layout)


@operator("color_twist")
def color_twist(
    ctx: Context,
    images: Batch,
    /,
    *,
    hue: Ragged[float] = 0.0,
    saturation: Ragged[float] = 1.0,
    contrast: Ragged[float] = 1.0,
    brightness: Ragged[float] = 1.0,
    image_type: DALIImageType = DALIImageType.RGB,
    dtype: DType | None = None,
) -> Batch:
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order, at once.

    `hue` turns the chroma in YIQ space by that many degrees, and `saturation` multiplies it: 0
    gives grey. `contrast` multiplies the distance from 128, or from 0.5 for float input.
    `brightness` multiplies the result. All four may be given per frame. `image_type` has no effect.

    The result has the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """
    return _twist(
        ctx, images, dtype, hue=hue, saturation=saturation, contrast=contrast, brightness=brightness
    )


@operator("hsv")
def hsv(
    ctx: Context,
    images: Batch,
    /,
    *,
    hue: Ragged[float] = 0.0,
    saturation: Ragged[float] = 1.0,
    value: Ragged[float] = 1.0,
    dtype: DType | None = _UINT8,
) -> Batch:
    """Change the hue, saturation and value of RGB pixels, by a linear map that approximates HSV.

    `hue` turns the chroma in YIQ space by that many degrees, `saturation` multiplies it, and
    `value` multiplies the whole pixel. All three may be given per frame. The result is uint8
    whatever the input's type, unless `dtype` says otherwise. Integers round and saturate.
    """
    return _twist(ctx, images, dtype, hue=hue, saturation=saturation, value=value)


@operator("hue")
def hue(
    ctx: Context,
    images: Batch,
    /,
    *,
    hue: Ragged[float] = 0.0,
    image_type: DALIImageType = DALIImageType.RGB,
    dtype: DType | None = None,
) -> Batch:
    """Turn the colours of RGB pixels by `hue` degrees. This is `color_twist` with that alone."""
    return _twist(ctx, images, dtype, hue=hue)


@operator("saturation")
def saturation(
    ctx: Context,
    images: Batch,
    /,
    *,
    saturation: Ragged[float] = 1.0,
    image_type: DALIImageType = DALIImageType.RGB,
    dtype: DType | None = None,
) -> Batch:
    """Multiply the chroma of RGB pixels: 0 gives grey. This is `color_twist` with that alone."""
    return _twist(ctx, images, dtype, saturation=saturation)


@functools.cache
def _conversion(source: DALIImageType, target: DALIImageType) -> Array:
    """The basis of one matrix, by way of RGB. The steps have a last row for the constant 1."""
    luma = np.array([0.299, 0.587, 0.114, 0])
    red, _, blue, one = same = np.eye(4)
    ycbcr = np.array(
        [
            luma * 219 / 255 + 16 * one,
            (blue - luma) / 1.772 * 224 / 255 + 128 * one,
            (red - luma) / 1.402 * 224 / 255 + 128 * one,
            one,
        ]
    )
    # The decoders' weights, which integer arithmetic holds exactly.
    grey = np.array([np.array([9798, 19235, 3735, 0]) / 2**15, one])
    swapped = same[[2, 1, 0, 3]]
    to_and_from_rgb = {
        DALIImageType.RGB: (same, same),
        DALIImageType.BGR: (swapped, swapped),
        DALIImageType.GRAY: (np.eye(2)[[0, 0, 0, 1]], grey),
        DALIImageType.YCbCr: (np.linalg.inv(ycbcr), ycbcr),
    }
    matrix: Array = to_and_from_rgb[target][1] @ to_and_from_rgb[source][0]
    return matrix[None, :-1].copy()


@operator("color_space_conversion")
def color_space_conversion(
    ctx: Context, images: Batch, /, *, image_type: DALIImageType, output_type: DALIImageType
) -> Batch:
    """Convert uint8 pixels from `image_type` to `output_type`: RGB, BGR, GRAY or YCbCr.

    Channels come last, and GRAY has one. YCbCr is that of BT.601 in studio range: 16 to 235 for
    luma and 16 to 240 for chroma.
    """
    if DALIImageType.ANY_DATA in (image_type, output_type):
        raise ArgumentError("ANY_DATA is no colour space. Use RGB, BGR, GRAY or YCbCr.")
    require_type(images, "uint8")
    layout = image_layout(images)
    channels = 1 if image_type == DALIImageType.GRAY else 3
    require_channels(ctx, images, layout, channels, image_type.name)
    if image_type == output_type:
        return reshape(images, images.shape, layout)
    return colour_matrix(images, _conversion(image_type, output_type), (1.0,), _UINT8, layout)


@operator("experimental.equalize")
def equalize(ctx: Context, images: Batch, /) -> Batch:
    """Spread the levels of uint8 images over 0 to 255, so that their histogram is about flat.

    Each channel of each frame is done on its own, as by OpenCV's `equalizeHist`. One that holds a
    single level stays as it is.
    """
    require_type(images, "uint8")
    layout = image_layout(images)
    if "HW" not in layout:
        raise ArgumentError(f'the input\'s layout is "{layout}". Put its W axis right after H.')
    return equalise(images, layout)
