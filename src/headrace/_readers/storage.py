"""Where data is. Readers reach every file through this module, and through `Context.read`."""

from __future__ import annotations

import gzip
import os
import shutil
import zlib
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._errors import DataError
from headrace._readers import cache
from headrace._readers.table import Names


class Stamp(NamedTuple):
    size: int
    version: str  # changes when the content does


class Files:
    """The files that `Context.read` takes by index, with no object for each."""

    def __init__(self, root: bytes, names: bytes, offsets: NDArray[np.int64]) -> None:
        """The arguments are a `Listing`'s."""
        self.table = _native.FileTable(root, names, offsets)

    @classmethod
    def of(cls, paths: Sequence[str]) -> Files:
        names = Names()
        names.add([os.fsencode(locate(path)) for path in paths])
        listing = names.finish(b"", None)
        return cls(listing.root, listing.names, listing.offsets)

    def path(self, index: int) -> str:
        return self.table.path(index)


def locate(path: str, folder: str = "") -> str:
    """The full form of `path`, which is taken from `folder` if it is relative."""
    return os.path.abspath(os.path.join(folder, os.path.expanduser(path)))


def folder_of(path: str) -> str:
    return os.path.dirname(locate(path))


def exists(path: str) -> bool:
    return os.path.exists(path)


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


def _unreadable(path: str, error: OSError) -> DataError:
    reason = error.strerror or str(error)
    return DataError(f"{path!r} cannot be read: {reason}. Check the path.", path, reason)


def names_in(folder: str) -> list[str]:
    """The names of a folder's files and folders, sorted, without hidden ones."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise _unreadable(folder, error) from None


def stamp(path: str) -> Stamp:
    try:
        info = os.stat(path)
    except OSError as error:
        raise _unreadable(path, error) from None
    return Stamp(info.st_size, f"{info.st_mtime_ns} {info.st_ctime_ns}")


def open_file(path: str) -> BinaryIO:
    """Buffered and seekable."""
    try:
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from None


def local_path(path: str) -> str:
    """For a library that opens only files on this machine."""
    return path


def unpacked(path: str) -> str:
    """`path` itself, or for a gzip stream, a file in the cache that holds its content."""
    with open_file(path) as file:
        if file.read(3) != b"\x1f\x8b\x08":
            return path

    def unpack(target: BinaryIO) -> None:
        try:
            with open_file(path) as file, gzip.open(file) as stream:
                shutil.copyfileobj(stream, target, 1 << 20)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(
                f"{path!r} is a truncated or damaged gzip file: {error}. Fetch it again.", path
            ) from None

    return cache.file("unpacked", locate(path), stamp(path), unpack)
