"""Turns a sample's arrays into pictures: float HWC arrays, from 0 to 1."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Callable, Sequence

import numpy as np

from headrace._tape.batch import Array
from headrace.cli._canvas import Color

_IMAGENET_MEAN, _IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_HEAT = [(0, 0, 0.02), (0.3, 0.07, 0.45), (0.7, 0.2, 0.45), (0.98, 0.55, 0.35), (1, 1, 0.75)]
_DECIBELS = 80
_WINDOW = 512


def colour_of(label: int) -> Color:
    return colorsys.hsv_to_rgb(label * 0.381966 % 1, 0.85, 1)  # the golden angle keeps them apart


def fitted(image: Array, height: int, width: int) -> tuple[int, int]:
    scale = min(height / image.shape[0], width / image.shape[1])
    return max(round(image.shape[0] * scale), 1), max(round(image.shape[1] * scale), 1)


def nearest(image: Array, size: Sequence[int]) -> Array:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(image.shape, size, strict=False)
    )
    chosen: Array = image[rows[:, None], columns]
    return chosen


def resized(image: Array, size: Sequence[int]) -> Array:
    """Averages where it shrinks. Where it enlarges, pixels stay sharp so that they can be told."""
    for axis, new in enumerate(size):
        old = image.shape[axis]
        starts = np.arange(new) * old // new
        counts = np.maximum(np.diff(starts, append=old), 1)
        sums = np.add.reduceat(image, starts, axis, np.float32)
        image = sums / np.expand_dims(counts, [x for x in range(image.ndim) if x != axis])
    return image


def levels_of(images: Sequence[Array]) -> Callable[[Array], Array]:
    """What takes these channel-last images to RGB from 0 to 1, with any normalisation undone."""
    values = np.concatenate([x.ravel()[:: max(x.size // 9973, 1) | 1] for x in images])
    values = values[np.isfinite(values)].astype(np.float64) if values.size else values
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    shift: Array | float = 0.0
    scale: Array | float
    if images[0].dtype == np.uint8 or (low >= -32 and 32 < high <= 288):  # filters overshoot
        scale = 1 / 255
    elif low >= -0.125 and 0.25 < high <= 1.125:
        scale = 1.0
    elif low >= -1.01 and 0.25 < high <= 1.01:
        scale = shift = 0.5
    elif -2.13 <= low < -1 and high <= 2.65 and images[0].shape[-1] >= 3:
        scale, shift = _IMAGENET_STD, _IMAGENET_MEAN
    else:
        low, high = np.percentile(values, (0.5, 99.5)).tolist() if values.size else (low, high)
        scale = 1 / (high - low or 1)
        shift = -low * scale

    def levels(image: Array) -> Array:
        rgb = image[..., :3] if image.shape[-1] >= 3 else image[..., [0, 0, 0]]
        shown: Array = np.nan_to_num(rgb * scale + shift).clip(0, 1)
        return shown

    return levels


def tinted(picture: Array, mask: Array) -> Array:
    """Each label but 0 gets its colour, and a solid rim."""
    mask = nearest(mask, picture.shape[:2]).astype(np.int64)
    labels, places = np.unique(mask, return_inverse=True)
    colours = np.array([colour_of(label) for label in labels.tolist()])[places.reshape(mask.shape)]
    around = np.pad(mask, 1, mode="edge")
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    share = (mask != 0) * np.where(np.any([side != mask for side in sides], axis=0), 1, 0.45)
    blended: Array = picture + (colours - picture) * share[..., None]
    return blended


def heat_map(spectrum: Array, size: Sequence[int]) -> Array:
    """Frequency goes up, and time to the right. Powers are shown in decibels."""
    values = np.nan_to_num(spectrum.astype(np.float64), posinf=0, neginf=0)
    if values.min() >= 0 and values.max() > 50 * np.median(values):
        values = 10 * np.log10(np.maximum(values, values.max() * 10 ** (-_DECIBELS / 10)))
    unit = resized((values - values.min()) / (np.ptp(values) or 1), size)[::-1]
    stops = np.linspace(0, 1, len(_HEAT))
    return np.stack([np.interp(unit, stops, part) for part in zip(*_HEAT, strict=True)], axis=-1)


def sound(samples: Array, size: Sequence[int]) -> Array:
    """The waveform, above its spectrogram."""
    height, width = size
    mono = np.nan_to_num(samples.reshape(len(samples), -1).mean(axis=1, dtype=np.float32))
    mono /= np.abs(mono).max() or 1
    starts = np.arange(width) * len(mono) // width
    lows, highs = np.minimum.reduceat(mono, starts), np.maximum.reduceat(mono, starts)
    band = height // 4
    heights = np.linspace(1, -1, band)[:, None]
    inside = (heights >= lows - 1 / band) & (heights <= highs + 1 / band)
    wave = np.where(inside[..., None], (0.45, 0.8, 1.0), (0.05, 0.05, 0.08))
    frames = np.pad(mono, _WINDOW // 2)[starts[:, None] + np.arange(_WINDOW)]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW))) ** 2
    decibels = 10 * np.log10(np.maximum(power / (power.max() or 1), 10 ** (-_DECIBELS / 10)))
    return np.concatenate([wave, heat_map(decibels.T, (height - band, width))])


def spread(count: int, most: int) -> list[int]:
    """Up to `most` of `count` frames, from the first to the last."""
    return [math.floor(x + 0.5) for x in np.linspace(0, count - 1, min(count, most))]
