"""A number with a type."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from headrace._enums import DALI_TYPES, DALIDataType, to_dali_type, to_numpy_type
from headrace._errors import ArgumentError
from headrace._tape.primitives.expression import constant


class ScalarConstant:
    """A number that counts as `dtype` when types are promoted. `types.Constant` makes one.

    Its methods give the same number with another type. An integer that its type cannot hold wraps.
    """

    __module__ = "headrace.types"
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Any, dtype: DALIDataType | None = None) -> None:
        if hasattr(value, "dtype") and hasattr(value, "item") and np.prod(value.shape) == 1:
            dtype = to_dali_type(value.dtype) if dtype is None else dtype
            value = value.item()
        if not isinstance(value, (int, float)) or not (
            isinstance(value, float) or -(2**63) <= value < 2**64
        ):
            raise ArgumentError(
                f"A scalar constant is a bool, int or float of 64 bits, not {value!r:.80}."
            )
        if dtype is None:
            dtype = DALI_TYPES[constant(value).dtype]
        self.dtype = DALIDataType(dtype) if isinstance(dtype, int) else to_dali_type(dtype)
        self.shape: list[int] = []
        self._stored = np.dtype(to_numpy_type(self.dtype))
        try:
            self.value: Any = {"b": bool, "f": float}.get(self._stored.kind, int)(value)
        except (ValueError, OverflowError):
            raise ArgumentError(f"{value} cannot be a constant of type {self.dtype}.") from None

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Any:
        whole = self._stored.kind in "iu"
        with np.errstate(over="ignore"):
            array = np.array(self.value % 2**64 if whole else self.value).astype(self._stored)
        return array if dtype is None else array.astype(dtype)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, ScalarConstant):
            return NotImplemented
        return self.value == other.value and self.dtype == other.dtype

    def _value_as(self, kind: type) -> Any:
        if (kind is float) != isinstance(self.value, float):
            method = "float32" if kind is float else "int32"
            raise ArgumentError(
                f"A constant of type {self.dtype} is no {kind.__name__}. Call `.{method}()` first."
            )
        return kind(self.value)

    def __bool__(self) -> builtins.bool:
        return bool(self._value_as(bool))

    def __int__(self) -> int:
        return int(self._value_as(int))

    def __float__(self) -> float:
        return float(self._value_as(float))

    def __str__(self) -> str:
        return f"{self.value}:{self.dtype}"

    def __repr__(self) -> str:
        return str(self.value)

    def bool(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.BOOL)

    def int8(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT8)

    def int16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT16)

    def int32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT32)

    def int64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT64)

    def uint8(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT8)

    def uint16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT16)

    def uint32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT32)

    def uint64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT64)

    def float16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT16)

    def float32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT)

    def float64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT64)
