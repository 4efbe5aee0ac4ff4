"""Files, by folder or by list."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import numpy as np

from headrace import _native
from headrace._operators.arguments import Path, Strings
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.schema import operator
from headrace._readers.listing import Listing, file_sizes, list_files
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.storage import Files
from headrace._tape.batch import Array, Batch, Source


class FileReader(Reader):
    def __init__(self, listing: Listing, options: ReaderOptions, ctx: Context) -> None:
        def identity() -> list[bytes | Array]:
            return [listing.names, listing.offsets, listing.labels]

        sizes = partial(file_sizes, listing)
        data = DataSet(len(listing), listing.path, identity, sizes, listing.classes, listing.labels)
        super().__init__(data, options, ctx)
        self.files = Files(listing.root, listing.names, listing.offsets)
        self.labels = np.ascontiguousarray(listing.labels)
        self._listing = listing

    def source(self, index: int) -> str:
        path, offsets = Source(self.files.path(index)), self._listing.offsets
        name = os.fsdecode(self._listing.names[offsets[index] : offsets[index + 1]])
        path.listed = name if path.endswith(name) else str(path)  # a URL's secrets are left out
        return path


@operator("readers.file", devices=("cpu",), outputs=2, reads=True)
def file(
    ctx: Context,
    /,
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Any = None,
    labels: Any = None,
    file_filters: Strings | None = None,
    dir_filters: Strings | None = None,
    case_sensitive_filter: bool = False,
    recursive: bool = False,
    options: ReaderOptions,
) -> tuple[Batch, Batch]:
    """Read files, and give their bytes and their labels (int32, of shape 1).

    With `file_root` alone, each folder in it is a class, numbered in the order of their names.
    Files must match one of the patterns in `file_filters` (by default, image and audio endings)
    and folders one in `dir_filters`, in any letter case unless `case_sensitive_filter`. Hidden
    files and folders are left out, and so are deeper folders unless `recursive`. In a folder with
    no class folders, every file has label 0.

    `file_list` names a text file with a path and a label on each line, relative to `file_root` or
    else to the list's own folder. `files` gives the paths directly, with `labels` or else their
    indices. Labels that are not single int32 values keep their length and type.
    """

    def find() -> FileReader:
        listing = list_files(
            file_root=file_root,
            file_list=file_list,
            files=files,
            labels=labels,
            file_filters=file_filters,
            dir_filters=dir_filters,
            case_sensitive_filter=case_sensitive_filter,
            recursive=recursive,
        )
        return FileReader(listing, options, ctx)

    reader = opened(ctx, options, find)
    indices = reader.indices(ctx)
    encoded = ctx.read(reader.files, indices, source=lambda row: reader.source(int(indices[row])))
    chosen = _native.take_rows(reader.labels, indices).view(reader.labels.dtype)
    shape = len(ctx), *reader.labels.shape[1:]
    return encoded, ctx.batch(chosen.reshape(shape), source=encoded.source)
