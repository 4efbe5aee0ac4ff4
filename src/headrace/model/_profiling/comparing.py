"""Two profiles, side by side."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable

from headrace._files import FilePath
from headrace.model._core.reports import Report
from headrace.model._profiling.report import Profile, Timing


@dataclasses.dataclass(frozen=True)
class TimeChange(Report):
    """Median milliseconds, or None in the profile that lacks it.

    `clear` says whether the change is larger than the runs' spread, where that is known.
    """

    name: str
    first: float | None
    second: float | None
    change: float
    clear: bool | None


@dataclasses.dataclass(frozen=True)
class Comparison(Report):
    """The lists begin with the largest change."""

    time: TimeChange
    speedup: float
    operators: list[TimeChange]
    templates: list[TimeChange]
    nodes: list[TimeChange]
    notes: list[str]


def compare_profiles(first: Profile | FilePath, second: Profile | FilePath) -> Comparison:
    """Nodes are paired by name."""
    both = a, b = [x if isinstance(x, Profile) else Profile.load(x) for x in (first, second)]

    def totals(field: str) -> list[TimeChange]:
        return _changes({y.name: Timing(y.ms, y.ms) for y in getattr(x, field)} for x in both)

    notes = [
        f"They differ in their {field}: {getattr(a, field)} against {getattr(b, field)}."
        for field in ("inputs", "engine")
        if getattr(a, field) != getattr(b, field)
    ]
    return Comparison(
        _change("whole run", a.time, b.time),
        a.time.median / b.time.median if b.time.median else math.inf,
        totals("operators"),
        totals("templates"),
        _changes({y.name: y.time for y in x.nodes} for x in both),
        notes,
    )


def _changes(tables: Iterable[dict[str, Timing]]) -> list[TimeChange]:
    a, b = tables
    return sorted((_change(x, a.get(x), b.get(x)) for x in a | b), key=lambda x: -abs(x.change))


def _change(name: str, a: Timing | None, b: Timing | None) -> TimeChange:
    change, clear = (b.median if b else 0) - (a.median if a else 0), None
    if a and b and a.std is not None and b.std is not None:
        clear = abs(change) > a.std + b.std
    return TimeChange(name, a.median if a else None, b.median if b else None, change, clear)
