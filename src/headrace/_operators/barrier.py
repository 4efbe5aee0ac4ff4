"""An order between parts of a graph."""

from __future__ import annotations

from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Batch


@operator("barrier", outputs=lambda constants, inputs: inputs, unfoldable=True)
def barrier(ctx: Context, first: Batch, /, *others: Batch) -> tuple[Batch, ...]:
    """Return the inputs as they are, once all of them are computed for the whole batch.

    Whatever reads one of the results runs after everything that led to any input, and nothing is
    fused across. Use it to order side effects, or to see a step's own cost in a profile.
    """
    for batch in (first, *others):
        ctx.compute(batch)
    return first, *others
