"""Counts where a pipeline's time goes. It is always on, so it does little for each batch."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from headrace import _native
from headrace._backends.cpu.backend import Computation, Reading
from headrace._backends.cpu.library import LibrarySpan
from headrace._engine.explain import Stage, Step
from headrace._extras import need
from headrace._machine import is_on
from headrace._tape.batch import Batch

# In the order of native/runtime/record.h. The last two there are counts.
MEASURES = ("index lookup", "headers", "index scan", "entropy", "idct", "colour", "kernel")
_TRACED_ROWS = 20_000
_TRACED_SPANS = 5_000
_SORTED_TOGETHER = 32  # jobs; the planner's caches are cold, so the first costs as much as ten


class Traced(NamedTuple):
    """A native task."""

    name: str
    position: int  # of its first sample
    record: _native.Record
    source: Callable[[int], str] | None
    library: Sequence[LibrarySpan] = ()


class Timed:
    """Times a `with` block: for the trace, for NVTX, and for a counter if it is given one."""

    __slots__ = ("_begin", "_clock", "_count", "_meter", "_name", "_totals")

    def __init__(
        self,
        meter: Meter,
        name: str,
        totals: Counter[str] | None = None,
        clock: Callable[[], int] = _native.now_ns,
    ) -> None:
        self._clock = clock
        self._meter = meter
        self._name = name
        self._totals = totals

    def __enter__(self) -> None:
        if self._meter.nvtx:
            self._meter.nvtx.push_range(self._name, domain="headrace")
        self._begin = _native.now_ns()
        self._count = self._clock()

    def __exit__(self, *exception: object) -> None:
        if self._totals is not None:
            self._totals[self._name] += self._clock() - self._count
        meter = self._meter
        meter.spans.append((self._name, meter.thread.number, self._begin, _native.now_ns()))
        if meter.nvtx:
            meter.nvtx.pop_range(domain="headrace")


class _Thread(threading.local):
    def __init__(self) -> None:
        self.number = threading.get_native_id()


class Meter:
    """All times are nanoseconds."""

    def __init__(self, batch_size: int) -> None:
        self.nvtx = need("nvtx", "HEADRACE_NVTX") if is_on("HEADRACE_NVTX") else None
        self.thread = _Thread()
        # What Python threads did: a name, the thread, and when it began and ended.
        self.spans: deque[tuple[str, int, int, int]] = deque(maxlen=_TRACED_SPANS)
        self.tasks: deque[Traced] = deque(maxlen=min(math.ceil(_TRACED_ROWS / batch_size), 500))
        self.reset()

    def reset(self) -> None:
        self.batches = 0
        self.samples = 0
        self.first_return: int | None = None  # the wait for the first batch is start-up
        self.last_return = 0
        self.inside = 0  # of run()
        self.waits: Counter[str] = Counter()  # by what the next batch was waiting for
        self.drawing: Counter[str] = Counter()  # by external source
        self.planning: Counter[str] = Counter()  # by operator
        self.library: Counter[str] = Counter()  # by operator
        self.functions: Counter[str] = Counter()  # users' own, by operator
        self.gpu = 0  # from each job's first copy to its last; jobs overlap
        self.python_cpu = 0  # of all planning, wherever it ran

        # Tasks finish before their batches are delivered, so they count their own samples.
        self.rows: Counter[object] = Counter()
        self.read_cpu: Counter[str] = Counter()
        self.read_elapsed = 0
        self.steps: dict[Step, list[float]] = {}  # MEASURES, hits, misses, and library time
        self._unsorted: list[tuple[Stage, _native.Record, Sequence[LibrarySpan], int]] = []
        self.spans.clear()
        self.tasks.clear()

    def delivered(self, samples: int, entered: int) -> None:
        now = _native.now_ns()
        if self.first_return is None:
            self.first_return = now
            self.waits.clear()
        else:
            self.inside += now - entered
        self.last_return = now
        self.batches += 1
        self.samples += samples

    def read(self, reading: Reading) -> None:
        batch, record = reading.batch, reading.task.record
        if len(batch) and batch.origin:
            label = batch.origin.label
            elapsed, cpu = record.totals()
            self.rows[label] += len(batch)
            self.read_cpu[label] += cpu
            self.read_elapsed += elapsed
            self.tasks.append(Traced("read", int(batch.positions[0]), record, batch.source))

    def computed(self, computation: Computation, stage: Stage, result: Batch) -> int:
        """Returns the time that the workers spent."""
        if not len(result):
            return 0
        record, library = computation.task.record, computation.log.spans
        self.gpu += record.gpu
        self._unsorted.append((stage, record, library, len(computation.positions)))
        if len(self._unsorted) >= _SORTED_TOGETHER:
            self.sort()
        positions = computation.positions
        source = result.source if len(result) == len(positions) else None
        self.tasks.append(Traced(stage.name, int(positions[0]), record, source, library))
        return record.totals()[0] + (sum([span.cpu for span in library]) if library else 0)

    def sort(self) -> None:
        """Bring `steps` and `rows` up to date."""
        count = len(MEASURES)
        for stage, record, library, rows in self._unsorted:
            measured = record.steps()
            # Only some rows are timed by stage, and by a clock that runs on during preemption.
            scale = record.totals()[1] / (sum([sum(step[:count]) for step in measured]) or 1)
            for step, values in zip(stage.steps, measured, strict=True):
                totals = self.steps.setdefault(step, [0.0] * (count + 3))
                for index, value in enumerate(values):
                    if value:
                        totals[index] += value * scale if index < count else value
            for step in set(stage.steps):  # equal steps, from one line of a loop, count as one
                self.rows[step] += rows
            for span in library:
                self.steps[stage.steps[span.step]][-1] += span.cpu
        self._unsorted.clear()


class PythonTime:
    """Adds a `with` block's CPU time to the meter's."""

    __slots__ = ("_begin", "_meter")

    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def __enter__(self) -> None:
        self._begin = time.thread_time_ns()

    def __exit__(self, *exception: object) -> None:
        self._meter.python_cpu += time.thread_time_ns() - self._begin
