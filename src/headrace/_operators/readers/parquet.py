"""Columns of Parquet files."""

from __future__ import annotations

import math
from typing import Any

from headrace._errors import ArgumentError, DataError
from headrace._operators import axes
from headrace._operators.arguments import Path, Strings
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.schema import operator
from headrace._readers import storage
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.parquet import Column, Table
from headrace._readers.parquet_columns import Where
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links

_CAUSES = {Where.NULL: "is null or holds a null", Where.UNEVEN: "holds lists of unequal length"}


class ParquetReader(Reader):
    def __init__(self, table: Table, options: ReaderOptions, ctx: Context) -> None:
        self.table = table
        sized = next((column for column in table.columns if column.form.rank), None)
        lengths = (lambda: sized.shapes[:, 0]) if sized and not sized.whole_files else None
        data = DataSet(len(table), table.name, table.identity, lengths, table.classes, table.labels)
        super().__init__(data, options, ctx)


def _require_values(ctx: Context, column: Column, rows: Array) -> None:
    if not column.complete:
        where = links.take(column.where, rows)
        ctx.reject(
            where >= Where.NULL,
            lambda row: (
                f"the column {column.name!r} {_CAUSES[where[row]]}. Take the row out, or pass "
                'on_error="skip" to the pipeline.'
            ),
            DataError,
        )


def _read(ctx: Context, column: Column, rows: Array) -> Batch:
    dtype, rank, kind = column.form
    if not rank:
        return ctx.batch(links.take(column.values, rows))
    axes.require_rank(rank)
    holders = links.take(column.holders, rows)
    shape = list(links.take(column.shapes, rows).T.copy())
    ranges: Any = links.take(column.offsets, rows), math.prod(shape, start=dtype.itemsize)
    named: Any = ctx.source

    def source(row: int) -> str:
        linked = column.where[rows[row]] == Where.LINKED
        return f"{named(row)} ({column.files.path(int(holders[row]))})" if linked else named(row)

    data = ctx.read(column.files, holders, None if column.whole_files else ranges, source)
    return links.reshape(data, shape, dtype=dtype) if kind == "numbers" else data


@operator(
    "readers.parquet",
    devices=("cpu",),
    outputs=lambda given, _: max(len(given["columns"]), 1),
    reads=True,
)
def parquet(
    ctx: Context,
    /,
    *,
    paths: tuple[Path, ...],
    columns: Strings,
    file_root: Path | None = None,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read the rows of Parquet files, with an output for each of `columns`. Needs pyarrow.

    Each of `paths` is a file, a folder with such files at any depth, or a pattern such as
    "data/train-*.parquet". A column's name may go on to a struct's field, as in "objects.bbox".

    A number keeps its type, and has shape 1. Lists of numbers have an axis for each level. Binary
    values and strings (in UTF-8) are vectors of uint8. So is a struct of `bytes` and `path`, which
    is how Hugging Face stores images and audio: where `bytes` is null, the file at `path` is read,
    under `file_root` or else beside the Parquet file. A null fails its sample alone. Class names
    are those that Hugging Face's metadata has for the first of `columns` with any.

    The first use goes through all files, so that rows can then be read in any order. Compressed
    columns other than single numbers are unpacked into the cache folder, which needs room for them.
    """
    if not (paths and columns and all(paths)):
        raise ArgumentError("`paths` and `columns` cannot be empty. Pass at least one of each.")

    def find() -> ParquetReader:
        root = storage.locate(file_root) if file_root else ""
        return ParquetReader(Table(paths, columns, root), options, ctx)

    reader = opened(ctx, options, find)
    rows, table = reader.indices(ctx), reader.table
    ctx.source = lambda row: table.name(int(rows[row]))
    for column in table.columns:
        _require_values(ctx, column, rows)
    return tuple(_read(ctx, column, rows) for column in table.columns)
