"""Operators that must run once and in order, such as users' functions, stay with the driver.

A worker has a proxy in the place of each. It sends the inputs as a `Question`, and puts the batch
aside until the `Answer` comes. The driver keeps a batch's answers, so that whoever takes over from
a dead worker finds them, and nothing is asked twice.
"""

from __future__ import annotations

import copy
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from headrace import _native
from headrace._backends.cpu.library import Mapped
from headrace._engine.calls import CallContext, Pending
from headrace._engine.clock import Tick
from headrace._engine.faults import Faulty
from headrace._engine.iteration import Iteration, Setup
from headrace._engine.program import Call, Program
from headrace._engine.recovery import Recovery
from headrace._engine.redoing import Called
from headrace._graph.external import Source
from headrace._graph.nodes import Edge
from headrace._operators.context import Undetermined
from headrace._operators.schema import Operator
from headrace._tape.batch import Batch
from headrace._tape.primitives import links
from headrace.cluster._messages import Answer, Question, Ticket, pack


def stays(operator: Operator) -> bool:
    return operator.stateful and not operator.pure


def drawn_edges(program: Program) -> list[Edge]:
    """The external sources' outputs, which the driver sends along with each batch."""
    specs = [(node, node.operation) for node in program.sources]
    return [(node, i) for node, x in specs if isinstance(x, Source) for i in range(len(x.outputs))]


def proxy(call: Call) -> Operator:
    """It takes the call's per-sample arguments as further inputs."""
    real = call.operator
    return Operator(real.name, _ask, real.devices, call.outputs, stateful=True, python=real.python)


def _ask(ctx: CallContext, /, *inputs: Batch) -> tuple[Batch, ...]:
    if not len(ctx):
        raise Undetermined
    given = [ctx.batch(ctx.demand(x), x.layout, x.source) for x in inputs]
    ctx.take_turn()
    assert isinstance(ctx.iteration, Assignment)
    return ctx.iteration.outputs_of(ctx, given)


class Assignment(Iteration):
    """A batch on a worker. It ends as any other does, or stops with a `question`."""

    def __init__(self, setup: Setup, ticket: Ticket) -> None:
        program = setup.program
        drawn = [parcel.unpack(setup.backend.empty) for parcel in ticket.drawn]
        values = dict(zip(drawn_edges(program), drawn, strict=True))
        for (node, _), batch in values.items():
            batch.origin = node
        super().__init__(setup, _native.count_from(ticket.start.position, ticket.size), values)
        self.tick = Tick(ticket.start, ticket.start)
        self.question: Question | None = None
        self._answers: defaultdict[int, deque[Answer]] = defaultdict(deque)

    def hear(self, answers: Iterable[Answer]) -> None:
        self.question = None
        for answer in answers:
            self._answers[answer.call].append(answer)

    def outputs_of(self, ctx: CallContext, inputs: list[Batch]) -> tuple[Batch, ...]:
        answer = self._answer(ctx, inputs)
        present, shift = set((ctx.positions - self.first).tolist()), self._positions[0] - self.first
        if faults := [fault for fault in answer.faults if fault.row in present]:
            raise Faulty([fault._replace(row=fault.row - int(shift)) for fault in faults])
        outputs = [parcel.unpack(self.backend.empty) for parcel in answer.parcels]
        # Bad samples may have left the batch since.
        outputs = [x if len(x) == len(ctx) else links.select(x, ctx.positions) for x in outputs]
        for batch in outputs:
            batch.source = ctx.source
        return tuple(outputs)

    def _answer(self, ctx: CallContext, inputs: list[Batch]) -> Answer:
        call = ctx.call
        if call in self.called and (earlier := self.called[call].results_at(ctx.positions)):
            answer: Answer = earlier[0]
            return answer
        place = self._program.calls.index(call)
        if not self._answers[place]:
            if self.question is None:
                ahead = [x for x in self._todo if stays(x.call.operator) and not x.done]
                self.question = Question(place, ctx.positions, pack(inputs), last=len(ahead) == 1)
            raise Pending
        answer = self._answers[place].popleft()
        if self.lenient and call.operator.python:  # recovery goes by whether users' code has run
            heard = Mapped(lambda _: answer, 1, lambda: None)
            heard.run(0)
            self.called[call] = Called(heard, ctx.positions)
        return answer


class Turn(Iteration):
    """One operator's call on the driver. Bad samples are set aside, for the worker to deal with."""

    def __init__(
        self, setup: Setup, whole: Iteration, asked: Question, inputs: list[Batch]
    ) -> None:
        call = setup.program.calls[asked.call]
        alone = copy.copy(setup.program)
        alone.calls, alone.kept, alone.readers, alone.sources = [call], [call.node], [], []
        alone.outputs = [(call.node, index) for index in range(call.outputs)]
        alone.devices = ["cpu"] * call.outputs
        values = dict(zip(call.needs, inputs, strict=True))
        super().__init__(
            replace(setup, program=alone, sizes=None, on_error="skip"), asked.positions, values
        )
        self.first, self.tick = whole.first, whole.tick
        self.recovery = Recovery(alone, False, whole.tick.start, whole.size)
        self.recovery.kept = np.isin(whole.first + np.arange(whole.size), asked.positions)
        self._call = asked.call

    def answer(self) -> Answer:
        """Once it is finished, with no error."""
        assert self.recovery
        for batch in self.outputs:
            batch.source = None
        return Answer(self._call, pack(self.outputs), self.recovery.faults)
