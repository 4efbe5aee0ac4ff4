"""Sound files to uncompressed frames, whatever their names say."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from headrace import _native
from headrace._codecs.base import CodecError
from headrace._codecs.sound import containers, ffmpeg, sndfile
from headrace._codecs.sound.base import CODING_BYTES, PastTheEnd, Sound, Span, require_room
from headrace._codecs.sound.containers import Window

__all__ = ["PastTheEnd", "Sound", "Span", "decode", "read"]


def decode(data: memoryview) -> Sound:
    """From a file's bytes."""
    return read(io.BytesIO(data), Span())


def read(file: BinaryIO, span: Span) -> Sound:
    """From an open file, of which little more than `span` is read if its format can seek."""
    window = Window(file)
    kind, start = containers.identify(window)
    try:
        if kind == "wav" and (plain := _plain_wave(window, start, span)):
            return plain
        containers.require_whole(window, kind, start)
        # Of several Ogg streams, libsndfile reads the first alone.
        if kind in sndfile.KINDS and (kind != "ogg" or containers.ogg_streams(window, start) == 1):
            with _for_sndfile(file) as handle:
                if sound := sndfile.decode(handle, window.size, span):
                    return sound
        file.seek(start if kind == "wav" else 0)
        return ffmpeg.decode(file, kind, span)
    except MemoryError:
        raise CodecError("too_large", "there is not enough memory for it") from None


def _plain_wave(file: Window, start: int, span: Span) -> Sound | None:
    for count in containers.HEAD_BYTES, 1 << 20:
        head = np.frombuffer(file.read(start, count), np.uint8)
        samples = _native.Samples.from_sequence((head,))
        columns, _, failures = _native.probe_waves(samples, file.size - start)
        if failures:
            raise CodecError(*failures[0][1:])
        coding, offset, frames, channels, rate = (int(column[0]) for column in columns)
        if offset:
            break
    else:
        containers.require_wave_data(file, start)
    if not coding:
        return None
    first, end = span.frames(rate)
    if first > frames:
        raise PastTheEnd(frames / rate)
    frames, stride = min(end, frames) - first, int(CODING_BYTES[coding]) * channels
    require_room(frames * channels)
    data = np.frombuffer(file.read(start + offset + first * stride, frames * stride), np.uint8)
    if len(data) < frames * stride:
        raise CodecError("truncated", "it became shorter while it was read")
    return Sound(data, coding, frames, channels, rate)


@contextlib.contextmanager
def _for_sndfile(file: BinaryIO) -> Iterator[BinaryIO | int]:
    """A descriptor where possible, since each read of a Python object would take the GIL.

    It is a duplicate, as the library closes one that it fails to read, whatever it is told.
    """
    sndfile.library()
    file.seek(0)
    if isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO):
        with open(file.name, "rb") as again:  # with a position of its own
            yield os.dup(again.fileno())
        return
    if not isinstance(file, io.BytesIO) or not hasattr(os, "memfd_create"):
        yield file
        return
    with open(os.memfd_create("headrace-sound"), "w+b") as copy:
        copy.write(file.getvalue())
        copy.seek(0)
        yield os.dup(copy.fileno())
