"""The engine's scheduler, with the planning and computing of each batch done elsewhere.

Positions, external sources, checkpoints and the count of bad samples stay here, as they are for a
local pipeline. So a worker holds nothing that the driver cannot give to another.
"""

from __future__ import annotations

import functools
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headrace._caller import warn
from headrace._engine import advice
from headrace._engine.bad_samples import Ledger
from headrace._engine.clock import Mark
from headrace._engine.iteration import SIGNAL_CHECK_SECONDS, Iteration, Setup
from headrace._engine.meter import PythonTime, Timed
from headrace._engine.profile import Profile
from headrace._engine.recovery import Recovery
from headrace._engine.scheduler import Scheduler
from headrace._engine.workers import Workers
from headrace._errors import ClusterError, Error
from headrace._readers.order import Ordering
from headrace._tape.batch import Batch
from headrace.cluster._messages import Question, Result, Ticket, pack, size_of
from headrace.cluster._pool import BATCHES_A_WORKER, MOST_LOSSES, Errand, Pool, Terms
from headrace.cluster._recipe import data_of, recipe_of
from headrace.cluster._turns import Turn, drawn_edges, stays

_PATIENCE_SECONDS = 30  # without a worker, before a warning
_NAMED = 5  # of a batch's files
_NO_ROOM = (
    "Each needs free CPUs (`threads_per_worker`) and whatever `ray_options` asks for; `ray status` "
    "shows what is free. Close pipelines that you no longer use, add nodes, or share CPUs with "
    'ray_options={"num_cpus": 0.5}.'
)
_NOTHING_LOST = "No batch is lost, and a checkpoint can still be taken."


@dataclass(eq=False)
class _Flight:
    """A batch that is away. `batch` is never planned here, only filled in."""

    batch: Iteration
    errand: Errand | None = None  # until it is back
    result: Result | None = None  # without its parcels
    asked: tuple[Question, list[Batch]] | None = None
    turn: Turn | None = None
    in_line: bool = False  # it may yet ask, so later batches must wait


class RayScheduler(Scheduler):
    def __init__(
        self, setup: Setup, depth: int, workers: Workers, ledger: Ledger, count: int, terms: Terms
    ) -> None:
        super().__init__(setup, depth, workers, ledger)
        self._recipe = recipe_of(setup)
        self.pool = Pool(count, terms)
        self._terms = terms
        self._read_ahead = 0
        self._window = min(depth, 2)  # until the size of a batch is known
        self._issued = 0
        self._batch_bytes = 1
        self._flights: dict[Iteration, _Flight] = {}
        self._asks = any(stays(call.operator) for call in self.program.calls)
        self._line: deque[_Flight] = deque()  # for their turns, in order
        self._asking: deque[_Flight] = deque()  # whose questions have just come
        self._warned: set[str] = set()

    def start_workers(self) -> None:
        if not self.pool.started:
            data = list(map(data_of, self.ordered_readers()))
            self.pool.start(self._recipe, data, self._terms.threads)

    def _draw(self) -> Iteration | None:
        self.start_workers()
        if (batch := super()._draw()) is None:
            return None
        number, self._issued = self._issued, self._issued + 1
        if batch.error:
            return batch
        values = [batch.values[edge] for edge in drawn_edges(self.program)]
        drawn = pack(values, copy=any(feeder.lends for feeder in self.feeders))
        batch.values, batch._drawn, batch._borrowed = {}, {}, ()
        readers = [call.state[0] for call in self.program.readers]
        orders = tuple([(reader.ordering, reader.origin) for reader in readers])
        self._flights[batch] = flight = _Flight(batch, in_line=self._asks)
        ticket = Ticket(number, 0, batch.tick.start, batch.size, orders, drawn)
        flight.errand = Errand(ticket, functools.partial(self._arrive, flight))
        if self._asks:
            self._line.append(flight)
        self.pool.submit(flight.errand)
        return batch

    def _arrive(self, flight: _Flight, reply: Result | Question | str) -> None:
        """Copying is most of the driver's work, so it is spread over its threads."""

        def take(_: int) -> None:
            try:
                self._take(flight, reply)
            except Exception as error:
                self._fail(flight, error)

        self.backend.map(take, 1, False, False)

    def _take(self, flight: _Flight, reply: Result | Question | str) -> None:
        batch, errand = flight.batch, flight.errand
        assert errand
        if isinstance(reply, str):
            raise self._deadly(batch, reply)
        ticket = errand.ticket
        held = [*ticket.drawn, *(x for one in ticket.answers for x in one.parcels), *reply.parcels]
        self._batch_bytes = max(self._batch_bytes, size_of(held))
        batches = [parcel.unpack(self.backend.empty) for parcel in reply.parcels]
        if isinstance(reply, Question):
            flight.asked = reply._replace(parcels=[]), batches
            self._asking.append(flight)
            return
        flight.result = reply._replace(parcels=[], error=None)
        if reply.stages and self._stages is None:
            self._stages = reply.stages
        if reply.error:
            self._fail(flight, reply.error)
            return
        if reply.recovered:
            batch.recovery = recovery = Recovery(self.program, False, batch.tick.start, batch.size)
            recovery.faults, kept, reads_at = reply.recovered
            recovery.kept, recovery._reads_at = kept.copy(), reads_at.copy()
        flight.errand, batch.outputs = None, batches
        batch.planned = True

    def _fail(self, flight: _Flight, error: BaseException) -> None:
        flight.errand = None
        flight.batch.fail(error)

    def _deadly(self, batch: Iteration, cause: str) -> Error:
        start, files = batch.tick.start, ""
        for call in self.program.readers[:1]:
            reader = call.state[0]
            indices = reader.indices_at(start.position + start.shift + np.arange(batch.size))
            names = [reader.data.name(index) for index in indices[:_NAMED].tolist()]
            more = f" and {batch.size - _NAMED} more" * (batch.size > _NAMED)
            files = f" It has {', '.join(names)}{more}."
        return Error(
            f"{MOST_LOSSES} workers in a row were lost while they had batch {start.step}.{files}\n"
            f"The last: {cause}\nIt may take too much memory or time, or crash an operator; a "
            "local run will show. This batch is lost; the pipeline goes on with the next."
        )

    def _advance(self) -> None:
        """Run the operators that stay here, for one batch after the other."""
        with self._planner, PythonTime(self._meter), np.errstate(all="ignore"):
            while self._asking:
                flight = self._asking.popleft()
                if not flight.in_line and flight.batch in self._flights:  # after bad samples
                    flight.in_line = True
                    self._line.appendleft(flight)
            while self._line and not self.closed and self._is_through(self._line[0]):
                self._line.popleft().in_line = False

    def _is_through(self, flight: _Flight) -> bool:
        if flight.asked is None or flight.errand is None:
            return flight.batch.finished
        question, inputs = flight.asked
        turn = flight.turn = flight.turn or Turn(self.setup, flight.batch, question, inputs)
        turn.advance()
        if not turn.finished:
            return False
        flight.asked = flight.turn = None
        if turn.error:
            self._fail(flight, turn.error)
            self._runtime.signal()
            return True
        errand = flight.errand
        errand.ticket = errand.ticket._replace(answers=(*errand.ticket.answers, turn.answer()))
        self.pool.submit(errand)
        return question.last

    def _parked(self, count: int = 0) -> bool:
        return bool(self._line)

    def _work_until(self, head: Iteration, reached: Callable[[], bool]) -> None:
        pool, staffed = self.pool, time.monotonic()
        while True:
            seen = self._runtime.events
            self._advance()
            self.check_usable()
            while pool.ready and pool.notices:
                self._warn(pool.notices.popleft())
            if head.finished:
                return
            if trouble := pool.trouble():
                pool.notices.clear()
                pool.try_again()
                raise ClusterError(f"{trouble}\n{_NOTHING_LOST}")
            if pool.ready:
                staffed = time.monotonic()
            elif (waited := time.monotonic() - staffed) > self._terms.timeout:
                raise ClusterError(
                    f"No worker has started within the `timeout` of {self._terms.timeout:g} "
                    f"seconds. {_NO_ROOM}\n{_NOTHING_LOST}"
                )
            elif waited > _PATIENCE_SECONDS:
                self._warn(f"RayPipeline is still waiting for its first worker. {_NO_ROOM}")
            running = self._line and self._line[0].turn
            with Timed(
                self._meter, advice.FUNCTIONS if running else advice.WORKERS, self._meter.waits
            ):
                self._runtime.wait(seen, SIGNAL_CHECK_SECONDS)

    def _warn(self, message: str, category: type[Warning] = UserWarning) -> None:
        """Once, however many workers have said it."""
        if message not in self._warned:
            self._warned.add(message)
            warn(message, category)

    def _adapt(self, last: Iteration) -> None:
        self.pool.floor = self._issued - len(self._queue)
        if self._depth > 1:
            wanted = max(self._depth, BATCHES_A_WORKER * self.pool.ready + 1)
            self._window = max(1, min(wanted, self._terms.max_bytes // self._batch_bytes))

    def _deliver(self, head: Iteration) -> None:
        flight = self._flights.pop(head, None)
        if result := flight and flight.result:
            with self._planner:
                result.costs.add_to(self._meter)
            for (place, index), size in result.sizes.items():
                assert self.setup.sizes
                self.setup.sizes.grow((self.program.nodes[place], index), size)
            for message, category in result.warnings:
                self._warn(message, category)
        super()._deliver(head)

    def seek(self, mark: Mark, orders: Sequence[Ordering] | None = None) -> None:
        with self._caller:
            with self._planner:
                self.pool.floor = self._issued
                self._flights.clear()
                self._line.clear()
            super().seek(mark, orders)

    def reset(self) -> None:
        """An end that only our deeper queue has reached is none yet, as for a local pipeline."""
        with self._caller:
            if len(self._queue) <= max(self._depth - 2, 0):
                super().reset()

    def profile(self, reset: bool) -> Profile:
        profile = super().profile(reset)
        data, ready = profile._data, self.pool.ready
        data["threads"] = ready * self._terms.threads
        if data["bottleneck"] in ("workers", "planner"):  # planning is the workers' job too
            told = f"The cluster is the bottleneck, with {ready} at work. Raise `workers`."
            if self._window <= BATCHES_A_WORKER * ready:
                limit = "`prefetch_queue_depth`" if self._depth == 1 else "`max_bytes`"
                told = f"Workers are idle, with only {self._window} batches away. Raise {limit}."
            data["bottleneck"], data["advice"] = "workers", [told]
        return profile

    def close(self) -> None:
        if not (self.closed or self._runtime.forked):
            self.pool.close()
            super().close()
            self._flights, self._line, self._asking = {}, deque(), deque()
