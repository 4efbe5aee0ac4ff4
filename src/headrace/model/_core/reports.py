"""What all reports share."""

from __future__ import annotations

import csv
import dataclasses
import functools
import io
import math
import typing
from collections.abc import Iterable, Mapping, Sequence
from types import UnionType
from typing import Any

import numpy as np

from headrace._files import FilePath, write_whole
from headrace.model._core.types import Type

NOT_DATA = {"plain": False}  # metadata of a field that `to_dict` leaves out


class Report:
    def to_dict(self) -> dict[str, Any]:
        """As data for JSON, in which a number that is not finite is "nan", "inf" or "-inf"."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {x.name: plain(getattr(self, x.name)) for x in fields if x.metadata != NOT_DATA}


def plain(value: Any) -> Any:
    if isinstance(value, Report):
        return value.to_dict()
    if isinstance(value, Type):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> Any:
        # A spreadsheet would take such text for a formula.
        risky = isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{value}" if risky or str(value)[:1] in ("\t", "\r") else value

    text = io.StringIO()
    csv.writer(text).writerows([header, *([cell(x) for x in row] for row in rows)])
    write_whole(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def restored(kind: Any, value: Any, where: str = "the report") -> Any:
    """The inverse of `plain`, for a value of the type `kind`. Raises ValueError on a mismatch."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is UnionType:
        return None if value is None else restored(inner[0], value, where)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        fields = {x: restored(y, value.get(x), repr(x)) for x, y in _hints(kind).items()}
        return kind(**fields)  # type: ignore[operator]
    if origin is list and isinstance(value, list):
        return [restored(inner[0], x, where) for x in value]
    if origin is dict and isinstance(value, dict):
        return {key: restored(inner[1], x, where) for key, x in value.items()}
    if type(value) is kind or (kind is float and type(value) is int and abs(value) < 1e300):
        return value
    raise ValueError(f"{where} cannot be {str(value)[:40]}")


_hints: Any = functools.cache(typing.get_type_hints)
