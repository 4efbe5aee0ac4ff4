"""A decoder at some place in a video, which gives exactly the frames that it is asked for."""

from __future__ import annotations

import contextlib
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from headrace._codecs.base import CodecError
from headrace._codecs.video.container import Container, Opener, faults
from headrace._codecs.video.index import NO_TIME, Index, Key

_INTRA = 1  # FFmpeg's picture type


class Cursor:
    """For one thread at a time. What it gave before never changes what it gives next."""

    def __init__(self, opener: Opener, index: Index) -> None:
        self._opener = opener
        self._index = index
        self._counts = bool(index.packets[0] < 0)
        self._frame_of = np.full(index.packets.max() + 2, -1)  # by packet
        if not self._counts:
            self._frame_of[index.packets] = np.arange(len(index))
        self._video: Container | None = None
        self._packets: Iterator[Any] = iter(())
        self._ready: deque[Any] = deque()
        self._start = index.key(0)
        self._packet = 0  # the next to be sent
        self._frame: int | None = None  # the first that can still come, if the decoder is sound
        self._skips = False

    def close(self) -> None:
        video, self._video, self._frame = self._video, None, None
        self._ready.clear()
        self._packets = iter(())
        if video:
            video.close()

    def read(self, frames: Sequence[int], take: Callable[[int, Any], None]) -> None:
        """Call `take` with the number and the picture of each of `frames`, which ascend."""
        wanted = deque(frames)
        try:
            while wanted:
                self._read_some(wanted, take)
        except BaseException:
            self.close()
            raise

    def _read_some(self, wanted: deque[int], take: Callable[[int, Any], None]) -> None:
        count, key = len(wanted), self._index.key_before(wanted[0])
        if self._frame is not None and self._index.key(key).frame <= self._frame <= wanted[0]:
            with contextlib.suppress(CodecError):
                return self._decode(wanted, take)
        # Some files mark frames as keys that need earlier ones.
        starts = sorted({key, max(key - 1, 0), max(key - 2, 0), 0}, reverse=True)
        for start in starts:
            if len(wanted) < count:
                return None
            try:
                self._move_to(start)
                return self._decode(wanted, take)
            except CodecError:
                if len(wanted) == count and not start:
                    raise
        return None

    def _decode(self, wanted: deque[int], take: Callable[[int, Any], None]) -> None:
        """Go on until all are found, or a seek is the shorter way to the next."""
        index, kept = self._index, set(wanted)
        frame, self._frame = self._frame, None
        assert frame is not None
        needed = index.key(index.key_before(wanted[0])).frame
        while wanted:
            picture = self._next_picture(kept, wanted)
            if picture is None:
                raise CodecError("damaged", f"frame {wanted[0]} cannot be decoded")
            number = frame if self._counts else self._number(picture.pts)
            if number < frame:
                continue
            if number > wanted[0] or (picture.is_corrupt and number >= needed):
                raise CodecError("damaged", f"frame {min(number, wanted[0])} cannot be decoded")
            if 0 < number == self._start.frame and picture.pict_type != _INTRA:
                raise CodecError("damaged", f"frame {number} is wrongly marked as a key frame")
            frame = number + 1
            if number == wanted[0]:
                take(number, picture)
                wanted.popleft()
                if wanted and wanted[0] > frame:
                    key = index.key(index.key_before(wanted[0]))
                    if key.packet > self._packet:
                        return
        self._frame = frame

    def _number(self, packet: int | None) -> int:
        known = packet is not None and 0 <= packet < len(self._frame_of)
        return int(self._frame_of[packet]) if known else -1

    def _next_picture(self, kept: set[int], wanted: deque[int]) -> Any:
        assert self._video is not None
        codec = self._video.codec
        while not self._ready:
            if self._packet < 0:
                return None
            number = self._number(self._packet)
            try:
                with faults(f"decode frame {wanted[0] if number < 0 else number}"):
                    packet = next(self._packets, None)
                    if packet is not None:
                        packet.pts = self._packet
                    self._packet = -1 if packet is None else self._packet + 1
                    if self._skips:  # later frames are left for the next clip
                        spare = number < wanted[-1] and number not in kept
                        codec.skip_frame = "NONREF" if spare else "DEFAULT"
                    self._ready.extend(codec.decode(packet))
            except CodecError:
                if not self._counts and self._packet > self._index.packets[list(wanted)].max() + 1:
                    self._packets = iter(())  # the damage lies behind the clip
                elif number >= self._start.frame:
                    raise
        return self._ready.popleft()

    def _move_to(self, number: int) -> None:
        key = self._index.key(number)
        self._frame = None
        self._ready.clear()
        if self._video is None or self._counts or not self._seek(self._video, number):
            self.close()
            self._video = video = Container(self._opener)
            self._skips = not self._counts and _may_skip(video)
            if not number:
                self._packets = video.packets()
            elif not self._seek(video, number):
                video.close()
                self._video = video = Container(self._opener)
                self._packets = itertools.islice(video.packets(), key.packet, None)
        self._start, self._packet, self._frame = key, key.packet, key.frame

    def _seek(self, video: Container, number: int) -> bool:
        """Formats seek by different clocks, and some roughly, so the packet is looked for."""
        key, earlier = self._index.key(number), self._index.key(max(number - 1, 0))
        for time in dict.fromkeys((key.pts, key.dts, earlier.pts, earlier.dts)):
            if time == NO_TIME:
                continue
            with contextlib.suppress(CodecError), faults("seek"):
                video.seek(time)
                packets = video.packets()
                for packet in packets:
                    if _is_key(video, packet, key):
                        self._packets = itertools.chain([packet], packets)
                        return True
                    if (packet.pos or 0) > key.position:
                        break
        return False


def _is_key(video: Container, packet: Any, key: Key) -> bool:
    # An edit list may play the same bytes twice.
    timely = video.format != "mov" or packet.pts == key.pts
    return timely and (packet.pos, packet.size) == (key.position, key.size)


def _may_skip(video: Container) -> bool:
    """Whether pictures that the decoder takes for unreferenced really are."""
    if video.codec_name == "hevc":  # only with a single temporal layer
        setup = video.codec.extradata or b""
        return len(setup) > 22 and setup[0] == 1 and setup[21] >> 3 & 7 == 1
    return video.codec_name in ("h264", "mpeg2video")
