"""The types of operators' arguments, and how users' values become them."""

from __future__ import annotations

import enum
import numbers
import os
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

from headrace._enums import DALIDataType, to_dali_type, to_numpy_type
from headrace._errors import ArgumentError
from headrace._operators.context import Context, Undetermined
from headrace._operators.scalars import ScalarConstant
from headrace._tape.batch import Array, Batch
from headrace._tape.xp import Column

T = TypeVar("T")

# May be another operator's output. The function then gets a column for a number (float32, int64
# or bool), and a tuple of columns for a vector.
PerSample: TypeAlias = Annotated[T, "per sample"]
# The same for a vector whose length may differ between samples. The function gets the Batch.
Ragged: TypeAlias = Annotated[T | Batch, "ragged"]

# A lone value stands for a vector of one.
Floats: TypeAlias = tuple[float, ...]
Ints: TypeAlias = tuple[int, ...]
Strings: TypeAlias = tuple[str, ...]
DType: TypeAlias = Annotated[np.dtype[Any], "dtype"]
Path: TypeAlias = Annotated[str, "path"]


def _plain(value: Any) -> Any:
    """Python's own numbers and lists, from those of NumPy or a framework."""
    if isinstance(value, ScalarConstant):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value


def way_out(value: Any) -> str:
    """A sentence for the usual mistakes where a node is meant, or nothing."""
    if callable(value):
        return " If it is an operator, call it to get its output."
    if isinstance(value, (list, tuple)) and any(hasattr(item, "_node") for item in value):
        return " To make one node of several values, use fn.stack."
    return ""


def _only(value: Any) -> Any:
    value = _plain(value)
    return _plain(value[0]) if isinstance(value, (list, tuple)) and len(value) == 1 else value


def _to_float(value: Any) -> float:
    value = _only(value)
    if not isinstance(value, numbers.Real):
        raise TypeError
    return float(value)


def _to_int(value: Any) -> int:
    value = _only(value)
    whole = int(value) if isinstance(value, numbers.Integral) else int(_to_float(value))
    if whole != value:
        raise TypeError
    return whole


def _to_bool(value: Any) -> bool:
    if _to_int(value) not in (0, 1):
        raise TypeError
    return bool(_to_int(value))


def _to_str(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _to_dtype(value: Any) -> np.dtype[Any] | None:
    if not isinstance(value, int):
        value = to_dali_type(value)
    elif isinstance(value, enum.Enum) and not isinstance(value, DALIDataType):
        raise TypeError
    return None if value == DALIDataType.NO_TYPE else np.dtype(to_numpy_type(DALIDataType(value)))


@dataclass(frozen=True)
class _Element:
    convert: Callable[[Any], Any]
    described: str
    public_type: str
    column_type: type[np.generic] = np.int64
    members: tuple[int, ...] = ()


_ELEMENTS: dict[object, _Element] = {
    float: _Element(_to_float, "a number", "float", np.float32),
    int: _Element(_to_int, "a whole number", "int"),
    bool: _Element(_to_bool, "True or False", "bool", np.bool_),
    str: _Element(_to_str, "a string", "str"),
    "path": _Element(os.fsdecode, "a path", "str | PathLike[str]"),
    "dtype": _Element(_to_dtype, "a type such as types.FLOAT", "DALIDataType"),
    Any: _Element(lambda value: value, "anything", "Any"),
}


def _choice(options: tuple[str, ...]) -> _Element:
    listed = ", ".join(f'"{option}"' for option in options)
    return _Element(
        lambda value: options[options.index(value)], f"one of {listed}", f"Literal[{listed}]"
    )


def _member(kind: type[enum.IntEnum]) -> _Element:
    def convert(value: Any) -> enum.IntEnum:
        if isinstance(value, enum.Enum) and not isinstance(value, kind):
            raise TypeError
        return kind(_to_int(value))

    listed = ", ".join(f"types.{member.name}" for member in kind)
    return _Element(convert, f"one of {listed}", kind.__name__, members=tuple(kind))


class Kind:
    """An argument's type, read from its annotation."""

    def __init__(self, annotation: Any) -> None:
        marks: set[str] = set()
        self.vector = False
        while True:
            origin, args = typing.get_origin(annotation), typing.get_args(annotation)
            if origin is Annotated:
                marks.update(args[1:])
            elif origin is tuple:
                self.vector = True
            elif origin not in (typing.Union, types.UnionType):
                break
            annotation = args[0]
        self.ragged = "ragged" in marks
        self.per_sample = self.ragged or "per sample" in marks
        if named := marks & _ELEMENTS.keys():
            self.element = _ELEMENTS[named.pop()]
        elif origin is typing.Literal:
            self.element = _choice(args)
        elif isinstance(annotation, type) and issubclass(annotation, enum.IntEnum):
            self.element = _member(annotation)
        else:
            self.element = _ELEMENTS[annotation]

    @property
    def public_type(self) -> str:
        """The annotation as users see it."""
        text = self.element.public_type
        if self.vector:
            text = f"Sequence[{text}] | {text}"
        return f"{text} | DataNode" if self.per_sample else text

    def constant(self, name: str, value: Any) -> Any:
        """Convert a value that was written in the pipeline's definition."""
        try:
            if not self.vector:
                return self._convert(value)
            items = _plain(value)
            items = items if isinstance(items, (list, tuple, range)) else [items]
            return tuple(map(self._convert, items))
        except (TypeError, ValueError, OverflowError) as error:
            wanted = self.element.described + " of 64 bits" * isinstance(error, OverflowError)
            wanted += ", or a list of them" if self.vector else ""
            message = f"`{name}` must be {wanted}, not {value!r:.80}."
            raise ArgumentError(message + way_out(value) * self.per_sample) from None

    def _convert(self, value: Any) -> Any:
        converted = self.element.convert(value)
        if self.per_sample and type(converted) is int and not -(2**63) <= converted < 2**63:
            raise OverflowError  # it has to fit a column
        return converted

    def columns(self, ctx: Context, name: str, batch: Batch) -> Any:
        """Convert another operator's output."""
        if self.ragged:
            return batch
        given = columns_of(ctx, name, batch)
        if not self.vector and len(given) != 1:
            raise ArgumentError(f"`{name}` takes one value for each sample, not {len(given)}.")
        columns = tuple(self._column(ctx, name, x, batch.dtype) for x in given)
        return columns if self.vector else columns[0]

    def _column(self, ctx: Context, name: str, values: Column, dtype: np.dtype[Any]) -> Column:
        wanted = self.element.column_type

        def explain(row: int) -> str:
            return f"`{name}` must be {self.element.described}, not {values[row]}."

        if wanted is np.int64 and dtype.kind == "f":
            ctx.reject((values != np.trunc(values)) | ~(abs(values) < np.float64(2**63)), explain)
        if members := self.element.members:
            ctx.reject((values < min(members)) | (values > max(members)), explain)
        return values.astype(wanted)


def columns_of(ctx: Context, name: str, batch: Batch) -> tuple[Column, ...]:
    """`vectors`, as a column for each element. Unlike that, it can be exported."""
    return ctx.traced(batch) or tuple(vectors(ctx, name, batch).T)


def vectors(ctx: Context, name: str, batch: Batch) -> Array:
    """Demand a scalar or a vector for each sample, all of one length, as a row each."""
    if batch.ndim > 1:
        raise ArgumentError(
            f"`{name}` takes a number or a vector for each sample, not {batch.ndim}-D data."
        )
    if not len(batch) and batch.ndim and isinstance(batch.shape[0], np.ndarray):
        raise Undetermined
    data = ctx.demand(batch)
    if not isinstance(data, np.ndarray):
        lengths = np.array([sample.size for sample in data])
        ctx.reject(
            lengths != lengths[0],
            lambda row: (
                f"`{name}` has {lengths[row]} values here, and {lengths[0]} for the batch's first "
                "sample. Give all samples the same number."
            ),
        )
        data = np.array(list(data))
    return data if batch.ndim else data[:, None]
