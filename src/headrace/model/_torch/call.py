"""What a rule sees of a node. All that it hands out is safe to put into Python source.

It notes what the rule read, so that an input or attribute that the rule ignores is refused.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from headrace.model._core import schemas, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.graph import Node, attribute_value
from headrace.model._core.inference import Inference
from headrace.model._core.tensors import Array
from headrace.model._torch import naming

_DTYPES = "float16 bfloat16 float32 float64 uint8 int8 int16 int32 int64 bool complex64 complex128"
_LITERAL = 16  # elements


class Refusal(Exception):
    """Says what of a node has no translation."""


class Float(float):
    def __repr__(self) -> str:
        return float.__repr__(self) if math.isfinite(self) else f"float('{float(self)}')"

    __str__ = __repr__


def number(value: Any, single: bool = True) -> Any:
    if isinstance(value, list):
        return [number(x, single) for x in value]
    if isinstance(value, float):  # with no more digits than its type has
        return Float(str(np.float32(value)) if single else value)
    if value is not None and not isinstance(value, int):
        raise Refusal("a value that is no real number")
    return value


def torch_type(dtype: str | None) -> str:
    if dtype not in _DTYPES.split():
        raise Refusal(f"the type {dtype}" if dtype else "a value of unknown type")
    return f"torch.{dtype}"


class State:
    """The module's layers and tensors."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.arrays: dict[str, Callable[[], Array]] = {}
        self._names, self._known = naming.Names(naming.OF_MODULE), dict[Any, str]()

    def tensor(self, key: Any, wish: str, type_: types.Type, read: Callable[[], Array]) -> str:
        if key not in self._known:
            dtype = "" if type_.dtype == "float32" else f", dtype={torch_type(type_.dtype)}"
            name = self._known[key] = self._names.take(wish, "constant")
            empty = f"torch.zeros({type_.shape}{dtype})"
            learns = types.is_float(type_.dtype) and (type_.size or 0) > 1
            self.lines.append(
                f"self.{name} = nn.Parameter({empty})"
                if learns
                else f'self.register_buffer("{name}", {empty})'
            )
            self.arrays[name] = read
        return f"self.{self._known[key]}"

    def layer(
        self, key: Any, wish: str, source: str, arrays: Mapping[str, Callable[[], Array]]
    ) -> str:
        if key not in self._known:
            name = self._known[key] = self._names.take(wish, "layer")
            self.lines.append(f"self.{name} = {source}")
            self.arrays |= {f"{name}.{x}": read for x, read in arrays.items()}
        return f"self.{self._known[key]}"


class Call:
    """`call[i]` is the expression for an input. A rule sets `results` if it gives a tuple."""

    def __init__(
        self,
        node: Node,
        document: Document,
        inference: Inference,
        state: State,
        value: Callable[[str], str],
    ) -> None:
        self.node, self.document, self._inference, self._state = node, document, inference, state
        self._value, self._read = value, set[int | str]()
        self._schema = schemas.find(node.domain, node.op, document.opsets().get(node.domain, 0))
        self.results: int | None = None
        self.absorbed: Node | None = None  # the next node, if the expression covers it too

    def __getitem__(self, i: int) -> str:
        self._read.add(i)
        return self._value(self.node.inputs[i]) if self.has(i) else "None"

    def every(self) -> list[str]:
        return [self[i] for i in range(len(self.node.inputs))]

    def has(self, i: int) -> bool:
        return bool(self.node._input(i))

    def ignore(self, *parts: int | str) -> None:
        self._read.update(parts)

    def type(self, i: int | None = None) -> types.Type:
        """An input's, or else the first output's."""
        name = self.node.outputs[0] if i is None else self.node._input(i)
        return self._inference.type(self.node.graph, name) or types.Type()

    def rank(self, i: int = 0) -> int:
        if (shape := self.type(i).shape) is None:
            raise Refusal("an input of unknown rank")
        return len(shape)

    def is_float(self, i: int = 0) -> bool:
        torch_type(dtype := self.type(i).dtype)
        return types.is_float(dtype)

    def stored(self, i: int) -> tensors.Tensor | None:
        return self.document.constant(self.node.graph, self.node._input(i))

    def array(self, i: int) -> Array:
        if (tensor := self.stored(i)) is None:
            raise Refusal(f"an input {i} that is not constant")
        self._read.add(i)
        return self.document.store.array(tensor)

    def known(self, i: int) -> Any:
        """A small constant input as Python's numbers, or None."""
        tensor = self.stored(i)
        if tensor is None or math.prod(tensor.dims) > _LITERAL:
            return None
        array = self.array(i)
        plain = array.astype(np.float32) if types.is_exotic(self.type(i).dtype) else array
        return number(plain.tolist(), array.dtype != np.float64)

    def plain(self, i: int, default: Any = None) -> str:
        """The expression for an input as Python's numbers."""
        known = self.known(i) if self.has(i) else default
        return f"{self[i]}.tolist()" if known is None and self.has(i) else repr(known)

    def scalar(self, i: int, default: Any = None) -> str:
        known = self.known(i) if self.has(i) else default
        if known is None and self.has(i):
            return f"{self[i]}.item()"
        return repr(known[0] if isinstance(known, list) and known else known)

    def operand(self, i: int) -> str:
        """A constant scalar beside a tensor is written as a number."""
        if (
            self.type(i).shape != ()
            or self.stored(1 - i) is not None
            or self.type(i).dtype in ("bool", "complex64", "complex128")
        ):
            return self[i]
        known = self.known(i)
        return self[i] if known is None else f"({known})" if known < 0 and not i else repr(known)

    def _raw(self, name: str, default: Any) -> Any:
        self._read.add(name)
        value = self.node._get(name)
        value = self._default(name) if value is None else value
        return default if value is None else value

    def _default(self, name: str) -> Any:
        formal = self._schema.attributes.get(name) if self._schema else None
        return (
            attribute_value(formal.default_value) if formal and formal.default_value.type else None
        )

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute that holds numbers."""
        return number(self._raw(name, default))

    def flag(self, name: str) -> bool:
        return bool(self.get(name))

    def choice(self, name: str, *allowed: str) -> str:
        if (value := self._raw(name, allowed[0])) not in allowed:
            raise Refusal(f"{name}={value!r}")
        return str(value)

    def layer(self, source: str, weights: Mapping[str, Callable[[], Array]], *inputs: int) -> str:
        """`source` is the constructor, which lacks its last bracket. `inputs` hold the weights."""
        self.ignore(*inputs)
        node, dtype = self.node, self.type(inputs[0]).dtype
        source += ")" if dtype == "float32" else f", dtype={torch_type(dtype)})"
        stem, _, last = node.inputs[inputs[0]].rpartition(".")
        scope = node.name.rpartition("/")[0]
        wish = stem if last in ("weight", "W") else scope or node.op
        names = [node._input(i) for i in inputs] + [
            *(self.absorbed.inputs if self.absorbed else ())
        ]
        key = source, node.op, node._get("transB"), *((node.graph._home(x), x) for x in names)
        return self._state.layer(key, wish, source, weights)

    def need_all_read(self) -> None:
        for i, name in enumerate(self.node.inputs):
            if name and i not in self._read:
                raise Refusal(f"the input {schemas.formal_at(self._schema.inputs, i).name}")
        for attribute in self.node._proto.attribute:
            value = attribute_value(attribute)
            if attribute.name not in self._read and value != self._default(attribute.name):
                raise Refusal(f"{attribute.name}={str(value)[:40]}")
        graph = self.node.graph
        for i, name in enumerate(self.node.outputs):
            if i >= (self.results or 1) and name in graph._readers:
                raise Refusal(f"the output {schemas.formal_at(self._schema.outputs, i).name}")


Rule = Callable[[Call], str]
RULES: dict[str, Rule] = {}


def rule(*ops: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, function))
        return function

    return register
