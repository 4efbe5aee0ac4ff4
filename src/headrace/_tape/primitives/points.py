"""Affine maps of points."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._tape.batch import Batch, Primitive, Result, record


class MapPoints(Primitive):
    """Maps the last axis from n numbers to m, in float32, rounded and saturated to the type.

    The second input is a float32 matrix of m x (n + 1), or one for each index of the first axis.
    """

    __slots__ = ()


def map_points(points: Batch, matrices: Batch, dtype: np.dtype[Any], layout: str) -> Batch:
    shape = (*points.shape[:-1], matrices.shape[-2])
    return record(MapPoints(), (points, matrices), Result(dtype, shape, layout))
