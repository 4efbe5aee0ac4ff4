from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.lookup import Lookup


@lowers(Lookup)
def _lookup(op: Lookup, batches: Sequence[Batch]) -> KernelCall:
    tables = [] if op.table is None else [np.ascontiguousarray(op.table)]
    return KernelCall("lookup", [op.axis], tables)
