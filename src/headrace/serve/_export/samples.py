"""Made-up samples, of several sizes and with detail everywhere, so that a misplaced pixel shows."""

from __future__ import annotations

import io
import wave
from typing import Any

import numpy as np

from headrace._tape.batch import Array

_SIZES = (375, 500), (517, 333), (640, 640)


def _pixels(shape: tuple[int, ...], seed: int) -> Array:
    rng = np.random.default_rng(seed)
    waves = (
        np.sin(x * rng.uniform(0.02, 2 if x.size < 9 else 0.1) + seed)
        for x in np.ogrid[tuple(map(slice, shape))]
    )
    return np.clip(128 + 50 * sum(waves) + rng.normal(0, 20, shape), 0, 255).astype(np.uint8)


def pictures(scale: int) -> list[Array]:
    import imagecodecs

    images = (_pixels((h * scale, w * scale, 3), h) for h, w in _SIZES)
    return [np.frombuffer(imagecodecs.jpeg8_encode(x, 90), np.uint8) for x in images]


def _signal(length: int) -> Array:
    sweep: Array = np.sin(np.linspace(0, 1, length) ** 2 * length / 2) / 2
    sweep += np.random.default_rng(length).normal(0, 0.1, length).clip(-0.4, 0.4)
    return sweep


def sounds(rate: int, scale: int) -> list[Array]:
    files = []
    for seconds in (1, 1.37):
        with wave.open(data := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((_signal(int(rate * seconds * scale)) * 32767).astype("<i2").tobytes())
        files.append(np.frombuffer(data.getvalue(), np.uint8))
    return files


def tensors(dtype: np.dtype[Any], layout: str, scale: int) -> list[Array]:
    """An axis with no letter is `?`."""
    layout = {"?": "t", "??": "HW", "???": "HWC"}.get(layout, layout)
    samples = []
    for i, (height, width) in enumerate(_SIZES):
        extents = {"H": height * scale, "W": width * scale, "C": 3, "t": 16000 * scale + 999 * i}
        shape = tuple(extents.get(x, 5 + i) for x in layout)
        if not shape:
            values = np.array(i % 2)
        elif layout == "t" and dtype.kind == "f":
            values = _signal(shape[0])
        else:
            values = _pixels(shape, i) % 2 if dtype.kind == "b" else _pixels(shape, i)
        samples.append(values.astype(dtype))
    return samples
