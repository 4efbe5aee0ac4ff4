"""Which frames a video shows, and where decoding must start for each.

A frame is known by its packet's place in the stream, never by its time, which may be missing or
repeated. Most files tell that from their packets alone. The others are decoded once.
"""

from __future__ import annotations

import contextlib
import itertools
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import CodecError
from headrace._codecs.video.container import MOST_PIXELS, Container, Opener, faults

Numbers = NDArray[np.int64]

NO_TIME = -(1 << 63)
_HEAD = struct.Struct("<3qd2q")
_FURTHEST_REORDERING = 64
# A packet of these gives one frame, unless `_is_hidden` or `_times_tell_order` says otherwise.
_PLAIN_CODECS = frozenset({"h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video"})
_TIMED_FORMATS = frozenset({"mov", "matroska", "mpegts", "flv", "nut", "ivf"})
_LONGEST_EMPTY_VOP = 8  # bytes of an MPEG-4 picture that is "not coded"


class Key(NamedTuple):
    """A packet at which decoding can start."""

    packet: int
    frame: int  # the first that is right from here; an open GOP has earlier ones after its key
    pts: int
    dts: int
    position: int
    size: int


@dataclass(frozen=True, eq=False)
class Index:
    height: int
    width: int
    orientation: int  # as in EXIF
    tick: float  # in seconds
    times: Numbers  # of each frame, in ticks from the first
    packets: Numbers  # of each frame; all -1 if frames can only be counted from the start
    keys: Numbers  # a row for each `Key`; the first is the stream's start

    def __len__(self) -> int:
        return len(self.times)

    def key_before(self, frame: int) -> int:
        return int(self.keys[:, 1].searchsorted(frame, "right")) - 1

    def key(self, number: int) -> Key:
        return Key(*self.keys[number].tolist())

    def pack(self) -> bytes:
        """About a byte a frame, so that a large data set's indexes stay in memory."""
        sizes = len(self), len(self.keys)
        head = _HEAD.pack(self.height, self.width, self.orientation, self.tick, *sizes)
        numbers = np.concatenate([self.times, self.packets, self.keys.T.ravel()])
        return head + zlib.compress(np.diff(numbers, prepend=0).astype("<i8").tobytes())

    @classmethod
    def unpack(cls, packed: bytes) -> Index:
        height, width, orientation, tick, frames, keys = _HEAD.unpack_from(packed)
        numbers = np.frombuffer(zlib.decompress(packed[_HEAD.size :]), "<i8").cumsum()
        times, packets = numbers[: 2 * frames].reshape(2, frames)
        table = numbers[2 * frames :].reshape(-1, keys).T
        return cls(height, width, orientation, tick, times, packets, table)


class _Packets(NamedTuple):
    pts: Numbers
    dts: Numbers
    position: Numbers
    size: Numbers
    key: Numbers
    hidden: Numbers


def build(opener: Opener) -> Index:
    with (
        contextlib.closing(Container(opener, check_length=True)) as video,
        faults("read its frames"),
    ):
        rows: list[tuple[int, ...]] = []
        listed = _listed(video, rows)
        first = next(_decoded(video, listed), None)
        if first is None:
            detail = "none of its frames can be decoded"
            if not video.codec.width:  # FFmpeg forgets a size that it refuses
                detail += f", or they are above the limit of {MOST_PIXELS:,} pixels"
            raise CodecError("damaged", detail)
        for _ in listed:
            pass
        packets = _Packets(*np.array(rows, np.int64).T)
        _require_all(video, packets)
        tick = float(video.stream.time_base or 1)
        period = max(round(1 / tick / float(video.stream.guessed_rate or 25)), 1)
        order = _order_by_time(packets, first) if _times_tell_order(video, packets, first) else None
    if order is None:
        with contextlib.closing(Container(opener)) as video, faults("read its frames"):
            tags = [frame.pts for frame in _decoded(video, _listed(video, []))]
        distinct = None not in tags and len(set(tags)) == len(tags)
        order = np.array(tags if distinct else [-1] * len(tags), np.int64)
    times = _times(packets, order, period)
    keys = _keys(packets, order)
    return Index(first.height, first.width, _orientation(first), tick, times, order, keys)


def _listed(video: Container, rows: list[tuple[int, ...]]) -> Iterator[Any]:
    """Note each packet, and give it its number as its time, which its frame then carries."""
    for number, packet in enumerate(video.packets()):
        pts, dts, position = packet.pts, packet.dts, packet.pos
        rows.append(
            (
                NO_TIME if pts is None else pts,
                NO_TIME if dts is None else dts,
                -1 if position is None else position,
                packet.size,
                packet.is_keyframe,
                packet.is_discard or _is_hidden(video.codec_name, packet),
            )
        )
        packet.pts = number
        yield packet


def _decoded(video: Container, packets: Iterator[Any]) -> Iterator[Any]:
    started = False
    for packet in itertools.chain(packets, [None]):
        try:
            with faults("decode it"):
                frames = video.codec.decode(packet)
        except CodecError:
            if started:
                raise
            continue  # a recording may begin between two key frames
        started = started or bool(frames)
        yield from frames


def _is_hidden(codec: str, packet: Any) -> bool:
    """Whether it holds only a picture for others to refer to."""
    if codec == "vp8":
        return not memoryview(packet)[0] & 0x10
    if codec != "vp9":
        return False
    data = memoryview(packet)
    flags = data[0] << (data[0] & 0x30 == 0x30)  # profile 3 has one more bit before them
    several = data[-1] & 0xE0 == 0xC0
    return not (several or flags & 0b1010)  # show an earlier picture, or this one


def _require_all(video: Container, packets: _Packets) -> None:
    """Compare with the file's own table, where it has an entry for each packet."""
    tabled = video.format == "mov" or (video.format == "avi" and video.codec.codec.intra_only)
    entries, found = video.stream.index_entries, len(packets.size)
    if tabled and found < len(entries) and found < (stated := sum(x.size > 0 for x in entries)):
        raise CodecError("damaged", f"only {found:,} of its {stated:,} frames can be found")


def _times_tell_order(video: Container, packets: _Packets, first: Any) -> bool:
    if first.pts is None or packets.hidden[first.pts] or (packets.pts == NO_TIME).any():
        return False
    if video.codec.codec.intra_only:
        return True
    if video.codec_name not in _PLAIN_CODECS or first.interlaced_frame:  # a packet may be a field
        return False
    if video.codec_name == "mpeg4" and packets.size.min() <= _LONGEST_EMPTY_VOP:
        return False
    # A raw stream that was wrapped has times in the order of decoding.
    reordered = bool((np.diff(packets.pts) < 0).any())
    return not video.codec.has_b_frames or (reordered and video.format in _TIMED_FORMATS)


def _order_by_time(packets: _Packets, first: Any) -> Numbers | None:
    shown = np.flatnonzero(packets.hidden == 0)
    places = np.argsort(packets.pts[shown], kind="stable")
    order = shown[places]
    jumps = abs(places - np.arange(len(places))).max() > _FURTHEST_REORDERING
    if jumps or (np.diff(packets.pts[order]) == 0).any():
        return None
    return order[int(np.argmax(order == first.pts)) :]


def _times(packets: _Packets, order: Numbers, period: int) -> Numbers:
    if order[0] >= 0:
        for stated in (packets.pts[order], np.sort(packets.dts[order])):
            if (stated != NO_TIME).all() and (np.diff(stated) >= 0).all():
                times: Numbers = stated - stated[0]
                return times
    return np.arange(len(order)) * period


def _keys(packets: _Packets, order: Numbers) -> Numbers:
    frames = np.full(len(packets.key), -1)
    if order[0] >= 0:
        frames[order] = np.arange(len(order))
    usable = (packets.key != 0) & (frames > 0) & (packets.position >= 0)
    usable &= frames >= np.maximum.accumulate(frames)
    usable[0], frames[0] = True, 0
    columns = np.arange(len(frames)), frames, *packets[:4]
    keys: Numbers = np.stack(columns, 1)[usable]
    return keys


def _orientation(frame: Any) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    if abs(a) >= abs(b):
        return ((1, 4), (2, 3))[a < 0][d < 0]
    return ((5, 6), (8, 7))[b < 0][c < 0]
