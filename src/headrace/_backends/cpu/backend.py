"""Starts work on the native runtime, and collects it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from headrace import _native
from headrace._backends.cpu.headers import pixel_limit, read_headers
from headrace._backends.cpu.index import open_index
from headrace._backends.cpu.library import LibraryLog, LibraryThreads
from headrace._backends.cpu.lowering import Program
from headrace._backends.cpu.memory import Rows, from_native
from headrace._backends.failures import Failed, Failure
from headrace._errors import ArgumentError
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.fusion import Plan
from headrace._tape.primitives import ImageHeaders


def _check_target() -> None:
    wanted = os.environ.get("HEADRACE_SIMD")
    if wanted and wanted.lower() not in _native.available_targets():
        raise ArgumentError(
            f"HEADRACE_SIMD={wanted!r} is not a target that this processor runs. Use one of "
            f"{', '.join(_native.available_targets())}, or unset it."
        )


class Reading:
    """Files on their way into `batch`."""

    def __init__(self, task: _native.Read, batch: Batch) -> None:
        self.task = task
        self.batch = batch

    def finish(self) -> None:
        """Call once, when the task is done."""
        batch = self.batch
        if failures := self.task.failures():
            raise Failed([Failure(batch, row, *cause) for row, _, *cause in failures])
        samples = self.task.take()
        batch.shape = (samples.sizes(),)
        batch.settle(Rows(samples, batch.dtype, batch.shape))


class Computation:
    """A job on its way through the workers."""

    def __init__(self, task: _native.Job, program: Program) -> None:
        self.task = task
        self.log = LibraryLog([], [])
        self._outputs = program.outputs
        self._results = program.results

    def finish(self) -> None:
        """Call once, when the task is done."""
        failures = self.log.failures
        for row, step, fault, detail in self.task.failures():
            failures.append(Failure(self._results[step], row, fault, detail))
        if failures:
            raise Failed(failures)
        for batch, samples in self._outputs.items():
            batch.settle(from_native(samples, batch.dtype, batch.shape))


class Backend:
    def __init__(self, threads: int, cpus: Sequence[int]) -> None:
        _check_target()
        self._max_pixels = pixel_limit()
        self.index = open_index()
        self.threads = threads
        self.runtime = _native.Runtime(threads, cpus)
        # These spend part of their time waiting for the GIL, so it takes more to fill the cores.
        self._library = LibraryThreads(2 * threads)

    def read(self, files: _native.FileTable, indices: Array, into: Batch) -> Reading:
        return Reading(self.runtime.read(files, indices), into)

    def image_headers(self, encoded: Batch, data: HostData) -> ImageHeaders:
        return read_headers(encoded, data, self._max_pixels)

    def compute(self, tape: Sequence[Batch], outputs: Sequence[Batch], plan: Plan) -> Computation:
        program = Program(self.runtime, tape, outputs, plan)
        deferred = sorted({row for step in program.library for row in step.op.headers.library})
        job = self.runtime.submit(
            len(outputs[0]), program.slots, program.steps, deferred, self.index
        )
        computation = Computation(job, program)
        if deferred:
            self._library.submit(job, program.library, deferred, computation.log)
        return computation

    def close(self) -> None:
        self._library.stop()
        self.runtime.close()
