"""Describes the features that `fn.readers.tfrecord` takes from each record."""

from __future__ import annotations

import typing as _typing

from headrace._errors import ArgumentError as _ArgumentError
from headrace._readers import tfrecord as _format
from headrace._readers.tfrecord import Feature

int64: int = _format.INT64
float32: int = _format.FLOAT32
string: int = _format.STRING


def FixedLenFeature(
    shape: _typing.Sequence[int], dtype: int, default_value: _typing.Any = None
) -> Feature:
    """A feature of one shape in all records. A single string gives its bytes, as a uint8 vector.

    Values that a record lacks are taken from `default_value`, which is one value or has the whole
    shape. Without a default, such a record is a bad sample.
    """
    return _format.make_feature(shape, dtype, default_value, True)


@_typing.overload
def VarLenFeature(dtype: int, default_value: _typing.Any = None, /) -> Feature: ...
@_typing.overload
def VarLenFeature(
    partial_shape: _typing.Sequence[int], dtype: int, default_value: _typing.Any = None, /
) -> Feature: ...
def VarLenFeature(*arguments: _typing.Any) -> Feature:
    """A feature with an open first axis, which any `partial_shape` follows.

    It is empty where a record lacks it, so `default_value` has no effect. Strings have one more
    axis for their bytes, and are padded with zeros to the record's longest.
    """
    if arguments and isinstance(arguments[0], int):
        arguments = (), *arguments
    if len(arguments) not in (2, 3):
        raise _ArgumentError("VarLenFeature takes ([partial_shape,] dtype[, default_value]).")
    return _format.make_feature(arguments[0], arguments[1], None, False)


__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]
