"""`outlined_function`: a part of a graph as one named unit."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

from headrace._errors import ArgumentError
from headrace._graph.conditionals.convert import converted
from headrace._graph.nodes import Node, Unit, definitions

F = TypeVar("F", bound=Callable[..., Any])


@contextlib.contextmanager
def outline(name: str) -> Iterator[None]:
    """The nodes that are made meanwhile belong to one call of the function `name`."""
    unit = Unit(name)

    def claim(node: Node) -> None:
        if unit not in node.units:
            node.units = (unit, *node.units)
            node.label = f"{name}/{node.label}"

    definitions.hooks.append(claim)
    try:
        yield
    finally:
        definitions.hooks.remove(claim)


def path_of(node: Node) -> str:
    """What the outlined functions around `node` put before its label."""
    return "".join(f"{unit.name}/" for unit in node.units)


def by_unit(nodes: Sequence[Node], depth: int) -> Iterator[tuple[Unit | None, list[Node]]]:
    """Runs of `nodes` that belong to one call of a function at `depth`, or to none."""
    for units, run in itertools.groupby(nodes, lambda node: node.units[depth : depth + 1]):
        yield (units[0] if units else None), list(run)


@overload
def outlined_function(function: F, /, *, name: str | None = None) -> F: ...
@overload
def outlined_function(*, name: str | None = None) -> Callable[[F], F]: ...
def outlined_function(function: Any = None, /, *, name: str | None = None) -> Any:
    """Make a function that builds part of a graph one named, reusable unit.

    Plans, profiles and errors name it, a drawing frames it, and a serialized pipeline stores it
    once however often it is called. Its operators fuse and draw as they would without it.
    """
    if function is None:
        return functools.partial(outlined_function, name=name)
    if not callable(function):
        raise ArgumentError(
            f"outlined_function takes a function, not {function!r:.80}. Give a name as `name=`."
        )
    title = getattr(function, "__name__", type(function).__name__) if name is None else name
    if not isinstance(title, str) or not title or "/" in title:
        raise ArgumentError(f"An outlined function's name is text with no slash, not {title!r}.")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with outline(title):
            return converted(function)(*args, **kwargs)

    return call
