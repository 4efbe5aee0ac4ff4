"""Decoded pictures as interleaved 8-bit colour."""

from __future__ import annotations

import functools
import re
from typing import Any

import numpy as np

from headrace import _native
from headrace._codecs.base import Pixels
from headrace._codecs.video.container import faults, library

_BT601 = 0.299, 0.114
# The shares of red and blue in luma, by the matrix's number in H.273. 2 is "not stated".
_SHARES = {
    1: (0.2126, 0.0722),
    2: _BT601,
    4: (0.30, 0.11),
    5: _BT601,
    6: _BT601,
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
_FULL_RANGE = 2


@functools.cache
def _recipe(
    form: str, space: int, levels: int, ycbcr: bool
) -> tuple[tuple[bool, bool, bool], list[list[float]]] | None:
    """The native conversion's arguments, for the usual planar formats."""
    parts = re.fullmatch(r"yuv(j|a?)4(20|22|44)p(?:(10|12)le)?", form)
    if not parts or space not in _SHARES:
        return None
    scale = 1 << int(parts[3] or 8) - 8
    if ycbcr:
        weights, zero = np.eye(3) / scale, np.zeros(3)
    else:
        red, blue = _SHARES[space]
        green = 1 - red - blue
        r, b = 2 * (1 - red), 2 * (1 - blue)
        weights = np.array([[1, 0, r], [1, -b * blue / green, -r * red / green], [1, b, 0]])
        full = levels == _FULL_RANGE or parts[1] == "j"
        weights *= 255 / (256 * scale - 1 if full else np.array([219, 224, 224]) * scale)
        zero = np.array([0 if full else 16, 128, 128]) * scale
    matrix = np.column_stack([weights, 0.5 - (weights * zero).sum(1)])
    return (parts[2] == "20", parts[2] != "44", scale > 1), matrix.tolist()


class Converter:
    """For one thread at a time."""

    def __init__(self, ycbcr: bool) -> None:
        reformatter = library().video.reformatter
        self._ycbcr = ycbcr
        self._scaler = reformatter.VideoReformatter()
        flags = reformatter.Interpolation
        self._flags = flags.BILINEAR | flags.FULL_CHR_H_INT | flags.ACCURATE_RND

    def write(self, picture: Any, out: Pixels) -> None:
        """A picture of another size, as adaptive streams have them, is scaled to fit."""
        recipe = _recipe(picture.format.name, picture.colorspace, picture.color_range, self._ycbcr)
        planes = picture.planes[:3]
        strides = [plane.line_size for plane in planes]
        size = picture.height, picture.width
        # FFmpeg stretches chroma over an odd size, and DALI's pixels are FFmpeg's.
        if not recipe or size != out.shape[:2] or (size[0] | size[1]) & 1 or min(strides) < 0:
            out[...] = self._scaled(picture, *out.shape[:2])
            return
        made = out if out.flags.c_contiguous else np.empty(out.shape, np.uint8)
        _native.interleave_video(planes[0], planes[1], planes[2], strides, *recipe, made)
        if made is not out:
            out.view("V3")[...] = made.view("V3")  # whole pixels move faster

    def _scaled(self, picture: Any, height: int, width: int) -> Any:
        form = "yuv444p" if self._ycbcr else "rgb24"
        with faults("convert its colours"):
            made = self._scaler.reformat(
                picture, width, height, form, interpolation=self._flags, threads=1
            )
        return np.moveaxis(made.to_ndarray(), 0, 2) if self._ycbcr else made.to_ndarray()


def turned(frames: Pixels, orientation: int) -> Pixels:
    """A view of upright `frames`, in layout FHWC, as the file stores them."""
    if orientation in (2, 3, 6, 7):
        frames = frames[:, :, ::-1]
    if orientation in (3, 4, 7, 8):
        frames = frames[:, ::-1]
    return frames.swapaxes(1, 2) if orientation > 4 else frames
