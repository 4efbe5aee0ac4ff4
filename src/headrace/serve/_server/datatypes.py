"""Tensors as the KServe protocol carries them."""

from __future__ import annotations

import base64
import binascii
import math
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._tape.batch import Array
from headrace.serve._predictor import Port

DATATYPES = {
    **{
        f"{sign}int{bits}": f"{sign}int{bits}".upper()
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    **{f"float{bits}": f"FP{bits}" for bits in (16, 32, 64)},
    "bool": "BOOL",
    "bytes": "BYTES",
    "string": "BYTES",
}
_MOST_AXES = 32


def datatype_of(array: Array) -> str:
    return "BYTES" if array.dtype.kind in "OSU" else DATATYPES[array.dtype.name]


def checked_shape(port: Port, datatype: Any, shape: Any) -> tuple[int, ...]:
    if datatype != DATATYPES[port.dtype]:
        raise ArgumentError(
            f"The input {port.name!r} has the datatype {DATATYPES[port.dtype]}, "
            f"not {datatype!r:.40}."
        )
    sizes: list[Any] = (
        list(shape) if hasattr(shape, "extend") and len(shape) <= _MOST_AXES else [None]
    )
    if not all(type(x) is int and 0 <= x < 2**31 for x in sizes):
        raise ArgumentError(
            f"The shape of the input {port.name!r} must be a list of at most {_MOST_AXES} sizes."
        )
    # Triton's clients add an axis, since there a sample is never a scalar.
    is_padded = port.shape is not None and len(port.shape) == 1 and sizes[1:] == [1]
    return tuple(sizes[:1] if is_padded else sizes)


def _miscounted(port: Port, shape: tuple[int, ...], given: str) -> ArgumentError:
    return ArgumentError(
        f"The input {port.name!r} has the shape {list(shape)}, which {given} do not fill."
    )


def from_bytes(port: Port, shape: tuple[int, ...], data: bytes | memoryview) -> Any:
    if DATATYPES[port.dtype] != "BYTES":
        if len(data) != math.prod(shape) * np.dtype(port.dtype).itemsize:
            raise _miscounted(port, shape, f"{len(data)} bytes")
        array = np.frombuffer(data, np.uint8 if port.dtype == "bool" else port.dtype)
        return _shaped(port, array != 0 if port.dtype == "bool" else array, shape)
    items, at, view = [], 0, memoryview(data)
    for _ in range(min(math.prod(shape), len(data) // 4)):
        size = int.from_bytes(view[at : at + 4], "little")
        items.append(view[at + 4 : (at := at + 4 + size)])
    if at != len(data):
        raise _miscounted(port, shape, f"{len(data)} bytes, with a length before each element,")
    return from_list(port, shape, items)


def _shaped(port: Port, array: Array, shape: tuple[int, ...]) -> Array:
    try:
        return array.reshape(shape)
    except ValueError:
        raise _miscounted(port, shape, f"{array.size} values") from None


def _text(item: Any) -> Any:
    if isinstance(item, dict) and isinstance(item.get("b64"), str):
        try:
            return base64.b64decode(item["b64"].replace("-", "+").replace("_", "/") + "==")
        except (binascii.Error, ValueError):
            raise ArgumentError('A "b64" value is not base64.') from None
    if not isinstance(item, str | bytes | memoryview):
        raise ArgumentError(f'BYTES take a string or {{"b64": ...}}, not {item!r:.40}.')
    return item.encode(errors="replace") if isinstance(item, str) else item


def from_list(port: Port, shape: tuple[int, ...] | None, items: Any) -> Any:
    """`items` are flat or nested. With no `shape`, their nesting gives it."""
    if DATATYPES[port.dtype] != "BYTES":
        try:
            array = np.asarray(items)
        except (ValueError, OverflowError):
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise ArgumentError(f"The input {port.name!r} takes numbers, in lists of equal length.")
        return array if shape is None else _shaped(port, array, shape)
    own, flat = list[int](), [items]
    while (
        flat
        and all(isinstance(x, list) and len(x) == len(flat[0]) for x in flat)
        and len(own) < _MOST_AXES
    ):
        own.append(len(flat[0]))
        flat = [y for x in flat for y in x]
    shape, flat = tuple(own) if shape is None else shape, list(map(_text, flat))
    if len(flat) != math.prod(shape):
        raise _miscounted(port, shape, f"{len(flat)} values")
    if port.dtype == "string":
        return _shaped(
            port, np.array([bytes(x).decode(errors="replace") for x in flat], object), shape
        )
    if math.prod(shape[1:]) != 1:
        raise ArgumentError(
            f"The input {port.name!r} takes one file a sample, so not the shape {list(shape)}."
        )
    return flat


def to_bytes(array: Array) -> bytes:
    if array.dtype.kind not in "OSU":
        return array.tobytes()
    texts = (str(x).encode() for x in array.flat)
    return b"".join(len(x).to_bytes(4, "little") + x for x in texts)


def top_classes(name: str, array: Array, count: Any) -> Array:
    """As Triton's extension gives them: "score:index"."""
    if type(count) is not int or count < 1 or array.dtype.kind not in "iuf":
        raise ArgumentError(f"The classification of {name!r} needs numbers, and a count from 1 up.")
    rows = array.reshape(len(array), -1) if array.ndim > 1 else array.reshape(1, -1)
    best = np.argsort(-rows.astype(float), 1, "stable")[:, :count]
    texts = np.array(
        [[f"{row[i]:f}:{i}" for i in top] for row, top in zip(rows, best, strict=True)], object
    )
    return texts if array.ndim > 1 else texts[0]
