"""Where a pipeline's stream stands after each batch, from its start until it is handed over."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from headrace._engine.sources import Cursor


class Mark(NamedTuple):
    """A point between two batches."""

    position: int = 0
    step: int = 0
    cursors: tuple[Cursor, ...] = ()  # of the external sources


class Tick(NamedTuple):
    """One batch."""

    first: int  # position
    step: int
    source_epoch: int
    end: Mark


class Clock:
    def __init__(self, start: Mark) -> None:
        self.delivered = start
        self._in_flight: deque[Tick] = deque()

    def admit(self, size: int, cursors: tuple[Cursor, ...]) -> None:
        position, step, _ = self._in_flight[-1].end if self._in_flight else self.delivered
        epoch = cursors[0].epoch if cursors else 0
        self._in_flight.append(
            Tick(position, step, epoch, Mark(position + size, step + 1, cursors))
        )

    def deliver(self) -> None:
        self.delivered = self._in_flight.popleft().end

    def restart(self, cursors: tuple[Cursor, ...]) -> None:
        """The sources begin an epoch after the last batch that was admitted."""
        if self._in_flight:
            last = self._in_flight[-1]
            self._in_flight[-1] = last._replace(end=last.end._replace(cursors=cursors))
        else:
            self.delivered = self.delivered._replace(cursors=cursors)

    def tick_of(self, position: int) -> Tick | None:
        # A copy, since the planner's helper asks while the caller admits.
        ticks = list(self._in_flight)
        return next((tick for tick in ticks if tick.first <= position < tick.end.position), None)
