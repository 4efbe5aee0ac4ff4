"""Dynamic mode's element types."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from headrace._enums import DALI_TYPES, DALIDataType, to_dali_type
from headrace._errors import ArgumentError


class DType:
    """An element type. Calling it makes a tensor of that type."""

    __module__ = "headrace.experimental.dynamic"

    class Kind(enum.Enum):
        signed = 1
        unsigned = 2
        float = 3
        bool = 4
        enum = 5

    def __init__(self, name: str, stored: Any, type_id: DALIDataType | None = None) -> None:
        self._stored: np.dtype[Any] = np.dtype(stored)
        self.name = name
        self.type_id = DALI_TYPES[self._stored] if type_id is None else type_id
        kinds = {"i": "signed", "u": "unsigned", "f": "float", "b": "bool"}
        self.kind = DType.Kind[kinds[self._stored.kind] if type_id is None else "enum"]
        self.bytes: int = self._stored.itemsize
        self.bits = 8 * self.bytes
        info = np.finfo(self._stored) if self._stored.kind == "f" else None
        self.exponent_bits = info and int(info.nexp)
        self.significand_bits = info and int(info.nmant)

    @staticmethod
    def from_type_id(type_id: DALIDataType) -> DType:
        return dtype(type_id)

    @staticmethod
    def from_fw_type(numpy_type: Any) -> DType:
        return dtype(numpy_type)

    @staticmethod
    def parse(name: str) -> DType:
        return dtype(name)

    def __call__(self, data: Any, **options: Any) -> Any:
        from headrace._eager.dynamic.arrays import tensor

        return tensor(data, self, **options)

    def __repr__(self) -> str:
        return self.name


TYPES = {
    stored.name: DType(
        "bool" if stored.kind == "b" else f"{stored.kind}{8 * stored.itemsize}", stored
    )
    for stored in DALI_TYPES
} | {
    "DataType": DType("DataType", np.int32, DALIDataType.DATA_TYPE),
    "ImageType": DType("ImageType", np.int32, DALIDataType.IMAGE_TYPE),
    "InterpType": DType("InterpType", np.int32, DALIDataType.INTERP_TYPE),
}
_BY_NAME = {one.name: one for one in TYPES.values()}
_BY_ID = {one.type_id: one for one in TYPES.values()}


def dtype(what: Any) -> DType:
    """The type that a `DALIDataType`, a NumPy or PyTorch type, or a name such as "f32" means."""
    if isinstance(what, DType):
        return what
    if isinstance(what, str) and what in _BY_NAME:
        return _BY_NAME[what]
    number = what if isinstance(what, DALIDataType) else to_dali_type(what)
    if number not in _BY_ID:
        raise ArgumentError(f"No tensor has the type {number}.")
    return _BY_ID[number]


def type_id(dtype_like: Any) -> DALIDataType:
    """The `DALIDataType` of anything that `dtype` takes."""
    return dtype(dtype_like).type_id
