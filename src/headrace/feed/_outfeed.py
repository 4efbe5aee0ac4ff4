"""`OutfeedQueue`."""

from __future__ import annotations

import math
import os
import threading
import time
import traceback
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

from headrace._engine import settings
from headrace._errors import ArgumentError, Error
from headrace._operators.arguments import Kind
from headrace.feed import _threads
from headrace.feed._prefetch import CLOSED
from headrace.feed._transfers import Outward

_READER_SECONDS = 5.0  # for a first reader to turn up at a full queue
_STUCK_SECONDS = 10.0  # for a consumer to finish one result, once the queue is closed


def _deadline(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    if not (seconds := Kind(float).constant("timeout", timeout)) >= 0:
        raise ArgumentError(f"`timeout` must be None or a number of seconds, not {timeout}.")
    return time.monotonic() + float(seconds)


def _pause(deadline: float) -> float:
    return max(0, min(deadline - time.monotonic(), _threads.PATIENCE_SECONDS))


class _Channel:
    """All that a consumer's thread refers to, so that the queue itself can be collected."""

    def __init__(self, depth: float, keeps_all: bool, hurry: bool) -> None:
        self.items: deque[Callable[[], Any]] = deque(maxlen=None if keeps_all else 1)
        self.depth = depth if keeps_all else math.inf
        self.closed = False
        self.error: BaseException | None = None
        self.reader: threading.Thread | None = None  # the last but for the loop's own thread
        self._writer: threading.Thread | None = None
        self._hurry = hurry
        self._asleep = False
        self._arrival, self._room = _threads.Bell(), _threads.Bell()
        self._pid = os.getpid()

    def wait_for_room(self, timeout: float | None) -> None:
        deadline, start = _deadline(timeout), time.monotonic()
        self._writer = threading.current_thread()
        while len(self.items) >= self.depth and not self.closed:
            _threads.check_not_forked(self._pid)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The queue stayed full for {timeout} s.")
            unread = not (
                self.reader and self.reader is not self._writer and self.reader.is_alive()
            )
            if unread and timeout is None and time.monotonic() - start > _READER_SECONDS:
                raise Error(
                    f"The queue is full, with {self.depth} results, and no other thread reads it. "
                    'Call drain() more often, give it a consumer, or pass keep="last" or '
                    "buffer_depth=None."
                )
            self._arrival.ring()
            self._room.wait(_pause(deadline))

    def put(self, item: Callable[[], Any]) -> None:
        self.items.append(item)
        if self._asleep:
            self._arrival.ring()

    def take(self, timeout: float | None) -> Callable[[], Any] | None:
        """None once the queue is closed and empty."""
        deadline, naps = _deadline(timeout), self._hurry and timeout != 0
        if (thread := threading.current_thread()) is not self._writer:
            self.reader = thread
        while True:
            closed = self.closed
            try:
                item = self.items.popleft()
            except IndexError:
                if closed:
                    return None
            else:
                self._room.ring()
                return item
            _threads.check_not_forked(self._pid)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"No result came in {timeout} s.")
            # During a nap results gather, and the loop pays for no wake-up.
            self._asleep = not naps
            if not self.items:
                self._arrival.wait(_threads.NAP_SECONDS if naps else _pause(deadline))
            self._asleep = naps = False

    def close(self, error: BaseException | None = None) -> None:
        self.error = self.error or error
        self.closed = True
        self._arrival.ring()
        self._room.ring()


class _Consumer:
    """Calls the user's function with each result, on a thread."""

    def __init__(self, channel: _Channel, function: Callable[[Any], object]) -> None:
        self._channel = channel
        self._done = 0
        self._abandoned = False
        self.unreported: BaseException | None = None
        self._thread = channel.reader = _threads.start(
            "headrace-outfeed", lambda: self._work(function), self._at_exit
        )

    def _work(self, function: Callable[[Any], object]) -> None:
        try:
            while item := self._channel.take(None):
                function(item())
                self._done += 1
        except BaseException as error:
            self.unreported = error
            self._channel.close(error)
            self._channel.items.clear()
            if self._abandoned:
                self.abandon()

    def join(self, patience: float) -> str:
        """Wait for as long as it gets on. Says what was lost, if anything."""
        while self._thread.is_alive() and self._thread is not threading.current_thread():
            done = self._done
            self._thread.join(patience)
            if self._thread.is_alive() and self._done == done:
                return (
                    f"The OutfeedQueue's consumer has spent over {patience:g} s on one result, and "
                    f"{len(self._channel.items)} more wait for it. To wait longer, call "
                    "close(timeout=...)."
                )
        return ""

    def abandon(self) -> None:
        """Nobody is left to raise an error to."""
        self._abandoned = True
        error, self.unreported = self.unreported, None
        if error:
            told = "".join(traceback.format_exception(error))
            warnings.warn(f"The OutfeedQueue's consumer failed:\n{told}", stacklevel=1)

    def _at_exit(self) -> None:
        patience = _threads.GRACE_SECONDS if self._channel.closed else _STUCK_SECONDS
        self._channel.close()
        if stuck := self.join(patience):
            warnings.warn(stuck, stacklevel=1)
        self.abandon()


def _abandon(channel: _Channel, consumer: _Consumer | None) -> None:
    channel.close()
    if consumer:
        consumer.abandon()


class OutfeedQueue:
    """Takes results out of a loop without making it wait for the device.

    A result is an array of any framework, or arrays nested in dicts, lists, tuples and
    dataclasses. It comes out in the same nest with NumPy arrays, which have the values that they
    had at `enqueue`. Other objects pass as they are.

    Args:
        consumer: Called with each result, in order, on a thread of the queue's. Without one, read
            with `dequeue()`, `drain()` or a `for` loop.
        keep: "all", or "last" to have each result take the place of one that is still unread.
        buffer_depth: With "all", `enqueue` waits while this many results are unread. None sets
            no limit.
        optimise_latency: For small, frequent results. A GPU's small tensors travel in one copy for
            each type, and the reader comes every millisecond instead of being woken each time.
    """

    __module__ = "headrace.feed"

    def __init__(
        self,
        consumer: Callable[[Any], object] | None = None,
        *,
        keep: Literal["all", "last"] = "all",
        buffer_depth: int | None = 32,
        optimise_latency: bool = False,
    ) -> None:
        if consumer is not None and not callable(consumer):
            raise ArgumentError(f"`consumer` must be a function of one result, not {consumer!r}.")
        if keep not in ("all", "last"):
            raise ArgumentError(f'`keep` must be "all" or "last", not {keep!r}.')
        depth = math.inf
        if buffer_depth is not None:
            depth = settings.whole("buffer_depth", buffer_depth, 1, 2**31)
        hurry = Kind(bool).constant("optimise_latency", optimise_latency)
        self._outward = Outward(hurry)
        self._channel = _Channel(depth, keep == "all", hurry)
        self._consumer = None if consumer is None else _Consumer(self._channel, consumer)
        # At exit, a consumer's thread has a handler of its own, which waits for it.
        weakref.finalize(self, _abandon, self._channel, self._consumer).atexit = False

    @property
    def depth(self) -> int:
        """The results that are unread."""
        return len(self._channel.items)

    def enqueue(self, result: Any, *, timeout: float | None = None) -> None:
        """Start copying `result`. If the queue is full, wait, or raise TimeoutError in the end.

        Raises the consumer's error if it has failed, or the one that the queue was closed with.
        """
        channel = self._channel
        channel.wait_for_room(timeout)
        if channel.closed:
            if self._consumer:
                self._consumer.unreported = None
            raise channel.error or Error(CLOSED)
        channel.put(self._outward.start(result))

    def dequeue(self, *, timeout: float | None = None) -> Any:
        """Wait for the oldest unread result, or raise TimeoutError in the end."""
        if item := self._take(timeout):
            return item()
        raise self._channel.error or Error("This queue is closed, and has no result left.")

    def drain(self) -> list[Any]:
        """All unread results, oldest first. It waits for their copies, but for no new result."""
        if not self.depth and self._channel.error:
            raise self._channel.error
        results = []
        for _ in range(self.depth or 1):
            try:
                item = self._take(0)
            except TimeoutError:
                break
            if item:
                results.append(item())
        return results

    def __iter__(self) -> Iterator[Any]:
        """The results as they come, until the queue is closed and empty."""
        while item := self._take(None):
            yield item()
        if self._channel.error:
            raise self._channel.error

    def _take(self, timeout: float | None) -> Callable[[], Any] | None:
        if self._consumer:
            raise ArgumentError("This queue's results go to its consumer, so none can be read.")
        return self._channel.take(timeout)

    def close(
        self, error: BaseException | None = None, *, timeout: float | None = _STUCK_SECONDS
    ) -> None:
        """Take no more results, and wake whoever waits. Unread results can still be read.

        `error` is raised at the other end: by `enqueue`, or to a reader after the last result.
        A consumer is waited for until it is done, or has spent `timeout` seconds on one result,
        which is an error; None sets no limit. Its own error is raised here, unless `enqueue` has
        raised it.
        """
        if error is not None and not isinstance(error, BaseException):
            raise ArgumentError(f"`error` must be an exception, not {error!r}.")
        _deadline(timeout)
        self._channel.close(error)
        if self._consumer:
            patience = math.inf if timeout is None else timeout
            stuck = self._consumer.join(min(patience, threading.TIMEOUT_MAX))
            failure, self._consumer.unreported = self._consumer.unreported, None
            if failure or stuck:
                raise failure or Error(stuck)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None:
            return self.close()
        try:
            interrupted = isinstance(error, KeyboardInterrupt)
            self.close(error, timeout=_threads.GRACE_SECONDS if interrupted else _STUCK_SECONDS)
        except Exception as other:  # which must not hide the loop's own
            error.add_note(f"On closing the OutfeedQueue: {other!r}")
        return None
