"""MXNet's records."""

from __future__ import annotations

import numpy as np

from headrace import _native
from headrace._caller import warn
from headrace._operators.arguments import Path
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.readers.records import RecordReader, batch_of
from headrace._operators.schema import alias, operator
from headrace._readers import recordio, records
from headrace._readers.order import ReaderOptions
from headrace._tape.batch import Batch


class RecordIoReader(RecordReader[records.Records]):
    warned = False


@operator("readers.mxnet", devices=("cpu",), outputs=2, reads=True)
def mxnet(
    ctx: Context,
    /,
    *,
    path: tuple[Path, ...],
    index_path: tuple[Path, ...] | None = None,
    options: ReaderOptions,
) -> tuple[Batch, Batch]:
    """Read RecordIO files, and give each record's bytes and its labels (a float32 vector).

    `index_path` may name one index for each file, or one whose offsets run through all of them.
    Records come in the files' order, whatever their keys. Without an index, or with a warning in
    place of a stale one, an index is built and kept in the cache. Files may be gzipped.
    """

    def find() -> RecordIoReader:
        found = recordio.find(path, index_path)
        return RecordIoReader(found, _native.Parser.recordio(), options, ctx)

    reader = opened(ctx, options, find)
    (content, labels), passed_over = reader.fields(ctx)
    if not reader.warned and np.count_nonzero(passed_over):
        assert ctx.source
        reader.warned = True
        warn(
            f"The index leaves out the record after {ctx.source(int(passed_over.argmax()))}, and "
            "perhaps others. If it is stale, leave out `index_path`."
        )
    return batch_of(ctx, content), batch_of(ctx, labels, np.dtype(np.float32))


alias("mxnet_reader", "readers.mxnet")
