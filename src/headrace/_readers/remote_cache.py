"""Copies of remote bytes on the local disk, up to a size that all ranks keep to together.

Entries are spread over bins by a hash, and a ledger holds each bin's size. Room is made by emptying
the bins in turn. That needs no scan, and it suits epochs better than dropping the oldest entries,
which are the ones that are needed next.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import shutil
import struct
import threading
import zlib
from pathlib import Path

import numpy as np

from headrace._errors import ArgumentError
from headrace._machine import cache_folder
from headrace._readers.cache import locked

_BINS = 256
_HEAD = struct.Struct("<QI")  # the object's mark, and the checksum of the bytes
_BLOCK_BYTES = 4096
_PATIENCE_SECONDS = 1.0


def chosen() -> RemoteCache | None:
    text = os.environ.get("HEADRACE_REMOTE_CACHE", "")
    return _open(text, cache_folder(), os.getpid()) if text else None


@functools.lru_cache(maxsize=4)
def _open(text: str, folder: Path, process: int) -> RemoteCache | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?|0", text.strip().lower())
    if not match:
        raise ArgumentError(
            f"HEADRACE_REMOTE_CACHE must be a size such as 500M or 20G, not {text!r}. "
            "HEADRACE_CACHE names its folder."
        )
    limit = match[1] and int(float(match[1]) * 1024 ** (1 + "kmgt".index(match[2])))
    return RemoteCache(folder / "remote-1", limit) if limit else None


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


class RemoteCache:
    """Whatever goes wrong here costs only time."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder = folder
        self._limit = limit
        self._turn = threading.Lock()

    def _place(self, url: str, offset: int, size: int | None) -> Path:
        name = hashlib.sha256(ascii((url, offset, size)).encode()).hexdigest()
        return self._folder / name[:2] / name[2:34]

    def load(self, url: str, offset: int, size: int | None) -> tuple[bytes, int] | None:
        """The bytes, and the mark of the version that they came from."""
        place = self._place(url, offset, size)
        with contextlib.suppress(OSError, struct.error), place.open("rb") as file:
            mark, checksum = _HEAD.unpack(file.read(_HEAD.size))
            if zlib.crc32(data := file.read(), 1) == checksum:
                return data, mark
        return None

    def save(self, url: str, offset: int, size: int | None, data: bytes, mark: int) -> None:
        needed = _on_disk(_HEAD.size + len(data))
        if needed > self._limit or not self._turn.acquire(timeout=_PATIENCE_SECONDS):
            return
        try:
            place = self._place(url, offset, size)
            lock = locked(self._folder / ".lock", _PATIENCE_SECONDS, keep=True)
            with contextlib.suppress(OSError), lock as held:
                if held:
                    self._make_room(place, needed)
                    place.parent.mkdir(exist_ok=True)
                    # A rank that reads half of this finds the checksum wrong.
                    place.write_bytes(_HEAD.pack(mark, zlib.crc32(data, 1)) + data)
        finally:
            self._turn.release()

    def _make_room(self, place: Path, needed: int) -> None:
        """The ledger is written before the entry, so a crash can only make it count too much."""
        descriptor = os.open(self._folder / "ledger", os.O_RDWR | os.O_CREAT, 0o666)
        with open(descriptor, "r+b") as file:
            ledger = np.zeros(_BINS + 2, np.int64)  # the sizes, the next bin to empty, a checksum
            file.readinto(ledger.data)
            sizes = ledger[:_BINS]
            if ledger[-1] != zlib.crc32(ledger[:-1].data):
                ledger[:] = 0
                for entry in self._folder.glob("[0-9a-f][0-9a-f]/*"):
                    sizes[int(entry.parent.name, 16)] += _on_disk(entry.stat().st_size)
            while sizes.sum() + needed > self._limit:
                turn = int(ledger[_BINS])
                with contextlib.suppress(FileNotFoundError):
                    shutil.rmtree(self._folder / f"{turn:02x}")
                sizes[turn], ledger[_BINS] = 0, (turn + 1) % _BINS
            sizes[int(place.parent.name, 16)] += needed
            ledger[-1] = zlib.crc32(ledger[:-1].data)
            file.seek(0)
            file.write(ledger.data)
