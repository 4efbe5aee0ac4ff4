"""Attributes and small arrays as text in a form, and back."""

from __future__ import annotations

import json
import math
import re
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from headrace._errors import ArgumentError
from headrace.model._core import schemas, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.graph import FunctionKey, attribute_value
from headrace.model._core.tensors import Array, Store
from headrace.model._editing.nodes import DTYPE_ATTRIBUTES

Kinds = onnx.AttributeProto
MOST_TYPED = 1024  # elements that are shown as text
_MOST_MADE = 2**28


def input_names(document: Document, key: FunctionKey, opsets: dict[str, int]) -> list[str]:
    if body := document.functions.get(key):
        return list(body.inputs)
    schema = schemas.find(key[0], key[1], opsets.get(key[0], 1))
    return [x.name for x in schema.inputs] if schema else []


def array_text(array: Array, digits: int | None = None) -> str:
    """Without `digits`, `parse_array` gives the same values back."""

    def text(value: Any) -> str:
        if isinstance(value, np.ndarray) and value.ndim:
            return "[" + ", ".join(map(text, value)) + "]"
        value = value[()] if isinstance(value, np.ndarray) else value
        if isinstance(value, str | bytes):
            word = value if isinstance(value, str) else value.decode(errors="replace")
            return json.dumps(word, ensure_ascii=False)
        if digits and types.is_float(types.dtype_name(array.dtype)):
            return f"{float(value):.{digits}g}"
        return str(value).lower().strip("()")

    return text(array)


def _numbers(text: str, convert: Callable[[str], Any]) -> list[Any]:
    words = re.split(r"[\s,;()\[\]]+", text.replace("\N{MINUS SIGN}", "-"))
    truths = {"true": "1", "false": "0"}
    return [convert(truths.get(x.lower(), x)) for x in words if x]


def _strings(text: str) -> list[str]:
    if text.lstrip().startswith(("[", '"')):
        return [str(x) for x in np.ravel(np.array(json.loads(text), object))]
    return [x.strip() for x in text.split(",")] if text.strip() else []


def _fixed(type_text: str) -> tuple[np.dtype[Any], tuple[int, ...] | None]:
    type_ = types.parse_type(type_text)
    if type_.kind != "tensor" or not type_.dtype or (type_.shape and type_.size is None):
        raise ArgumentError(f"A stored tensor has fixed sizes, as in float32[8,3]; not {type_}.")
    if (type_.size or 0) > _MOST_MADE:
        raise ArgumentError(f"{type_} has over {_MOST_MADE:,} elements. Load it from a file.")
    return types.DTYPES[type_.dtype], type_.shape  # type: ignore[return-value]


def parse_array(type_text: str, text: str) -> Array:
    """One value fills the shape. With no shape, the values give a vector."""
    dtype, shape = _fixed(type_text)
    convert = complex if dtype.kind == "c" else float if "float" in dtype.name else int
    try:
        values = _strings(text) if dtype.kind == "O" else _numbers(text, convert)
        with np.errstate(over="raise"):
            array = np.array(values, dtype)
    except (ValueError, OverflowError, FloatingPointError, RecursionError):
        raise ArgumentError(f"{text[:60]!r} are not values of {types.dtype_name(dtype)}.") from None
    if shape is None:
        return array
    if array.size == 1:
        return np.full(shape, array[0], dtype)
    if array.size != np.prod(shape):
        raise ArgumentError(f"{type_text} takes {np.prod(shape):,.0f} values, not {array.size:,}.")
    return array.reshape(shape)


def random_array(type_text: str, name: str) -> Array:
    """He's initialisation. The name is the seed, so that an edit can be replayed."""
    dtype, shape = _fixed(type_text)
    if shape is None or "float" not in dtype.name:
        raise ArgumentError(f"Random values need a float type with a shape, not {type_text}.")
    drawn = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    return np.asarray(drawn * (2 / max(math.prod(shape[1:]), 1)) ** 0.5).astype(dtype)


def brief(attribute: onnx.AttributeProto) -> str:
    """Reads no tensor, and only the start of a list."""
    if attribute.ref_attr_name:
        return f"@{attribute.ref_attr_name}"
    value = attribute_value(attribute)
    return _shown(attribute.name, value[:16] if isinstance(value, list) else value)


def _shown(name: str, value: Any) -> str:
    if isinstance(value, list):
        quoted = any(isinstance(x, str) for x in value)
        return (
            json.dumps(value, ensure_ascii=False)
            if quoted
            else ", ".join(_shown("", x) for x in value)
        )
    if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
        return str(tensors.type_of(value))
    if isinstance(value, onnx.TypeProto):
        return str(types.from_proto(value))
    if isinstance(value, float):
        return str(np.float32(value))
    if isinstance(value, int) and name in DTYPE_ATTRIBUTES:
        return types.NAMES.get(value, str(value))
    return "" if value is None else str(value)


def attribute_text(attribute: onnx.AttributeProto, store: Store) -> tuple[str, bool]:
    """Its text, and whether `parse_attribute` gives all of it back from that."""
    if attribute.ref_attr_name:
        return brief(attribute), False
    value = attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        type_ = tensors.type_of(value)
        if store.fault(value) or (type_.size or 0) > MOST_TYPED:
            return str(type_), False
        return f"{type_} = {array_text(store.array(value))}", True
    if isinstance(value, list) and len(value) > MOST_TYPED:
        return f"{brief(attribute)} and {len(value) - 16:,} more", False
    return _shown(attribute.name, value), attribute.type in _PARSERS


def _tensor(text: str) -> onnx.TensorProto:
    type_text, equals, values = text.partition("=")
    if not equals:
        raise ValueError
    return tensors.from_array(parse_array(type_text, values))


def _one(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        (value,) = _numbers(text, convert)
        return value

    return parse


_PARSERS: dict[int, tuple[Callable[[str], Any], str]] = {
    Kinds.INT: (_one(int), "a whole number"),
    Kinds.FLOAT: (_one(float), "a number, such as 0.5"),
    Kinds.STRING: (str, "text"),
    Kinds.INTS: (lambda text: _numbers(text, int), "whole numbers, such as 1, 1"),
    Kinds.FLOATS: (lambda text: _numbers(text, float), "numbers, such as 0.5, 1"),
    Kinds.STRINGS: (_strings, 'words, such as ["Tanh", "Relu"]'),
    Kinds.TENSOR: (_tensor, "a tensor, such as float32[2] = 0.5, 1"),
    Kinds.TYPE_PROTO: (lambda text: types.to_proto(types.parse_type(text)), "a type"),
}


def parse_attribute(name: str, kind: int | None, text: str) -> Any:
    """An attribute of no known `kind` takes the first that its text fits."""
    if kind == Kinds.GRAPH:
        return onnx.GraphProto(name=name)
    if kind == Kinds.INT and name in DTYPE_ATTRIBUTES and text.strip()[:1].isalpha():
        return types.CODES[types.dtype_name(text.strip())]
    if kind and kind not in _PARSERS:
        raise ArgumentError(f"{name!r} cannot be typed. Use Model.set_attribute.")
    for each in [kind] if kind else [Kinds.INT, Kinds.FLOAT, Kinds.INTS, Kinds.FLOATS]:
        try:
            value = _PARSERS[each][0](text)
        except ArgumentError:
            raise
        except (ValueError, RecursionError):
            continue
        # An empty list does not tell its type.
        return onnx.AttributeProto(type=each) if value == [] else value  # type: ignore[arg-type]
    if not kind:
        return text
    raise ArgumentError(f"{name!r} takes {_PARSERS[kind][1]}; not {text[:60]!r}.")
