"""PBM, PGM and PPM, binary and plain."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import CodecError, DeepSamples, Header, Pixels, cannot_hold, require
from headrace._codecs.colour import to_8_bits

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_HEADER = re.compile(
    rb"P(?:[14]|([2356]))%s(\d{1,10})%s(\d{1,10})(?(1)%s(\d{1,10}))(?:#[^\r\n]*+)?\s"
    % (_GAP, _GAP, _GAP)
).match
_CUT_HEADER = re.compile(rb"P\d(?:\s|\d|#[^\r\n]*+)*+").fullmatch
_BLANKS = b" \t\r\n\v\f"


class _Form(NamedTuple):
    height: int
    width: int
    channels: int
    maximum: int  # 0 in a bitmap
    plain: bool
    start: int

    @property
    def samples(self) -> int:
        return self.height * self.width * self.channels

    @property
    def binary_size(self) -> int:
        if not self.maximum:
            return self.height * ((self.width + 7) // 8)
        return self.samples * (1 if self.maximum < 256 else 2)


def _form(data: memoryview) -> _Form:
    match = _HEADER(data)
    if match is None:
        if _CUT_HEADER(data):
            raise CodecError("truncated", "it ends inside its PNM header")
        raise CodecError("damaged", "its PNM header is invalid")
    kind, maximum = data[1] - ord("0"), int(match[4] or 0)
    if match[1] and not 0 < maximum < 65536:
        raise CodecError("damaged", f"its header gives {maximum} as the largest value")
    channels = 1 if kind % 3 else 3
    form = _Form(int(match[3]), int(match[2]), channels, maximum, kind <= 3, match.end())
    # A header written on Windows ends in two bytes.
    windows = bytes(data[form.start - 1 : form.start + 1]) == b"\r\n"
    if windows and len(data) == form.start + 1 + form.binary_size:
        return form._replace(start=form.start + 1)
    return form


def read_header(data: memoryview) -> Header:
    form = _form(data)
    if not form.plain:
        require(data, form.start + form.binary_size, "its pixels")
    elif form.samples > len(data) - form.start:
        raise cannot_hold(len(data), form.height, form.width)
    return Header("pnm", form.height, form.width, form.channels, 1)


def _plain_samples(data: memoryview, form: _Form) -> NDArray[Any]:
    text = re.sub(rb"#[^\r\n]*", b"", data[form.start :])
    digits = text.translate(None, _BLANKS)
    if digits and not digits.isdigit():
        raise CodecError("damaged", "its pixels are not all numbers")
    values: NDArray[Any]
    if form.maximum and digits:
        values = np.fromstring(text, np.int64, sep=" ")
    else:
        values = np.frombuffer(digits, np.uint8) - ord("0")
    if len(values) < form.samples:
        raise CodecError("truncated", f"it holds {len(values):,} of its {form.samples:,} values")
    values = values[: form.samples]
    if values.max() > max(form.maximum, 1):
        raise CodecError("damaged", "a pixel is above the header's largest value")
    return values


def _values(data: memoryview, form: _Form) -> NDArray[Any]:
    """Binary samples are not stretched to the largest value, as in DALI: masks keep their ids."""
    if form.plain:
        values = _plain_samples(data, form)
        if 0 < form.maximum < 255:
            values = values * 255 // form.maximum
    elif form.maximum:
        dtype = np.dtype("u1" if form.maximum < 256 else ">u2")
        values = np.frombuffer(data, dtype, form.samples, form.start).copy()
    else:
        packed = np.frombuffer(data, np.uint8, form.binary_size, form.start)
        values = np.unpackbits(packed.reshape(form.height, -1), axis=1, count=form.width)
    return values.reshape(form.height, form.width, form.channels)


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    form = _form(data)
    values = _values(data, form)
    if not form.maximum:
        return to_8_bits(values == 0, 1)
    return to_8_bits(values, 8 if form.maximum < 256 else 16)


def is_deep(data: memoryview) -> bool:
    return _form(data).maximum > 255


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    return DeepSamples(_values(data, _form(data)).astype(np.uint16), 16)
