"""What a thread that waits for a store knows about the reader that it works for."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from headrace._errors import CLOSED, Error

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

_CHECK_SECONDS = 0.1
_AT_ONCE = 16


class Stamp(NamedTuple):
    size: int
    version: str  # changes when the content does


class Visit(NamedTuple):
    stamps: dict[str, Stamp]  # by URL: the versions that the reader's indexes describe
    closing: threading.Event  # of its pipeline

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        before = _current.set(self)
        try:
            return function(*arguments)
        finally:
            _current.reset(before)


_current: ContextVar[Visit] = ContextVar("visit")


def current() -> Visit:
    """Outside a reader, one that remembers nothing."""
    return _current.get(None) or Visit({}, threading.Event())


def pause(seconds: float) -> None:
    """Sleep, unless the pipeline closes."""
    if current().closing.wait(seconds):
        raise Error(CLOSED)


def result(future: Future[R], seconds: float = math.inf) -> R:
    """Wait for `future`, unless the pipeline closes."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            future.exception(min(_CHECK_SECONDS, seconds))
        except TimeoutError:
            if time.monotonic() >= deadline:
                raise
            pause(0)
        else:
            return future.result()


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` for a function that waits. Unlike an executor's, its threads do not delay an exit."""
    if len(items) < 2:
        yield from map(function, items)
        return
    from concurrent.futures import Future

    visit = current()

    def work(future: Future[R], item: T) -> None:
        try:
            future.set_result(visit.run(function, item))
        except Exception as error:
            future.set_exception(error)

    running: deque[Future[R]] = deque()
    for item in items:
        running.append(Future())
        threading.Thread(None, work, "headrace-request", (running[-1], item), daemon=True).start()
        if len(running) == _AT_ONCE:
            yield result(running.popleft())
    while running:
        yield result(running.popleft())
