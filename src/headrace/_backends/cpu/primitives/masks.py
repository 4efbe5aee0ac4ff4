from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.masks import PickObject, PickPixel, SelectPolygons


@lowers(PickPixel)
def _pixel(op: PickPixel, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("pick_pixel", [op.foreground, op.equal, op.level], key=op.key)


@lowers(PickObject)
def _object(op: PickObject, batches: Sequence[Batch]) -> KernelCall:
    background = (0, False) if op.background is None else (op.background, True)
    numbers = [op.chance, *background, op.by_class, op.largest, op.ends, op.classes, op.weights]
    return KernelCall("pick_object", [*numbers, *op.least], key=op.key)


@lowers(SelectPolygons)
def _polygons(op: SelectPolygons, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("select_polygons", [op.renumber])
