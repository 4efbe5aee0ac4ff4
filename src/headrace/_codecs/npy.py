"""NumPy's .npy files. The header is matched, never evaluated, and no pickle is ever loaded."""

from __future__ import annotations

import functools
import math
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import MAX_RANK, CodecError, require, too_short

_MAGIC = b"\x93NUMPY"
_LENGTH_BYTES = {1: 2, 2: 4, 3: 4}  # by the format's major version
_MAX_HEADER = 10_000  # as in NumPy
LEAD_BYTES = 12 + _MAX_HEADER
_KEY = rb"""['"]%s['"]\s*:\s*"""
_TYPE = re.compile(_KEY % b"descr" + rb"""(?:['"]([^'"]*)['"]|\[)""").search
_ORDER = re.compile(_KEY % b"fortran_order" + rb"(True|False)").search
_SHAPE = re.compile(_KEY % b"shape" + rb"\(\s*((?:\d{1,18}+L?\s*+(?:,\s*+|(?=\))))*+)\)").search
_NUMBERS = re.compile(rb"[<>|=]?(?:b1|\?|[iu][1248]|f[248])").fullmatch


class ArrayHeader(NamedTuple):
    dtype: np.dtype[Any]  # in the file's byte order
    shape: tuple[int, ...]
    fortran: bool
    start: int  # of the values
    end: int


def read_header(data: memoryview, size: int = 0) -> ArrayHeader:
    """The file is checked to hold all its values. Given its `size`, `LEAD_BYTES` of it will do."""
    lead = bytes(data[:12])
    if not lead:
        raise CodecError("empty", "it has no bytes")
    if not _MAGIC.startswith(lead[:6]):
        kind = "an .npz archive" if lead.startswith(b"PK") else "not an .npy file"
        raise CodecError("unsupported", f"it is {kind}")
    require(data, 12, "its header")
    if (width := _LENGTH_BYTES.get(lead[6])) is None:
        raise CodecError("unsupported", f"it is in version {lead[6]} of the .npy format")
    length = int.from_bytes(lead[8 : 8 + width], "little")
    if length > _MAX_HEADER:
        detail = f"its header has {length:,} bytes, and the limit is {_MAX_HEADER:,}"
        raise CodecError("unsupported", detail)
    start = 8 + width + length
    require(data, start, "its header")
    header = _parse(bytes(data[:start]))
    if header.end > (size := size or len(data)):
        raise too_short(size, header.end, "its values")
    return header


@functools.lru_cache(maxsize=1024)
def _parse(text: bytes) -> ArrayHeader:
    kind, order, extents = _TYPE(text), _ORDER(text), _SHAPE(text)
    if not (kind and order and extents):
        raise CodecError("damaged", "its .npy header is invalid")
    if not _NUMBERS(kind[1] or b""):
        held = "records" if kind[1] is None else f"values of type {kind[1][:20].decode('latin1')!r}"
        raise CodecError("unsupported", f"it holds {held}, not integers, floats or booleans")
    dtype = np.dtype(kind[1].decode())
    shape = tuple(map(int, re.findall(rb"\d+", extents[1])))
    if len(shape) > MAX_RANK:
        raise CodecError("unsupported", f"it has {len(shape)} axes, and the limit is {MAX_RANK}")
    if math.prod(filter(None, shape)) >= 2**56:
        raise CodecError("too_large", f"its header claims the shape {shape}")
    end = len(text) + math.prod(shape) * dtype.itemsize
    return ArrayHeader(dtype, shape, order[1] == b"True" and len(shape) > 1, len(text), end)


def values(data: memoryview, header: ArrayHeader) -> NDArray[Any]:
    """The array, in place. It may be in Fortran order, byte-swapped or unaligned."""
    order: Any = "F" if header.fortran else "C"
    return np.ndarray(header.shape, header.dtype, data, header.start, None, order)
