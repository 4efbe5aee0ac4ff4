"""The record of the samples that were skipped or replaced, and the limit on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from headrace._caller import warn
from headrace._engine import settings
from headrace._engine.faults import Fault, printable
from headrace._errors import ArgumentError

POLICIES = "raise", "skip", "replace"
LEAST_LIMIT = 100
_SHARE = 0.05  # of the samples read, where that is more
_NAMED = 5  # in warnings of their own


@dataclass(frozen=True)
class BadSample:
    """A sample that was skipped or replaced, as it was first met."""

    __module__ = "headrace"

    source: str
    """Its file, with its record or key; empty for data that came from no file."""
    reason: str
    operator: str
    """The one that failed, with its line in your program."""
    position: int
    """The number of samples before it in the pipeline's stream."""

    def __str__(self) -> str:
        return f"{printable(self.source) or f'the sample at {self.position}'}: {self.reason}"


def check_policy(on_error: object, limit: object) -> tuple[str, int | None]:
    if not isinstance(on_error, str) or on_error not in POLICIES:
        raise ArgumentError(f'`on_error` must be "raise", "skip" or "replace", not {on_error!r}.')
    return on_error, None if limit is None else settings.whole("max_bad_samples", limit, 0, 2**53)


class Ledger:
    """Told of each batch as it is handed over, so that nothing here depends on prefetching."""

    def __init__(self, on_error: str, limit: int | None) -> None:
        self.entries: dict[str | int, BadSample] = {}  # a file counts once, in however many epochs
        self.stopped = ""  # why, once the limit is passed
        self.warns = True
        self._verb = "skipped" if on_error == "skip" else "replaced"
        self._limit = limit
        self._positions = 0
        self._run: set[str | int] = set()  # the bad samples since the last good one
        self._run_length = 0

    def note(
        self,
        faults: Sequence[Fault],
        first: int,
        size: int,
        any_good: bool,
        total: Callable[[], int],
    ) -> None:
        """A batch of `size` positions from `first`. `total` gives the data set's size, or 0."""
        self._positions += size
        if any_good and self._run:
            self._run, self._run_length = set(), 0
        if not faults:
            return
        before, news = len(self.entries), []
        for fault in faults:
            sample = BadSample(fault.source, fault.reason, fault.label, first + fault.row)
            key = sample.source or sample.position
            if self.entries.setdefault(key, sample) is sample:
                news.append(sample)
            if not any_good:
                self._run.add(key)
                self._run_length += 1
        if excess := self._excess(size, total()):
            self.stopped = (
                f"The pipeline has stopped: {excess}\nThe last was {sample}\n"
                "pipe.bad_samples lists them all. Check the storage and the paths."
            )
        elif self.warns:
            for count, sample in enumerate(news, before + 1):
                self._warn(count, sample)

    def _excess(self, size: int, total: int) -> str:
        count, limit = len(self.entries), self._limit
        raise_it = "If so many are expected, raise `max_bad_samples`."
        if limit is None:
            if len(self._run) > LEAST_LIMIT:
                return f"{len(self._run):,} samples in a row were bad. {raise_it}"
            limit = max(LEAST_LIMIT, int(_SHARE * min(self._positions, total or self._positions)))
        if count > limit:
            return f"{count:,} samples were bad, and the limit is {limit:,}. {raise_it}"
        # A data set below the limit would go round for ever. Padding repeats one sample.
        if self._run_length > LEAST_LIMIT + size + 2 * max(total, len(self._run)):
            return f"no sample is good, after {self._run_length:,} tries."
        return ""

    def _warn(self, count: int, sample: BadSample) -> None:
        if count <= _NAMED:
            message = f"{sample.operator}: {self._verb} {sample}"
            if count == _NAMED:
                message += "\nFurther bad samples are only counted; pipe.bad_samples lists them."
        elif str(count).rstrip("0") == "1":
            message = f"{count:,} bad samples were {self._verb}; pipe.bad_samples lists them."
        else:
            return
        warn(message)
