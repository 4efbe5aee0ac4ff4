"""One column of one Parquet file, in a form whose rows can be read in any order.

Row groups are compressed, so a row cannot be read alone. Numbers are few enough to be held in
memory. All else is unpacked once into the cache folder, unless its bytes lie plainly in the file.
"""

from __future__ import annotations

import enum
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from headrace._errors import DataError
from headrace._extras import need
from headrace._readers import cache, ragged, storage
from headrace._tape.batch import Array

_BYTES_AT_ONCE = 16 << 20
_IN_PLACE_ROW_BYTES = 1 << 10  # smaller values are cheaper to copy than to find
_IN_PLACE_CHUNK_BYTES = 256 << 20
_SIGNATURE = b"headrace column\n"


class Where(enum.IntEnum):
    """Where a row's value is, or why it has none."""

    UNPACKED = 0
    IN_PLACE = 1
    LINKED = 2  # in a file of its own
    NULL = 3
    UNEVEN = 4


class Form(NamedTuple):
    """What a column's rows are."""

    dtype: np.dtype[Any]
    rank: int  # 0 for a number
    kind: str  # "numbers", "bytes", "text", or "file" for a struct of bytes and a path


def arrow(module: str = "") -> Any:
    return need(f"pyarrow{module}", "Reading Parquet", "pyarrow")


def is_list(kind: Any) -> bool:
    return hasattr(kind, "value_field")


def plain(kind: Any) -> Any:
    kind = getattr(kind, "storage_type", kind)
    return kind.value_type if arrow().types.is_dictionary(kind) else kind


def form_of(kind: Any, fields: list[str]) -> Form | None:
    """None if values of the Arrow type `kind` do not have those nested `fields` as arrays."""
    types, rank, kind = arrow().types, 0, plain(kind)
    while is_list(kind) or fields:
        if is_list(kind):
            kind, rank = plain(kind.value_type), rank + 1
        elif types.is_struct(kind) and kind.get_field_index(fields[0]) >= 0:
            kind, fields = plain(kind.field(fields[0]).type), fields[1:]
        else:
            return None
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        names = {"halffloat": "float16", "float": "float32"}
        return Form(np.dtype(names.get(str(kind), str(kind))), rank, "numbers")
    if types.is_struct(kind):
        name = "file" if {"bytes", "path"} <= {field.name for field in kind} else ""
    else:
        name = "text" if "string" in str(kind) else "bytes" if "binary" in str(kind) else ""
    return Form(np.dtype(np.uint8), 1, name) if name and not rank else None


def _numpy(values: Any) -> Array:
    array: Array = values.to_numpy(zero_copy_only=False)
    return array


def _decoded(values: Any) -> Any:
    values = getattr(values, "storage", values)
    return values.dictionary_decode() if hasattr(values, "dictionary_decode") else values


def _field(values: Any, name: str) -> Any:
    return values.flatten()[values.type.get_field_index(name)]


def _joined(values: Any) -> tuple[Array, Array]:
    """The bytes of strings or binary values, and each one's length. A null has none."""
    values = _decoded(values).cast(arrow().large_binary())
    _, offsets, data = values.buffers()
    starts = np.frombuffer(offsets, np.int64)[values.offset : values.offset + len(values) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], np.diff(starts)


def _flatten(values: Any, fields: list[str]) -> tuple[Any, Array, Array, list[Array]]:
    """The innermost values; and for each row, how many it has, its `Where` and its extents."""
    where = np.zeros(len(values), np.uint8)
    counts, extents = np.ones(len(values), np.int64), []

    def mark(flags: Array, cause: Where) -> None:
        if flags.any():
            where[np.searchsorted(counts.cumsum(), np.flatnonzero(flags), "right")] = cause

    while True:
        values = _decoded(values)
        mark(_numpy(values.is_null()), Where.NULL)
        if is_list(values.type):
            lengths = _numpy(values.value_lengths().fill_null(0)).astype(np.int64)
            totals = np.diff(ragged.starts_of(lengths)[ragged.starts_of(counts)])
            extents.append(totals // np.maximum(counts, 1))
            mark(lengths != np.repeat(extents[-1], counts), Where.UNEVEN)
            values, counts = values.flatten(), totals
        elif fields:
            values, fields = _field(values, fields[0]), fields[1:]
        else:
            return values, counts, where, extents


class Scan:
    """Gives arrays with a row each: `where`, and `values` or else `offsets` and `shapes`.

    `links` has the paths of the rows that are `LINKED`, and `link_lengths` their lengths.
    """

    def __init__(self, path: str, column: str, fields: list[str], form: Form) -> None:
        self._path = path
        self._column = column
        self._fields = fields
        self._form = form

    def index(self) -> tuple[cache.Arrays, str]:
        """The arrays, and the file of the values that are `UNPACKED`."""
        name, stamp = ascii([self._path, self._column, *self._fields]), storage.stamp(self._path)
        made: dict[str, Array] = {}
        unpacked = ""
        if self._form.rank:
            unpacked = cache.file("parquet-1", name, stamp, lambda out: made.update(self._run(out)))

        def again() -> cache.Arrays:
            with open(os.devnull, "wb") as nowhere:
                return self._run(nowhere)

        return cache.arrays("parquet-index-1", name, stamp, lambda: made or again()), unpacked

    def _run(self, out: BinaryIO) -> dict[str, Array]:
        parts: dict[str, list[Array]] = defaultdict(list)
        written = out.write(_SIGNATURE)
        for values, chunk in self._batches():
            values, counts, where, extents = _flatten(values, self._fields)
            parts["where"].append(where)
            if self._form.kind == "file":
                self._link(values, where, parts)
                values = _field(values, "bytes")
            if self._form.kind == "numbers":
                zero = arrow().scalar(self._form.dtype.type(0))
                data = _numpy(values.fill_null(zero) if values.null_count else values)
            else:
                data, counts = _joined(values)
                extents = [counts]
            if not self._form.rank:
                parts["values"].append(data.copy())
                continue
            starts = ragged.starts_of(counts) * self._form.dtype.itemsize
            parts["shapes"].append(np.stack(extents, axis=1))
            if chunk and (found := chunk.find(data, starts)) is not None:
                where[where == Where.UNPACKED] = Where.IN_PLACE
                parts["offsets"].append(found)
            else:
                parts["offsets"].append(written + starts[:-1])
                written += out.write(data.view(np.uint8).data)
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def _link(self, files: Any, where: Array, parts: dict[str, list[Array]]) -> None:
        absent, paths = _numpy(_field(files, "bytes").is_null()), _field(files, "path")
        linked = absent & _numpy(paths.is_valid())
        where[absent] = Where.NULL
        where[linked] = Where.LINKED
        if linked.any():
            names, lengths = _joined(paths.filter(arrow().array(linked)))
            parts["links"].append(names.copy())
            parts["link_lengths"].append(lengths)

    def _batches(self) -> Iterator[tuple[Any, _Chunk | None]]:
        with storage.open_file(self._path) as source:
            try:
                file = arrow(".parquet").ParquetFile(
                    source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
                )
                for number in range(file.num_row_groups):
                    yield from self._group(file, number, source)
            except DAMAGE as error:
                raise damaged(self._path, error) from None

    def _group(self, file: Any, number: int, source: BinaryIO) -> Iterator[tuple[Any, Any]]:
        group, top = file.metadata.row_group(number), self._column
        rows = _BYTES_AT_ONCE * group.num_rows // max(group.total_byte_size, 1)
        # A dictionary hides the size of repeated values, so a batch of those is kept short too.
        rows = min(max(rows, 1), 1024) if self._form.rank else 1 << 16
        chunk = None
        for at, batch in enumerate(file.iter_batches(rows, [number], [top], use_threads=False)):
            # Not sooner: pyarrow aborts when asked about a damaged chunk that it has yet to read.
            if not at and self._form.kind in ("bytes", "file"):
                chunk = self._plain_chunk(file.schema, group, source)
            values = batch.column(top)
            values.validate()
            if len(values):
                yield values, chunk

    def _plain_chunk(self, schema: Any, group: Any, source: BinaryIO) -> _Chunk | None:
        path = ".".join([self._column, *self._fields, *["bytes"] * (self._form.kind == "file")])
        for leaf in (group.column(at) for at, one in enumerate(schema) if one.path == path):
            small = _IN_PLACE_ROW_BYTES * group.num_rows
            fits = small <= leaf.total_compressed_size <= _IN_PLACE_CHUNK_BYTES
            if fits and leaf.compression == "UNCOMPRESSED":
                return _Chunk(source, leaf)
        return None


class _Chunk:
    """A column's pages in one row group, where they are not compressed."""

    def __init__(self, source: BinaryIO, leaf: Any) -> None:
        self._start = leaf.dictionary_page_offset or leaf.data_page_offset
        source.seek(self._start)
        self._pages = source.read(leaf.total_compressed_size)
        self._at = 0

    def find(self, data: Array, starts: Array) -> Array | None:
        """The offsets of values in the file. Any place with the same bytes is as good."""
        found = []
        for start, end in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True):
            value = data[start:end].data
            at = self._at + 4  # after its length, unless a page begins or a dictionary has it
            if not self._pages.startswith(value, at):
                at = self._pages.find(value, self._at, at + len(value) + (1 << 16))
                at = self._pages.find(value) if at < 0 else at
            if at < 0:
                self._pages = b""  # another encoding, so the next values are not there either
                return None
            self._at = max(self._at, at + len(value)) if len(value) else self._at
            found.append(self._start + at)
        return np.array(found, np.int64)


# What pyarrow's errors derive from.
DAMAGE = OSError, ValueError, KeyError, IndexError, TypeError, NotImplementedError, MemoryError


def damaged(path: str, error: object) -> DataError:
    reason = f"it is truncated, damaged or not Parquet ({str(error).strip().rstrip('.'):.200})"
    return DataError(f"{path}: {reason}. Fetch it again.", path, reason)
