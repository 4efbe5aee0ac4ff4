"""Maps from one pixel's values to its new ones."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._tape.batch import Array, Batch, Primitive, Result, record
from headrace._tape.primitives.per_frame import Numbers, Parameters, split
from headrace._tape.xp import Column


@dataclass(slots=True)
class ColourMatrix(Primitive):
    """An affine map of the last axis, in float32, rounded and saturated to the type.

    The matrix is the sum of `weights[k] * basis[k]`, so that planning handles a few columns rather
    than twelve. It has a row for each of up to three output channels: a factor for each input
    channel, then an offset. One that is 1x2 applies to every element, whatever the shape.
    """

    basis: Array  # float64
    weights: Parameters


@dataclass(slots=True)
class Equalise(Primitive):
    """Maps each uint8 plane of the two axes from `first_axis` by a curve from its histogram.

    `method` 0 flattens the histogram, and 1 stretches it to [0, 255]; a plane of one level stays.
    2 scales by `factor` about the image's mean: that of its luma, if it has three channels.
    """

    first_axis: int
    method: Column = 0
    factor: Column = 1.0


class Touch(enum.IntEnum):
    """A step of `Retouch`, and what its value means."""

    NONE = 0
    BRIGHTNESS = 1  # a factor on the distance from black
    CONTRAST = 2  # on that from the image's mean luma
    SATURATION = 3  # on that from the pixel's luma
    STEPPED_HUE = 4  # turns, from -1 to 1, by way of HSV in bytes
    HUE = 5  # the same in floats, as torchvision does it to tensors
    SHARPNESS = 6  # a factor on the distance from a smoothed image
    POSTERISE = 7  # the bits to keep
    SOLARISE = 8  # the first level to invert
    STRETCH = 9  # each channel, to [0, 255]
    EQUALISE = 10


@dataclass(slots=True)
class Retouch(Primitive):
    """Pillow's changes of colour and tone, to its bits, on uint8 HWC images of 1 or 3 channels.

    Each step is a `Touch` and its value, and both may differ from sample to sample.
    """

    steps: Sequence[tuple[Column, Column]]


def colour_matrix(
    x: Batch, basis: Array, weights: Numbers, dtype: np.dtype[Any], layout: str
) -> Batch:
    parameters, tables = split(weights, layout)
    shape = x.shape if basis.shape[1:] == (1, 2) else (*x.shape[:-1], basis.shape[1])
    return record(ColourMatrix(basis, parameters), (x, *tables), Result(dtype, shape, layout))


def equalise(x: Batch, layout: str) -> Batch:
    return x.then(Equalise(layout.index("H")), layout=layout)
