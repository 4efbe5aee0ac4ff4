"""Decoding sound. Plain WAV and FLAC are read natively, and the rest comes from libraries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from headrace import _native
from headrace._backends.cpu.memory import to_native
from headrace._codecs import sound
from headrace._codecs.base import CodecError
from headrace._codecs.sound.base import MAX_VALUES
from headrace._errors import ArgumentError, DataError
from headrace._operators import checks
from headrace._operators.arguments import DType, PerSample
from headrace._operators.context import Context
from headrace._operators.schema import alias, operator
from headrace._operators.sound import checked_rate, require_length
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links
from headrace._tape.primitives.waveform import UnpackPcm, change_rate
from headrace._tape.xp import Column

FLOAT = np.dtype(np.float32)
_TYPES = FLOAT, np.dtype(np.int16), np.dtype(np.int32)
_REMEDY = "Replace it, or take it out of the data set."


class Frames(NamedTuple):
    """Where each sample's sound lies in `stored`. See `UnpackPcm`."""

    stored: Batch
    coding: Array
    offset: Array
    length: Array
    channels: Array
    rate: Array

    def pick(self, rows: Array) -> Frames:
        stored = links.pick(self.stored, rows, links.take(self.stored.positions, rows))
        return Frames(stored, *[links.take(column, rows) for column in self[1:]])

    def unpack(self, dtype: np.dtype[Any], downmix: bool, rate_is_open: bool = False) -> Batch:
        shape = (self.length,) if downmix else (self.length, self.channels)
        op = UnpackPcm(self.offset, self.coding, self.channels, self.rate if rate_is_open else None)
        return self.stored.then(op, dtype=dtype, shape=shape, layout="")


def decode_each(ctx: Context, decode: Callable[[int], sound.Sound]) -> Frames:
    """Call `decode` for each row of a batch that is not empty, on the libraries' threads."""

    def one(row: int) -> sound.Sound:
        try:
            return decode(row)
        except CodecError as error:
            raise DataError(f"{error}. {_REMEDY}") from None

    data, *facts = zip(*ctx.each(one), strict=True)
    coding, count, channels, rate = (np.array(column, np.int64) for column in facts)
    return Frames(ctx.batch(data), coding, np.zeros(len(ctx), np.int64), count, channels, rate)


def find_frames(ctx: Context, encoded: Batch) -> Frames:
    files = ctx.demand(encoded)
    columns, others, failures = _native.probe_waves(to_native(files), 0)
    faults = {row: f"{CodecError(*cause)}. {_REMEDY}" for row, *cause in failures}
    if not others:
        ctx.reject_rows(faults)
        return Frames(encoded, *columns)

    def decode(row: int) -> sound.Sound:
        coding, offset, *facts = (int(column[row]) for column in columns)
        if not coding:
            return sound.decode(files[row].data)
        return sound.Sound(files[row][offset:], coding, *facts)

    return decode_each(ctx, decode)


def require_options(ctx: Context, dtype: np.dtype[Any], quality: float) -> None:
    if dtype not in _TYPES:
        raise ArgumentError(f"`dtype` is {dtype}. Sound is decoded to FLOAT, INT16 or INT32.")
    checks.require(ctx, "quality", quality, 0 <= quality <= 100, "from 0 to 100")


def to_signal(
    ctx: Context, frames: Frames, dtype: np.dtype[Any], downmix: bool, rate: Column, quality: float
) -> tuple[Batch, Batch]:
    """The sound and its rate. Where `rate` is 0, the file's own stays."""
    held = frames.length * frames.channels
    ctx.reject(
        held > MAX_VALUES,
        lambda row: (
            f"the sound has {held[row]:,} values, and the limit is {MAX_VALUES:,}. Split the file, "
            'or read parts of it with a manifest\'s "offset" and "duration".'
        ),
        DataError,
    )
    rate_is_open = xp.is_uniform(rate) and rate == 0
    rate = xp.where(rate > 0, rate, frames.rate) + np.zeros(len(ctx))
    rates = ctx.batch(rate.astype(FLOAT), source=frames.stored.source)
    changed = rate != frames.rate
    if not np.count_nonzero(changed):
        return frames.unpack(dtype, downmix, rate_is_open), rates
    count = xp.ceil(frames.length * rate / frames.rate)
    require_length(ctx, "the file has", frames.length * changed)
    values = count * (1 if downmix else frames.channels) * changed
    ctx.reject(
        values > MAX_VALUES,
        lambda row: (
            f"from {frames.rate[row]} Hz to {rate[row]:g} Hz, the file would have "
            f"{values[row]:,.0f} values, and the limit is {MAX_VALUES:,}. Check both rates."
        ),
        DataError,
    )

    def resampled(part: Frames, rate: Array, count: Array) -> Batch:
        real = change_rate(part.unpack(FLOAT, downmix), part.rate / rate, xp.int64(count), quality)
        if dtype == FLOAT:
            return real
        return primitives.normalise(real, 0, [0.0], [float(np.iinfo(dtype).max)], 0.0, dtype)

    if np.count_nonzero(changed) == len(ctx):
        return resampled(frames, rate, count), rates
    # A file that has the rate already keeps its exact values, whatever its batch.
    kept, rest = _native.partition(_native.count_from(0, len(ctx)), xp.int64(changed), 2)
    parts = [
        frames.pick(kept).unpack(dtype, downmix),
        resampled(frames.pick(rest), links.take(rate, rest), links.take(count, rest)),
    ]
    return links.merge(parts, ctx.positions), rates


@operator("decoders.audio", devices=("cpu",), outputs=2)
def audio(
    ctx: Context,
    encoded: Batch,
    /,
    *,
    dtype: DType = FLOAT,
    downmix: bool = False,
    sample_rate: PerSample[float] = 0.0,
    quality: float = 50.0,
) -> tuple[Batch, Batch]:
    """Decode sound files, telling their format from their bytes. Gives the sound and its rate.

    The sound is (samples, channels), or with `downmix` the channels' average, of one axis. `dtype`
    is FLOAT (full scale is 1), INT16 or INT32. The rate is a FLOAT scalar, in Hz.

    A `sample_rate` above 0 resamples to it as `audio_resample` does, with `quality` from 0 to 100.

    Plain WAV and usual FLAC need no library. Vorbis, Opus, AIFF and others need soundfile, and MP3,
    M4A and the first sound track of a video need PyAV. A file that was cut short is an error, but
    one whose length was left open, as when it is written to a pipe, is read to its end.
    """
    checks.require_bytes(encoded)
    require_options(ctx, dtype, quality)
    rate = checked_rate(ctx, "sample_rate", xp.maximum(sample_rate, 0.0), or_zero=True)
    return to_signal(ctx, find_frames(ctx, encoded), dtype, downmix, rate, quality)


alias("audio_decoder", "decoders.audio")
