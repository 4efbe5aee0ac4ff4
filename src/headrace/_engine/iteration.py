"""The planning of one batch, which stops wherever it has to wait and goes on later."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from headrace import _native
from headrace._backends.cpu.backend import Backend, Computation, Reading
from headrace._backends.failures import Failed
from headrace._engine.explain import Stage
from headrace._engine.faults import Fault, Faulty, error_of, fault_of, source_at
from headrace._engine.program import Call, Edge, Program
from headrace._errors import ArgumentError, DataError, ShapeError
from headrace._graph.nodes import Node
from headrace._operators.context import Context, Undetermined
from headrace._tape import fusion, primitives
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.primitives import ImageHeaders
from headrace._tape.xp import Column

T = TypeVar("T")
_BYTES = np.dtype(np.uint8)


class _Pending(Exception):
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
                    raise _Pending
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
            raise _Pending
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


class Iteration:
    """Ends with `outputs` or with `error`. With no samples, it works out the types alone."""

    def __init__(
        self,
        program: Program,
        backend: Backend,
        rules: frozenset[str],
        positions: Array,
        values: dict[Edge, Batch],
        borrowed: Sequence[Batch] = (),
    ) -> None:
        self.backend = backend
        self.values = values
        self.computation: Computation | None = None
        self.outputs: list[Batch] = []
        self.error: BaseException | None = None
        self.planned = False  # nothing is left for Python to do before the batch is collected
        self.stages: list[Stage] | None = None  # recorded if it is a list
        self.busy_ns = 0
        self._program = program
        self._rules = rules
        self._size = len(positions)
        self._borrowed = borrowed
        self._todo = [CallContext(call, program, positions) for call in program.calls]

    @property
    def finished(self) -> bool:
        return self.planned and self.computation is None

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.planned = True
        self.computation = None
        self._todo, self.values, self.outputs = [], {}, []

    def advance(self, readers_only: bool = False) -> None:
        """Do all that can be done without waiting."""
        try:
            if self.computation and self.computation.task.done:
                computation, self.computation = self.computation, None
                self.busy_ns += computation.task.busy_ns
                computation.finish()
            if self.planned:
                return
            for context in list(self._todo):
                if not readers_only or (context.call.operator.reads and not context.waiting):
                    self._try(context)
            if not (self._todo or readers_only or self.computation):
                self._submit_outputs()
        except Failed as failed:
            self.fail(error_of([fault_of(failure) for failure in failed.failures]))
        except Faulty as faulty:
            self.fail(error_of(faulty.faults))
        except Exception as error:
            self.fail(error)
        except BaseException as error:
            # Ctrl-C may have come between any two lines, so this batch's state is in doubt.
            self.fail(DataError(f"This batch was lost to a {type(error).__name__}."))
            raise

    def _try(self, context: CallContext) -> None:
        call, waiting = context.call, context.waiting
        if waiting is not None:
            if waiting is self.computation or not waiting.task.done:
                return
            context.waiting = None
            if isinstance(waiting, Reading):
                waiting.finish()
        for edge in call.needs:
            if edge not in self.values:
                return
        context.iteration = self
        try:
            for index, batch in enumerate(context.run(self.values)):
                self.values[call.node, index] = batch
        except _Pending:
            return
        except Undetermined:
            if self._size:
                raise
        except ArgumentError as error:
            raise ArgumentError(f"{call.node.label}: {error}") from None
        except DataError as error:
            raise type(error)(f"{call.node.label}: {error}", error.source, error.reason) from None
        finally:
            del context.iteration
        self._todo.remove(context)

    def flush(self, demanded: Batch, by: Node) -> Computation:
        """Compute `demanded`, and keep those of its ancestors that will be needed again."""
        edges = [*self._program.outputs, *(e for c in self._todo for e in c.call.needs)]
        live = {demanded, *(self.values[edge] for edge in edges if edge in self.values)}
        tape = fusion.trace([demanded])
        return self._compute(tape, [x for x in tape if x in live and x.data is None], by)

    def _submit_outputs(self) -> None:
        program, values = self._program, self.values
        if all(edge in values for edge in program.outputs):
            # Memory that the user lent may change once this batch is out.
            self.outputs = [values[edge] for edge in program.outputs]
            self.outputs = [primitives.view(x) if x in self._borrowed else x for x in self.outputs]
            kept = [batch for (node, _), batch in values.items() if node in program.kept]
            if wanted := [x for x in dict.fromkeys(self.outputs + kept) if x.data is None]:
                self._compute(fusion.trace(wanted), wanted, None)
        if self._size:
            self.values = {}
        self.planned = True

    def _compute(self, tape: list[Batch], outputs: list[Batch], by: Node | None) -> Computation:
        plan = fusion.fuse(tape, outputs, self._rules)
        if self.stages is not None:
            self.stages.append(Stage.of(tape, outputs, plan, by))
        self.computation = self.backend.compute(tape, outputs, plan)
        return self.computation

    def waits(self) -> bool:
        """Whether anything is under way that will let it go on."""
        return self.computation is not None or any(context.waiting for context in self._todo)
