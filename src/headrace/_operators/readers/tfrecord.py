"""TensorFlow's records."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from headrace import _native
from headrace._operators.arguments import Path
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.readers.records import RecordReader, batch_of
from headrace._operators.schema import OPERATORS, alias, operator
from headrace._readers import records
from headrace._readers.order import ReaderOptions
from headrace._readers.tfrecord import (
    DTYPES,
    STRING,
    Feature,
    TfRecord,
    checked,
    is_one_string,
    parser_for,
)
from headrace._tape.batch import Array, Batch
from headrace._tape.xp import Column


class ExampleReader(RecordReader[records.Records]):
    features: list[Feature]


def _output(ctx: Context, feature: Feature, values: _native.Samples, counts: Array) -> Batch:
    if is_one_string(feature):
        return batch_of(ctx, values)
    shape: list[Column] = [*feature.shape]
    if not feature.fixed:
        shape.insert(0, counts // math.prod(feature.shape))
    if feature.dtype == STRING:
        shape.append(values.sizes() // np.maximum(counts, 1))
    return batch_of(ctx, values, DTYPES[feature.dtype], shape)


@operator(
    "readers.tfrecord",
    devices=("cpu",),
    outputs=lambda given, _: len(checked(given["features"])),
    reads=True,
)
def tfrecord(
    ctx: Context,
    /,
    *,
    path: tuple[Path, ...],
    features: Any,
    index_path: tuple[Path, ...] | None = None,
    use_o_direct: bool = False,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read the Examples in TFRecord files, and give a dict with an output for each of `features`.

    `features` maps names to `tfrecord.FixedLenFeature` or `tfrecord.VarLenFeature`. A record is a
    bad sample if either of its checksums is wrong, or if a feature has another type or too many
    values. Files may be gzipped.

    `index_path` may name an index for each file, with a record's offset and size on each line.
    Without one, or with a warning in place of a stale one, an index is built and kept in the cache.
    `use_o_direct` is a hint that changes nothing here.
    """

    def find() -> ExampleReader:
        wanted = checked(features)
        found = records.find(TfRecord(), path, index_path)
        reader = ExampleReader(found, parser_for(wanted), options, ctx)
        reader.features = [*wanted.values()]
        return reader

    reader = opened(ctx, options, find)
    fields, counts = reader.fields(ctx)
    return tuple(_output(ctx, *x) for x in zip(reader.features, fields, counts.T, strict=True))


OPERATORS["readers.tfrecord"].named_by = "features"
alias("tfrecord_reader", "readers.tfrecord")
