"""Files that hold one array each: finding them, and reading a part of one."""

from __future__ import annotations

import fnmatch
import math
import os
import re
from collections.abc import Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from headrace import _native
from headrace._codecs import npy
from headrace._codecs.base import CodecError
from headrace._errors import DataError
from headrace._readers import storage
from headrace._readers.folders import is_litter
from headrace._readers.listing import list_files
from headrace._readers.table import Listing, Names, as_root
from headrace._tape.batch import Array

# One more read costs as much as this many more bytes.
_LOCAL_READ_BYTES = 1 << 13
_REMOTE_READ_BYTES = 1 << 23


def find(root: str | None, file_list: str | None, files: Any, patterns: Sequence[str]) -> Listing:
    """In a folder, its own files come first, and then those of each folder in it."""
    if not root or file_list or files is not None:
        return list_files(file_root=root, file_list=file_list or None, files=files)
    root = storage.locate(root)
    wanted = re.compile("|".join(map(fnmatch.translate, patterns)), re.IGNORECASE).match
    names, top = Names(), [x for x in storage.names_in(root) if not is_litter(os.fsencode(x))]
    # Asking about every entry would be slow, and what has a sample's ending is no folder.
    folders = [
        name
        for name in top
        if not ("." in name and wanted(name)) and storage.is_folder(storage.locate(name, root))
    ]
    own = sorted(set(filter(wanted, top)).difference(folders))
    names.add(list(map(os.fsencode, own)))
    for folder in folders:
        inner = map(os.fsencode, filter(wanted, storage.names_in(storage.locate(folder, root))))
        names.add([name for name in inner if not is_litter(name)], os.fsencode(f"{folder}/"))
    if not names:
        reason = f"no file in it, or in a folder in it, matches {' or '.join(patterns)}"
        raise DataError(f"file_root {root}: {reason}. Check it and file_filter.", root, reason)
    return names.finish(as_root(root), None)


class Raw(NamedTuple):
    """The form of files that do not state their own. One extent may be -1."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    skip: int

    def header(self, size: int) -> npy.ArrayHeader:
        step = abs(math.prod(self.shape)) * self.dtype.itemsize
        count, rest = divmod(size - self.skip, step)
        if rest or count < 0 or (count != 1 and -1 not in self.shape):
            needed = f"{'a multiple of ' * (-1 in self.shape)}{step:,}"
            after = f" after the first {self.skip:,}" if self.skip else ""
            raise DataError(
                f"the file has {size:,} bytes, but {self.dtype.name} of shape {self.shape} takes "
                f"{needed}{after}. Check `dtype`, `shape` and `header_bytes`."
            )
        shape = tuple(count if extent < 0 else extent for extent in self.shape)
        return npy.ArrayHeader(self.dtype, shape, False, self.skip, size)


def header_of(lead: memoryview, size: int, raw: Raw | None) -> npy.ArrayHeader:
    try:
        return raw.header(size) if raw else npy.read_header(lead, size)
    except CodecError as error:
        fix = "Save it again with np.save, or for a raw array pass `dtype` and `shape`."
        raise DataError(f"{error}. {fix}") from None


def read_header(path: str, raw: Raw | None) -> npy.ArrayHeader:
    with storage.open_file(path) as file:
        lead = b"" if raw else file.read(npy.LEAD_BYTES)
        return header_of(memoryview(lead), file.seek(0, os.SEEK_END), raw)


def _offsets(extents: Sequence[int], strides: Sequence[int]) -> Array:
    offsets = np.zeros(1, np.int64)
    for extent, stride in zip(extents, strides, strict=False):
        offsets = (offsets[:, None] + np.arange(extent) * stride).reshape(-1)
    return offsets


def read_window(path: str, header: npy.ArrayHeader, starts: Sequence[int], out: Array) -> None:
    """`out` has the window's extents, and the file's type and memory order."""
    shape, remote = header.shape, storage.is_url(path)
    if header.fortran:
        shape, starts, out = shape[::-1], starts[::-1], out.T
    if not out.size:
        return
    extents = out.shape
    strides = [math.prod(shape[at + 1 :]) * out.itemsize for at in range(len(shape))]
    # A row ends with the last axis that is cut. Those before `split` take a read for each index.
    last = max((at for at in range(len(shape)) if extents[at] < shape[at]), default=0)
    price = _REMOTE_READ_BYTES if remote else _LOCAL_READ_BYTES
    split = min(
        range(last + 1), key=lambda k: math.prod(extents[:k]) * (price + extents[k] * strides[k])
    )
    pieces = _offsets(extents[:split], strides) + header.start + int(np.dot(starts, strides))
    rows = _offsets(extents[split:last], strides[split:])
    with storage.open_file(path) as file:
        if remote:
            _fetch_rows(file, pieces, rows, out)
        elif (code := _native.read_rows(file.fileno(), pieces, rows, out)) > 0:
            raise DataError(f"the file cannot be read: {os.strerror(code)}.")
        elif code:
            raise DataError("the file is truncated: it shrank while it was being read.")


def _fetch_rows(file: BinaryIO, pieces: Array, rows: Array, out: Array) -> None:
    parts = out.reshape(len(pieces), len(rows), -1).view(np.uint8)
    for piece, part in zip(pieces.tolist(), parts, strict=True):
        file.seek(piece)
        data = np.frombuffer(file.read(int(rows[-1]) + part.shape[1]), np.uint8)
        part[...] = np.lib.stride_tricks.sliding_window_view(data, part.shape[1])[rows]
