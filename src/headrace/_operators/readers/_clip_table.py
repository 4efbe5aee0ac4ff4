"""The clips of a set of videos, as samples."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headrace._caller import warn
from headrace._codecs.video.clips import Decoders, Look
from headrace._codecs.video.index import Index
from headrace._errors import DataError
from headrace._operators import clips
from headrace._operators.clips import Clip, PadMode
from headrace._operators.context import Context
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.ragged import starts_of
from headrace._readers.video_list import Entry
from headrace._readers.videos import Videos
from headrace._tape.batch import Array

_TOLERANCE_SECONDS = 1e-6  # for a frame's time that was written in decimals
_NAMED_IN_A_WARNING = 5


class Limits(NamedTuple):
    """How a list's start and end become frames."""

    in_frames: bool
    start_up: bool
    end_up: bool

    def frames(self, entry: Entry, index: Index) -> tuple[int, int]:
        """The first, and the one after the last."""
        first = self._frame(entry.start, self.start_up, index) if entry.start else 0
        return first, self._frame(entry.end, self.end_up, index) if entry.end else len(index)

    def _frame(self, value: float, up: bool, index: Index) -> int:
        count = len(index)
        if self.in_frames:
            frame = (math.ceil if up else math.floor)(value) + (count if value < 0 else 0)
            return min(max(frame, 0), count)
        times = index.times * index.tick
        times = np.append(times, 2 * times[-1] - times[-2] if count > 1 else index.tick)
        value += times[-1] if value < 0 else 0
        if up:
            return min(int(times.searchsorted(value - _TOLERANCE_SECONDS)), count)
        return max(int(times.searchsorted(value + _TOLERANCE_SECONDS, "right")) - 1, 0)


class Sampling(NamedTuple):
    length: int
    stride: int
    step: int
    span: int  # the frames that a clip needs to count as whole
    pad_mode: PadMode
    pads_all: bool  # every start before the end gives a clip, and not only the next one

    def count(self, frames: int) -> int:
        whole = max((frames - self.span) // self.step + 1, 0)
        started = -(-max(frames, 0) // self.step)
        if self.pad_mode == "none":
            return whole
        return started if self.pads_all else min(whole + 1, started)


class ClipReader(Reader):
    """A file that cannot be indexed counts as one sample, which fails."""

    def __init__(
        self,
        entries: Sequence[Entry],
        classes: tuple[str, ...],
        limits: Limits,
        sampling: Sampling,
        look: Look,
        options: ReaderOptions,
        ctx: Context,
    ) -> None:
        self.paths = [entry.path for entry in entries]
        self.labels = np.array([entry.label for entry in entries], np.int32)
        self.videos = videos = Videos(self.paths)
        self.decoders = Decoders(look)
        self._sampling = sampling
        self._ranges = np.zeros((len(entries), 2), np.int64)
        counts = np.ones(len(entries), np.int64)
        for at, entry in enumerate(entries):
            if entry.path not in videos.faults:
                first, end = self._ranges[at] = limits.frames(entry, videos.video(entry.path).index)
                counts[at] = sampling.count(end - first)
        self._starts = starts_of(counts)
        self._report(counts)

        def identity() -> list[bytes | Array]:
            names = b"\0".join(os.fsencode(os.path.basename(path)) for path in self.paths)
            return [names, self.labels, self._ranges, self._starts, np.array(sampling[:3])]

        data = DataSet(int(self._starts[-1]), self.name, identity, classes=classes)
        super().__init__(data, options, ctx)

    def locate(self, samples: Array) -> tuple[Array, Array]:
        """Each sample's entry and first frame."""
        entries = self._starts.searchsorted(samples, "right") - 1
        within = samples - self._starts[entries]
        return entries, self._ranges[entries, 0] + within * self._sampling.step

    def name(self, sample: int) -> str:
        (entry,), (first,) = self.locate(np.array([sample]))
        path = self.paths[entry]
        return path if path in self.videos.faults else f"{path}, from frame {first}"

    def clip(self, entry: int, first: int) -> Clip:
        sampling = self._sampling
        frames = first + sampling.stride * np.arange(sampling.length)
        start, end = self._ranges[entry].tolist()
        if frames[-1] >= end:
            frames = clips.padded(frames, start, end, sampling.pad_mode)
        return Clip(self.videos.video(self.paths[entry]), frames)

    def _report(self, counts: Array) -> None:
        faults = [f"{path}: {reason}" for path, reason in sorted(self.videos.faults.items())]
        short = [
            f"{self.paths[at]} ({max(self._ranges[at, 1] - self._ranges[at, 0], 0)} frames)."
            for at in np.flatnonzero(counts == 0)
        ]
        remedy = "Shorten the clips, or pad them."
        report_short(short, len(counts), "videos or ranges", self._sampling.span, remedy)
        if faults:
            warn(
                f"{len(faults)} of {len(counts)} videos cannot be read, and each is one bad "
                f"sample: {_some(faults)}"
            )


def report_short(short: Sequence[str], total: int, kind: str, span: int, remedy: str) -> None:
    message = (
        f"{len(short)} of {total} {kind} are too short for a clip that spans {span} frames, and "
        f"give no samples: {_some(short)} {remedy}"
    )
    if len(short) == total:
        raise DataError(message)
    if short:
        warn(message)


def _some(items: Sequence[str]) -> str:
    more = len(items) - _NAMED_IN_A_WARNING
    return " ".join(items[:_NAMED_IN_A_WARNING]) + (f" And {more} more." if more > 0 else "")
