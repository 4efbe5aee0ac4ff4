"""The rows of Parquet files as one data set, with each column's places in flat arrays."""

from __future__ import annotations

import contextlib
import fnmatch
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import ArgumentError, DataError
from headrace._readers import cache, ragged, storage, urls
from headrace._readers import parquet_columns as columns
from headrace._readers.parquet_columns import Form, Where
from headrace._tape.batch import Array

Step = Callable[[], object]

_SUFFIXES = ".parquet", ".parq", ".pq"
_MOST_DEPTH = 32
_IS_PATTERN = re.compile(r"[*?[]").search


def _deeper(folder: str, depth: int) -> int:
    if depth == _MOST_DEPTH:
        reason = f"it is over {_MOST_DEPTH} folders deep, or a link leads in a circle"
        raise DataError(f"{folder!r} is not searched: {reason}. Name the files.", folder, reason)
    return depth + 1


def _under(folder: str, depth: int = 0) -> Iterator[str]:
    for name in storage.names_in(folder):
        path = storage.locate(name, folder)
        if name.startswith("_"):  # Spark's bookkeeping and unfinished parts
            continue
        if storage.is_folder(path):
            yield from _under(path, _deeper(path, depth))
        elif name.lower().endswith(_SUFFIXES):
            yield path


def _folders(folder: str, depth: int = 0) -> Iterator[str]:
    yield folder
    for name in storage.names_in(folder):
        if storage.is_folder(path := storage.locate(name, folder)):
            yield from _folders(path, _deeper(path, depth))


def _matches(pattern: str) -> list[str]:
    tail = urls.split(pattern).tail if urls.is_url(pattern) else ""
    if not _IS_PATTERN(path := pattern.removesuffix(tail)) or storage.exists(pattern):
        return [pattern]
    above, _, last = path.rpartition("/")
    folders = [folder for folder in _matches(above + tail or "/") if storage.is_folder(folder)]
    if last == "**":
        return [below for folder in folders for below in _folders(folder)]
    return [
        storage.locate(name, folder)
        for folder in folders
        for name in storage.names_in(folder)
        if name == last or fnmatch.fnmatchcase(name, last)
    ]


def find(given: Sequence[str]) -> list[str]:
    """The files that paths, folders and patterns stand for."""
    paths = []
    for one in given:
        found: list[str] = []
        for path in _matches(storage.locate(one).removesuffix("/**")):
            found += _under(path) if storage.is_folder(path) else [path]
        if not found:
            raise DataError(f"there are no Parquet files at {one}. Check the path.", one)
        paths += found
    return paths


class Header(NamedTuple):
    path: str
    rows: int
    schema: Any

    @classmethod
    def read(cls, path: str) -> Header:
        library = columns.arrow(".parquet")
        with storage.open_file(path) as source:
            try:
                file = library.ParquetFile(source)
                str(file.schema_arrow.names)
                return cls(path, file.metadata.num_rows, file.schema_arrow)
            except columns.DAMAGE as error:
                raise columns.damaged(path, error) from None

    def split(self, name: str) -> tuple[str, list[str]]:
        top, *fields = [name] if name in self.schema.names else name.split(".")
        return top, fields

    def form(self, name: str) -> Form | None:
        top, fields = self.split(name)
        at = self.schema.get_field_index(top)
        return None if at < 0 else columns.form_of(self.schema.field(at).type, fields)

    def readable(self) -> dict[str, Form]:
        """The columns, and the fields of structs, that can be outputs."""
        found, names = {}, [(field.name, field.type) for field in self.schema]
        for name, kind in names:
            if form := self.form(name):
                found[name] = form
                continue
            while columns.is_list(kind := columns.plain(kind)):
                kind = kind.value_type
            if columns.arrow().types.is_struct(kind):
                names += [(f"{name}.{field.name}", field.type) for field in kind]
        return found

    def classes(self, name: str) -> tuple[str, ...]:
        """The names that Hugging Face's metadata gives to the values of a column."""
        top, fields = self.split(name)
        with contextlib.suppress(KeyError, IndexError, TypeError, ValueError):
            feature = json.loads(self.schema.metadata[b"huggingface"])["info"]["features"]
            for field in (top, *fields):
                feature = feature[field]
                while isinstance(feature, list) or "feature" in feature:
                    feature = feature[0] if isinstance(feature, list) else feature["feature"]
            return tuple(map(str, feature["names"])) if feature["_type"] == "ClassLabel" else ()
        return ()


class Column:
    """Row `i` is `values[i]`, or else is at `offsets[i]` of file `holders[i]` with `shapes[i]`."""

    def __init__(self, name: str, headers: Sequence[Header], root: str, step: Step) -> None:
        self.name = name
        self.form = _common_form(name, headers)
        parts, unpacked = [], []
        for header in headers:
            part, path = columns.Scan(header.path, *header.split(name), self.form).index()
            if len(part.get("where", ())) != header.rows:
                raise columns.damaged(header.path, f"{name!r} does not have {header.rows} rows")
            parts.append(part)
            unpacked.append(path)
            step()

        def joined(key: str) -> Array:
            return np.concatenate([part[key] for part in parts])

        self.where = joined("where")
        self.complete = bool(self.where.max() < Where.NULL)
        if not self.form.rank:
            self.values = joined("values")[:, None]
            return
        self.offsets, self.shapes = joined("offsets"), joined("shapes")
        self.holders = np.repeat(np.arange(len(headers)), [header.rows for header in headers])
        self.holders[self.where == Where.IN_PLACE] += len(headers)
        paths = [*unpacked, *(header.path for header in headers)]
        linked = np.flatnonzero(self.where == Where.LINKED)
        self.holders[linked] = len(paths) + np.arange(len(linked))
        self.offsets[linked] = 0
        for header, part in zip(headers, parts, strict=True):
            paths += _links(part, root or storage.folder_of(header.path))
        self.files = storage.Files.of(paths)
        self.files.pin(2 * len(headers))
        # Whole files need no size. Among parts of files, they do.
        self.whole_files = bool((self.where >= Where.LINKED).all())
        if not self.whole_files:
            self.shapes[linked, 0] = [storage.size_of(x) for x in paths[2 * len(headers) :]]


def _links(part: cache.Arrays, folder: str) -> Iterator[str]:
    if "links" in part:
        text, start = part["links"].tobytes().replace(b"\0", b"?"), 0
        for end in part["link_lengths"].cumsum().tolist():
            yield storage.locate(os.fsdecode(text[start:end]), folder)
            start = end


def _common_form(name: str, headers: Sequence[Header]) -> Form:
    forms = [header.form(name) for header in headers]
    for header, form in zip(headers, forms, strict=True):
        if form is None:
            raise ArgumentError(
                f"{header.path} has no column {name!r} of numbers, lists of numbers, bytes or "
                f"text. Choose `columns` from {list(header.readable())}."
            )
        if form != forms[0]:
            kinds = [x.schema.field(x.split(name)[0]).type for x in (headers[0], header)]
            raise DataError(
                f"the column {name!r} is {kinds[0]} in {headers[0].path}, and {kinds[1]} in "
                f"{header.path}. Write all files with one schema.",
                header.path,
            )
    assert forms[0]
    return forms[0]


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Step]:
    """Unpacking a large data set takes minutes, which must not look like a hang."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Indexing Parquet", delay=5, leave=False) as bar:
        yield bar.update


class Table:
    def __init__(self, given: Sequence[str], names: Sequence[str], root: str) -> None:
        self.headers = [header for header in map(Header.read, find(given)) if header.rows > 0]
        if not self.headers:
            raise DataError(f"there are no rows in {', '.join(given)}. Check the path.", given[0])
        for name in names:
            _common_form(name, self.headers)
        with _progress(len(names) * len(self.headers)) as step:
            self.columns = [Column(name, self.headers, root, step) for name in names]
        self.starts = ragged.starts_of(np.array([header.rows for header in self.headers]))
        self.classes = next(filter(None, map(self.headers[0].classes, names)), ())
        whole = [x for x in self.columns if not x.form.rank and x.form.dtype.kind in "biu"]
        named = [x for x in whole if self.headers[0].classes(x.name)]
        self.labels = (named or whole)[0].values if whole else None

    def __len__(self) -> int:
        return int(self.starts[-1])

    def name(self, row: int) -> str:
        file = int(np.searchsorted(self.starts, row, "right")) - 1
        return f"{self.headers[file].path}, row {row - self.starts[file]}"

    def identity(self) -> Iterator[bytes | Array]:
        yield self.starts
        yield from (os.fsencode(header.path.rpartition("/")[2]) for header in self.headers)
        yield from (x.shapes if x.form.rank else x.values for x in self.columns)
