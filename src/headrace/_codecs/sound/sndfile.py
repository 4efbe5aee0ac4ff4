"""Sound through libsndfile, which DALI uses too, so that the values are the same."""

from __future__ import annotations

from typing import Any, BinaryIO

import numpy as np

from headrace._codecs.base import CodecError
from headrace._codecs.sound.base import PastTheEnd, Sound, Span, require_room, too_few
from headrace._extras import need

KINDS = frozenset({"wav", "flac", "ogg", "aiff", "au", "caf", "w64", "nistsphere", "voc"})
_UNKNOWN_LENGTH = 2**63 - 1
_VALUES_A_BYTE = 32  # more than usual files hold; the rest is read in further blocks


def library() -> Any:
    return need("soundfile", "Sound in this format")


def _type_of(subtype: str) -> type[np.generic]:
    """The smallest that loses nothing."""
    if subtype in ("FLOAT", "DOUBLE", "VORBIS", "OPUS") or subtype.startswith("MPEG"):
        return np.float32
    return np.int32 if subtype.endswith(("_20", "_24", "_32")) else np.int16


def decode(file: BinaryIO | int, size: int, span: Span) -> Sound | None:
    """None if the library cannot read this form. `file` has `size` bytes, and may be closed."""
    soundfile = library()
    try:
        opened = soundfile.SoundFile(file)
    except soundfile.SoundFileError:
        return None
    with opened:
        if opened.frames == _UNKNOWN_LENGTH or opened.subtype.startswith("MPEG"):
            return None
        try:
            return _read(opened, size, span)
        except soundfile.SoundFileError as error:
            detail = getattr(error, "error_string", str(error)).removeprefix("Error : ").rstrip(".")
            raise CodecError("damaged", f"it is cut short or altered ({detail})") from None


def _read(opened: Any, size: int, span: Span) -> Sound:
    rate, channels, dtype = opened.samplerate, opened.channels, _type_of(opened.subtype)
    first, end = span.frames(rate)
    if first > opened.frames:
        raise PastTheEnd(opened.frames / rate)
    end = min(end, opened.frames)
    at = opened.seek(first) if first and opened.seekable() else 0
    skipped, blocks = first - at, []
    # The header's length is not trusted with memory.
    most = max(size * _VALUES_A_BYTE // channels, 1 << 12)
    while at < end:
        wanted = min(most, end - at)
        require_room((at - first + wanted) * channels)
        blocks.append(opened.read(wanted, out=np.empty((wanted, channels), dtype)))
        at += len(blocks[-1])
        if len(blocks[-1]) < wanted:
            raise too_few(opened.frames, at)
        most *= 2
    if skipped and blocks:
        blocks = [np.concatenate(blocks)[skipped:]]
    return Sound.of(blocks or [np.empty((0, channels), dtype)], rate)
