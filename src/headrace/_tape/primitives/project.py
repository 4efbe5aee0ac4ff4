"""A fixed matrix, applied along one axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.xp import Column


class Matrix(NamedTuple):
    weights: Array  # float32, outputs by inputs
    bands: Array  # int64: for each output, the first input that counts and the one after the last


def banded(weights: Array) -> Matrix:
    """Find the bands of a matrix that has at least one column. Worth caching."""
    weights = np.ascontiguousarray(weights, np.float32)
    counts = weights != 0
    ends = (weights.shape[1] - counts[:, ::-1].argmax(axis=1)) * counts.any(axis=1)
    return Matrix(weights, np.stack([counts.argmax(axis=1), ends], axis=1).astype(np.int64))


@dataclass(slots=True)
class Project(Primitive):
    """Each float32 vector along `axis` is multiplied by `matrices[which]`."""

    axis: int
    matrices: tuple[Matrix, ...]
    which: Column


def project(x: Batch, axis: int, outputs: Column, matrix_for: Callable[[int], Matrix]) -> Batch:
    """`matrix_for` takes an extent of `axis`. The result is float32, with no layout."""
    extent = x.shape[axis]
    which: xp.Column
    if xp.is_uniform(extent):
        extents, which = [int(extent)], 0
    else:
        extents = sorted(set(extent.tolist()))
        which = np.searchsorted(extents, extent) if len(extents) > 1 else 0
    op = Project(axis, tuple(map(matrix_for, extents)), which)
    shape = (*x.shape[:axis], outputs, *x.shape[axis + 1 :])
    return primitives.cast(x, np.dtype(np.float32)).then(op, shape=shape, layout="")
