"""Words the failures of samples for the user."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from headrace._backends.failures import Failure
from headrace._errors import DataError, Error, ShapeError, without_secrets

_AGAIN = "Fetch it again, or take it out of the data set."
# The cause, and a way out.
_WORDING = {
    "missing": ("the file is missing", "Restore it, or correct the list and `file_root`."),
    "unreadable": ("the file cannot be read", "Check its permissions and the storage."),
    "empty": ("the file is empty", _AGAIN),
    "truncated": ("the file is truncated", _AGAIN),
    "damaged": ("the file is damaged", _AGAIN),
    "unsupported": ("the file is unsupported", "Convert it, or take it out of the data set."),
    "too_large": ("it is too large", "Make it smaller, or take it out of the data set."),
    "invalid": ("", ""),
    "internal": ("headrace made a mistake", "Please report this, with the file."),
}
_LISTED = 5
_WAY_OUT = 'To get past bad samples, use on_error="skip" or "replace"; `headrace check` lists them.'


class Fault(NamedTuple):
    """Why one sample failed."""

    label: str  # of the operator
    row: int
    source: str
    reason: str
    advice: str = ""
    error: type[DataError] = DataError

    @property
    def sample(self) -> str:
        shown = printable(self.source)
        return f"sample {self.row} ({shown})" if shown else f"sample {self.row}"


class Faulty(Exception):
    """Ends the planning of a batch, with every sample that failed at that point."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        self.faults = faults


def printable(source: str) -> str:
    return source if source.isprintable() else repr(source)


def source_at(source: Callable[[int], str] | None, row: int) -> str:
    return without_secrets(source(row)) if source else ""


def describe(fault: str, detail: str) -> str:
    cause = _WORDING[fault][0]
    return f"{cause}: {detail}" if detail and cause else cause or detail


def fault_of(failure: Failure, first: int, label: str | None = None) -> Fault:
    """`first` is the position of the whole batch's first sample."""
    batch, row, fault, detail = failure
    if label is None:
        label = batch.origin.label if batch.origin else "the pipeline"
    reason, advice = describe(fault, detail), _WORDING[fault][1]
    place = int(batch.positions[row]) - first
    return Fault(label, place, source_at(batch.source, row), reason, advice and f". {advice}")


def error_of(faults: Sequence[Fault], in_pipeline: bool) -> Error:
    """The first sample's error, which mentions the others."""
    first, *others = sorted(faults, key=lambda fault: fault.row)
    lines = [f"{first.label}: {first.sample}: {first.reason}{first.advice}"]
    if others:
        names = [fault.sample for fault in others[:_LISTED]]
        more = f" and {len(others) - _LISTED} more" if len(others) > _LISTED else ""
        lines.append(f"Also bad in this batch: {', '.join(names)}{more}.")
    if in_pipeline:
        lines.append("This batch is lost; the pipeline goes on with the next.")
        # A server's client has no data set to check, and a shape is more often the graph's fault.
        if first.source and first.error is not ShapeError:
            lines.append(_WAY_OUT)
    return first.error("\n".join(lines), first.source, first.reason)
