"""Where the records of container files are: by a scan, or by an index file that holds up."""

from __future__ import annotations

import codecs
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, ClassVar

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._caller import warn
from headrace._errors import ArgumentError, DataError
from headrace._readers import cache, storage, visits
from headrace._readers.cache import Arrays
from headrace._readers.list_text import read_blocks, show

# Stands for the size of what should be a record, but is cut short or damaged.
BROKEN = 2**32 - 1
_SMALLEST_READ, _LARGEST_READ = 1 << 12, 1 << 20


class BadIndex(Exception):
    """Says why an index file cannot be used."""


def run_scan(scan: _native.Scan, file: BinaryIO) -> Arrays:
    """Small records are read through, and large ones are stepped over."""
    amount = _SMALLEST_READ
    while (start := scan.position) < scan.size:
        file.seek(start)
        block, least = file.read(max(amount, scan.needed)), min(scan.needed, scan.size - start)
        if len(block) < least:
            raise OSError("it shrank while it was being read")
        scan.feed(block)
        close = scan.position - start - len(block) < 2 * _SMALLEST_READ
        amount = min(2 * amount, _LARGEST_READ) if close else _SMALLEST_READ
    offsets, sizes = scan.take()
    return {"offsets": offsets, "sizes": sizes}


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def index_blocks(path: str) -> Iterator[bytes]:
    """Runs of whole lines."""
    try:
        for number, block in enumerate(read_blocks(os.fsencode(path))):
            yield block if number else block.removeprefix(codecs.BOM_UTF8)
    except DataError as error:
        raise BadIndex(error.reason) from None


def number_pairs(path: str) -> NDArray[np.int64]:
    """The two numbers on each line of an index file."""
    numbers, lines = bytearray(), 0
    for block in index_blocks(path):
        pairs, sound = _native.number_pairs(block)
        if sound < block.count(b"\n"):
            line = show(block.split(b"\n")[sound])
            raise BadIndex(f"line {lines + sound + 1}, {line}, is not two whole numbers")
        numbers += pairs.data
        lines += sound
    return np.frombuffer(numbers, np.int64).reshape(-1, 2)


def some_of(count: int) -> list[int]:
    """The entries of an index that are looked up in the file. The rest are checked when read."""
    return sorted({0, count // 3, count // 2, count - 1})


class Format:
    """A file's index has `offsets` and `sizes`, with a size of -1 for a damaged stretch."""

    name: ClassVar[str]  # for people
    version: ClassVar[str]  # for the cache

    def scan(self, file: BinaryIO, size: int) -> Arrays:
        raise NotImplementedError

    def given(self, index_path: str, path: str, size: int) -> Arrays:
        """What an index file says. Raises `BadIndex`."""
        raise NotImplementedError

    def looks_right(self, given: Arrays, file: BinaryIO, size: int) -> bool:
        """Whether it is safe to do without a scan, which may take long on slow storage."""
        raise NotImplementedError

    def alike(self, given: Arrays, found: Arrays, places: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which entries of `given` describe those at `places`, given that they start alike."""
        alike: NDArray[np.bool_] = given["sizes"] == found["sizes"][places]
        return alike

    def depends_on(self) -> object:
        """What `given` looks at, besides the two files."""
        return None

    def refusal(self, path: str) -> tuple[str, str]:
        """The reason and the fix, for a file in which a scan found nothing but damage."""
        reason = f"it is not {self.name}, or is cut short or damaged from its first record on"
        return reason, "Check the path and the reader."

    def index(self, path: str, index_path: str | None = None) -> tuple[str, Arrays]:
        """The file to read, which differs for a gzip stream, and its index, perhaps with a note."""
        plain = storage.unpacked(path)
        stamps = storage.stamp(path), storage.stamp(plain).size
        size = stamps[1]

        def scan() -> Arrays:
            with storage.open_file(plain) as file:
                found = self.scan(file, size)
            if len(found["sizes"]) and found["sizes"].max() < 0:
                reason, fix = self.refusal(plain)
                raise DataError(f"{path!r} cannot be read: {reason}. {fix}", path, reason)
            return found

        def scanned() -> Arrays:
            return cache.arrays(self.version, path, stamps, scan)

        def vetted(index_path: str) -> Arrays:
            given = self.given(index_path, path, size)
            with storage.open_file(plain) as file:
                if len(given["sizes"]) and self.looks_right(given, file, size):
                    return given
            return self._compare(given, scanned(), size, index_path, path)

        try:
            if index_path is None:
                return plain, scanned()
            if not storage.exists(index_path):
                raise BadIndex("it does not exist")
            state = stamps, storage.stamp(index_path), self.depends_on()
            name = path, index_path
            return plain, cache.arrays(self.version, name, state, lambda: vetted(index_path))
        except BadIndex as problem:
            note = (
                f"The index {index_path!r} is not used, since {problem}. One was built from the "
                "data instead; leave the argument out, or write the index again."
            )
            return plain, {**self.index(path)[1], "note": np.array(note)}
        except OSError as error:
            raise DataError(f"{path!r} cannot be read: {error}. Try again.", path) from None

    def _compare(self, given: Arrays, found: Arrays, size: int, name: str, path: str) -> Arrays:
        """An index may choose some of the records, and may know those that the file has lost."""
        offsets, whole = given["offsets"], np.count_nonzero(found["sizes"] >= 0)
        if not len(found["sizes"]) or not len(offsets):
            if len(offsets):
                raise DataError(f"{path!r} is empty, unlike its index. Fetch it again.", path)
            if whole:
                raise BadIndex("it is empty")
            return found
        places = np.maximum(np.searchsorted(found["offsets"], offsets, "right") - 1, 0)
        real = (found["offsets"][places] == offsets) & self.alike(given, found, places)
        lost = (found["sizes"][places] < 0) | (offsets >= size)
        if not real.any() or not (real | lost).all():
            first = offsets[np.argmin(real | lost)]
            raise BadIndex(f"it is stale: {path!r} has no such record at byte {first}")
        index = {**given, "sizes": np.where(lost, -1, found["sizes"][places])}
        if (listed := len(np.unique(places[~lost]))) < whole:
            index["note"] = np.array(
                f"The index {name!r} lists {listed} of the {whole} entries of {path!r}, and only "
                "those are read. If it is stale, leave it out."
            )
        return index

    def indexes(
        self, paths: Sequence[str], index_paths: Sequence[str] | None
    ) -> Iterator[tuple[str, Arrays]]:
        """`index` for each file, with one warning for all their notes."""
        if index_paths and len(index_paths) != len(paths):
            raise ArgumentError(
                f"there are {len(paths)} files but {len(index_paths)} index files. Give one for "
                "each, or none."
            )
        pairs = [*itertools.zip_longest(paths, map(storage.locate, index_paths or ()))]
        notes = []
        for plain, index in visits.in_parallel(lambda pair: self.index(*pair), pairs):
            if "note" in index:
                notes.append(str(index["note"]))
            yield plain, index
        if notes:
            others = f" There are such remarks on {len(notes)} files in all." * (len(notes) > 1)
            warn(notes[0] + others)


class Growing:
    """An array that is extended in place, so that there are never two copies of it."""

    def __init__(self, dtype: type, *shape: int) -> None:
        self._bytes = bytearray()
        self._dtype = dtype
        self._shape = shape

    def extend(self, values: NDArray[Any]) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).reshape(-1).data

    def finish(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._dtype).reshape(-1, *self._shape)


class Records:
    """The records of several files, in order."""

    def __init__(self, paths: Sequence[str], indexes: Iterator[tuple[str, Arrays]]) -> None:
        if not paths:
            raise ArgumentError("the list of files is empty. Check the pattern that made it.")
        self.paths = paths
        self.plain: list[str] = []  # the files to read
        offsets, sizes, counts = Growing(np.int64), Growing(np.uint32), list[int]()
        for plain, index in indexes:
            if (largest := index["sizes"].max(initial=0)) >= BROKEN:
                path = paths[len(counts)]
                reason = f"it has a record of {largest:,} bytes, and the limit is 4 GiB"
                raise DataError(f"{path!r} cannot be read: {reason}. Split it.", path, reason)
            self.plain.append(plain)
            offsets.extend(index["offsets"])
            sizes.extend(index["sizes"])
            counts.append(len(index["sizes"]))
        self.offsets, self.sizes = offsets.finish(), sizes.finish()
        self.owners = np.arange(len(paths), dtype=np.min_scalar_type(len(paths))).repeat(counts)
        self.files = storage.Files.of(self.plain)
        self.files.pin(len(self.plain))
        if not len(self.sizes):
            reason = "there are no samples"
            others = " or the other files" * (len(paths) > 1)
            raise DataError(f"{reason} in {paths[0]!r}{others}. Check the path.", paths[0], reason)

    def __len__(self) -> int:
        return len(self.sizes)

    def name(self, index: int) -> str:
        return f"{self.paths[self.owners[index]]} at index {self.offsets[index]}"

    def why_broken(self, index: int) -> str:
        """For a record whose size is `BROKEN`."""
        return "the file is truncated or damaged where this sample is. Fetch it again."

    def identity(self) -> list[bytes | NDArray[Any]]:
        names = b"/".join(os.fsencode(os.path.basename(path)) for path in self.paths)
        return [names, self.owners, self.offsets, self.sizes]

    def first(self, count: int) -> Iterator[bytes]:
        """The first records that are whole, to learn what the data is like."""
        for index in np.flatnonzero(self.sizes[:count] != BROKEN).tolist():
            with storage.open_file(self.plain[self.owners[index]]) as file:
                yield read_at(file, int(self.offsets[index]), int(self.sizes[index]))


def find(kind: Format, paths: Sequence[str], index_paths: Sequence[str] | None = None) -> Records:
    paths = [storage.locate(path) for path in paths]
    return Records(paths, kind.indexes(paths, index_paths))
