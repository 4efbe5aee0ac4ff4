"""Python threads for the samples that a library works on."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from headrace import _native
from headrace._backends.failures import Failure, no_threads
from headrace._codecs import images
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import Decode
from headrace._tape.xp import Column

_PATIENCE_SECONDS = 0.4


class LibrarySpan(NamedTuple):
    step: int
    row: int
    thread: int
    begin: int
    end: int
    cpu: int


class LibraryLog(NamedTuple):
    """What the threads have to say about one job."""

    failures: list[Failure]
    spans: list[LibrarySpan]


class LibraryStep(NamedTuple):
    """A decode step that has rows for a library."""

    step: int
    op: Decode
    encoded: _native.Samples
    result: Batch
    bottom: Column  # of the window that is needed
    rows: Mapping[int, int]  # the job's row to the decode's own, for those of the library

    def decode(self, row: int) -> Array:
        header = self.op.headers.library[row]
        data = self.encoded.row(row).data
        if header.format == "jpeg" and (fault := _native.check_jpeg(data)):
            raise images.CodecError(*fault)
        upright = xp.at(self.op.orientation, row) == 1
        rows = min(max(xp.at(self.bottom, row), 1), header.height) if upright else None
        return images.decode(data, header, self.op.colour, rows)


def decode_row(job: _native.Job, steps: Sequence[LibraryStep], log: LibraryLog, row: int) -> None:
    """Decode, then take the sample through the rest of the job while its pixels are in cache."""
    decoded: list[Array | None] = [None] * (steps[-1].step + 1)
    step = steps[0]
    try:
        for step in steps:
            if row in step.rows:
                begin, cpu = _native.now_ns(), time.thread_time_ns()
                decoded[step.step] = step.decode(step.rows[row])
                cpu, thread = time.thread_time_ns() - cpu, threading.get_native_id()
                log.spans.append(LibrarySpan(step.step, row, thread, begin, _native.now_ns(), cpu))
        job.run(row, decoded)
        return
    except images.CodecError as error:
        fault, detail = error.fault, error.detail
    except MemoryError:
        fault, detail = "too_large", "there is not enough memory for it"
    except Exception as error:  # the batch would never end otherwise
        fault, detail = "internal", repr(error)
    log.failures.append(Failure(step.result, step.rows.get(row, 0), fault, detail))
    job.skip()


class Mapped:
    """A function on its way through the threads, once for each row."""

    def __init__(
        self, function: Callable[[int], Any], rows: int, signal: Callable[[], None]
    ) -> None:
        self.results: dict[int, Any] = {}
        self.errors: dict[int, Exception] = {}
        self.cpu: list[int] = []
        self._function = function
        self._rows = rows
        self._signal = signal

    @property
    def task(self) -> Mapped:
        return self  # as an attribute, it would keep the results until a garbage collection

    @property
    def done(self) -> bool:
        return len(self.cpu) == self._rows

    def run(self, row: int) -> None:
        before = time.thread_time_ns()
        try:
            self.results[row] = self._function(row)
        except Exception as error:
            self.errors[row] = error
        self.cpu.append(time.thread_time_ns() - before)
        if self.done:
            self._signal()


class LibraryThreads:
    """Started by the first sample that needs them."""

    def __init__(self, count: int, name: str = "headrace-decode") -> None:
        self._count = count
        self._name = name
        self._threads: list[threading.Thread] = []
        self._queue: queue.SimpleQueue[tuple[Callable[[int], None], int] | None]
        self._queue = queue.SimpleQueue()
        self._stopped = False
        self.runs_users_code = False  # which may never return

    def submit(self, function: Callable[[int], None], rows: Sequence[int]) -> None:
        for row in rows:
            self._queue.put((function, row))
        while len(self._threads) < min(self._count, self._queue.qsize()) and not self._stopped:
            thread = threading.Thread(target=self._work, name=self._name, daemon=True)
            try:
                thread.start()
            except RuntimeError as error:
                if self._threads:  # those that there are get through the queue
                    return
                raise no_threads(f"the thread {self._name}", error) from None
            self._threads.append(thread)

    def _work(self) -> None:
        while work := self._queue.get():
            if not self._stopped:
                work[0](work[1])
            del work  # or the batch would stay out of the pool
        self._queue.put(None)

    def stop(self) -> None:
        self._stopped = True
        self._queue.put(None)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0) if self.runs_users_code else None)
