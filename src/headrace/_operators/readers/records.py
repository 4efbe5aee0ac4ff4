"""What the readers of record files share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from headrace import _native
from headrace._backends.cpu.memory import Rows, to_native
from headrace._errors import DataError
from headrace._operators.context import Context
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.records import BROKEN, Records
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.primitives.links import take
from headrace._tape.xp import Column

R = TypeVar("R", bound=Records)
BYTES = np.dtype(np.uint8)
_SMALL_BYTES = 1024  # of a sample that operators had rather find in one array
_LOOKED_AT = 16


class RecordReader(Reader, Generic[R]):
    def __init__(
        self, records: R, parser: _native.Parser | None, options: ReaderOptions, ctx: Context
    ) -> None:
        def lengths() -> Array:
            return np.where(records.sizes == BROKEN, 0, records.sizes)

        super().__init__(
            DataSet(len(records), records.name, records.identity, lengths), options, ctx
        )
        self.records = records
        self.parser = parser
        if parser:
            records.files.table.parse_with(parser)

    def locate(self, ctx: Context) -> tuple[Array, Array, Array, Array]:
        """The batch's samples, and their files, offsets and sizes. Sets the context's source."""
        records, indices = self.records, self.indices(ctx)
        ctx.source = lambda row: records.name(int(indices[row]))
        sizes = take(records.sizes, indices).astype(np.int64)
        ctx.reject(sizes == BROKEN, lambda row: records.why_broken(int(indices[row])), DataError)
        owners = take(records.owners, indices).astype(np.int64)
        return indices, owners, take(records.offsets, indices), sizes

    def read(self, ctx: Context, owners: Array, offsets: Array, sizes: Array) -> _native.Samples:
        data = ctx.read(self.records.files, owners, (offsets, sizes), ctx.source).data
        assert data is not None
        return to_native(data)

    def fields(self, ctx: Context) -> tuple[list[_native.Samples], Array]:
        """The fields of the batch's records, and a row of numbers for each record."""
        assert self.parser
        fields, numbers, faults = self.parser.parse(self.read(ctx, *self.locate(ctx)[1:]))
        ctx.reject_rows(faults)
        return fields, numbers.reshape(len(ctx), self.parser.numbers)

    def first_fields(self) -> Iterator[tuple[list[_native.Samples], Array]]:
        """The same for each of the first sound records, which set the outputs' types and ranks."""
        assert self.parser
        for record in self.records.first(_LOOKED_AT):
            samples = _native.Samples.from_sequence((np.frombuffer(record, BYTES),))
            fields, numbers, faults = self.parser.parse(samples)
            if not faults:
                yield fields, numbers[None]


def settled(column: Column) -> Column:
    """One number, if all samples have the same."""
    if isinstance(column, np.ndarray) and len(column):
        largest, equal = _native.survey(column, len(column))
        return int(largest) if equal else column
    return column


def batch_of(
    ctx: Context,
    samples: _native.Samples,
    dtype: np.dtype[Any] = BYTES,
    shape: Sequence[Column] | None = None,
    layout: str = "",
) -> Batch:
    """`samples` as they are, by default as vectors. Only small ones of one shape are copied."""
    extents = tuple(map(settled, [samples.sizes() // dtype.itemsize] if shape is None else shape))
    data: HostData = Rows(samples, dtype, extents)
    if all(map(xp.is_uniform, extents)) and math.prod(extents) * dtype.itemsize <= _SMALL_BYTES:
        data = _native.join_samples(samples).view(dtype).reshape(len(ctx), *extents)
    return Batch(None, (), dtype, extents, layout, ctx.positions, ctx.source, data)
