from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.points import MapPoints


@lowers(MapPoints)
def _map_points(op: MapPoints, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("map_points")
