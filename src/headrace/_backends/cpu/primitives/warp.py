from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.warp import Affine, Bulge, Grid, Jitter, Maps, Warp, Waves

_KINDS = (Affine, Waves, Bulge, Jitter, Maps, Grid)


@lowers(Warp)
def _warp(op: Warp, batches: Sequence[Batch]) -> KernelCall:
    mapping, fill = op.mapping, op.fill
    outside = 2 if op.backdrop else int(fill is not None)
    numbers = [op.first_axis, op.axes, op.filter, outside, fill or 0.0, op.mask]
    numbers.append(_KINDS.index(type(mapping)))
    if isinstance(mapping, Affine):
        return KernelCall("warp", [*numbers, mapping.invert, *mapping.matrix, *op.backdrop])
    if isinstance(mapping, Jitter):
        return KernelCall("warp", [*numbers, mapping.degree], key=mapping.key)
    return KernelCall("warp", [*numbers, *mapping])
