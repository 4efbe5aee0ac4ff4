from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.convolve import Convolve, Correlate


@lowers(Convolve)
def _convolve(op: Convolve, batches: Sequence[Batch]) -> KernelCall:
    windows = [int(window) for term in op.terms for window in term]
    counts = len(op.terms[0]), len(op.terms)
    return KernelCall("convolve", [op.first_axis, *counts, *windows, *op.parameters.flat])


@lowers(Correlate)
def _correlate(op: Correlate, batches: Sequence[Batch]) -> KernelCall:
    fixed = op.first_axis, op.axes, int(op.border), op.frame_axis
    return KernelCall("correlate", [*fixed, *op.anchor.flat])
