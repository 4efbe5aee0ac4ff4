"""Reads a list file: a name on each line, and its labels after it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._readers.list_blocks import parse_regular, parse_tidy
from headrace._readers.list_syntax import (
    Layout,
    LineError,
    find_first_row,
    find_layout,
    has_suffix,
    looks_like_file,
    parse_line,
)
from headrace._readers.list_text import Spelling, list_error, read_blocks, show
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
    return reader.finish(root)


class _Reader:
    """Reads tidy blocks of lines all at once, and the others line by line."""

    def __init__(self, path: bytes, root: bytes) -> None:
        self._names = Names()
        self.layout: Layout | None = None
        self._path = path
        self._spelling = Spelling(path, root)
        self._line = 0  # lines read so far
        self._last_row = 0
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
            layout = self.layout
            if not layout or not block:
                return
            if not (self._add_tidy(block, layout) or self._add_regular(block, layout)):
                self._add_lines(block, layout)
        except LineError as error:
            raise list_error(self._path, self._line + 1, *error.args) from None

    def finish(self, root: bytes) -> Listing:
        if not self._names:
            fix = 'Write "name label" on each line.'
            raise list_error(self._path, None, "it lists no files", fix)
        labels = None
        if self._labels:
            labels = np.frombuffer(self._labels, self._label_type).reshape(len(self._names), -1)
            labels = labels.astype(label_type(labels), copy=False)
        listing = self._names.finish(root, labels)

        # A row of totals, a header with no rows or a line cut short would pass for a file.
        first, last = listing.names[: listing.offsets[1]], listing.names[listing.offsets[-2] :]
        exists = self._spelling.exists
        alone = len(listing) == 1 and labels is None
        if not looks_like_file(last, exists) and (alone or has_suffix(first)):
            reason = f"its last row, {show(last)}, is not a file"
            raise list_error(self._path, self._last_row, reason, "Correct or remove that line.")
        return listing

    def _skip_preamble(self, block: bytes) -> bytes:
        lines = block.split(b"\n")
        found = find_first_row(lines, self._spelling.exists)
        if found is None:
            self._line += len(lines) - 1
            return b""
        first, header = found
        self._line += first
        self.layout = find_layout(lines[first : first + _HEAD_LINES], header, self._spelling.exists)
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
                self._last_row = self._line
        self._names.add(self._spelling.on_disk(names, numbers))
        self._add_labels(np.array(labels))

    def _add_regular(self, block: bytes, layout: Layout) -> bool:
        if not layout.is_plain or layout.columns == 1:
            return False
        parsed = parse_regular(block, layout.separator, layout.columns - 1)
        if parsed is None or (parsed[1].dtype.kind == "f" and not layout.decimal_points):
            return False
        names, labels = parsed
        lines = range(self._line + 1, self._line + 1 + len(names))
        self._names.add(self._spelling.on_disk(names, lines))
        self._add_labels(labels)
        self._last_row = self._line = lines[-1]
        return True

    def _add_tidy(self, block: bytes, layout: Layout) -> bool:
        if not layout.is_plain or b"#" in block or b'"' in block:
            return False
        if b":" in block and (b":/" in block or b":\\" in block):
            return False
        if not self._spelling.keeps(block):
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
        parsed = parse_tidy(block, separator, layout.columns - 1)
        if parsed is None:
            return False
        text, lengths, labels = parsed
        self._names.add_joined(text.data, lengths)
        self._add_labels(labels)
        self._last_row = self._line = self._line + len(lengths)
        return True
