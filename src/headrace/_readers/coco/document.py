"""Goes through a large JSON file a few records at a time, since objects for all would not fit."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from headrace._errors import DataError
from headrace._readers import storage

_MARK = re.compile(r"\s*(\S?)\s*").match
_VALUE = json.JSONDecoder(strict=False).raw_decode
_ESCAPE = re.compile(r"[^\0-\x7f]+").sub

# Reads the next items of a list from a place in the text, and gives the place after them.
Items = Callable[[str, int], int]


def file_error(path: str, reason: str, fix: str) -> DataError:
    return DataError(f"annotations_file {path}: {reason}. {fix}", path, reason)


def _text(path: str) -> str:
    with storage.open_file(storage.unpacked(path)) as file:
        data = file.read()
    encoding = json.detect_encoding(data)
    try:
        # Names in a legacy encoding keep their bytes, until the disk tells which one it is.
        return data.decode(encoding, "surrogateescape")
    except UnicodeError:
        reason = f"it starts as {encoding.upper()}, but is cut short or damaged"
        raise file_error(path, reason, "Save it again as UTF-8.") from None


class _Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def mark(self, allowed: str, *, optional: bool = False) -> str:
        """Pass one of the `allowed` characters."""
        found: Any = _MARK(self.text, self.at)
        mark: str = found[1]
        if mark and mark in allowed:
            self.at = found.end()
            return mark
        if optional:
            return ""
        wanted = " or ".join(map(repr, allowed))
        raise json.JSONDecodeError(f"Expecting {wanted}", self.text, found.start(1))

    def value(self) -> Any:
        value, self.at = _VALUE(self.text, self.at)
        return value

    def members(self, readers: Mapping[str, Items]) -> None:
        self.mark("{")
        more = not self.mark("}", optional=True)
        while more:
            reader = readers.get(str(self.value()))
            self.mark(":")
            if reader and self.mark("[", optional=True):
                self._items(reader)
            else:
                self.value()
            more = self.mark(",}") == ","
        if self.text[self.at :].strip("\x1a"):
            raise json.JSONDecodeError("Extra data", self.text, self.at)

    def _items(self, reader: Items) -> None:
        more = not self.mark("]", optional=True)
        while more:
            self.at = reader(self.text, self.at)
            more = self.mark(",]") == ","


def one_by_one(add: Callable[[dict[str, Any]], None]) -> Items:
    def read(text: str, at: int) -> int:
        record, end = _VALUE(text, at)
        if type(record) is not dict:
            raise json.JSONDecodeError("Expecting an object", text, at)
        add(record)
        return end

    return read


def walk(path: str, readers: Mapping[str, Items]) -> None:
    """Give the lists at the top of the file to the `readers` of their keys."""
    text = _text(path)
    if not text.isascii():  # so that a place in the text is a place in its bytes too
        text = _ESCAPE(lambda found: json.dumps(found[0])[1:-1], text)
    if not re.match(r"\s*{", text):
        start = text.lstrip()[:20]
        reason = f"it starts with {start!r}, so is not a JSON object" if start else "it is empty"
        raise file_error(path, reason, 'Pass a COCO file, with "images" and "annotations".')
    try:
        _Cursor(text).members(readers)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 30, 0) : error.pos + 10]
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            reason, fix = f"it is truncated at line {error.lineno}", "Fetch it again."
        else:
            reason = f"line {error.lineno} is not JSON near {near!r} ({error.msg})"
            fix = "Correct it, or export the file again."
        raise file_error(path, reason, fix) from None
    except (RecursionError, ValueError) as error:
        raise file_error(path, f"it cannot be parsed ({error})", "Export it again.") from None
