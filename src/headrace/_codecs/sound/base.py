"""What the sound formats share."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import CodecError

MAX_VALUES = 2**30  # over all channels: 3 hours of stereo at 48 kHz


class Coding(enum.IntEnum):
    """As in native/primitives/pcm.h."""

    U8 = 1
    I16 = 2
    I24 = 3
    I32 = 4
    F32 = 5
    F64 = 6
    FLAC = 7  # a whole file, which the kernel decodes


CODING_BYTES = np.array([0, 1, 2, 3, 4, 4, 8])
_CODINGS = {"B": Coding.U8, "h": Coding.I16, "i": Coding.I32, "f": Coding.F32, "d": Coding.F64}


class Sound(NamedTuple):
    """Uncompressed frames, each with one value for every channel."""

    data: NDArray[np.uint8]
    coding: int
    frames: int
    channels: int
    rate: int

    @staticmethod
    def of(blocks: list[NDArray[Any]], rate: int) -> Sound:
        """Join one or more arrays of (frames, channels)."""
        values = np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.concatenate(blocks))
        frames, channels = values.shape
        data = values.reshape(-1).view(np.uint8)
        return Sound(data, _CODINGS[values.dtype.char], frames, channels, rate)


class Span(NamedTuple):
    """A part of a recording, in seconds. A negative duration runs to the end."""

    offset: float = 0.0
    duration: float = -1.0

    def frames(self, rate: int) -> tuple[int, int]:
        """The first frame and the one after the last, were the recording endless."""
        first = int(self.offset * rate)
        return first, first + int(self.duration * rate) if self.duration >= 0 else 2**62


class PastTheEnd(Exception):
    """A span starts after the recording, whose seconds are the argument."""


def too_few(promised: int, found: int) -> CodecError:
    detail = f"its header promises {promised:,} samples, and {found:,} can be decoded"
    return CodecError("truncated", detail)


def require_room(values: int) -> None:
    if values > MAX_VALUES:
        detail = f"it holds more than {MAX_VALUES:,} values, which is the limit for one sample"
        raise CodecError("too_large", detail)
