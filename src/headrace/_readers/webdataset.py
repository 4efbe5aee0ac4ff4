"""WebDataset: tar archives in which neighbouring files with one stem make up a sample."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace import _native
from headrace._caller import warn
from headrace._errors import DataError
from headrace._readers import records, storage
from headrace._readers.cache import Arrays
from headrace._readers.records import BadIndex, Growing

BLOCK = 512
_HEADING = re.compile(rb"\s*v1\.([12])[ \t]+(\d{1,18})[ \t]*\n")
_MOST_BETWEEN = 3 * BLOCK  # a member's header, after an extended one
_NO_MEMBER = -2
_EXTENDED = tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE
_MOST_EXTENDED_BYTES = 1 << 20  # as in native/records/tar.cpp
_REPACK = "Pack it again without such large attributes."


def _members(firsts: Any, keys: bytes, ends: Any, kinds: Any, extensions: list[bytes]) -> Arrays:
    """Each sample's first entry and its stem, and each entry's place among the extensions."""
    return {
        "firsts": np.asarray(firsts, np.int64),
        "keys": np.frombuffer(keys, np.uint8),
        "key_ends": np.asarray(ends, np.int64),
        "kinds": np.asarray(kinds, np.int32),
        "extensions": np.frombuffer(b"".join(name + b"\0" for name in extensions), np.uint8),
    }


def _extensions(index: Arrays) -> list[str]:
    return os.fsdecode(index["extensions"].tobytes()).split("\0")[:-1]


def _oversized(path: str, offset: int) -> str:
    """The cause, if what the scan took for damage at `offset` is only past a limit."""
    with contextlib.suppress(DataError, OSError, tarfile.HeaderError):
        with storage.open_file(path) as file:
            block = records.read_at(file, offset, BLOCK)
        header = tarfile.TarInfo.frombuf(block, "latin-1", "strict")
        if header.type in _EXTENDED and header.size > _MOST_EXTENDED_BYTES:
            return f"it has an extended header of {header.size:,} bytes, and the limit is 1 MiB"
    return ""


class Tar(records.Format):
    name = "a tar archive"
    version = "webdataset-1"

    def scan(self, file: BinaryIO, size: int) -> Arrays:
        scan = _native.TarScan(size)
        index = {**records.run_scan(scan, file), **_members(*scan.members())}
        if not scan.closed and not (index["sizes"][-1:] < 0).any():
            index["open"] = np.array(True)
        return index

    def refusal(self, path: str) -> tuple[str, str]:
        reason = _oversized(path, 0)
        return (reason, _REPACK) if reason else super().refusal(path)

    def index(self, path: str, index_path: str | None = None) -> tuple[str, Arrays]:
        plain, index = super().index(path, index_path)
        if "open" in index:
            note = f"{path!r} lacks the mark that ends a tar archive, so it may be cut short."
            return plain, {"note": np.array(note), **index}
        return plain, index

    def given(self, index_path: str, path: str, size: int) -> Arrays:
        blocks = records.index_blocks(index_path)
        if not (heading := _HEADING.match(start := next(blocks, b""))):
            raise BadIndex('its first line is not "v1.1" or "v1.2" and the number of samples')
        scan, line = _native.TarScan(size), 2
        for block in itertools.chain([start[heading.end() :]], blocks):
            sound = scan.read_index(block, heading[1] == b"2")
            line += sound
            if sound < block.count(b"\n"):
                raise BadIndex(f"line {line} is not a list of the sample's files")
        members, (offsets, sizes) = _members(*scan.members()), scan.take()
        if (count := len(members["firsts"])) != int(heading[2]):
            raise BadIndex(f"it has {count} samples, though its first line says {int(heading[2])}")
        return {"offsets": offsets, "sizes": sizes, **members}

    def looks_right(self, given: Arrays, file: BinaryIO, size: int) -> bool:
        offsets, sizes, extensions = given["offsets"], given["sizes"], _extensions(given)
        ends = offsets + -(-sizes // BLOCK) * BLOCK
        gaps = offsets - np.append(0, ends[:-1])
        # Python's and GNU's tar pad an archive to 20 blocks, after the two that end it.
        left = size - int(ends[-1])
        if not (BLOCK <= gaps.min() == gaps.max() <= _MOST_BETWEEN and 0 < left <= 22 * BLOCK):
            return False
        for entry in records.some_of(len(sizes)):
            header = records.read_at(file, int(offsets[entry]) - BLOCK, BLOCK)
            samples = _native.Samples.from_sequence((np.frombuffer(header, np.uint8),))
            ending = os.fsencode(f".{extensions[given['kinds'][entry]]}")
            named = header[:100].partition(b"\0")[0].endswith(ending)
            if not named or _native.wrong_members(samples, BLOCK, int(sizes[entry]))[0]:
                return False
        return not any(records.read_at(file, size - left, left))

    def alike(self, given: Arrays, found: Arrays, places: NDArray[np.int64]) -> NDArray[np.bool_]:
        real = {name: kind for kind, name in enumerate(_extensions(found))}
        kinds = np.array([real.get(name, -2) for name in _extensions(given)])[given["kinds"]]
        alike: NDArray[np.bool_] = kinds == found["kinds"][places]
        return alike & super().alike(given, found, places)


def extensions_of(paths: Sequence[str]) -> dict[str, int]:
    """How many files of each extension the archives hold."""
    counts: dict[str, int] = {}
    for _, index in Tar().indexes([storage.locate(path) for path in paths], None):
        tally = np.bincount(index["kinds"] + 1)[1:].tolist()
        for name, count in zip(_extensions(index), tally, strict=False):
            counts[name] = counts.get(name, 0) + count
    return counts


def _choose(index: Arrays, kinds: list[int]) -> NDArray[np.int64]:
    """Each sample's first entry of one of `kinds`."""
    chosen = np.full(len(index["firsts"]), _NO_MEMBER)
    entries = np.flatnonzero(np.isin(index["kinds"], kinds))
    owners = np.searchsorted(index["firsts"], entries, "right") - 1
    first = np.diff(owners, prepend=-1) != 0
    chosen[owners[first]] = entries[first]
    return chosen


class Samples(records.Records):
    """A record runs from the header of a sample's first wanted file to its last one's end.

    `parts` has for each sample and output the file's offset in the record (0 if there is none),
    its size, and its place in `extensions`.
    """

    def __init__(
        self,
        paths: Sequence[str],
        index_paths: Sequence[str] | None,
        outputs: Sequence[Sequence[str]],
        fold_case: bool,
        missing: str,
    ) -> None:
        paths = [storage.locate(path) for path in paths]
        self._fold = str.lower if fold_case else str
        self._outputs = [{*map(self._fold, names)} for names in outputs]
        self._missing = missing
        self._known = {"": 0}
        self._found = np.zeros(len(outputs), np.bool_)
        self._packed: list[set[int]] = [set() for _ in outputs]
        self._seen: dict[str, None] = {}
        parts, key_ends = Growing(np.uint32, len(outputs), 3), Growing(np.int64, 2)
        self._keys = bytearray()

        def indexes() -> Iterator[tuple[str, Arrays]]:
            for (plain, index), path in zip(Tar().indexes(paths, index_paths), paths, strict=True):
                kept, stretches, table = self._select(index, path)
                parts.extend(table)
                ends = np.append(0, index["key_ends"]) + len(self._keys)
                key_ends.extend(np.stack([ends[:-1], ends[1:]], axis=1)[kept])
                self._keys += index["keys"].data
                yield plain, stretches
            self._report_absent(outputs)

        super().__init__(paths, indexes())
        self.parts, self._key_places = parts.finish(), key_ends.finish()
        self.extensions = [*self._known]
        # For each output, the places in `extensions` that it takes only to unpack them.
        self.packed = [sorted(kinds) for kinds in self._packed]

    def _entries(self, index: Arrays, output: int) -> NDArray[np.int64]:
        wanted, names = self._outputs[output], _extensions(index)
        plain = [kind for kind, name in enumerate(names) if self._fold(name) in wanted]
        packed = [
            kind
            for kind, name in enumerate(map(self._fold, names))
            if name not in wanted and name.removesuffix(".gz") in wanted
        ]
        for kind in plain + packed:
            self._known.setdefault(names[kind], len(self._known))
        self._packed[output].update(self._known[names[kind]] for kind in packed)
        chosen = _choose(index, plain)
        return np.where(chosen < 0, _choose(index, packed), chosen) if packed else chosen

    def _select(self, index: Arrays, path: str) -> tuple[Any, Arrays, NDArray[Any]]:
        """Which of an archive's samples are kept, with their records and their parts."""
        self._seen |= dict.fromkeys(_extensions(index)[:20])
        entries = np.stack([self._entries(index, i) for i in range(len(self._outputs))], axis=1)
        present = entries >= 0
        self._found |= present.any(axis=0)
        entries = entries.clip(0)
        offsets, sizes = index["offsets"][entries], index["sizes"][entries] * present
        # Damage may have swallowed any file of its sample, so that is bad rather than incomplete.
        damaged = np.logical_or.reduceat(index["sizes"] < 0, index["firsts"])
        complete = present.all(axis=1)
        damaged = (sizes < 0).any(axis=1) | (damaged & ~complete)
        if self._missing == "error" and not (complete | damaged).all():
            raise self._incomplete(index, path, int(np.argmin(complete | damaged)), present)
        kept = complete | damaged if self._missing == "skip" else slice(None)

        first = index["offsets"][index["firsts"]]
        starts = np.where(present, offsets - BLOCK, np.iinfo(np.int64).max).min(axis=1)
        starts = np.where(present.any(axis=1), starts, first)
        within = (offsets - starts[:, None]) * present
        lengths = np.where(damaged, -1, (within + sizes).max(axis=1))
        places = np.array([*(self._known.get(name, 0) for name in _extensions(index)), 0])
        table = np.stack([within, sizes.clip(0), places[index["kinds"][entries]] * present], axis=2)
        return kept, {"offsets": starts[kept], "sizes": lengths[kept]}, table[kept]

    def _incomplete(self, index: Arrays, path: str, sample: int, present: Any) -> DataError:
        start, end = np.append(0, index["key_ends"])[sample : sample + 2]
        key = os.fsdecode(index["keys"][start:end].tobytes())
        lacking = " or ".join(sorted(self._outputs[np.argmin(present[sample])]))
        reason = f"sample {sample} ({key!r}) has no file with the extension {lacking}"
        advice = 'Correct `ext`, or set `missing_component_behavior` to "skip" or "empty".'
        return DataError(f"in {path!r}, {reason}. {advice}", path, reason)

    def _report_absent(self, outputs: Sequence[Sequence[str]]) -> None:
        if self._seen and not self._found.all():
            warn(
                f"No file in the archives has the extension "
                f"{' or '.join(outputs[int(self._found.argmin())])}. They have "
                f"{', '.join([*self._seen][:20])}; check `ext`."
            )

    def member(self, index: int, output: int) -> str:
        offset, _, kind = self.parts[index, output].tolist()
        start, end = self._key_places[index]
        name = os.fsdecode(bytes(self._keys[start:end]))
        name += f".{self.extensions[kind]}" * bool(name and kind)
        return f"{self.paths[self.owners[index]]}:{self.offsets[index] + offset}:{name}"

    def name(self, index: int) -> str:
        return self.member(index, 0)

    def why_broken(self, index: int) -> str:
        reason = _oversized(self.plain[self.owners[index]], int(self.offsets[index]))
        return f"{reason}. {_REPACK}" if reason else super().why_broken(index)

    def identity(self) -> list[bytes | NDArray[Any]]:
        """Other extensions of the same samples are the same data set."""
        return [super().identity()[0], self.owners, bytes(self._keys), self._key_places]
