from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.spectrum import Spectrum


@lowers(Spectrum)
def _spectrum(op: Spectrum, batches: Sequence[Batch]) -> KernelCall:
    numbers = [op.nfft, op.power, int(op.time_major), op.first, op.step, op.length, int(op.reflect)]
    return KernelCall("spectrum", numbers, [] if op.window is None else [op.window])
