"""A user's own machine code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from headrace._tape.batch import Batch, Primitive, Result, record_several
from headrace._tape.xp import Column


@dataclass(slots=True)
class CompiledFunction(Primitive):
    """Calls a `headrace_function` of include/headrace/operator.h for each sample."""

    address: int  # which stays valid for good
    arguments: Sequence[Column]
    key: int
    layouts: Sequence[str]  # of the inputs, and then of the results


def call_compiled(
    address: int,
    inputs: Sequence[Batch],
    results: Sequence[Result],
    arguments: Sequence[Column] = (),
    key: int = 0,
) -> tuple[Batch, ...]:
    layouts = [x.layout for x in inputs] + [x.layout for x in results]
    return record_several(CompiledFunction(address, arguments, key, layouts), inputs, results)
