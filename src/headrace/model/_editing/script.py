"""Writes edits as a Python program. Every name and value in it is a literal."""

from __future__ import annotations

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from headrace.model._core import tensors
from headrace.model._core.types import Type, dtype_name, is_exotic, parse_type, to_proto


class Source(str):
    """An expression, as against a string."""

    __slots__ = ()


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]


def literal(value: Any) -> str:
    if isinstance(value, Source):
        return str(value)
    if isinstance(value, Type):
        try:
            if parse_type(str(value)) == value:
                return repr(str(value))
        except ValueError:
            pass
        return literal(to_proto(value))
    if isinstance(value, np.ndarray | np.generic):
        dtype = dtype_name(value.dtype)
        if (
            0 < value.size <= 64
            and dtype != "string"
            and not is_exotic(dtype)
            and value.dtype.kind != "c"
        ):
            return f"np.array({literal(value.tolist())}, {dtype!r})"
        return f"onnx.numpy_helper.to_array({literal(tensors.from_array(value))})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(x)}" for k, x in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{float(value)}')"
    if type(value).__module__.startswith("onnx") and hasattr(onnx, type(value).__name__):
        data = base64.b64encode(value.SerializeToString()).decode()
        return f"onnx.{type(value).__name__}.FromString(base64.b64decode({data!r}))"
    kind: Any
    for kind in (bool, int, str, bytes):
        if isinstance(value, kind):
            return repr(kind.__str__(value) if kind is str else kind(value))
    if value is None:
        return "None"
    raise TypeError(f"A {type(value).__name__} has no literal.")


def program(calls: Sequence[Call], start: str | None) -> str:
    """`start` makes the model, if it came from no file."""
    lines = []
    for method, arguments, options in calls:
        words = [*map(literal, arguments), *(f"{k}={literal(x)}" for k, x in options.items())]
        lines.append(f"    model.{method}({', '.join(words)})")
    body = "\n".join(lines) or "    pass"
    libraries = ["import numpy as np"] * ("np.array(" in body) + ["import onnx"] * ("onnx." in body)
    parts = [
        f'"""Edits to an ONNX model. Usage: python SCRIPT {"" if start else "INPUT "}OUTPUT"""',
        "import base64\n" * ("base64." in body) + "import sys",
        *filter(None, ["\n".join(libraries)]),
        "from headrace.model import Model, load\n"
        if not start
        else "from headrace.model import Model\n",
        f"def edit(model: Model) -> None:\n{body}\n",
        'if __name__ == "__main__":\n'
        f"    model = {start or 'load(sys.argv[1])'}\n"
        "    edit(model)\n"
        f"    model.save(sys.argv[{1 if start else 2}])\n",
    ]
    return "\n\n".join(parts)
