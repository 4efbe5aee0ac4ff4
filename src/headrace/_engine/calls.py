"""One operator's call on one batch, which is tried again until its demands are met."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from headrace import _native
from headrace._backends.cpu.backend import Computation, Reading
from headrace._backends.failures import Failed
from headrace._engine.faults import Fault, Faulty, fault_of, source_at
from headrace._engine.program import Call, Edge, Program
from headrace._errors import DataError, ShapeError
from headrace._graph.nodes import Node
from headrace._operators.context import Context, Undetermined
from headrace._tape.batch import Array, Batch, HostData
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


class CallContext(Context):
    """One call's progress on one batch."""

    def __init__(self, call: Call, program: Program, positions: Array) -> None:
        self.call = call
        self.positions = positions
        self.batch_size = program.batch_size
        self.key = call.key
        self.waiting: Reading | Computation | None = None
        self.iteration: Iteration  # only while the operator runs, so that there is no cycle
        self._source: Callable[[int], str] | None = None
        # An operator that is called again records new batches, so its demands are known by order.
        self._demands: list[Batch] = []
        self._made = 0

    def run(self, values: dict[Edge, Batch]) -> tuple[Batch, ...]:
        call, operator = self.call, self.call.operator
        self._made = 0
        self._source = next(filter(None, [values[edge].source for edge in call.needs]), None)
        keywords = call.keywords
        if keywords is None:
            columns = {
                name: operator.arguments[name].kind.columns(self, name, values[edge])
                for name, edge in call.per_sample.items()
            }
            keywords = operator.bind({**call.node.constants, **columns})
        outputs = operator.run(self, [values[edge] for edge in call.inputs], keywords)
        for batch in outputs:
            _stamp(batch, call.node)
        return outputs

    def reject(
        self, mask: Column, explain: Callable[[int], str], error: type[DataError] = ShapeError
    ) -> None:
        if not (np.count_nonzero(mask) if type(mask) is np.ndarray else mask):
            return
        if not len(self):
            raise Undetermined
        rows = np.flatnonzero(np.broadcast_to(mask, len(self))).tolist()
        label = self.call.node.label
        raise Faulty(
            [Fault(label, r, source_at(self._source, r), explain(r), "", error) for r in rows]
        )

    def demand(self, batch: Batch) -> HostData:
        if self._made == len(self._demands):
            if batch.data is None:
                _stamp(batch, self.call.node)
                if busy := self.iteration.computation:  # it may be making what this needs
                    self.waiting = busy
                    raise Pending
                self.waiting = self.iteration.flush(batch, self.call.node)
            self._demands.append(batch)
        return self._next_demand()[1]

    def read(self, files: _native.FileTable, indices: Array) -> Batch:
        if self._made == len(self._demands):

            def source(row: int) -> str:
                return files.path(int(indices[row]))

            batch = Batch(None, (), _BYTES, (), "", self.positions, source)
            _stamp(batch, self.call.node)
            self.waiting = self.iteration.backend.read(files, indices, batch)
            self._demands.append(batch)
        return self._next_demand()[0]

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
            raise Faulty([fault_of(failure, label) for failure in failed.failures]) from None

    def once(self, make: Callable[[], T]) -> T:
        if not self.call.state:
            self.call.state.append(make())
        made: T = self.call.state[0]
        return made
