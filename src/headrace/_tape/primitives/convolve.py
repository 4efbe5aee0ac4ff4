"""Weighted sums of neighbours along up to three consecutive axes.

Sums are in float32, then rounded and saturated. From uint8 to uint8 a back end may use integers
instead, where the result stays within one level.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._tape.batch import Batch, Primitive, Result, record
from headrace._tape.primitives.per_frame import Numbers, Parameters, split

MAX_WINDOW = 2**20 + 1


class Window(enum.IntEnum):
    """The symmetric weights along one axis. Their number is odd."""

    GAUSSIAN = 0  # they add up to 1
    BINOMIAL = 1  # a row of Pascal's triangle
    CURVATURE = 2  # (1, -2, 1), convolved with such a row


class Border(enum.IntEnum):
    """What lies beyond the ends of `abcd`."""

    REFLECT_101 = 0  # cb|abcd|cb
    REFLECT_1001 = 1  # ba|abcd|dc
    WRAP = 2
    CLAMP = 3
    CONSTANT = 4


@dataclass(slots=True)
class Convolve(Primitive):
    """A sum of separable terms, each with a window for every axis. The border is REFLECT_101.

    For each term, `parameters` has a factor, then each window's size and standard deviation.
    """

    first_axis: int
    terms: tuple[tuple[Window, ...], ...]
    parameters: Parameters


@dataclass(slots=True)
class Correlate(Primitive):
    """Any float32 kernel, which is the second input. The third is the CONSTANT border's value.

    Either may have a leading axis more, with one entry or one for each index of `frame_axis`.
    `anchor` is the element of the kernel that lies on the input pixel with the output's index.
    """

    first_axis: int
    axes: int
    border: Border
    frame_axis: int
    anchor: Parameters


def convolve(
    x: Batch,
    first_axis: int,
    terms: Sequence[tuple[Window, ...]],
    numbers: Numbers,
    dtype: np.dtype[Any],
) -> Batch:
    parameters, tables = split(numbers, x.layout)
    op = Convolve(first_axis, tuple(terms), parameters)
    return record(op, (x, *tables), Result(dtype, x.shape, x.layout))


def correlate(
    x: Batch,
    kernel: Batch,
    fill: Batch,
    axes: range,
    border: Border,
    anchor: Numbers,
    result: Result,
) -> Batch:
    """`result` is no larger than the input along `axes`, and equal to it along the others."""
    parameters, tables = split(anchor, x.layout)
    op = Correlate(axes.start, len(axes), border, x.layout.find("F"), parameters)
    return record(op, (x, kernel, fill, *tables), result)
