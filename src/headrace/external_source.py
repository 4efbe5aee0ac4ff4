"""The user's own data as a node: the function, and the class of the older style."""

from __future__ import annotations

import inspect
from typing import Any

from headrace._errors import ArgumentError, nearest
from headrace._graph.external import SourceLike, external_source

__all__ = ["ExternalSource", "external_source"]


class ExternalSource:
    """`fn.external_source` in two steps: make the operator, then call it for a node.

    It takes that function's arguments, each in one step or the other. With `parallel=True`,
    `batch` is False by default.
    """

    def __init__(
        self, source: SourceLike = None, num_outputs: int | None = None, **arguments: Any
    ) -> None:
        known = [*inspect.signature(external_source).parameters, "preserve"]
        for name in arguments.keys() - known:
            raise ArgumentError(f"ExternalSource has no argument `{name}`.{nearest(name, known)}")
        self.__arguments = _given(arguments | {"source": source, "num_outputs": num_outputs})

    @property
    def device(self) -> str:
        return str(self.__arguments.get("device", "cpu"))

    @property
    def preserve(self) -> bool:
        return bool(self.__arguments.get("preserve"))

    def __call__(self, **arguments: Any) -> Any:
        """A new node, or with `num_outputs` a list of them."""
        given = _given(arguments)
        for name in (given.keys() & self.__arguments.keys()) - {"name", "repeat_last"}:
            raise ArgumentError(f"ExternalSource was given `{name}` in its constructor already.")
        given = self.__arguments | given
        given.setdefault("batch", not given.get("parallel"))
        return external_source(**given)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
