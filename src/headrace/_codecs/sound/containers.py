"""Tells a sound file's kind from its bytes, and whether all of it is there.

The libraries give what they can of a file that was cut short, so its own lengths are checked first.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import BinaryIO

from headrace._codecs.base import CodecError, too_short

HEAD_BYTES = 4096
_MOST_CHUNKS = 10_000
# The second of each pair is FFmpeg's name for the container.
_KINDS = (
    (rb"(?:RIF[FX]|RF64|BW64).{4}WAVE", "wav"),
    (rb"fLaC", "flac"),
    (rb"OggS", "ogg"),
    (rb"FORM.{4}AIF[FC]", "aiff"),
    (rb"\.snd|dns\.", "au"),
    (rb"caff", "caf"),
    (rb"riff\x2e\x91", "w64"),
    (rb"NIST_1A", "nistsphere"),
    (rb"Creative Voice File", "voc"),
    (rb".{4}(?:ftyp|moov|mdat|wide|free)", "mov"),
    (rb"\x1a\x45\xdf\xa3", "matroska"),
    (rb"RIFF.{4}AVI ", "avi"),
    (rb"\x30\x26\xb2\x75", "asf"),
    (rb"FLV\x01", "flv"),
    (rb"G.{187}G.{187}G", "mpegts"),
    (rb"\0\0\x01\xba", "mpeg"),
    (rb"#!AMR", "amr"),
    (rb"wvpk", "wv"),
    (rb"MAC ", "ape"),
    (rb"TTA1", "tta"),
    (rb"ajkg", "shn"),
    (rb"\x0b\x77", "eac3"),
    (rb"\xff[\xf0\xf1\xf8\xf9]", "aac"),
    (rb"\0*\xff[\xe2-\xe7\xf2-\xf7\xfa-\xfd]", "mp3"),
)
_OTHERS = (
    (rb"version https://git-lfs", "a Git LFS pointer to a file that was never fetched"),
    (rb"\0\x05\x16\x07", "macOS metadata about another file, not sound"),
    (rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF.{4}WEBP", "an image, not sound"),
    (rb"\s*<[!a-zA-Z?]", "a web page or XML, not sound"),
    (rb"MThd", "a MIDI score, not a recording"),
    (rb"[\t\n\r -~]+\Z", "text, not sound"),
)
# Kilobits a second by a frame's index, for layer III of MPEG-2 and of MPEG-1.
_MP3_BITRATES = (
    (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
    (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
)


class Window:
    """An open file, read at any place."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, 2)

    def read(self, start: int, count: int) -> bytes:
        self.file.seek(min(start, self.size))
        return self.file.read(count)

    def require(self, end: int, part: str) -> None:
        if end > self.size:
            raise too_short(self.size, end, part)


def identify(file: Window) -> tuple[str, int]:
    """The container, and where it starts: ID3 tags may come first."""
    if not file.size:
        raise CodecError("empty", "it has no bytes")
    start = 0
    while (head := file.read(start, HEAD_BYTES)).startswith(b"ID3"):
        size = sum((byte & 127) << 7 * place for place, byte in enumerate(head[9:5:-1]))
        start += size + (20 if head[5:6] >= b"\x10" and head[5] & 16 else 10)
        file.require(start + 4, "its tags")
    for pattern, kind in _KINDS:
        if re.match(pattern, head, re.DOTALL):
            return kind, start
    if start:
        return "mp3", start
    if file.size < 12:
        raise CodecError("truncated", f"it ends after byte {file.size}")
    for pattern, kind in _OTHERS:
        if re.match(pattern, head[:512], re.DOTALL):
            raise CodecError("unsupported", f"it is {kind}")
    raise CodecError("unsupported", f"it starts with {head[:8].hex(' ')}, like no known sound file")


def _is_placeholder(size: int) -> bool:
    """What a program that writes to a pipe gives as a length."""
    return 0x7E000000 <= size <= 0x80000000 or 0xFFFF0000 <= size <= 0xFFFFFFFF or size >= 2**62


def _require_stated(file: Window, start: int, size: int) -> None:
    if not _is_placeholder(size):
        file.require(start + size, "its sound")


def _chunks(file: Window, at: int, layout: str, tag: bytes, align: int) -> None:
    """Follow chunks, whose headers have `layout`, up to the one called `tag`."""
    header = struct.calcsize(layout)
    for _ in range(_MOST_CHUNKS):
        file.require(at + header, "its header")
        name, size = struct.unpack(layout, file.read(at, header))
        if name == tag:
            return _require_stated(file, at + header, size)
        at += header + size + size % align
    raise CodecError("damaged", f"it has no sound among its first {_MOST_CHUNKS:,} chunks")


def require_wave_data(file: Window, start: int) -> None:
    """FFmpeg would search gigabytes of zeros for it."""
    if file.read(start, 4) != b"RIFX":
        _chunks(file, start + 12, "<4sI", b"data", 2)


def _riff(file: Window, start: int) -> None:
    head = file.read(start, 8)
    if head.startswith(b"RIFX"):  # the usual byte order is checked natively
        _chunks(file, start + 12, ">4sI", b"data", 2)
    elif head[:4] == b"RIFF" and file.read(start + 8, 4) == b"AVI ":
        _require_stated(file, start + 8, int.from_bytes(head[4:], "little"))


def _au(file: Window, start: int) -> None:
    file.require(start + 24, "its header")
    head = file.read(start, 12)
    offset, size = struct.unpack(">4xII" if head.startswith(b".") else "<4xII", head)
    _require_stated(file, start + offset, size)


def _sphere(file: Window, start: int) -> None:
    head = file.read(start, 1024)
    names = b"sample_count", b"channel_count", b"sample_n_bytes"
    size = 1
    for name in names:
        found = re.search(name + rb" -\w+ (\d{1,18})", head)
        size *= int(found[1]) if found else 0
    file.require(start + 1024 + (0 if b"embedded" in head else size), "its sound")


def _voc(file: Window, start: int) -> None:
    at = start + int.from_bytes(file.read(start + 20, 2), "little")
    while (block := file.read(at, 4))[:1] not in (b"", b"\0"):
        at += 4 + int.from_bytes(block[1:], "little")
        file.require(at, "its sound")


def _boxes(file: Window, at: int) -> None:
    while re.fullmatch(rb"[ -~]{4}", (head := file.read(at, 16))[4:8]):
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if size < 8:  # it runs to the end
            return
        if head[4:8] in (b"moov", b"moof", b"mdat"):
            file.require(at + size, f'its "{head[4:8].decode()}" box')
        at += size


def _matroska(file: Window, at: int) -> None:
    for part in "its header", "its sound":
        file.require(at + 12, part)
        length = file.read(at + 4, 8)
        width = min(9 - length[0].bit_length(), 8)
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(length[:width]) & unknown
        if size == unknown:
            return
        at += 4 + width + size
        file.require(at, part)


def mp3_frame_bytes(header: bytes) -> int:
    """The size of the layer III frame that starts so, or 0 if that cannot be told."""
    if len(header) < 3 or header[0] != 255 or header[1] & 0xE6 != 0xE2:
        return 0
    version, rate = header[1] >> 3 & 3, header[2] >> 2 & 3
    if version == 1 or rate == 3:
        return 0
    kilobits = _MP3_BITRATES[version == 3][header[2] >> 4]
    hertz = (44100, 48000, 32000)[rate] >> (version == 0)
    return kilobits and 144000 * kilobits // hertz + (header[2] >> 1 & 1)


def _mp3(file: Window, start: int) -> None:
    found = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(start, 64))
    if found:
        file.require(int.from_bytes(found[1]), "its sound")


def ogg_streams(file: Window, at: int) -> int:
    """How many streams there are. Each must come to its end, with no page missing."""
    following: dict[int, int] = {}  # of each open stream, the number of its next page
    streams = 0
    while (page := file.read(at, 27 + 255)).startswith(b"OggS"):
        file.require(at + 27, "its last page")
        flags, serial, number, segments = struct.unpack_from("<5xB8xII4xB", page)
        at += 27 + segments + sum(page[27 : 27 + segments])
        file.require(at, "its last page")
        streams += serial not in following
        # A recording of a broadcast jumps from the headers to where it joined.
        if following.get(serial, number) != number and following[serial] > 3:
            raise CodecError("damaged", f"page {following[serial]} of its stream is missing")
        following[serial] = number + 1
        if flags & 4:
            del following[serial]
    if following and at + 4 < file.size:
        raise CodecError("damaged", f"no page starts at byte {at:,}")
    if following:
        raise CodecError("truncated", "its stream has no last page")
    return streams


_CHECKS: dict[str, Callable[[Window, int], None]] = {
    "wav": _riff,
    "avi": _riff,
    "aiff": lambda file, start: _chunks(file, start + 12, ">4sI", b"SSND", 2),
    "caf": lambda file, start: _chunks(file, start + 8, ">4sQ", b"data", 1),
    "w64": lambda file, start: _require_stated(
        file, start, int.from_bytes(file.read(start + 16, 8), "little")
    ),
    "au": _au,
    "nistsphere": _sphere,
    "voc": _voc,
    "mov": _boxes,
    "matroska": _matroska,
    "mp3": _mp3,
}


def require_whole(file: Window, kind: str, start: int) -> None:
    if kind in _CHECKS:
        _CHECKS[kind](file, start)
