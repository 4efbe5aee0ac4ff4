"""Runs several pipelines so that none gets ahead, whatever one of them raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headrace._errors import DataError

if TYPE_CHECKING:
    from headrace import Pipeline


class _Lane:
    """One pipeline, and the batch that it has given but the user has not yet received."""

    def __init__(self, pipe: Pipeline) -> None:
        self.pipe = pipe
        self.held: Sequence[Any] | DataError | None = None
        self.ended = False
        self.rewind_due = False

    def fetch(self) -> None:
        while self.held is None and not self.ended:
            try:
                self.held = self.pipe.run()
            except DataError as error:
                self.held = error
            except StopIteration:
                if self.rewind_due:
                    self.rewind_due = False
                    self.pipe.reset()
                else:
                    self.ended = True


class Lockstep:
    """A step is fetched, then taken. An interrupted fetch resumes with nothing lost."""

    def __init__(self, pipes: Sequence[Pipeline]) -> None:
        self._lanes = [_Lane(pipe) for pipe in pipes]
        self._at_once_only = False

    def fetch(self) -> bool:
        """Hold a batch of every pipeline. Return False if a source has ended."""
        for lane in self._lanes:
            lane.fetch()
            if self._at_once_only:
                lane.rewind_due = False
        return not any(lane.ended for lane in self._lanes)

    def take(self) -> list[Sequence[Any]]:
        """Hand over the fetched step, or raise its first error in its place."""
        batches: list[Sequence[Any]] = []
        errors: list[DataError] = []
        for lane in self._lanes:
            if isinstance(lane.held, DataError):
                errors.append(lane.held)
            elif lane.held is not None:
                batches.append(lane.held)
            lane.held = None
        if not errors:
            return batches
        for other in errors[1:]:
            errors[0].add_note(f"In the same step, another pipeline failed: {other}")
        raise errors[0]

    def discard(self) -> None:
        """Pass over one step. Its errors go with it, since nobody asked for its samples."""
        self.fetch()
        for lane in self._lanes:
            lane.held = None

    def rewind(self, at_once_only: bool) -> None:
        """Restart the sources that have ended, and let each of the others end once unnoticed.

        An epoch that is counted stops just short of its source's end. Restarting only when the
        end arrives keeps the result independent of how far a pipeline has prefetched. With
        `at_once_only`, an end passes unnoticed only if it comes before any batch.
        """
        self._at_once_only = at_once_only
        for lane in self._lanes:
            if lane.ended:
                lane.pipe.reset()
            lane.rewind_due, lane.ended = not lane.ended, False
