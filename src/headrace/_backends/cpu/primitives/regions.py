from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.regions import FillRegions


@lowers(FillRegions)
def _fill(op: FillRegions, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("fill_regions")
