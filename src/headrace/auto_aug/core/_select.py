"""One of several operations for each sample."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from headrace._caller import call_site
from headrace._errors import ArgumentError
from headrace._graph.conditionals.convert import conditionals, converted
from headrace._graph.conditionals.expressions import branch
from headrace._graph.nodes import DataNode


def select(
    ops: Sequence[Callable[..., Any]],
    selected_op_idx: DataNode | int,
    *op_args: Any,
    **op_kwargs: Any,
) -> Any:
    """`ops[selected_op_idx](*op_args, **op_kwargs)`, with an index for each sample.

    Each operation is computed for its own samples only, and all must agree in type, rank and
    layout. An index that is out of range takes the first or the last.
    """
    if not ops:
        raise ArgumentError("`ops` is empty, so there is nothing to select.")
    with conditionals() as tracker:
        sides = [functools.partial(converted(op), *op_args, **op_kwargs) for op in ops]
        if isinstance(selected_op_idx, DataNode):
            return branch(tracker, f"select ({call_site()})", selected_op_idx, sides, by_index=True)
        return sides[min(max(selected_op_idx, 0), len(sides) - 1)]()
