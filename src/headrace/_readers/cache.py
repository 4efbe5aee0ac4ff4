"""What is derived from a data set and kept in the cache folder. All of it can be made again."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from headrace._errors import DataError
from headrace._machine import cache_folder

Arrays = Mapping[str, NDArray[Any]]


def _place(kind: str, name: object, state: object) -> Path:
    parts = (hashlib.sha256(ascii(part).encode()).hexdigest()[:24] for part in (name, state))
    return cache_folder() / kind / "-".join(parts)


def _write(place: Path, write: Callable[[BinaryIO], None]) -> None:
    """Other ranks may be doing the same, so the file appears in one step."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=place.parent, prefix=".", delete=False) as partial:
        try:
            write(cast(BinaryIO, partial))
            partial.flush()
            os.replace(partial.name, place)
        finally:
            Path(partial.name).unlink(missing_ok=True)
    for other in place.parent.glob(f"{place.name.partition('-')[0]}-*"):
        if other != place:
            other.unlink(missing_ok=True)


def file(kind: str, name: str, state: object, write: Callable[[BinaryIO], None]) -> str:
    """The path of what `write` makes from the data called `name`, while `state` stays the same."""
    place = _place(kind, name, state)
    try:
        if not place.exists():
            _write(place, write)
    except OSError as error:
        raise DataError(
            f"{name!r} needs room in the cache folder, {str(place.parent)!r}: {error.strerror}. "
            "Set HEADRACE_CACHE to a folder that has it.",
            name,
        ) from None
    return str(place)


def arrays(kind: str, name: object, state: object, build: Callable[[], Arrays]) -> Arrays:
    """An index, which is built again if `state` changed. A cache that fails costs only time.

    `kind` holds the version of the arrays' meaning, as in "tfrecord-1".
    """
    place = _place(kind, name, state)
    damaged = OSError, ValueError, EOFError, zipfile.BadZipFile
    with contextlib.suppress(*damaged), place.open("rb") as stored:
        return dict(np.lib.npyio.NpzFile(stored))
    built: dict[str, Any] = dict(build())
    with contextlib.suppress(OSError):
        _write(place, lambda target: np.savez(target, **built))
    return built
