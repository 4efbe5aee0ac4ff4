"""Demosaicing, and the artefacts of JPEG."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace._codecs.bayer import load_vng
from headrace._errors import ArgumentError
from headrace._operators.arguments import Ints, PerSample, Ragged
from headrace._operators.context import Context
from headrace._operators.frame_columns import FrameColumns
from headrace._operators.layouts import image_layout
from headrace._operators.pixels import named, require_channels, require_type
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Result
from headrace._tape.primitives.camera import Method, demosaic, jpeg_round_trip
from headrace._tape.xp import Column

_VNG = "vng_ocv"
_METHODS = {
    "bilinear_ocv": Method.BILINEAR,
    "edgeaware_ocv": Method.EDGE_AWARE,
    "gray_ocv": Method.GREY,
    "default_npp": Method.CHROMA_AWARE,
}


@operator("jpeg_compression_distortion")
def jpeg_compression_distortion(
    ctx: Context, images: Batch, /, *, quality: PerSample[int] = 50
) -> Batch:
    """Give uint8 RGB images or videos the artefacts of being saved as JPEG.

    The result is what libjpeg decodes after encoding at `quality`, with chroma at half the width
    and height. Qualities run from 1 (worst) to 100, and others count as the nearest of those.
    """
    require_type(images, "uint8")
    layout = image_layout(images)
    require_channels(ctx, images, layout, 3, "RGB")
    if not layout.endswith("HWC"):
        raise ArgumentError(f'the input\'s layout is "{layout}". Reorder it to end in "HWC".')
    return jpeg_round_trip(images, xp.clip(quality, 1, 100), layout)


@operator("experimental.debayer")
def debayer(
    ctx: Context, images: Batch, /, *, blue_position: Ragged[Ints], algorithm: str | None = None
) -> Batch:
    """Make RGB images from uint8 or uint16 Bayer mosaics: HW or FHW, or those with one channel.

    `blue_position` is the row and column of blue in the 2x2 tile that starts at pixel (1, 1), as
    OpenCV counts. So (0, 0) means that the image's first pixel is red, and (1, 1) that it is blue.
    It may be given per frame. `algorithm` is one of:

    - "bilinear_ocv", the default: a missing colour is the mean of the nearest pixels that have it.
    - "edgeaware_ocv": green is the mean along the axis on which it changes less.
    - "default_npp", the default on a GPU: the same, by the axis on which red or blue changes less.
    - "vng_ocv": a variable number of gradients. It is for uint8 only, and needs OpenCV.
    - "gray_ocv": one channel, the luma of the bilinear result.
    """
    default = "default_npp" if ctx.device == "gpu" else "bilinear_ocv"
    name = default if algorithm is None else algorithm.lower()
    if name != _VNG and name not in _METHODS:
        known = ", ".join(f'"{known}"' for known in (*_METHODS, _VNG))
        raise ArgumentError(f"`algorithm` must be one of {known}, not {algorithm!r}.")
    require_type(images, *(["uint8"] if name == _VNG else ["uint8", "uint16"]))
    images = named(images)
    layout = _mosaic_layout(ctx, images)

    given = FrameColumns(ctx, images, blue_position=blue_position)
    red = given.columns("blue_position", 2)
    for place in red:
        given.require("blue_position", place, (place == 0) | (place == 1), "0 or 1 on each axis")
    shape = (*images.shape[: len(layout) - 1], 1 if name == "gray_ocv" else 3)
    result = Result(images.dtype, shape, layout)
    if name == _VNG:
        library = load_vng()
        if len(ctx):
            return ctx.batch(_by_library(ctx, library, images, given, red, result), layout)
    # A batch with no samples has only its type, which every method gives.
    return demosaic(images, _METHODS.get(name, Method.BILINEAR), given.numbers(red), result)


def _mosaic_layout(ctx: Context, images: Batch) -> str:
    """That of the result."""
    layout = image_layout(images)
    if layout.removeprefix("F").removesuffix("C") != "HW":
        raise ArgumentError(f'the input\'s layout is "{layout}", not HW, HWC, FHW or FHWC.')
    if layout.endswith("C"):
        require_channels(ctx, images, layout, 1, "a mosaic")
    for axis in "HW":
        ctx.reject(
            images.shape[layout.index(axis)] == 1,
            lambda row: "the mosaic is one pixel high or wide, so it lacks a colour.",
        )
    return layout.removesuffix("C") + "C"


def _by_library(
    ctx: Context,
    library: Callable[[Array, int, int, Array], None],
    images: Batch,
    given: FrameColumns,
    red: Sequence[Column],
    result: Result,
) -> list[Array]:
    data, empty = ctx.demand(images), ctx.allocator()

    def sample(row: int) -> Array:
        out = empty(tuple(xp.at(extent, row) for extent in result.shape), result.dtype)
        if out.size:
            size, first = out.shape[-3:], given.first_entry(row)
            for frame, mosaic in enumerate(data[row].reshape(-1, *size[:2])):
                y, x = (int(xp.at(place, first + frame * given.per_frame)) for place in red)
                library(mosaic, y, x, out.reshape(-1, *size)[frame])
        return out

    return ctx.each(sample)
