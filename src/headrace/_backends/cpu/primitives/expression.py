from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.expression import Expression
from headrace._tape.primitives.steps import Step, encode


@lowers(Expression)
def _expression(last: Expression, batches: Sequence[Batch]) -> KernelCall:
    """Numbers the values of the whole tree: its inputs, its constants, and then its steps."""
    ops = {batch: batch.op for batch in batches if isinstance(batch.op, Expression)}
    inputs = list(dict.fromkeys(x for batch in ops for x in batch.inputs if x not in ops))
    tables = [x for op in ops.values() for x in op.operands if x is not None]
    place = {batch: index for index, batch in enumerate(inputs)}
    constants = iter(range(len(inputs), len(inputs) + len(tables)))
    count = len(inputs) + len(tables)
    numbers: list[int] = []
    for batch, op in ops.items():
        own = iter(batch.inputs)
        values = [place[next(own)] if x is None else next(constants) for x in op.operands]
        for name, dtype, operands in op.steps:
            numbers += encode(Step(name, dtype, tuple([values[index] for index in operands])))
            values.append(count)
            count += 1
        place[batch] = values[-1]
    packed = [np.asarray(table, order="C") for table in tables]
    return KernelCall("expression", numbers, packed, inputs=inputs)
