"""The queues' threads. They share no lock with `close()`, which the garbage collector may call."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
from collections.abc import Callable

from headrace._errors import Error

NAP_SECONDS = 0.001  # between the looks of a thread that is not woken for every batch
GRACE_SECONDS = 0.5  # for a thread that is inside users' code when it is told to stop
PATIENCE_SECONDS = 0.1  # a bell wakes one waiter; the others, and Ctrl-C, get their turn by this

_at_exit: dict[threading.Thread, Callable[[], object]] = {}


class Bell:
    """Wakes a waiting thread, or the next one to wait. The waiter must check why."""

    def __init__(self) -> None:
        self._silent = threading.Lock()
        self._silent.acquire()

    def ring(self) -> None:
        if self._silent.locked():
            with contextlib.suppress(RuntimeError):  # another thread rang in between
                self._silent.release()

    def wait(self, seconds: float = -1) -> None:
        self._silent.acquire(timeout=seconds)


def start(name: str, work: Callable[[], None], at_exit: Callable[[], object]) -> threading.Thread:
    """A daemon, so that blocked code cannot keep the process alive.

    `at_exit` stops it first, since a daemon that is cut off inside C++ aborts the process.
    """

    def run() -> None:
        try:
            work()
        finally:
            _at_exit.pop(thread, None)

    thread = threading.Thread(target=run, name=name, daemon=True)
    _at_exit[thread] = at_exit
    thread.start()
    return thread


def check_not_forked(pid: int) -> None:
    if os.getpid() != pid:
        raise Error(
            "This queue was in use before the process forked, and its threads stayed with the "
            "parent. Make it in the process that uses it."
        )


@atexit.register
def _stop_all() -> None:
    for stop in list(_at_exit.values()):
        stop()


os.register_at_fork(after_in_child=_at_exit.clear)
