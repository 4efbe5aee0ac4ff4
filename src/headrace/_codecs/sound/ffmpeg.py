"""Sound through PyAV, for all that libsndfile does not read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import CodecError
from headrace._codecs.sound.base import PastTheEnd, Sound, Span, require_room
from headrace._codecs.sound.containers import mp3_frame_bytes
from headrace._extras import need

_TYPES = {"u8": np.uint8, "s16": np.int16, "s32": np.int32, "flt": np.float32, "dbl": np.float64}


def decode(file: BinaryIO, kind: str, span: Span) -> Sound:
    """The first sound track. Naming the container keeps FFmpeg from following a playlist."""
    av = need("av", "Sound in this format")
    try:
        with av.open(file, "r", format=kind, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise CodecError("unsupported", "it has no sound track")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise CodecError("unsupported", "its sound is in a codec that FFmpeg does not know")
            stream.codec_context.thread_count = 1
            stream.codec_context.options = (
                {"err_detect": "crccheck+explode"} if kind == "flac" else {}
            )
            return _collect(_frames(container, stream, kind), _stated_seconds(stream, kind), span)
    except (av.FFmpegError, OSError, ValueError) as error:
        detail = getattr(error, "strerror", None) or error
        raise CodecError("damaged", f"it is cut short or altered ({detail})") from None


def _stated_seconds(stream: Any, kind: str) -> float | None:
    """The exact length, where the container has one."""
    if kind in ("flac", "wv", "tta", "ape") and stream.duration:
        return float(stream.duration * stream.time_base)
    return None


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


def _collect(frames: Iterator[Any], stated: float | None, span: Span) -> Sound:
    blocks: list[NDArray[Any]] = []
    form, at, first, end = None, 0, 0, 0
    for frame in frames:
        now = frame.sample_rate, frame.layout.nb_channels, frame.format.name
        if form is None:
            form, blocks = now, [_values(frame)[:0]]
            first, end = span.frames(form[0])
        elif now != form:
            detail = (
                f"it changes from {form[1]} channels at {form[0]} Hz to {now[1]} at {now[0]} Hz"
            )
            raise CodecError("unsupported", detail)
        if at + frame.samples > first:
            require_room((at + frame.samples - first) * form[1])
            blocks.append(_values(frame)[max(first - at, 0) : end - at])
        at += frame.samples
        if at >= end:
            return Sound.of(blocks, form[0])
    if form is None or form[0] <= 0:
        raise CodecError("damaged", "no sound in it can be decoded")
    if stated is not None and at < round(stated * form[0]):
        detail = (
            f"its header promises {round(stated * form[0]):,} samples, and {at:,} can be decoded"
        )
        raise CodecError("truncated", detail)
    if first > at:
        raise PastTheEnd(at / form[0])
    return Sound.of(blocks, form[0])
