"""The images in FITS files. Only tile-compressed ones need astropy."""

from __future__ import annotations

import io
import itertools
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import MAX_RANK, CodecError, require
from headrace._extras import need

_BLOCK = 2880
_MAX_BYTES = 4 << 30
_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_TO_END = re.compile(rb"(?:.{80})*?END {77}", re.DOTALL).match
_CARD = re.compile(rb"(.{8})(?:= (.{70})|.{72})", re.DOTALL).findall
_EMPTY_PRIMARY = b"".join(
    card.ljust(80)
    for card in (b"SIMPLE  = %20s" % b"T", b"BITPIX  = %20d" % 8, b"NAXIS   = %20d" % 0, b"END")
).ljust(_BLOCK)


class _Header(dict[bytes, bytes]):
    def text(self, key: str) -> str:
        return self.get(key.encode().ljust(8), b"").partition(b"/")[0].strip(b" '").decode("latin1")

    def number(self, key: str, default: int | None = None) -> Any:
        text = self.text(key)
        try:
            if not text and default is not None:
                return default
            value = int(text) if text.lstrip("+-").isdecimal() else float(text.replace("D", "E"))
            if math.isfinite(value):
                return value
        except ValueError:
            pass
        raise CodecError("damaged", f"its {key} is {text!r}, not a number")

    def count(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if value < 0 or value % 1:
            raise CodecError("damaged", f"its {key} is {value}")
        return int(value)

    def form(self, prefix: str = "") -> tuple[np.dtype[Any], tuple[int, ...]]:
        bits, rank = self.number(f"{prefix}BITPIX"), self.count(f"{prefix}NAXIS")
        if bits not in _TYPES:
            raise CodecError("damaged", f"its {prefix}BITPIX is {bits}")
        shape = tuple(self.count(f"{prefix}NAXIS{axis}") for axis in range(rank, 0, -1))
        return np.dtype(_TYPES[bits]), shape


class _Unit(NamedTuple):
    """A header and its data, by their places in the file."""

    header: _Header
    begin: int
    start: int  # of the data
    end: int


def _padded(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _units(data: memoryview) -> Iterator[_Unit]:
    if bytes(data[:6]) != b"SIMPLE":
        raise CodecError("unsupported", "it is not a FITS file")
    begin = 0
    while not begin or bytes(data[begin : begin + 8]) == b"XTENSION":
        if not (cards := _TO_END(data, begin)):
            raise CodecError("truncated", "a header has no end")
        header, start = _Header(_CARD(data, begin, cards.end())), _padded(cards.end())
        dtype, shape = header.form()
        values = math.prod(shape[:-1] if header.text("GROUPS") == "T" else shape) if shape else 0
        size = header.count("GCOUNT", 1) * (header.count("PCOUNT", 0) + values) * dtype.itemsize
        require(data, start + size if size else cards.end(), "a header's data")
        yield _Unit(header, begin, start, start + size)
        begin = start + _padded(size)


def _gunzip(data: memoryview) -> memoryview:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        content = stream.decompress(data, _MAX_BYTES)
    except zlib.error as error:
        raise CodecError("damaged", f"gzip cannot unpack it ({error})") from None
    if stream.unconsumed_tail:
        raise CodecError("too_large", "it unpacks to more than 4 GiB")
    if not stream.eof:
        raise CodecError("truncated", "its gzip stream has no end")
    return memoryview(content)


def images(data: memoryview, numbers: Sequence[int]) -> list[NDArray[Any]]:
    """The physical values of the units with these `numbers`, which count from 1."""
    if bytes(data[:2]) == b"\x1f\x8b":
        data = _gunzip(data)
    units = list(itertools.islice(_units(data), max(numbers)))
    if len(units) < max(numbers):
        raise CodecError("unsupported", f"it has no HDU {max(numbers)}, only {len(units)}")
    return [_image(data, units[number - 1], number) for number in numbers]


def _image(data: memoryview, unit: _Unit, number: int) -> NDArray[Any]:
    header, compressed = unit.header, unit.header.text("ZIMAGE") == "T"
    dtype, shape = header.form("Z" if compressed else "")
    plain = header.text("XTENSION") in ("", "IMAGE") and header.text("GROUPS") != "T"
    if not (shape and (plain or compressed)):
        raise CodecError("unsupported", f"its HDU {number} is not an image")
    if len(shape) > MAX_RANK or math.prod(filter(None, shape)) * dtype.itemsize > _MAX_BYTES:
        limits = f"the limits are {MAX_RANK} axes and 4 GiB"
        raise CodecError("too_large", f"its HDU {number} claims the shape {shape}, and {limits}")
    _verify(data[unit.start : unit.end], header.text("DATASUM"), number)
    if compressed:
        stored = _decompress(data[unit.begin : unit.end], number)
    else:
        require(data, unit.start + math.prod(shape) * dtype.itemsize, "an image")
        stored = np.ndarray(shape, dtype, data, unit.start)
    return _physical(stored.astype(stored.dtype.newbyteorder("=")), header)


def _verify(data: memoryview, expected: str, number: int) -> None:
    """The checksum adds words of 32 bits, with each carry going round."""
    if expected.isdecimal():
        whole = len(data) // 4 * 4
        total = int(np.frombuffer(data[:whole], ">u4").sum(dtype=np.uint64))
        total += int.from_bytes(bytes(data[whole:]).ljust(4, b"\0"))
        if (total - int(expected)) % (2**32 - 1):
            raise CodecError("damaged", f"its HDU {number} does not match its DATASUM")


def _decompress(unit: memoryview, number: int) -> NDArray[Any]:
    fits = need("astropy.io.fits", "Reading tile-compressed FITS images")
    file = io.BytesIO(_EMPTY_PRIMARY + bytes(unit).ljust(_padded(len(unit)), b"\0"))
    try:
        with fits.open(file, memmap=False, do_not_scale_image_data=True) as units:
            return np.asarray(units[1].data)
    except Exception as error:  # astropy's own have no common base
        raise CodecError("damaged", f"its HDU {number} cannot be unpacked ({error})") from None


def _physical(stored: NDArray[Any], header: _Header) -> NDArray[Any]:
    scale, zero = header.number("BSCALE", 1), header.number("BZERO", 0)
    if (scale, zero) == (1, 0):
        return stored
    kind, size = stored.dtype.kind, stored.itemsize
    half = 1 << 8 * size - 1
    # FITS has no unsigned words and no signed bytes, so it shifts them by half their range.
    if scale == 1 and (kind, zero) in (("i", half), ("u", -half)):
        shifted: NDArray[Any] = stored.view(f"u{size}") ^ half
        return shifted.view(f"{'u' if kind == 'i' else 'i'}{size}")
    values = stored.astype(np.result_type(stored.dtype, np.float32))
    with np.errstate(all="ignore"):
        values *= float(scale)
        values += float(zero)
    if kind != "f" and header.text("BLANK"):
        values[stored == header.number("BLANK")] = np.nan
    return values
