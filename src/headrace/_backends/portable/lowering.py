"""From batches to values, by one rule for each primitive."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._backends.portable import values as v
from headrace._backends.portable.numbers import Columns
from headrace._backends.portable.values import Untranslatable, Value
from headrace._tape.batch import Batch, Part, Primitive
from headrace._tape.symbols import Symbol

Rule = Callable[..., Any]
_RULES: dict[type[Primitive], Rule] = {}


@dataclass(slots=True)
class Traced(Primitive):
    """A batch that has been lowered already."""

    value: Value


def lowers(*kinds: type[Primitive]) -> Callable[[Rule], Rule]:
    """A rule takes the primitive, its batch, a `Columns`, and the inputs' values."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


class Lowering:
    def __init__(self) -> None:
        from headrace._backends.portable import filters, moves, signals, tones  # noqa: F401

        self.columns = Columns()
        self._made: dict[int, tuple[object, Any]] = {}

    def __call__(self, batch: Batch) -> Value:
        op = batch.op
        if isinstance(op, Traced):
            return op.value
        if batch.data is not None:
            return v.value(np.array(batch.data[0]))
        assert op is not None
        found: Value = (
            self._once(op.whole, batch)[op.index] if isinstance(op, Part) else self._once(op, batch)
        )
        assert (found.dtype, found.rank) == (batch.dtype, batch.ndim), (op, found.dtype, found.rank)
        return found

    def _once(self, op: Primitive, batch: Batch) -> Any:
        if id(op) not in self._made:
            if type(op) not in _RULES:
                raise Untranslatable("no export has a form for what it computes")
            self._made[id(op)] = (
                op,
                _RULES[type(op)](op, batch, self.columns, *map(self, batch.inputs)),
            )
        return self._made[id(op)][1]


def symbol(value: Value) -> Symbol:
    return Symbol("input", value)


def need_plain(parameters: Any) -> Any:
    if parameters.frame_axis >= 0:
        raise Untranslatable("it has an argument for each frame")
    return parameters.columns
