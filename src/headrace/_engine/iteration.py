"""The planning of one batch, which stops wherever it has to wait and goes on later."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from headrace._backends.cpu.backend import Backend, Computation, Reading
from headrace._backends.cpu.library import Mapped
from headrace._backends.failures import Failed
from headrace._engine import advice
from headrace._engine.calls import CallContext, Pending
from headrace._engine.explain import Stage
from headrace._engine.faults import Faulty, error_of, fault_of
from headrace._engine.meter import Meter, Timed
from headrace._engine.program import Edge, Program
from headrace._engine.statistics import OutputSizes
from headrace._errors import ArgumentError, DataError
from headrace._graph.nodes import Node
from headrace._operators.context import Undetermined
from headrace._tape import fusion, primitives
from headrace._tape.batch import Array, Batch, Repeated

_SIGNAL_CHECK_SECONDS = 0.1
_MOST_STAGES = 256  # conditionals make a new one for each set of branches that no sample takes


@dataclass
class Setup:
    """What all batches of a pipeline share."""

    program: Program
    backend: Backend
    rules: frozenset[str]
    meter: Meter
    sizes: OutputSizes | None = None
    stages: dict[object, Stage] = field(default_factory=dict)  # so that each is described once


class Iteration:
    """Ends with `outputs` or with `error`. With no samples, it works out the types alone."""

    def __init__(
        self,
        setup: Setup,
        positions: Array,
        values: dict[Edge, Batch],
        borrowed: Sequence[Batch] = (),
    ) -> None:
        self.backend = setup.backend
        self.values = values
        self.computation: Computation | None = None
        self.outputs: list[Batch] = []
        self.error: BaseException | None = None
        self.planned = False  # nothing is left for Python to do before the batch is collected
        self.stages: list[Stage] = []
        self.busy_ns = 0
        self.size = len(positions)
        self._setup = setup
        self._program = program = setup.program
        self._positions = positions
        self._result: Batch | None = None  # one of those being computed
        self._borrowed = borrowed
        self._todo = [CallContext(call, program, positions) for call in program.calls]

    @property
    def finished(self) -> bool:
        return self.planned and self.computation is None

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.planned = True
        self.computation = self._result = None
        self._todo, self.values, self.outputs = [], {}, []

    def advance(self, readers_only: bool = False, behind: set[object] | None = None) -> None:
        """Do all that can be done without waiting.

        `behind` has the turns of the stateful calls that have yet to be made, and gets this one's.
        """
        try:
            self._collect()
            if self.planned:
                return
            for context in self._todo:
                if not readers_only or (context.call.operator.reads and not context.waiting):
                    context.behind = bool(behind and context.call.turn in behind)
                    self._try(context)
                if behind is not None and context.call.operator.stateful and not context.done:
                    behind.add(context.call.turn)
            self._todo = [context for context in self._todo if not context.done]
            if not (self._todo or readers_only or self.computation):
                self._submit_outputs()
                self._collect()
            elif self.size and not (readers_only or self._setup.sizes):
                self._drop_used_values()
        except Failed as failed:
            first = int(self._positions[0])
            self.fail(error_of([fault_of(failure, first) for failure in failed.failures]))
        except Faulty as faulty:
            self.fail(error_of(faulty.faults))
        except Exception as error:
            self.fail(error)
        except BaseException as error:
            # Ctrl-C may have come between any two lines, so this batch's state is in doubt.
            self.fail(DataError(f"This batch was lost to a {type(error).__name__}."))
            raise

    def _drop_used_values(self) -> None:
        """A batch that waits holds only what it will read again."""
        program = self._program
        needed = {*program.outputs, *(edge for c in self._todo for edge in c.call.needs)}
        for edge in self.values.keys() - needed:
            if edge[0] not in program.kept:
                del self.values[edge]

    def _collect(self) -> None:
        if self.computation and self.computation.task.done:
            computation, self.computation = self.computation, None
            result, self._result = self._result, None
            assert result is not None
            self.busy_ns += self._setup.meter.computed(computation, self.stages[-1], result)
            computation.finish()

    def _try(self, context: CallContext) -> None:
        call, waiting = context.call, context.waiting
        if waiting is not None:
            if waiting is self.computation or not waiting.task.done:
                return
            context.waiting = None
            if isinstance(waiting, Reading):
                self._setup.meter.read(waiting)
                waiting.finish()
            elif isinstance(waiting, Mapped):
                meter = self._setup.meter
                totals = meter.functions if call.operator.python else meter.library
                totals[call.node.label] += sum(waiting.cpu)
        for edge in call.needs:
            if edge not in self.values:
                return
        if self.size and call.needs and not len(first := self.values[call.needs[0]]):
            # No sample takes this branch, and its merge looks at nothing but the length.
            for index in range(call.outputs):
                self.values[call.node, index] = first
            context.done = True
            return
        context.iteration = self
        try:
            meter = self._setup.meter
            with Timed(meter, call.node.label, meter.planning, time.thread_time_ns):
                for index, batch in enumerate(context.run(self.values)):
                    self.values[call.node, index] = batch
        except Pending:
            return
        except Undetermined:
            if self.size:
                raise
        except ArgumentError as error:
            raise ArgumentError(f"{call.node.label}: {error}") from None
        except DataError as error:
            raise type(error)(f"{call.node.label}: {error}", error.source, error.reason) from None
        finally:
            del context.iteration
        context.done = True

    def flush(self, demanded: Batch, by: Node) -> Computation | None:
        """Compute `demanded`, and keep those of its ancestors that will be needed again.

        Returns what to wait for, unless the work was done at once.
        """
        todo = [context for context in self._todo if not context.done]
        edges = [*self._program.outputs, *(edge for c in todo for edge in c.call.needs)]
        live = {demanded, *(self.values[edge] for edge in edges if edge in self.values)}
        tape = fusion.trace([demanded])
        # Values that are planned already may read these ancestors too.
        ancestors = set(tape)
        for batch in fusion.trace([x for x in live if x not in ancestors]):
            if batch not in ancestors:
                live.update(batch.inputs)
        self._compute(tape, [x for x in tape if x in live and x.data is None], by)
        self._collect()
        return self.computation

    def _submit_outputs(self) -> None:
        program, values = self._program, self.values
        if all(edge in values for edge in program.outputs):
            # Memory that the user lent may change once this batch is out, and a constant must not.
            self.outputs = [values[edge] for edge in program.outputs]
            self.outputs = [
                primitives.view(x) if self._is_lent(x) or type(x.data) is Repeated else x
                for x in self.outputs
            ]
            kept = [batch for (node, _), batch in values.items() if node in program.kept]
            if wanted := [x for x in dict.fromkeys(self.outputs + kept) if x.data is None]:
                self._compute(fusion.trace(wanted), wanted, None)
            if self._setup.sizes:
                self._setup.sizes.note(values, wanted)
        if self.size:
            self.values = {}
        self.planned = True

    def _is_lent(self, batch: Batch) -> bool:
        """Whether `batch` is the user's memory, or a view that an operator made of it."""
        owner = getattr(batch.data, "base", None)
        for lent in self._borrowed:
            if batch is lent:
                return True
            if owner is not None and (owner is lent.data or owner is getattr(lent.data, "base", 0)):
                return True
        return False

    def _compute(self, tape: list[Batch], outputs: list[Batch], by: Node | None) -> None:
        setup = self._setup
        with Timed(setup.meter, "fuse and submit"):
            plan = fusion.fuse(tape, outputs, setup.rules)
            key = plan, by, not self.size, *[batch.origin for batch in tape]
            if key not in setup.stages:
                if len(setup.stages) >= _MOST_STAGES:
                    setup.stages.clear()
                setup.stages[key] = Stage.of(tape, outputs, plan, by)
            self.stages.append(setup.stages[key])
            self.computation = self.backend.compute(self._positions, tape, outputs, plan)
            self._result = max(outputs, key=len)

    def run_to_end(self) -> None:
        """Plan and wait in this thread, and raise the batch's error."""
        runtime = self.backend.runtime
        with np.errstate(all="ignore"):
            while True:
                seen = runtime.events
                self.advance()
                if self.finished:
                    break
                runtime.wait(seen, _SIGNAL_CHECK_SECONDS)
        if self.error:
            raise self.error

    def cause_of_wait(self) -> str:
        if self.computation:
            return advice.WORKERS
        for context in self._todo:
            if isinstance(context.waiting, Mapped):
                return advice.FUNCTIONS if context.call.operator.python else advice.WORKERS
        return advice.STORAGE

    def waits(self) -> bool:
        """Whether anything is under way that will let it go on."""
        return self.computation is not None or any(context.waiting for context in self._todo)
