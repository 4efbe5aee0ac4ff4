"""Samples in tar archives."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError, DataError
from headrace._operators.arguments import DType, Path, Strings
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.readers.records import BYTES, RecordReader, batch_of
from headrace._operators.schema import operator
from headrace._readers.order import ReaderOptions
from headrace._readers.records import BROKEN
from headrace._readers.webdataset import BLOCK, Samples
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.links import take

_MOST_UNPACKED_BYTES = 1 << 30
_CHEAPER_THAN_A_READ = 1 << 16


class TarReader(RecordReader[Samples]):
    def __init__(self, samples: Samples, options: ReaderOptions, ctx: Context) -> None:
        super().__init__(samples, None, options, ctx)
        whole = samples.sizes.sum(dtype=np.int64, where=samples.sizes != BROKEN)
        unwanted = int(whole - samples.parts[:, :, 1].sum(dtype=np.int64))
        # One read fetches all of a sample's files, unless large ones lie between them.
        self._apart = unwanted > len(samples) * _CHEAPER_THAN_A_READ

    def members(self, ctx: Context) -> tuple[Array, list[tuple[_native.Samples, Array]]]:
        """The batch's samples, and for each output their files and those files' extensions."""
        indices, owners, starts, lengths = self.locate(ctx)
        table = take(self.records.parts, indices).astype(np.int64)
        stretches = None if self._apart else self.read(ctx, owners, starts, lengths)
        found = []
        for offsets, sizes, kinds in table.transpose(1, 2, 0):
            if self._apart:
                skipped = np.maximum(offsets - BLOCK, 0)
                offsets = offsets - skipped
                stretches = self.read(ctx, owners, starts + skipped, offsets + sizes)
            assert stretches is not None
            ctx.reject(
                _native.wrong_members(stretches, offsets, sizes),
                lambda row: (
                    "the header of a file in the archive is damaged, or the index is stale. Leave "
                    "out `index_paths`, or fetch the archive again."
                ),
                DataError,
            )
            found.append((stretches.parts(offsets, sizes), kinds))
        return indices, found


def _unpack(ctx: Context, members: _native.Samples, packed: Array) -> _native.Samples:
    def one(row: int) -> Array:
        if not packed[row]:
            return members.row(row)
        try:
            with gzip.open(io.BytesIO(members.row(row).data)) as stream:
                content = bytearray()
                while len(content) <= _MOST_UNPACKED_BYTES and (more := stream.read(1 << 20)):
                    content += more
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(f"its gzip stream is damaged: {error}. Fetch it again.") from None
        except MemoryError:
            raise DataError(
                'it does not fit in memory. Put ".gz" in `ext` to get it packed.'
            ) from None
        if len(content) > _MOST_UNPACKED_BYTES:
            raise DataError('it unpacks to over 1 GiB. Put ".gz" in `ext` to get it packed.')
        return np.frombuffer(content, BYTES)

    return _native.Samples.from_sequence(tuple(ctx.each(one)))


def _output(ctx: Context, members: _native.Samples, dtype: np.dtype[Any]) -> Batch:
    if dtype.itemsize > 1:
        sizes = members.sizes()
        ctx.reject(
            sizes % dtype.itemsize != 0,
            lambda row: (
                f"its {sizes[row]} bytes are no whole number of {dtype} values. Check `dtypes`."
            ),
            DataError,
        )
    return batch_of(ctx, members, dtype)


def _outputs(given: Mapping[str, Any], _: int) -> int:
    count, behaviour = len(given["ext"]), given.get("missing_component_behavior", "")
    if behaviour.lower() not in ("", "empty", "skip", "error"):
        raise ArgumentError(
            f'`missing_component_behavior` must be "empty", "skip" or "error", not {behaviour!r}.'
        )
    if not count:
        raise ArgumentError('`ext` is empty. Name an extension for each output, as in "jpg".')
    dtypes = given.get("dtypes", [BYTES] * count)
    if len(dtypes) != count or any(dtype is None for dtype in dtypes):
        raise ArgumentError(f"`dtypes` must have a type for each of the {count} entries of `ext`.")
    return count


@operator("readers.webdataset", devices=("cpu",), outputs=_outputs, reads=True)
def webdataset(
    ctx: Context,
    /,
    *,
    paths: tuple[Path, ...],
    ext: Strings,
    index_paths: tuple[Path, ...] | None = None,
    dtypes: tuple[DType, ...] | None = None,
    missing_component_behavior: str = "",
    case_sensitive_extensions: bool = True,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read tar archives, in which neighbouring files with the same stem make up a sample.

    A file's extension is all that follows the first dot of its name. Each entry of `ext` makes an
    output, and may list alternatives, as in "jpg;png"; the sample's first file that matches is
    taken, as a vector of that output's entry in `dtypes` (uint8 by default). Where there is only
    "x.txt.gz" for "txt", it is unpacked. Hidden files, links and names with no dot are left out.

    For a sample that lacks a file, `missing_component_behavior` is "empty" (the default) for an
    empty vector, "skip" to leave the sample out of the data set, or "error".

    `index_paths` may name an index of version 1.1 or 1.2 for each archive. Without one, or with a
    warning in place of a stale one, an index is built and kept in the cache. Archives may be
    gzipped.
    """

    def find() -> TarReader:
        wanted = [[name.strip(" .") for name in entry.split(";")] for entry in ext]
        missing = missing_component_behavior.lower()
        samples = Samples(paths, index_paths, wanted, not case_sensitive_extensions, missing)
        return TarReader(samples, options, ctx)

    reader = opened(ctx, options, find)
    samples, outputs = reader.records, []
    indices, found = reader.members(ctx)
    for output, (members, kinds) in enumerate(found):

        def source(row: int, output: int = output) -> str:
            return samples.member(int(indices[row]), output)

        ctx.source = source
        if samples.packed[output] and len(ctx):
            members = _unpack(ctx, members, np.isin(kinds, samples.packed[output]))
        outputs.append(_output(ctx, members, dtypes[output] if dtypes else BYTES))
    return tuple(outputs)
