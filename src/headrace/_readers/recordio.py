"""MXNet's RecordIO files."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._readers import cache, records, storage
from headrace._readers.cache import Arrays

_MAGIC = b"\x0a\x23\xd7\xce"


class RecordIo(records.Format):
    name = "a RecordIO file"
    version = "recordio-1"

    def __init__(self, starts: dict[str, int] | None = None) -> None:
        """With `starts`, one index counts the bytes through all files, which begin there."""
        self._starts = starts or {}
        self._shared: NDArray[np.int64] | None = None
        self._lock = threading.Lock()

    def depends_on(self) -> object:
        return self._starts

    def scan(self, file: BinaryIO, size: int) -> Arrays:
        return records.run_scan(_native.RecordIoScan(size), file)

    def given(self, index_path: str, path: str, size: int) -> Arrays:
        if not self._starts:
            offsets = _offsets_in(index_path)
        else:
            with self._lock:
                if self._shared is None:
                    self._shared = _offsets_in(index_path)
            offsets = self._shared - self._starts[path]
            is_last = path == next(reversed(self._starts))
            offsets = offsets[(offsets >= 0) & ((offsets < size) | is_last)]
        return {"offsets": offsets, "sizes": np.diff(offsets, append=size)}

    def looks_right(self, given: Arrays, file: BinaryIO, size: int) -> bool:
        offsets, sizes = given["offsets"], given["sizes"]
        if offsets[0] or sizes[-1] <= 0:
            return False
        # A record that the index leaves out makes the one before it look long.
        for entry in (*records.some_of(len(sizes)), int(sizes.argmax())):
            header = records.read_at(file, int(offsets[entry]), 8)
            length = int.from_bytes(header[4:], "little")
            if header[:4] != _MAGIC or 8 + (length + 3) // 4 * 4 != sizes[entry]:
                return False
        return True

    def alike(self, given: Arrays, found: Arrays, places: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.ones(len(places), np.bool_)  # the index has no sizes


def _offsets_in(index_path: str) -> NDArray[np.int64]:
    offsets = np.sort(records.number_pairs(index_path)[:, 1])
    return offsets.compress(np.diff(offsets, prepend=offsets[:1] - 1) != 0)


def _are_pieces(paths: Sequence[str]) -> bool:
    """Whether they are one file that was cut at arbitrary bytes, by `split` for instance."""
    starts = []
    for path in paths:
        with storage.open_file(path) as file:
            starts.append(file.read(4))
    return starts[0] == _MAGIC and not {*starts} <= {_MAGIC, b""}


def _join(paths: Sequence[str]) -> str:
    def write(target: BinaryIO) -> None:
        for path in paths:
            with storage.open_file(path) as file:
                shutil.copyfileobj(file, target, 1 << 20)

    return cache.file("joined", paths[0], [(path, storage.stamp(path)) for path in paths], write)


def find(paths: Sequence[str], index_paths: Sequence[str] | None) -> records.Records:
    if len(paths) < 2 or not index_paths or len(index_paths) > 1:
        return records.find(RecordIo(), paths, index_paths)
    paths = [storage.locate(path) for path in paths]
    plain = [storage.unpacked(path) for path in paths]
    if len(set(paths)) < len(paths) or _are_pieces(plain):
        return records.find(RecordIo(), [_join(plain)], index_paths)
    sizes = [storage.stamp(path).size for path in plain]
    starts = dict(zip(paths, np.cumsum([0, *sizes[:-1]]).tolist(), strict=True))
    return records.find(RecordIo(starts), paths, [*index_paths] * len(paths))
