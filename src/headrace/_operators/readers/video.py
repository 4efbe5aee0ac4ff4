"""Clips from video files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from headrace._codecs.video.clips import Look
from headrace._enums import DALIImageType
from headrace._errors import ArgumentError, DataError
from headrace._operators import clips
from headrace._operators.arguments import DType, Ints, Path
from headrace._operators.clips import PadMode
from headrace._operators.context import Context
from headrace._operators.readers._clip_table import ClipReader, Limits, Sampling
from headrace._operators.readers._opening import opened
from headrace._operators.resize import Filtering
from headrace._operators.schema import alias, operator
from headrace._operators.sizing import Sizing
from headrace._readers.listing import list_files
from headrace._readers.order import ReaderOptions
from headrace._readers.video_list import Entry, read_video_list
from headrace._readers.videos import ENDINGS
from headrace._tape import primitives
from headrace._tape.batch import Batch

UINT8, FLOAT = np.dtype(np.uint8), np.dtype(np.float32)


@dataclass(frozen=True)
class Clips:
    """The videos are the `filenames`, or those in the class folders of `file_root`, or those in
    `file_list`: a text file with `file label [start [end]]` on each line. A range leaves out its
    end. Negative limits count from the video's end, and so does an end of 0.

    A sample is a clip of `sequence_length` frames, `stride` apart, in layout FHWC. Clips start
    `step` frames apart, by default `sequence_length * stride`. Frame N is the Nth that a player
    shows, from 0. `image_type` is RGB, or YCbCr for the file's own values. With
    `adjust_orientation`, frames are turned as the file's rotation tag says.

    Further outputs follow in this order. The label (int32, of shape 1) comes unless `filenames`
    has no `labels`; an empty list numbers the files. `enable_frame_num` adds the number of the
    clip's first frame (int32, of shape 1). `enable_timestamps` adds each frame's time in seconds
    from the video's first (float64), or -1 for a filled frame.

    Each file is indexed once, and the index is cached. A file that cannot be read is one bad
    sample, and a warning names such files, as well as those that are too short for a clip.
    """

    sequence_length: int
    filenames: tuple[Path, ...] = ()
    labels: Ints | None = None
    file_root: Path = ""
    file_list: Path = ""
    step: int = -1
    stride: int = 1
    image_type: DALIImageType = DALIImageType.RGB
    enable_frame_num: bool = False
    enable_timestamps: bool = False
    adjust_orientation: bool = False

    def __post_init__(self) -> None:
        if bool(self.filenames) + bool(self.file_root) + bool(self.file_list) != 1:
            raise ArgumentError("give exactly one of `filenames`, `file_root` and `file_list`.")
        if self.labels and len(self.labels) != len(self.filenames):
            raise ArgumentError(
                f"there are {len(self.filenames)} `filenames`, but {len(self.labels)} `labels`."
            )
        if not all(-(2**31) <= label < 2**31 for label in self.labels or ()):
            raise ArgumentError("`labels` must fit in int32.")
        if self.image_type not in (DALIImageType.RGB, DALIImageType.YCbCr):
            raise ArgumentError(f"`image_type` must be RGB or YCbCr, not {self.image_type.name}.")
        clips.require_counts(sequence_length=self.sequence_length, stride=self.stride)
        clips.require_counts(step=max(self.step, 1))

    def sampling(self, span: int, pad_mode: PadMode, pads_all: bool) -> Sampling:
        step = self.step if self.step > 0 else self.sequence_length * self.stride
        return Sampling(self.sequence_length, self.stride, step, span, pad_mode, pads_all)

    def _entries(self) -> tuple[list[Entry], tuple[str, ...]]:
        if self.file_list:
            return read_video_list(self.file_list), ()
        if self.file_root:
            found = list_files(file_root=self.file_root, file_filters=[f"*.{x}" for x in ENDINGS])
        else:
            found = list_files(files=self.filenames, labels=self.labels or None)
        labels = found.labels[:, 0].tolist()
        return [Entry(found.path(at), label) for at, label in enumerate(labels)], found.classes

    def read(
        self,
        ctx: Context,
        limits: Limits,
        sampling: Sampling,
        fill: tuple[int, ...],
        options: ReaderOptions,
    ) -> tuple[Batch, ...]:
        look = Look(self.image_type == DALIImageType.YCbCr, self.adjust_orientation, fill)
        reader = opened(
            ctx, options, lambda: ClipReader(*self._entries(), limits, sampling, look, options, ctx)
        )
        ctx.wait_until_near()
        samples = reader.indices(ctx)
        ctx.source = lambda row: reader.name(int(samples[row]))
        entries, firsts = reader.locate(samples)
        faults = [reader.videos.faults.get(reader.paths[entry], "") for entry in entries]
        ctx.reject(np.array(faults, bool), faults.__getitem__, DataError)
        chosen = list(map(reader.clip, entries.tolist(), firsts.tolist()))
        if chosen:
            outputs = [clips.decode(ctx, chosen, reader.decoders)]
        else:
            outputs = [clips.no_clips(ctx, sampling.length)]
        if self.labels is not None or not self.filenames:
            outputs.append(ctx.batch(reader.labels[entries, None]))
        if self.enable_frame_num:
            outputs.append(ctx.batch(firsts.astype(np.int32)[:, None]))
        if self.enable_timestamps:
            times = np.empty((len(ctx), sampling.length))
            for row, (video, frames) in enumerate(chosen):
                times[row] = np.where(frames < 0, -1, video.index.times[frames] * video.index.tick)
            outputs.append(ctx.batch(times))
        return tuple(outputs)


def _count_outputs(constants: Mapping[str, Any], inputs: int) -> int:
    labelled = "labels" in constants or not constants.get("filenames")
    extras = constants.get("enable_frame_num"), constants.get("enable_timestamps")
    return 1 + labelled + sum(map(bool, extras))


@operator("experimental.readers.video", outputs=_count_outputs, reads=True)
def experimental_video(
    ctx: Context,
    /,
    *,
    chosen: Clips,
    file_list_format: Literal["timestamps", "frames"] = "timestamps",
    file_list_rounding: Literal[
        "start_down_end_up", "start_up_end_down", "all_up", "all_down"
    ] = "start_down_end_up",
    file_list_include_end: bool = True,
    pad_mode: PadMode = "none",
    fill_value: Ints = (0,),
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read clips from video files, as uint8.

    A clip is whole if `sequence_length * stride` frames remain. With a `pad_mode` other than
    "none", one more follows the whole ones, padded as in `fn.experimental.decoders.video`.

    The limits in `file_list` are seconds or frame numbers, as `file_list_format` says, and
    `file_list_rounding` takes those that fall between two frames up or down.
    `file_list_include_end` changes nothing, as in DALI.
    """
    limits = Limits(
        file_list_format == "frames",
        start_up=file_list_rounding in ("start_up_end_down", "all_up"),
        end_up=file_list_rounding in ("start_down_end_up", "all_up"),
    )
    sampling = chosen.sampling(chosen.sequence_length * chosen.stride, pad_mode, pads_all=False)
    return chosen.read(ctx, limits, sampling, clips.fill_of(fill_value), options)


@dataclass(frozen=True)
class Classic:
    """A clip is whole if its last frame exists. With `pad_sequences`, clips start until the video
    ends, and their missing frames are zeros.

    The limits in `file_list` are seconds, or frame numbers with `file_list_frame_num`. They are
    rounded inwards, or seconds outwards with `file_list_include_preceding_frame`.

    `dtype` is UINT8 or FLOAT. Floats go from 0 to 255, or from 0 to 1 if `normalized`. `channels`
    must be 3. `additional_decode_surfaces` and `skip_vfr_check` are hints that change nothing
    here: a variable frame rate is read like any other.
    """

    pad_sequences: bool = False
    file_list_frame_num: bool = False
    file_list_include_preceding_frame: bool = False
    normalized: bool = False
    channels: int = 3
    additional_decode_surfaces: int = 2
    skip_vfr_check: bool = False

    def read(self, ctx: Context, chosen: Clips, options: ReaderOptions) -> tuple[Batch, ...]:
        if self.channels != 3:
            raise ArgumentError(f"`channels` must be 3, not {self.channels}.")
        outwards = self.file_list_include_preceding_frame and not self.file_list_frame_num
        limits = Limits(self.file_list_frame_num, start_up=not outwards, end_up=outwards)
        span = (chosen.sequence_length - 1) * chosen.stride + 1
        sampling = chosen.sampling(span, "constant" if self.pad_sequences else "none", True)
        return chosen.read(ctx, limits, sampling, (0,), options)

    def convert(self, frames: Batch, dtype: np.dtype[Any] | None) -> Batch:
        if dtype is None or dtype == UINT8:
            return frames
        if dtype != FLOAT:
            raise ArgumentError(f"`dtype` must be UINT8 or FLOAT, not {dtype}.")
        if not self.normalized:
            return primitives.cast(frames, FLOAT)
        return primitives.normalise(frames, 3, (0.0,) * 3, (1 / 255,) * 3, 0.0, FLOAT)


# DALI has these two only on the GPU, so programs expect their outputs there.
@operator("readers.video", devices=("gpu", "cpu"), outputs=_count_outputs, reads=True)
def video(
    ctx: Context,
    /,
    *,
    chosen: Clips,
    classic: Classic,
    dtype: DType | None = UINT8,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read clips from video files. They are decoded on the CPU, whatever the device."""
    frames, *others = classic.read(ctx, chosen, options)
    return classic.convert(frames, dtype), *others


@dataclass(frozen=True)
class _ClipFiltering(Filtering):
    __doc__ = Filtering.__doc__
    dtype: DType | None = UINT8


@operator("readers.video_resize", devices=("gpu", "cpu"), outputs=_count_outputs, reads=True)
def video_resize(
    ctx: Context,
    /,
    *,
    chosen: Clips,
    classic: Classic,
    sizing: Sizing,
    filtering: _ClipFiltering,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read clips as `fn.readers.video` does, and resize their frames as `fn.resize` does."""
    frames, *others = classic.read(ctx, chosen, options)
    frames = filtering.resample(frames, "FHWC", 1, sizing.spans(ctx, frames.shape[1:3], "HW"))
    return classic.convert(frames, filtering.dtype), *others


alias("video_reader", "readers.video")
alias("video_reader_resize", "readers.video_resize")
