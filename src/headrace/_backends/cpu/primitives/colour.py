from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.colour import ColourMatrix, Equalise, Retouch


@lowers(ColourMatrix)
def _colour_matrix(op: ColourMatrix, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("colour_matrix", op.weights.flat, [op.basis])


@lowers(Equalise)
def _equalise(op: Equalise, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("equalise", [op.first_axis, op.method, op.factor])


@lowers(Retouch)
def _retouch(op: Retouch, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("retouch", [number for step in op.steps for number in step])
