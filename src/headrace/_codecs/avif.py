"""AVIF: the primary image, or the first frame of a sequence."""

from __future__ import annotations

import struct
from typing import NamedTuple

from headrace._codecs.base import CodecError, DeepSamples, Header, Pixels, blank, library
from headrace._codecs.boxes import boxes, first_boxes
from headrace._codecs.colour import to_8_bits

# EXIF orientations by mirror (none, top to bottom, left to right) and anticlockwise quarter turns.
_ORIENTATIONS = ((1, 8, 3, 6), (4, 5, 2, 7), (2, 7, 4, 5))
_HIGH_DEPTH, _TWELVE_BITS, _MONOCHROME = 0x40, 0x20, 0x10


class _Form(NamedTuple):
    header: Header
    bits: int


def _properties(iprp: memoryview) -> dict[int, dict[bytes, memoryview]]:
    """Return the properties of each item."""
    parts = first_boxes(iprp)
    listed, links = list(boxes(parts[b"ipco"])), parts[b"ipma"]
    id_size, index_size = 4 if links[0] else 2, 2 if links[3] & 1 else 1
    items, at = {}, 8
    for _ in range(int.from_bytes(links[4:8])):
        item, count = int.from_bytes(links[at : at + id_size]), links[at + id_size]
        start = at + id_size + 1
        at = start + count * index_size
        indices = (
            int.from_bytes(links[i : i + index_size]) % (1 << 8 * index_size - 1)
            for i in range(start, at, index_size)
        )
        items[item] = dict(listed[index - 1] for index in indices if index)
    return items


def _form(data: memoryview) -> _Form:
    top = dict(boxes(data, top=True))
    if b"meta" not in top:
        if b"moov" in top:
            raise CodecError("unsupported", "it is an AVIF sequence with no still image")
        raise CodecError("truncated", "it ends before its AVIF header")
    try:
        meta = first_boxes(top[b"meta"][4:])
        items = _properties(meta[b"iprp"])
        primary = items[int.from_bytes(meta[b"pitm"][4:])]
        width, height = struct.unpack_from(">II", primary[b"ispe"], 4)
        # A grid has no coding of its own: its tiles do.
        coded = (p for p in (primary, *items.values()) if b"av1C" in p and b"auxC" not in p)
        coding = next(coded)[b"av1C"][2]
        turns = primary[b"irot"][0] & 3 if b"irot" in primary else 0
        mirror = 1 + (primary[b"imir"][0] & 1) if b"imir" in primary else 0
    except (LookupError, StopIteration, struct.error):
        raise CodecError("damaged", "its AVIF header is invalid") from None
    if b"mdat" not in top and b"idat" not in meta:
        raise CodecError("truncated", "it ends before its pixels")
    roles = (bytes(item[b"auxC"]) for item in items.values() if b"auxC" in item)
    alpha = any(b":alpha" in role or b"auxid:1" in role for role in roles)
    channels = (1 if coding & _MONOCHROME else 3) + alpha
    bits = 8 if not coding & _HIGH_DEPTH else 12 if coding & _TWELVE_BITS else 10
    return _Form(Header("avif", height, width, channels, _ORIENTATIONS[mirror][turns]), bits)


def read_header(data: memoryview) -> Header:
    return _form(data).header


def _as_still(data: memoryview) -> memoryview:
    """Hide a sequence's tracks, leaving its primary image, which is its first frame.

    Asked for one frame of a sequence, imagecodecs writes past the end of its output.
    """
    if all(kind != b"moov" for kind, _ in boxes(data, top=True)):
        return data
    copy, at = memoryview(bytearray(data)), 0
    for kind, content in boxes(copy, top=True):
        if kind == b"ftyp":
            content[:] = bytes(content).replace(b"avis", b"avif")
        elif kind == b"moov":
            copy[at + 4 : at + 8] = b"free"
        at += len(content) + (16 if int.from_bytes(copy[at : at + 4]) == 1 else 8)
    return copy


def is_deep(data: memoryview) -> bool:
    return _form(data).bits > 8


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    bits = _form(data).bits
    out = blank(header.height, header.width, header.channels, bits)
    library().avif_decode(_as_still(data), numthreads=1, out=out)
    return DeepSamples(out, bits)


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    values, bits, _ = deep_samples(data, header)
    return to_8_bits(values, bits)
