"""Every n-th element of each axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from headrace._tape import xp
from headrace._tape.batch import Batch, Primitive
from headrace._tape.xp import Column


@dataclass(slots=True)
class Subsample(Primitive):
    """Each axis has a step of at least 1, and keeps its first element."""

    steps: tuple[Column, ...]


def subsample(x: Batch, steps: Sequence[Column]) -> Batch:
    if all(xp.is_uniform(step) and step == 1 for step in steps):
        return x
    shape = tuple((extent + step - 1) // step for extent, step in zip(x.shape, steps, strict=True))
    return x.then(Subsample(tuple(steps)), shape=shape)
