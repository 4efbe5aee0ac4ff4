"""Image decoders. Each records a whole image and a window; fusion decodes only the window."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError
from headrace._operators import exact_pixels
from headrace._operators._decoding import INT64, Pixels, read_headers
from headrace._operators.arguments import DType
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.slicing import Slice
from headrace._operators.windows import Crop, RandomCrop, require_inside
from headrace._tape import primitives
from headrace._tape.batch import Batch

DEVICES = ("cpu", "mixed")
RETIRED = ("split_stages", "use_chunk_allocator")
_UINT8 = np.dtype(np.uint8)


@dataclass(frozen=True)
class TypedPixels:
    """The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    `palette_indices` is for masks. It gives one channel, whatever the `output_type`: the indices of
    a PNG, TIFF, BMP or GIF with a palette, or the values of a grey image. They are not stretched,
    and one that does not fit in `dtype` (which may have 64 bits here) is an error, as is an image
    of colours with no palette.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.
    """

    output_type: DALIImageType = DALIImageType.RGB
    dtype: DType | None = _UINT8
    palette_indices: bool = False
    adjust_orientation: bool = True
    rounds_to_uint8: ClassVar[bool] = False

    def decode(self, ctx: Context, encoded: Batch, cut: exact_pixels.Cut) -> Batch:
        dtype = _UINT8 if self.dtype is None else self.dtype
        if dtype.kind == "b" or (
            dtype.kind != "f" and dtype.itemsize > 4 and not self.palette_indices
        ):
            raise ArgumentError(f"`dtype` is {dtype}. Use floats, or integers of up to 32 bits.")
        pixels = Pixels(self.output_type, self.adjust_orientation)
        headers = read_headers(ctx, encoded)
        if self.palette_indices:
            return cut(exact_pixels.indices(ctx, encoded, headers, pixels, dtype))
        if dtype == _UINT8 and not self.rounds_to_uint8:
            return cut(pixels.record(encoded, headers))
        return exact_pixels.deep(ctx, encoded, headers, pixels, dtype, cut)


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


def cut_crop(ctx: Context, images: Batch, crop: Crop) -> Batch:
    window = crop.window(ctx, images.shape, "HWC")
    remedy = 'Use fn.decoders.image, then resize, or fn.crop with out_of_bounds_policy="pad".'
    require_inside(ctx, window, images.shape, "HWC", remedy)
    return primitives.view(images, window=window)


def cut_random(ctx: Context, images: Batch, crop: RandomCrop) -> Batch:
    return primitives.view(images, window=crop.window(ctx, images.shape, "HWC"))


def cut_slice(
    ctx: Context, images: Batch, corners: Slice, anchor: Batch | None, extent: Batch | None
) -> Batch:
    window = corners.window(ctx, images.shape[:2], "HW", anchor, extent)
    remedy = "Keep it inside the image; by default, x is given before y."
    require_inside(ctx, window, images.shape, "HWC", remedy)
    return primitives.view(images, window=window)


@operator("decoders.image", devices=DEVICES, ignored=RETIRED)
def image(
    ctx: Context, encoded: Batch, /, *, pixels: TypedPixels, hints: DecoderHints, cache: CacheHints
) -> Batch:
    """Decode image files, telling their format from their bytes.

    If only a part of the image is used, by a later crop for example, only that part is decoded.
    """
    return pixels.decode(ctx, encoded, lambda images: images)


@operator("decoders.image_crop", devices=DEVICES, ignored=RETIRED)
def image_crop(
    ctx: Context, encoded: Batch, /, *, crop: Crop, pixels: TypedPixels, hints: DecoderHints
) -> Batch:
    """Decode a window of a given size from each image. An image that is too small is an error."""
    return pixels.decode(ctx, encoded, lambda images: cut_crop(ctx, images, crop))


@operator("decoders.image_random_crop", devices=DEVICES, ignored=RETIRED)
def image_random_crop(
    ctx: Context, encoded: Batch, /, *, crop: RandomCrop, pixels: TypedPixels, hints: DecoderHints
) -> Batch:
    """Decode a window of random size and place from each image."""
    return pixels.decode(ctx, encoded, lambda images: cut_random(ctx, images, crop))


@operator("decoders.image_slice", devices=DEVICES, ignored=RETIRED)
def image_slice(
    ctx: Context,
    encoded: Batch,
    anchor: Batch | None = None,
    extent: Batch | None = None,
    /,
    *,
    corners: Slice,
    pixels: TypedPixels,
    hints: DecoderHints,
) -> Batch:
    """Decode the window between two corners of each image. It must lie inside the image.

    The axes are those of "HW": channels cannot be sliced.
    """
    return pixels.decode(
        ctx, encoded, lambda images: cut_slice(ctx, images, corners, anchor, extent)
    )


@operator("peek_image_shape", devices=("cpu",), renamed={"type": "dtype"})
def peek_image_shape(
    ctx: Context,
    encoded: Batch,
    /,
    *,
    dtype: DType | None = INT64,
    adjust_orientation: bool = True,
) -> Batch:
    """Read (height, width, channels) from each image's header, without decoding it.

    This is the shape that a decoder gives with `output_type=types.ANY_DATA` and the same
    `adjust_orientation`. `dtype` is any type of 32 or 64 bits.
    """
    return Pixels(DALIImageType.ANY_DATA, adjust_orientation).peek(ctx, encoded, dtype)
