"""What several verbs print."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from headrace.cli._terminal import complain, print_table, say
from headrace.model import Difference, Drift

_WIDEST = 60


def amount(value: float | None, unit: str = "B") -> str:
    if value is None:
        return "?"
    power = next((x for x in (4, 3, 2, 1) if value >= 999.5 * 1000 ** (x - 1)), 0)
    return f"{value / 1000**power:.3g} {['', 'k', 'M', 'G', 'T'][power]}{unit}".strip()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    text = f"{value:,}" if type(value) is int else "" if value is None else str(value)
    return text if len(text) <= _WIDEST else f"{text[:20]}…{text[21 - _WIDEST :]}"


def table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], most: int | None = None, left: int = 1
) -> None:
    """The first `left` columns are text. An empty table is not printed."""
    listed = list(rows)
    if not listed:
        return
    say()
    print_table(
        [header, *([_cell(x) for x in row] for row in listed[:most])], range(left, len(header))
    )
    if most is not None and len(listed) > most:
        say(f"and {len(listed) - most:,} more: see --rows or --json")


def differences(title: str, rows: Iterable[Difference], most: int | None = None) -> None:
    header = title, "largest difference", "mean", "relative", ""
    table(header, ((x.name, x.max_abs, x.mean_abs, x.relative, x.note) for x in rows), most)


def ending(drift: Drift | None, notes: Sequence[str]) -> None:
    if drift:
        differences("Output", drift.outputs)
    for note in notes:
        for i, line in enumerate(note.split("\n")):
            say(("  " if i else "Note: ") + line)


def failure(source: Path, error: Exception) -> dict[str, Any]:
    """Tell of one model's error, and return its entry in the report on them all."""
    complain(f"error: {error}" if str(source) in str(error) else f"error: {source}: {error}")
    return {"model": str(source), "error": str(error)}
