"""Random windows, coins and uniform numbers, whose distributions must be DALI's."""

import numpy as np
from parity.data import encode
from parity.runner import Call, Each, Named
from parity.table import DRAWS, Table


def coordinates(height, width):
    """An image whose first two channels are each pixel's row and column."""
    rows, columns = np.indices((height, width), np.uint8)
    return np.dstack([rows, columns, np.zeros_like(rows)])


def _windows(height, width, **arguments):
    file = encode(coordinates(height, width), "BMP")
    return Call("decoders.image_random_crop", ([file] * DRAWS,), arguments)


def _numbers(name, **arguments):
    return Call(f"random.{name}", (), arguments, batch_size=DRAWS)


DISTRIBUTIONS = {
    "windows": _windows(30, 40),
    "windows of a tall image": _windows(60, 20),
    "windows of a strip": _windows(3, 100),
    "windows of a tiny image": _windows(2, 3),
    "windows in given ranges": _windows(
        40, 30, random_area=[0.3, 0.6], random_aspect_ratio=[0.3, 2.0], num_attempts=100
    ),
    "windows after one attempt": _windows(20, 50, random_area=[0.1, 0.45], num_attempts=1),
    "square windows": _windows(30, 40, random_aspect_ratio=1.0),
    "resized windows": Call(
        "random_resized_crop",
        ([coordinates(18, 24)] * DRAWS,),
        {"size": 25, "interp_type": Named("INTERP_NN")},
    ),
    "fair coin": _numbers("coin_flip"),
    "loaded coin": _numbers("coin_flip", probability=0.2, shape=2),
    "default range": _numbers("uniform"),
    "given range": _numbers("uniform", range=[2.0, 9.0], shape=2, dtype=Named("FLOAT64")),
    "own ranges": _numbers("uniform", range=Each([[0, 1], [5, 9]] * (DRAWS // 2))),
    "rounded range": _numbers("uniform", range=[-1.0, 2.0], dtype=Named("INT32")),
    "values": _numbers("uniform", values=[1.0, 1.0, 4.5, -3.0]),
}


def _of_windows(samples):
    corners = np.array([(*x[0, 0, :2], *x[-1, -1, :2]) for x in samples], float)
    top, left, bottom, right = corners.T
    height, width = bottom - top + 1, right - left + 1
    return [top, left, height, width, height * width, width / height]


def _of_numbers(samples):
    numbers = np.array(samples, float).reshape(DRAWS, -1)
    return [*numbers.T, numbers.sum(axis=1)]  # the sum shows dependence


TABLE = Table()
for name, call in DISTRIBUTIONS.items():
    TABLE.put(name, call, measure=_of_windows if call.inputs else _of_numbers)

TABLE.add("random.choice", [np.array(5, np.int32)] * DRAWS, shape=2, measure=_of_numbers)
TABLE.add(
    "random.choice", [np.float32([4, -1, 2.5])] * DRAWS, p=[0.2, 0.7, 0.1], measure=_of_numbers
)
