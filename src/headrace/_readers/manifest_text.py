"""The text of a NeMo manifest, a JSON object for each utterance, as columns."""

from __future__ import annotations

import array
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from headrace._errors import DataError
from headrace._readers import storage
from headrace._readers.list_text import read_blocks
from headrace._tape.batch import Array

PATH = "audio_filepath"
FORM = f'Write an object such as {{"{PATH}": "a.wav", "duration": 3.5, "text": "hi"}} on each line.'
_MOST_SECONDS = 1e9
_LONGEST_ENTRY = 1 << 24
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_JSON = json.JSONDecoder(strict=False)  # so that a transcript may hold a tab

Entries = list[dict[str, Any]]


def manifest_error(path: str, line: int | None, reason: str, fix: str = FORM) -> DataError:
    where = path if line is None else f"{path}, line {line}"
    return DataError(f"the manifest {where}: {reason}. {fix}", path, reason)


def _blocks(path: str) -> Iterator[bytes]:
    unpacked = os.fsencode(storage.unpacked(path))
    try:
        yield from read_blocks(unpacked, arrays=True)
    except DataError as error:
        raise manifest_error(path, None, error.reason) from None


def _one_a_line(text: str) -> Entries | None:
    """The usual form, in one call of the parser."""
    lines = text.count("\n")
    if text.count("}\n{") != lines - 1:
        return None
    try:
        entries: Entries = json.loads("[" + text[:-1].replace("\n", ",\n") + "]")
    except (ValueError, RecursionError):
        return None
    return entries if len(entries) == lines and set(map(type, entries)) == {dict} else None


def _entries(path: str) -> Iterator[tuple[Entries, Sequence[int]]]:
    """Runs of entries, with their lines. They may also span lines, or stand in one array."""
    line, text, depth = 1, "", 0
    for block in _blocks(path):
        try:
            text += block.decode()
        except UnicodeError as error:
            line += text.count("\n") + block.count(b"\n", 0, getattr(error, "start", 0))
            raise manifest_error(path, line, "it is not UTF-8", "Save it as UTF-8.") from None
        if entries := _one_a_line(text):
            yield entries, range(line, line + len(entries))
            line, text = line + len(entries), ""
            continue
        entries, lines, at = [], [], 0
        while gap := _BETWEEN.match(text, at):
            depth += gap[0].count("[") - gap[0].count("]")
            line, at = line + gap[0].count("\n"), gap.end()
            if not (parsed := _entry(path, text, at, line)):
                break
            entries.append(parsed[0])
            lines.append(line)
            line, at = line + text.count("\n", at, parsed[1]), parsed[1]
        text = text[at:]
        yield entries, lines
    if text or depth > 0:
        raise manifest_error(path, line - (not text), "it is cut short", "Write or fetch it again.")


def _entry(path: str, text: str, at: int, line: int) -> tuple[dict[str, Any], int] | None:
    """The object at `at` and its end, or None if more text is needed."""
    if at == len(text):
        return None
    if text[at] != "{":
        shown = text[at : at + 60].partition("\n")[0]
        raise manifest_error(path, line, f"{shown!r} is not a JSON object")
    try:
        return _JSON.raw_decode(text, at)
    except json.JSONDecodeError as error:
        unfinished = error.pos >= len(text) - 1 or error.msg.startswith("Unterminated string")
        if unfinished and len(text) - at < _LONGEST_ENTRY:
            return None
        if unfinished:
            reason = f"an entry is longer than the limit of {_LONGEST_ENTRY:,} characters"
            raise manifest_error(path, line, reason) from None
        shown = text[error.pos : error.pos + 30].partition("\n")[0]
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        raise manifest_error(path, line, f"it is not JSON ({cause} at {shown!r})") from None
    except (ValueError, RecursionError):
        raise manifest_error(path, line, "a value is too long or nested too deeply") from None


def _seconds(path: str, entries: Entries, lines: Sequence[int], key: str) -> Array:
    """-1 where there is none."""
    values = [entry.get(key, -1) for entry in entries]
    if not set(map(type, values)) <= {float, int} or max(map(abs, values)) > _MOST_SECONDS:
        values = list(map(_number, values))
    seconds = np.array(values, np.float64)
    if not (valid := abs(seconds) <= _MOST_SECONDS).all():
        row = int(valid.argmin())
        reason = f'"{key}" is {entries[row][key]!r:.60}'
        raise manifest_error(path, lines[row], reason, "Give it in seconds, as in 3.5.")
    return seconds


def _number(value: Any) -> float:
    try:
        return -1.0 if value in (None, "") else np.nan if type(value) is bool else float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _strings(path: str, entries: Entries, lines: Sequence[int], key: str) -> list[bytes]:
    try:
        return [entry.get(key, "").encode() for entry in entries]
    except (AttributeError, UnicodeError):
        return [_string(path, x.get(key), n, key) for x, n in zip(entries, lines, strict=True)]


def _string(path: str, value: Any, line: int, key: str) -> bytes:
    if key != PATH and (value is None or type(value) in (int, float)):  # as tables export them
        return b"" if value is None or value != value else str(value).encode()
    try:
        return bytes(value.encode(errors="surrogateescape" if key == PATH else "strict"))
    except (AttributeError, UnicodeError):
        reason = f'"{key}" is {value!a:.60}'
        raise manifest_error(path, line, reason, "Give it as one string of text.") from None


def parse(path: str) -> dict[str, Array]:
    """`names` and `texts` are joined, with `name_sizes` and `text_sizes`.

    `skipped` has the lines of the entries that name no file.
    """
    kinds = {"names": "B", "texts": "B", "name_sizes": "I", "text_sizes": "I"}
    kinds |= {"offset": "d", "duration": "d", "line": "q", "skipped": "q"}
    columns = {name: array.array(kind) for name, kind in kinds.items()}
    for entries, lines in _entries(path):
        named = [entry.get(PATH) not in (None, "") for entry in entries]
        if not all(named):
            columns["skipped"].extend(n for n, ok in zip(lines, named, strict=True) if not ok)
            entries = [entry for entry, ok in zip(entries, named, strict=True) if ok]
            lines = [line for line, ok in zip(lines, named, strict=True) if ok]
        if not entries:
            continue
        for column, key in ("name", PATH), ("text", "text"):
            strings = _strings(path, entries, lines, key)
            joined = b"".join(strings)
            if key == PATH and b"~" in joined:
                strings = [os.path.expanduser(name) for name in strings]
                joined = b"".join(strings)
            if key == PATH and b"\0" in joined:
                line = lines[[b"\0" in name for name in strings].index(True)]
                raise manifest_error(path, line, "the file's name holds a zero byte")
            columns[f"{column}s"].frombytes(joined)
            columns[f"{column}_sizes"].extend(map(len, strings))
        for key in "offset", "duration":
            columns[key].frombytes(_seconds(path, entries, lines, key).tobytes())
        columns["line"].extend(lines)
    return {name: np.frombuffer(column, column.typecode) for name, column in columns.items()}
