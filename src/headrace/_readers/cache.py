"""What is derived from a data set and kept in the cache folder. All of it can be made again."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import math
import os
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from headrace._errors import DataError
from headrace._machine import cache_folder
from headrace._readers import visits

Arrays = Mapping[str, NDArray[Any]]

_SEALED_BYTES = 1 << 16


@contextlib.contextmanager
def locked(path: Path, patience: float = math.inf, keep: bool = False) -> Iterator[bool]:
    """Keep other threads and ranks out. Gives False where that cannot be done, or not in time.

    The system ends the lock of a rank that dies. Unless `keep`, its file goes with the lock.
    """
    deadline, pause = time.monotonic() + patience, 0.0005
    while time.monotonic() < deadline:
        with contextlib.ExitStack() as stack:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(path.open("ab"))
            except OSError:
                break
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                stack.callback(fcntl.flock, file, fcntl.LOCK_UN)  # a forked child shares it
                held = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                held = False
            except OSError:  # a file system without locks
                break
            if held:
                if not keep:
                    stack.callback(_remove, path)
                yield True
                return
        visits.pause(pause := min(2 * pause, 0.05))
    yield False


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


@contextlib.contextmanager
def _partial(folder: Path, name: str, alone: bool) -> Iterator[Path]:
    """Where to write, so that the file appears in one step. It replaces a killed rank's."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{name}.{'partial' if alone else os.urandom(8).hex()}"
    _remove(path)
    try:
        yield path
    finally:
        _remove(path)


def _seal(path: Path) -> str:
    """Its size and a checksum of its ends. To read all of it would take as long as to make it."""
    with path.open("rb") as stored:
        size = os.fstat(stored.fileno()).st_size
        head = stored.read(_SEALED_BYTES)
        stored.seek(max(size - _SEALED_BYTES, 0))
        return f"{size}-{zlib.crc32(head + stored.read()):08x}"


def _sound_file(folder: Path, version: str) -> Path | None:
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{version}-*"):
            if path.name == f"{version}-{_seal(path)}":
                return path
    return None


def file(kind: str, name: str, state: object, write: Callable[[BinaryIO], None]) -> str:
    """The path of what `write` makes from the data called `name`, while `state` stays the same."""
    folder, version = cache_folder().absolute() / kind / _digest(name), _digest(state)
    if found := _sound_file(folder, version):
        return str(found)
    try:
        with locked(folder / ".lock") as alone:
            if found := _sound_file(folder, version):
                return str(found)
            for stale in folder.glob("[!.]*") if alone else ():
                _remove(stale)
            with _partial(folder, "file", alone) as partial:
                with partial.open("wb") as target:
                    write(target)
                return str(partial.replace(folder / f"{version}-{_seal(partial)}"))
    except OSError as error:
        raise DataError(
            f"{name!r} needs room in the cache folder, {str(folder.parent)!r}: {error.strerror}. "
            "Set HEADRACE_CACHE to a folder that has it.",
            name,
        ) from None


def _checksum(index: Arrays, version: str) -> int:
    total = zlib.crc32(version.encode())
    for key, array in index.items():
        total = zlib.crc32(ascii((key, array.dtype.descr, array.shape)).encode(), total)
        total = zlib.crc32(np.ravel(array).view(np.uint8).data, total)
    return total


def _load(place: Path, version: str) -> Arrays | None:
    # NumPy has many ways to fail on damaged headers.
    with contextlib.suppress(Exception), place.open("rb") as stored:
        if stored.read(len(version)) == version.encode():
            index = {key: read_array(stored) for key in read_array(stored).tolist()}
            if stored.read() == _checksum(index, version).to_bytes(4):
                return index
    return None


def _store(index: Arrays, version: str, target: BinaryIO) -> None:
    target.write(version.encode())
    for array in (np.array(list(index), str), *index.values()):
        write_array(target, array, allow_pickle=False)
    target.write(_checksum(index, version).to_bytes(4))


def arrays(kind: str, name: object, state: object, build: Callable[[], Arrays]) -> Arrays:
    """An index, which is built again if `state` changed. A cache that fails costs only time.

    `kind` holds the version of the arrays' meaning, as in "tfrecord-1". One rank builds it, and the
    others wait for that.
    """
    place, version = cache_folder() / kind / _digest(name), _digest(state)
    if (index := _load(place, version)) is not None:
        return index
    with locked(place.with_name(f".{place.name}.lock")) as alone:
        if (index := _load(place, version)) is not None:
            return index
        index = {key: np.asarray(array) for key, array in build().items()}
        with contextlib.suppress(OSError), _partial(place.parent, place.name, alone) as partial:
            with partial.open("wb") as target:
                _store(index, version, target)
            partial.replace(place)
    return index
