"""Finds the images in a batch, and makes some of them fit to be shown."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._tape.batch import Array
from headrace.feed import _nests
from headrace.feed._frameworks import framework_of, shape_of, to_host

_CHANNELS = 1, 3, 4
_LEAST_SIDE = 8  # below this, an array is more likely a table of boxes than a picture
_MOST_SIDE = 256


def _is_image(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3:
        return False
    last = shape[2] in _CHANNELS and min(shape[:2]) >= _LEAST_SIDE
    return last or (shape[0] in _CHANNELS and min(shape[1:]) >= _LEAST_SIDE)


def _first_samples(leaf: Any, count: int) -> list[Array]:
    if hasattr(leaf, "is_dense_tensor"):
        shapes = leaf.shape()[:count]
        images = all(_is_image(tuple(shape)) for shape in shapes)
        return [to_host(leaf[row]) for row in range(len(shapes))] if images else []
    if not _is_image(shape_of(leaf)[1:]):
        return []
    # Our own tensors cannot be sliced.
    return list(to_host(leaf)[:count] if hasattr(leaf, "as_cpu") else to_host(leaf[:count]))


def images_in(batch: Any, count: int) -> list[Array]:
    """From the first batch of HWC or CHW images in the nest, or else from its single images."""
    leaves = [leaf for leaf in _nests.named(batch).values() if framework_of(leaf)]
    found = next(filter(None, (_first_samples(leaf, count) for leaf in leaves)), [])
    if not found:
        singles = [
            x for x in leaves if not hasattr(x, "is_dense_tensor") and _is_image(shape_of(x))
        ]
        found = list(map(to_host, singles[:count]))
    return [_shown(image) for image in found]


def _shown(image: Array) -> Array:
    """HWC uint8, thinned out if large. Other types are stretched over the range that they use."""
    if image.shape[2] not in _CHANNELS:
        image = image.transpose(1, 2, 0)
    step = -(-max(image.shape[:2]) // _MOST_SIDE)
    image = image[::step, ::step]
    if image.dtype == np.uint8:
        return image
    values = image.astype(np.float64)
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    scaled = (np.nan_to_num(values, nan=least).clip(least, most) - least) / (most - least or 1)
    shown: Array = np.rint(scaled * 255).astype(np.uint8)
    return shown
