from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.subsample import Subsample


@lowers(Subsample)
def _subsample(op: Subsample, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("subsample", op.steps)
