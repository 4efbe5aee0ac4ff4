"""JPEG 2000: JP2 files and bare codestreams."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from headrace._codecs.base import (
    ANY_DATA,
    CodecError,
    DeepSamples,
    Header,
    Pixels,
    library,
    require,
)
from headrace._codecs.boxes import boxes, first_boxes
from headrace._codecs.colour import cmyk_to_rgb, to_8_bits

SIGNATURE = b"\0\0\0\x0cjP  \r\n\x87\n"
CODESTREAM = b"\xff\x4f\xff\x51"

_START_OF_TILE, _END = 0xFF90, b"\xff\xd9"
_CMYK = b"\0\0\0\x0c"
_TILE_HEADER_BYTES = 14
_SUBSAMPLINGS = (bytes((1, 1, 2, 2, 2, 2)), bytes((1, 1, 2, 1, 2, 1)))


class _Form(NamedTuple):
    stream: memoryview
    height: int
    width: int
    channels: int
    bits: int
    signed: bool
    tiles: int
    cmyk: bool


def _form(data: memoryview) -> _Form:
    stream, about = data, {}
    if data[:4] != CODESTREAM:
        for kind, stream in boxes(data, top=True):
            if kind == b"jp2h":
                about = first_boxes(stream)
            elif kind == b"jp2c":
                break
        else:
            raise CodecError("truncated", "it ends before its codestream")
    start, right, bottom, left, top, *tile, channels = struct.unpack_from(">4s4x8IH", stream)
    tile_width, tile_height, tile_left, tile_top = tile
    if start != CODESTREAM or left >= right or top >= bottom or 0 in (*tile[:2], channels):
        raise CodecError("damaged", "its JPEG 2000 header is invalid")
    tiles = -((tile_left - right) // tile_width) * -((tile_top - bottom) // tile_height)
    require(stream, 42 + 3 * channels + _TILE_HEADER_BYTES * tiles, "its tiles")
    depths = bytes(stream[42 : 42 + 3 * channels : 3])
    steps = bytes(stream[42 + 3 * c + side] for c in range(channels) for side in (1, 2))
    if steps.strip(b"\1") and steps not in _SUBSAMPLINGS:
        raise CodecError("unsupported", "its components are subsampled, but not as 4:2:0 or 4:2:2")
    if b"pclr" in about and b"cmap" in about:
        channels = about[b"pclr"][2]
        depths = bytes(about[b"pclr"][3 : 3 + channels])
    if len(set(depths)) != 1 or depths[0] & 0x7F > 30:
        raise CodecError("unsupported", "its components have mixed depths, or more than 31 bits")
    cmyk = channels >= 4 and about.get(b"colr", data[:0])[3:] == _CMYK
    bits, signed = (depths[0] & 0x7F) + 1, depths[0] > 0x7F
    return _Form(stream, bottom - top, right - left, channels, bits, signed, tiles, cmyk)


def read_header(data: memoryview) -> Header:
    form = _form(data)
    return Header("jpeg2000", form.height, form.width, form.channels, 1)


def _check_tiles(form: _Form) -> None:
    """Check that each tile is whole, since OpenJPEG leaves missing ones black."""
    stream, at, seen = form.stream, 2, set()
    while stream[at : at + 2] != _END:
        marker, size = struct.unpack_from(">HH", stream, at)
        if marker == _START_OF_TILE:
            tile, size = struct.unpack_from(">HI", stream, at + 4)
            seen.add(tile)
            at = at + size if size else max(at + 2, len(stream) - 2)
        elif marker >= 0xFF00:
            at += 2 + size
        else:
            raise CodecError("damaged", "a JPEG 2000 marker is missing")
        require(stream, at + 2, "its tiles")
    if len(seen) != form.tiles:
        raise CodecError("damaged", f"it holds {len(seen)} of its {form.tiles} tiles")


def is_deep(data: memoryview) -> bool:
    return _form(data).bits > 8


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    form = _form(data)
    _check_tiles(form)
    size = 1 if form.bits <= 8 else 2 if form.bits <= 16 else 4
    out = np.empty((form.height, form.width, form.channels), f"u{size}")
    target = out.view(f"i{size}") if form.signed else out
    library().jpeg2k_decode(data, planar=False, numthreads=1, out=target)
    if form.signed:
        out += 1 << (form.bits - 1)
    return DeepSamples(out, form.bits, form.cmyk)


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    values, bits, ink = deep_samples(data, header)
    pixels = to_8_bits(values, bits)
    return cmyk_to_rgb(pixels) if ink and colour != ANY_DATA else pixels
