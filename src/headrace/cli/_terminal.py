"""All that commands print passes through here, so that a file's name cannot drive the terminal."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Any


def printable(text: object) -> str:
    """Spell out control characters, line breaks and bytes that are not text, as in `\\x1b`."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(line: str = "") -> None:
    """Print one line of a report."""
    print(printable(line), flush=True)


def complain(message: str) -> None:
    """Print an error or a warning. Its later lines are indented, so none can pose as another."""
    print("headrace:", "\n  ".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, indent=2))


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Print aligned columns. Those numbered in `right` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.rjust(width) if i in right else cell.ljust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("  ".join(padded).rstrip())
