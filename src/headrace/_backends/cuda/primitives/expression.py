from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import lower
from headrace._backends.cuda.primitives import THREADS, Form, elements, few_each, forms
from headrace._enums import DALI_TYPES
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.expression import Expression
from headrace._tape.primitives.steps import OPCODES

_OWN_SLOTS, _LANES = 16, 4  # kOwnSlots and kLanes
_THREADS_WITH_SCRATCH = 8 * THREADS
_LOAD = -1


@functools.lru_cache(1024)
def _assemble(numbers: tuple[int, ...], input_types: tuple[int, ...]) -> tuple[Array, int]:
    """The CPU's steps as the kernel's instructions, and the number of slots that they need."""
    steps = [numbers[at : at + 5] for at in range(0, len(numbers), 5)]
    types = [*input_types, *[step[1] for step in steps]]
    operands = [
        step[2 : 3 + (step[0] >= OPCODES["add"]) + (step[0] == OPCODES["where"])] for step in steps
    ]
    last_use = {value: index for index, values in enumerate(operands) for value in values}
    slots: dict[int, int] = {}
    rows = []

    def assign(value: int) -> int:
        slots[value] = min(set(range(len(slots) + 1)) - set(slots.values()))
        return slots[value]

    for index, (step, values) in enumerate(zip(steps, operands, strict=True)):
        for value in values:
            if value not in slots:
                rows.append([_LOAD, 0, 0, assign(value), value, 0, 0])
        read = [slots[value] for value in (*values, values[0], values[0])][:3]
        for value in set(values):
            if last_use[value] == index:
                del slots[value]
        rows.append([*step[:2], types[values[-1]], assign(len(input_types) + index), *read])
    return np.array(rows, np.int32), 1 + max(row[3] for row in rows)


@forms(Expression)
def _expression(op: Expression, batches: Sequence[Batch]) -> Form:
    call = lower(op, batches)
    operands: list[Batch | Array] = [*(call.inputs or ()), *call.tables]
    types = tuple([int(DALI_TYPES[operand.dtype]) for operand in operands])
    program, slots = _assemble(tuple(call.numbers), types)
    call = call._replace(numbers=[slots], tables=[*call.tables, program])
    if slots <= _OWN_SLOTS:
        return Form([("expression", few_each(elements(batches[-1]), _LANES))], call=call)
    scratch = _THREADS_WITH_SCRATCH * slots * _LANES * 8
    return Form([("expression", _THREADS_WITH_SCRATCH)], scratch, call)
