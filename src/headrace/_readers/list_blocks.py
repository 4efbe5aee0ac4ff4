"""Reads many lines of a list at once, where they are too regular to need a look at the disk.

Both readers give what reading line by line would give, or decline the block.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._readers.list_syntax import SUFFIX


def _byte_set(members: bytes) -> NDArray[np.bool_]:
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
_LETTER = _byte_set(_LETTERS)
_ALPHANUMERIC = _byte_set(_LETTERS + b"0123456789")
# Leaves out blanks, quotes, separators and the first bytes of their relatives in UTF-8.
_FIRST_BYTES = _LETTERS + b"0123456789/._-+(" + bytes((*range(0xC3, 0xE2), *range(0xE4, 0xEF)))
_STARTS_NAME = _byte_set(_FIRST_BYTES)
_BLANKS = b" \t\v\f"
_NAME = rb'[%s][^\n\t\v\f"#,;|]*%s' % (re.escape(_FIRST_BYTES), SUFFIX)
_LABEL = rb"[-+]?\d{1,15}+(?:\.\d{0,40}+)?+(?:[eE][-+]?\d\d?)?+"


def parse_tidy(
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
        inside = _BLANKS + b",;|" if not count else _BLANKS if separator in _BLANKS else separator
        if sum(np.count_nonzero(text == c) for c in inside if c in block) != count * len(ends):
            return None
    return text[keep], cursor + 1 - starts, labels.T


def parse_regular(
    block: bytes, separator: bytes, count: int
) -> tuple[list[bytes], NDArray[Any]] | None:
    """Return the names and the labels, or None unless every line is regular.

    A regular line is a name with an extension, perhaps in quotes, and `count` numbers.
    """
    blank = separator == b" "
    gap = rb"[ \t]++" if blank else rb" *+%s *+" % re.escape(separator)
    line = rb'(?m)^("?)(%s)\1((?:%s%s){%d}) *+$' % (_NAME, gap, _LABEL, count)
    rows = re.findall(line, block)
    if len(rows) != block.count(b"\n"):
        return None
    numbers = b"".join([row[2] for row in rows]).replace(separator, b" ")
    whole = not numbers.translate(None, b"0123456789+- \t")
    labels = np.fromstring(numbers, np.int64 if whole else np.float64, sep=" ")
    return [row[1] for row in rows], labels.reshape(len(rows), count)
