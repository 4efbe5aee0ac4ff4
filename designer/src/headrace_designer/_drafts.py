"""Unsaved work on disk. A draft is a folder with copies of models, and the steps made since.

`draft.json` has `source`, the model's file or null; `folder`, where the Designer was started;
`signature`, the source's when it was last read or written; `steps`; `position`, how many of them
stand; and `saved`, the position at which the source is up to date, or -1.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import secrets
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from headrace._files import write_whole
from headrace_designer._errors import Data

_FORMAT, _VERSION = "headrace-draft", 1


def home() -> Path:
    """Not the cache folder, which people delete."""
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    folder = state.absolute() / "headrace" / "drafts"
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return folder
    warnings.warn(
        f"{str(folder)!r} cannot be written, so unsaved work ends with the server. "
        "Set XDG_STATE_HOME to another folder.",
        stacklevel=1,
    )
    return Path(tempfile.mkdtemp(prefix="headrace-drafts-"))


class Draft:
    """Held under a lock, which ends with the process however that does."""

    def __init__(self, folder: Path) -> None:
        """Raises OSError if another server has it."""
        self.folder = folder
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(self._lock)
            raise
        self.data: Data = {}
        self._is_foreign = False
        try:
            stored = json.loads((folder / "draft.json").read_bytes())
            self._is_foreign = (stored["format"], stored["version"]) != (_FORMAT, _VERSION)
            self.data = {} if self._is_foreign else stored
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError):
            self._is_foreign = True

    @classmethod
    def new(cls, home: Path) -> Draft:
        # Hidden until it is locked, or another server would take it for a leftover.
        draft = cls(Path(tempfile.mkdtemp(prefix=".", dir=home)))
        draft.folder = draft.folder.rename(home / secrets.token_hex(8))
        return draft

    @property
    def has_work(self) -> bool:
        return bool(self.data) and self.data["position"] != self.data["saved"]

    def write(self, **fields: object) -> None:
        data = {"format": _FORMAT, "version": _VERSION} | self.data | fields
        write_whole(self.folder / "draft.json", json.dumps(data).encode())
        self.data = data

    def keep(self, path: Path) -> str:
        """Copy a file in, and return its name here."""
        name = self.new_name(path.suffix)
        shutil.copyfile(path, self.folder / name)
        return name

    def new_name(self, suffix: str) -> str:
        return secrets.token_hex(8) + suffix

    def close(self, discard: bool = False) -> None:
        """Only unsaved work stays, and what a newer headrace may have left."""
        if discard or not (self.has_work or self._is_foreign):
            shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def left(home: Path) -> Iterator[Draft]:
    """Those that no server holds, the newest first. The caller closes each."""
    folders = []
    for folder in home.glob("[!.]*"):
        with contextlib.suppress(OSError):
            folders.append((folder.stat().st_mtime_ns, folder))
    for _, folder in sorted(folders, reverse=True):
        try:
            draft = Draft(folder)
        except OSError:
            continue
        yield draft
