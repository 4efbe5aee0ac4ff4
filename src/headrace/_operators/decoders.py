"""Image decoders. Each records a whole image and a window; fusion decodes only the window."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError
from headrace._operators.arguments import DType
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.slicing import Slice
from headrace._operators.windows import Crop, RandomCrop, require_inside
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import ImageHeaders
from headrace._tape.xp import Column

_DEVICES = ("cpu", "mixed")
_RETIRED = ("split_stages", "use_chunk_allocator")
_INT64 = np.dtype(np.int64)


@dataclass(frozen=True)
class Pixels:
    """The result is uint8, in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.
    """

    output_type: DALIImageType = DALIImageType.RGB
    adjust_orientation: bool = True

    def decode(self, ctx: Context, encoded: Batch) -> Batch:
        headers = _headers(ctx, encoded)
        orientation = headers.orientation if self.adjust_orientation else 1
        if self.output_type == DALIImageType.ANY_DATA:
            channels = headers.channels
        else:
            channels = 1 if self.output_type == DALIImageType.GRAY else 3
        shape = (*_turned_size(headers, orientation), channels)
        return primitives.decode(encoded, headers, self.output_type, orientation, shape)


@dataclass(frozen=True)
class DecoderHints:
    """These tune DALI's decoders, and are accepted as hints that change nothing here: `affine`,
    `device_memory_padding`, `device_memory_padding_jpeg2k`, `host_memory_padding`,
    `host_memory_padding_jpeg2k`, `hw_decoder_load`, `hybrid_huffman_threshold`, `memory_stats`,
    `preallocate_height_hint` and `preallocate_width_hint`. So are `jpeg_fancy_upsampling` and
    `use_fast_idct`: a JPEG always gives libjpeg-turbo's accurate pixels, as in Pillow.
    """

    affine: bool = True
    device_memory_padding: int = 16 << 20
    device_memory_padding_jpeg2k: int = 0
    host_memory_padding: int = 8 << 20
    host_memory_padding_jpeg2k: int = 0
    hw_decoder_load: float = 0.65
    hybrid_huffman_threshold: int = 1_000_000
    jpeg_fancy_upsampling: bool = False
    memory_stats: bool = False
    preallocate_height_hint: int = 0
    preallocate_width_hint: int = 0
    use_fast_idct: bool = False


@dataclass(frozen=True)
class CacheHints:
    """`cache_batch_copy`, `cache_debug`, `cache_size`, `cache_threshold` and `cache_type` set up
    DALI's cache of decoded images on the GPU. They too are hints that change nothing here.
    """

    cache_batch_copy: bool = True
    cache_debug: bool = False
    cache_size: int = 0
    cache_threshold: int = 0
    cache_type: str = ""


def _headers(ctx: Context, encoded: Batch) -> ImageHeaders:
    if encoded.dtype != np.uint8 or encoded.ndim != 1:
        raise ArgumentError(
            f"the input is {encoded.ndim}-D {encoded.dtype}. Pass each file's bytes as a 1-D uint8 "
            "array, such as a reader's first output or np.fromfile(path, np.uint8)."
        )
    return ctx.image_headers(encoded)


def _turned_size(headers: ImageHeaders, orientation: Column) -> tuple[Column, Column]:
    sideways = orientation > 4
    return (
        xp.where(sideways, headers.width, headers.height),
        xp.where(sideways, headers.height, headers.width),
    )


@operator("decoders.image", devices=_DEVICES, ignored=_RETIRED)
def image(
    ctx: Context, encoded: Batch, /, *, pixels: Pixels, hints: DecoderHints, cache: CacheHints
) -> Batch:
    """Decode image files, telling their format from their bytes.

    If only a part of the image is used, by a later crop for example, only that part is decoded.
    """
    return pixels.decode(ctx, encoded)


@operator("decoders.image_crop", devices=_DEVICES, ignored=_RETIRED)
def image_crop(
    ctx: Context, encoded: Batch, /, *, crop: Crop, pixels: Pixels, hints: DecoderHints
) -> Batch:
    """Decode a window of a given size from each image. An image that is too small is an error."""
    images = pixels.decode(ctx, encoded)
    window = crop.window(ctx, images.shape, "HWC")
    remedy = 'Use fn.decoders.image, then resize, or fn.crop with out_of_bounds_policy="pad".'
    require_inside(ctx, window, images.shape, "HWC", remedy)
    return primitives.view(images, window=window)


@operator("decoders.image_random_crop", devices=_DEVICES, ignored=_RETIRED)
def image_random_crop(
    ctx: Context, encoded: Batch, /, *, crop: RandomCrop, pixels: Pixels, hints: DecoderHints
) -> Batch:
    """Decode a window of random size and place from each image."""
    images = pixels.decode(ctx, encoded)
    return primitives.view(images, window=crop.window(ctx, images.shape, "HWC"))


@operator("decoders.image_slice", devices=_DEVICES, ignored=_RETIRED)
def image_slice(
    ctx: Context,
    encoded: Batch,
    anchor: Batch | None = None,
    extent: Batch | None = None,
    /,
    *,
    corners: Slice,
    pixels: Pixels,
    hints: DecoderHints,
) -> Batch:
    """Decode the window between two corners of each image. It must lie inside the image.

    The axes are those of "HW": channels cannot be sliced.
    """
    images = pixels.decode(ctx, encoded)
    window = corners.window(ctx, images.shape[:2], "HW", anchor, extent)
    remedy = "Keep it inside the image; by default, x is given before y."
    require_inside(ctx, window, images.shape, "HWC", remedy)
    return primitives.view(images, window=window)


@operator("peek_image_shape", devices=("cpu",), renamed={"type": "dtype"})
def peek_image_shape(
    ctx: Context,
    encoded: Batch,
    /,
    *,
    dtype: DType | None = _INT64,
    adjust_orientation: bool = True,
) -> Batch:
    """Read (height, width, channels) from each image's header, without decoding it.

    This is the shape that a decoder gives with `output_type=types.ANY_DATA` and the same
    `adjust_orientation`. `dtype` is any type of 32 or 64 bits.
    """
    dtype = _INT64 if dtype is None else dtype
    if dtype.itemsize < 4:
        raise ArgumentError(f"`dtype` is {dtype}, too small for a size. Use one of 32 or 64 bits.")
    headers = _headers(ctx, encoded)
    size = _turned_size(headers, headers.orientation if adjust_orientation else 1)
    return ctx.stack((*size, headers.channels), dtype)
