"""The files that a command's DATA stands for, on this machine or behind a URL."""

from __future__ import annotations

import fnmatch
import itertools
import os
import re
import warnings
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from headrace._readers import folders, storage
from headrace.cli._arguments import UsageError

_GLANCE = 1000  # files, which is enough to tell the format
_HEAD_BYTES = 1 << 16


def head_of(path: str) -> bytes:
    """A file's first bytes, unpacked if it is gzipped."""
    with storage.open_file(path) as file:
        head = file.read(_HEAD_BYTES)
    try:
        return zlib.decompressobj(31).decompress(head, _HEAD_BYTES)
    except zlib.error:
        return head


def scan(folder: str) -> tuple[list[str], list[str]]:
    """The names of its files and those of its folders, as `fn.readers.file` finds them."""
    files, inner = (
        [os.fsdecode(name) for name in sorted(names) if not folders.is_litter(name)]
        for names in folders.scan(os.fsencode(folder.rstrip("/") + "/"))
    )
    return files, inner


def walk(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each local folder once, through links too, with its files' names. Skips hidden ones."""
    seen = set()
    for folder, inner, names in os.walk(root, onerror=_warn, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(x for x in inner if not x.startswith("."))
        yield folder, sorted(x for x in names if not x.startswith("."))


def _warn(error: OSError) -> None:
    warnings.warn(f"{error.filename} is left out: {error.strerror}.", stacklevel=1)


@dataclass
class Place:
    """A file, a folder, or a pattern in the last part of a path."""

    path: str
    root: str | None  # that the paths in a list or in annotations start from
    field: str | None
    label: str | None

    def __post_init__(self) -> None:
        if "://" not in self.path and not os.path.exists(self.path) and not self._is_pattern():
            raise UsageError(f"{self.path!r} does not exist.")
        self.path = storage.locate(self.path)
        self.is_folder = storage.is_folder(self.path)

    def _is_pattern(self) -> bool:
        return bool(re.search(r"[*?[][^/]*$", self.path)) and not storage.exists(self.path)

    def files(self) -> Iterator[str]:
        """Those nearest to the top come first."""
        if not self.is_folder:
            folder, pattern = storage.folder_of(self.path), self.path.rpartition("/")[2]
            names = (
                fnmatch.filter(storage.names_in(folder), pattern) if self._is_pattern() else None
            )
            yield from [self.path] if names is None else (storage.locate(x, folder) for x in names)
            return
        pending, seen = deque([self.path]), set()
        while pending:
            folder = pending.popleft()
            if (real := os.path.realpath(folder)) not in seen:  # links may go in circles
                seen.add(real)
                files, inner = ([f"{folder.rstrip('/')}/{x}" for x in xs] for xs in scan(folder))
                yield from files
                pending += inner

    @cached_property
    def first_files(self) -> list[str]:
        return list(itertools.islice(self.files(), _GLANCE))
