"""Conditional expressions, `and`, `or` and `not`. A Python condition gets Python's behaviour."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from headrace._caller import call_site
from headrace._graph.calls import as_data_node
from headrace._graph.conditionals.scopes import Tracker, current
from headrace._graph.conditionals.values import Junction, frozen
from headrace._graph.nodes import DataNode

Lazy = Callable[[], Any]


def tracker_for(condition: object) -> Tracker | None:
    """None if Python decides. For a DataNode, it then gives the error."""
    return current() if isinstance(condition, DataNode) else None


def branch(
    tracker: Tracker, label: str, condition: DataNode, sides: Sequence[Lazy], by_index: bool = False
) -> Any:
    """Call each of `sides` for its own samples, and merge the results."""
    scopes = tracker.fork(condition, label, len(sides) if by_index else None)
    results = []
    for scope, side in zip(scopes, sides, strict=True):
        with tracker.inside(scope):
            results.append(frozen(side()))
    whole = tracker.seen_from(tracker.scope, condition)
    return Junction(tracker, label, tracker.scope, whole, scopes).merge("the result", results)


def choose(condition: Any, then: Lazy, otherwise: Lazy) -> Any:
    if tracker := tracker_for(condition):
        return branch(tracker, f"`if` ({call_site()})", condition, [then, otherwise])
    return then() if condition else otherwise()


def both(left: Any, right: Lazy) -> Any:
    tracker = tracker_for(left)
    return _logical(tracker, "and", left, right) if tracker else left and right()


def either(left: Any, right: Lazy) -> Any:
    tracker = tracker_for(left)
    return _logical(tracker, "or", left, right) if tracker else left or right()


def negate(operand: Any) -> Any:
    tracker = tracker_for(operand)
    return _apply(tracker, "not", f"`not` ({call_site()})", operand) if tracker else not operand


def _logical(tracker: Tracker, word: str, left: DataNode, right: Lazy) -> Any:
    label = f"`{word}` ({call_site()})"
    checked = _apply(tracker, "boolean", label, left, side="left")
    sides = [lambda: _apply(tracker, "boolean", label, right(), side="right"), lambda: checked]
    return branch(tracker, label, checked, sides if word == "and" else sides[::-1])


def _apply(tracker: Tracker, name: str, label: str, value: Any, **constants: Any) -> DataNode:
    data = tracker.seen_from(tracker.scope, as_data_node(value, label))
    return tracker.add(name, label, tracker.scope, [data], **constants)[0]
