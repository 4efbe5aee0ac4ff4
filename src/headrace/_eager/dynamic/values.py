"""What a tensor or a batch holds: a batch on the tape, which is computed when it is needed."""

from __future__ import annotations

from headrace._eager.dynamic.context import EvalContext, EvalMode
from headrace._tape import batch as tape
from headrace._tape.fusion import trace

_MOST_STEPS = 64  # that wait, so that a long loop does not hold all its inputs


class Value:
    def __init__(self, batch: tape.Batch, *, shared: bool = False) -> None:
        self.batch = batch
        self.shared = shared  # the user can write to its memory
        self._context = EvalContext.current()
        if batch.data is None:
            self._context._pending.add(self)

    def compute(self) -> tape.Batch:
        if self.batch.data is None:
            self._context._pending.discard(self)
            (self.batch,) = self._context._runner.compute([self.batch])
        return self.batch

    def share(self) -> tape.Batch:
        """Hand out the memory, once the results that have yet to read it have done so."""
        if not self.shared:
            self.compute()
            for other in {*self._context._pending, *EvalContext.current()._pending}:
                if self.batch in trace([other.batch]):
                    other.compute()
            self.shared = True
        return self.batch


def results(batches: list[tape.Batch], reads_shared: bool) -> list[Value]:
    """Wrap the results of one call, and compute them if they may not wait."""
    mode, values = EvalMode.current(), [Value(batch) for batch in batches]
    synchronous = mode in (EvalMode.sync_cpu, EvalMode.sync_full)
    at_risk = reads_shared and mode is not EvalMode.deferred
    if batches and (synchronous or at_risk or len(trace(batches)) > _MOST_STEPS):
        EvalContext.current()._runner.compute(batches)
    return values
