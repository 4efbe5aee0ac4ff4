from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.gather import Gather


@lowers(Gather)
def _gather(op: Gather, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("gather", [op.axis])
