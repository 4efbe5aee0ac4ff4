"""What the video operators share: padding, and the decoding of a batch of clips."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from headrace._codecs.base import CodecError
from headrace._codecs.video.clips import Decoders, Look, Video
from headrace._errors import ArgumentError, DataError
from headrace._operators.context import Context
from headrace._readers.videos import explain
from headrace._tape.batch import Array, Batch, HostData

PadMode: TypeAlias = Literal[
    "none", "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect"
]

MOST_FRAMES = 1 << 24
_MOST_BYTES = 1 << 35
_BYTES = np.dtype(np.uint8)


class Clip(NamedTuple):
    video: Video
    frames: Array  # -1 stands for the fill value


def padded(frames: Array, first: int, end: int, mode: PadMode) -> Array:
    """`frames`, with those outside the range from `first` to `end` replaced as `mode` says."""
    if mode in ("none", "constant"):
        return np.where((frames >= first) & (frames < end), frames, -1)
    if mode in ("edge", "repeat") or end - first == 1:
        return np.clip(frames, first, end - 1)
    repeats = mode in ("reflect_1001", "symmetric")
    period = 2 * (end - first - 1 + repeats)
    phase = (frames - first) % period
    mirrored: Array = first + np.minimum(phase, period - repeats - phase)
    return mirrored


def fill_of(fill_value: tuple[int, ...]) -> tuple[int, ...]:
    if len(fill_value) not in (1, 3) or not all(0 <= value <= 255 for value in fill_value):
        raise ArgumentError(
            f"`fill_value` must be 1 or 3 numbers from 0 to 255, not {list(fill_value)}."
        )
    return fill_value


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not 1 <= count <= MOST_FRAMES:
            raise ArgumentError(f"`{name}` must be from 1 to {MOST_FRAMES}, not {count}.")


def no_clips(ctx: Context, frames: int | None = None) -> Batch:
    unknown = np.empty(0, np.int64)
    shape = (unknown if frames is None else frames, unknown, unknown, 3)
    return Batch(None, (), _BYTES, shape, "FHWC", ctx.positions, data=[])


def decode(ctx: Context, clips: Sequence[Clip], decoders: Decoders | Look) -> Batch:
    """Given only a `Look`, each clip has a decoder of its own."""
    look = decoders.look if isinstance(decoders, Decoders) else decoders
    shapes = [look.shape(clip.video.index, len(clip.frames)) for clip in clips]
    ctx.reject(
        np.prod(np.array(shapes, float), axis=1) > _MOST_BYTES,
        lambda row: (
            f"{shapes[row][0]:,} frames of {shapes[row][1]}x{shapes[row][2]} take more than "
            f"{_MOST_BYTES >> 30} GiB. Ask for fewer, or use fn.experimental.inputs.video."
        ),
    )
    # The operator is called again while the threads work, and only the first call's job runs.
    job = ctx.each(_Job(clips, shapes, decoders, ctx.allocator()).run)[0]
    ctx.reject_rows(job.faults)
    return ctx.batch(job.data(), "FHWC")


class _Job:
    def __init__(
        self,
        clips: Sequence[Clip],
        shapes: Sequence[tuple[int, ...]],
        decoders: Decoders | Look,
        empty: Callable[..., Array],
    ) -> None:
        self.faults: dict[int, str] = {}
        self._clips, self._shapes, self._decoders, self._empty = clips, shapes, decoders, empty
        self._lock = threading.Lock()
        self._data: HostData | None = None
        self._groups: list[list[int]] = []

    def data(self) -> HostData:
        with self._lock:
            if self._data is None:
                shapes = self._shapes
                if shapes.count(shapes[0]) == len(shapes):
                    self._data = self._empty((len(shapes), *shapes[0]), _BYTES)
                else:
                    self._data = [self._empty(shape, _BYTES) for shape in shapes]
                self._groups = self._group()
            return self._data

    def _group(self) -> list[list[int]]:
        """Clips that start from one key frame are decoded in one pass."""
        groups: dict[object, list[int]] = {}
        for row, (video, frames) in enumerate(self._clips):
            key = video.index.key_before(int(frames[0])) if len(frames) else -1
            groups.setdefault((video.identity, key), []).append(row)
        return list(groups.values())

    def run(self, number: int) -> _Job:
        data = self.data()
        if number < len(self._groups):
            rows = self._groups[number]
            if not self._read(rows, data) and len(rows) > 1:
                for row in rows:  # the damage may spare some
                    self._read([row], data)
        return self

    def _read(self, rows: list[int], data: HostData) -> bool:
        shared = self._decoders
        decoders = shared if isinstance(shared, Decoders) else Decoders(shared)
        try:
            decoders.read(
                self._clips[rows[0]].video, [(self._clips[row].frames, data[row]) for row in rows]
            )
        except (CodecError, DataError, OSError) as error:
            if len(rows) == 1:
                self.faults[rows[0]] = explain(error)
            return False
        finally:
            if decoders is not shared:
                decoders.close()
        return True
