"""What the formats share: headers, errors and the library."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

RGB, BGR, GRAY, YCBCR, ANY_DATA = range(5)
MAX_RANK = 8  # as in native/core/tensor.h


class CodecError(Exception):
    """A file cannot be read.

    `fault` is "empty", "truncated", "damaged", "unsupported" or "too_large", and `detail`
    completes "the file is truncated: ...".
    """

    def __init__(self, fault: str, detail: str) -> None:
        super().__init__(fault, detail)
        self.fault = fault
        self.detail = detail

    def __str__(self) -> str:
        return f"the file is {self.fault.replace('_', ' ')}: {self.detail}"


class Header(NamedTuple):
    """An image as it is stored, before any rotation."""

    format: str
    height: int
    width: int
    channels: int  # as ANY_DATA gives them
    orientation: int  # EXIF, 1 to 8


class DeepSamples(NamedTuple):
    """An image of more than 8 bits, with the header's channels."""

    values: NDArray[Any]  # unsigned integers, or floats from 0 to 1
    bits: int  # of the integers' range
    ink: bool = False  # CMYK


def library() -> Any:
    """Return imagecodecs, which is slow to import."""
    import imagecodecs

    return imagecodecs


def too_short(size: int, end: int, part: str) -> CodecError:
    return CodecError("truncated", f"it has {size:,} bytes, but needs {end:,} for {part}")


def require(data: memoryview, end: int, part: str) -> None:
    """Refuse data that is too short for a part that ends at `end`."""
    if end > len(data):
        raise too_short(len(data), end, part)


def cannot_hold(size: int, height: int, width: int) -> CodecError:
    detail = f"{size:,} bytes cannot hold the {height}x{width} pixels that its header claims"
    return CodecError("truncated", detail)


def blank(height: int, width: int, channels: int, bits: int = 8) -> NDArray[Any]:
    """Return a buffer for a library's `out`, which makes it refuse any other size."""
    dtype = np.uint8 if bits <= 8 else np.uint16 if bits <= 16 else np.uint32
    return np.empty((height, width, channels), dtype)
