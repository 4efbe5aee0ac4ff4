"""Random windows, numbers and noise, whose distributions must be DALI's."""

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


def _add(operator, *samples, **arguments):
    inputs = [[np.asarray(sample)] * DRAWS for sample in samples]
    note = ",".join(f"{x[0].dtype}{x[0].shape}" for x in inputs)
    TABLE.add(operator, *inputs, note=note, measure=_of_numbers, **arguments)


def _two(first, second):
    return Each([first, second] * (DRAWS // 2))


def _of_some_numbers(samples):
    numbers = np.array(samples, float).reshape(DRAWS, -1)
    return [*numbers.T[:: numbers.shape[1] // 7], numbers.sum(axis=1)]


_add("random.normal")
_add("random.normal", mean=3.0, stddev=0.5, shape=3, seed=4)
_add("random.normal", mean=_two(-2, 5), stddev=_two(1, 3), dtype=Named("FLOAT64"), shape=2)
_add("random.normal", np.zeros(2), mean=1.0, stddev=2.0, dtype=Named("UINT8"))
_add("normal_distribution", stddev=4.0, dtype=Named("INT32"))
_add("random.beta")
_add("random.beta", alpha=0.2, beta=0.3, shape=2, seed=4)
_add("random.beta", alpha=_two(2, 0.5), beta=_two(30, 4), dtype=Named("FLOAT64"))
_add("random.choice", np.int32(5), shape=2, seed=4)
_add("random.choice", np.uint8(3), np.zeros(2), p=[0.5, 0.0, 0.5])
_add("random.choice", np.float32([4, -1, 2.5]), p=[0.2, 0.7, 0.1])
_add("random.choice", np.int16([[1, 2], [30, 40]]), p=_two([0.1, 0.9], [0.5, 0.5]), shape=2)

_LEVELS = np.uint8([[0, 3, 40], [128, 250, 255]])
_add("noise.gaussian", _LEVELS, stddev=9.0, seed=4)
_add("noise.gaussian", np.float32([0, 7]), mean=_two(1, -1), stddev=_two(0.1, 2))
_add("noise.gaussian", np.int32([5, -1000]), mean=0.5)
_add("noise.shot", _LEVELS, seed=4)
_add("noise.shot", np.float32([-1, 0.2, 4.9, 5.1, 300, 1e5]), factor=0.5)
_add("noise.shot", np.int16([10, 900]), factor=_two(3, 0.1))
_add("noise.salt_and_pepper", _LEVELS, seed=4)
_add("noise.salt_and_pepper", _LEVELS, prob=0.6, salt_vs_pepper=0.2, per_channel=True)
_add("noise.salt_and_pepper", np.float32(_LEVELS), prob=_two(0.1, 1), layout="CW")
_add("noise.salt_and_pepper", np.int8([[5]]), prob=0.7)
_add("noise.salt_and_pepper", _LEVELS, prob=0.5, salt_val=_two(7, 9.7), pepper_val=2.0)
TABLE.add("noise.shot", [np.arange(256, dtype="uint8").repeat(2)] * DRAWS, measure=_of_some_numbers)
