"""What Python's operators and the functions of `math` do to DataNodes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from headrace._errors import ArgumentError
from headrace._operators.axes import describe
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Batch
from headrace._tape.primitives import expression
from headrace._tape.xp import Column


def _require_broadcast(ctx: Context, a: Sequence[Column], b: Sequence[Column]) -> None:
    ctx.reject(
        expression.clash(a, b),
        lambda row: (
            f"the shapes {describe(a, row)} and {describe(b, row)} cannot be broadcast. Counted "
            "from the last axis, extents must be equal or 1. Indexing with `newaxis` adds an axis."
        ),
    )


@operator("_arithmetic")
def arithmetic(ctx: Context, /, *inputs: Batch, op: str, constants: Any) -> Batch:
    """Apply an operation of `expression.apply`.

    `constants` has an entry for each operand: an array, or None for the next of the inputs.
    """
    batches = iter(inputs)
    operands = [next(batches) if value is None else value for value in constants]
    if (result := expression.scalars_now(op, operands)) is not None:
        result.source = ctx.source
        return result
    if len(shapes := [x.shape for x in operands if x.shape]) > 1:
        for a, b in combinations([x.layout for x in inputs], 2):
            if not (a.endswith(b) or b.endswith(a)):
                raise ArgumentError(
                    f'the layouts "{a}" and "{b}" do not match: one must be the end of the other. '
                    "Change one with fn.transpose, or rename its axes with fn.reshape."
                )
        for first, second in combinations(shapes, 2):
            _require_broadcast(ctx, first, second)
    return expression.apply(op, *operands)
