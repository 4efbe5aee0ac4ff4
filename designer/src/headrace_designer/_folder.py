"""The files that the page may reach: one folder's, uploads, and those named on the command line."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from headrace import Error
from headrace_designer._errors import Conflict, Data

_MOST_LISTED = 5000


def signature(path: Path) -> str:
    """Changes whenever the file does. Empty if there is none."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def check_unseen(path: Path, seen: str, problem: str = "exists") -> None:
    """A file is replaced only if the user has agreed to that, for the version that is there now."""
    if (now := signature(path)) not in ("", seen):
        raise Conflict(f"{path.name!r} {problem}.", conflict="file", seen=now)


class Folder:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self._scratch = Path(os.path.realpath(root)), scratch
        self._granted: dict[str, Path] = {}

    def grant(self, path: Path) -> Data:
        key = secrets.token_hex(8)
        self._granted[key] = Path(os.path.abspath(path))
        return {"key": key, "name": path.name}

    def new_file(self, name: str) -> Path:
        """In a folder of its own, since a model can read the files beside it."""
        folder = self._scratch / secrets.token_hex(8)
        folder.mkdir()
        return folder / (re.sub(r"[/\\\0]", "_", name)[-60:].lstrip(".") or "file")

    def is_temporary(self, path: Path) -> bool:
        return path.is_relative_to(self._scratch)

    def without_scratch(self, message: str) -> str:
        """The user knows an uploaded file by its name alone."""
        return re.sub(re.escape(str(self._scratch)) + "/[0-9a-f]+/", "", message)

    def inside(self, relative: str) -> Path:
        """Hidden files stay out of reach, since a home folder has its keys there."""
        path = Path(os.path.abspath(self.root / relative.replace("\0", "")))
        if not self.holds(path):
            raise Error(
                f"{relative!r} is hidden, or outside the folder that the Designer was given. "
                "Start it with another --folder."
            )
        return path

    def holds(self, path: Path) -> bool:
        for form in (path, Path(os.path.realpath(path))):
            if not form.is_relative_to(self.root):
                return False
            if any(x.startswith(".") for x in form.relative_to(self.root).parts):
                return False
        return True

    def name_of(self, path: Path) -> str:
        path = Path(os.path.realpath(path.parent), path.name)
        return str(path.relative_to(self.root)) if path.is_relative_to(self.root) else path.name

    def source(self, ref: Data) -> Path:
        """`ref` has the `key` of a granted file, or a `path` in the folder."""
        if "key" in ref:
            if ref["key"] not in self._granted:
                raise Error(f"{ref['name']!r} is from an earlier start. Choose it again.")
            return self._granted[ref["key"]]
        if not (path := self.inside(ref["path"])).is_file():
            raise Error(f"{ref['path']!r} is no file. Choose another.")
        return path

    def target(self, relative: str, suffix: str, seen: str, beside: Sequence[str] = ()) -> Path:
        """A place to write. `beside` are the suffixes of files that come with this one."""
        path = self.inside(relative)
        if path.suffix.lower() != suffix:
            raise Error(f"The name must end in {suffix}, which {path.name!r} does not.")
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise Error(f"{relative!r} cannot be written: its folder is missing, or it is one.")
        others = [self.inside(str(path.with_suffix(x))) for x in beside]
        if taken := [x for x in (path, *others) if signature(x)]:
            now = " ".join(map(signature, taken))
            if now != seen:
                names = " and ".join(repr(x.name) for x in taken)
                message = f"{names} already exist{'s' * (len(taken) == 1)}."
                raise Conflict(message, conflict="file", seen=now)
        return path

    def listing(self, relative: str, suffixes: Sequence[str]) -> Data:
        entries = []
        for path in sorted(self.inside(relative).iterdir()):
            is_wanted = path.name.lower().endswith(tuple(suffixes)) and path.is_file()
            if (is_wanted or path.is_dir()) and self.holds(path):
                size = path.stat().st_size if is_wanted else None
                entries.append({"name": path.name, "bytes": size})
            if len(entries) == _MOST_LISTED:
                break
        return {"entries": sorted(entries, key=lambda x: x["bytes"] is not None)}
