"""DALI's enumerations, with its names and numbers."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np
import numpy.typing as npt

from headrace._errors import ArgumentError


class _Named(enum.IntEnum):
    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __bool__(self) -> bool:
        return True  # as in DALI, so that `dtype or default` keeps UINT8


class DALIDataType(_Named):
    """The type of a tensor's elements."""

    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    # No tensor has these types. Members of the three enumerations travel as INT32.
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24


STORED_AS_INT32 = DALIDataType.IMAGE_TYPE, DALIDataType.DATA_TYPE, DALIDataType.INTERP_TYPE


class DALIImageType(_Named):
    """The colour space that a decoder gives. `ANY_DATA` keeps the file's own channels."""

    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(_Named):
    """A resampling filter."""

    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


class PipelineAPIType(enum.Enum):
    """The ways to run a pipeline: `run`, an iterator, or `schedule_run` with `share_outputs`."""

    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2


_NUMPY_TYPES: dict[DALIDataType, np.dtype[Any]] = {
    DALIDataType(number): np.dtype(code)
    for number, code in enumerate(
        ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "?"]
    )
}
DALI_TYPES = {dtype: name for name, dtype in _NUMPY_TYPES.items()}
# Names that NumPy lacks, or takes for other types than DALI does.
_OTHER_NAMES = {"boolean": "?", "byte": "u1", "sbyte": "i1", "float": "f4"}


def to_numpy_type(dali_type: DALIDataType) -> type[np.generic]:
    """Return the NumPy scalar type for `dali_type`."""
    if dali_type in STORED_AS_INT32:
        return np.int32
    if dali_type not in _NUMPY_TYPES:
        raise ArgumentError(f"{dali_type!r} has no NumPy type.")
    scalar: type[np.generic] = _NUMPY_TYPES[dali_type].type
    return scalar


def to_dali_type(framework_type: npt.DTypeLike | object) -> DALIDataType:
    """Return the `DALIDataType` for a NumPy or PyTorch type, or for its name."""
    kind: Any = framework_type
    if type(kind).__module__ == "torch":
        kind = str(kind).removeprefix("torch.")
    try:
        return DALI_TYPES[np.dtype(_OTHER_NAMES.get(kind, kind) if type(kind) is str else kind)]
    except (KeyError, TypeError):
        names = ", ".join(dtype.name for dtype in DALI_TYPES)
        raise ArgumentError(f"{framework_type!r} is not one of the types {names}.") from None
