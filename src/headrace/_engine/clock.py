"""Where a pipeline's stream stands before and after each batch."""

from __future__ import annotations

from typing import NamedTuple

from headrace._engine.sources import Cursor
from headrace._readers.order import Reader


class Mark(NamedTuple):
    """A point between two batches."""

    position: int = 0
    step: int = 0
    cursors: tuple[Cursor, ...] = ()  # of the external sources
    shift: int = 0  # how far the readers are ahead of `position`; see `Pace`


class Pace(NamedTuple):
    """Where padded epochs begin in the run that was resumed with another batch size.

    Random draws follow the position, and padding takes up positions. So each epoch goes back or
    on to the position that it had there, while the readers count straight through.
    """

    epoch: int
    position: int
    length: int  # of that epoch and all later ones

    def aligned(self, mark: Mark, reader: Reader) -> Mark:
        reads_at = mark.position + mark.shift
        at = reader.progress_at(reads_at)
        if at.count or at.epoch < self.epoch:
            return mark
        position = self.position + (at.epoch - self.epoch) * self.length
        return mark._replace(position=position, shift=reads_at - position)


class Tick(NamedTuple):
    """One batch."""

    start: Mark
    end: Mark
