"""Sound through PyAV, for all that libsndfile does not read."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import CodecError
from headrace._codecs.pyav import open_file
from headrace._codecs.sound.base import PastTheEnd, Sound, Span, require_room, too_few
from headrace._codecs.sound.containers import mp3_frame_bytes
from headrace._extras import need

_EXACT_LENGTHS = "flac", "wv", "tta", "ape"
_TYPES = {"u8": np.uint8, "s16": np.int16, "s32": np.int32, "flt": np.float32, "dbl": np.float64}


Block = tuple[NDArray[Any], int]  # (frames, channels), and their rate


def decode(file: BinaryIO, kind: str, span: Span) -> Sound:
    """The first sound track. Naming the container keeps FFmpeg from following a playlist."""
    av = need("av", "Sound in this format")
    try:
        with open_file(av, file, format=kind) as container:
            if not container.streams.audio:
                raise CodecError("unsupported", "it has no sound track")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise CodecError("unsupported", "its sound is in a codec that FFmpeg does not know")
            stream.codec_context.thread_count = 1
            stream.codec_context.options = (
                {"err_detect": "crccheck+explode"} if kind == "flac" else {}
            )
            stated = float((stream.duration or 0) * stream.time_base)
            padded = kind == "mov" and stream.codec_context.name == "aac"
            frames = _frames(container, stream, kind)
            blocks = _unpadded(frames, stated) if padded else map(_block, frames)
            return _collect(blocks, stated if kind in _EXACT_LENGTHS else 0.0, span)
    except (av.FFmpegError, OSError, ValueError) as error:
        detail = getattr(error, "strerror", None) or error
        raise CodecError("damaged", f"it is cut short or altered ({detail})") from None


def _frames(container: Any, stream: Any, kind: str) -> Iterator[Any]:
    for packet in container.demux(stream):
        if kind == "mp3" and packet.size:
            start = bytes(packet)[:8]
            if start.startswith((b"TAG", b"APETAGEX", b"LYRICS", b"ID3")) or not any(start):
                continue
            if packet.size < mp3_frame_bytes(start):
                raise CodecError("truncated", "it ends within a frame")
        elif packet.is_corrupt and not stream.codec_context.name.startswith("pcm"):
            raise CodecError("truncated", "one of its packets is incomplete")
        yield from packet.decode()


def _values(frame: Any) -> NDArray[Any]:
    """As (frames, channels). PyAV's own `to_ndarray` fails with many channels."""
    dtype, count = _TYPES.get(frame.format.name.removesuffix("p")), frame.samples
    channels = frame.layout.nb_channels
    if dtype is None:
        raise CodecError("unsupported", f"its samples are of type {frame.format.name}")
    if not frame.format.is_planar:
        return np.frombuffer(frame.planes[0], dtype, count * channels).reshape(count, channels)
    plane = type(frame.planes[0])
    return np.stack([np.frombuffer(plane(frame, i), dtype, count) for i in range(channels)], 1)


def _block(frame: Any) -> Block:
    return _values(frame), frame.sample_rate


def _unpadded(frames: Iterator[Any], seconds: float) -> Iterator[Block]:
    """AAC fills up its last frame, and only the container knows by how much."""
    last, at = None, 0
    for frame in frames:
        if last:
            yield last
            at += len(last[0])
        last = _block(frame)
    if last:
        values, rate = last
        left = round(seconds * rate) - at
        yield values[:left] if left > 0 else values, rate


def _collect(blocks: Iterator[Block], least_seconds: float, span: Span) -> Sound:
    opening = next(blocks, None)
    if opening is None or opening[1] <= 0:
        raise CodecError("damaged", "no sound in it can be decoded")
    kept, rate, at = [opening[0][:0]], opening[1], 0
    channels, (first, end) = kept[0].shape[1], span.frames(rate)
    for values, now in itertools.chain([opening], blocks):
        if (now, values.shape[1], values.dtype) != (rate, channels, kept[0].dtype):
            change = f"{channels} channels at {rate} Hz to {values.shape[1]} at {now} Hz"
            raise CodecError("unsupported", f"it changes from {change}")
        if at + len(values) > first:
            require_room((at + len(values) - first) * channels)
            kept.append(values[max(first - at, 0) : end - at])
        at += len(values)
        if at >= end:
            return Sound.of(kept, rate)
    if at < round(least_seconds * rate):
        raise too_few(round(least_seconds * rate), at)
    if first > at:
        raise PastTheEnd(at / rate)
    return Sound.of(kept, rate)
