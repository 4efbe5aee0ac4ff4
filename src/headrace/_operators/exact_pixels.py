"""Decodes that keep what uint8 colours would lose: samples of more bits, and palette indices."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from headrace import _native
from headrace._codecs import images as codecs
from headrace._codecs.depth import full_scale
from headrace._errors import DataError
from headrace._operators._decoding import Pixels
from headrace._operators.context import Context
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch, from_data
from headrace._tape.primitives import ImageHeaders, links

Cut = Callable[[Batch], Batch]  # takes the window out of whole images

# By EXIF orientation: the steps along the stored rows and columns. From 5 on, they then swap.
_STEPS = ((1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1), (-1, 1), (-1, -1), (1, -1))


def deep(
    ctx: Context,
    encoded: Batch,
    headers: ImageHeaders,
    pixels: Pixels,
    dtype: np.dtype[Any],
    cut: Cut,
) -> Batch:
    """Stretch each file's range to that of `dtype`."""
    files = ctx.demand(encoded)
    deep = {row: x for row, x in headers.library.items() if codecs.is_deep(files[row].data, x)}
    if not deep:
        # In this order, only the window is decoded.
        return _stretch(cut(pixels.record(encoded, headers)), dtype)

    def decode(row: int) -> Array | None:
        if row not in deep:
            return None
        with _checked(data := files[row].data, deep[row]):
            image = codecs.decode_deep(data, deep[row], pixels.output_type, dtype)
        return _upright(image, deep[row], pixels)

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


def indices(
    ctx: Context, encoded: Batch, headers: ImageHeaders, pixels: Pixels, dtype: np.dtype[Any]
) -> Batch:
    """The numbers that the files store, unchanged."""
    if not len(ctx):
        return ctx.batch(np.empty((0, 1, 1, 1), dtype), "HWC")
    files = ctx.demand(encoded)
    largest = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.iinfo(dtype).max

    def decode(row: int) -> Array:
        header = headers.library.get(row) or codecs.Header(
            "jpeg", *(int(xp.at(column, row)) for column in headers[:4])
        )
        with _checked(data := files[row].data, header):
            values = codecs.decode_indices(data, header)
        if values is None:
            raise DataError(
                "it holds colours or floats, so it has no indices. Save it with a palette or as "
                "grey, or leave out palette_indices."
            )
        if np.iinfo(values.dtype).max > largest and (top := int(values.max())) > largest:
            raise DataError(f"it holds {top}, which does not fit in {dtype}. Pass a wider `dtype`.")
        return _upright(values.astype(dtype, copy=False), header, pixels)

    return ctx.batch(ctx.each(decode), "HWC")


@contextlib.contextmanager
def _checked(data: memoryview, header: codecs.Header) -> Iterator[None]:
    try:
        if header.format == "jpeg" and (fault := _native.check_jpeg(data)):
            raise codecs.CodecError(*fault)
        yield
    except codecs.CodecError as error:
        raise DataError(f"{error}. Replace it, or take it out of the data set.") from None


def _upright(image: Array, header: codecs.Header, pixels: Pixels) -> Array:
    orientation = header.orientation if pixels.adjust_orientation else 1
    down, across = _STEPS[orientation - 1]
    image = image[::down, ::across]
    return np.ascontiguousarray(image.swapaxes(0, 1) if orientation > 4 else image)


def _stretch(images: Batch, dtype: np.dtype[Any]) -> Batch:
    if dtype == np.uint8:
        return images
    return primitives.normalise(images, 0, (0.0,), (full_scale(dtype) / 255,), 0.0, dtype)


def _select(headers: ImageHeaders, rows: Array) -> ImageHeaders:
    *columns, library = headers
    height, width, channels, orientation = (
        column if xp.is_uniform(column) else links.take(column, rows) for column in columns
    )
    kept = {place: library[row] for place, row in enumerate(rows.tolist()) if row in library}
    return ImageHeaders(height, width, channels, orientation, kept)
