"""Columns, casts and the steps of expressions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._backends.portable import values as v
from headrace._backends.portable.values import BOOL, F32, F64, I64, Type, Untranslatable, Value
from headrace._tape.primitives.steps import MIRRORED
from headrace._tape.symbols import Symbol
from headrace._tape.xp import Column

_RENAMED = {"logical_not": "invert", "divide": "quotient", "remainder": "modulo"}


def known(column: Column) -> Any:
    """A column's number. A traced batch has one sample, so an array of them is known too."""
    if isinstance(column, Symbol):
        raise Untranslatable(
            "one of its arguments or sizes must be fixed, and depends on the sample"
        )
    return column.ravel()[0] if isinstance(column, np.ndarray) else column


class Columns:
    """Turns symbols into values, with NumPy's rules of types."""

    def __init__(self) -> None:
        self._made: dict[int, tuple[Symbol, Value]] = {}

    def __call__(self, column: Column, dtype: Type = I64) -> Any:
        """A value, or a Python number if it is known."""
        found = self._lower(column)
        return (
            found.to(dtype) if isinstance(found, Value) else np.asarray(found).astype(dtype).item()
        )

    def value(self, column: Column, dtype: Type = I64) -> Value:
        return v.value(self(column, dtype), dtype)

    def all(self, columns: Sequence[Column], dtype: Type = I64) -> list[Any]:
        return [self(x, dtype) for x in columns]

    def _lower(self, column: Column) -> Any:
        if not isinstance(column, Symbol):
            return known(column)
        if id(column) not in self._made:
            self._made[id(column)] = column, self._compute(column.op, column.args)
        return self._made[id(column)][1]

    def _compute(self, op: str, arguments: Sequence[Any]) -> Value:
        if op == "input":
            given: Value = arguments[0]
            return given if given.dtype == BOOL else given.to(v.roomy(given.dtype))
        operands = [self._lower(x) for x in arguments]
        examples = [np.ones(1, x.dtype) if isinstance(x, Value) else x for x in operands]
        if op in np.sctypeDict:
            return v.value(operands[0]).to(np.dtype(op))
        with np.errstate(all="ignore"):
            result = getattr(np, op)(*examples).dtype
        if op == "where":
            return v.where(
                v.value(operands[0]).to(BOOL), *(_typed(x, result) for x in operands[1:])
            )
        work = np.result_type(*examples) if result == BOOL else result
        work = BOOL if op == "logical_not" else work
        return _function(op, [_typed(x, work) for x in operands]).to(result)


def _typed(x: Any, dtype: Type) -> Value:
    return v.value(x, dtype).to(dtype)


def _function(op: str, operands: list[Value]) -> Value:
    a, b = operands[0], operands[-1]
    if op == "floor_divide":
        return v.floor(a / b) if a.dtype.kind == "f" else (a - a % b) / b
    if op == "copysign":
        return v.where(b < 0, -abs(a), abs(a))
    if op == "isfinite":
        return abs(a.to(F64)) < math.inf
    if op == "radians":
        return a * (math.pi / 180)
    if op == "exp2":
        return v.apply("power", 2, a)
    if op in ("floor", "ceil", "trunc", "rint") and a.dtype.kind != "f":
        return a
    if op == "trunc":
        return v.where(a < 0, v.apply("ceil", a), v.floor(a))
    if op in MIRRORED:
        return step(MIRRORED[op], BOOL, [b, a])
    return step(_RENAMED.get(op, op), BOOL if "equal" in op or op == "less" else a.dtype, operands)


def cast(x: Value, dtype: Type) -> Value:
    """Rounds halves away from zero, saturates, and makes 0 of NaN."""
    if dtype.kind == "f" or x.dtype in (dtype, BOOL):
        return x.to(dtype)
    if dtype == BOOL:
        return abs(x.to(F64)) >= 0.5
    if x.dtype == np.uint64 or (dtype == np.uint64 and x.dtype.kind == "f"):
        raise Untranslatable("it converts UINT64")
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if x.dtype.kind != "f":
        own = np.iinfo(x.dtype)
        if own.min < low or own.max > high:
            x = v.clip(x.to(v.roomy(x.dtype)), max(low, own.min), min(high, own.max))
        return x.to(dtype)
    x = x.to(F64 if dtype.itemsize > 2 else v.roomy(x.dtype))
    held = v.clip(v.where(v.apply("equal", x, x), x, 0), low, min(high, 2**63 - 1024))
    whole = v.floor(size := abs(held) if low else held)
    whole += (size - whole >= 0.5).to(x.dtype)
    whole = (v.where(held < 0, -whole, whole) if low else whole).to(v.roomy(dtype))
    return (v.where(x >= 2.0**63, high, whole) if dtype == I64 else whole).to(dtype)


def step(op: str, dtype: Type, operands: Sequence[Value]) -> Value:
    """One of `_tape.primitives.steps`."""
    own = operands[-1].dtype
    if op == "cast":
        return cast(operands[0], dtype)
    if op == "copy":
        return operands[0].to(dtype)
    if op == "where":
        return v.where(*operands)
    if op == "not_equal":
        return ~step("equal", dtype, operands)
    if own == BOOL and op in ("multiply", "invert", "bitwise_and", "bitwise_or", "bitwise_xor"):
        return v.apply("bitwise_and" if op == "multiply" else op, *operands)
    if (
        own == np.uint64
        and op not in ("add", "subtract", "multiply", "equal")
        and "bitwise" not in op
    ):
        raise Untranslatable("it computes with UINT64")
    wide = [x.to(v.roomy(own)) for x in operands]
    return (_on_floats(op, *wide) if own.kind == "f" else _on_integers(op, own, *wide)).to(dtype)


def _on_floats(op: str, a: Value, *rest: Value) -> Value:
    if op in ("minimum", "maximum"):  # NaN gives the second
        return v.where(a < rest[0] if op == "minimum" else a > rest[0], a, rest[0])
    if op == "rsqrt":
        return 1 / v.apply("sqrt", a)
    if op == "cbrt":
        root = v.apply("power", abs(a), 1 / 3)
        return v.where(a < 0, -root, root)
    if op in ("log2", "log10"):
        return v.apply("log", a) / math.log(int(op[3:]))
    if op == "atan2":
        (x,) = rest
        angle = v.apply("atan", (a / v.where(abs(a) + abs(x) > 0, x, 1)).to(F32)).to(a.dtype)
        return v.where(x < 0, angle + v.where(a < 0, v.value(-math.pi, a.dtype), math.pi), angle)
    if op in ("tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"):
        return v.apply(op, a.to(F32))  # ONNX Runtime has these in float32 alone
    return v.apply(op, a, *rest)


def _on_integers(op: str, own: Type, a: Value, *rest: Value) -> Value:
    if op in ("quotient", "remainder"):
        zero = v.apply("equal", rest[0], 0)
        a, b = a.to(I64), v.where(zero, 1, rest[0]).to(I64)
        return v.where(zero, 0, a / b if op == "quotient" else a - a / b * b)
    if op.endswith("_shift"):
        a, places = a.to(I64), rest[0].to(I64)
        places = v.where((places < 0) | (places >= 8 * own.itemsize), 64, places)
        if op == "left_shift":
            return a * v.value(
                np.array([1 << i for i in range(64)] + [0], np.uint64).view(I64)
            ).take(places)
        powers = v.value([1 << min(i, 62) for i in range(65)], I64).take(places)
        return v.where(places > 62, -(a < 0).to(I64), (a - a % powers) / powers)
    if op == "power":
        a, result, left = a.to(I64), v.value(1, I64), rest[0].to(I64)
        odd = v.apply("equal", left % 2, 1)
        negative = v.where(v.apply("equal", abs(a), 1), v.where(odd, a, 1), 0)
        fixed = rest[0].inputs[0] if rest[0].op == "cast" else rest[0]
        most = (
            int(fixed.attributes["array"].max(initial=0))
            if fixed.op == "constant"
            else np.iinfo(own).max
        )
        for _ in range(int(most).bit_length()):
            result = v.where(v.apply("equal", left % 2, 1), result * a, result)
            a, left = a * a, left / 2
        return v.where(rest[0] < 0, negative, result)
    return v.apply(op, a, *rest)
