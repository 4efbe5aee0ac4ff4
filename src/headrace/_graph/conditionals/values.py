"""Merges the Python values that the branches of a conditional leave behind."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from headrace._errors import ArgumentError, Error
from headrace._graph.calls import as_data_node
from headrace._graph.conditionals.scopes import Scope, Tracker
from headrace._graph.nodes import DataNode


class Unmerged:
    """A variable that has no value for some samples. That is an error only if it is used."""

    def __init__(self, reason: str) -> None:
        self.__reason = reason

    def __repr__(self) -> str:
        return f"<{self.__reason}>"

    def fail(self, *args: object) -> NoReturn:
        raise Error(self.__reason)

    __getattr__ = __getitem__ = __bool__ = __iter__ = __len__ = __call__ = __neg__ = fail
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = fail
    __truediv__ = __rtruediv__ = __lt__ = __le__ = __gt__ = __ge__ = fail


def _keys(value: Any) -> Sequence[Any] | None:
    if isinstance(value, dict):
        return list(value)
    return range(len(value)) if isinstance(value, (list, tuple)) else None


def _rebuilt(model: Any, items: Mapping[Any, Any]) -> Any:
    if isinstance(model, tuple):
        return getattr(model, "_make", type(model))(items.values())
    result = copy.copy(model)
    for key, item in items.items():
        result[key] = item
    return result


def frozen(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A copy of nested lists, tuples and dicts, which later assignments to items do not reach."""
    keys = _keys(value)
    if keys is None or id(value) in within:
        return value
    items = {key: frozen(value[key], (*within, id(value))) for key in keys}
    if isinstance(value, tuple) and all(items[key] is value[key] for key in keys):
        return value
    return _rebuilt(value, items)


def _kind(value: Any) -> str:
    keys = _keys(value)
    if keys is None:
        return "a DataNode" if isinstance(value, DataNode) else f"{value!r:.40}"
    size = f"with the keys {keys}" if isinstance(value, dict) else f"of length {len(keys)}"
    return f"a {type(value).__name__} {size}"


def _structure(value: Any) -> object:
    keys = _keys(value)
    return None if keys is None else (type(value), set(keys))


class Junction(NamedTuple):
    """Where `branches` meet again, in `scope`. `whole` is any node of that one."""

    tracker: Tracker
    label: str
    scope: Scope
    whole: DataNode
    branches: Sequence[Scope]

    def merge(self, what: str, values: Sequence[Any]) -> Any:
        """One value from one of each branch. Numbers and arrays become constants."""
        first = values[0]
        for value in values:
            if isinstance(value, Unmerged):
                value.fail()
            if _structure(value) != _structure(first):
                raise self._mismatch(what, first, value)
        if (keys := _keys(first)) is not None:
            items = {k: self.merge(f"{what}[{k!r}]", [one[k] for one in values]) for k in keys}
            return _rebuilt(first, items)
        if isinstance(first, DataNode) and len(values) > 1 and all(x is first for x in values):
            return first
        try:
            nodes = [as_data_node(value, self.label) for value in values]
        except ArgumentError:
            for value in values:
                if value is not first and not (isinstance(value, str) and value == first):
                    raise self._mismatch(what, first, value) from None
            return first
        inputs = [self.whole, *map(self.tracker.seen_from, self.branches, nodes)]
        (merged,) = self.tracker.add("merge", self.label, self.scope, inputs, what=what)
        return merged.gpu() if any(node.device == "gpu" for node in nodes) else merged

    def _mismatch(self, what: str, one: Any, other: Any) -> ArgumentError:
        return ArgumentError(
            f"{self.label}: {what} is {_kind(one)} in one branch, and {_kind(other)} in another. "
            "All branches must give DataNodes or numbers, nested alike."
        )
