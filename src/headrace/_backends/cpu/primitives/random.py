from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.random import Random


@lowers(Random)
def _random(op: Random, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("random", [int(op.distribution), *op.parameters], op.tables, op.key)
