"""Slices of one axis, in any order."""

from __future__ import annotations

from dataclasses import dataclass

from headrace._tape.batch import Batch, Primitive, Result, record


@dataclass(slots=True)
class Gather(Primitive):
    """The second input holds each sample's indices along `axis`: an int64 vector, all in range."""

    axis: int


def gather(x: Batch, axis: int, indices: Batch) -> Batch:
    shape = (*x.shape[:axis], indices.shape[0], *x.shape[axis + 1 :])
    return record(Gather(axis), (x, indices), Result(x.dtype, shape, x.layout))
