"""Conversions of colour and range for images of more than 8 bits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import ANY_DATA, BGR, GRAY, RGB, DeepSamples
from headrace._codecs.colour import LUMA, STUDIO, select


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white."""
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def convert(samples: DeepSamples, colour: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return a contiguous image of `dtype` in `colour`, which is a DALIImageType."""
    values, bits, ink = samples
    white = 1 if values.dtype.kind == "f" else 2**bits - 1
    # Float32 has 8 bits to spare beside 16, and is twice as quick.
    wide = bits > 16 and values.dtype != np.float32
    work = np.float64 if wide or (dtype.itemsize > 2 and dtype != np.float32) else np.float32
    with np.errstate(all="ignore"):  # floats may be NaN or infinite
        if ink and colour != ANY_DATA:
            light: NDArray[Any] = white - values.astype(work)
            values = light[..., :3] * (light[..., 3:4] / white)
        values = _in_colour(values, colour, work, white, dtype)
        if values.dtype == dtype and white == full_scale(dtype):
            return np.ascontiguousarray(values)
        scaled = np.multiply(values, full_scale(dtype) / white, dtype=work, order="C")
        if dtype.kind != "f":
            scaled += 0.5
            # Unlike clip, these take NaN to 0.
            np.fmin(np.fmax(scaled, 0, out=scaled), full_scale(dtype), out=scaled)
        result: NDArray[Any] = scaled.astype(dtype, copy=False)
        return result


def _in_colour(
    values: NDArray[Any], colour: int, work: Any, white: int, dtype: np.dtype[Any]
) -> NDArray[Any]:
    grey = values.shape[2] < 3
    if colour == ANY_DATA:
        return values
    if colour in (RGB, BGR):
        return select(values, (0, 0, 0) if grey else (0, 1, 2) if colour == RGB else (2, 1, 0))
    if colour == GRAY and grey:
        return values[..., :1]
    planes = [values[..., 0 if grey else channel].astype(work) for channel in range(3)]

    def mix(weights: tuple[float, ...], span: float) -> Any:
        return sum(plane * (weight * span) for plane, weight in zip(planes, weights, strict=True))

    if colour == GRAY:
        return np.stack([mix(LUMA, 1)], axis=2)
    levels = 255 if dtype == np.uint8 else 256
    return np.stack(
        [mix(weights, span / 255) + white * offset / levels for weights, span, offset in STUDIO],
        axis=2,
    )
