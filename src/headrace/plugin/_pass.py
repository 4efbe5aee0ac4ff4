"""One loop over a Loader. It keeps its own place, so nothing else that runs can disturb it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from headrace._caller import warn
from headrace._errors import ClusterError, Error
from headrace.plugin._driver import Course, Driver
from headrace.plugin._lockstep import Fetched
from headrace.plugin._outputs import EVERY_ROW
from headrace.plugin._place import Place
from headrace.plugin._plan import Leg, Plan, Setting

if TYPE_CHECKING:
    from headrace._tape.batch import Array

_NO_INDICES = np.empty(0, np.int64)


class Step(NamedTuple):
    """Some rows of one of the pipeline's batches."""

    outputs: Sequence[Any]
    rows: slice
    indices: Array  # of their samples


class Pass:
    def __init__(
        self, driver: Driver, course: Course, setting: Setting, start: Place, step: int
    ) -> None:
        """It begins after `step` steps with `setting`, which follow `start`."""
        self.course = course
        self.ended = False
        self._driver = driver
        self._setting = setting
        self._start = start
        self._step = step
        self._halved: Fetched | None = None  # a batch whose second half is the last step
        self._last: Sequence[Any] = ()  # for the types and shapes of an empty step

    @property
    def place(self) -> Place:
        place = self._start
        if self._step:
            place = place._replace(legs=(*place.legs, Leg(self._setting, self._step)))
        return place.following() if self.ended else place

    def step(self) -> Step:
        plan = self.course.plan
        if self.ended or (plan and self._step == plan.steps):
            self.ended, self._last = True, ()
            raise StopIteration
        return self._counted_step(plan) if plan else self._open_step()

    def _fetch(self, index: int) -> Fetched:
        """An error counts as a step, and an interrupt does not."""
        try:
            fetched = self._driver.fetch(self.course, index)
        except (StopIteration, ClusterError):
            raise
        except Exception:
            self._step += 1
            raise
        self._step += 1
        return fetched

    def _open_step(self) -> Step:
        try:
            while not (outputs := self._fetch(self._step).outputs):
                pass
        except StopIteration:
            self.ended = True
            if not self._step:
                raise Error(
                    f"The external source gave no batch in epoch {self.course.epoch}. If it is an "
                    "iterator, it is used up: give a list, or a generator function."
                ) from None
            raise
        return Step(outputs, EVERY_ROW, _NO_INDICES)

    def _counted_step(self, plan: Plan) -> Step:
        rank, batch = self.course.rank, self._setting.batch
        begin, end = plan.given(rank, self._step), plan.given(rank, self._step + 1)
        if begin == end:
            self._step += 1
            return self._empty_step(
                "it has no sample left for a step that other ranks make. drop_last=True"
            )
        index, slot = divmod(begin, batch)
        if self._halved:
            fetched, self._halved = self._halved, None
            self._step += 1
        else:
            fetched = self._fetch(index)
            if end % batch and self._step < plan.steps:
                self._halved = fetched
        rows = fetched.rows(slot, slot + end - begin)
        self._last = fetched.outputs or self._last
        if rows.start == rows.stop or not fetched.outputs:
            return self._empty_step('all samples of a step were skipped. on_error="replace"')
        assert self._driver.leader
        assert fetched.read_at is not None
        return Step(fetched.outputs, rows, self._driver.leader.indices_at(fetched.read_at[rows]))

    def _empty_step(self, cause: str) -> Step:
        self._last = self._last or self._driver.any_outputs(self.course)
        warn(
            f"The Loader of rank {self.course.rank} gives a batch of no samples, to keep the "
            f"number of steps: {cause} avoids that."
        )
        return Step(self._last, slice(0), _NO_INDICES)
