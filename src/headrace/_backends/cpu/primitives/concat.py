from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.concat import Concat


@lowers(Concat)
def _concat(op: Concat, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("concat", [op.axis])
