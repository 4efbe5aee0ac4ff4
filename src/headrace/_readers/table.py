"""The files of a data set and their labels, held without a Python object per file."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._readers import urls


@dataclass(frozen=True, eq=False)
class Listing:
    """Files in reading order. File `i` is `names[offsets[i]:offsets[i + 1]]`, under `root`."""

    root: bytes  # a URL, or absolute and ends with "/"; not for absolute names or URLs
    names: bytes = field(repr=False)
    offsets: NDArray[np.int64] = field(repr=False)
    labels: NDArray[Any] = field(repr=False)  # a row for each file
    classes: tuple[str, ...] = ()  # class folders, by label

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def path(self, index: int) -> str:
        """Return the full path of a file."""
        return path_at(self.root, self.names, self.offsets, index)


def path_at(root: bytes, names: bytes, offsets: NDArray[np.int64], index: int) -> str:
    index = range(len(offsets) - 1)[index]
    return under(root, names[offsets[index] : offsets[index + 1]])


def as_root(folder: str) -> bytes:
    """A folder's full path as a listing's root."""
    return os.fsencode(folder if urls.is_url(folder) else os.path.join(folder, ""))


def under(root: bytes, name: bytes) -> str:
    """The path or URL of the file called `name` in a listing."""
    folder, path = os.fsdecode(root), os.fsdecode(name)
    if urls.is_url(path) or path.startswith("/"):
        return path
    return urls.join(folder, path) if urls.is_url(folder) else os.path.join(folder, path)


class Names:
    """Collects names in buffers that grow in place and are handed over without a copy."""

    def __init__(self) -> None:
        self._text = io.BytesIO()
        self._offsets = bytearray(8)

    def __len__(self) -> int:
        return len(self._offsets) // 8 - 1

    def add(self, names: Sequence[bytes], prefix: bytes = b"") -> None:
        if names:
            lengths = np.fromiter(map(len, names), np.int64, len(names))
            self.add_joined(prefix + prefix.join(names), lengths + len(prefix))

    def add_joined(self, text: bytes | memoryview, lengths: NDArray[np.int64]) -> None:
        self._offsets += (np.cumsum(lengths) + self._text.tell()).data
        self._text.write(text)

    def finish(
        self, root: bytes, labels: NDArray[Any] | None, classes: tuple[str, ...] = ()
    ) -> Listing:
        """Without `labels`, a file's label is its position."""
        if labels is None:
            labels = np.arange(len(self), dtype=np.int32)[:, None]
        offsets = np.frombuffer(self._offsets, np.int64)
        offsets.flags.writeable = labels.flags.writeable = False
        return Listing(root, self._text.getvalue(), offsets, labels, classes)


def label_type(labels: NDArray[Any]) -> type[np.generic]:
    """Return int32 if it holds the labels, else int64 or float32; beyond those, 64 bits."""
    if labels.dtype.kind == "f":
        largest = float(np.abs(labels[np.isfinite(labels)]).max(initial=0))
        # One whole number a file is a class, however it is written. Rows of floats are targets.
        whole = labels[0].size == 1 and bool((labels == np.rint(labels)).all())
        if not (whole and np.isfinite(labels).all() and largest <= 2**53):
            return np.float32 if largest <= float(np.finfo(np.float32).max) else np.float64
    low, high = int(labels.min()), int(labels.max())
    if low >= -(2**31) and high < 2**31:
        return np.int32
    return np.int64 if high < 2**63 else np.uint64
