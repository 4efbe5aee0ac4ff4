"""How an iterator takes up its pipelines: fresh, restored, or after others have run them."""

from __future__ import annotations

import weakref
from typing import NamedTuple

from headrace._engine.checkpoints.stored import Counting
from headrace._engine.clock import Mark
from headrace._errors import ArgumentError
from headrace.plugin._count import Count
from headrace.plugin._lockstep import Fetched, Lane, Lockstep


class _Left(NamedTuple):
    """What an iterator leaves on one pipeline."""

    mark: Mark
    counting: Counting
    held: Fetched | Exception | None  # where it cannot be computed again


class Seat:
    """A pipeline's link to its iterator, for checkpoints and for the next iterator.

    It outlasts the iterator, and then lets go of the lane, which would keep the pipeline alive.
    """

    def __init__(self, iterator: object, count: Count, lane: Lane) -> None:
        assert lane.scheduler
        self._scheduler = lane.scheduler
        self._state: tuple[Count, Lane] | _Left = count, lane
        self._vacated_at: Mark | None = None
        weakref.finalize(iterator, self._vacate).atexit = False

    def _vacate(self) -> None:
        self._state, self._vacated_at = self._left(), self._scheduler.mark

    def _left(self) -> _Left:
        if isinstance(self._state, _Left):
            return self._state
        count, lane = self._state
        mark, rewinds = lane.standing()
        return _Left(mark, count.saved(rewinds), None if lane.seeks else lane.held)

    def __call__(self) -> tuple[Mark, Counting] | None:
        """What the pipeline's checkpoint describes, unless it has since run on its own."""
        if self._vacated_at not in (None, self._scheduler.mark):
            return None
        return self._left()[:2]

    def hand_over(self) -> _Left:
        left = self._left()
        if left.held is not None and not isinstance(self._state, _Left):
            self._state[1].held = None
        return left


def take_up(count: Count, lockstep: Lockstep) -> bool:
    """Set `count` and the pipelines to where a new iterator begins. Returns whether it resumes."""
    lanes = lockstep.lanes
    seats = [getattr(lane.pipe, "_standing", None) for lane in lanes]
    if all(isinstance(seat, Seat) for seat in seats):
        _follow(count, lockstep, [seat.hand_over() for seat in seats if seat])
        return True
    saved = [getattr(lane.pipe, "_restored", None) for lane in lanes]
    for row, (lane, one) in enumerate(zip(lanes, saved, strict=True)):
        if lane.seeks:  # a look at some batches with `run()` costs the epoch nothing
            lane.go_to(one.mark if one else Mark())
        elif one and one.mark != lane.standing()[0]:
            saved[row] = None
    if not any(saved):
        return False
    countings = [one.counting for one in saved if one]
    if len(countings) < len(saved) or not _in_step(countings):
        raise ArgumentError(
            "The pipelines of an iterator must all be restored, from checkpoints of one step. "
            "Give each its entry of iterator.checkpoints()."
        )
    count.resume(countings[0])
    rewinds = [bool(one and one.rewinds) for one in countings]
    lockstep.resume(rewinds, counted=count.epoch.steps is not None)
    return True


def _in_step(countings: list[Counting | None]) -> bool:
    return len({one and (one.rule, one.epoch, one.step) for one in countings}) == 1


def _follow(count: Count, lockstep: Lockstep, left: list[_Left]) -> None:
    """Begin the first epoch that the last iterator did not touch. A source just goes on."""
    if not _in_step([one.counting for one in left]):
        raise ArgumentError(
            "Other iterators have left these pipelines at different steps. Make new pipelines."
        )
    lanes, saved = lockstep.lanes, left[0].counting
    for lane, one in zip(lanes, left, strict=True):
        if lane.seeks:
            lane.go_to(one.mark)
        else:
            lane.hold(one.held, (one.mark, one.counting.rewinds))
    count.resume(saved)
    counted = count.epoch.steps is not None
    lockstep.resume([one.counting.rewinds and one.held is None for one in left], counted)
    if all(lane.seeks for lane in lanes):
        if saved.step or count.over:
            steps = count.steps_left
            for lane, (mark, _, _) in zip(lanes, left, strict=True):
                position = mark.position + steps * lane.pipe.max_batch_size
                lane.go_to(mark._replace(position=position, step=mark.step + steps))
            count.begin_epoch()
    elif count.over:
        lockstep.end_epoch(count.drops, counted)
        count.begin_epoch()
