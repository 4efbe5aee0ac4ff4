"""Processes that call Python functions on single samples, each with generators seeded for it."""

from __future__ import annotations

import contextlib
import multiprocessing
import queue
import random
import signal
import warnings
import weakref
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any, NamedTuple

import numpy as np
import torch

from headrace._errors import ArgumentError, DataError, Error, users_traceback

Task = Callable[[Any], Any]


class _Worker(NamedTuple):
    process: BaseProcess
    connection: Connection


def _serve(connection: Connection, others: Sequence[Connection], tasks: Sequence[Task]) -> None:
    for other in others:  # so that each worker sees its pipe close when the parent dies
        other.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    with contextlib.suppress(EOFError, OSError):
        while True:
            task, value, entropy = connection.recv()
            words = np.random.SeedSequence(entropy).generate_state(3).tolist()
            torch.default_generator.manual_seed(words[0])
            random.seed(words[1])
            np.random.seed(words[2])  # noqa: NPY002
            try:
                reply = tasks[task](value)
            except Exception as error:
                reply = f"{type(error).__name__}: {error}\n{users_traceback(error)}".rstrip()
            connection.send(reply)


def _stop(workers: Sequence[_Worker]) -> None:
    for worker in workers:
        worker.process.kill()
    for worker in workers:
        worker.process.join()


class Workers:
    """They are forked, as a DataLoader's are, so a task need not be picklable."""

    def __init__(self) -> None:
        self._tasks: list[Task] = []
        self._workers: list[_Worker] = []
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self.close = weakref.finalize(self, _stop, self._workers)

    @property
    def count(self) -> int:
        return len(self._workers)

    def add(self, task: Task) -> int:
        self._tasks.append(task)
        return len(self._tasks) - 1

    def start(self, count: int) -> None:
        if not (count and self._tasks):
            return
        if multiprocessing.current_process().daemon:
            raise ArgumentError(
                "from_torchvision: a daemonic process cannot start workers for the transforms "
                "that run as Python. Pass num_workers=0."
            )
        context = multiprocessing.get_context("fork")
        for _ in range(count):
            ours, theirs = context.Pipe()
            others = [ours, *(worker.connection for worker in self._workers)]
            process = context.Process(
                target=_serve, args=(theirs, others, self._tasks), daemon=True
            )
            with warnings.catch_warnings():
                # Python warns of any fork beside threads. The worker touches none of ours.
                warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
                process.start()
            theirs.close()
            self._workers.append(_Worker(process, ours))
            self._idle.put(self._workers[-1])

    def run(self, task: int, value: Any, entropy: Sequence[int]) -> Any:
        """From any thread. With no workers, the task runs here, and nothing is seeded."""
        if not self._workers:
            return self._tasks[task](value)
        worker = self._idle.get()
        try:
            # As bytes: Python 3.13 complains of the buffer that a failed `send` leaves.
            worker.connection.send_bytes(bytes(ForkingPickler.dumps((task, value, entropy))))
            reply = worker.connection.recv()
        except (EOFError, OSError):
            worker.process.join(1)
            raise Error(
                f"a worker ended with status {worker.process.exitcode}. With num_workers=0 the "
                "transforms run in your own process, where you can see why."
            ) from None
        finally:
            self._idle.put(worker)
        if isinstance(reply, str):
            raise DataError(reply)
        return reply
