from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.reduce import Reduce

_KINDS = "min", "max", "sum", "squares"


@lowers(Reduce)
def _reduce(op: Reduce, batches: Sequence[Batch]) -> KernelCall:
    mask = sum(1 << axis for axis in op.axes)
    division = [] if op.divisor is None else [op.divisor]
    return KernelCall("reduce", [_KINDS.index(op.kind), mask, int(op.root), *division])
