"""PNG.

libdeflate inflates about twice as fast as libpng's zlib, so it goes first. libpng then gets a bare
PNG with the rows stored, to undo the filters. With no metadata left, it has nothing to warn about.
"""

from __future__ import annotations

import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import (
    GRAY,
    CodecError,
    DeepSamples,
    Header,
    Pixels,
    blank,
    cannot_hold,
    library,
    require,
)
from headrace._codecs.colour import linear_grey, select, to_8_bits
from headrace._codecs.tags import exif_orientation

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_GREY, _COLOUR, _PALETTE, _GREY_ALPHA, _COLOUR_ALPHA = 0, 2, 3, 4, 6
_SAMPLES = {_GREY: 1, _COLOUR: 3, _PALETTE: 1, _GREY_ALPHA: 2, _COLOUR_ALPHA: 4}
# DALI drops transparency everywhere but in RGBA.
_CHANNELS = {_GREY: 1, _COLOUR: 3, _PALETTE: 3, _GREY_ALPHA: 1, _COLOUR_ALPHA: 4}
_DEPTHS = {_GREY: (1, 2, 4, 8, 16), _PALETTE: (1, 2, 4, 8)}
# Each pass of an interlaced image: its top, left, row step and column step.
_ADAM7 = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)
_MAX_SIDE = 1_000_000  # libpng's
_MAX_ROW_BYTES = 2**31 - 2**20  # so that the stored rows fit one chunk
_MAX_DEFLATE_RATIO = 1032
_NEGLIGIBLE_GAMMA = 0.05
_CHUNK = struct.Struct(">I4s").unpack_from


class _Form(NamedTuple):
    width: int
    height: int
    depth: int
    kind: int
    interlaced: bool

    def stride(self, width: int) -> int:
        """Return the bytes in a row, its filter type included."""
        return 1 + (width * _SAMPLES[self.kind] * self.depth + 7) // 8


def _form(data: memoryview) -> _Form:
    require(data, 33, "its header")
    name, width, height, depth, kind, methods, interlace, crc = struct.unpack_from(
        ">4sIIBBHBI", data, 12
    )
    if name == b"CgBI":
        raise CodecError("unsupported", "it is Apple's CgBI variant of PNG")
    if name != b"IHDR" or zlib.crc32(data[12:29]) != crc:
        raise CodecError("damaged", "its PNG header fails its checksum")
    if kind not in _SAMPLES or depth not in _DEPTHS.get(kind, (8, 16)):
        raise CodecError("damaged", f"PNG has no colour type {kind} with {depth} bits")
    if methods or interlace > 1:
        raise CodecError("damaged", "its PNG header names an unknown method")
    return _Form(width, height, depth, kind, bool(interlace))


def read_header(data: memoryview) -> Header:
    form = _form(data)
    size = form.height * form.stride(form.width)
    if size > _MAX_DEFLATE_RATIO * len(data):
        raise cannot_hold(len(data), form.height, form.width)
    if max(form.height, form.width) > _MAX_SIDE or size > _MAX_ROW_BYTES:
        raise CodecError("too_large", "a PNG may have 2 GB of pixels, and a million on a side")
    at, orientation = 33, 1
    while True:
        length, name = _CHUNK(data, at)
        if name in (b"IDAT", b"IEND"):
            break
        if name == b"eXIf":
            orientation = exif_orientation(data[at + 8 : at + 8 + length])
        at += length + 12
    return Header("png", form.height, form.width, _CHANNELS[form.kind], orientation)


def _contents(data: memoryview, form: _Form) -> tuple[bytes | memoryview, bytes, float]:
    """Return the compressed rows, a palette chunk with a colour for every index, and the gamma."""
    parts, palette, gamma, at = [], b"", 0.0, 33
    while True:
        require(data, at + 12, "its next chunk")
        length, name = _CHUNK(data, at)
        if not name.isalpha():
            raise CodecError("damaged", f"there is no PNG chunk at byte {at:,}")
        if name == b"IEND":
            break
        end = at + 8 + length
        require(data, end + 4, f"its {name.decode()} chunk")
        if name == b"IDAT":
            parts.append(data[at + 8 : end])  # the stream has a checksum of its own
        elif name == b"PLTE" and form.kind == _PALETTE:
            if zlib.crc32(data[at + 4 : end]).to_bytes(4) != data[end : end + 4]:
                raise CodecError("damaged", "its palette fails its checksum")
            size = 3 << form.depth
            palette = _chunk(b"PLTE", bytes(data[at + 8 : end][:size]).ljust(size, b"\0"))
        elif name == b"sRGB":
            gamma = 0.45455
        elif name == b"gAMA" and length == 4:
            gamma = gamma or int.from_bytes(data[at + 8 : end]) / 100_000
        at = end + 4
    if not parts or (form.kind == _PALETTE and not palette):
        raise CodecError("damaged", "it has no palette" if parts else "it has no pixel data")
    return parts[0] if len(parts) == 1 else b"".join(parts), palette, gamma or 1.0


def _inflate(stream: bytes | memoryview, size: int) -> memoryview:
    codecs = library()
    try:
        rows = codecs.deflate_decode(stream, out=np.empty(size, np.uint8).data)
    except (codecs.DeflateError, IndexError):
        # zlib says what is wrong, and gets past the surplus that some encoders write.
        inflater = zlib.decompressobj()
        try:
            rows = inflater.decompress(stream, size)
            if not inflater.eof and len(rows) == size:
                inflater.decompress(inflater.unconsumed_tail, 1 << 20)
        except zlib.error as error:
            cause = str(error).rpartition(": ")[2]
            raise CodecError("damaged", f"its pixels do not inflate ({cause})") from None
        if not inflater.eof and len(rows) == size:
            raise CodecError("damaged", "its compressed pixels have no proper end") from None
    if len(rows) < size:
        raise CodecError("truncated", f"it holds {len(rows) / size:.0%} of its pixels")
    return memoryview(rows)


def _chunk(name: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)


def _stored(rows: memoryview, form: _Form, palette: bytes) -> memoryview:
    """Return a PNG that holds filtered rows without compression."""
    if bytes(rows[:: form.stride(form.width)]).translate(None, b"\0\1\2\3\4"):
        raise CodecError("damaged", "a row has an unknown filter")
    codecs = library()
    head = SIGNATURE + _chunk(b"IHDR", struct.pack(">IIBB3x", *form[:4])) + palette
    start = len(head) + 8
    file = np.empty(start + len(rows) + len(rows) // 512 + 128, np.uint8).data
    end = start + len(codecs.deflate_encode(rows, level=0, out=file[start:-16]))
    file[:start] = head + (end - start).to_bytes(4) + b"IDAT"
    crc: int = codecs.deflate_crc32(file[start - 4 : end])
    file[end : end + 16] = crc.to_bytes(4) + _chunk(b"IEND", b"")
    return file[: end + 16]


def _unfilter(file: memoryview, form: _Form) -> NDArray[Any]:
    samples = 3 if form.kind == _PALETTE else _SAMPLES[form.kind]
    out = blank(form.height, form.width, samples, form.depth)
    library().png_decode(file, out=out)
    return select(out, (0,)) if form.kind == _GREY_ALPHA else out


def _pixels(stream: bytes | memoryview, form: _Form, palette: bytes) -> NDArray[Any]:
    if not form.interlaced:
        size = form.height * form.stride(form.width)
        return _unfilter(_stored(_inflate(stream, size), form, palette), form)

    # Each pass is an image of its own. Given the whole, imagecodecs logs a warning.
    pixels = blank(form.height, form.width, _CHANNELS[form.kind], form.depth)
    passes = [pixels[top::down, left::across] for top, left, down, across in _ADAM7]
    passes = [part for part in passes if part.size]
    sizes = [len(part) * form.stride(part.shape[1]) for part in passes]
    rows = _inflate(stream, sum(sizes))
    for part, size in zip(passes, sizes, strict=True):
        reduced = form._replace(height=len(part), width=part.shape[1])
        part[...] = _unfilter(_stored(rows[:size], reduced, palette), reduced)
        rows = rows[size:]
    return pixels


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    form = _form(data)
    stream, palette, gamma = _contents(data, form)
    pixels = to_8_bits(_pixels(stream, form, palette), max(form.depth, 8))
    if colour == GRAY and header.channels > 1 and abs(gamma - 1) > _NEGLIGIBLE_GAMMA:
        return linear_grey(pixels, gamma)
    return pixels


def indices(data: memoryview, header: Header) -> NDArray[Any] | None:
    """Grey of under 8 bits counts as a palette, so that its values are not stretched."""
    form = _form(data)
    if form.kind != _PALETTE and form.depth >= 8:
        return None
    grey = _pixels(_contents(data, form)[0], form._replace(kind=_GREY), b"")[..., 0]
    return grey if form.depth == 8 else grey >> (8 - form.depth)


def is_deep(data: memoryview) -> bool:
    return _form(data).depth > 8


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    form = _form(data)
    stream, palette, _ = _contents(data, form)
    return DeepSamples(_pixels(stream, form, palette), form.depth)
