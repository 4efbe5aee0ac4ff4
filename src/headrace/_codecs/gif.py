"""The first frame of a GIF, as RGB."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from headrace._codecs.base import CodecError, Header, Pixels, blank, cannot_hold, library
from headrace._codecs.colour import look_up

_EXTENSION, _IMAGE, _TRAILER, _CONTROL = 0x21, 0x2C, 0x3B, 0xF9
_MAX_PIXELS_A_BYTE = 2731  # a code of 12 bits stands for at most 4096


class _Frame(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    flags: int
    palette: memoryview
    background: int  # the index of pixels that the frame does not cover
    codes: int  # where its compressed indices start


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _skip_blocks(data: memoryview, at: int) -> int:
    while size := data[at]:
        at += size + 1
    return at + 1


def _first_frame(data: memoryview) -> _Frame:
    at = 13 + _palette_bytes(data[10])
    palette, background = data[13:at], 0
    while data[at] in (_EXTENSION, 0):
        if data[at] and data[at + 1] == _CONTROL and data[at + 3] & 1:
            background = data[at + 6]
        at = _skip_blocks(data, at + 2) if data[at] else at + 1
    if data[at] != _IMAGE:
        raise CodecError("damaged", "it has no GIF frame")
    left, top, width, height, flags = struct.unpack_from("<4HB", data, at + 1)
    codes = at + 10 + _palette_bytes(flags)
    if not width or not height:
        raise CodecError("damaged", "its first frame has no pixels")
    palette = data[at + 10 : codes] or palette
    return _Frame(left, top, width, height, flags, palette, background, codes)


def read_header(data: memoryview) -> Header:
    frame = _first_frame(data)
    if frame.height * frame.width > _MAX_PIXELS_A_BYTE * (len(data) - frame.codes):
        raise cannot_hold(len(data), frame.height, frame.width)
    width, height = struct.unpack_from("<HH", data, 6)
    height, width = max(height, frame.top + frame.height), max(width, frame.left + frame.width)
    return Header("gif", height, width, 3, 1)


def _check_rest(data: memoryview, at: int) -> None:
    """Run off the end of a file that is cut inside a later frame. Many lack only the trailer."""
    while at < len(data) and data[at] in (_EXTENSION, _IMAGE):
        at += 2 if data[at] == _EXTENSION else 11 + _palette_bytes(data[at + 9])
        at = _skip_blocks(data, at)


def indices(data: memoryview, header: Header) -> Pixels:
    frame = _first_frame(data)
    end = _skip_blocks(data, frame.codes + 1)
    _check_rest(data, end)
    # The library would decode every frame, so it gets a GIF of the first alone.
    height, width, interlaced = frame.height, frame.width, frame.flags & 0x40
    head = struct.pack("<6sHH3xB4xHHB", b"GIF89a", width, height, _IMAGE, width, height, interlaced)
    found = blank(height, width, 1)[..., 0]
    alone = b"".join((head, data[frame.codes : end], bytes([_TRAILER])))
    library().gif_decode(alone, asrgb=False, out=found)
    if (height, width) != header[1:3]:
        canvas = np.full(header[1:3], frame.background, np.uint8)
        canvas[frame.top : frame.top + height, frame.left : frame.left + width] = found
        found = canvas
    return found


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    found, palette = indices(data, header), _first_frame(data).palette
    if not palette:
        return found[..., None].repeat(3, axis=2)
    return look_up(np.frombuffer(palette, np.uint8).reshape(-1, 3), found)
