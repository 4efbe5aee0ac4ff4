"""JSON with arrays in it. orjson is quick, and the standard library knows NaN."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import orjson

from headrace._errors import ArgumentError
from headrace._tape.batch import Array


def parse(data: bytes | memoryview) -> dict[str, Any]:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            value = json.loads(bytes(data))
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"The request is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise ArgumentError("The request must be a JSON object.")
    return value


def _fallback(array: Array) -> Any:
    return array.tolist()


def plain(array: Array) -> Any:
    """As `dump` takes it."""
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        return orjson.Fragment(json.dumps(array.tolist()))
    return array


def dump(value: Any) -> bytes:
    return orjson.dumps(value, _fallback, orjson.OPT_SERIALIZE_NUMPY)
