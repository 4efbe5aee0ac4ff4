"""Where data is. Readers reach every file through this module, and through `Context.read`.

A path may be an fsspec URL. What that takes is imported at the first one.
"""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._errors import DataError
from headrace._readers import cache, urls, visits
from headrace._readers.table import Names, path_at
from headrace._readers.urls import is_url as is_url
from headrace._readers.visits import Stamp as Stamp
from headrace._tape.batch import Array

if TYPE_CHECKING:
    from headrace._backends.cpu.fetching import Fetch

T = TypeVar("T")


class Files:
    """The files that `Context.read` takes by index, with no object for each."""

    def __init__(self, root: bytes, names: bytes, offsets: NDArray[np.int64]) -> None:
        """The arguments are a `Listing`'s."""
        self.table = _native.FileTable(root, names, offsets)
        self._listing = root, names, offsets
        # One byte is found many times faster than three.
        self.remote = b"://" in root or (b":" in names and b"://" in names)
        # The version in which each remote file was first read, or 0.
        self.marks = np.zeros(len(offsets) - 1 if self.remote else 0, np.uint64)

    @classmethod
    def of(cls, paths: Sequence[str]) -> Files:
        names = Names()
        names.add([os.fsencode(locate(path)) for path in paths])
        listing = names.finish(b"", None)
        return cls(listing.root, listing.names, listing.offsets)

    def pin(self, count: int) -> None:
        """Reading a part of one of the first `count` files fails once that file has changed."""
        self.table.versions = [_version(self.path(index)) for index in range(count)]

    def path(self, index: int) -> str:
        return path_at(*self._listing, index) if self.remote else self.table.path(index)

    def fetches(self, indices: Array, ranges: tuple[Array, Array] | None) -> Sequence[Fetch]:
        """The requests for those of a batch's samples that are remote."""
        if not self.remote:
            return ()
        from headrace._readers import fetches

        return fetches.plan(self, indices, ranges)


def _version(path: str) -> int:
    """As in native/runtime/reader.h. A URL has its version checked where it is fetched."""
    with contextlib.suppress(OSError):
        if not is_url(path):
            info = os.stat(path)
            return (info.st_mtime_ns + info.st_size) % 2**63
    return 0


def locate(path: str, folder: str = "") -> str:
    """The full form of `path`, which is taken from `folder` if it is relative."""
    path, folder = (urls.plain(os.fspath(text)) for text in (path, folder))
    if is_url(path):
        return path
    if is_url(folder) and not path.startswith("/"):
        return urls.join(folder, path)
    # A folder may hold something that is really called "~".
    if path.startswith("~") and not (folder and os.path.lexists(os.path.join(folder, path))):
        path = os.path.expanduser(path)
    return os.path.abspath(os.path.join(folder, path))


def folder_of(path: str) -> str:
    path = locate(path)
    return urls.parent(path) if is_url(path) else os.path.dirname(path)


@contextlib.contextmanager
def _asking(url: str) -> Iterator[None]:
    from headrace._readers import remote
    from headrace._readers.stores.base import Refusal

    try:
        yield
    except Refusal as refusal:
        raise remote.explained(url, refusal) from None


def _kind(url: str, folders: bool) -> str:
    from headrace._readers import remote

    with _asking(url):
        return remote.kind(url, folders)


def exists(path: str) -> bool:
    return bool(_kind(path, True)) if is_url(path) else os.path.exists(path)


def is_file(path: str) -> bool:
    return _kind(path, False) == "file" if is_url(path) else os.path.isfile(path)


def is_folder(path: str) -> bool:
    return _kind(path, True) == "folder" if is_url(path) else os.path.isdir(path)


def _unreadable(path: str, error: OSError) -> DataError:
    reason = error.strerror or str(error)
    return DataError(f"{path!r} cannot be read: {reason}. Check the path.", path, reason)


def scan_url(folder: str) -> tuple[list[str], list[str]]:
    """The names of a remote folder's files, and those of its folders, in no order."""
    from headrace._readers import remote

    with _asking(folder):
        return remote.scan(folder)


def names_in(folder: str) -> list[str]:
    """The names of a folder's files and folders, sorted, without hidden ones."""
    try:
        names = set().union(*scan_url(folder)) if is_url(folder) else os.listdir(folder)
    except OSError as error:
        raise _unreadable(folder, error) from None
    return sorted(name for name in names if not name.startswith("."))


def each(function: Callable[[str], T], paths: Sequence[str]) -> Iterator[T]:
    """`map` over paths, with several at a time where they are remote."""
    remote = bool(paths) and is_url(paths[0])
    return visits.in_parallel(function, paths) if remote else map(function, paths)


def stamp(path: str) -> Stamp:
    """That of a URL stays as the reader first saw it, and reading another version is an error."""
    if is_url(path):
        from headrace._readers import remote

        with _asking(path):
            return remote.stamp(path)
    try:
        info = os.stat(path)
    except OSError as error:
        raise _unreadable(path, error) from None
    return Stamp(info.st_size, f"{info.st_mtime_ns} {info.st_ctime_ns}")


def size_of(path: str) -> int:
    """In bytes. A file that is missing counts as empty, and fails alone when it is read."""
    try:
        return stamp(path).size
    except DataError:
        return 0


def open_file(path: str) -> BinaryIO:
    """Buffered and seekable. That of a URL has no descriptor, and fails with `DataError`."""
    if is_url(path):
        from headrace._readers import remote

        with _asking(path):
            return io.BufferedReader(remote.RemoteFile(path))
    try:
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from None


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
