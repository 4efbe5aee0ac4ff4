"""Images or volumes, sampled at coordinates from a matrix, a formula or a map.

Coordinates are (x, y) or (x, y, z), and the first pixel spans 0 to 1. A mapping says where in the
input each output pixel comes from. One that has inputs has them once for the sample, or once for
each index of its first axis.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from headrace._enums import DALIInterpType
from headrace._tape import primitives
from headrace._tape.batch import Batch, Primitive, Result, record
from headrace._tape.xp import Column

_FLOAT32 = np.dtype(np.float32)
_limits = functools.cache(np.iinfo)


class Affine(NamedTuple):
    """An n x (n + 1) matrix, or its inverse, applied to the centres of the output's pixels."""

    invert: bool
    matrix: Sequence[Column] = ()  # row by row; if empty, it is the second input


class Waves(NamedTuple):
    """The corner of each pixel, moved across by a sine of its row and down by a cosine of its
    column."""

    amplitude_x: float
    frequency_x: float
    phase_x: float
    amplitude_y: float
    frequency_y: float
    phase_y: float


class Bulge(NamedTuple):
    """Offsets from the middle, scaled by their length over half the longer side, rounded down."""


class Jitter(NamedTuple):
    """Pixels at one of `degree` random offsets from `-(degree // 2)` on, but inside the image."""

    degree: int
    key: int


class Maps(NamedTuple):
    """The second and third inputs, plus `shift`, are each pixel's x and y."""

    shift: float


class Grid(NamedTuple):
    """Each pixel itself, or a point outside where both coordinates of its corner, turned and less
    the shift, are under `side` modulo `tile`."""

    cos: Column
    sin: Column
    shift_x: Column
    shift_y: Column
    tile: Column
    side: Column


Mapping: TypeAlias = Affine | Waves | Bulge | Jitter | Maps | Grid


@dataclass(slots=True)
class Warp(Primitive):
    """Works on `axes` consecutive axes. Filtered results are rounded and saturated to the type."""

    first_axis: int
    axes: int
    mapping: Mapping
    filter: DALIInterpType  # nearest or linear, and for images cubic or Lanczos too
    fill: float | None  # what lies outside, or None to repeat the border
    mask: Column  # samples where it is false are copied
    # For an affine map of images with no `fill`, a value for each channel. Pixels whose centres
    # come from outside get it, and are not blended with the image: Pillow's rule.
    backdrop: tuple[float, ...] = ()


def warp(
    x: Batch,
    first_axis: int,
    size: Sequence[Column],
    mapping: Mapping,
    *operands: Batch,
    filter: DALIInterpType,
    fill: float | None,
    layout: str,
    dtype: np.dtype[Any] | None = None,
    mask: Column = True,
    backdrop: tuple[float, ...] = (),
) -> Batch:
    dtype = x.dtype if dtype is None else dtype
    if fill is not None and dtype.kind in "iu":
        limits = _limits(dtype)
        fill = min(max(fill, limits.min), limits.max) if fill == fill else 0.0
    computed = dtype
    if filter == DALIInterpType.INTERP_NN:
        x = primitives.cast(x, dtype)
    elif x.dtype == np.float16:
        x, computed = primitives.cast(x, _FLOAT32), _FLOAT32
    shape = (*x.shape[:first_axis], *size, *x.shape[first_axis + len(size) :])
    op = Warp(first_axis, len(size), mapping, filter, fill, mask, backdrop)
    inputs = [x, *[primitives.cast(operand, _FLOAT32) for operand in operands]]
    return primitives.cast(record(op, inputs, Result(computed, shape, layout)), dtype)
