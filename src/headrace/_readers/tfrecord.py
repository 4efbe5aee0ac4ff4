"""TFRecord files, and the features of the Examples in them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._readers import records
from headrace._readers.cache import Arrays

INT64, STRING, FLOAT32 = 0, 1, 2
DTYPES: dict[int, np.dtype[Any]] = {
    INT64: np.dtype(np.int64),
    STRING: np.dtype(np.uint8),
    FLOAT32: np.dtype(np.float32),
}
_LISTS = {STRING: 1, FLOAT32: 2, INT64: 3}  # as the format numbers them
_MOST_VALUES = 1 << 28
_MOST_AXES = 7


class Feature(NamedTuple):
    """What to take from each record. Made by `FixedLenFeature` and `VarLenFeature`."""

    shape: tuple[int, ...]  # if it is not `fixed`, without the first axis
    dtype: int
    default_value: Any
    fixed: bool


def make_feature(shape: Any, dtype: Any, default: Any, fixed: Any) -> Feature:
    """Of plain values, so that a pipeline can be serialized."""
    if type(dtype) is not int or dtype not in DTYPES:
        raise ArgumentError(
            f"a feature's type is tfrecord's `int64`, `float32` or `string`, not {dtype!r}."
        )
    try:
        extents = tuple(extent.__index__() for extent in shape)
    except (TypeError, AttributeError):
        extents = (-1,)
    if (
        min(extents, default=1) < (not fixed)
        or len(extents) > _MOST_AXES
        or math.prod(filter(None, extents)) > _MOST_VALUES
    ):
        raise ArgumentError(
            f"a feature's shape is a list of up to {_MOST_AXES} sizes, with at most "
            f"{_MOST_VALUES:,} values in all, not {shape!r}. VarLenFeature adds an open first axis."
        )
    return Feature(extents, dtype, _plain_default(default, dtype, extents), bool(fixed))


def _plain_default(value: Any, dtype: int, shape: tuple[int, ...]) -> Any:
    if value is None:
        return None
    if dtype == STRING:
        if isinstance(value, str | bytes):
            return value if isinstance(value, str) else value.decode(errors="surrogateescape")
        raise ArgumentError(f"a string feature's default is a str or bytes, not {value!r:.80}.")
    try:
        values = np.asarray(value).astype(DTYPES[dtype], casting="same_kind").reshape(-1).tolist()
    except (TypeError, ValueError):
        values = []
    if len(values) not in (1, math.prod(shape)):
        raise ArgumentError(
            f"this feature's default is one {DTYPES[dtype]} value, or enough for the shape "
            f"{list(shape)}, not {value!r:.80}."
        )
    return values[0] if len(values) == 1 else tuple(values)


def checked(features: Any) -> dict[str, Feature]:
    """A stored pipeline has plain tuples for them."""
    if not isinstance(features, Mapping) or not features:
        raise ArgumentError(
            "`features` must be a dict from at least one name to a tfrecord.FixedLenFeature or "
            f"tfrecord.VarLenFeature, not {features!r:.80}."
        )
    for name, feature in features.items():
        if not isinstance(name, str) or type(feature) not in (tuple, Feature) or len(feature) != 4:
            raise ArgumentError(
                f"`features` has {name!r}: {feature!r:.80}. Its keys are strings, and its values "
                "come from headrace.tfrecord's FixedLenFeature or VarLenFeature."
            )
    return {name: make_feature(*feature) for name, feature in features.items()}


def is_one_string(feature: Feature) -> bool:
    return feature.dtype == STRING and feature.fixed and math.prod(feature.shape) == 1


def parser_for(features: Mapping[str, Feature]) -> _native.Parser:
    wanted = []
    for name, feature in features.items():
        shape, dtype, default, fixed = feature
        count, fill = math.prod(shape), b""
        if fixed and default is not None and dtype == STRING:
            fill = default.encode(errors="surrogateescape")
        elif fixed and default is not None:
            fill = np.full(count, default, DTYPES[dtype]).tobytes()
        limits = (count * (default is None), count, 1) if fixed else (0, -1, count)
        wanted.append((name, _LISTS[dtype], not is_one_string(feature), *limits, fill))
    return _native.Parser.examples(wanted)


class TfRecord(records.Format):
    name = "a TFRecord file"
    version = "tfrecord-1"

    def scan(self, file: BinaryIO, size: int) -> Arrays:
        return records.run_scan(_native.TfRecordScan(size), file)

    def given(self, index_path: str, path: str, size: int) -> Arrays:
        offsets, sizes = records.number_pairs(index_path).T
        return {"offsets": offsets, "sizes": sizes}

    def looks_right(self, given: Arrays, file: BinaryIO, size: int) -> bool:
        offsets, sizes = given["offsets"], given["sizes"]
        if offsets[0] or not 16 <= sizes.min() <= sizes.max() <= size:
            return False
        return np.array_equal(offsets + sizes, np.append(offsets[1:], size)) and all(
            int.from_bytes(records.read_at(file, int(offsets[i]), 8), "little") + 16 == sizes[i]
            for i in records.some_of(len(sizes))
        )


def features_of(paths: Sequence[str], most_records: int = 256) -> dict[str, Feature]:
    """Features that read all that the first records hold, in the order of their names.

    One that has exactly one value in each of those records is a scalar, and any other is open.
    """
    kinds = {number: dtype for dtype, number in _LISTS.items()}
    dtypes: dict[bytes, int] = {}
    singles: dict[bytes, int] = {}
    seen = 0
    for record in records.find(TfRecord(), paths).first(most_records):
        if (listed := _native.features_in(record)) is None:
            continue
        seen += 1
        for name, kind, count in listed:
            if kind and (count or name not in dtypes):
                dtypes[name] = kinds[kind]
            singles[name] = singles.get(name, 0) + (count == 1)
    return {
        name.decode(errors="replace"): Feature((), dtypes[name], None, singles[name] == seen)
        for name in sorted(dtypes)
    }
