"""Starts work on the native runtime, and collects it."""

from __future__ import annotations

import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cpu.fetching import Fetch, Fetchers
from headrace._backends.cpu.headers import pixel_limit, read_headers
from headrace._backends.cpu.index import open_index
from headrace._backends.cpu.library import LibraryLog, LibraryThreads, Mapped, decode_row
from headrace._backends.cpu.lowering import Program
from headrace._backends.cpu.memory import Rows, from_native
from headrace._backends.failures import Failed, Failure, no_threads
from headrace._errors import ArgumentError, Error
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.fusion import Plan
from headrace._tape.primitives import ImageHeaders

# The planner does a job with so little data at once, instead of queueing it behind whole batches.
_SMALL_JOB_BYTES = 1 << 16
_POOLED_FROM_BYTES = 1 << 15


def _check_target() -> None:
    wanted = os.environ.get("HEADRACE_SIMD")
    if wanted and wanted.lower() not in _native.available_targets():
        raise ArgumentError(
            f"HEADRACE_SIMD={wanted!r} is not a target that this processor runs. Use one of "
            f"{', '.join(_native.available_targets())}, or unset it."
        )


class Reading:
    """Files on their way into `batch`."""

    def __init__(self, task: _native.Read, batch: Batch, errors: list[Error]) -> None:
        self.task = task
        self.batch = batch
        self.samples: _native.Samples | None = None  # once finished, even if some failed
        self._errors = errors

    def finish(self) -> None:
        """Call once, when the task is done."""
        batch = self.batch
        if self._errors:
            raise self._errors[0]
        self.samples = samples = self.task.take()
        if failures := self.task.failures():
            raise Failed([Failure(batch, row, *cause) for row, _, *cause in failures])
        batch.shape = (samples.sizes(),)
        batch.settle(Rows(samples, batch.dtype, batch.shape))


class Computation:
    """A job on its way through the workers."""

    def __init__(self, task: _native.Job, program: Program) -> None:
        self.task = task
        self.log = LibraryLog([], [])
        self._outputs = program.outputs
        self._results = program.results
        self.positions = program.positions

    def finish(self) -> None:
        """Call once, when the task is done."""
        failures = self.log.failures
        for row, step, fault, detail in self.task.failures():
            batch = self._results[step]
            own = int(np.searchsorted(batch.positions, self.positions[row]))
            failures.append(Failure(batch, own, *self._worded(step, fault, detail)))
        if failures:
            raise Failed(failures)
        self.settle()

    def _worded(self, step: int, fault: str, detail: str) -> tuple[str, str]:
        return fault, detail

    def settle(self) -> None:
        """Hand the results to their batches. The row of a sample that failed holds anything."""
        for batch, samples in self._outputs.items():
            batch.settle(from_native(samples, batch.dtype, batch.shape))


class Backend:
    place = ""  # the name of its GPU

    def __init__(self, threads: int, cpus: Sequence[int]) -> None:
        _check_target()
        self._max_pixels = pixel_limit()
        self.index = open_index()
        self.threads = threads
        try:
            self.runtime = _native.Runtime(threads, cpus)
        except OSError as error:
            raise no_threads(f"{threads:,} worker threads", error) from None
        # These spend part of their time waiting for the GIL, so it takes more to fill the cores.
        self._library = LibraryThreads(2 * threads)
        self._single = LibraryThreads(1)  # users' functions may be tied to their thread
        self._fetchers = Fetchers(self.runtime)
        self.closing = threading.Event()

    def read(
        self,
        files: _native.FileTable,
        indices: Array,
        ranges: tuple[Array, Array] | None,
        into: Batch,
        fetches: Sequence[Fetch] = (),
    ) -> Reading:
        errors: list[Error] = []
        return Reading(self._fetchers.read(files, indices, ranges, fetches, errors), into, errors)

    def image_headers(self, encoded: Batch, data: HostData) -> ImageHeaders:
        return read_headers(encoded, data, self._max_pixels)

    def on_gpu(self, tape: Sequence[Batch]) -> frozenset[Batch]:
        return frozenset()

    def first_round(self, wanted: Sequence[Batch]) -> list[Batch]:
        """What takes a job of its own before `wanted` can be computed."""
        return []

    def move(self, batches: list[Batch], devices: Sequence[str]) -> list[Batch]:
        """Each batch on its device, where there is a choice. With no `devices`, they stay."""
        return batches

    def gpu_memory(self) -> dict[str, int]:
        return {}

    def compute(
        self,
        positions: Array,
        tape: Sequence[Batch],
        outputs: Sequence[Batch],
        plan: Plan,
        names: Sequence[str] = (),
    ) -> Computation:
        """`positions` ascend, and include those of every batch on the tape.

        `names` are the steps', for a GPU's profiler.
        """
        program = Program(self.runtime, positions, tape, outputs, plan)
        return self._with_library(Computation(self._submit(program, tape, plan), program), program)

    def _submit(
        self,
        program: Program,
        tape: Sequence[Batch],
        plan: Plan,
        gpu: _native.Gpu | None = None,
        names: Sequence[str] = (),
    ) -> _native.Job:
        here = not plan.decodings and _is_small(tape)
        work = program.positions, program.subsets, program.slots, program.steps
        return self.runtime.submit(*work, program.deferred, self.index, here, gpu, names)

    def _with_library(self, computation: Computation, program: Program) -> Computation:
        if program.deferred:
            job, log = computation.task, computation.log
            decode = functools.partial(decode_row, job, program.library, log)
            self._library.submit(decode, program.deferred)
        return computation

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """From the pool where it is large, since fresh pages cost more than filling them."""
        size = math.prod(shape) * dtype.itemsize
        if size < _POOLED_FROM_BYTES:
            return np.empty(shape, dtype)
        return np.ndarray(shape, dtype, self.runtime.allocate(1, (size,), 1).whole())

    def map(self, function: Callable[[int], Any], rows: int, in_order: bool, users: bool) -> Mapped:
        """`users` says that `function` is the user's code."""
        threads = self._single if in_order else self._library
        threads.runs_users_code |= users
        mapped = Mapped(function, rows, self.runtime.signal)
        threads.submit(mapped.run, range(rows))
        return mapped

    def close(self) -> None:
        self.closing.set()
        self._fetchers.close()
        self._single.stop()
        self._library.stop()
        self.runtime.close()


def _is_small(tape: Sequence[Batch]) -> bool:
    total = 0
    for batch in tape:
        total += batch.largest_bytes() * len(batch)
        if total > _SMALL_JOB_BYTES:
            return False
    return True
