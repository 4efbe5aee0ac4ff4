"""Conversions of depth and colour, with DALI's formulas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import ANY_DATA, BGR, GRAY, RGB, Pixels

# Weights of red, green and blue, then an offset, over 2**15. DALI's rounding varies by format.
_GREY = (9798, 19235, 3735, 16384)
_GREY_BY_FORMAT = {"png": (9797, 19234, 3737, 0)} | dict.fromkeys(
    ("bmp", "pnm", "tiff"), (9798, 19234, 3736, 16384)
)
LUMA = (0.299, 0.587, 0.114)
# BT.601 in studio range: the weights of red, green and blue, the span in 255ths, and the offset.
STUDIO = (
    (LUMA, 219, 16),
    ((-0.299 / 1.772, -0.587 / 1.772, 0.5), 224, 128),
    ((0.5, -0.587 / 1.402, -0.114 / 1.402), 224, 128),
)
_YCBCR = [  # over 2**22
    (*(round(weight * span / 255 * 2**22) for weight in weights), int((offset + 0.5) * 2**22))
    for weights, span, offset in STUDIO
]
_BAND_PIXELS = 1 << 18


def convert(pixels: Pixels, colour: int, format: str) -> Pixels:
    """Convert grey or RGB, with or without further channels, which only ANY_DATA keeps."""
    if colour == ANY_DATA:
        return np.ascontiguousarray(pixels)
    grey = pixels.shape[2] < 3
    if colour in (RGB, BGR):
        return select(pixels, (0, 0, 0) if grey else (0, 1, 2) if colour == RGB else (2, 1, 0))
    if colour == GRAY:
        if grey:
            return select(pixels, (0,))
        return _mix(pixels, [_GREY_BY_FORMAT.get(format, _GREY)], 15)
    if grey:
        levels = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
        return look_up(_mix(levels, _YCBCR, 22)[0], pixels[..., 0])
    return _mix(pixels, _YCBCR, 22)


def select(pixels: NDArray[Any], channels: Sequence[int]) -> NDArray[Any]:
    """Return the given channels as a contiguous array, copying only if need be."""
    if tuple(channels) == tuple(range(pixels.shape[2])):
        return np.ascontiguousarray(pixels)
    out = np.empty((*pixels.shape[:2], len(channels)), pixels.dtype)
    # NumPy copies whole planes several times quicker than rows of three bytes.
    for to, source in enumerate(channels):
        out[..., to] = pixels[..., source]
    return out


def look_up(palette: Pixels, indices: NDArray[Any]) -> Pixels:
    """Replace indices by the palette's rows. An index past its end is black."""
    table = np.zeros((256**indices.itemsize, palette.shape[1]), np.uint8)
    table[: len(palette)] = palette[: len(table)]
    out = np.empty((*indices.shape, palette.shape[1]), np.uint8)
    for band in _bands(out):
        table.take(indices[band], axis=0, out=out[band], mode="clip")
    return out


def to_8_bits(samples: NDArray[Any], bits: int) -> Pixels:
    """Keep the top eight bits of deeper samples, and stretch shallower ones to 0-255."""
    if bits > 8:
        samples = samples >> (bits - 8)
    elif bits < 8:
        samples = samples.astype(np.uint16) * 255 // (2**bits - 1)
    return samples.astype(np.uint8, copy=False)


def cmyk_to_rgb(cmyk: Pixels, *, inverted: bool = False) -> Pixels:
    """Convert without a colour profile, as Pillow does. `inverted` samples are 0 for full ink."""
    out = np.empty((*cmyk.shape[:2], 3), np.uint8)
    for band in _bands(out):
        light = cmyk[band] if inverted else ~cmyk[band]
        key = light[..., 3].astype(np.uint16)
        for channel in range(3):
            out[band, :, channel] = (light[..., channel] * key + 127) // 255
    return out


def linear_grey(pixels: Pixels, gamma: float) -> Pixels:
    """Weigh RGB in linear light, as DALI does for a PNG that states its gamma."""
    levels = np.arange(256) / 255
    linear, encoded = (np.rint(255 * levels**g).astype(np.uint8) for g in (1 / gamma, gamma))
    grey = encoded[_mix(linear[pixels], [(*_GREY_BY_FORMAT["png"][:3], 16384)], 15)]
    red, green, blue = (pixels[..., channel, None] for channel in range(3))
    return np.where((red == green) & (red == blue), red, grey)


def _mix(pixels: Pixels, matrix: Sequence[Sequence[int]], shift: int) -> Pixels:
    out = np.empty((*pixels.shape[:2], len(matrix)), np.uint8)
    bands = _bands(out)
    sums, terms = np.empty((2, *out[bands[0]].shape[:2]), np.int32)
    for band in bands:
        total, term = sums[: len(out[band])], terms[: len(out[band])]
        for channel, (*weights, offset) in enumerate(matrix):
            total.fill(offset)
            for source, weight in enumerate(weights):
                total += np.multiply(pixels[band, :, source], weight, out=term, dtype=np.int32)
            np.right_shift(total, shift, out=out[band, :, channel], casting="unsafe")
    return out


def _bands(image: Pixels) -> list[slice]:
    """Split the rows, so that wide temporaries stay small."""
    rows = max(1, _BAND_PIXELS // image.shape[1])
    return [slice(top, top + rows) for top in range(0, len(image), rows)]
