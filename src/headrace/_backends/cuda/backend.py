"""The CPU's back end, whose jobs end with launches on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace import _native
from headrace._backends.cpu.backend import Backend, Computation
from headrace._backends.cuda import placement, ranges
from headrace._backends.cuda.compiler import Unusable
from headrace._backends.cuda.device import Device
from headrace._backends.cuda.lowering import GpuProgram
from headrace._backends.cuda.primitives import has_form, module_of
from headrace._tape import fusion
from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.fusion import Plan
from headrace._tape.primitives import Convert, Decode, Pad, Resample, View

BUILT_IN = "pass", "jpeg"  # the modules whose kernels native code picks by itself


class GpuComputation(Computation):
    def __init__(self, task: _native.Job, program: GpuProgram, device: Device) -> None:
        super().__init__(task, program)
        self._device = device
        self._rows = program.rows
        self._faults = program.faults
        self._outputs = {x: samples for x, samples in self._outputs.items() if x not in self._rows}

    def finish(self) -> None:
        if cause := self.task.gpu_error:
            raise self._device.error(cause)
        super().finish()

    def _worded(self, step: int, fault: str, detail: str) -> tuple[str, str]:
        if fault != "reported":
            return fault, detail
        if step not in self._faults:  # only a decode can fail among the built-in kernels
            return "damaged", "its compressed data ends before its pixels do"
        number, *values = detail.split()
        return "invalid", self._faults[step][int(number)](*map(float, values))

    def settle(self) -> None:
        super().settle()
        for batch, rows in self._rows.items():
            batch.settle(rows)


class GpuBackend(Backend):
    def __init__(
        self, threads: int, cpus: Sequence[int], device: Device, give_up: Callable[[str], None]
    ) -> None:
        """`give_up` is told why a primitive will run on the CPU after all."""
        for module in BUILT_IN:
            device.load(module)
        super().__init__(threads, cpus)
        self.device = device
        self.place = device.name
        self._give_up = give_up
        self._runs_there = dict.fromkeys((Decode, View, Resample, Convert, Pad), True)
        device.join(self)

    def _runs(self, kind: type[Primitive]) -> bool:
        if kind not in self._runs_there:
            runs = has_form(kind)
            try:
                if runs:
                    self.device.load(module_of(kind))
            except Unusable as reason:
                self._give_up(str(reason))
                runs = False
            self._runs_there[kind] = runs
        return self._runs_there[kind]

    def on_gpu(self, tape: Sequence[Batch]) -> frozenset[Batch]:
        return placement.place(tape, self._runs)

    def first_round(self, wanted: Sequence[Batch]) -> list[Batch]:
        tape = fusion.trace(wanted)
        return placement.downloads_first(tape, self.on_gpu(tape))

    def move(self, batches: list[Batch], devices: Sequence[str]) -> list[Batch]:
        return placement.moved(batches, devices, self._runs) if devices else batches

    def compute(
        self,
        positions: Array,
        tape: Sequence[Batch],
        outputs: Sequence[Batch],
        plan: Plan,
        names: Sequence[str] = (),
    ) -> Computation:
        if not plan.on_gpu:
            return super().compute(positions, tape, outputs, plan)
        if names:
            self.device.gpu.name_ranges(*ranges.functions())
        program = GpuProgram(self.device, self.runtime, positions, tape, outputs, plan)
        job = self._submit(program, tape, plan, self.device.gpu, names)
        return self._with_library(GpuComputation(job, program, self.device), program)

    def gpu_memory(self) -> dict[str, int]:
        return dict(
            zip(("buffers", "idle", "peak", "pinned"), self.device.gpu.memory(), strict=True)
        )

    def close(self) -> None:
        super().close()
        self.device.leave(self)
