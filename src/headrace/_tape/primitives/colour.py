"""Maps from one pixel's values to its new ones."""

from __future__ import annotations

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


def colour_matrix(
    x: Batch, basis: Array, weights: Numbers, dtype: np.dtype[Any], layout: str
) -> Batch:
    parameters, tables = split(weights, layout)
    shape = x.shape if basis.shape[1:] == (1, 2) else (*x.shape[:-1], basis.shape[1])
    return record(ColourMatrix(basis, parameters), (x, *tables), Result(dtype, shape, layout))


def equalise(x: Batch, layout: str) -> Batch:
    return x.then(Equalise(layout.index("H")), layout=layout)
