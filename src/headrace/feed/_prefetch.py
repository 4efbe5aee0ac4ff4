"""Draws one pass over a source ahead of the loop."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace._errors import Error
from headrace.feed import _threads

CLOSED = "This queue is closed. Make a new one."
_QUICK_SECONDS = 0.0005  # a slower draw gains more from overlap than a hand-over costs


class Drawn(NamedTuple):
    """A batch, an error in its place, or with neither the end of the pass."""

    finish: Callable[[], Any] | None
    error: BaseException | None
    place: Any  # of the source, after this

    @property
    def is_end(self) -> bool:
        return self.finish is None and self.error is None


def _end() -> Drawn:
    return Drawn(None, None, ())


class Prefetcher:
    """A thread keeps `depth` batches ready.

    Waking a thread and passing it the GIL costs more than a small batch does. So with `hurry`, and
    while draws are quick, the thread only looks in now and then, and a taker that finds nothing
    draws for itself.
    """

    def __init__(
        self, draw: Callable[[], Drawn], enter: Callable[[], None], depth: int, hurry: bool
    ) -> None:
        self.ready: deque[Drawn] = deque()
        self._draw = draw
        self._depth = depth
        self._hurry = hurry
        self._quick = self._asleep = self._ended = self._stopped = self._drained = False
        self._taken = 0
        self._drawing = threading.Lock()
        self._arrival, self._room = _threads.Bell(), _threads.Bell()
        self._pid = os.getpid()
        self._thread = _threads.start("headrace-infeed", lambda: self._work(enter), self.join)

    def _work(self, enter: Callable[[], None]) -> None:
        enter()
        while not (self._ended or self._stopped):
            taken = self._taken
            for _ in range(self._depth):
                if not self._draw_below(self._depth):
                    break
            if self._quick:
                self._room.wait(_threads.NAP_SECONDS)
                if self._taken != taken:
                    continue
            self._asleep = True
            if len(self.ready) >= self._depth and not (self._ended or self._stopped):
                self._room.wait()
            self._asleep = False

    def _draw_below(self, limit: int) -> bool:
        with self._drawing:
            if len(self.ready) >= limit or self._ended or self._stopped:
                return False
            start = time.perf_counter()
            drawn = self._draw()
            self._quick = self._hurry and time.perf_counter() - start < _QUICK_SECONDS
            if not self._stopped:
                self.ready.append(drawn)
            self._ended = drawn.is_end
        self._arrival.ring()
        return True

    def take(self) -> Drawn:
        while not self._stopped:
            over = self._ended
            try:
                drawn = self.ready.popleft()
            except IndexError:
                if over:  # another taker has had the end
                    return _end()
                self._wait()
            else:
                self._taken += 1
                self._drained |= drawn.is_end
                if self._asleep:
                    self._room.ring()
                return drawn
        if self._drained:
            return _end()
        raise Error(CLOSED)

    def _wait(self) -> None:
        _threads.check_not_forked(self._pid)
        if self._quick and not self._drawing.locked():
            self._draw_below(1)
        else:
            self._room.ring()
            self._arrival.wait(_threads.PATIENCE_SECONDS)

    def stop(self) -> None:
        self._stopped = True
        self._draw = _end  # the owner's method, which would make a cycle
        self.ready.clear()
        self._room.ring()
        self._arrival.ring()

    def join(self, seconds: float | None = _threads.GRACE_SECONDS) -> None:
        """Stop, and give the thread that long to come back from the source."""
        self.stop()
        if self._thread is not threading.current_thread():
            self._thread.join(seconds)
