"""BMP, in NumPy: imagecodecs reads neither run lengths nor the older headers."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from headrace._codecs.base import ANY_DATA, CodecError, Header, Pixels, blank, require
from headrace._codecs.colour import look_up, select

HEADER_SIZES = (12, 16, 40, 52, 56, 64, 108, 124)

_PLAIN, _RUNS_8, _RUNS_4, _FIELDS, _ALPHA_FIELDS = 0, 1, 2, 3, 6
_DEPTHS = {
    _PLAIN: (1, 2, 4, 8, 16, 24, 32),
    _RUNS_8: (8,),
    _RUNS_4: (4,),
    _FIELDS: (16, 24, 32),
    _ALPHA_FIELDS: (16, 32),
}


class _Form(NamedTuple):
    height: int
    width: int
    bits: int
    top_down: bool
    runs: bool
    start: int  # of the pixels
    masks: tuple[int, ...]  # red, green, blue and alpha, above 8 bits
    palette: tuple[bytes, ...]  # the red, green and blue of each index, up to 8 bits

    @property
    def stride(self) -> int:
        return (self.width * self.bits + 31) // 32 * 4

    @property
    def channels(self) -> int:
        if self.palette:
            return 1 if self.palette[0] == self.palette[1] == self.palette[2] else 3
        return 4 if self.bits == 32 else 3


def _form(data: memoryview) -> _Form:
    start, size = struct.unpack_from("<II", data, 10)
    width, height, bits = struct.unpack_from("<HH2xH" if size == 12 else "<ii2xH", data, 18)
    method, colours = struct.unpack_from("<I12xI", data, 30) if size >= 40 else (_PLAIN, 0)
    if bits not in _DEPTHS.get(method, ()):
        raise CodecError("unsupported", f"it is a BMP with {bits} bits and compression {method}")
    if width <= 0:
        raise CodecError("damaged", f"its header gives a width of {width}")
    end = 14 + size
    masks: tuple[int, ...]
    masks = (0x7C00, 0x3E0, 0x1F, 0) if bits == 16 else (0xFF0000, 0xFF00, 0xFF, 0)
    if method in (_FIELDS, _ALPHA_FIELDS):
        count = 4 if size >= 56 or method == _ALPHA_FIELDS else 3
        fields = (*struct.unpack_from(f"<{count}I", data, 54), 0)[:4]
        masks = fields if any(fields) else masks
        end = max(end, 54 + 4 * count)
    palette: tuple[bytes, ...] = ()
    if bits <= 8:
        step = 3 if size == 12 else 4
        colours = min(colours or 256, 1 << bits)
        if start > end:
            colours = min(colours, (start - end) // step)
        table = bytes(data[end : end + step * colours])
        end += step * colours
        require(data, end, "its palette")
        palette = (table[2::step], table[1::step], table[::step])
    runs = method in (_RUNS_8, _RUNS_4)
    return _Form(abs(height), width, bits, height < 0, runs, max(start, end), masks, palette)


def read_header(data: memoryview) -> Header:
    form = _form(data)
    if not form.runs:
        # Some writers do not pad the last row.
        last = (form.width * form.bits + 7) // 8
        require(data, form.start + (form.height - 1) * form.stride + last, "its pixels")
    return Header("bmp", form.height, form.width, form.channels, 1)


def _expand_runs(data: memoryview, form: _Form) -> Pixels:
    height, width = form.height, form.width
    out = bytearray(height * width)
    spread = [bytes((v >> 4, v & 15) if form.bits == 4 else (v,)) for v in range(256)]
    at, row, column = form.start, 0, 0
    while row < height and not (row == height - 1 and column >= width and at == len(data)):
        count, code = data[at], data[at + 1]
        at += 2
        if count:
            run = spread[code] * count
        elif code == 0:
            row, column = row + 1, 0
            continue
        elif code == 1:
            break
        elif code == 2:
            row, column, at = row + data[at + 1], column + data[at], at + 2
            continue
        else:
            count, size = code, (code * form.bits + 7) // 8
            require(data, at + size, "its pixels")
            run = b"".join([spread[value] for value in data[at : at + size]])
            at += size + size % 2
        run = run[: max(0, min(count, width - column))]
        out[row * width + column : row * width + column + len(run)] = run
        column += count
    return np.frombuffer(out, np.uint8).reshape(height, width)


def _rows(data: memoryview, form: _Form) -> Pixels:
    shape = (form.height, (form.width * form.bits + 7) // 8)
    return np.ndarray(shape, np.uint8, data, form.start, (form.stride, 1))


def _samples(data: memoryview, form: _Form) -> Pixels:
    """Return the rows from the top down: of indices, or of the bytes of colours."""
    rows = _expand_runs(data, form) if form.runs else _rows(data, form)
    rows = rows if form.top_down else rows[::-1]
    if form.bits < 8 and not form.runs:
        shifts = np.arange(8 - form.bits, -1, -form.bits, dtype=np.uint8)
        rows = np.right_shift(rows[..., None], shifts).reshape(form.height, -1)
        rows &= (1 << form.bits) - 1
    return rows[:, : form.width] if form.palette else rows


def indices(data: memoryview, header: Header) -> Pixels | None:
    form = _form(data)
    return _samples(data, form) if form.palette else None


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    form = _form(data)
    rows = _samples(data, form)
    if form.palette:
        planes = [np.frombuffer(plane, np.uint8) for plane in form.palette[: form.channels]]
        return look_up(np.stack(planes, axis=1), rows)

    pixels = rows.reshape(form.height, form.width, -1)
    if form.bits == 24:
        return select(pixels, (2, 1, 0))
    words = pixels.view(f"<u{form.bits // 8}")[..., 0]
    out = blank(form.height, form.width, form.channels if colour == ANY_DATA else 3)
    for channel, mask in enumerate(form.masks[: out.shape[2]]):
        if mask >> form.bits:
            raise CodecError("damaged", "a colour mask is wider than its pixels")
        # A field is moved to the top of the byte and not stretched, as in DALI.
        field, shift = words & mask, mask.bit_length() - 8
        out[..., channel] = field >> shift if shift >= 0 else field << -shift
    if out.shape[2] == 4 and not form.masks[3]:
        out[..., 3] = 255
    return out
