"""A list of videos, with `file label [start [end]]` on each line."""

from __future__ import annotations

import codecs
import csv
import math
import os
import re
from typing import NamedTuple

from headrace._readers import storage
from headrace._readers.list_text import Spelling, list_error, read_blocks, show

_FORM = 'Write "file label", "file label start" or "file label start end".'
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_WORDS = re.compile(r"\"[^\"]*\"|\S+", re.ASCII)


class Entry(NamedTuple):
    path: str
    label: int
    start: float = 0.0
    end: float = 0.0


def read_video_list(path: str) -> list[Entry]:
    """A relative name is taken from the list's folder, unless the current folder has that file."""
    where = os.fsencode(storage.locate(path))
    names: list[bytes] = []
    lines, rows = [], []
    for number, line in enumerate(b"".join(read_blocks(where)).split(b"\n"), 1):
        line = line.removeprefix(codecs.BOM_UTF8).strip(b" \t\x1a")
        if not line.strip(b",; \t") or line.startswith((b"#", b"sep=")):
            continue
        # Latin-1 keeps every byte, whatever the names' encoding.
        name, numbers = _split(line.decode("latin-1"))
        if not (numbers or names or re.search(rb"\.\w{2,4}\b", line)):  # a title or a header
            if re.search(rb"(?i)(start|end).*(label|class)|\bend.*start", line):
                raise list_error(where, number, f"the columns {show(line)} are out of order", _FORM)
            continue
        if not numbers:
            reason = f"{show(line)} is not a name and 1 to 3 numbers"
            raise list_error(where, number, reason, _FORM)
        if not (numbers[0].is_integer() and abs(numbers[0]) < 2**31):
            raise list_error(where, number, f"the label {numbers[0]} is not an int32", _FORM)
        if not all(map(math.isfinite, numbers)):
            raise list_error(where, number, f"{show(line)} has a number that is too large", _FORM)
        names.append(name.encode("latin-1"))
        lines.append(number)
        rows.append(numbers)
    if not names:
        raise list_error(where, None, "it lists no videos", _FORM)
    folder = storage.locate(".")
    if not Spelling(where, os.fsencode(folder)).exists(names[0]):
        folder = storage.folder_of(path)
    names = Spelling(where, os.fsencode(folder)).on_disk(names, lines)
    return [
        Entry(storage.locate(os.fsdecode(name), folder), int(label), *limits)
        for name, (label, *limits) in zip(names, rows, strict=True)
    ]


def _split(line: str) -> tuple[str, list[float]]:
    """The name and the numbers after it, by the first separator that leaves some."""
    for separator in "\t;,|":
        if separator not in line or len(line) > csv.field_size_limit() or "\0" in line:
            continue
        fields = [x.strip(" ") for x in next(csv.reader([line], delimiter=separator))]
        while fields and not fields[-1]:
            fields.pop()
        numbers = [_number(field) for field in fields[1:] if _NUMBER.fullmatch(field)]
        mixed = bool(fields) and re.search(r"\.\w{2,4} +[-+\d. ]+$", fields[0])
        if 0 < len(numbers) == len(fields) - 1 <= 3 and fields[0] and not mixed:
            return fields[0], numbers
    words = list(_WORDS.finditer(line))
    numbers = []
    while len(words) > 1 and len(numbers) < 3 and _NUMBER.fullmatch(words[-1][0]):
        numbers.insert(0, _number(words.pop()[0]))
    return line[: words[-1].end()].strip('"') if words else "", numbers


def _number(text: str) -> float:
    return float(text.replace(",", "."))
