"""Pictures as a model's input, and the other way."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import ArgumentError, DataError
from headrace._extras import need
from headrace.model._core.tensors import Array
from headrace.model._core.types import DTYPES, Dim, Type, is_float

SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".avif",
    ".ppm",
    ".pgm",
}
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's
SIDE = 224


class Layout(NamedTuple):
    """Where an image's axes are in a tensor."""

    batched: bool
    channels_first: bool
    channels: int
    size: tuple[Dim, Dim]


def layout_of(shape: Sequence[Dim] | None) -> Layout | None:
    if shape is None or len(shape) not in (3, 4):
        return None
    first, *middle, last = shape[-3:]
    for channels in (3, 1, 4):
        if first == channels:
            return Layout(len(shape) == 4, True, channels, (middle[0], last))
        if last == channels:
            return Layout(len(shape) == 4, False, channels, (first, middle[0]))
    return (
        None
        if isinstance(first, int) or len(shape) == 3
        else Layout(True, True, 3, (middle[0], last))
    )


def pillow() -> Any:
    return need("PIL.Image", "Reading and writing pictures", "pillow")


def read(
    paths: Sequence[Path],
    name: str,
    type_: Type,
    mean: Sequence[float] | None,
    std: Sequence[float] | None,
    bgr: bool,
) -> Array:
    """Each picture is scaled to cover the input, and its centre is cut out."""
    layout = layout_of(type_.shape)
    if layout is None or type_.dtype is None:
        raise ArgumentError(f"The input {name!r} is {type_}, which is no image. Give it an array.")
    height, width = (x if isinstance(x, int) else SIDE for x in layout.size)
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[layout.channels]
    batch = np.stack([_one(x, mode, (width, height)) for x in paths]).astype(np.float32)
    batch = batch.reshape(len(paths), height, width, layout.channels)
    if bgr and layout.channels >= 3:
        batch[..., :3] = batch[..., 2::-1].copy()
    if mean is None and std is None and is_float(type_.dtype):
        step = -1 if bgr else 1
        mean, std = (MEAN[::step], STD[::step]) if layout.channels == 3 else ((0,), (255,))
    for values in (mean, std):
        if values is not None and np.size(values) not in (1, layout.channels):
            raise ArgumentError(f"`mean` and `std` take 1 or {layout.channels} numbers: {values}")
    batch -= np.asarray(0 if mean is None else mean)
    batch /= np.asarray(1 if std is None else std)
    batch = batch.transpose(0, 3, 1, 2) if layout.channels_first else batch
    return np.ascontiguousarray(batch if layout.batched else batch[0], DTYPES[type_.dtype])


def _one(path: Path, mode: str, size: tuple[int, int]) -> Array:
    library, operations = pillow(), need("PIL.ImageOps", "Reading pictures", "pillow")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with library.open(path) as opened:
                image = operations.exif_transpose(opened)
            if image.mode.startswith("I;16"):
                image = library.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.asarray(operations.fit(image.convert(mode), size, library.BILINEAR))
    except (OSError, ValueError, SyntaxError, library.DecompressionBombError) as error:
        message = f"{str(path)!r} cannot be read as a picture: {error}. Give another file."
        raise DataError(message, str(path), str(error)) from None
