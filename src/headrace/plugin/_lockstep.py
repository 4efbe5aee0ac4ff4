"""Runs several pipelines so that none gets ahead, whatever one of them raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace._engine.clock import Mark
from headrace._errors import ClusterError, DataError

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace._engine.scheduler import Scheduler
    from headrace._tape.batch import Array


class Fetched(NamedTuple):
    """One of a pipeline's batches."""

    outputs: Sequence[Any]  # none if all its samples were skipped
    kept: Array | None = None  # for each slot, whether it has a row
    read_at: Array | None = None  # the readers' position for each row

    def rows(self, begin: int, end: int) -> slice:
        """Those of the slots [begin, end)."""
        if self.kept is None:
            return slice(begin, end)
        return slice(int(self.kept[:begin].sum()), int(self.kept[:end].sum()))


class Lane:
    """One pipeline, and the batch that it has given but the user has not yet received."""

    def __init__(self, pipe: Pipeline) -> None:
        self.pipe = pipe
        self.held: Fetched | Exception | None = None
        self.ended = False
        self.rewind_due = False
        self.scheduler: Scheduler | None = getattr(pipe, "_scheduler", None)
        # Users' sources run once for each batch, so a pipeline that has one cannot go back.
        self.seeks = self.scheduler is not None and not self.scheduler.feeders
        self._lenient = getattr(pipe, "on_error", "raise") != "raise"
        self._mark = self.scheduler.mark if self.scheduler else Mark()  # after the last fetch
        self._before = self._mark, False  # the held batch

    def standing(self) -> tuple[Mark, bool]:
        """The pipeline's mark and `rewind_due`, as if it held no batch."""
        if self.held is not None:
            return self._before
        mark = self.scheduler.mark if self.scheduler and not self.seeks else self._mark
        return mark, self.rewind_due

    def hold(self, held: Fetched | Exception | None, before: tuple[Mark, bool]) -> None:
        self.held, self._before = held, before

    def go_to(self, mark: Mark) -> None:
        self._mark = mark
        self.reclaim()

    def reclaim(self) -> None:
        """Undo what a `run()`, another iterator or a Loader has done to the pipeline since."""
        scheduler = self.scheduler
        if not (scheduler and self.seeks) or scheduler.mark is self._mark:
            return
        readers = scheduler.ordered_readers()
        if any(reader.ordering.imposed for reader in readers):
            scheduler.seek(Mark(), [reader.as_declared for reader in readers])
        if scheduler.mark != self._mark:
            scheduler.seek(self._mark)
        self._mark = scheduler.mark

    def fetch(self) -> None:
        while self.held is None and not self.ended:
            self.reclaim()
            self._before = self.standing()
            try:
                self.held = self._run()
            except StopIteration:
                if self.rewind_due:
                    self.rewind_due = False
                    self.pipe.reset()
                else:
                    self.ended = True
            except ClusterError:
                raise
            except Exception as error:
                # An error costs the pipeline one batch, so it takes that batch's place.
                self.held = error
            if self.scheduler:
                self._mark = self.scheduler.mark

    def _run(self) -> Fetched:
        # A batch whose samples were all skipped still counts toward the epoch.
        outputs = self.pipe._step() if self._lenient else self.pipe.run()
        if self.scheduler is None:
            return Fetched(outputs)
        return Fetched(outputs, self.scheduler.kept, self.scheduler.read_at)


class Lockstep:
    """A step is fetched, then taken. An interrupted fetch resumes with nothing lost."""

    def __init__(self, pipes: Sequence[Pipeline]) -> None:
        self.lanes = [Lane(pipe) for pipe in pipes]
        self._counted = True

    def resume(self, rewinds: Sequence[bool], counted: bool) -> None:
        self._counted = counted
        for lane, rewind_due in zip(self.lanes, rewinds, strict=True):
            lane.rewind_due = rewind_due

    def fetch(self) -> bool:
        """Hold a batch of every pipeline. Return False if a source has ended."""
        for lane in self.lanes:
            lane.fetch()
            if not self._counted:
                lane.rewind_due = False
        return not any(lane.ended for lane in self.lanes)

    def take(self) -> list[Fetched]:
        """Hand over the fetched step, or raise its first error in its place."""
        batches: list[Fetched] = []
        errors: list[Exception] = []
        for lane in self.lanes:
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
        for lane in self.lanes:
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
            for lane in self.lanes:
                lane.held = None
        self._counted = counted
        for lane in self.lanes:
            if lane.ended:
                lane.pipe.reset()
            lane.rewind_due, lane.ended = not lane.ended, False
