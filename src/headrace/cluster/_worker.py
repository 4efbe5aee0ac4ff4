"""What runs in each Ray actor: the engine itself, on whichever batches it is told."""

from __future__ import annotations

import contextlib
import os
import pickle
import socket
import threading
import time
import traceback
import warnings
from typing import Any

import numpy as np

import headrace
from headrace import _machine
from headrace._backends.cpu import index
from headrace._backends.cpu.backend import Backend
from headrace._engine.bad_samples import Ledger
from headrace._engine.iteration import SIGNAL_CHECK_SECONDS, Setup
from headrace._engine.meter import Meter, PythonTime
from headrace._engine.scheduler import Scheduler
from headrace._engine.statistics import OutputSizes
from headrace._engine.workers import Workers
from headrace._errors import Error
from headrace.cluster._messages import Costs, Orders, Question, Recovered, Result, Ticket, pack
from headrace.cluster._recipe import Recipe, data_of
from headrace.cluster._turns import Assignment


class Worker:
    """Ray calls `compute` on several threads, so that one batch is read while another is made."""

    def __init__(self) -> None:
        self._planner = threading.Lock()
        self._paused: dict[int, Assignment] = {}  # by number, until their answers come
        self._floor = 0
        self._orders: Orders = ()
        self._warnings: list[tuple[str, type[Warning]]] = []
        self._plan_sent = False

    def open(
        self, version: str, recipe: Recipe, data: list[tuple[Any, ...]], threads: int
    ) -> tuple[str, int, str]:
        """Returns its host, its process, and why it cannot work, if so."""
        try:
            if version != headrace.__version__:
                raise Error(
                    f"it has headrace {headrace.__version__}, and the driver has {version}. "
                    "Install one version on all nodes."
                )
            self._build(recipe, threads)
            self._compare(data)
        except Error as error:
            return socket.gethostname(), os.getpid(), str(error)
        warnings.showwarning = self._note_warning
        self._cpu_at_start = time.process_time()
        return socket.gethostname(), os.getpid(), ""

    def _build(self, recipe: Recipe, threads: int) -> None:
        with contextlib.suppress(OSError):  # absolute paths and URLs do without it
            os.chdir(recipe.folder)
        os.environ.update(recipe.environment)
        # By default every process would take the whole machine's allowance.
        share = min(threads / _machine.usable_cores(), 1)
        os.environ.setdefault("HEADRACE_JPEG_INDEX_MB", str(index.memory_limit() * share / 1e6))
        sizes = OutputSizes() if recipe.counts_sizes else None
        with warnings.catch_warnings(action="ignore"):  # the driver has given these already
            program, meter = recipe.program(), Meter(recipe.batch_size)
            backend = Backend(threads, [])
            self._setup = Setup(program, backend, recipe.rules, meter, sizes, recipe.on_error)
            scheduler = Scheduler(self._setup, 1, Workers(0, "fork", None), Ledger("raise", None))
            scheduler.dry_run()
            self._readers = scheduler.ordered_readers()

    def _compare(self, data: list[tuple[Any, ...]]) -> None:
        calls = self._setup.program.readers
        for call, reader, wanted in zip(calls, self._readers, data, strict=True):
            if (found := data_of(reader)) != wanted:
                how = f"{found[0]} samples" if found[0] != wanted[0] else "other samples"
                raise Error(
                    f"{call.node.label} finds {how} there, and the driver found {wanted[0]}. Every "
                    "node must see the same data under the same paths, throughout the run."
                )

    def _note_warning(self, message: object, category: type[Warning], *at: Any, **_: Any) -> None:
        self._warnings.append((str(message), category))

    def compute(self, ticket: Ticket, resumes: bool) -> Result | Question | None:
        """None if the driver no longer wants it. If it `resumes`, it brings only a new answer."""
        setup = self._setup
        runtime = setup.backend.runtime
        with self._planner:
            self._catch_up(ticket)
            if ticket.number < self._floor:
                return None
            batch = self._paused.pop(ticket.number) if resumes else Assignment(setup, ticket)
            batch.hear(ticket.answers)
        while True:
            seen = runtime.events
            with self._planner, np.errstate(all="ignore"):
                if ticket.number < self._floor:
                    return None
                with PythonTime(setup.meter):
                    batch.advance(behind=set())
                if batch.finished:
                    runtime.tick()
                    return self._result(batch)
                if batch.question:
                    self._paused[ticket.number] = batch
                    return batch.question
            runtime.wait(seen, SIGNAL_CHECK_SECONDS)

    def _catch_up(self, ticket: Ticket) -> None:
        self._floor = floor = max(self._floor, ticket.floor)
        self._paused = {number: x for number, x in self._paused.items() if number >= floor}
        # An order changes only when all earlier tickets are dropped.
        if ticket.number >= floor and ticket.orders != self._orders:
            for reader, order in zip(self._readers, ticket.orders, strict=True):
                reader.reorder(*order)
            self._orders = ticket.orders

    def _result(self, batch: Assignment) -> Result:
        setup, recovered = self._setup, None
        if recovery := batch.recovery:
            recovered = Recovered(recovery.faults, recovery.kept, recovery._reads_at)
        stages = [] if self._plan_sent or not batch.outputs else batch.stages
        self._plan_sent |= bool(stages)
        sizes = setup.sizes._sizes if setup.sizes else {}
        told, self._warnings = self._warnings, []
        return Result(
            pack(batch.outputs),
            batch.error and _portable(batch.error),
            recovered,
            told,
            Costs.taken_from(setup.meter),
            stages,
            {(setup.program.nodes.index(node), i): size for (node, i), size in sizes.items()},
            time.process_time() - self._cpu_at_start,
        )


def _portable(error: BaseException) -> BaseException:
    """One that arrives whole. Pickling drops the traceback, which only our own errors can spare."""
    if not isinstance(error, Error):
        error.add_note(f"On a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return Error("".join(traceback.format_exception_only(error)).rstrip())
    return error
