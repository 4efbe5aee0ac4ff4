"""The types of values, as protos and as text."""

from __future__ import annotations

import functools
import math
import re
from typing import Any, NamedTuple

import numpy as np
import onnx

from headrace._errors import ArgumentError
from headrace.model._core.errors import no_such

Dim = int | str | None

DTYPES: dict[str, np.dtype[Any]] = {}
CODES: dict[str, int] = {}
for _code in sorted(onnx.helper.get_all_tensor_dtypes()):
    _dtype = onnx.helper.tensor_dtype_to_np_dtype(_code)
    _name = "string" if _dtype.kind == "O" else _dtype.name
    DTYPES[_name], CODES[_name] = _dtype, _code
NAMES = {code: name for name, code in CODES.items()}
_ALIASES = {"float": "float32", "double": "float64", "half": "float16", "object": "string"}


def dtype_name(dtype: Any) -> str:
    name = dtype
    if not isinstance(dtype, str):
        name = "string" if np.dtype(dtype).kind in "OSU" else np.dtype(dtype).name
    if _ALIASES.get(name, name) not in CODES:
        raise no_such("element type", name, CODES)
    return str(_ALIASES.get(name, name))


@functools.cache
def bits(dtype: str) -> int:
    digits = re.search(r"\d+", dtype)
    return int(digits[0]) if digits else 8


def is_float(dtype: str | None) -> bool:
    return dtype is not None and "float" in dtype


def is_exotic(dtype: str | None) -> bool:
    """Whether NumPy has this type through ml_dtypes alone."""
    return dtype is not None and DTYPES[dtype].type.__module__ != "numpy"


def schema_name(dtype: str) -> str:
    """As operators' schemas spell a tensor of this type."""
    return f"tensor({onnx.TensorProto.DataType.Name(CODES[dtype]).lower()})"


class Type(NamedTuple):
    """The type of a value. As text: `float32[batch,3,?]`, `sequence<int64[]>`, `map<string,…>`.

    `kind` is tensor, sparse, sequence, optional, map or opaque. `shape` is None where the rank is
    unknown; a size is a number, a name, or None. A map's `dtype` is that of its keys.
    """

    dtype: str | None = None
    shape: tuple[Dim, ...] | None = None
    kind: str = "tensor"
    element: Type | None = None

    def __str__(self) -> str:
        text = self.dtype or "?"
        if self.shape is not None:
            text += "[" + ",".join("?" if x is None else str(x) for x in self.shape) + "]"
        if self.kind == "tensor":
            return text
        inner = {"sparse": text, "map": f"{text},{self.element or '?'}"}
        return f"{self.kind}<{inner.get(self.kind, self.element or '?')}>"

    @property
    def size(self) -> int | None:
        """The number of elements, where it is known."""
        sizes = [x for x in self.shape or () if isinstance(x, int)]
        return None if self.shape is None or len(sizes) < len(self.shape) else math.prod(sizes)

    @property
    def bytes(self) -> int | None:
        size = self.size
        return None if size is None or not self.dtype else (size * bits(self.dtype) + 7) // 8


def parse_type(text: Type | str) -> Type:
    if isinstance(text, Type):
        return text
    words = str(text).strip()
    if (nested := re.fullmatch(r"(\w+)<(.*)>", words)) and words.count("<") < 32:
        kind, inner = nested.groups()
        if kind in ("sequence", "optional"):
            return Type(kind=kind, element=parse_type(inner))
        if kind == "sparse":
            return parse_type(inner)._replace(kind=kind)
        if kind == "map":
            key, _, value = inner.partition(",")
            return Type(dtype_name(key.strip()), None, kind, parse_type(value))
    plain = re.fullmatch(r"(\w+)\s*(?:\[([^\[\]]*)\])?", words)
    if not plain:
        raise ArgumentError(f"{text!r} is not a type. Write it as in float32[batch,3,224,224].")
    if plain[2] is None:
        return Type(dtype_name(plain[1]))
    sizes = [x.strip() for x in plain[2].split(",")] if plain[2].strip() else []
    if any(x.isdecimal() and len(x) > 18 for x in sizes):
        raise ArgumentError(f"A size in {text!r} is too large for ONNX.")
    shape = (int(x) if x.isdecimal() else None if x in ("", "?", "-1") else x for x in sizes)
    return Type(dtype_name(plain[1]), tuple(shape))


def type_of_value(value: Any) -> Type | None:
    if isinstance(value, np.ndarray):
        return Type(dtype_name(value.dtype), value.shape)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return Type(kind="sequence", element=Type(dtype_name(value[0].dtype)))
    return None


def from_proto(proto: onnx.TypeProto) -> Type | None:
    field = proto.WhichOneof("value")
    if field is None:
        return None
    inner, kind = getattr(proto, field), field.partition("_")[0]
    if kind in ("tensor", "sparse"):
        shape = tuple(map(_dim, inner.shape.dim)) if inner.HasField("shape") else None
        return Type(NAMES.get(inner.elem_type), shape, kind)
    if kind == "map":
        return Type(NAMES.get(inner.key_type), None, kind, from_proto(inner.value_type))
    return Type(kind=kind, element=None if kind == "opaque" else from_proto(inner.elem_type))


def _dim(dim: onnx.TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value"):  # some exporters write -1 for an open size
        return dim.dim_value if dim.dim_value >= 0 else None
    return str(dim.dim_param) or None


@functools.lru_cache(4096)
def to_proto(type_: Type) -> onnx.TypeProto:
    """The result is shared, and must not be changed."""
    proto = onnx.TypeProto()
    inner = getattr(proto, "sparse_tensor_type" if type_.kind == "sparse" else f"{type_.kind}_type")
    inner.SetInParent()
    if type_.dtype:
        setattr(inner, "key_type" if type_.kind == "map" else "elem_type", CODES[type_.dtype])
    if type_.element:
        element = inner.value_type if type_.kind == "map" else inner.elem_type
        element.CopyFrom(to_proto(type_.element))
    if type_.shape is not None:
        inner.shape.SetInParent()
        for size in type_.shape:
            dim = inner.shape.dim.add()
            if size is not None:
                setattr(dim, "dim_param" if isinstance(size, str) else "dim_value", size)
    return proto


def declaration(
    name: str, type_: Type | None, like: onnx.ValueInfoProto | None = None
) -> onnx.ValueInfoProto:
    """`like` gives the documentation and metadata, and the type too if it is the same."""
    info = onnx.ValueInfoProto()
    if like is not None:
        info.CopyFrom(like)
    info.name = name
    if type_ is None:
        info.ClearField("type")
    elif like is None or from_proto(like.type) != type_:
        info.type.CopyFrom(to_proto(type_))
    return info


def conflicts(a: Type | None, b: Type | None) -> bool:
    """Whether no value can have both types."""
    if a is None or b is None or a == b:
        return False
    if a.kind != b.kind or (a.dtype and b.dtype and a.dtype != b.dtype):
        return True
    if a.shape is None or b.shape is None:
        return conflicts(a.element, b.element)
    return len(a.shape) != len(b.shape) or any(
        isinstance(x, int) and isinstance(y, int) and x != y
        for x, y in zip(a.shape, b.shape, strict=True)
    )


def merged(first: Type | None, second: Type | None) -> Type | None:
    """`first`, with what it leaves unknown taken from `second` unless the two conflict."""
    if first is None or second is None or first == second or conflicts(first, second):
        return first or second
    shape = second.shape if first.shape is None else first.shape
    if first.shape and second.shape:
        shape = tuple(y if x is None else x for x, y in zip(first.shape, second.shape, strict=True))
    element = merged(first.element, second.element)
    return Type(first.dtype or second.dtype, shape, first.kind, element)


def without_shape(type_: Type | None) -> Type | None:
    return type_ and type_._replace(shape=None, element=without_shape(type_.element))
