"""Runs several pipelines so that none gets ahead, whatever one of them raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headrace._errors import DataError

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace._engine.clock import Mark


class _Lane:
    """One pipeline, and the batch that it has given but the user has not yet received."""

    def __init__(self, pipe: Pipeline) -> None:
        self.pipe = pipe
        self.held: Sequence[Any] | Exception | None = None
        self.ended = False
        self.rewind_due = False
        self.lenient = getattr(pipe, "on_error", "raise") != "raise"
        self._before: tuple[Mark | None, bool] = None, False  # the held batch

    def standing(self) -> tuple[Mark | None, bool]:
        """The pipeline's mark and `rewind_due`, as if it held no batch."""
        if self.held is not None:
            return self._before
        scheduler = getattr(self.pipe, "_scheduler", None)
        return scheduler.mark if scheduler else None, self.rewind_due

    def fetch(self) -> None:
        while self.held is None and not self.ended:
            self._before = self.standing()
            try:
                # A batch whose samples were all skipped still counts toward the epoch.
                self.held = self.pipe._step() if self.lenient else self.pipe.run()
            except StopIteration:
                if self.rewind_due:
                    self.rewind_due = False
                    self.pipe.reset()
                else:
                    self.ended = True
            except Exception as error:
                # An error costs the pipeline one batch, so it takes that batch's place.
                self.held = error


class Lockstep:
    """A step is fetched, then taken. An interrupted fetch resumes with nothing lost."""

    def __init__(self, pipes: Sequence[Pipeline]) -> None:
        self._lanes = [_Lane(pipe) for pipe in pipes]
        self._counted = True

    def standing(self, row: int) -> tuple[Mark | None, bool]:
        return self._lanes[row].standing()

    def resume(self, rewinds: Sequence[bool], counted: bool) -> None:
        self._counted = counted
        for lane, rewind_due in zip(self._lanes, rewinds, strict=True):
            lane.rewind_due = rewind_due

    def fetch(self) -> bool:
        """Hold a batch of every pipeline. Return False if a source has ended."""
        for lane in self._lanes:
            lane.fetch()
            if not self._counted:
                lane.rewind_due = False
        return not any(lane.ended for lane in self._lanes)

    def take(self) -> list[Sequence[Any]]:
        """Hand over the fetched step, or raise its first error in its place."""
        batches: list[Sequence[Any]] = []
        errors: list[Exception] = []
        for lane in self._lanes:
            if isinstance(lane.held, Exception):
                errors.append(lane.held)
            elif lane.held is not None:
                batches.append(lane.held)
            lane.held = None
        if not errors:
            return batches
        for other in errors[1:]:
            errors[0].add_note(f"In the same step, another pipeline failed: {other}")
        try:
            raise errors[0]
        finally:
            # The traceback holds this frame; a cycle would keep the batches out of their pool.
            errors.clear()

    def raise_unless_bad_data(self) -> None:
        """Raise now what is wrong with a program. A bad sample waits for its batch's turn."""
        for lane in self._lanes:
            if isinstance(lane.held, Exception) and not isinstance(lane.held, DataError):
                raise lane.held

    def end_epoch(self, drop_step: bool, counted: bool) -> None:
        """Restart the sources that have ended, and let each of the others end once unnoticed.

        An epoch that is counted stops just short of its source's end. Restarting only when the
        end arrives keeps the result independent of how far a pipeline has prefetched. Where epochs
        are not counted, an end passes unnoticed only if it comes before any batch.
        """
        if drop_step:
            # Its errors go with it, since nobody asked for its samples.
            self.fetch()
            for lane in self._lanes:
                lane.held = None
        self._counted = counted
        for lane in self._lanes:
            if lane.ended:
                lane.pipe.reset()
            lane.rewind_due, lane.ended = not lane.ended, False
