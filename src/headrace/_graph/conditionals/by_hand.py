"""`fn._conditional`: a conditional's two halves, for graphs without `enable_conditionals`."""

from __future__ import annotations

from typing import Any

from headrace._graph.calls import call
from headrace._graph.nodes import DataNode
from headrace._operators import conditional  # noqa: F401
from headrace._operators.schema import OPERATORS


def _apply(name: str, shown: str, *inputs: Any, **arguments: Any) -> Any:
    operator = OPERATORS[f"_conditional.{name}"]
    return call(operator, inputs, arguments, shown=f"fn._conditional.{shown}")


def split(data: DataNode, /, *, predicate: DataNode) -> list[DataNode]:
    """The samples for which the scalar `predicate` is not zero, and the others."""
    return [_apply("select", "split", one, data) for one in _apply("fork", "split", predicate)]


def merge(taken: DataNode, others: DataNode, /, *, predicate: DataNode) -> DataNode:
    """Join what became of the two results of `split`."""
    result: DataNode = _apply("merge", "merge", predicate, taken, others, what="the input")
    return result
