"""Lists the files under a folder, labelled by the class folder that each is in."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from headrace._caller import warn
from headrace._errors import DataError, without_secrets
from headrace._readers import storage, visits
from headrace._readers.table import Listing, Names, under

_READ = (
    b".jpg .jpeg .jfif .jpe .png .bmp .tif .tiff .pnm .ppm .pgm .pbm .jp2 .j2k .webp .gif .avif "
    b".flac .ogg .wav"
)
# Samples, rather than the notes and annotations that lie beside them.
_PLAUSIBLE = (
    b".heic .heif .jxl .jpf .jpx .j2c .jif .pjpeg .apng .dib .pam .pfm .tga .exr .hdr .psd .dcm "
    b".dng .cr2 .nef .arw .raw .npy .npz .mp3 .m4a .aac .opus .aif .aiff .mp4 .mov .avi .mkv .webm"
)
_READ_SUFFIXES = tuple(_READ.split())
_PLAUSIBLE_SUFFIXES = frozenset(_PLAUSIBLE.split())
_NOTES = frozenset(b"readme license licence notice copying authors makefile md5sums".split())
_LITTER = frozenset(
    {b"__MACOSX", b"__pycache__", b"@eaDir", b"$RECYCLE.BIN", b"System Volume Information"}
    | {b"lost+found", b"Thumbs.db", b"desktop.ini", b"Desktop.ini", b"Icon\r"}
)
_POSIX_CLASSES = {
    "digit": "0-9",
    "xdigit": "0-9a-fA-F",
    "lower": "a-z",
    "upper": "A-Z",
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "space": " \t",
    "blank": " \t",
}

_DEEPEST = 32
_Walk = Iterator[tuple[bytes, list[bytes]]]

DEFAULT_FILTERS: tuple[str, ...] = tuple(f"*{suffix.decode()}" for suffix in _READ_SUFFIXES)


def is_litter(name: bytes) -> bool:
    return name[0] == 0x2E or name in _LITTER


def _translate(glob: str) -> str:
    """Return a regular expression for a glob of the C library's kind."""
    glob = re.sub(r"\[:(\w+):]", lambda m: _POSIX_CLASSES.get(m[1], m[0]), glob)
    glob = re.sub(r"\\(.)|\[\^", lambda m: _literal(m[1]) if m[1] else "[!", glob)
    return fnmatch.translate(glob)


def _literal(character: str) -> str:
    return f"[{character}]" if character in "*?[" else character


class _Filter:
    """Picks names by globs. Litter passes only a glob that names it or starts with a dot."""

    def __init__(self, globs: tuple[str, ...], case_sensitive: bool) -> None:
        self.globs = globs
        self._case_sensitive = case_sensitive
        flags = 0 if case_sensitive else re.IGNORECASE
        explicit = [g for g in globs if g and is_litter(os.fsencode(g))]
        self._any = re.compile("|".join(map(_translate, globs)), flags).match
        self._explicit = re.compile("|".join(map(_translate, explicit)) or "(?!)", flags).match
        self._suffixes: tuple[bytes, ...] = ()
        if all(re.fullmatch(r"\*\.\w+", glob, re.ASCII) for glob in globs):
            self._suffixes = tuple((g if case_sensitive else g.lower())[1:].encode() for g in globs)

    def pick(self, names: list[bytes]) -> list[bytes]:
        if ends := self._suffixes:
            names = [n for n in names if n[0] != 0x2E and n not in _LITTER]
            if self._case_sensitive:
                return [name for name in names if name.endswith(ends)]
            return [name for name in names if name.lower().endswith(ends)]
        return [
            name
            for name in names
            if (self._explicit if is_litter(name) else self._any)(os.fsdecode(name))
        ]


def _is_remote(root: bytes) -> bool:
    return storage.is_url(os.fsdecode(root))


def scan(root: bytes, below: bytes = b"") -> tuple[list[bytes], list[bytes]]:
    """Return a folder's files and its folders, in no order."""
    if _is_remote(root):
        found = storage.scan_url(under(root, below))
        return list(map(os.fsencode, found[0])), list(map(os.fsencode, found[1]))
    folder = root + below
    files, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    files.append(entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif not entry.is_symlink():
                    continue  # a pipe or a device, which could block a read forever
                # Data sets made of links are common, and following each would be slow. A broken
                # link stays in, so that reading reports it.
                elif entry.name.lower().endswith(_READ_SUFFIXES) or not os.path.isdir(entry.path):
                    files.append(entry.name)
                else:
                    folders.append(entry.name)
    except OSError as error:
        shown, reason = os.fsdecode(folder), str(error.strerror).lower()
        raise DataError(
            f"cannot list the folder {shown}: {reason}. Check its permissions, or move it away.",
            shown,
            reason,
        ) from None
    return files, folders


def descend_remote(root: bytes, top: bytes, folders: list[bytes]) -> _Walk:
    """A level at a time, since each listing takes long."""
    level = [name + b"/" for name in sorted(folders) if not is_litter(name)]
    while level:
        scans = visits.in_parallel(lambda path: scan(root, top + path), level)
        deeper = []
        for path, (files, inner) in zip(level, scans, strict=True):
            if path.count(b"/") > _DEEPEST:
                reason = f"its folders are more than {_DEEPEST} deep"
                shown = under(root, top)
                raise DataError(f"{shown}: {reason}. Remove the link that loops.", shown, reason)
            yield path, files
            deeper += [path + name + b"/" for name in sorted(inner) if not is_litter(name)]
        level = deeper


def _descend(root: bytes, folder: bytes, folders: list[bytes]) -> _Walk:
    """Yield each folder below `folder`, as a path from it that ends in "/", with its files."""
    if _is_remote(root):
        yield from descend_remote(root, folder, folders)
        return
    top = root + folder
    real = os.path.realpath(top)
    above = (os.path.realpath(os.path.dirname(top.rstrip(b"/"))), real)
    pending: list[tuple[bytes, tuple[bytes, ...]]] = [(name, above) for name in sorted(folders)]
    pending.reverse()
    while pending:
        path, parents = pending.pop()
        name = os.path.basename(path)
        if is_litter(name):
            continue
        linked = os.path.islink(top + path)
        real = os.path.realpath(top + path) if linked else os.path.join(parents[-1], name)
        if real in parents:
            continue  # a link back up the tree
        files, inner = scan(top + path)
        yield path + b"/", files
        pending += [(path + b"/" + n, (*parents, real)) for n in sorted(inner, reverse=True)]


class _Omissions:
    """What looks like data and was left out."""

    def __init__(self) -> None:
        self.kinds: Counter[bytes] = Counter()
        self.example = b""
        self.nested = b""
        self.loose: list[bytes] = []

    def note_files(self, folder: bytes, files: list[bytes], picked: list[bytes]) -> None:
        if len(picked) == len(files):
            return
        for name in sorted(set(files).difference(picked)):
            suffix = os.path.splitext(name)[1].lower()
            bare = not suffix and not name.isupper() and name.lower() not in _NOTES
            if (bare or suffix in _PLAUSIBLE_SUFFIXES) and not is_litter(name):
                self.kinds[suffix] += 1
                self.example = self.example or folder + name

    def note_folders(self, root: bytes, folder: bytes, inner: list[bytes], wanted: _Filter) -> None:
        if self.nested or not inner:
            return
        try:
            for path, files in _descend(root, folder, inner):
                if picked := wanted.pick(files):
                    self.nested = folder + path + min(picked)
                    return
        except DataError:
            return  # a folder that was not asked for need not be readable

    def describe(self) -> str:
        parts = []
        if self.nested:
            parts.append(
                f"Files in nested folders, such as {os.fsdecode(self.nested)}: pass "
                "recursive=True, or point file_root at the folder that holds the class folders."
            )
        if self.loose:
            parts.append(
                f"{_count(len(self.loose))} beside the class folders, such as "
                f"{os.fsdecode(min(self.loose))}: move them into one, or list them in files."
            )
        if self.kinds:
            others = [f"*{os.fsdecode(suffix)}" for suffix in sorted(self.kinds)]
            parts.append(
                f"{_count(self.kinds.total())} of other types, such as "
                f"{os.fsdecode(self.example)}: pass file_filters with every type to read, "
                f"including {others}."
            )
        return " ".join(parts)


def _count(files: int) -> str:
    return f"{files} file{'s' * (files != 1)}"


def list_folder(
    root: bytes,
    file_filters: tuple[str, ...] | None,
    dir_filters: tuple[str, ...] | None,
    *,
    case_sensitive: bool,
    recursive: bool,
) -> Listing:
    """List classes, and the files of each, in the byte order of their names.

    A class folder takes a label even if it is empty, so that splits of a data set agree. If no
    class folder has a file, the files in `root` itself are read, with label 0.
    """
    wanted = _Filter(file_filters or DEFAULT_FILTERS, case_sensitive)
    top_files, top_folders = scan(root)
    classes = sorted(_Filter(dir_filters or ("*",), case_sensitive).pick(top_folders))
    names, counts, omitted = Names(), [], _Omissions()
    each = visits.in_parallel if _is_remote(root) else map
    scans = each(lambda name: scan(root, name + b"/"), classes)
    for name, (files, inner) in zip(classes, scans, strict=True):
        folder = name + b"/"
        picked = wanted.pick(files)
        omitted.note_files(folder, files, picked)
        if recursive:
            for path, files in _descend(root, folder, inner):
                deeper = wanted.pick(files)
                omitted.note_files(folder + path, files, deeper)
                picked += [path + file for file in deeper]
        else:
            omitted.note_folders(root, folder, inner, wanted)
        picked.sort()
        names.add(picked, folder)
        counts.append(len(picked))

    shown = without_secrets(os.fsdecode(root.rstrip(b"/") or root))
    if dir_filters is None:
        loose = sorted(wanted.pick(top_files))
        if names:
            omitted.loose = loose
        else:
            omitted.note_files(b"", top_files, loose)
            names.add(loose)
            classes, counts = [], [len(loose)]
    if not names:
        if dir_filters and not classes:
            reason = f"no folder in it matches dir_filters={list(dir_filters)}"
        elif wanted.globs != DEFAULT_FILTERS:
            reason = f"no file in it matches file_filters={list(wanted.globs)}"
        else:
            reason = "it has no images or sound files, in class folders or by themselves"
        hint = omitted.describe()
        hint = f"Left out: {hint}" if hint else "Check the path, or pass other file_filters."
        raise DataError(f"file_root {shown}: {reason}. {hint}", shown, reason)
    if wanted.globs == DEFAULT_FILTERS and dir_filters is None and (hint := omitted.describe()):
        warn(f"fn.readers.file reads {_count(len(names))} under {shown} and leaves out: {hint}")
    labels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)[:, None]
    return names.finish(root, labels, tuple(map(os.fsdecode, classes)))
