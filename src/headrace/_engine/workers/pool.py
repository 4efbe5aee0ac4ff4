"""Starts and ends the worker processes, and talks to them."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import pickle
import select
import signal
import threading
import warnings
from collections import deque
from collections.abc import Iterator
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import recv_handle
from typing import Any, NoReturn

from headrace._engine.sources import Cursor
from headrace._engine.workers.child import Failure, Lap, Sources, Stored, Task, serve
from headrace._engine.workers.memory import Slot
from headrace._engine.workers.pickler import Pickler
from headrace._errors import CLOSED, ArgumentError, Error

_CHECK_MILLISECONDS = 100
_NAME = "headrace-source"


def _disown() -> None:
    """Or a process that the user forks would, at its exit, end its parent's workers."""
    children: set[BaseProcess] = getattr(multiprocessing.process, "_children", set())
    children -= {child for child in children if child.name.startswith(_NAME)}


os.register_at_fork(after_in_child=_disown)


@contextlib.contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """A worker must not see it before it can ignore it, and Python's fork hooks would lose it."""
    caught: list[int] = []
    handler = signal.getsignal(signal.SIGINT)
    # The mask is this thread's alone, and Python runs the handler here whichever thread is hit.
    defers = callable(handler) and threading.current_thread() is threading.main_thread()
    if defers:
        signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if defers:
            signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


class Worker:
    def __init__(self, process: BaseProcess, connection: Connection) -> None:
        self.process = process
        self.connection = connection
        self.owed: deque[Ticket] = deque()  # it answers in order
        self.slots: dict[int, list[Slot]] = {}  # by source


class Ticket:
    """A task that was sent, and then its answer."""

    def __init__(self, worker: Worker, slot: Slot) -> None:
        self.worker = worker
        self.slot = slot
        self.answer: list[Stored] | Failure | None = None
        self.wanted = True

    def release(self) -> None:
        self.wanted = False
        if self.answer is not None:
            self.slot.claimed = False


class Pool:
    """Once a worker is lost, all are ended, and every call raises the same error."""

    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self.slots: list[Slot] = []
        self._owner = os.getpid()
        self._labels = ""
        self._broken: str | None = None

    def start(
        self, count: int, method: str, pickler: Pickler, sources: Sources, batch_size: int
    ) -> None:
        self._labels = ", ".join(dict.fromkeys(label for _, label in sources))
        if not hasattr(os, "memfd_create"):
            raise ArgumentError(f"{self._labels}: parallel=True needs Linux. Leave it out.")
        pickled = [_pickle(pickler, *one) for one in sources] if method == "spawn" else None
        if pickled:
            resource_tracker.ensure_running()  # since starting it unblocks signals
        try:
            with _ctrl_c_deferred():
                for number in range(count):
                    self._add(method, number, None if pickled else sources, batch_size)
        except BaseException:
            self.close()
            raise
        for worker in self.workers if pickled else ():
            self._send(worker, pickled)

    def _add(self, method: str, number: int, sources: Sources | None, batch_size: int) -> None:
        context: Any = multiprocessing.get_context(method)
        ours, theirs = context.Pipe()
        with theirs, warnings.catch_warnings():
            # Our threads stay behind, and a worker touches nothing that they lock.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            arguments = theirs, number, os.getpid(), sources, batch_size
            process = context.Process(
                target=serve, args=arguments, name=f"{_NAME}-{number}", daemon=True
            )
            process.start()
        self.workers.append(Worker(process, ours))

    def submit(self, worker: Worker, source: int, at: Cursor, rows: range, lap: Lap) -> Ticket:
        slots = worker.slots.setdefault(source, [])
        slot = next((one for one in slots if one.free), None)
        if slot is None:
            slot = Slot(len(self.slots), len(rows))
            slots.append(slot)
            self.slots.append(slot)
        slot.claimed = True
        ticket = Ticket(worker, slot)
        self._send(worker, Task(source, at, rows, slot.number, lap), ticket)
        return ticket

    def _send(self, worker: Worker, message: object, ticket: Ticket | None = None) -> None:
        self._check()
        try:
            worker.owed += [ticket] if ticket else []
            # As bytes: Python 3.13 complains of the buffer in an interrupted `send` or `recv`.
            worker.connection.send_bytes(pickle.dumps(message))
        except BaseException as error:
            self._lose(worker, error)

    def wait(self, ticket: Ticket) -> list[Stored] | Failure:
        """Meanwhile, all workers' answers are taken, so that none is held up by a full pipe."""
        while ticket.answer is None:
            self._check()
            poller, owing = select.poll(), {}
            for worker in self.workers:
                if worker.owed:
                    owing[worker.connection.fileno()] = worker
                    poller.register(worker.connection, select.POLLIN)
            ready = poller.poll(_CHECK_MILLISECONDS)
            self._check()
            for file, _ in ready:
                self._receive(owing[file])
            # Its own children may hold a dead worker's end open.
            if not ready and not ticket.worker.process.is_alive():
                self._lose(ticket.worker, EOFError())
        return ticket.answer

    def _receive(self, worker: Worker) -> None:
        try:
            answer, resized = pickle.loads(worker.connection.recv_bytes())
            ticket = worker.owed.popleft()
            if resized:
                ticket.slot.map(recv_handle(worker.connection))
            ticket.answer = answer
            ticket.slot.claimed = ticket.wanted
        except BaseException as error:
            self._lose(worker, error)

    def _check(self) -> None:
        if self._broken:
            raise Error(self._broken)

    def _lose(self, worker: Worker, error: BaseException) -> NoReturn:
        """A message is lost or cut, so the answers can no longer be matched to their tasks."""
        self._check()
        if isinstance(error, Exception):
            worker.process.join(1)
        code = worker.process.exitcode
        who = f"worker process {worker.process.pid}"
        if code is None:
            cause = f"a message between {who} and the pipeline was lost to {error!r}."
        elif code < 0:
            name = {one.value: one.name for one in signal.Signals}.get(-code, f"signal {-code}")
            cause = f"{who} was killed by {name}."
            cause += " The system may have run out of memory." * (-code == signal.SIGKILL)
        else:
            cause = f"{who} exited with status {code}. It may have printed why."
        self._end(
            f"{self._labels}: {cause} The pipeline cannot go on; make a new one. To debug the "
            "source in this process, pass py_num_workers=0."
        )
        if not isinstance(error, Exception):
            raise error
        raise Error(self._broken) from None

    def close(self) -> None:
        self._end(CLOSED)

    def _end(self, reason: str) -> None:
        if self._broken or os.getpid() != self._owner:
            return
        self._broken = reason
        for worker in self.workers:
            worker.process.terminate()
        for worker in self.workers:
            worker.process.join(0.5)
            worker.process.kill()
            worker.process.join(5)
            if worker.process.exitcode is not None:
                worker.process.close()
            worker.connection.close()
        for slot in self.slots:
            slot.drop()


def _pickle(pickler: Pickler, spec: object, label: str) -> tuple[object, str]:
    try:
        return functools.partial(pickler.loads, pickler.dumps(spec)), label
    except Exception as error:
        raise ArgumentError(
            f"{label}: the source cannot be pickled for a spawned worker: {error}. Open files and "
            'connections in its first call, or use py_start_method="fork".'
        ) from error
