"""What a worker process does."""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from headrace._engine.sources import Callback, Cursor
from headrace._engine.workers.memory import Block, Place
from headrace._errors import Error, users_traceback
from headrace._graph.external import Source
from headrace._tape.batch import Array

_PARENT_CHECK_SECONDS = 0.5

Sources: TypeAlias = Sequence[tuple[Source, str]]  # with their labels
# One output: the place of a dense batch or those of the samples, and the layout.
Stored: TypeAlias = tuple[Place | list[Place], str]


class Lap(NamedTuple):
    """Which pass over an iterable. One that has ended is left alone until this changes."""

    ends: int = 0
    rewinds: int = 0


class Task(NamedTuple):
    source: int
    at: Cursor
    rows: range
    block: int
    lap: Lap


class Failure(NamedTuple):
    """An exception, which may not survive pickling."""

    pickled: bytes
    summary: str
    note: str

    @classmethod
    def of(cls, error: BaseException, label: str) -> Failure:
        pickled = b""
        if isinstance(error, Exception):
            with contextlib.suppress(Exception):
                pickled = pickle.dumps(error)
        text = users_traceback(error).rstrip()
        note = text and f"In worker process {os.getpid()}, for {label}:\n{text}"
        return cls(pickled, f"{label}: the source raised {type(error).__name__}: {error}", note)

    def error(self) -> Exception:
        try:
            error: Exception = pickle.loads(self.pickled)
        except Exception:
            error = Error(self.summary)
        if self.note:
            error.add_note(self.note)
        return error


def serve(
    connection: Connection, number: int, parent: int, sources: Sources | None, batch_size: int
) -> None:
    """Answer each task in turn. Without `sources`, the first message has them pickled."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT, signal.SIGTERM})
    multiprocessing.current_process().daemon = False  # a source may start processes of its own
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, parent, tasks), daemon=True).start()
    if sources is not None:
        _leave_parent(number)
    worker = _Worker(tasks.get() if sources is None else sources, batch_size)
    blocks: dict[int, Block] = defaultdict(Block)
    while True:
        task, block = tasks.get(), None
        try:
            block = blocks[task.block]
            result: list[Stored] | Failure = worker.run(task, block)
        except BaseException as error:
            result = Failure.of(error, worker.label(task.source))
        for stream in (sys.stdout, sys.stderr):  # this process ends by a signal
            with contextlib.suppress(Exception):
                stream.flush()
        try:
            connection.send((result, block is not None and block.unsent))
            if block is not None and block.unsent:
                send_handle(connection, block.file, parent)
                block.unsent = False
        except OSError:
            os._exit(0)


def _listen(connection: Connection, parent: int, tasks: queue.SimpleQueue[Any]) -> None:
    """Takes tasks at once, so that the parent never blocks, and ends the process with it."""
    # Other children of the parent may hold its end open.
    with contextlib.suppress(EOFError, OSError):
        while os.getppid() == parent:
            if connection.poll(_PARENT_CHECK_SECONDS):
                tasks.put(connection.recv())
    os._exit(0)


def _leave_parent(number: int) -> None:
    """Undo what a fork inherits to its harm."""
    gc.freeze()  # collecting would copy the parent's pages, and finalise its objects
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its thread pool stayed behind, and would be waited for
    if random := sys.modules.get("numpy.random"):
        generator = random.mtrand._rand._bit_generator  # NumPy 1.23 has no public way to it
        generator.lock._at_fork_reinit()  # a thread that stayed behind may hold it
        if number and hasattr(generator, "jumped"):  # so that each worker has its own numbers
            generator.state = generator.jumped(number).state


class _Worker:
    def __init__(self, sources: Sequence[tuple[Any, str]], batch_size: int) -> None:
        self._sources = sources  # each is a Source, or a function that unpickles one
        self._batch_size = batch_size
        self._callbacks: dict[int, Callback] = {}
        self._ended: dict[int, Lap] = {}  # by source
        self._rewinds: dict[int, int] = {}

    def label(self, source: int) -> str:
        return self._sources[source][1]

    def _callback(self, number: int) -> Callback:
        if number not in self._callbacks:
            spec, label = self._sources[number]
            try:
                spec = spec if isinstance(spec, Source) else spec()
            except Exception as error:
                raise Error(
                    f"{label}: a worker cannot load the source: {error!r}. Define it outside "
                    '`if __name__ == "__main__"`, or use @headrace.pickling.pickle_by_value.'
                ) from None
            self._callbacks[number] = Callback(spec, label, self._batch_size, None)
        return self._callbacks[number]

    def run(self, task: Task, block: Block) -> list[Stored]:
        callback = self._callback(task.source)
        spec = callback.spec
        block.clear(spec.bytes_per_sample_hint * len(task.rows))
        if not spec.batch:
            places: list[list[Place]] = [[] for _ in spec.outputs]
            layouts = callback.samples(task.at, task.rows, [_taker(block, x) for x in places])
            return list(zip(places, layouts, strict=True))
        if self._rewinds.get(task.source, 0) != task.lap.rewinds:
            self._rewinds[task.source] = task.lap.rewinds
            callback.rewind()
        if self._ended.get(task.source) == task.lap:
            raise StopIteration
        try:
            drawn = callback.draw(task.at)
        except StopIteration:
            if spec.iterates:
                self._ended[task.source] = task.lap
            raise
        return [
            (block.put(data) if isinstance(data, np.ndarray) else [*map(block.put, data)], layout)
            for data, layout in drawn
        ]


def _taker(block: Block, places: list[Place]) -> Callable[[Array], None]:
    return lambda sample: places.append(block.put(sample))
