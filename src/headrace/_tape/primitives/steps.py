"""DALI's rules of types, as the steps that one elementwise operation comes to.

A step takes operands of one type. Promotion, float16 and what follows from other operations are
spelled out here, so that no back end has to know them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError

Type: TypeAlias = np.dtype[Any]

_ROUNDING = "floor", "ceil"
_ROOTS = "sqrt", "rsqrt", "cbrt"
_LOGARITHMS = "exp", "log", "log2", "log10"
_ANGLES = "sin", "cos", "tan", "asin", "acos", "atan"
_REAL = *_ROUNDING, *_ROOTS, *_LOGARITHMS, *_ANGLES, *(f"{name}h" for name in _ANGLES)
_LOGIC = "bitwise_and", "bitwise_or", "bitwise_xor"
_SHIFTS = "left_shift", "right_shift"
_COMPARISONS = "equal", "not_equal", "less", "less_equal"
# The order is that of `Op` in _backends/cuda/kernels/shared/opcodes.h.
OPCODES = {
    name: number
    for number, name in enumerate(
        [
            *("copy", "cast", "negative", "absolute", "invert", *_REAL),
            *("add", "subtract", "multiply", "quotient", "remainder", "minimum", "maximum"),
            *("power", "atan2", *_LOGIC, *_SHIFTS, *_COMPARISONS, "where"),
        ]
    )
}
# These give floats for integers too, by the step that they map to.
_IN_FLOATS = {name: name for name in (*_REAL, "atan2")}
_IN_FLOATS |= {"divide": "quotient", "float_power": "power", "fabs": "absolute"}
MIRRORED = {"greater": "less", "greater_equal": "less_equal"}
_BOOL, _HALF, _FLOAT, _INT64, _UINT64 = map(np.dtype, ("?", "f2", "f4", "i8", "u8"))


class Step(NamedTuple):
    """Operands count through the expression's own, and then through its steps."""

    op: str
    dtype: Type
    operands: tuple[int, ...]


def promote(a: Type, b: Type) -> Type:
    """A float wins over any integer, and integers of both signs stop at int64."""
    if (a.kind == "f") != (b.kind == "f"):
        return a if a.kind == "f" else b
    common = np.promote_types(a, b)
    return _INT64 if common.kind == "f" and a.kind != "f" else common


class _Writer:
    def __init__(self, types: Sequence[Type]) -> None:
        self.types = list(types)
        self.steps: list[Step] = []

    def step(self, op: str, dtype: Type, *operands: int) -> int:
        self.steps.append(Step(op, dtype, operands))
        self.types.append(dtype)
        return len(self.types) - 1

    def convert(self, value: int, dtype: Type) -> int:
        if self.types[value] == dtype:
            return value
        wraps = self.types[value] == _UINT64 and dtype == _INT64
        return self.step("copy" if wraps else "cast", dtype, value)

    def compare(self, op: str, a: int, b: int, common: Type) -> None:
        if common != _INT64 or _UINT64 not in (self.types[a], self.types[b]):
            self.step(op, _BOOL, self.convert(a, common), self.convert(b, common))
            return
        # No type holds both. Saturating them to either one can only make them seem equal, and
        # where it does, the other type tells them apart.
        signed, unsigned = (
            [self.step("cast", dtype, value) for value in (a, b)] for dtype in (_INT64, _UINT64)
        )
        answers = self.step(op, _BOOL, *unsigned), self.step(op, _BOOL, *signed)
        self.step("where", _BOOL, self.step("equal", _BOOL, *signed), *answers)

    def operation(self, op: str, values: Sequence[int]) -> None:
        common = functools.reduce(promote, [self.types[value] for value in values])
        _check(op, common)
        if op in _IN_FLOATS:
            op, common = _IN_FLOATS[op], common if common.kind == "f" else _FLOAT
        work = _FLOAT if common == _HALF else common
        if op in _COMPARISONS:
            self.compare(op, values[0], values[1], work)
            return
        operands = [self.convert(value, work) for value in values]
        if op == "clamp":
            value, low, high = operands
            result = self.step("minimum", work, high, self.step("maximum", work, low, value))
        elif op == "invert" and work == _BOOL:
            false = self.step("bitwise_xor", work, *operands * 2)
            result = self.step("equal", work, *operands, false)
        else:
            result = self.step(op, work, *operands)
        self.convert(result, common)


def _check(op: str, common: Type) -> None:
    if op in (*_LOGIC, *_SHIFTS, "invert") and common.kind == "f":
        raise ArgumentError(f"it takes integers, not {common}. Use fn.cast first.")
    if common == _BOOL and op not in (*_LOGIC, *_COMPARISONS, "invert", "multiply"):
        raise ArgumentError(
            "it cannot work on booleans alone. Use `&`, `|`, `^` or `~`, or give an operand "
            "another type with fn.cast."
        )


class Recipe(NamedTuple):
    steps: tuple[Step, ...]
    dtype: Type
    code: bytes  # for `_native.evaluate`


def encode(step: Step) -> list[int]:
    return [OPCODES[step.op], int(DALI_TYPES[step.dtype]), *step.operands, 0, 0][:5]


@functools.cache
def recipe(op: str | Type, *types: Type) -> Recipe:
    """The steps of `op` on operands of `types`. A type as `op` is the cast to it."""
    writer = _Writer(types)
    if not isinstance(op, str):
        writer.step("cast", op, 0)
    elif op == "copy":
        writer.step(op, types[0], 0)
    elif op == "where":
        common = promote(*types[1:])
        chosen = writer.convert(1, common), writer.convert(2, common)
        writer.step(op, common, writer.convert(0, _BOOL), *chosen)
    elif op in MIRRORED:
        writer.operation(MIRRORED[op], (1, 0))
    else:
        writer.operation(op, range(len(types)))
    numbers = [int(DALI_TYPES[dtype]) for dtype in types]
    numbers += [number for step in writer.steps for number in encode(step)]
    return Recipe(tuple(writer.steps), writer.types[-1], np.array(numbers, float).tobytes())
