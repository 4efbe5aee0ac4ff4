"""The bytes of a list file: its encoding, its line ends, and names as other systems spell them."""

from __future__ import annotations

import codecs
import functools
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from headrace._errors import DataError, without_secrets
from headrace._readers import storage
from headrace._readers.table import under

# Small enough for a block and its index arrays to stay in the CPU's cache.
BLOCK_BYTES = 1 << 18
MAX_LINE_BYTES = 1 << 22
_MAX_ARRAY_BYTES = 1 << 28

_LEGACY = (
    *(f"cp{page}" for page in (1252, 1250, 1251, 932, 936, 949, 950, *range(1253, 1258), 874)),
    *("cp850", "cp437", "cp866", "mac_roman"),
)
# With nothing in it that could separate columns, so there is no need to ask the store.
_LONE_URL = re.compile(rb"[a-z][a-z0-9+]+://[^\s,;|]+").fullmatch
_NOT_TEXT = {
    b"PK\3\4": "a workbook or a ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "a Parquet file",
    b"\x93NUMPY": "a NumPy array",
    b"\xff\xd8\xff": "an image",
    b"\x89PNG": "an image",
}


def list_error(path: bytes, line: int | None, reason: str, fix: str) -> DataError:
    shown = os.fsdecode(path)
    where = shown if line is None else f"{shown}, line {line}"
    return DataError(f"file_list {where}: {reason}. {fix}", shown, reason)


def show(value: bytes) -> str:
    """Quote a piece of a line for a message."""
    text = without_secrets(value.decode(errors="replace"))
    return repr(text if len(text) <= 120 else text[:120] + "...")


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[0:512:2].count(0), start[1:512:2].count(0)
    if max(even, odd) > len(start[:512]) // 8 + 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _open(path: bytes) -> io.BufferedReader:
    if storage.is_url(url := os.fsdecode(path)):
        return cast(io.BufferedReader, storage.open_file(url))
    return open(path, "rb")


def read_blocks(path: bytes, arrays: bool = False) -> Iterator[bytes]:
    """Yield runs of whole lines, each ended by a line feed. UTF-16 and UTF-32 become UTF-8.

    With `arrays`, a line that is a JSON array may be far longer.
    """
    try:
        with _open(path) as file:
            start = file.peek(512)
            for magic, kind in _NOT_TEXT.items():
                if start.startswith(magic):
                    fix = 'Save it as plain text or CSV, with "name label" on each line.'
                    raise list_error(path, None, f"it is {kind}, not text", fix)
            if encoding := _wide_encoding(start):
                with io.TextIOWrapper(file, encoding, newline="") as text:
                    yield from _whole_lines(path, lambda size: text.read(size).encode(), arrays)
            else:
                yield from _whole_lines(path, file.read, arrays)
    except UnicodeError:
        reason = f"it starts as {str(encoding).upper()}, but is cut short or damaged"
        raise list_error(path, None, reason, "Save it again as UTF-8.") from None
    except IsADirectoryError:
        raise list_error(path, None, "it is a folder", "Pass a folder as file_root.") from None
    except FileNotFoundError:
        raise list_error(path, None, "the file does not exist", "Check the path.") from None
    except OSError as error:
        reason = str(error.strerror).lower()
        raise list_error(path, None, reason, "Check the path and its permissions.") from None


def _whole_lines(path: bytes, read: Callable[[int], bytes], arrays: bool) -> Iterator[bytes]:
    rest = bytearray()
    while piece := read(BLOCK_BYTES):
        # A carriage return at the very end may be half of a CRLF.
        end = (piece.rfind(b"\n") + 1) or (piece.rfind(b"\r", 0, -1) + 1)
        if end:
            yield _line_feeds(b"".join((rest, memoryview(piece)[:end])))
            rest.clear()
        rest += piece[end:]
        most = _MAX_ARRAY_BYTES if arrays and b"[" in rest[:8] else MAX_LINE_BYTES
        if len(rest) > most:
            reason = f"a line is longer than {most >> 20} MiB"
            raise list_error(path, None, reason, "Put each file on a line of its own.")
    if rest:
        yield _line_feeds(b"".join((rest, b"\n")))


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def is_utf8(text: bytes) -> bool:
    if not text.isascii():
        try:
            text.decode()
        except UnicodeError:
            return False
    return True


class Spelling:
    """Turns names in a legacy encoding or with backslashes into the names on disk.

    On Linux either may be a file's real name, so the disk decides, once for the whole list.
    """

    def __init__(self, path: bytes, root: bytes) -> None:
        self._path = path
        self._root = root
        self._ask = functools.lru_cache(1024)(storage.is_file)  # a store is slow to answer
        self.encoding: str | None = None  # of names that are not ASCII; "" keeps their bytes
        self.backslash: bytes | None = None  # what a backslash stands for

    def exists(self, name: bytes) -> bool:
        """Say whether some spelling of `name` is a file."""
        if _LONE_URL(name):
            return True
        if name.isascii():
            return self._found(name)
        return any(self._found(_recode(name, encoding)) for encoding in ("", *_LEGACY))

    def _found(self, name: bytes) -> bool:
        spellings = {name, name.replace(b"\\", b"/")}
        return any(self._ask(under(self._root, s)) for s in spellings)

    def keeps(self, text: bytes) -> bool:
        """Say whether text is known to need no recoding. Legacy text can be valid UTF-8."""
        return text.isascii() or (self.encoding == "" and is_utf8(text))

    def on_disk(self, names: list[bytes], lines: Sequence[int]) -> list[bytes]:
        joined = b"\n".join(names)
        if not self.keeps(joined):
            self.encoding = self.encoding or self._choose_encoding(names, lines)
            names = [self._recoded(name) for name in names]
        if b"\\" in joined or b":/" in joined:
            names = [self._slashed(name, line) for name, line in zip(names, lines, strict=True)]
        return names

    def _choose_encoding(self, names: list[bytes], lines: Sequence[int]) -> str:
        odd = [at for at, name in enumerate(names) if not is_utf8(name)]
        tried = (odd or [at for at, name in enumerate(names) if not name.isascii()])[:16]
        if all(self._found(names[at]) for at in tried):
            return ""
        found = {
            encoding: sum(self._found(_recode(names[at], encoding)) for at in tried)
            for encoding in ("", *_LEGACY)
        }
        best = max(found, key=found.__getitem__)
        if odd and not found[best]:
            reason = f"{show(names[odd[0]])} is not UTF-8, and names no file in another encoding"
            raise list_error(self._path, lines[odd[0]], reason, "Save the list as UTF-8.")
        return best

    def _recoded(self, name: bytes) -> bytes:
        if name.isascii() or not self.encoding:
            return name
        # Code pages overlap, and lists get joined: a later name may show the choice to be wrong.
        for encoding in (self.encoding, "", *_LEGACY):
            if self._found(spelled := _recode(name, encoding)):
                return spelled
        return name if is_utf8(name) else _recode(name, self.encoding)

    def _slashed(self, name: bytes, line: int) -> bytes:
        if re.match(rb"[A-Za-z]:[\\/]|\\\\", name) and not self._found(name):
            fix = "Write the names relative to the list's folder or to file_root."
            raise list_error(self._path, line, f"{show(name)} is a path on Windows", fix)
        if b"\\" not in name:
            return name
        if self.backslash is None:
            self.backslash = b"\\" if self._is_there(name) else b"/"
        return name.replace(b"\\", self.backslash)

    def _is_there(self, name: bytes) -> bool:
        path = under(self._root, name)
        return self._ask(path) if storage.is_url(path) else os.path.lexists(path)


def _recode(name: bytes, encoding: str) -> bytes:
    try:
        return os.fsencode(name.decode(encoding)) if encoding else name
    except UnicodeError:
        return name
