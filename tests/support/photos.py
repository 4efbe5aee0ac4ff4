"""Photograph-like test images, and Pillow as their reference decoder."""

import io

import numpy as np
from PIL import Image


def picture(seed, height, width):
    """Smooth shapes with grain, so that blocks have short and long codes."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (6, 7, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    grain = rng.normal(0, 1, (height, width, 3)) * np.linspace(0, 25, width)[:, None]
    return np.clip(smooth + grain, 0, 255).astype(np.uint8)


def encode(pixels, kind="JPEG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def reference(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def write_folder(root, count, sizes=(60, 200)):
    rng = np.random.default_rng(count)
    for index in range(count):
        path = root / f"class{index * 3 // count}" / f"{index:04}.jpg"
        path.parent.mkdir(exist_ok=True, parents=True)
        pixels = picture(index, *rng.integers(*sizes, 2))
        path.write_bytes(encode(pixels, quality=90, subsampling=index % 3))
    return root
