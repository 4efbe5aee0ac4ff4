"""The image decoders under `fn.experimental`, which round deep samples to uint8."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from headrace._enums import DALIImageType
from headrace._operators import decoders
from headrace._operators._decoding import INT64, Pixels
from headrace._operators.arguments import DType
from headrace._operators.context import Context
from headrace._operators.decoders import DEVICES, RETIRED, CacheHints, DecoderHints, TypedPixels
from headrace._operators.schema import operator
from headrace._operators.slicing import Slice
from headrace._operators.windows import Crop, RandomCrop
from headrace._tape.batch import Batch


@dataclass(frozen=True)
class DeepPixels(TypedPixels):
    __doc__ = TypedPixels.__doc__
    rounds_to_uint8: ClassVar[bool] = True


@dataclass(frozen=True)
class _Hints(DecoderHints):
    __doc__ = DecoderHints.__doc__
    hw_decoder_load: float = 0.9


@operator("experimental.decoders.image", devices=DEVICES, ignored=RETIRED)
def image(
    ctx: Context, encoded: Batch, /, *, pixels: DeepPixels, hints: _Hints, cache: CacheHints
) -> Batch:
    """Decode image files as `fn.decoders.image` does.

    The one difference is that samples of more than 8 bits are rounded to uint8, not cut to it.
    """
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
