from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.camera import Demosaic, JpegRoundTrip


@lowers(Demosaic)
def _demosaic(op: Demosaic, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("demosaic", [op.first_axis, int(op.method), *op.red.flat])


@lowers(JpegRoundTrip)
def _jpeg_round_trip(op: JpegRoundTrip, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("jpeg_round_trip", [op.quality])
