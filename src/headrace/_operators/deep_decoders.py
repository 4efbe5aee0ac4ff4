"""The image decoders under `fn.experimental`, which also give types other than uint8."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace import _native
from headrace._codecs import images as codecs
from headrace._codecs.depth import full_scale
from headrace._enums import DALIImageType
from headrace._errors import ArgumentError, DataError
from headrace._operators import decoders
from headrace._operators.arguments import DType
from headrace._operators.context import Context
from headrace._operators.decoders import DEVICES, INT64, RETIRED, CacheHints, DecoderHints, Pixels
from headrace._operators.schema import operator
from headrace._operators.slicing import Slice
from headrace._operators.windows import Crop, RandomCrop
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch, from_data
from headrace._tape.primitives import ImageHeaders, links

_UINT8 = np.dtype(np.uint8)
# By EXIF orientation: the steps along the stored rows and columns. From 5 on, they then swap.
_STEPS = ((1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1), (-1, 1), (-1, -1), (1, -1))


@dataclass(frozen=True)
class DeepPixels:
    """The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.
    """

    output_type: DALIImageType = DALIImageType.RGB
    dtype: DType | None = _UINT8
    adjust_orientation: bool = True

    def decode(self, ctx: Context, encoded: Batch, cut: Callable[[Batch], Batch]) -> Batch:
        """`cut` takes the window out of whole images."""
        dtype = _UINT8 if self.dtype is None else self.dtype
        if dtype.kind == "b" or (dtype.kind != "f" and dtype.itemsize > 4):
            raise ArgumentError(f"`dtype` is {dtype}. Use floats, or integers of up to 32 bits.")
        pixels = Pixels(self.output_type, self.adjust_orientation)
        headers = decoders.read_headers(ctx, encoded)
        files = ctx.demand(encoded)
        deep = {row: x for row, x in headers.library.items() if codecs.is_deep(files[row].data, x)}
        if not deep:
            # In this order, only the window is decoded.
            return _stretch(cut(pixels.record(encoded, headers)), dtype)

        def decode(row: int) -> Array | None:
            return self._decode(files[row].data, deep[row], dtype) if row in deep else None

        decoded = [image for image in ctx.each(decode) if image is not None]
        if len(deep) == len(ctx):
            return cut(ctx.batch(decoded, "HWC"))
        # Files of 8 bits go their usual way, so that their values do not depend on their batch.
        rows = np.array(sorted(deep))
        others = np.array([row for row in range(len(ctx)) if row not in deep])
        shallow = links.select(encoded, links.take(ctx.positions, others))
        usual = _stretch(pixels.record(shallow, _select(headers, others)), dtype)
        precise = from_data(decoded, links.take(ctx.positions, rows), "HWC")
        merged = links.merge([precise, usual], ctx.positions)
        merged.source = encoded.source
        return cut(merged)

    def _decode(self, data: memoryview, header: codecs.Header, dtype: np.dtype[Any]) -> Array:
        try:
            if header.format == "jpeg" and (fault := _native.check_jpeg(data)):
                raise codecs.CodecError(*fault)
            image = codecs.decode_deep(data, header, self.output_type, dtype)
        except codecs.CodecError as error:
            raise DataError(f"{error}. Replace it, or take it out of the data set.") from None
        orientation = header.orientation if self.adjust_orientation else 1
        down, across = _STEPS[orientation - 1]
        image = image[::down, ::across]
        return np.ascontiguousarray(image.swapaxes(0, 1) if orientation > 4 else image)


@dataclass(frozen=True)
class _Hints(DecoderHints):
    __doc__ = DecoderHints.__doc__
    hw_decoder_load: float = 0.9


def _stretch(images: Batch, dtype: np.dtype[Any]) -> Batch:
    if dtype == _UINT8:
        return images
    return primitives.normalise(images, 0, (0.0,), (full_scale(dtype) / 255,), 0.0, dtype)


def _select(headers: ImageHeaders, rows: Array) -> ImageHeaders:
    *columns, library = headers
    height, width, channels, orientation = (
        column if xp.is_uniform(column) else links.take(column, rows) for column in columns
    )
    kept = {place: library[row] for place, row in enumerate(rows.tolist()) if row in library}
    return ImageHeaders(height, width, channels, orientation, kept)


@operator("experimental.decoders.image", devices=DEVICES, ignored=RETIRED)
def image(
    ctx: Context, encoded: Batch, /, *, pixels: DeepPixels, hints: _Hints, cache: CacheHints
) -> Batch:
    """Decode image files as `fn.decoders.image` does, into any type."""
    return pixels.decode(ctx, encoded, lambda images: images)


@operator("experimental.decoders.image_crop", devices=DEVICES, ignored=RETIRED)
def image_crop(
    ctx: Context, encoded: Batch, /, *, crop: Crop, pixels: DeepPixels, hints: _Hints
) -> Batch:
    """Decode a window of a given size from each image. An image that is too small is an error."""
    return pixels.decode(ctx, encoded, lambda images: decoders.cut_crop(ctx, images, crop))


@operator("experimental.decoders.image_random_crop", devices=DEVICES, ignored=RETIRED)
def image_random_crop(
    ctx: Context, encoded: Batch, /, *, crop: RandomCrop, pixels: DeepPixels, hints: _Hints
) -> Batch:
    """Decode a window of random size and place from each image."""
    return pixels.decode(ctx, encoded, lambda images: decoders.cut_random(ctx, images, crop))


@operator("experimental.decoders.image_slice", devices=DEVICES, ignored=RETIRED)
def image_slice(
    ctx: Context,
    encoded: Batch,
    anchor: Batch | None = None,
    extent: Batch | None = None,
    /,
    *,
    corners: Slice,
    pixels: DeepPixels,
    hints: _Hints,
) -> Batch:
    """Decode the window between two corners of each image. It must lie inside the image.

    The axes are those of "HW": channels cannot be sliced.
    """
    return pixels.decode(
        ctx, encoded, lambda images: decoders.cut_slice(ctx, images, corners, anchor, extent)
    )


@operator("experimental.peek_image_shape", devices=("cpu",))
def peek_image_shape(
    ctx: Context,
    encoded: Batch,
    /,
    *,
    image_type: DALIImageType = DALIImageType.RGB,
    dtype: DType | None = INT64,
    adjust_orientation: bool = True,
) -> Batch:
    """Read (height, width, channels) from each image's header, without decoding it.

    This is the shape that a decoder gives with `output_type=image_type` and the same
    `adjust_orientation`. `dtype` is any type of 32 or 64 bits.
    """
    return Pixels(image_type, adjust_orientation).peek(ctx, encoded, dtype)
