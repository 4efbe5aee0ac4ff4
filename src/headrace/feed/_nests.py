"""Values nested in dicts, lists, tuples and dataclasses."""

from __future__ import annotations

import copy
import dataclasses
import operator
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=256)
def _opener(kind: type) -> Callable[[Any], Iterable[tuple[Any, Any]]] | None:
    """What lists the keys and the parts of a container of this type. None for a leaf."""
    if issubclass(kind, Mapping):
        return lambda value: value.items()
    if kind is tuple or issubclass(kind, list) or hasattr(kind, "_make"):
        return enumerate
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif (kind.__module__, kind.__name__) == ("mxnet.io.io", "DataBatch"):
        names = ["data", "label"]
    else:
        return None
    return lambda value: [(name, getattr(value, name)) for name in names]


def _refilled(value: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(value, tuple):
        return type(value)._make(parts.values())  # type: ignore[attr-defined]
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return parts
    twin = copy.copy(value)
    put: Any = operator.setitem if isinstance(twin, Mapping | list) else object.__setattr__
    for key, part in parts.items():
        put(twin, key, part)
    return twin


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """The same nest, with `function` applied to each leaf."""
    kind: type = type(value)
    if kind is dict:
        return {key: mapped(function, part) for key, part in value.items()}
    if kind is list or kind is tuple:
        return kind([mapped(function, part) for part in value])
    if (opener := _opener(kind)) is None:
        return function(value)
    return _refilled(value, {key: mapped(function, part) for key, part in opener(value)})


def named(value: Any, path: str = "") -> dict[str, Any]:
    """The leaves by their paths, such as `['sums'][0]`, in the order of `mapped`."""
    kind: type = type(value)
    if (opener := _opener(kind)) is None:
        return {path: value}
    leaves: dict[str, Any] = {}
    for key, part in opener(value):
        leaves |= named(part, f"{path}[{key!r}]")
    return leaves


def with_leaves(value: Any, leaves: Iterable[Any]) -> Any:
    rest = iter(leaves)
    return mapped(lambda _: next(rest), value)
