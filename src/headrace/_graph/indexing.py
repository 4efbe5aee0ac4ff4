"""Turns what stands between a DataNode's brackets into a node."""

from __future__ import annotations

from typing import Any

from headrace._caller import call_site, warn
from headrace._errors import ArgumentError
from headrace._graph.calls import call
from headrace._graph.nodes import DataNode
from headrace._operators import indexing
from headrace._operators.arguments import Kind
from headrace._operators.schema import OPERATORS


class NewAxis:
    """In an index, adds an axis of extent 1. `newaxis("C")` gives it a letter in the layout too."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not (isinstance(name, str) and len(name) == 1):
            raise ArgumentError(f"The name of a new axis is one letter, not {name!r}.")
        self._name = name

    @property
    def name(self) -> str | None:
        return self._name

    def __call__(self, name: str | None = None) -> NewAxis:
        return NewAxis(name)

    def __repr__(self) -> str:
        return "newaxis" if self._name is None else f"newaxis({self._name!r})"


def _items(index: tuple[Any, ...], inputs: list[DataNode]) -> list[tuple[Any, ...]]:
    """Adds the nodes among `index` to `inputs`."""

    def number(value: Any) -> Any:
        if isinstance(value, DataNode):
            inputs.append(value)
            return indexing.FROM_INPUT
        if value is None:
            return None
        # NumPy would take `[1]` for a list of indices, and keep the axis.
        if isinstance(value, (list, tuple)) or len(getattr(value, "shape", ())):
            raise ArgumentError(f"an index is a whole number or a DataNode, not {value!r:.80}.")
        return min(max(Kind(int).constant("index", value), -indexing.FAR), indexing.FAR)

    items: list[tuple[Any, ...]] = []
    for part in index:
        if isinstance(part, NewAxis):
            items.append(("new", part.name or ""))
        elif part is Ellipsis:
            items.append(("rest",))
        elif part is None or isinstance(part, slice):
            part = part or slice(None)
            items.append(("slice", number(part.start), number(part.stop), number(part.step)))
        else:
            items.append(("at", number(part)))
    if items.count(("rest",)) > 1:
        raise ArgumentError("an index has room for only one `...`.")
    if len({bool(item[1]) for item in items if item[0] == "new"}) > 1:
        raise ArgumentError("give a name to every `newaxis`, or to none.")
    return items


def subscript(data: DataNode, index: Any) -> DataNode:
    site = call_site()
    parts = index if isinstance(index, tuple) else (index,)
    if any(part is None for part in parts):
        message = f"indexing ({site}): as in DALI, None means `:`. To add an axis, use `newaxis`."
        warn(message)
    inputs = [data]
    try:
        items = tuple(_items(parts, inputs))
    except ArgumentError as error:
        raise ArgumentError(f"indexing ({site}): {error}") from None
    given = {"items": items, "device": data.device}
    result: DataNode = call(OPERATORS["_subscript"], inputs, given, "indexing")
    return result
