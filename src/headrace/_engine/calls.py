"""One operator's call on one batch, which is tried again until its demands are met."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from headrace._backends.cpu.backend import Computation, Reading
from headrace._backends.cpu.library import Mapped
from headrace._backends.failures import Failed
from headrace._engine.faults import Fault, Faulty, fault_of, source_at
from headrace._engine.program import Call, Program
from headrace._engine.redoing import Called, Request
from headrace._errors import ArgumentError, DataError, ShapeError, nearest
from headrace._graph.nodes import Edge, Node
from headrace._operators.axes import require_rank
from headrace._operators.context import Context, Undetermined
from headrace._readers.storage import Files
from headrace._readers.visits import Visit
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.foreign import Allocator
from headrace._tape.primitives import ImageHeaders
from headrace._tape.xp import Column

if TYPE_CHECKING:
    from headrace._engine.iteration import Iteration

T = TypeVar("T")
_BYTES = np.dtype(np.uint8)


class Pending(Exception):
    """Leaves an operator that asked for something which is not ready."""


def _stamp(batch: Batch, node: Node) -> None:
    if batch.origin is None:
        batch.origin = node
        batch.device = "cpu" if node.device == "cpu" else "gpu"
        for earlier in batch.inputs:
            _stamp(earlier, node)


def _part_of(batch: Batch, rows: Array) -> Batch:
    """Some rows of one that has yet to be read."""
    whole = batch.source
    part = Batch(None, (), _BYTES, (), "", batch.positions[rows])
    part.source, part.origin = lambda row: source_at(whole, int(rows[row])), batch.origin
    return part


class CallContext(Context):
    """One call's progress on one batch."""

    def __init__(self, call: Call, program: Program, positions: Array) -> None:
        self.call = call
        self._program = program
        self.positions = positions
        self.batch_size = program.batch_size
        self.key = call.key
        self.device = call.node.device
        self.waiting: Reading | Computation | Mapped | None = None
        self.iteration: Iteration  # only while the operator runs, so that there is no cycle
        self.done = False
        self.behind = False  # an earlier batch has yet to get through this call
        self._first = int(positions[0]) if len(positions) else 0
        self._mapped: list[Mapped] = []
        self._maps = 0
        # An operator that is called again records new batches, so its demands are known by order.
        self._demands: list[Batch] = []
        self._made = 0
        self._requests: dict[int, Request] = {}  # of demands that earlier attempts read in part

    def run(self, values: dict[Edge, Batch]) -> tuple[Batch, ...]:
        call, operator = self.call, self.call.operator
        self._made = self._maps = 0
        needed = [values[edge] for edge in call.needs]
        if needed:  # in a branch, these are some of the batch's
            self.positions = needed[0].positions
        self.source = next(filter(None, [batch.source for batch in needed]), None)
        keywords = call.keywords
        if keywords is None:
            columns = {
                name: operator.arguments[name].kind.columns(self, name, values[edge])
                for name, edge in call.per_sample.items()
            }
            keywords = operator.bind({**call.node.constants, **columns})
        outputs = operator.run(self, needed[: len(call.inputs)], keywords)
        for batch in outputs:
            require_rank(len(batch.shape))
            _stamp(batch, call.node)
        return outputs

    @property
    def reads_at(self) -> Array:
        if recovery := self.iteration.recovery:
            return recovery.reads_at(self.positions)
        shift = self.iteration.tick.start.shift
        return self.positions + shift if shift else self.positions

    def reject(
        self, mask: Column, explain: Callable[[int], str], error: type[DataError] = ShapeError
    ) -> None:
        if not (np.count_nonzero(mask) if type(mask) is np.ndarray else mask):
            return
        if not len(self):
            raise Undetermined
        rows = np.flatnonzero(np.broadcast_to(mask, len(self))).tolist()
        raise Faulty([self._fault(row, explain(row), error) for row in rows])

    def _fault(self, row: int, reason: str, error: type[DataError]) -> Fault:
        place = int(self.positions[row]) - self._first
        return Fault(self.call.node.label, place, source_at(self.source, row), reason, "", error)

    def each(self, function: Callable[[int], T]) -> list[T]:
        return self._map(function, len(self), in_order=False)

    def in_turn(self, function: Callable[[int], T], count: int) -> list[T]:
        self.take_turn()
        return self._map(function, count, in_order=True)

    def _map(self, function: Callable[[int], T], count: int, in_order: bool) -> list[T]:
        if self._maps == len(self._mapped):
            users, iteration = self.call.operator.python, self.iteration
            called = iteration.called.get(self.call)
            if called and (earlier := called.results_at(self.positions)):
                return earlier
            if self.call.operator.reads:
                function = functools.partial(self._visit().run, function)
            self._mapped.append(iteration.backend.map(function, count, in_order, users))
            if users and iteration.lenient:
                iteration.called[self.call] = Called(self._mapped[-1], self.positions)
        mapped = self._mapped[self._maps]
        if not mapped.done:
            self.waiting = mapped
            raise Pending
        self._maps += 1
        faults = []
        for row, error in mapped.errors.items():
            if not isinstance(error, DataError):
                raise error
            faults.append(self._fault(row, error.reason, type(error)))
        if faults:
            raise Faulty(faults)
        return [mapped.results[row] for row in range(count)]

    def allocator(self) -> Allocator:
        return self.iteration.backend.empty

    def wait_until_near(self) -> None:
        if self.iteration.early:
            raise Pending

    def take_turn(self) -> None:
        if self.behind:
            raise Pending

    def demand(self, batch: Batch) -> HostData:
        return self._computed(batch, on_host=True)

    def compute(self, batch: Batch) -> None:
        self._computed(batch, on_host=False)

    def _computed(self, batch: Batch, on_host: bool) -> HostData:
        iteration = self.iteration
        if self._made == len(self._demands):
            if batch.data is None:
                _stamp(batch, self.call.node)
            if on_host and type(batch.data) is not np.ndarray:
                (batch,) = iteration.backend.move([batch], ["cpu"])
            self._demands.append(batch)
        while self._demands[self._made].data is None:
            if iteration.computation:  # its own, or one that may be making what this needs
                self.waiting = iteration.computation
                raise Pending
            iteration.flush(self._demands[self._made], self.call.node)
        return self._next_demand()[1]

    def read(
        self,
        files: Files,
        indices: Array,
        ranges: tuple[Array, Array] | None = None,
        source: Callable[[int], str] | None = None,
    ) -> Batch:
        if self._made == len(self._demands):
            source = source or (lambda row: files.path(int(indices[row])))
            batch = Batch(None, (), _BYTES, (), "", self.positions, source)
            _stamp(batch, self.call.node)
            self._demands.append(batch)
            request = Request(files, indices, ranges)
            if not self.iteration.recovery:
                self._start_reading(request, batch)
            else:
                self._requests[self._made] = request
                if len(rows := self.iteration.fetched.lacking(request)):
                    self._start_reading(request.part(rows), _part_of(batch, rows))
        if not self.waiting and self._made in self._requests:
            self.iteration.fetched.fill(self._requests.pop(self._made), self._demands[self._made])
        return self._next_demand()[0]

    def _start_reading(self, request: Request, into: Batch) -> None:
        files, indices, ranges = request
        fetches = self._visit().run(files.fetches, indices, ranges) if files.remote else ()
        self.waiting = self.iteration.backend.read(files.table, indices, ranges, into, fetches)
        if self.iteration.lenient:
            self.iteration.fetched.readings.append((request, self.waiting))

    def _visit(self) -> Visit:
        return Visit(self.call.stamps, self.iteration.backend.closing)

    def _next_demand(self) -> tuple[Batch, HostData]:
        batch = self._demands[self._made]
        if batch.data is None:
            raise Pending
        self._made += 1
        return batch, batch.data

    def image_headers(self, encoded: Batch) -> ImageHeaders:
        data = self.demand(encoded)
        try:
            return self.iteration.backend.image_headers(encoded, data)
        except Failed as failed:
            label = self.call.node.label
            raise Faulty([fault_of(one, self._first, label) for one in failed.failures]) from None

    def step(self) -> int:
        return self.iteration.tick.start.step

    def epochs(self, reader_name: str | None, per_batch: bool) -> Array:
        start = self.iteration.tick.start
        calls = self._program.readers
        reader = next((call for call in calls if reader_name in (None, call.node.name)), None)
        if reader is None and reader_name is not None:
            hint = nearest(reader_name, [call.node.name for call in calls if call.node.name])
            raise ArgumentError(f"no output depends on a reader named {reader_name!r}.{hint}")
        if reader is None and not self._program.sources:
            raise ArgumentError("there are no epochs, since no output depends on a reader.")
        if reader is None or not len(self):
            return np.full(len(self), start.cursors[0].epoch if start.cursors else 0, np.int64)
        if not reader.state:  # it is lazy, and comes later in the graph
            raise Pending
        positions = np.full(len(self), start.position, np.int64) if per_batch else self.positions
        epochs: Array = reader.state[0].epochs_at(positions + start.shift)
        return epochs

    def once(self, make: Callable[[], T]) -> T:
        if not self.call.state:
            self.call.state.append(self._visit().run(make))
        made: T = self.call.state[0]
        return made
