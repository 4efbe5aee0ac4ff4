"""Reads a list file: a name on each line, and its labels after it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._readers.list_syntax import Layout, LineError, find_first_row, find_layout, parse_line
from headrace._readers.list_text import Spelling, is_utf8, list_error, read_blocks
from headrace._readers.table import Listing, Names, label_type

_HEAD_LINES = 64


def read_list(path: bytes, root: bytes) -> Listing:
    """Read the list at `path`, whose names are relative to `root`."""
    reader = _Reader(path, root)
    head = b""
    for block in read_blocks(path):
        if reader.layout is not None:
            reader.add(block)
        elif (head := head + block).count(b"\n") >= _HEAD_LINES:
            reader.add(head)
            head = b""
    reader.add(head)
    if not reader.names:
        raise list_error(path, None, "it lists no files", 'Write "name label" on each line.')
    return reader.names.finish(root, reader.labels())


class _Reader:
    """Reads tidy blocks of lines all at once, and the others line by line."""

    def __init__(self, path: bytes, root: bytes) -> None:
        self.names = Names()
        self.layout: Layout | None = None
        self._path = path
        self._spelling = Spelling(path, root)
        self._line = 0  # lines read so far
        self._labels = bytearray()
        self._label_type: np.dtype[Any] = np.dtype(np.int32)

    def add(self, block: bytes) -> None:
        if b"\0" in block:
            line = self._line + block.count(b"\n", 0, block.index(0)) + 1
            fix = "Pass a text file. If it is one, it is damaged: write it again as UTF-8."
            raise list_error(self._path, line, "it holds binary data", fix)
        try:
            if self.layout is None:
                block = self._skip_preamble(block)
            if self.layout and block and not self._add_tidy(block, self.layout):
                self._add_lines(block, self.layout)
        except LineError as error:
            raise list_error(self._path, self._line + 1, *error.args) from None

    def labels(self) -> NDArray[Any] | None:
        if not self._labels:
            return None
        labels = np.frombuffer(self._labels, self._label_type).reshape(len(self.names), -1)
        return labels.astype(label_type(labels), copy=False)

    def _skip_preamble(self, block: bytes) -> bytes:
        lines = block.split(b"\n")
        found = find_first_row(lines, self._spelling.exists)
        if found is None:
            self._line += len(lines) - 1
            return b""
        first, header = found
        self._line += first
        self.layout = find_layout(lines[first], header, self._spelling.exists)
        return b"\n".join(lines[first:])

    def _add_labels(self, labels: NDArray[Any]) -> None:
        if not labels.size:
            return
        # Floats stay at 64 bits until the end, when it is known whether all are whole.
        needed = np.float64 if labels.dtype.kind == "f" else label_type(labels)
        wider = np.promote_types(self._label_type, needed)
        if wider != self._label_type:
            self._labels = bytearray(np.frombuffer(self._labels, self._label_type).astype(wider))
            self._label_type = wider
        self._labels += labels.astype(wider, copy=False).tobytes()

    def _add_lines(self, block: bytes, layout: Layout) -> None:
        names, labels, numbers = [], [], []
        for line in block.split(b"\n")[:-1]:
            row = parse_line(line, layout, self._spelling.exists)
            self._line += 1
            if row:
                names.append(row[0])
                labels.append(row[1])
                numbers.append(self._line)
        self.names.add(self._spelling.on_disk(names, numbers))
        self._add_labels(np.array(labels))

    def _add_tidy(self, block: bytes, layout: Layout) -> bool:
        if not layout.is_plain or b"#" in block or b'"' in block:
            return False
        if b":" in block and (b":/" in block or b":\\" in block):
            return False
        if not block.isascii() and (self._spelling.encoding or not is_utf8(block)):
            return False
        if b"\\" in block:
            if self._spelling.backslash is None or b"\\\\" in block:
                return False
            block = block.replace(b"\\", self._spelling.backslash)
        if layout.header and layout.columns == 1 and layout.header in block:
            return False
        separator = layout.separator
        if separator == b" " and b"\t" in block and b" " not in block:
            separator = b"\t"
        parsed = _parse_tidy(block, separator, layout.columns - 1)
        if parsed is None:
            return False
        text, lengths, labels = parsed
        self.names.add_joined(text.data, lengths)
        self._add_labels(labels)
        self._line += len(lengths)
        return True


def _byte_set(members: bytes) -> NDArray[np.bool_]:
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
_LETTER = _byte_set(_LETTERS)
_ALPHANUMERIC = _byte_set(_LETTERS + b"0123456789")
# Leaves out blanks, quotes, separators and the first bytes of their relatives in UTF-8.
_STARTS_NAME = _byte_set(
    _LETTERS + b"0123456789/._-+(" + bytes(range(0xC3, 0xE2)) + bytes(range(0xE4, 0xEF))
)


def _parse_tidy(
    block: bytes, separator: bytes, count: int
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int32]] | None:
    """Return the names, their lengths and the labels, or None unless every line is tidy.

    A tidy line is a name and `count` small integers, with one separator before each.
    """
    text = np.frombuffer(block, np.uint8)
    keep = text != 10
    ends = np.flatnonzero(~keep)
    starts = np.concatenate(([0], ends[:-1] + 1))
    labels = np.zeros((count, len(ends)), np.int32)

    # All lines are read together, backwards from their ends. A line feed stops each cursor: before
    # the first line, index -1 is the block's last one.
    cursor = ends - 1
    for label in labels[::-1]:
        for place in range(10):
            digit = text.take(cursor) - np.uint8(48)
            more = digit < 10
            if not more.any():
                break
            keep[cursor] = False
            if place == 9 or (place == 0 and not more.all()):
                return None
            label += (digit * more) * np.int32(10**place)
            cursor -= more
        if place == 0:
            return None
        if (negative := text.take(cursor) == 45).any():
            keep[cursor] = False
            np.negative(label, out=label, where=negative)
            cursor -= negative
        if not (text.take(cursor) == separator[0]).all():
            return None
        keep[cursor] = False
        cursor -= 1

    last = text.take(cursor)
    if not (_ALPHANUMERIC.take(last).all() and _STARTS_NAME.take(text.take(starts)).all()):
        return None
    # A separator inside a name needs a closer look, unless it is a blank and no number follows.
    if not (count and separator == b" " and _LETTER.take(last).all()):
        inside = b" \t,;|" if not count else b" \t" if separator in b" \t" else separator
        if sum(np.count_nonzero(text == c) for c in inside if c in block) != count * len(ends):
            return None
    return text[keep], cursor + 1 - starts, labels.T
