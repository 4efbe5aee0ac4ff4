"""Writing images out, to look at them."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np

from headrace._errors import ArgumentError, DataError
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch


@operator("dump_image", stateful=True)
def dump_image(
    ctx: Context, images: Batch, /, *, suffix: str = "", input_layout: Literal["HWC", "CHW"] = "HWC"
) -> Batch:
    """Write each image to `ROW-SUFFIX-0.ppm` in the current folder, and pass it on unchanged.

    ROW is the image's place in its batch, so each batch overwrites the files of the one before.
    Images are uint8, with one channel or three. The files are binary PGM or PPM.
    """
    if images.dtype != np.uint8 or images.ndim != 3:
        raise ArgumentError(
            f"the input is {images.ndim}-D {images.dtype}. Pass uint8 images with three axes."
        )
    if "/" in suffix or "\0" in suffix:
        raise ArgumentError(f"`suffix` is {suffix!r}, which cannot be part of a file's name.")
    channels = images.shape[input_layout.index("C")]
    ctx.reject(
        xp.both(channels != 1, channels != 3),
        lambda row: (
            f"as {input_layout}, the image has {xp.at(channels, row)} channels, and a file holds 1 "
            "or 3. Check `input_layout`."
        ),
    )
    samples = ctx.demand(images)

    def write(row: int) -> None:
        image = samples[row] if input_layout == "HWC" else samples[row].transpose(1, 2, 0)
        height, width, depth = image.shape
        path = Path(f"{row}-{suffix}-0.ppm")
        try:
            with path.open("wb") as file:
                file.write(f"P{5 if depth == 1 else 6}\n{width} {height}\n255\n".encode())
                file.write(np.ascontiguousarray(image).reshape(-1).data)
        except OSError as error:
            raise DataError(
                f"{path} cannot be written ({error.strerror}). Run in a folder that allows it."
            ) from None

    ctx.take_turn()
    ctx.each(write)
    return images
