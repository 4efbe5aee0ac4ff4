"""Small inputs for the tables."""

import io

import numpy as np
from parity.runner import Each, Named
from PIL import Image

# No two extents are equal, so that swapped axes show.
EXTENTS = {"F": (3, 4, 3), "D": (5, 4, 6), "H": (9, 12, 7), "W": (11, 8, 13), "C": (3, 3, 3)}
SMALL = {"F": (2, 3), "D": (3, 4), "H": (4, 6), "W": (6, 5), "C": (2, 2)}
FILTERS = ("NN", "LINEAR", "CUBIC", "LANCZOS3", "TRIANGULAR", "GAUSSIAN")
FLOAT, FLOAT16, UINT8 = Named("FLOAT"), Named("FLOAT16"), Named("UINT8")


def noise(shape, dtype="uint8", seed=0):
    # RandomState's streams are frozen, which the recorded results rely on.
    values = np.random.RandomState(seed).randint(0, 256, shape)
    if dtype in ("uint16", "int16"):
        values *= 257
    return (values * 1.25 - 30 if "float" in dtype else values).astype(dtype)


def samples(layout="HWC", dtype="uint8"):
    extents = EXTENTS if len(layout) == 3 else SMALL
    shapes = zip(*(extents[axis] for axis in layout), strict=True)
    return [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def encode(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


def flags(*values):
    return Each(values, "int32")
