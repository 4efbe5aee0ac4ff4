"""Follows the small tensors that hold shapes, whose elements may be names or unknown."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace.model._core.graph import Node
from headrace.model._core.types import Dim, Type

MOST = 64  # elements
INTEGERS = ("int64", "int32", "bool")
Elements = tuple[Any, ...]


class Fact(NamedTuple):
    """What is known of a value without running: its type, and its elements if it is small."""

    type: Type | None = None
    elements: Elements | None = None

    @property
    def is_constant(self) -> bool:
        return self.elements is not None and not any(
            x is None or isinstance(x, str) for x in self.elements
        )

    @property
    def shape(self) -> tuple[Dim, ...] | None:
        return self.type.shape if self.type else None

    @property
    def dtype(self) -> str | None:
        return self.type.dtype if self.type and self.type.kind == "tensor" else None


UNKNOWN = Fact()


def refine(node: Node, inputs: Sequence[Fact], output: Type) -> Fact:
    """Add what the inputs' elements tell about the node's first output."""
    try:
        if node.op in _SHAPES and (shape := _SHAPES[node.op](node, inputs)) is not None:
            output = output._replace(shape=shape)
        size = output.size
        if output.dtype not in INTEGERS or size is None or size > MOST:
            return Fact(output)
        elements = _elements(node, inputs, output)
    except (ValueError, IndexError, TypeError, AttributeError, ArithmeticError):
        return Fact(output)  # the node is wrong, which inference itself reports
    if elements is None or len(elements) != size:
        return Fact(output)
    limit = 2**31 if output.dtype == "int32" else 2**63
    return Fact(
        output,
        tuple(None if isinstance(x, int) and not -limit <= x < limit else x for x in elements),
    )


def _wanted(fact: Fact) -> list[Any] | None:
    if fact.elements is not None:
        return list(fact.elements)
    rank = fact.type.size if fact.type else None
    return [None] * rank if rank is not None and rank <= MOST else None


def _reshape(node: Node, inputs: Sequence[Fact]) -> tuple[Dim, ...] | None:
    sizes, before = _wanted(inputs[1]), inputs[0].shape
    if sizes is None:
        return None
    if not node._get("allowzero"):
        sizes = [(before[i] if before else None) if x == 0 else x for i, x in enumerate(sizes)]
    if -1 in sizes:
        at = sizes.index(-1)
        sizes[at] = _quotient(before, sizes[:at] + sizes[at + 1 :])
    return None if any(isinstance(x, int) and x < 0 for x in sizes) else tuple(sizes)


def _quotient(whole: Sequence[Dim] | None, part: Sequence[Dim]) -> Dim:
    if whole is None or None in whole or None in part:
        return None
    above, below = (Counter(x for x in y if isinstance(x, str)) for y in (whole, part))
    total, share = (math.prod(x for x in y if isinstance(x, int)) for y in (whole, part))
    count, rest = divmod(total, share)
    left = list((above - below).elements())
    if rest or below - above:
        return None
    return count if not left else left[0] if len(left) == 1 and count == 1 else None


def _expand(node: Node, inputs: Sequence[Fact]) -> tuple[Dim, ...] | None:
    sizes, before = _wanted(inputs[1]), inputs[0].shape
    if sizes is None or before is None:
        return None
    rank = max(len(sizes), len(before))
    pairs = zip(*([1] * (rank - len(x)) + list(x) for x in (before, sizes)), strict=True)
    return tuple(_broadcast(*pair) for pair in pairs)


def _broadcast(a: Dim, b: Dim) -> Dim:
    if a == 1 or b == 1:
        return b if a == 1 else a
    return a if a == b or isinstance(a, int) else b if isinstance(b, int) else None


def _filled(node: Node, inputs: Sequence[Fact]) -> tuple[Dim, ...] | None:
    sizes = _wanted(inputs[0])
    return None if sizes is None else tuple(sizes)


def _range(node: Node, inputs: Sequence[Fact]) -> tuple[Dim, ...] | None:
    start, stop, step = (x.elements[0] if x.elements else None for x in inputs)
    return (stop,) if (start, step) == (0, 1) and isinstance(stop, str) else None


_SHAPES = {"Reshape": _reshape, "Expand": _expand, "ConstantOfShape": _filled, "Range": _range}


def _array(fact: Fact) -> Any:
    elements = _wanted(fact)
    if elements is None or fact.dtype not in INTEGERS:
        raise ValueError
    return np.array(elements, object).reshape(fact.shape)


def _arithmetic(op: str, a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        if op == "Div":  # toward zero
            return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return int(getattr(operator, {"Equal": "eq"}.get(op, op.lower()))(a, b))
    if op == "Equal":  # a size is never negative
        pairs = ((a, b), (b, a))
        differ = any(isinstance(x, str) and isinstance(y, int) and y < 0 for x, y in pairs)
        return 0 if differ else None
    neutral = int(op in ("Mul", "Div"))
    return a if b == neutral else b if a == neutral and op in ("Add", "Mul") else None


def _elements(node: Node, inputs: Sequence[Fact], output: Type) -> Elements | None:
    op, first = node.op, inputs[0]
    if op == "Shape":
        return None if first.shape is None else first.shape[node._get("start") : node._get("end")]
    if op == "Size":
        return (first.type.size if first.type else None,)
    if all(x.elements is None for x in inputs):
        return None
    if op in ("Identity", "Squeeze", "Unsqueeze", "Reshape", "Flatten"):
        return first.elements
    if op == "Cast":
        return first.elements if first.dtype in INTEGERS and output.dtype != "bool" else None
    result: Any
    if op == "Gather" and inputs[1].is_constant:
        result = np.take(_array(first), _array(inputs[1]).astype(np.int64), node._get("axis", 0))
    elif op == "Concat":
        result = np.concatenate([_array(x) for x in inputs], node._get("axis", 1))
    elif op == "Transpose":
        result = _array(first).transpose(node._get("perm"))
    elif op == "Slice":
        result = _array(first)[slices(node, inputs, len(first.shape or ()))]
    elif op in ("Add", "Sub", "Mul", "Div", "Equal") and node._get("axis") is None:
        apply = np.frompyfunc(lambda a, b: _arithmetic(op, a, b), 2, 1)
        result = apply(_array(first), _array(inputs[1]))
    elif op == "Where" and first.is_constant:
        result = np.where(_array(first).astype(bool), _array(inputs[1]), _array(inputs[2]))
    elif op == "ConstantOfShape" and len((value := node._get("value")).raw_data) == 8:
        result = [int.from_bytes(value.raw_data, "little", signed=True)] * (output.size or 0)
    else:
        return None
    return tuple(np.asarray(result, object).ravel().tolist())


def slices(node: Node, inputs: Sequence[Fact], rank: int) -> tuple[slice, ...]:
    """A Slice node's bounds, by axis. Raises ValueError unless all are constant."""
    bounds: list[Any] = []
    for i, name in enumerate(("starts", "ends", "axes", "steps"), 1):
        if node._input(i) and not inputs[i].is_constant:
            raise ValueError
        bounds.append(inputs[i].elements if node._input(i) else node._get(name))
    starts, ends, axes, steps = bounds
    chosen = [slice(None)] * rank
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        chosen[axis] = slice(starts[i], ends[i], steps[i] if steps else 1)
    return tuple(chosen)
