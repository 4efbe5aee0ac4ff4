"""Videos that are in memory."""

from __future__ import annotations

import io
import itertools
import weakref
from collections.abc import Mapping
from typing import Any, BinaryIO, Literal, cast

import numpy as np

from headrace._codecs.base import CodecError
from headrace._codecs.video import container
from headrace._codecs.video.clips import Decoders, Look, Video
from headrace._codecs.video.index import build
from headrace._errors import ArgumentError, DataError
from headrace._operators import checks, clips
from headrace._operators.arguments import Ints, PerSample, Ragged
from headrace._operators.clips import MOST_FRAMES, Clip, PadMode
from headrace._operators.context import Context
from headrace._operators.decoders import DEVICES
from headrace._operators.schema import OPERATORS, operator
from headrace._readers.videos import explain
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, HostData


class _Memory(io.RawIOBase):
    """Like BytesIO, which would copy the whole video."""

    def __init__(self, data: Array) -> None:
        self._data = data.data
        self._at = 0

    def read(self, size: int = -1) -> bytes:
        part = bytes(self._data[self._at : None if size < 0 else self._at + size])
        self._at += len(part)
        return part

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, len(self._data))[whence]
        return self._at


def _opener(data: Array) -> container.Opener:
    return lambda: cast(BinaryIO, _Memory(data))


def _indexed(data: Array) -> Video:
    opener = _opener(data)
    try:
        return Video(opener, opener, build(opener))
    except CodecError as error:
        raise DataError(explain(error)) from None


@operator("experimental.decoders.video", devices=DEVICES)
def decoder(
    ctx: Context,
    encoded: Batch,
    /,
    *,
    frames: Ragged[Ints] | None = None,
    start_frame: PerSample[int] | None = None,
    end_frame: PerSample[int] | None = None,
    sequence_length: PerSample[int] | None = None,
    stride: PerSample[int] | None = None,
    pad_mode: PadMode = "constant",
    fill_value: Ints = (0,),
    adjust_orientation: bool = False,
    affine: bool = True,
    build_index: bool = True,
) -> Batch:
    """Decode video files to RGB frames: uint8, in layout FHWC.

    Frame N is the Nth that a player shows, from 0. `frames` lists the wanted ones, in any order.
    Or else they go from `start_frame` in steps of `stride`: `sequence_length` of them, or up to but
    not including `end_frame`, or to the video's end.

    `pad_mode` gives the frames that lie outside the video ABC: "constant" fills them with
    `fill_value` (one number, or one a channel), "edge" or "repeat" gives ABCCC, "symmetric" or
    "reflect_1001" ABCCB, and "reflect" or "reflect_101" ABCBA. With "none" the clip ends early, and
    such a frame in `frames` is an error.

    With `adjust_orientation`, frames are turned as the file's rotation tag says. `affine` and
    `build_index` are hints that change nothing here.
    """
    checks.require_bytes(encoded)
    container.library()
    ranged = start_frame, end_frame, sequence_length, stride
    if frames is not None and any(value is not None for value in ranged):
        raise ArgumentError(
            "`frames` does not go with `start_frame`, `end_frame`, `sequence_length` or `stride`."
        )
    if end_frame is not None and sequence_length is not None:
        raise ArgumentError("give `end_frame` or `sequence_length`, not both.")
    if isinstance(frames, Batch) and (frames.ndim > 1 or frames.dtype.kind not in "iu"):
        raise ArgumentError(f"`frames` takes integers, not {frames.ndim}-D {frames.dtype}.")
    look = Look(upright=adjust_orientation, fill=clips.fill_of(fill_value))
    for name, value, least in zip(_RANGE_NAMES, ranged, (0, 1, 0, 1), strict=True):
        if value is not None:
            fits = (value >= least) & (value <= MOST_FRAMES)
            checks.require(ctx, name, value, fits, f"from {least} to {MOST_FRAMES}")
    if not len(ctx):
        return clips.no_clips(ctx)
    data = ctx.demand(encoded)
    listed: Any = ctx.demand(frames) if isinstance(frames, Batch) else [frames] * len(ctx)

    def plan(row: int) -> Clip:
        video = _indexed(data[row])
        count = len(video.index)
        if frames is not None:
            return Clip(video, _listed(np.ravel(listed[row]), count, pad_mode))
        values = [None if value is None else int(xp.at(value, row)) for value in ranged]
        return Clip(video, _ranged(count, pad_mode, *values))

    return clips.decode(ctx, ctx.each(plan), look)


_RANGE_NAMES = "start_frame", "end_frame", "sequence_length", "stride"


def _listed(frames: Array, count: int, mode: PadMode) -> Array:
    outside = frames[(frames < 0) | (frames >= count)]
    if mode == "none" and len(outside):
        raise DataError(
            f"`frames` has {outside[0]}, but the video's frames are 0 to {count - 1}. "
            'Pass a `pad_mode` other than "none".'
        )
    return clips.padded(frames.astype(np.int64), 0, count, mode)


def _ranged(count: int, mode: PadMode, *values: int | None) -> Array:
    start, end, length, stride = values
    start, stride = start or 0, stride or 1
    if start >= count:
        raise DataError(f"`start_frame` is {start}, but the video's frames are 0 to {count - 1}.")
    if end is not None and end <= start:
        raise DataError(f"`end_frame` is {end}, and must be above `start_frame`, which is {start}.")
    end = (end or count) if length is None else start + length * stride
    frames = np.arange(start, min(end, count) if mode == "none" else end, stride)
    return clips.padded(frames, 0, count, mode)


# A fed video is here for as long as a batch of its tickets lives, in a queue or in flight.
_FED: dict[int, tuple[Video, Decoders]] = {}
_serials = itertools.count()


def _tickets(constants: Mapping[str, Any], batch_size: int, data: HostData) -> list[Array]:
    """For each sequence, its video's key in `_FED` and its first frame."""
    clips.require_counts(sequence_length=constants["sequence_length"])
    if isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype == np.uint8:
        data = [data]
    if any(file.ndim != 1 or file.dtype != np.uint8 for file in data):
        raise DataError("feed a file's bytes as a batch of one: [np.fromfile(path, np.uint8)].")
    batches = []
    for video in [_indexed(file) for file in data]:
        firsts = range(0, len(video.index), constants["sequence_length"])
        tickets = np.empty((len(firsts), 2), np.int64)
        tickets[:, 0], tickets[:, 1] = (serial := next(_serials)), firsts
        _FED[serial] = video, Decoders(Look(upright=constants.get("adjust_orientation", False)))
        weakref.finalize(tickets, _FED.pop, serial).atexit = False
        batches += [tickets[at : at + batch_size] for at in range(0, len(tickets), batch_size)]
    return batches


@operator("experimental.inputs.video", devices=DEVICES)
def video_input(
    ctx: Context,
    fed: Batch | None = None,
    /,
    *,
    sequence_length: int,
    last_sequence_policy: Literal["partial", "pad"] = "partial",
    adjust_orientation: bool = False,
    blocking: bool = False,
    no_copy: bool = False,
    affine: bool = True,
) -> Batch:
    """Decode a long video piece by piece, as RGB sequences: uint8, in layout FHWC.

    Call it with a `name` and no input, and queue whole files with `pipe.feed_input(name, [bytes])`.
    Each `run()` gives the next sequences of `sequence_length` frames. A batch never spans two
    videos, so a video's last may be smaller. Its last sequence is shorter, or with
    `last_sequence_policy="pad"`, filled with zeros.

    With nothing left to decode, `run()` fails, or with `blocking` waits for another thread to feed.
    With `no_copy`, a file's bytes must not change until its last batch has been returned. With
    `adjust_orientation`, frames are turned as the file's rotation tag says. `affine` is a hint that
    changes nothing here.
    """
    assert fed is not None
    if not len(ctx):
        return clips.no_clips(ctx)
    mode: PadMode = "constant" if last_sequence_policy == "pad" else "none"
    tickets = np.array(list(ctx.demand(fed)))
    video, decoders = _FED[tickets[0, 0]]
    chosen = [
        Clip(video, _ranged(len(video.index), mode, first, None, sequence_length, 1))
        for first in tickets[:, 1].tolist()
    ]
    return clips.decode(ctx, chosen, decoders)


OPERATORS["experimental.inputs.video"].split = _tickets
