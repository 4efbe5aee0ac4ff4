"""Constant arguments as JSON. What JSON lacks is an object with one key, which names its kind."""

from __future__ import annotations

import base64
import enum
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._enums import DALI_TYPES, DALIDataType, DALIImageType, DALIInterpType

FORMAT = "headrace pipeline"
VERSION = 1
EXTERNAL_SOURCE = "external_source"

_ENUMS = {kind.__name__: kind for kind in (DALIDataType, DALIImageType, DALIInterpType)}
_TYPES = {dtype.name: dtype for dtype in DALI_TYPES}


def encode(value: Any) -> Any:
    """Raises TypeError for what is not data."""
    if isinstance(value, enum.Enum) and type(value).__name__ in _ENUMS:
        return {"enum": [type(value).__name__, value.name]}
    if isinstance(value, np.dtype) and value in DALI_TYPES:
        return {"dtype": value.name}
    if isinstance(value, np.ndarray | np.generic) and value.dtype in DALI_TYPES:
        data = base64.b64encode(np.asarray(value, value.dtype.newbyteorder("<")).tobytes())
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {kind: [value.dtype.name, list(value.shape), data.decode()]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, tuple | list | range):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {"mapping": [[encode(key), encode(item)] for key, item in value.items()]}
    raise TypeError


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(decode, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "enum":
        return _ENUMS[content[0]][content[1]]
    if kind == "dtype":
        return _TYPES[content]
    if kind == "float":
        return float(content)
    if kind == "mapping":
        return dict(decode(content))
    if kind not in ("array", "scalar"):
        raise ValueError(f"a value of the unknown kind {kind!r:.40}")
    name, shape, text = content
    data = np.frombuffer(base64.b64decode(text, validate=True), _TYPES[name].newbyteorder("<"))
    array = data.astype(_TYPES[name]).reshape(shape)
    return array if kind == "array" else array[()]
