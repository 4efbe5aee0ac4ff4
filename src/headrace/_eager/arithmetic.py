"""Python's operators for classes that hold data, by way of those of `DataNode`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from headrace._graph.operands import Arithmetic

Method = Callable[..., Any]


def methods(apply: Callable[..., Any]) -> dict[str, Method]:
    """`apply(function, *operands)` calls a function of nodes on the data."""

    def lifted(name: str, function: Method) -> Method:
        def method(self: Any, *others: Any) -> Any:
            if name in ("__eq__", "__ne__") and isinstance(others[0], str | type | None):
                return NotImplemented
            return apply(function, self, *others)

        return method

    members = vars(Arithmetic).items()
    return {name: lifted(name, x) for name, x in members if callable(x) and name != "__hash__"}
