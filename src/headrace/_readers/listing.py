"""What `fn.readers.file` reads: the files under a folder, in a list file, or in a Python list."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._errors import ArgumentError, DataError
from headrace._readers import storage, urls
from headrace._readers.folders import DEFAULT_FILTERS, list_folder
from headrace._readers.lists import read_list
from headrace._readers.table import Listing, Names, label_type

__all__ = ["DEFAULT_FILTERS", "Listing", "file_sizes", "list_files"]

_PATHS_AT_ONCE = 65536
AnyPath = str | bytes | os.PathLike[str]


def file_sizes(listing: Listing) -> NDArray[np.int64]:
    sizes = np.empty(len(listing), np.int64)
    for first in range(0, len(listing), _PATHS_AT_ONCE):
        rows = range(first, min(first + _PATHS_AT_ONCE, len(listing)))
        paths = list(map(listing.path, rows))
        sizes[first : rows.stop] = list(storage.each(storage.size_of, paths))
    return sizes


def list_files(
    *,
    file_root: AnyPath | None = None,
    file_list: AnyPath | None = None,
    files: AnyPath | Iterable[AnyPath] | None = None,
    labels: Any = None,
    file_filters: str | Iterable[str] | None = None,
    dir_filters: str | Iterable[str] | None = None,
    case_sensitive_filter: bool | None = False,
    recursive: bool | None = False,
) -> Listing:
    """List the files that the arguments of `fn.readers.file` describe. None means not given."""
    if files is not None and file_list is not None:
        raise ArgumentError("files and file_list cannot be used together. Pass one of them.")
    if labels is not None and files is None:
        raise ArgumentError(
            "labels needs files. With file_list the labels come from the list, and with "
            "file_root alone from the class folders."
        )
    if recursive and (files is not None or file_list is not None):
        raise ArgumentError(
            "recursive=True searches the folders under file_root, so it cannot be used with "
            "files or file_list. Leave it out."
        )
    root = None if file_root is None else _absolute("file_root", file_root)
    if root is not None:
        root = _folder(root)

    if files is not None:
        names = _names(files)
        rows = None if labels is None else _labels(labels, len(names))
        return names.finish(root or os.path.join(os.getcwdb(), b""), rows)
    if file_list is not None:
        path = _absolute("file_list", file_list)
        if path is None:
            raise ArgumentError("file_list is an empty string. Pass the path of the list.")
        if root is None and urls.is_url(url := os.fsdecode(path)):
            root = os.fsencode(urls.parent(url))
        return read_list(path, root or os.path.join(os.path.dirname(path), b""))
    if root is None:
        raise ArgumentError("there is nothing to read. Pass file_root, file_list or files.")
    return list_folder(
        root,
        _patterns("file_filters", file_filters),
        _patterns("dir_filters", dir_filters),
        case_sensitive=bool(case_sensitive_filter),
        recursive=bool(recursive),
    )


def _absolute(argument: str, path: AnyPath) -> bytes | None:
    """Return None for an empty string, which scripts pass for "not given"."""
    try:
        text = os.fsdecode(path)
        os.fsencode(text)
    except (TypeError, UnicodeError):
        raise ArgumentError(f"{argument} must be one path, not {path!r:.80}.") from None
    if "\0" in text:
        raise ArgumentError(f"{argument} holds a NUL character: {text!r:.80}.")
    if urls.is_url(text := urls.plain(text)):
        return os.fsencode(text)
    if not text:
        return None
    if not os.path.lexists(text):
        text = os.path.expanduser(text)
    # Not abspath(), which drops "link/.." without following the link.
    return os.fsencode(Path(text).absolute())


def _folder(path: bytes) -> bytes:
    if urls.is_url(os.fsdecode(path)):
        return path  # some stores serve files but do not list them
    if os.path.isdir(path):
        return os.path.join(path, b"")
    shown = os.fsdecode(path)
    try:
        os.stat(path)
        reason, fix = "it is a file, not a folder", "Pass a list of files as file_list."
    except FileNotFoundError:
        reason, fix = "the folder does not exist", "Check the path."
    except OSError as error:
        reason, fix = str(error.strerror).lower(), "Check the path and its permissions."
    raise DataError(f"file_root {shown}: {reason}. {fix}", shown, reason)


def _patterns(argument: str, value: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if value is None:
        return None
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    patterns: tuple[Any, ...] = tuple(value) if several else (value,)
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise ArgumentError(
            f'{argument} must be a glob such as "*.jpg" or a list of globs, not {value!r:.80}.'
        )
    return patterns


def _names(files: AnyPath | Iterable[AnyPath]) -> Names:
    if isinstance(files, Set):
        raise ArgumentError("files is a set, whose order differs between runs. Pass sorted(files).")
    single = isinstance(files, str | bytes | os.PathLike)
    try:
        remaining: Any = iter([files] if single else files)  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentError(f"files must be a list of paths, not {files!r:.80}.") from None
    names = Names()
    while block := list(islice(remaining, 16384)):
        try:
            encoded = list(map(os.fsencode, block))
        except (TypeError, UnicodeError):
            encoded = [b""]
        if not all(encoded) or b"\0" in b"".join(encoded):
            at = next(at for at, name in enumerate(block) if not _is_path(name))
            raise ArgumentError(f"files[{len(names) + at}] is not a path: {block[at]!r:.80}.")
        names.add(encoded)
    if not names:
        raise ArgumentError("files is empty. Pass at least one path.")
    return names


def _is_path(name: Any) -> bool:
    try:
        return bool(encoded := os.fsencode(name)) and b"\0" not in encoded
    except (TypeError, UnicodeError):
        return False


def _labels(labels: Any, count: int) -> NDArray[Any]:
    if isinstance(labels, Iterable) and not isinstance(labels, str | bytes | Set | Mapping):
        labels = labels if hasattr(labels, "__array__") else list(labels)
    try:
        array = np.atleast_1d(np.asarray(labels))
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
    except ValueError:
        raise ArgumentError(
            "labels has rows of different lengths. Pad them to one length, with -1 for example."
        ) from None
    if len(array) != count:
        raise ArgumentError(f"there are {count} files but len(labels) is {len(array)}.")
    if array.dtype.kind in "US":
        array = _parse(array)
    if array.dtype.kind not in "biuf" or array.size == 0:
        odd = (value for value in array.ravel().tolist() if not _is_label(value))
        raise ArgumentError(
            f"labels must be numbers that fit in 64 bits, but one is {next(odd, [])!r:.80}. For "
            "class names, pass numpy.unique(names, return_inverse=True)[1]."
        )
    if array.ndim == 1:
        array = array[:, None]
    return array.astype(label_type(array), order="C")


def _is_label(value: Any) -> bool:
    try:
        return abs(float(value)) < 2**63
    except (TypeError, ValueError, OverflowError):
        return False


def _parse(text: NDArray[Any]) -> NDArray[Any]:
    """Read numbers that are strings, as the csv module gives them."""
    for dtype in (np.int64, np.float64):
        try:
            return text.astype(dtype)
        except (ValueError, OverflowError):
            continue
    return text
