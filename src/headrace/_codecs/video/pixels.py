"""Decoded pictures as interleaved 8-bit colour."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._codecs.base import Pixels
from headrace._codecs.video.container import faults, library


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
        height, width, _ = out.shape
        form = "yuv444p" if self._ycbcr else "rgb24"
        with faults("convert its colours"):
            made = self._scaler.reformat(
                picture, width, height, form, interpolation=self._flags, threads=1
            )
        array = made.to_ndarray()
        out[...] = np.moveaxis(array, 0, 2) if self._ycbcr else array


def turned(frames: Pixels, orientation: int) -> Pixels:
    """A view of upright `frames`, in layout FHWC, as the file stores them."""
    if orientation in (2, 3, 6, 7):
        frames = frames[:, :, ::-1]
    if orientation in (3, 4, 7, 8):
        frames = frames[:, ::-1]
    return frames.swapaxes(1, 2) if orientation > 4 else frames
