"""The utterances of NeMo manifests, held with no Python object for each."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence

import numpy as np

from headrace._caller import warn
from headrace._errors import ArgumentError, DataError
from headrace._readers import cache, storage
from headrace._readers.manifest_text import PATH, manifest_error, parse
from headrace._readers.ragged import starts_of
from headrace._readers.table import as_root
from headrace._tape.batch import Array

_CACHED_FROM_BYTES = 1 << 20
_PROBES = 8


def _load(path: str) -> dict[str, Array]:
    stamp = storage.stamp(path)
    if stamp.size < _CACHED_FROM_BYTES:
        columns = parse(path)
    else:
        columns = dict(cache.arrays("manifest-1", path, stamp, lambda: parse(path)))
    if len(skipped := columns.pop("skipped")):
        if not len(columns["line"]):
            raise manifest_error(path, int(skipped[0]), f'there is no "{PATH}"')
        warn(
            f'The manifest {path} has {len(skipped):,} entries with no "{PATH}", the first on line '
            f"{skipped[0]}. They are left out."
        )
    return columns


def _settle_names(path: str, names: bytes, starts: Array) -> tuple[str | None, bytes]:
    """The folder of relative names, if there are any, and the names with this system's slashes.

    DALI looks in the current folder and NeMo in the manifest's, so the files decide.
    """
    relative = np.flatnonzero(np.frombuffer(names, np.uint8)[starts[:-1]] != ord("/"))
    rows = relative[:: len(relative) // _PROBES + 1].tolist()
    some = [os.fsdecode(names[starts[row] : starts[row + 1]]) for row in rows]
    some = [name for name in some if "://" not in name]
    if not some:
        return None, names
    folders = storage.locate("."), storage.folder_of(path)
    for slash, folder in itertools.product("\\/", folders):
        if any(storage.exists(storage.locate(x.replace("\\", slash), folder)) for x in some):
            return folder, names.replace(b"\\", b"/") if slash == "/" else names
    return folders[1], names


def _prefixed(folder: str, names: bytes, starts: Array) -> tuple[bytes, Array]:
    root, runs, sizes = os.fsencode(folder) + b"/", [], []
    for first in range(0, len(starts) - 1, 1 << 14):
        run = [names[a:b] for a, b in itertools.pairwise(starts[first:][: 1 + (1 << 14)].tolist())]
        run = [name if name[:1] == b"/" or b"://" in name else root + name for name in run]
        runs.append(b"".join(run))
        sizes.append(np.array([len(name) for name in run]))
    return b"".join(runs), np.concatenate(sizes)


def _joined(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Manifests:
    """Entries are numbered through all manifests. `kept` has those within the durations."""

    def __init__(self, paths: Sequence[str], shortest: float, longest: float) -> None:
        if not paths:
            raise ArgumentError("`manifest_filepaths` is empty. Name at least one manifest.")
        self._paths = [storage.locate(path) for path in paths]
        parts = [_load(path) for path in self._paths]
        self._firsts = starts_of(np.array([len(part["line"]) for part in parts]))
        self.files = self._find_files(parts)
        self._lines, self._texts, text_sizes, offset, self.duration = (
            _joined([part.pop(key) for part in parts])
            for key in ("line", "texts", "text_sizes", "offset", "duration")
        )
        self._text_starts = starts_of(text_sizes)
        self.offset = np.maximum(offset, 0.0)
        self.cuts_files = bool(self.offset.any())
        self.kept = self._within(shortest, longest)

    def _find_files(self, parts: list[dict[str, Array]]) -> storage.Files:
        folders, names, sizes = [], [], [part.pop("name_sizes") for part in parts]
        for path, part, size in zip(self._paths, parts, sizes, strict=True):
            folder, spelled = _settle_names(path, part.pop("names").tobytes(), starts_of(size))
            folders.append(folder)
            names.append(spelled)
        self._written = b"".join(names)
        roots = set(filter(None, folders))
        if len(roots) <= 1:
            root = as_root(roots.pop() if roots else storage.locate("."))
            return storage.Files(root, self._written, starts_of(_joined(sizes)))
        for at, folder in enumerate(folders):
            if folder:
                names[at], sizes[at] = _prefixed(folder, names[at], starts_of(sizes[at]))
        return storage.Files(b"/", b"".join(names), starts_of(_joined(sizes)))

    def _within(self, shortest: float, longest: float) -> Array:
        duration, listed = self.duration, ", ".join(self._paths)
        if not len(duration):
            raise manifest_error(listed, None, "it lists no files")
        wanted = np.ones(len(duration), bool)
        if longest > 0:
            wanted &= duration <= longest
        if shortest > 0:
            wanted &= duration >= shortest
        if not wanted.any():
            raise DataError(
                f"none of the {len(duration):,} entries of {listed} has a duration within "
                f"`min_duration` and `max_duration`, {shortest:g} and {longest:g} seconds.",
                listed,
            )
        if shortest > 0 and len(unknown := np.flatnonzero(duration < 0)):
            warn(
                f'`min_duration` leaves out {len(unknown):,} entries with no "duration", the first '
                f"being {self.name(int(unknown[0]))}."
            )
        return np.flatnonzero(wanted)

    def name(self, entry: int) -> str:
        """The file alone, unless entries are parts of files."""
        path = self.files.path(entry)
        if not self.cuts_files:
            return path
        manifest = self._paths[int(np.searchsorted(self._firsts, entry, "right")) - 1]
        return f"{path} (line {self._lines[entry]} of {manifest})"

    def places(self, indices: Array) -> Array:
        """Indices into `kept`, counted from each manifest's start."""
        starts = np.searchsorted(self.kept, self._firsts)
        return np.array(indices - starts[np.searchsorted(starts, indices, "right") - 1], np.int64)

    def text(self, entry: int) -> Array:
        return self._texts[self._text_starts[entry] : self._text_starts[entry + 1]].copy()

    def durations(self) -> Array:
        durations: Array = self.duration[self.kept]
        if (durations < 0).any():
            raise ArgumentError(
                f'{self.name(int(self.kept[durations.argmin()]))} has no "duration". Add it to the '
                "manifest, or give `bucket_by_length` a length for each sample."
            )
        return durations

    def identity(self) -> Iterator[bytes | Array]:
        yield from (self._written, self.offset, self.duration, self.kept)
