"""Reads and writes images. Every function may run on several threads at once."""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._codecs import avif, bmp, depth, gif, jpeg, jpeg2000, png, pnm, tiff, webp
from headrace._codecs.base import GRAY, CodecError, Header, Pixels, library
from headrace._codecs.colour import convert
from headrace._codecs.signatures import identify

__all__ = [
    "CodecError",
    "Header",
    "decode",
    "decode_deep",
    "decode_indices",
    "encode_jpeg",
    "encode_png",
    "encode_webp",
    "is_deep",
    "read_header",
    "versions",
]

# Each module has read_header(data), and decode(data, header, colour). That returns grey or RGB,
# perhaps with more channels, and exactly the header's for ANY_DATA.
_FORMATS = {
    "png": png,
    "bmp": bmp,
    "tiff": tiff,
    "pnm": pnm,
    "jpeg2000": jpeg2000,
    "webp": webp,
    "gif": gif,
    "avif": avif,
}
# These also have is_deep(data) and deep_samples(data, header).
_DEEP = {"png": png, "tiff": tiff, "pnm": pnm, "jpeg2000": jpeg2000, "avif": avif, "jpeg": jpeg}
# These also have indices(data, header), which returns None for an image with no palette.
_PALETTES = {"png": png, "tiff": tiff, "bmp": bmp, "gif": gif}
# imagecodecs' name for the codec of each format. BMP and PNM need only NumPy.
_CODECS = {"jpeg": "jpeg8", "jpeg2000": "jpeg2k"} | {
    name: name for name in ("png", "tiff", "webp", "gif", "avif")
}
_MAX_SIDE = 2**31 - 1


def read_header(data: memoryview) -> Header:
    """Describe an image of any format but JPEG, going by its content."""
    name = identify(data)
    try:
        header: Header = _FORMATS[name].read_header(data)
    except (IndexError, struct.error):
        raise CodecError("truncated", f"it ends inside its {name.upper()} header") from None
    if not (header.height and header.width and header.channels):
        raise CodecError("damaged", f"its header claims {header.height}x{header.width} pixels")
    if max(header.height, header.width) > _MAX_SIDE:
        raise CodecError("too_large", f"its header claims {header.height}x{header.width} pixels")
    return header


def decode(data: memoryview, header: Header, colour: int, rows: int | None = None) -> Pixels:
    """Return a new (height, width, channels) array, not rotated. `colour` is a DALIImageType.

    With `rows`, only that many are returned, from the top, which is quicker for JPEG and WebP.
    """
    rows = header.height if rows is None else rows
    with _explained(header):
        if header.format == "jpeg":
            return jpeg.decode(data, header, colour, rows)
        if header.format == "webp":
            data, header = webp.top_rows(data, header, rows)
        pixels = _FORMATS[header.format].decode(data, header, colour)
        return convert(pixels[:rows], colour, header.format)


def is_deep(data: memoryview, header: Header) -> bool:
    """Whether the samples have more than 8 bits, of which `decode` keeps the top ones."""
    try:
        return header.format in _DEEP and _DEEP[header.format].is_deep(data)
    except (CodecError, IndexError):
        return False  # `decode` says what is wrong


def decode_deep(data: memoryview, header: Header, colour: int, dtype: np.dtype[Any]) -> Any:
    """Decode an image that `is_deep`, stretched over the range of `dtype`: 0 to 1 for floats."""
    with _explained(header):
        return depth.convert(_DEEP[header.format].deep_samples(data, header), colour, dtype)


def decode_indices(data: memoryview, header: Header) -> NDArray[Any] | None:
    """Return a palette's indices or grey integers, as (height, width, 1). Otherwise None."""
    with _explained(header):
        if header.format in _PALETTES:
            indices: NDArray[Any] | None = _PALETTES[header.format].indices(data, header)
            if indices is not None:
                return np.array(indices[..., None])  # a BMP's are a view of its file
        if header.channels > 2:
            return None
        if not is_deep(data, header):
            return decode(data, header, GRAY)
        values: NDArray[Any] = _DEEP[header.format].deep_samples(data, header).values
        return None if values.dtype.kind == "f" else values[..., :1]


@contextlib.contextmanager
def _explained(header: Header) -> Iterator[None]:
    name = header.format.upper()
    try:
        yield
    except CodecError:
        raise
    except (IndexError, struct.error) as error:
        raise CodecError("truncated", f"it ends inside its {name} data") from error
    except (MemoryError, OverflowError) as error:
        size = f"{header.height}x{header.width}"
        raise CodecError("too_large", f"there is not enough memory for {size} pixels") from error
    except ImportError as error:
        raise CodecError("unsupported", f"imagecodecs is missing, or lacks {name}") from error
    except Exception as error:  # imagecodecs raises many kinds for bad input
        raise _from_library(name, error) from error


def _from_library(name: str, error: Exception) -> CodecError:
    said = " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__
    lacking = re.search(r"(?i)unsupported (?!marker)|not (supp|impl|conf)|can ?not handle", said)
    if "out.size" in said or "out.shape" in said or "out.dtype" in said:
        return CodecError("damaged", "its headers disagree about its size")
    fault = "unsupported" if lacking or isinstance(error, NotImplementedError) else "damaged"
    return CodecError(fault, f"the {name} decoder refused it ({said})")


def _encodable(array: NDArray[Any], channels: tuple[int, ...]) -> Pixels:
    shape = (*array.shape, 1) if array.ndim == 2 else array.shape
    if array.dtype != np.uint8 or len(shape) != 3 or shape[2] not in channels or not array.size:
        raise ValueError(
            f"expected uint8 pixels of shape (height, width, channels), with channels in "
            f"{channels}, not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array).reshape(shape[:2] if shape[2] == 1 else shape)


def encode_png(array: NDArray[Any]) -> bytes:
    """Encode grey or RGB pixels, with or without alpha."""
    return bytes(library().png_encode(_encodable(array, (1, 2, 3, 4))))


def encode_jpeg(array: NDArray[Any], quality: int = 90, subsampling: str = "420") -> bytes:
    """Encode grey or RGB pixels as a baseline JPEG."""
    samplings = ("444", "440", "422", "420", "411")
    if not 1 <= quality <= 100 or subsampling not in samplings:
        raise ValueError(
            f"expected a quality from 1 to 100 and a subsampling in {samplings}, "
            f"not {quality!r} and {subsampling!r}"
        )
    pixels = _encodable(array, (1, 3))
    return bytes(library().jpeg8_encode(pixels, level=quality, subsampling=subsampling))


def encode_webp(array: NDArray[Any], quality: int = 90) -> bytes:
    """Encode RGB pixels, with or without alpha, as a lossy WebP."""
    if not 1 <= quality <= 100:
        raise ValueError(f"expected a quality from 1 to 100, not {quality!r}")
    return bytes(library().webp_encode(_encodable(array, (3, 4)), level=quality, lossless=False))


def versions() -> dict[str, str | None]:
    """Return the library that decodes each format, or None where it is missing."""
    found: dict[str, str | None] = {}
    for name in ("jpeg", *_FORMATS):
        found[name] = _version(_CODECS[name]) if name in _CODECS else "built in"
    return found


def _version(codec: str) -> str | None:
    try:
        version: Callable[[], str] = getattr(library(), f"{codec}_version")
        return version() if getattr(library(), codec.upper()).available else None
    except ImportError:
        return None
