"""Which kernel computes each primitive that is a step of its own.

A module here has the name of the one in `_tape.primitives` whose primitives it lowers.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.xp import Column


class KernelCall(NamedTuple):
    """See native/core/call.h."""

    kernel: str
    numbers: Sequence[Column] = ()
    tables: Sequence[Array] = ()  # C-contiguous, and the same for all samples
    key: int = 0
    inputs: Sequence[Batch] | None = None  # by default, the primitive's own


# Takes the primitive, and the batches that the step stands for: one, or for a primitive with
# `joined_by` a whole tree, each after its inputs. The last is the result.
Lowering = Callable[[Any, Sequence[Batch]], KernelCall]
L = TypeVar("L", bound=Lowering)
_LOWERINGS: dict[type[Primitive], Lowering] = {}


def lowers(kind: type[Primitive]) -> Callable[[L], L]:
    def declare(function: L) -> L:
        _LOWERINGS[kind] = function
        return function

    return declare


def lower(op: Primitive, batches: Sequence[Batch]) -> KernelCall:
    kind = type(op)
    if kind not in _LOWERINGS:
        importlib.import_module(f"{__name__}.{kind.__module__.rpartition('.')[2]}")
    return _LOWERINGS[kind](op, batches)
