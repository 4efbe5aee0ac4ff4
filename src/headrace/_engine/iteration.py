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
from headrace._engine.clock import Mark, Tick
from headrace._engine.explain import Stage
from headrace._engine.faults import Fault, Faulty, error_of, fault_of
from headrace._engine.meter import Meter, Timed
from headrace._engine.program import Call, Program
from headrace._engine.recovery import Recovery
from headrace._engine.redoing import Called, Fetched
from headrace._engine.statistics import OutputSizes
from headrace._errors import ArgumentError, DataError
from headrace._graph.nodes import Edge, Node
from headrace._operators.context import Undetermined
from headrace._tape import fusion, primitives
from headrace._tape.batch import Array, Batch, Repeated
from headrace._tape.primitives import links

SIGNAL_CHECK_SECONDS = 0.1
_MOST_STAGES = 256  # conditionals make a new one for each set of branches that no sample takes


@dataclass
class Setup:
    """What all batches of a pipeline share."""

    program: Program
    backend: Backend
    rules: frozenset[str]
    meter: Meter
    sizes: OutputSizes | None = None
    on_error: str = "raise"
    in_pipeline: bool = True  # else there is no next batch, and no `on_error` to choose
    stages: dict[object, Stage] = field(default_factory=dict)  # so that each is described once


class Iteration:
    """Ends with `outputs` or with `error`. With no samples, it works out the types alone.

    If it is `lenient`, it starts again after bad samples, and has no outputs if none is left.
    """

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
        self.early = False  # only its readers may run yet
        self.stages: list[Stage] = []
        self.busy_ns = 0
        self.size = len(positions)
        self.first = int(positions[0]) if self.size else 0
        start = Mark(self.first, self.first // max(setup.program.batch_size, 1))
        self.tick = Tick(start, start)  # a scheduler knows better
        self.lenient = setup.on_error != "raise" and self.size > 0
        self.recovery: Recovery | None = None  # from the first bad sample on
        self.called: dict[Call, Called] = {}  # kept if lenient, so that no function runs twice
        self.fetched = Fetched()
        self._setup = setup
        self._program = program = setup.program
        self._positions = positions
        self._result: Batch | None = None  # one of those being computed
        self._wanted: list[Batch] = []  # the outputs and the sinks, once all calls are made
        self._borrowed = borrowed
        self._drawn = dict(values) if self.lenient else {}
        self._read: list[Batch] = []  # for their sources alone
        self._users_ran = False
        # What users' code sees must not depend on which failure happens to be noticed first.
        self._in_order = self.lenient and program.stateful
        self._begin()

    def _begin(self) -> None:
        program = self._program
        self._todo = [CallContext(call, program, self._positions) for call in program.calls]
        if self._in_order:
            self._todo.sort(key=lambda context: not context.call.leads)

    @property
    def finished(self) -> bool:
        return self.planned and self.computation is None

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.planned = True
        self.computation = self._result = None
        self._todo, self.values, self.outputs, self._wanted = [], {}, [], []
        self.recovery, self.called, self._drawn = None, {}, {}
        self.fetched = Fetched()

    def advance(self, readers_only: bool = False, behind: set[object] | None = None) -> None:
        """Do all that can be done without waiting.

        `behind` has the turns of the stateful calls that have yet to be made, and gets this one's.
        """
        self.early = readers_only
        try:
            while faults := self._attempt(readers_only, behind):
                if not self.lenient:
                    self.fail(error_of(faults, self._setup.in_pipeline))
                    return
                self._recover(faults)
        except Exception as error:
            self.fail(error)
        except BaseException as error:
            # Ctrl-C may have come between any two lines, so this batch's state is in doubt.
            self.fail(DataError(f"This batch was lost to a {type(error).__name__}."))
            raise

    def _attempt(self, readers_only: bool, behind: set[object] | None) -> Sequence[Fault]:
        try:
            self._collect()
            if not self.planned:
                self._plan(readers_only, behind)
            while (recovery := self.recovery) and not recovery.over and self.finished:
                if recovery.fits(self.outputs):
                    self.outputs = recovery.finish(self.outputs, self.backend.empty)
                else:  # all together, so that the operators can say what is wrong
                    self._restart(recovery)
                    self._plan(readers_only, behind)
        except Failed as failed:
            return [fault_of(failure, int(self._positions[0])) for failure in failed.failures]
        except Faulty as faulty:
            return faulty.faults
        return ()

    def _plan(self, readers_only: bool, behind: set[object] | None) -> None:
        held = False
        for context in self._todo:
            call = context.call
            due = not readers_only or (call.operator.reads and not context.waiting)
            if due and (call.leads or not held):
                context.behind = bool(behind and call.turn in behind)
                self._try(context)
            if context.done:
                self._users_ran |= call.operator.stateful
                continue
            held = self._in_order
            if behind is not None and call.operator.stateful:
                behind.add(call.turn)
        self._todo = [context for context in self._todo if not context.done]
        if not (self._todo or readers_only or self.computation):
            while not (self.planned or self.computation):
                self._submit_outputs()
                self._collect()
        elif self.size and not (readers_only or self._setup.sizes):
            self._drop_used_values()

    def _recover(self, faults: Sequence[Fault]) -> None:
        if self.recovery is None:
            replaces = self._setup.on_error == "replace"
            self.recovery = Recovery(self._program, replaces, self.tick.start, self.size)
        shift = int(self._positions[0]) - self.first
        faults = [fault._replace(row=fault.row + shift) for fault in faults]
        outputs = self.outputs if self.planned else []
        if self.recovery.strike(faults, outputs, self._users_ran or bool(self.called), self._read):
            self.called, self._users_ran = {}, False
        self._restart(self.recovery)

    def _restart(self, recovery: Recovery) -> None:
        self._positions = positions = recovery.to_do()
        self.computation = self._result = None
        self._todo, self.values, self.outputs, self._read = [], {}, [], []
        self._wanted = []
        self.planned = not len(positions)
        if self.planned:
            return
        for edge, batch in self._drawn.items():
            self.values[edge] = part = links.select(batch, positions)
            part.origin = batch.origin
        if self._borrowed:  # the parts share the memory of the whole
            self._borrowed = list(self.values.values())
        self._begin()
        for context in self._todo:
            context.slots_left = recovery.slots_left(context.call)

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
            try:
                computation.finish()
            except Failed:
                if self.lenient and self.planned:  # the other samples are finished
                    computation.settle()
                raise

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
        if self.lenient and call.operator.reads:
            made = self.values[call.node, 0]
            self._read.append(Batch(None, (), made.dtype, (), "", made.positions, made.source))

    def flush(self, demanded: Batch, by: Node) -> None:
        """Start a job that computes `demanded`, or else something that it has to wait for."""
        todo = [context for context in self._todo if not context.done]
        edges = [*self._program.outputs, *(edge for c in todo for edge in c.call.needs)]
        needed = [demanded, *(self.values[edge] for edge in edges if edge in self.values)]
        self._compute_early(self.backend.first_round([demanded]) or [demanded], needed, by)
        self._collect()

    def _compute_early(self, first: list[Batch], needed: list[Batch], by: Node | None) -> None:
        """Compute `first`, and keep those of their ancestors that are `needed` again."""
        live = {*first, *needed}
        tape = fusion.with_other_parts(fusion.trace(first), needed)
        # Values that are planned already may read these ancestors too.
        ancestors = set(tape)
        for batch in fusion.trace([x for x in live if x not in ancestors]):
            if batch not in ancestors:
                live.update(batch.inputs)
        self._compute(tape, [x for x in tape if x in live and x.data is None], by)

    def _submit_outputs(self) -> None:
        program, values = self._program, self.values
        if all(edge in values for edge in program.outputs):
            if not self._wanted:
                outputs = [values[edge] for edge in program.outputs]
                self.outputs = self._with_own_memory(self.backend.move(outputs, program.devices))
                kept = [batch for (node, _), batch in values.items() if node in program.kept]
                self._wanted = list(dict.fromkeys(self.outputs + kept))
            wanted = [x for x in self._wanted if x.data is None]
            if self._submit(wanted):
                return
            if self._setup.sizes:
                self._setup.sizes.note(values, wanted)
        if self.size:
            self.values = {}
        self.planned, self._wanted = True, []

    def _submit(self, wanted: list[Batch]) -> bool:
        """Returns whether it takes another job after this one."""
        if first := self.backend.first_round(wanted):
            self._compute_early(first, wanted, None)
        elif wanted:
            self._compute(fusion.trace(wanted), wanted, None)
        return bool(first)

    def _with_own_memory(self, outputs: list[Batch]) -> list[Batch]:
        """The user may write to any output, and may change what was lent once the batch is out."""
        owners, owning = set(), []
        for batch in outputs:
            base = getattr(batch.data, "base", None)
            owner = id(next(x for x in (base, batch.data, batch) if x is not None))
            shared = owner in owners or type(batch.data) is Repeated or self._is_lent(batch)
            owning.append(primitives.view(batch) if shared else batch)
            owners.add(owner)
        return owning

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
            plan = fusion.fuse(tape, outputs, setup.rules, self.backend.on_gpu(tape))
            key = plan, by, not self.size, *[batch.origin for batch in tape]
            if key not in setup.stages:
                if len(setup.stages) >= _MOST_STAGES:
                    setup.stages.clear()
                setup.stages[key] = Stage.of(tape, outputs, plan, by)
            self.stages.append(stage := setup.stages[key])
            names = [step.primitives for step in stage.steps] if setup.meter.nvtx else ()
            self.computation = self.backend.compute(self._positions, tape, outputs, plan, names)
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
                runtime.wait(seen, SIGNAL_CHECK_SECONDS)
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
