"""A lazy graph of the few tensor operations that both targets have, for one sample."""

from __future__ import annotations

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

Type: TypeAlias = np.dtype[Any]
Operand: TypeAlias = Any  # a Value, or a constant
BOOL, I32, I64, F32, F64 = map(np.dtype, ("?", "i4", "i8", "f4", "f8"))
COMPARISONS = "equal", "less", "less_equal"
_serials = itertools.count()
_units: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("units", default=())


class Untranslatable(Exception):
    """Its message completes "it cannot be exported, since"."""


@contextlib.contextmanager
def within(units: tuple[Any, ...]) -> Iterator[None]:
    """Values made meanwhile belong to these calls of outlined functions."""
    token = _units.set(units)
    try:
        yield
    finally:
        _units.reset(token)


def _binary(op: str, swap: bool = False) -> Callable[[Value, Operand], Value]:
    return lambda self, other: apply(op, other, self) if swap else apply(op, self, other)


class Value:
    """Operands have one type, and Python's numbers take it. Only "choose" evaluates lazily."""

    __array_ufunc__ = None

    def __init__(
        self, op: str, inputs: Sequence[Value], dtype: Type, rank: int, **attributes: Any
    ) -> None:
        self.op, self.inputs, self.dtype, self.rank = op, tuple(inputs), np.dtype(dtype), rank
        self.attributes, self.serial, self.units = attributes, next(_serials), _units.get()

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("quotient"), _binary("quotient", True)  # cuts integers
    __mod__ = _binary("modulo")  # of integers, with the divisor's sign
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", True)
    __and__, __or__ = _binary("bitwise_and"), _binary("bitwise_or")

    def __neg__(self) -> Value:
        return apply("negative", self)

    def __abs__(self) -> Value:
        return apply("absolute", self)

    def __invert__(self) -> Value:
        return apply("invert", self)

    def to(self, dtype: Type) -> Value:
        """As C does it: floats are cut, and integers wrap."""
        return self if dtype == self.dtype else Value("cast", [self], dtype, self.rank)

    def extent(self, axis: int) -> Value:
        return Value("extent", [self], I64, 0, axis=axis % self.rank)

    @property
    def shape(self) -> list[Value]:
        return [self.extent(axis) for axis in range(self.rank)]

    def reshape(self, shape: Sequence[Operand]) -> Value:
        return Value("reshape", [self, vector(shape)], self.dtype, len(shape))

    def expand(self, shape: Sequence[Operand]) -> Value:
        wide = self.to(roomy(self.dtype))
        return Value("expand", [wide, vector(shape)], wide.dtype, len(shape)).to(self.dtype)

    def along(self, axis: int, rank: int) -> Value:
        """A vector, laid along one axis of many."""
        return self.reshape([-1 if i == axis else 1 for i in range(rank)])

    def transpose(self, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return self
        return Value("transpose", [self], self.dtype, self.rank, order=list(order))

    def move(self, axis: int, to: int) -> Value:
        order = [i for i in range(self.rank) if i != axis]
        return self.transpose([*order[:to], axis, *order[to:]])

    def cut(self, starts: Sequence[Operand], extents: Sequence[Operand]) -> Value:
        return Value("cut", [self, vector(starts), vector(extents)], self.dtype, self.rank)

    def take(self, indices: Operand, axis: int = 0) -> Value:
        """The indices are in range."""
        places = value(indices, I64).to(I64)
        return Value("take", [self, places], self.dtype, self.rank + places.rank - 1, axis=axis)

    def reduce(self, kind: str, axes: Iterable[int]) -> Value:
        """`kind` is sum, min or max. The axes stay, with an extent of 1."""
        chosen = list(axes)
        return Value(kind, [self], self.dtype, self.rank, axes=chosen) if chosen else self

    def cumsum(self, axis: int = 0) -> Value:
        return Value("cumsum", [self], self.dtype, self.rank, axis=axis)

    def __matmul__(self, other: Value) -> Value:
        return Value("matmul", [self, other], self.dtype, max(self.rank, other.rank))


def roomy(dtype: Type) -> Type:
    """A type that holds `dtype`, and that runtimes have all operations for."""
    if dtype.kind == "f":
        return F32 if dtype.itemsize < 4 else dtype
    return I32 if dtype.itemsize < 4 or dtype == I32 else I64


def value(x: Operand, dtype: Type | None = None) -> Value:
    """`dtype` is for a constant."""
    if isinstance(x, Value):
        return x
    with np.errstate(over="ignore"):
        array = np.asarray(x, dtype)
    return Value("constant", [], array.dtype, array.ndim, array=array)


def _alike(operands: Sequence[Operand]) -> list[Value]:
    dtype = next((x.dtype for x in operands if isinstance(x, Value)), None)
    values = [value(x, dtype) for x in operands]
    assert len({x.dtype for x in values}) == 1, [x.dtype for x in values]
    return values


def apply(op: str, *operands: Operand) -> Value:
    """An elementwise operation, by the name of its step, on booleans or a `roomy` type."""
    values = _alike(operands)
    dtype = BOOL if op in COMPARISONS else values[0].dtype
    return Value(op, values, dtype, max(x.rank for x in values))


def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
    a, b = _alike((then, otherwise))
    wide, rank = roomy(a.dtype), max(condition.rank, a.rank, b.rank)
    return Value("where", [condition, a.to(wide), b.to(wide)], wide, rank).to(a.dtype)


def clip(x: Value, low: Operand, high: Operand) -> Value:
    return apply("minimum", apply("maximum", x, low), high)


def floor(x: Value) -> Value:
    return apply("floor", x)


def concat(parts: Sequence[Value], axis: int = 0) -> Value:
    return (
        parts[0]
        if len(parts) == 1
        else Value("concat", parts, parts[0].dtype, parts[0].rank, axis=axis)
    )


def vector(items: Sequence[Operand], dtype: Type = I64) -> Value:
    if not any(isinstance(x, Value) for x in items):
        return value(items, dtype)
    one = value([1], I64)
    parts = [
        Value("reshape", [x.to(dtype), one], dtype, 1)
        if isinstance(x, Value)
        else value([x], dtype)
        for x in items
    ]
    return concat(parts)


def count(n: Operand) -> Value:
    """0 to n - 1."""
    return Value("count", [value(n, I64)], I64, 1)


def pad(x: Value, before: Sequence[Operand], after: Sequence[Operand]) -> Value:
    """With zeros."""
    wide = x if x.dtype == np.uint8 else x.to(roomy(x.dtype))
    return Value("pad", [wide, vector(before), vector(after)], wide.dtype, x.rank).to(x.dtype)


def choose(condition: Value, then: Value, otherwise: Value) -> Value:
    """What only one side needs is computed only if that side is taken."""
    return Value("choose", [condition, then, otherwise], then.dtype, then.rank)


def unless(failed: Value, message: str, x: Value) -> Value:
    """`x`, or an error."""
    return Value("unless", [failed, x], x.dtype, x.rank, message=message)


def needed(roots: Iterable[Value], known: Any) -> list[Value]:
    """In order, what `roots` need whichever sides are chosen, but for those in `known`."""
    found, pending = set[Value](), list(roots)
    while pending:
        if (x := pending.pop()) not in found and x not in known:
            found.add(x)
            pending += x.inputs[:1] if x.op == "choose" else x.inputs
    return sorted(found, key=lambda x: x.serial)
