"""The kinds of JPEG that the native decoder leaves to libjpeg-turbo."""

from __future__ import annotations

import re
import struct

from headrace._codecs.base import ANY_DATA, BGR, GRAY, CodecError, Header, Pixels, blank, library
from headrace._codecs.colour import cmyk_to_rgb, convert, to_8_bits

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]").search  # those with a length
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_LOSSLESS = 0xC3
_DECODABLE = (0xC0, 0xC1, 0xC2, _LOSSLESS, 0xC9, 0xCA)


def _find_frame(data: memoryview) -> int:
    at = 2
    while marker := _MARKER(data, at):
        at = marker.end()
        if data[at - 1] in _FRAMES:
            return marker.start()
        at += int.from_bytes(data[at : at + 2])
    raise CodecError("damaged", "it has no frame header")


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    """Return the pixels in `colour`, since libjpeg-turbo converts at no cost."""
    frame = _find_frame(data)
    kind, bits, height, width, components = struct.unpack_from(">xB2xBHHB", data, frame)
    if kind not in _DECODABLE:
        raise CodecError("unsupported", "it is a hierarchical or arithmetic lossless JPEG")
    if components not in (1, 3, 4):
        raise CodecError("unsupported", f"it is a JPEG with {components} components")
    if height == 0:
        # The height follows the first scan, where libjpeg-turbo does not look for it.
        height = header.height
        data = memoryview(b"".join((data[: frame + 5], height.to_bytes(2), data[frame + 7 :])))
    if (height, width, components) != header[1:4]:
        raise CodecError("damaged", "its headers disagree about its size")
    if max(height, width) > 65500:
        raise CodecError("too_large", "this kind of JPEG may have 65,500 pixels on a side")

    space, channels = None, components
    if kind != _LOSSLESS and components != 4:
        if colour == GRAY or (components == 1 and colour == ANY_DATA):
            space, channels = "GRAYSCALE", 1
        else:
            space, channels = library().JPEG8.CS.EXT_BGR if colour == BGR else "RGB", 3
    out = blank(height, width, channels, bits)
    library().jpeg8_decode(data, outcolorspace=space, out=out)
    pixels = to_8_bits(out, bits)
    if components == 4:
        pixels = cmyk_to_rgb(pixels, inverted=True)  # as Adobe writes it
    return pixels if space and colour == BGR else convert(pixels, colour, "jpeg")
