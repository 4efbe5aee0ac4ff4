"""Reads whose bytes come from Python, because they are at URLs."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

from headrace import _native
from headrace._backends.cpu.library import LibraryThreads
from headrace._backends.failures import no_threads
from headrace._errors import Error
from headrace._tape.batch import Array

Outcome = bytes | tuple[str, str]  # a sample, or its fault and the detail

_THREADS = 64


class Fetch(NamedTuple):
    """One request."""

    rows: list[int]
    run: Callable[[], Sequence[Outcome]]  # one for each row


class Fetchers:
    def __init__(self, runtime: _native.Runtime) -> None:
        self._runtime = runtime
        self._threads = LibraryThreads(_THREADS, "headrace-fetch")
        self._threads.runs_users_code = True

    def read(
        self,
        files: _native.FileTable,
        indices: Array,
        ranges: tuple[Array, Array] | None,
        fetches: Sequence[Fetch],
        errors: list[Error],
    ) -> _native.Read:
        """The runtime reads the other rows. `errors` gets those that are no sample's fault."""
        elsewhere = [row for fetch in fetches for row in fetch.rows]
        try:
            read = self._runtime.read(files, indices, ranges, elsewhere)
        except BlockingIOError as error:
            raise no_threads("a thread that reads files", error) from None
        if fetches:
            wanted = weakref.ref(read)
            self._threads.submit(lambda at: _run(fetches[at], wanted, errors), range(len(fetches)))
        return read

    def close(self) -> None:
        self._threads.stop()


def _run(fetch: Fetch, wanted: weakref.ref[_native.Read], errors: list[Error]) -> None:
    if (read := wanted()) is None:  # its batch was dropped
        return
    begin, cpu = _native.now_ns(), time.thread_time_ns()
    try:
        outcomes = fetch.run()
    except Exception as error:  # the batch would never end otherwise
        if isinstance(error, Error):
            errors.append(error.with_traceback(None))
        fault = "too_large" if isinstance(error, MemoryError) else "internal"
        outcomes = [(fault, type(error).__name__)] * len(fetch.rows)
    cpu = (time.thread_time_ns() - cpu) // len(fetch.rows)
    for row, outcome in zip(fetch.rows, outcomes, strict=True):
        if isinstance(outcome, bytes):
            read.deliver(row, outcome, "none", "", begin, cpu)
        else:
            detail = outcome[1].encode(errors="replace").decode()
            read.deliver(row, b"", outcome[0], detail, begin, cpu)
