"""How each primitive that is a step of its own runs on the GPU.

A module here has the name of the one in `_tape.primitives`, and its kernels are in
`kernels/<that name>.cu`. A primitive that is not declared runs on the CPU: users' compiled
functions, and those of operators that have only a CPU form in DALI too.
"""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from headrace._backends.cpu.primitives import KernelCall
from headrace._tape.batch import Batch, Primitive, Result
from headrace._tape.xp import Column

THREADS = 128  # in a block; kThreads


class Form(NamedTuple):
    """See kernels/descriptors/call.h."""

    # Each kernel, with the threads that it wants for a sample. One starts when the last has ended.
    launches: Sequence[tuple[str, Column]]
    scratch: Column = 0  # bytes
    call: KernelCall | None = None  # by default, the numbers and tables that the CPU's kernel gets
    # For each fault that a kernel may report: words the four numbers that come with it.
    faults: Sequence[Callable[[float, float, float, float], str]] = ()


# Takes what a CPU lowering takes.
Shaping = Callable[[Any, Sequence[Batch]], Form]
S = TypeVar("S", bound=Shaping)
_FORMS: dict[type[Primitive], Shaping] = {}


def forms(kind: type[Primitive]) -> Callable[[S], S]:
    def declare(function: S) -> S:
        _FORMS[kind] = function
        return function

    return declare


def module_of(kind: type[Primitive]) -> str:
    return kind.__module__.rpartition(".")[2]


def has_form(kind: type[Primitive]) -> bool:
    if importlib.util.find_spec(name := f"{__name__}.{module_of(kind)}"):
        importlib.import_module(name)
    return kind in _FORMS


def form_of(op: Primitive, batches: Sequence[Batch]) -> Form:
    return _FORMS[type(op)](op, batches)


def elements(value: Batch | Result, first: int = 0, end: int | None = None) -> Column:
    """Of each sample, over the axes from `first` to before `end`."""
    count: Column = 1
    for extent in value.shape[first:end]:
        count = count * extent
    return count


def few_each(items: Column, each: int = 4) -> Column:
    """The threads for light `items`, so that a block is worth its start."""
    return (items + each - 1) // each
