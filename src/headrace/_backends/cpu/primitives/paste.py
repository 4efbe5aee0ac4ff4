from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from headrace._backends.cpu.memory import Rows, to_native
from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.links import take
from headrace._tape.primitives.paste import Paste


@lowers(Paste)
def _paste(op: Paste, batches: Sequence[Batch]) -> KernelCall:
    if op.rows is None:
        return KernelCall("paste", [op.fill_axis])
    boxes, fill, whole = batches[-1].inputs
    assert whole.data is not None
    every: Any = whole.data
    if not hasattr(every, "select"):
        every = Rows(to_native(every), whole.dtype, whole.shape)
    sources = []
    for rows in op.rows:
        shape = tuple([x if xp.is_uniform(x) else take(x, rows) for x in whole.shape])
        data = every.select(rows, shape)
        sources.append(Batch(None, (), whole.dtype, shape, "", whole.positions, None, data))
    return KernelCall("paste", [op.fill_axis], inputs=[boxes, fill, *sources])
