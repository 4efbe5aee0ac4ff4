"""The kinds of JPEG that the native decoder leaves to libjpeg-turbo."""

from __future__ import annotations

import re
import struct
from typing import Any

from headrace._codecs.base import (
    ANY_DATA,
    BGR,
    GRAY,
    CodecError,
    DeepSamples,
    Header,
    Pixels,
    blank,
    library,
)
from headrace._codecs.colour import cmyk_to_rgb, convert, to_8_bits

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]").search  # those with a length
_SCANS = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]").finditer
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_LOSSLESS = 0xC3
_PROGRESSIVE = (0xC2, 0xCA)
_DECODABLE = (0xC0, 0xC1, 0xC9, _LOSSLESS, *_PROGRESSIVE)


def _find_frame(data: memoryview) -> int:
    at = 2
    while marker := _MARKER(data, at):
        at = marker.end()
        if data[at - 1] in _FRAMES:
            return marker.start()
        at += int.from_bytes(data[at : at + 2])
    raise CodecError("damaged", "it has no frame header")


def _is_smoothed(data: memoryview, frame: int, components: int) -> bool:
    """Say whether a progressive file lacks scans, which the library guesses from nearby blocks."""
    final: dict[int, int] = {}  # a bit for each coefficient of a component that is complete
    for scan in _SCANS(data, frame):
        count = data[scan.end()]
        *pairs, first, last, approximation = data[scan.end() + 1 : scan.end() + 4 + 2 * count]
        if approximation & 15 == 0:
            for component in pairs[::2]:
                final[component] = final.get(component, 0) | (2 << last) - (1 << first)
    return list(final.values()) != [2**64 - 1] * components


def _rows_needed(data: memoryview, frame: int, components: int, rows: int) -> int:
    """Return how many rows, in whole blocks, the top `rows` depend on."""
    tallest = max(data[frame + 11 + 3 * component] & 15 for component in range(components)) or 1
    block = 8 * tallest
    smoothed = data[frame + 1] in _PROGRESSIVE and _is_smoothed(data, frame, components)
    # Upsampling looks one sample ahead, and smoothing two blocks.
    return -(-(rows + tallest) // block) * block + 2 * block * smoothed


def _samples(data: memoryview, header: Header, colour: int, rows: int) -> tuple[Any, int, bool]:
    """Return the top `rows`, their bits, and whether the library has made them BGR."""
    frame = _find_frame(data)
    kind, bits, height, width, components = struct.unpack_from(">xB2xBHHB", data, frame)
    if kind not in _DECODABLE:
        raise CodecError("unsupported", "it is a hierarchical or arithmetic lossless JPEG")
    if components not in (1, 3, 4):
        raise CodecError("unsupported", f"it is a JPEG with {components} components")
    # A height of 0 is given after the first scan, where libjpeg-turbo does not look for it.
    if (height or header.height, width, components) != header[1:4]:
        raise CodecError("damaged", "its headers disagree about its size")
    if max(header.height, width) > 65500:
        raise CodecError("too_large", "this kind of JPEG may have 65,500 pixels on a side")
    # Told that the image is shorter, the library skips the rest of each scan.
    wanted = header.height
    if rows < wanted:
        wanted = min(wanted, _rows_needed(data, frame, components, rows))
    if wanted != height:
        height = wanted
        data = memoryview(b"".join((data[: frame + 5], height.to_bytes(2), data[frame + 7 :])))

    space, channels = None, components
    if kind != _LOSSLESS and components != 4:
        if colour == GRAY or (components == 1 and colour == ANY_DATA):
            space, channels = "GRAYSCALE", 1
        else:
            space, channels = library().JPEG8.CS.EXT_BGR if colour == BGR else "RGB", 3
    out = blank(height, width, channels, bits)
    library().jpeg8_decode(data, outcolorspace=space, out=out)
    return out[:rows], bits, space is not None and colour == BGR


def decode(data: memoryview, header: Header, colour: int, rows: int) -> Pixels:
    """Return the top `rows` in `colour`, since libjpeg-turbo converts at no cost."""
    values, bits, swapped = _samples(data, header, colour, rows)
    pixels = to_8_bits(values, bits)
    if header.channels == 4:
        pixels = cmyk_to_rgb(pixels, inverted=True)  # as Adobe writes it
    return pixels if swapped else convert(pixels, colour, "jpeg")


def is_deep(data: memoryview) -> bool:
    frame = _find_frame(data)
    return data[frame + 4] > 8 and data[frame + 9] != 4


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    values, bits, _ = _samples(data, header, ANY_DATA, header.height)
    return DeepSamples(values, bits)
