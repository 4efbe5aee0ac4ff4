"""WebP: simple, extended, and the first frame of an animation."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from headrace._codecs.base import (
    ANY_DATA,
    CodecError,
    Header,
    Pixels,
    blank,
    cannot_hold,
    library,
    require,
)
from headrace._codecs.tags import exif_orientation

_ANIMATED, _EXIF, _ALPHA = 0x02, 0x08, 0x10
_HEIGHT_AT = 28  # in a plain lossy file
_REACH = 8  # rows; deblocking changes 3 chroma rows above a block, and upsampling reads one more


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        if at + 8 + size > len(data):
            raise CodecError("damaged", "a WebP chunk is larger than what holds it")
        yield name, data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def _body(data: memoryview) -> memoryview:
    end = 8 + int.from_bytes(data[4:8], "little")
    require(data, end, "its pixels")
    return data[12:end]


def _u24(data: memoryview, at: int) -> int:
    return int.from_bytes(data[at : at + 3], "little")


def _frame(chunks: memoryview) -> tuple[int, int, bool]:
    """Return the height and width of the first bitstream, and whether it has alpha."""
    alpha = False
    for name, content in _chunks(chunks):
        if name == b"ALPH":
            alpha = True
        elif name == b"VP8L" and len(content) >= 5 and content[0] == 0x2F:
            bits = int.from_bytes(content[1:5], "little")
            return (bits >> 14 & 0x3FFF) + 1, (bits & 0x3FFF) + 1, bool(bits >> 28 & 1)
        elif name == b"VP8 " and len(content) >= 10 and bytes(content[3:6]) == b"\x9d\x01\x2a":
            width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", content, 6))
            # The modes of a 16x16 block have fixed odds, and cost it more than a bit.
            if height * width // 256 > 8 * len(content):
                raise cannot_hold(len(content), height, width)
            return height, width, alpha
    raise CodecError("damaged", "it has no valid WebP frame")


def read_header(data: memoryview) -> Header:
    body = _body(data)
    if bytes(body[:4]) != b"VP8X" or len(body) < 18:
        height, width, alpha = _frame(body)
        return Header("webp", height, width, 3 + alpha, 1)
    flags, width, height = body[8], _u24(body, 12) + 1, _u24(body, 15) + 1
    alpha, orientation = bool(flags & _ALPHA), 1
    if not flags & _ANIMATED:
        *size, framed = _frame(body)
        alpha |= framed
        if size != [height, width]:
            raise CodecError("damaged", "its headers disagree about its size")
    if flags & _EXIF:
        blocks = (content for name, content in _chunks(body) if name == b"EXIF")
        orientation = next(map(exif_orientation, blocks), 1)
    return Header("webp", height, width, 3 + alpha, orientation)


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    channels = header.channels if colour == ANY_DATA else 3
    body = _body(data)
    if bytes(body[:4]) != b"VP8X" or not body[8] & _ANIMATED:
        return _still(data, header.height, header.width, channels)

    frame = next((content for name, content in _chunks(body) if name == b"ANMF"), body[:0])
    height, width, alpha = _frame(frame[16:])
    top, left = 2 * _u24(frame, 3), 2 * _u24(frame, 0)
    if top + height > header.height or left + width > header.width:
        raise CodecError("damaged", "its first frame lies outside the image")
    size = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    still = b"WEBPVP8X" + struct.pack("<II", 10, _ALPHA * alpha) + size + frame[16:]
    still = b"RIFF" + struct.pack("<I", len(still)) + still
    canvas = np.zeros((header.height, header.width, channels), np.uint8)
    canvas[top : top + height, left : left + width] = _still(still, height, width, channels)
    return canvas


def top_rows(data: memoryview, header: Header, rows: int) -> tuple[memoryview, Header]:
    """A plain lossy file that claims to end just below `rows`, which the library then stops at."""
    height = rows + _REACH
    if height >= header.height or bytes(data[12:16]) != b"VP8 ":
        return data, header
    shorter = b"".join((data[:_HEIGHT_AT], height.to_bytes(2, "little"), data[_HEIGHT_AT + 2 :]))
    return memoryview(shorter), header._replace(height=height)


def _still(data: bytes | memoryview, height: int, width: int, channels: int) -> Pixels:
    out = blank(height, width, channels)
    library().webp_decode(data, hasalpha=channels == 4, out=out)
    return out
