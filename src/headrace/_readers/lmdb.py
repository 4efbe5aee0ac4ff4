"""Where the keys and values of LMDB databases are, from a walk over their trees.

The library maps a database and trusts it, so a truncated one kills the process. It also needs a
local file, and refuses to open one twice. Reading the pages has none of these faults.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._errors import DataError
from headrace._readers import records, storage
from headrace._readers.cache import Arrays

_MAGIC = b"\xde\xc0\xef\xbe"
_HEADERS = {1: 16, 3: 24}  # the size of a page's header, by the version of the format
# Magic, version, page size; the main tree's flags, depth, entries and root; the transaction.
_META = struct.Struct("<4sI16xI44x4xHH24xQQ8xQ")
_BRANCH, _LEAF = 1, 2
_ELSEWHERE = 1  # a node's value is on pages of its own
_SORTED_DUPLICATES = 4
_MOST_LEVELS = 32
_BYTES_AT_ONCE = 1 << 22
_TRUNCATED = "it is truncated: pages of its tree are missing. Fetch it again"


class _Unreadable(Exception):
    pass


class _Tree(NamedTuple):
    header: int
    page_size: int
    depth: int
    entries: int
    root: int


def _require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise _Unreadable(f"it is damaged: {what}. Fetch it again")


def _newest_tree(file: BinaryIO) -> _Tree:
    start = records.read_at(file, 0, 256)
    header = start.find(_MAGIC, 0, 28)
    if header < 0 or len(start) < 256:
        raise _Unreadable("it is not an LMDB database, or is cut short. Check the path")
    first = _META.unpack_from(start, header)
    _, version, page_size = first[:3]
    if _HEADERS.get(version) != header:
        raise _Unreadable(
            "it is from a 32-bit machine or an unknown version of LMDB. Copy it with mdb_dump and "
            "mdb_load"
        )
    _require(512 <= page_size <= 1 << 16 and page_size.bit_count() == 1, "its page size is wrong")
    second = _META.unpack(records.read_at(file, page_size + header, _META.size).ljust(_META.size))
    _require(second[:3] == first[:3], "its second page is wrong or missing")
    flags, depth, entries, root, _ = max(first, second, key=lambda meta: meta[-1])[3:]
    if flags & _SORTED_DUPLICATES:
        raise _Unreadable("its keys have several values (dupsort). Store one value for each")
    _require(depth <= _MOST_LEVELS and root < 2**48 if entries else not depth, "its tree is wrong")
    return _Tree(header, page_size, depth, entries, root)


def _words(data: NDArray[np.uint16], at: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """The numbers of `count` 16-bit words each that begin at the even bytes `at`."""
    total: NDArray[np.int64] = data[at >> 1].astype(np.int64)
    for word in range(1, count):
        total |= data[(at >> 1) + word].astype(np.int64) << 16 * word
    return total


class _Nodes:
    """Those of some pages of one kind, in order."""

    def __init__(self, file: BinaryIO, tree: _Tree, pages: NDArray[np.int64], kind: int) -> None:
        header, size = tree.header, tree.page_size
        read = b"".join([records.read_at(file, page * size, size) for page in pages.tolist()])
        if len(read) < len(pages) * size:
            raise _Unreadable(_TRUNCATED)
        self.data = data = np.frombuffer(read, np.uint16)
        starts = np.arange(len(pages)) * size
        _require(_words(data, starts, 4) == pages, "a page has the wrong number")
        _require(_words(data, starts + header - 6, 1) & 0x6F == kind, "a page is of the wrong kind")
        # Version 1 counts places from the page's start, and later ones from its header's end.
        base = 0 if header == _HEADERS[1] else header
        table_ends = _words(data, starts + header - 4, 1) + base
        _require((table_ends >= header) & (table_ends <= size), "a page has too many entries")
        counts = (table_ends - header) // 2
        self.starts = starts.repeat(counts)
        self.moved = (pages * size - starts).repeat(counts)  # from `data` to the file
        slots = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        within = _words(data, self.starts + header + 2 * slots, 1) + base
        sound = (within >= header) & (within <= size - 8) & (within % 2 == 0)
        _require(sound, "an entry lies outside its page")
        self.at = self.starts + within


def _leaves(nodes: _Nodes, tree: _Tree, file_size: int) -> dict[str, NDArray[np.int64]]:
    data, at = nodes.data, nodes.at
    sizes, flags, key_sizes = _words(data, at, 2), _words(data, at + 4, 1), _words(data, at + 6, 1)
    if (flags & ~_ELSEWHERE).any():
        raise _Unreadable(
            "it holds named databases, or is damaged. Store the samples in the main one"
        )
    elsewhere = flags == _ELSEWHERE
    values = at + 8 + key_sizes
    if tree.header != _HEADERS[1]:
        values += key_sizes & 1
    ends = values + np.where(elsewhere, 8, sizes)
    _require(ends <= nodes.starts + tree.page_size, "a value lies outside its page")
    offsets = values + nodes.moved
    pages = data.view(np.uint8)[values[elsewhere, None] + np.arange(8)].view(np.uint64)[:, 0]
    pages = np.minimum(pages, file_size // tree.page_size + 1).astype(np.int64)
    _require(pages >= 2, "a value's page is wrong")
    offsets[elsewhere] = pages * tree.page_size + tree.header
    sizes[offsets + sizes > file_size] = -1
    return {"offsets": offsets, "sizes": sizes, "keys": at + 8 + nodes.moved, "lengths": key_sizes}


def _walk(file: BinaryIO, size: int) -> Arrays:
    tree = _newest_tree(file)
    kinds = {"offsets": np.int64, "sizes": np.int64, "keys": np.int64, "lengths": np.uint16}
    found = {name: records.Growing(kind) for name, kind in kinds.items()}
    pages = np.array([tree.root] if tree.entries else [], np.int64)
    step = _BYTES_AT_ONCE // tree.page_size
    for level in reversed(range(tree.depth)):
        if pages.max(initial=0) >= size // tree.page_size:
            raise _Unreadable(_TRUNCATED)
        _require(np.diff(np.sort(pages)), "a page is in its tree twice")
        below = records.Growing(np.int64)
        for first in range(0, len(pages), step):
            nodes = _Nodes(file, tree, pages[first : first + step], _BRANCH if level else _LEAF)
            if level:
                below.extend(_words(nodes.data, nodes.at, 3))
                continue
            for name, values in _leaves(nodes, tree, size).items():
                found[name].extend(values)
        pages = below.finish()
    index = {name: values.finish() for name, values in found.items()}
    _require(len(index["sizes"]) == tree.entries, "its count of entries is wrong")
    return index


class Lmdb(records.Format):
    name = "an LMDB database"
    version = "lmdb-1"

    def scan(self, file: BinaryIO, size: int) -> Arrays:
        return _walk(file, size)

    def index(self, path: str, index_path: str | None = None) -> tuple[str, Arrays]:
        try:
            return super().index(path)
        except _Unreadable as problem:
            reason = str(problem).partition(". ")[0]
            raise DataError(f"{path!r} cannot be read: {problem}.", path, reason) from None


class Entries(records.Records):
    """The values of several databases, each in the order of its keys."""

    def __init__(self, paths: Sequence[str]) -> None:
        """Each is a database's folder, or its data file."""
        paths = [storage.locate(path) for path in paths]
        files = [storage.locate("data.mdb", x) if storage.is_folder(x) else x for x in paths]
        keys, lengths = records.Growing(np.int64), records.Growing(np.uint16)

        def indexes() -> Iterator[tuple[str, Arrays]]:
            for plain, index in Lmdb().indexes(files, None):
                keys.extend(index["keys"])
                lengths.extend(index["lengths"])
                yield plain, index

        super().__init__(paths, indexes())
        self.key_offsets, self.key_sizes = keys.finish(), lengths.finish()

    def name(self, index: int) -> str:
        owner = self.owners[index]
        try:
            with storage.open_file(self.plain[owner]) as file:
                key = records.read_at(
                    file, int(self.key_offsets[index]), int(self.key_sizes[index])
                )
        except (DataError, OSError):
            return super().name(index)
        return f"{self.paths[owner]} at key {key.decode(errors='backslashreplace')}"

    def identity(self) -> list[bytes | NDArray[Any]]:
        """A compacted copy has the same samples at other places."""
        return [super().identity()[0], self.owners, self.sizes, self.key_sizes]
