"""A native program, some of whose slots and steps are on the GPU."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from headrace import _native
from headrace._backends.cpu.lowering import Program
from headrace._backends.cpu.primitives import KernelCall
from headrace._backends.cuda.device import Device
from headrace._backends.cuda.memory import DeviceRows
from headrace._backends.cuda.primitives import Form, form_of, module_of
from headrace._errors import Error
from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.fusion import Plan


class GpuProgram(Program):
    def __init__(
        self,
        device: Device,
        runtime: _native.Runtime,
        positions: Array,
        tape: Sequence[Batch],
        outputs: Sequence[Batch],
        plan: Plan,
    ) -> None:
        self._device = device
        self._form = Form(())  # of the step that is being lowered
        self.on_gpu: set[Batch] = {tape[index] for index in plan.on_gpu}
        self.rows: dict[Batch, DeviceRows] = {}  # of the outputs there
        self.faults: dict[int, Sequence[Callable[..., str]]] = {}  # by step
        super().__init__(runtime, positions, tape, outputs, plan)

    def _allocate(self, runtime: _native.Runtime, batch: Batch) -> _native.Samples:
        if batch not in self.on_gpu:
            return super()._allocate(runtime, batch)
        try:
            rows = DeviceRows.empty(self._device, len(batch), batch.shape, batch.dtype)
        except Error:
            # Only then is a sample to blame, and worth skipping.
            sizes = (math.prod(shape) for shape in self._shapes(batch))
            if max(sizes, default=0) * batch.dtype.itemsize > self._device.gpu.total_memory:
                raise MemoryError from None
            raise
        self.rows[batch] = rows
        return rows.samples()

    def _samples(self, batch: Batch) -> _native.Samples:
        data = batch.data
        return data.samples() if type(data) is DeviceRows else super()._samples(batch)

    def _lower(self, op: Primitive, members: Sequence[Batch]) -> KernelCall:
        if members[-1] not in self.on_gpu:
            return super()._lower(op, members)
        self._form = form_of(op, members)
        call = self._form.call or super()._lower(op, members)
        self.on_gpu.update(x for x in call.inputs or () if type(x.data) is DeviceRows)
        return call

    def _call_step(
        self,
        op: Primitive,
        batch: Batch,
        call: KernelCall,
        slots: tuple[list[int], list[int]],
        cold: bool,
    ) -> _native.CallStep:
        if batch not in self.on_gpu:
            return super()._call_step(op, batch, call, slots, cold)
        form, module = self._form, module_of(type(op))
        self.faults[len(self.steps)] = form.faults
        launches = [(self._device.kernel(module, name), threads) for name, threads in form.launches]
        return _native.CallStep.on_gpu(launches, form.scratch, *slots, call.numbers, call.key)
