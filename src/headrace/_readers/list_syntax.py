"""The lines of a list file: which separator it has, where its rows start, and what each says.

Where a line can be read in two ways, the reading that names an existing file wins.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from headrace._readers.list_text import show

Exists = Callable[[bytes], bool]
Number = int | float

_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?").fullmatch
SUFFIX = rb"\.(?:[A-Za-z][A-Za-z0-9]{0,5}|3g[p2])"
has_suffix = re.compile(SUFFIX + rb"\Z").search
_GAP_AFTER_SUFFIX = re.compile(SUFFIX + rb"(\s+)")
_QUOTED = '"(?:[^"]|"")*"|\'[^\']*\'|\u201c.*?\u201d'.encode()
_LEADING_QUOTED = re.compile(rb"(%s)(?:\s+|\Z)" % _QUOTED).match
_SEPARATORS = (b"\t", b";", b",", b"|")
_FIELD = {
    s: re.compile(rb" *(%s) *(?=[%s]|\Z)|[^%s]*" % (_QUOTED, s, s)).match for s in _SEPARATORS
}
# Byte-order marks stay in joined files, and the rest comes with text pasted from elsewhere.
_INVISIBLE = tuple(c.encode() for c in " \t\v\f\x1a\ufeff\u00a0\u200b\u3000")
_INDEX_COLUMN = re.compile(rb"|#|id|idx|index|no\.?|row|unnamed: 0", re.IGNORECASE).fullmatch
_LABEL_COLUMN = re.compile(rb"label|class|target|category", re.IGNORECASE).search
_GROUPED = re.compile(rb"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
_PREAMBLE_LINES = 12


class LineError(Exception):
    """A line cannot be read. The arguments are the reason and the fix."""


@dataclass(frozen=True)
class Layout:
    """How the rows of one list are written."""

    separator: bytes  # b" " stands for any run of blanks
    name_column: int
    label_columns: tuple[int, ...]
    columns: int
    header: bytes
    decimal_points: bool  # a point is known not to separate thousands

    @property
    def is_plain(self) -> bool:
        """Say whether a row is a name and then nothing but its labels."""
        return self.name_column == 0 and self.label_columns == tuple(range(1, self.columns))


def _trim(text: bytes) -> bytes:
    text = text.strip(b" \t\v\f\x1a")
    if not text.isascii():
        while text.startswith(_INVISIBLE) or text.endswith(_INVISIBLE):
            for mark in _INVISIBLE:
                text = text.removeprefix(mark).removesuffix(mark)
    return text


def _unquote(text: bytes) -> bytes:
    if text.startswith(b'"'):
        return text[1:-1].replace(b'""', b'"')
    return text[1:-1] if text.startswith(b"'") else text[3:-3]


def _digits(text: bytes) -> bytes:
    """Undo what word processors and spreadsheets do to a number."""
    return _trim(text).strip(b"\"'").replace("\u2212".encode(), b"-")


def _is_number(text: bytes) -> bool:
    return text.isdigit() or bool(_NUMBER(_digits(text)))


def _number(text: bytes, layout: Layout) -> Number:
    if text.isdigit() and len(text) < 19:
        return int(text)
    digits = _digits(text)
    comma = b"," in digits and re.fullmatch(rb"[-+]?[\d.]+,[\d.,]+", digits)
    if comma and layout.separator == b";" and re.fullmatch(rb"[-+]?\d+,\d+", digits):
        unclear, digits = bool(_GROUPED(digits)), digits.replace(b",", b".")
    else:
        unclear = bool(comma or (not layout.decimal_points and _GROUPED(digits)))
    if unclear:
        raise LineError(
            f"the label {show(text)} can be read in several ways",
            "Write decimals with a point and no thousands separator, and put a comma or a blank, "
            "the same throughout, before each label.",
        )
    if not digits:
        raise LineError("a label is empty", "Fill it in, with -1 for example.")
    if not _NUMBER(digits):
        raise LineError(
            f"the label {show(text)} is not a number",
            "Write it in plain digits. For class names, number them and pass files and labels.",
        )
    whole = digits.lstrip(b"+-").isdigit()
    if len(digits) > 400 or abs(int(digits) if whole else float(digits)) >= (
        2**63 if whole else float("inf")
    ):
        raise LineError(f"the label {show(text)} does not fit in 64 bits", "Use smaller labels.")
    return int(digits) if whole else float(digits)


def _fields(line: bytes, separator: bytes) -> list[bytes]:
    """Split a row as spreadsheets write it, dropping empty cells at its end."""
    if line.isascii() and b'"' not in line and b"'" not in line:
        fields = line.split(separator)
    else:
        fields, at = [], 0
        while at <= len(line) and (match := _FIELD[separator](line, at)):
            fields.append(_unquote(match[1]) if match[1] else match[0])
            at = match.end() + 1
    fields = [_trim(field) for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _words(line: bytes, exists: Exists, expected: int | None) -> list[bytes]:
    """Split a line into a name, which may hold blanks, and the labels after it."""
    line = _trim(line)
    if (quoted := _LEADING_QUOTED(line)) and not exists(quoted[1]):
        name, rest = _unquote(quoted[1]), line[quoted.end() :].split()
        if rest or has_suffix(name) or len(name.split()) < 2:
            return [name, *rest]
        line = name  # a spreadsheet with one column quotes the whole line
    words = line.split()
    numbers = 0
    while numbers < len(words) - 1 and _is_number(words[-1 - numbers]):
        numbers += 1

    def cut(labels: int) -> list[bytes]:
        name, *rest = line.rsplit(None, labels)
        return [_trim(name), *rest]

    row = cut(numbers)
    named = has_suffix(row[0])
    if numbers == expected and (named or expected):
        return row
    counts = [expected] if expected is not None else [1, 0, *range(2, min(numbers, 16) + 1)]
    for count in counts:
        if count <= numbers and exists(cut(count)[0]):
            return cut(count)
    # Something other than numbers may follow the name. It is kept, for the error to quote.
    for gap in _GAP_AFTER_SUFFIX.finditer(row[0]):
        if not named or exists(line[: gap.start(1)]):
            return [line[: gap.start(1)], *line[gap.end() :].split()]
    return row if named else cut(min(numbers, 1 if expected is None else expected))


def _split(line: bytes, separator: bytes, exists: Exists, labels: int | None) -> list[bytes]:
    def split(text: bytes) -> list[bytes]:
        return _words(text, exists, labels) if separator == b" " else _fields(text, separator)

    row = split(line)
    if b"#" in line and (comment := re.search(rb"[ \t]#", line)):
        before = split(line[: comment.start()])
        ended = before and (has_suffix(before[0]) or (before[1:] and _is_number(before[-1])))
        if ended and not (b"#" in row[0] and (exists(row[0]) or has_suffix(row[0]))):
            return before
    return row


def _is_row(line: bytes, exists: Exists) -> bool:
    """Say whether a line is more than blanks, empty cells or a comment."""
    text = _trim(line)
    if text.startswith(b"#"):
        names = [_words(text, exists, None), *(_fields(text, s) for s in _SEPARATORS)]
        return any(exists(row[0]) for row in names)
    return bool(text.strip(b' \t,;|"')) and not text.startswith(b"```")


def _first_row(line: bytes, exists: Exists) -> tuple[bytes, list[bytes], int | None]:
    """Return a line's separator, its fields, and the field that is clearly a file's name."""
    words = _split(line, b" ", exists, None)
    numeric = all(map(_is_number, words[1:]))
    if numeric and exists(words[0]):
        return b" ", words, 0
    tables = [(s, row) for s in _SEPARATORS if s in line and (row := _split(line, s, exists, None))]
    for is_name in (exists, has_suffix):
        for separator, fields in tables:
            column = next((at for at, field in enumerate(fields) if is_name(field)), None)
            if column is None or (column == 0 and separator == b"\t" and numeric):
                continue
            if len(fields) > 1 or line.rstrip().endswith(separator):
                return separator, fields, column
    if has_suffix(words[0]):
        return b" ", words, 0
    for separator, fields in tables:
        if separator != b"\t" and len(fields) > 1 and all(map(_is_number, fields[1:])):
            return separator, fields, None
    return b" ", words, None


def find_first_row(lines: list[bytes], exists: Exists) -> tuple[int, bytes] | None:
    """Return the index of the first line that lists a file, and the header above it, if any."""
    candidates: list[tuple[int, int]] = []
    header = b""
    for at, line in enumerate(lines):
        if not _is_row(line, exists):
            continue
        if re.match(rb'[\[{]\s*(?:["\[{]|\Z)', _trim(line)):
            raise LineError("it is JSON", "Load it in Python, and pass files and labels.")
        _, fields, column = _first_row(line, exists)
        if column is not None:
            return at, header
        candidates.append((at, len(fields)))
        header = line
        if len(candidates) > _PREAMBLE_LINES:
            break
    if not candidates:
        return None
    # No name has an extension or exists, so only a lack of labels marks a header.
    if len(candidates) > 1 and candidates[0][1] == 1 < candidates[1][1]:
        return candidates[1][0], lines[candidates[0][0]]
    return candidates[0][0], b""


def find_layout(lines: list[bytes], header: bytes, exists: Exists) -> Layout:
    """Work out the layout from a list's header and some lines, starting at its first row."""
    separator, fields, column = _first_row(lines[0], exists)
    column = column or 0
    rows = [_split(line, separator, exists, None) for line in lines if _is_row(line, exists)]
    # Where semicolons separate, commas are usually decimal, and 1.200 may be 1200.
    cells = (cell for row in rows for cell in row)
    points = separator != b";" or any(b"." in c and _NUMBER(c) and not _GROUPED(c) for c in cells)
    header = _trim(header)
    titles = _fields(header, separator.replace(b" ", b"\t"))
    if len(titles) >= len(fields):
        labels = _label_columns(titles, rows, column)
        columns = len(fields) if separator == b" " and labels == () else len(titles)
        return Layout(separator, column, labels, columns, header, points)
    numbered = separator == b" " and re.fullmatch(rb"(?:\d+\s+)+(.+)", fields[0])
    if (column and len(fields) > 2) or (numbered and not exists(fields[0]) and exists(numbered[1])):
        raise LineError(
            f"{show(lines[0])} has columns before the name, which may be labels or row numbers",
            "Start each line with the name, or save the list as CSV with a header row.",
        )
    labels = tuple(at for at in range(len(fields)) if at != column)
    return Layout(separator, column, labels, len(fields), header, points)


def _label_columns(titles: list[bytes], rows: list[list[bytes]], name: int) -> tuple[int, ...]:
    """Pick the columns of numbers, leaving out row numbers and notes.

    Where the labels seem to be in a column with no numbers, it is picked, for its rows to fail.
    """
    others = [at for at, title in enumerate(titles) if at != name and not _INDEX_COLUMN(title)]
    cells = {at: [row[at] for row in rows if row[at:] and row[at]] for at in others}
    numeric = [at for at in others if any(_is_number(c.replace(b",", b".")) for c in cells[at])]
    titled = [at for at in others if _LABEL_COLUMN(titles[at])]
    if titled and not set(titled) & set(numeric):
        return tuple(titled)
    return tuple(numeric or [at for at in others if cells[at]])


def looks_like_file(name: bytes, exists: Exists) -> bool:
    return bool(has_suffix(name)) or exists(name)


def parse_line(line: bytes, layout: Layout, exists: Exists) -> tuple[bytes, list[Number]] | None:
    """Return a line's name and labels, or None if it lists no file."""
    if not _is_row(line, exists) or _trim(line) == layout.header:
        return None
    expected = len(layout.label_columns)
    fields = _split(line, layout.separator, exists, layout.columns - 1)
    # In a list with no labels, "a.jpg,1" is not a name.
    if layout.columns == 1 == len(fields) and not has_suffix(fields[0]):
        fields = _first_row(line, exists)[1]
    if layout.is_plain and (len(fields) != layout.columns or fields[0].endswith(_SEPARATORS)):
        fields = _mend(fields, line, layout, exists)
    needed = max((layout.name_column, *layout.label_columns)) + 1
    if not needed <= len(fields) <= layout.columns:
        if len(fields) > layout.columns:
            for extra in fields[layout.name_column + 1 :] if layout.is_plain else ():
                _number(extra, layout)
        found = expected + len(fields) - (needed if len(fields) < needed else layout.columns)
        raise LineError(
            f"{show(_trim(line))} has {_labels(found)}, but the first row has {_labels(expected)}",
            "Give every file as many labels, padding with -1 for example. Put # before a line "
            "that lists no file.",
        )
    if not fields[layout.name_column]:
        raise LineError(f"{show(line)} has no file name", "Add the name, or remove the line.")
    labels = [_number(fields[at], layout) for at in layout.label_columns]
    return fields[layout.name_column], labels


def _mend(fields: list[bytes], line: bytes, layout: Layout, exists: Exists) -> list[bytes]:
    """Reread a row whose name holds the separator unquoted, or that has another separator."""
    if layout.separator != b" ":
        name, *rest = _trim(line).rsplit(layout.separator, layout.columns - 1)
        if len(rest) == layout.columns - 1 and looks_like_file(name, exists):
            return [name, *rest]
    _, other, column = _first_row(line, exists)
    return other if column == 0 and len(other) == layout.columns else fields


def _labels(count: int) -> str:
    return "no label" if count <= 0 else f"{count} label{'s' * (count > 1)}"
