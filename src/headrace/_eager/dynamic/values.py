"""What a tensor or a batch holds: a batch on the tape, which is computed when it is needed."""

from __future__ import annotations

from headrace._eager.dynamic.context import Device, EvalContext, EvalMode
from headrace._tape import batch as tape
from headrace._tape.fusion import trace

_MOST_STEPS = 64  # that wait, so that a long loop does not hold all its inputs


class Value:
    def __init__(
        self, batch: tape.Batch, *, shared: bool = False, device_id: int | None = None
    ) -> None:
        self.batch = batch
        self.device_id = device_id
        self.shared = shared  # the user can write to its memory
        self._context = EvalContext.current()
        if batch.data is None:
            self._context._pending.add(self)

    def compute(self) -> tape.Batch:
        if self.batch.data is None:
            self._context._pending.discard(self)
            (self.batch,) = self._context._runner.compute([self.batch], self.device_id)
        return self.batch

    def on(self, device: Device) -> Value:
        """Itself if it is there already, or if there is no GPU."""
        index = device.device_id if device.device_type == "gpu" else None
        if self.batch.data is None and index == self.device_id:
            return self
        moved = self._context._runner.move(self.compute(), device.device_type, index)
        return self if moved is self.batch else Value(moved, device_id=index)

    def share(self) -> tape.Batch:
        """Hand out the memory, once the results that have yet to read it have done so."""
        if not self.shared:
            self.compute()
            for other in {*self._context._pending, *EvalContext.current()._pending}:
                if self.batch in trace([other.batch]):
                    other.compute()
            self.shared = True
        return self.batch


def results(batches: list[tape.Batch], places: list[Device], reads_shared: bool) -> list[Value]:
    """Wrap the results of one call, and compute them if they may not wait."""
    indices = [x.device_id if x.device_type == "gpu" else None for x in places]
    values = [Value(batch, device_id=i) for batch, i in zip(batches, indices, strict=True)]
    mode = EvalMode.current()
    synchronous = mode in (EvalMode.sync_cpu, EvalMode.sync_full)
    at_risk = reads_shared and mode is not EvalMode.deferred
    if batches and (synchronous or at_risk or len(trace(batches)) > _MOST_STEPS):
        EvalContext.current()._runner.compute(
            batches, next((i for i in indices if i is not None), None)
        )
    return values
