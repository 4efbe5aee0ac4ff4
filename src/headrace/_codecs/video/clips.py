"""Frames of a video by their numbers, and the open decoders that clips share."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from headrace._codecs.base import Pixels
from headrace._codecs.video.container import Opener
from headrace._codecs.video.cursor import Cursor
from headrace._codecs.video.index import Index, Numbers
from headrace._codecs.video.pixels import Converter, turned

_MOST_IDLE = 8
_MOST_IDLE_PIXELS = 1 << 24  # a decoder holds up to 16 pictures


@dataclass(frozen=True)
class Video:
    identity: object  # equal for the same file
    opener: Opener
    index: Index


class Look(NamedTuple):
    ycbcr: bool = False
    upright: bool = False
    fill: tuple[int, ...] = (0,)

    def shape(self, index: Index, frames: int) -> tuple[int, int, int, int]:
        sideways = self.upright and index.orientation > 4
        size = (index.width, index.height) if sideways else (index.height, index.width)
        return frames, *size, 3


@dataclass(eq=False)
class _Line:
    """A decoder, and the clips that take turns at it."""

    video: Video
    cursor: Cursor
    converter: Converter
    reached: int = 0  # the frame after the last that has been asked for
    joined: int = 0
    served: int = 0


def _close(lines: list[_Line]) -> None:
    for line in lines:
        line.cursor.close()


class Decoders:
    """Keeps a few decoders open, so that a clip which follows another needs no seek."""

    def __init__(self, look: Look) -> None:
        self.look = look
        self._lines: list[_Line] = []  # the least recently used first
        self._change = threading.Condition()
        self._finalizer = weakref.finalize(self, _close, self._lines)
        self._finalizer.atexit = False  # a thread may still be decoding then

    def close(self) -> None:
        self._finalizer()

    def read(self, video: Video, clips: list[tuple[Numbers, Pixels]]) -> None:
        """Fill each array with the frames of those numbers, in any order. -1 is the fill value."""
        places: dict[int, list[Pixels]] = {}
        for frames, out in clips:
            out[frames < 0] = np.array(self.look.fill, np.uint8)
            stored = turned(out, video.index.orientation) if self.look.upright else out
            for number, place in zip(frames.tolist(), stored, strict=True):
                if number >= 0:
                    places.setdefault(number, []).append(place)
        if not places:
            return
        wanted = sorted(places)

        def take(number: int, picture: Any) -> None:
            first, *others = places[number]
            line.converter.write(picture, first)
            for other in others:
                other[...] = first

        with self._turn(video, wanted[0], wanted[-1] + 1) as line:
            line.cursor.read(wanted, take)

    @contextlib.contextmanager
    def _turn(self, video: Video, first: int, end: int) -> Iterator[_Line]:
        with self._change:
            line = self._choose(video, first, end)
            self._lines.append(line)
            ticket, line.reached = line.joined, end
            line.joined += 1
            self._change.wait_for(lambda: line.served == ticket)
        try:
            yield line
        finally:
            with self._change:
                line.served += 1
                self._change.notify_all()
                spare = self._surplus()
            _close(spare)

    def _choose(self, video: Video, first: int, end: int) -> _Line:
        key = video.index.key(video.index.key_before(first)).frame

        def saving(line: _Line) -> float:
            """In frames. Waiting for a busy decoder must be worth more than running beside it."""
            saved = line.reached - key if key <= line.reached <= first else 0
            return saved + 0.5 if line.served == line.joined else saved - (end - first) / 2

        own = [line for line in self._lines if line.video.identity == video.identity]
        best = max(own, key=saving, default=None)
        if best is None or saving(best) <= 0:
            return _Line(video, Cursor(video.opener, video.index), Converter(self.look.ycbcr))
        self._lines.remove(best)
        return best

    def _surplus(self) -> list[_Line]:
        idle = [line for line in reversed(self._lines) if line.served == line.joined]
        pixels = np.cumsum([line.video.index.height * line.video.index.width for line in idle])
        spare = idle[min(max(int((pixels <= _MOST_IDLE_PIXELS).sum()), 1), _MOST_IDLE) :]
        for line in spare:
            self._lines.remove(line)
        return spare
