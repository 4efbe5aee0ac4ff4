"""Inputs that a model is likely to accept, made from their types and names."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace.model._core import types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, need_count, no_such
from headrace.model._core.types import Type
from headrace.model._running import images

_MOST_ELEMENTS = 1 << 28
_LENGTH = 16


def input_types(document: Document, shapes: Mapping[str, int | Sequence[int]]) -> dict[str, Type]:
    """The declared types, with the user's sizes put in."""
    graph, found = document.graph, {}
    for name in graph._feeds:
        if (type_ := graph._declared_type(name)) is None:
            raise ModelError(f"The input {name!r} has no type. Set it with set_type.")
        found[name] = type_
    named = {x for type_ in found.values() for x in type_.shape or () if isinstance(x, str)}
    sizes: dict[Any, Any] = {}
    for name, value in shapes.items():
        listed = [value] if isinstance(value, int) else list(value)
        for size in listed:
            need_count(f"a size of {name}", size, 0)
        if name in found:
            whole = found[name]._replace(shape=tuple(listed))
            if found[name].kind not in ("tensor", "sparse") or types.conflicts(whole, found[name]):
                raise ArgumentError(
                    f"The input {name!r} is {found[name]}, so not of shape {listed}."
                )
            sizes |= _named_sizes(found[name], listed)
            found[name] = whole
        elif name in named and len(listed) == 1:
            sizes[name] = listed[0]
        else:
            raise no_such("input or open size", name, (*found, *named))
    return {
        name: x._replace(shape=x.shape and tuple(sizes.get(y, y) for y in x.shape))
        for name, x in found.items()
    }


def _named_sizes(type_: Type, shape: Sequence[int]) -> dict[Any, int]:
    return {x: y for x, y in zip(type_.shape or (), shape, strict=False) if isinstance(x, str)}


def the_rest(
    document: Document, wanted: dict[str, Type], given: dict[str, Any], rng: np.random.Generator
) -> dict[str, Any]:
    sizes: dict[Any, int] = {}
    for name, value in given.items():
        if name in wanted and isinstance(value, np.ndarray):
            sizes |= _named_sizes(wanted[name], value.shape)
    closed = {x: _closed(y, sizes) for x, y in wanted.items() if x not in given}
    shapes: list[Any] = [
        getattr(x, "shape", None) or () for x in (*given.values(), *closed.values())
    ]
    length = next((x[1] for x in shapes if len(x) > 1), _LENGTH)
    return {x: _value(document, x, y, length, rng) for x, y in closed.items()}


def _closed(type_: Type, sizes: dict[Any, int]) -> Type:
    if type_.kind not in ("tensor", "sparse"):
        return type_._replace(element=type_.element and _closed(type_.element, sizes))
    declared = (1,) if type_.shape is None else type_.shape
    layout = (
        images.layout_of(declared) if len(declared) == 4 and types.is_float(type_.dtype) else None
    )
    shape = []
    for axis, size in enumerate(declared):
        if not isinstance(size, int):
            usual = 1 if axis == 0 or "batch" in str(size).lower() else _LENGTH
            if layout and axis:
                usual = (
                    layout.channels if axis == (1 if layout.channels_first else 3) else images.SIDE
                )
            size = usual if size is None else sizes.setdefault(size, usual)
        shape.append(size)
    return type_._replace(shape=tuple(shape))


def _value(
    document: Document, name: str, type_: Type, length: Any, rng: np.random.Generator
) -> Any:
    if type_.element is not None:
        one, two = (_value(document, name, type_.element, length, rng) for _ in range(2))
        if type_.kind == "map":
            keys = ["a", "b"] if type_.dtype == "string" else [0, 1]
            return dict(zip(keys, (np.ravel(x).tolist()[0] for x in (one, two)), strict=True))
        return [one, two] if type_.kind == "sequence" else one
    if type_.dtype is None or type_.kind not in ("tensor", "sparse"):
        raise ModelError(f"No value can be made for the input {name!r}, of type {type_}. Give one.")
    shape: Any = type_.shape
    if math.prod(shape) > _MOST_ELEMENTS or len(shape) > 32:
        raise ModelError(
            f"The input {name!r} would be {type_}, and generated inputs have at most "
            f"{_MOST_ELEMENTS:,} elements and 32 axes. Give it yourself, or a smaller shape."
        )
    values: Any
    if type_.dtype == "string":
        values = np.array(["one", "two", "three"])[rng.integers(0, 3, shape)]
    elif "mask" in name.lower() or (type_.dtype == "bool" and math.prod(shape) == 1):
        values = np.ones(shape)
    elif "complex" in type_.dtype:
        values = rng.random(shape) + 1j * rng.random(shape)
    elif types.is_float(type_.dtype):
        values = rng.random(shape, np.float32)
    elif re.search(r"len(s|gths?)?$", name.lower()):
        values = np.full(shape, length)
    else:
        top = {"uint8": 256, "int8": 128}.get(type_.dtype, 2)
        rows = _table_rows(document, name)
        values = (
            rng.integers(0, rows, shape)
            if rows
            else rng.integers(math.prod(shape) == 1, top, shape)
        )
    return np.asarray(values).astype(types.DTYPES[type_.dtype])


def _table_rows(document: Document, name: str) -> int:
    """The rows of the smallest table that the input indexes, or 0."""
    rows: list[int] = []
    for node in document.graph.consumers(name):
        if node._is("Gather") and node._input(1) == name and not node._get("axis"):
            table = document.constant(document.graph, node.inputs[0])
            rows += [] if table is None else table.dims[:1]
    return max(min(rows, default=0), 0)
