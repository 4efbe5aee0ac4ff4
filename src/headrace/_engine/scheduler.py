"""Keeps several batches in flight, and hands them out in order.

Planning happens inside `next()`, in the caller's thread, because a thread of our own would have to
win the GIL from the training loop at every step. A helper thread steps in only for batches that
were still waiting for storage or a demanded value when the caller left.
"""

from __future__ import annotations

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from headrace import _native
from headrace._engine.bad_samples import Ledger
from headrace._engine.clock import Mark, Pace, Tick
from headrace._engine.explain import Stage
from headrace._engine.iteration import SIGNAL_CHECK_SECONDS, Iteration, Setup
from headrace._engine.meter import PythonTime, Timed
from headrace._engine.profile import Profile
from headrace._engine.sources import Cursor, Drawn, Feeder
from headrace._engine.workers import Workers
from headrace._errors import CLOSED, ArgumentError, DataError, Error
from headrace._graph.nodes import Edge
from headrace._readers.order import Ordering, Reader
from headrace._tape.batch import Array, Batch, from_data

_WORK_AHEAD_NS = 15e6  # outlasts three of the GIL's 5 ms turns
_BYTES_AHEAD_PER_THREAD = 48 << 20
_MOST_AHEAD = 32
_AHEAD_ON_GPU = 3  # one with the workers, one being copied, and one in the kernels
_SAMPLES_READ_AHEAD = 128


class Scheduler:
    def __init__(self, setup: Setup, depth: int, workers: Workers, ledger: Ledger) -> None:
        self.ledger = ledger
        # For each position of the last batch, whether it has a row; None if no sample was bad.
        self.kept: Array | None = None
        self.read_at = _native.count_from(0, 0)  # the readers' position for each of its rows
        self.setup = setup
        self.program = program = setup.program
        self.backend = backend = setup.backend
        self._meter = setup.meter
        self.feeders = [
            Feeder(node, program.batch_size, backend, workers.remote(node))
            for node in program.sources
        ]
        # For the next batch, so that it outlasts a Ctrl-C. None is the end of an epoch.
        self._drawn: list[list[Drawn] | Exception | None] = []
        self._runtime = backend.runtime
        self._depth = depth
        self._window = depth  # the batches being computed, with the one that the caller waits for
        self._batch_ns = 0.0
        # Users' sources run exactly `depth` batches early, and readers keep in step with them.
        early = max(2, math.ceil(_SAMPLES_READ_AHEAD / program.batch_size))
        self._read_ahead = min(early, _MOST_AHEAD) if program.readers and not self.feeders else 0
        self._queue: deque[Iteration] = deque()
        # After the last batch that was handed over, and after the last that was admitted.
        self.mark = self._admitted = Mark(cursors=self._cursors())
        self.pace: Pace | None = None
        self._ended = False  # a source stopped; the epoch ends when the queue is empty
        self._stages: list[Stage] | None = None
        self.closed = False

        self._caller = threading.RLock()  # held throughout a call, while users' code runs too
        self._planner = threading.Lock()  # held while iterations change
        self._helper: threading.Thread | None = None
        self._help_wanted = threading.Event()

    def dry_run(self) -> Iteration:
        """Run the operators on no samples, for their types and their checks."""
        nothing = _native.count_from(0, 0)
        values = {}
        for feeder in self.feeders:
            for index, output in enumerate(feeder.spec.outputs):
                ndim = len(output.layout) if output.layout else output.ndim
                if output.dtype is not None and ndim is not None and (output.layout or ndim < 2):
                    shape, layout = (nothing,) * ndim, output.layout or ""
                    batch = Batch(None, (), output.dtype, shape, layout, nothing, data=[])
                    values[feeder.node, index] = batch
        iteration = Iteration(self.setup, nothing, values)
        with np.errstate(all="ignore"):
            iteration.advance()
            while iteration.waits():
                iteration.advance()
        if iteration.error:
            raise iteration.error
        if iteration.outputs:
            self._stages = iteration.stages
        self._meter.reset()
        return iteration

    def next(self, before_draw: Callable[[], None] | None) -> list[Batch]:
        """The next batch's outputs, or its error. There are none if all its samples are skipped."""
        entered = _native.now_ns()
        with self._caller, Timed(self._meter, "run"):
            if self.ledger.stopped:
                raise Error(self.ledger.stopped)
            self._help_wanted.clear()
            self._admit(before_draw, needed_now=True)
            if not self._queue:
                raise StopIteration
            head = self._queue[0]
            self._work_until(head, lambda: head.finished)
            with self._planner:
                self._queue.popleft()
                self.mark = head.tick.end
            self._runtime.tick()
            self._adapt(head)
            self._call_for_help()
            self._meter.delivered(head.size, entered)
            self._deliver(head)
        error, head.error = head.error, None
        if error is None:
            return head.outputs
        try:
            raise error
        finally:
            del error  # its traceback holds this frame

    def _deliver(self, head: Iteration) -> None:
        recovery = head.recovery
        self.kept = recovery.kept if recovery else None
        if recovery:
            self.read_at = recovery.reads_at(head.first + np.flatnonzero(recovery.kept))
        else:
            self.read_at = _native.count_from(head.first + head.tick.start.shift, head.size)
        if head.lenient:
            faults = sorted(recovery.faults, key=lambda fault: fault.row) if recovery else ()
            self.ledger.note(faults, head.first, head.size, bool(head.outputs), self._data_size)
            if self.ledger.stopped:
                raise Error(self.ledger.stopped)

    def _data_size(self) -> int:
        readers = (call for call in self.program.readers if call.state)
        return max((call.state[0].meta["epoch_size"] for call in readers), default=0)

    def schedule(self, before_draw: Callable[[], None] | None) -> None:
        """Start as many batches as there is room and data for."""
        with self._caller:
            self._admit(before_draw, needed_now=False)
            self._advance()
            self._call_for_help()

    def stages(self, before_draw: Callable[[], None] | None) -> list[Stage]:
        """The plan. Where the types depend on a source's data, this starts the first batches."""
        with self._caller:
            if self._stages is None:
                self._admit(before_draw, needed_now=False)
                for iteration in list(self._queue)[:1]:
                    self._work_until(iteration, lambda: not self._parked())
        if self._stages is None:
            raise Error(
                "The plan depends on the types of the external data, and no batch has been planned "
                "yet. Feed one, or give fn.external_source its `dtype` and `layout`."
            )
        return self._stages

    def readers(self) -> dict[str, Reader]:
        """By name, or else by label."""
        calls = self.program.readers
        if not all(call.state for call in calls):  # a lazy one finds its data when it first runs
            with self._caller, self._planner:
                first = _native.count_from(0, 1)
                trial = Iteration(self.setup, first, {})
                trial.advance(readers_only=True)
                if trial.error:
                    raise trial.error
        return {call.node.name or call.node.label: call.state[0] for call in calls}

    def ordered_readers(self) -> list[Reader]:
        self.readers()
        return [call.state[0] for call in self.program.readers]

    def start_at(self, mark: Mark, pace: Pace | None) -> None:
        """Before the first batch."""
        self.pace = pace
        self.mark = self._admitted = self._aligned(mark)
        for feeder, cursor in zip(self.feeders, mark.cursors, strict=True):
            feeder.at = cursor

    def seek(self, mark: Mark, orders: Sequence[Ordering] | None = None) -> None:
        """Drop the batches in flight and go on from `mark`, with an order for each reader."""
        readers = self.ordered_readers()
        with self._caller, self._planner:
            self._queue.clear()
            self._drawn, self._ended = [], False
            for reader, order in zip(readers, orders or (), strict=orders is not None):
                reader.reorder(order, mark.position + mark.shift)
            for feeder in self.feeders:
                feeder.rewind()
            self.start_at(mark, self.pace)

    def _aligned(self, mark: Mark) -> Mark:
        return self.pace.aligned(mark, self.program.readers[0].state[0]) if self.pace else mark

    def _cursors(self) -> tuple[Cursor, ...]:
        return tuple([feeder.at for feeder in self.feeders])

    def profile(self, reset: bool) -> Profile:
        with self._caller, self._planner:
            self._meter.sort()
            profile = Profile(self._meter, self.backend)
            if reset:
                self._meter.reset()
        return profile

    @property
    def empty(self) -> bool:
        return not self._queue

    @property
    def ready(self) -> int:
        """The batches that are computed and not yet handed over."""
        with self._planner:
            return sum(iteration.finished for iteration in self._queue)

    def reset(self) -> None:
        with self._caller:
            if self._ended:
                self._ended = False
                for feeder in self.feeders:
                    feeder.restart()
                self._admitted = end = self._admitted._replace(cursors=self._cursors())
                if self._queue:
                    self._queue[-1].tick = Tick(self._queue[-1].tick.start, end)
                else:
                    self.mark = end

    def close(self) -> None:
        """May be called from any thread, by the garbage collector too, so it takes no lock."""
        if self.closed or self._runtime.forked:
            return
        self.closed = True
        self._help_wanted.set()
        self._runtime.signal()
        helper = self._helper  # which may be about to start
        if helper and helper.is_alive() and helper is not threading.current_thread():
            helper.join(timeout=5)
        self.backend.close()
        self._queue = deque()
        self._meter.tasks.clear()

    def check_usable(self) -> None:
        if self._runtime.forked:
            raise Error(
                "This pipeline was built before the process forked, and its threads stayed with "
                "the parent. Build it in the process that uses it."
            )
        if self.closed:
            raise Error(CLOSED)

    def _admit(self, before_draw: Callable[[], None] | None, needed_now: bool) -> None:
        while len(self._queue) < self._window + self._read_ahead and not self._ended:
            try:
                if before_draw:
                    before_draw()
            except StopIteration:
                self._ended = True
                return
            if self.feeders and not self._fed(needed_now and not self._queue):
                return
            if iteration := self._draw():
                with self._planner:
                    self._queue.append(iteration)
                if self.feeders:  # the workers start while the next batch is drawn
                    self._advance()

    def _fed(self, needed_now: bool) -> bool:
        """Whether every source has data for another batch. If it is needed now, that must be so."""
        may_repeat = needed_now or any(feeder.has_news for feeder in self.feeders)
        for feeder in self.feeders:
            while not feeder.ready(may_repeat):
                if not needed_now:
                    return False
                if not feeder.spec.blocking:
                    raise ArgumentError(
                        f"{feeder.node.label}: it has no data for this batch. Call "
                        f"pipe.feed_input({feeder.node.name or 'node'!r}, data) first, or give it "
                        "a `source`."
                    )
                feeder.arrival.wait(SIGNAL_CHECK_SECONDS)
                feeder.arrival.clear()
                self.check_usable()
        return True

    def _draw(self) -> Iteration | None:
        # All sources are drawn whatever one of them raises, so that they stay in step.
        for feeder in self.feeders[len(self._drawn) :]:
            try:
                with Timed(self._meter, feeder.node.label, self._meter.drawing):
                    self._drawn.append(feeder.draw())
            except StopIteration:
                self._drawn.append(None)
            except Exception as raised:
                self._drawn.append(raised)
        drawn: dict[Edge, Drawn] = {}
        error: Exception | None = None
        results, self._drawn = self._drawn, []
        for feeder, result in zip(self.feeders, results, strict=True):
            if result is None:
                self._ended = True
                return None
            if isinstance(result, Exception):
                error = error or result
            else:
                drawn |= {(feeder.node, index): one for index, one in enumerate(result)}
        sizes = {len(one.data): node.label for (node, _), one in drawn.items()}
        if len(sizes) > 1 and not error:
            told = ", and ".join(f"{size} from {label}" for size, label in sizes.items())
            error = DataError(f"All inputs of a batch need as many samples, but there are {told}.")

        start, size = self._admitted, min(sizes, default=self.program.batch_size)
        positions = _native.count_from(start.position, size)
        end = Mark(start.position + size, start.step + 1, self._cursors(), start.shift)
        self._admitted = self._aligned(end)
        values = {edge: from_data(one.data, positions, one.layout) for edge, one in drawn.items()}
        lenders = {f.node for f in self.feeders if f.lends}
        borrowed = [batch for (node, _), batch in values.items() if node in lenders]
        for (node, _), batch in values.items():
            batch.origin = node
        iteration = Iteration(self.setup, positions, values, borrowed)
        iteration.tick = Tick(start, self._admitted)
        if error:
            iteration.fail(error)
        return iteration

    def _advance(self) -> None:
        with self._planner, PythonTime(self._meter), np.errstate(all="ignore"):
            behind: set[object] = set()
            for place, iteration in enumerate(self._queue):
                if not self.closed:
                    iteration.advance(place >= self._window, behind)
                if self._stages is None and iteration.outputs:
                    self._stages = iteration.stages

    def _work_until(self, head: Iteration, reached: Callable[[], bool]) -> None:
        while True:
            seen = self._runtime.events
            self._advance()
            self.check_usable()
            if reached():
                return
            with Timed(self._meter, head.cause_of_wait(), self._meter.waits):
                self._runtime.wait(seen, SIGNAL_CHECK_SECONDS)
                # With the window all planned, news of reads can wait.
                if (job := head.computation) and not self._parked(self._window):
                    self._wait_for(job.task)

    def _wait_for(self, task: _native.Job) -> None:
        seen = self._runtime.events
        while not (task.done or self.closed):
            self._runtime.wait(seen, SIGNAL_CHECK_SECONDS)
            seen = self._runtime.events

    def _parked(self, count: int = 0) -> bool:
        """Whether a batch that should be with the workers still needs planning."""
        first = list(self._queue)[: count or self._window - 1 or 1]
        return not all(iteration.planned for iteration in first)

    def _adapt(self, last: Iteration) -> None:
        """Quick batches go deeper than `prefetch_queue_depth`, or the workers would run dry."""
        if self.feeders or self._depth == 1 or not last.busy_ns or not last.outputs:
            return
        threads = self.backend.threads
        wall_ns = last.busy_ns / threads
        self._batch_ns += (wall_ns - self._batch_ns) / 4 if self._batch_ns else wall_ns
        size = sum(len(batch) * batch.largest_bytes() for batch in last.outputs)
        affordable = threads * _BYTES_AHEAD_PER_THREAD // max(size, 1)
        if self.backend.place:
            affordable = max(affordable, _AHEAD_ON_GPU)
        wanted = _WORK_AHEAD_NS / self._batch_ns
        # A window that wavered would keep mapping and clearing whole batches of memory.
        ahead = self._window - 1 if 0.5 < wanted / (self._window - 1) < 1.5 else round(wanted)
        self._window = max(self._depth, 1 + min(ahead, affordable, _MOST_AHEAD))

    def _call_for_help(self) -> None:
        if self._window > 1 and self._parked():
            self._help_wanted.set()
            if self._helper is None:
                self._helper = threading.Thread(
                    target=self._help, name="headrace-plan", daemon=True
                )
                with contextlib.suppress(RuntimeError):  # with no thread, the caller plans alone
                    self._helper.start()

    def _help(self) -> None:
        while self._help_wanted.wait() and not self.closed:
            seen = self._runtime.events
            self._advance()
            if not self._parked():
                self._help_wanted.clear()
                if self._parked() or self.closed:  # the caller came and went in between
                    self._help_wanted.set()
            elif not self.closed:
                self._runtime.wait(seen, 1.0)
