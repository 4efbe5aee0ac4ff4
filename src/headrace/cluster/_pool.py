"""Keeps the workers alive and busy. The only place that calls Ray.

All calls are made on one thread of our own, because they block when a cluster goes away, and
because a free worker should get its next batch while the user's loop is busy.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import heapq
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import headrace
from headrace._errors import ArgumentError
from headrace._extras import need
from headrace.cluster._messages import Question, Result, Ticket, size_of
from headrace.cluster._worker import Worker

BATCHES_A_WORKER = 2
MOST_LOSSES = 3  # of workers to one batch, or while starting
_TICK_SECONDS = 0.5
_SILENCE_SECONDS = 20  # Ray itself ends a driver that has been without its head node for 60


class Terms(NamedTuple):
    """See `RayPipeline`."""

    threads: int
    max_bytes: int
    timeout: float
    ray_options: dict[str, Any]


@dataclass(eq=False)
class Hand:
    """A worker, as the driver knows it."""

    actor: Any
    ready: bool = False
    running: dict[Errand, float] = field(default_factory=dict)  # and since when
    host: str = ""
    pid: int = 0
    batches: int = 0
    bytes: int = 0
    cpu_seconds: float = 0


@dataclass(eq=False)
class Errand:
    """One batch. `deliver` gets each reply, or why the batch is given up, on the pool's thread."""

    ticket: Ticket
    deliver: Callable[[Result | Question | str], None]
    paused_at: Hand | None = None
    losses: int = 0


def connected_ray() -> Any:
    ray = need("ray", "RayPipeline")
    if not ray.is_initialized():
        raise ArgumentError(
            'RayPipeline needs a cluster. Call ray.init(address="auto") first to join one, or '
            "ray.init() to start one on this machine."
        )
    return ray


class Pool:
    """Its public methods may be called from any thread, and never block."""

    def __init__(self, wanted: int, terms: Terms) -> None:
        self._ray = connected_ray()
        options = {"num_cpus": terms.threads, "scheduling_strategy": "SPREAD"}
        options |= {"enable_task_events": False, **terms.ray_options}
        try:  # answers may come on top of the batches that a worker has
            self._kind = self._ray.remote(max_concurrency=2 * BATCHES_A_WORKER, **options)(Worker)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"`ray_options`: {error}") from None
        self.floor = 0  # errands with lower numbers are dropped
        self.ready = 0
        self.notices: deque[str] = deque()  # for the user
        self._terms = terms
        self._wanted = wanted
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._hands: dict[Hand, None] = {}
        self._free: list[dict[Hand, None]] = [{} for _ in range(BATCHES_A_WORKER)]  # by their load
        self._leaving: set[Hand] = set()
        self._waiting: list[tuple[int, Errand]] = []
        self._failed_starts = 0  # in a row
        self._vacant = 0  # places that are not filled again, since their workers could not start
        self._refusal = ""  # the last such worker's
        self._gone = ""
        self._heard = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="headrace-ray", daemon=True)

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    def start(self, *orders: Any) -> None:
        """`orders` go to `Worker.open`."""
        self._orders = orders
        atexit.register(self.close)  # later than Ray's own, so it runs before
        self._thread.start()

    def submit(self, errand: Errand) -> None:
        self._events.put(functools.partial(self._enqueue, errand))

    def resize(self, wanted: int) -> None:
        self._wanted = wanted
        self.try_again()

    def try_again(self) -> None:
        """Fill the places of workers that could not start."""
        self._vacant = self._failed_starts = 0
        self._events.put(lambda: None)

    def hands(self) -> list[Hand]:
        return [hand for hand in self._hands.copy() if hand.ready]

    def trouble(self) -> str:
        """Why no batch will come, if so."""
        if self._gone or not self._ray.is_initialized():
            return self._gone or "Ray was shut down."
        if time.monotonic() - self._heard > min(self._terms.timeout, _SILENCE_SECONDS) + 1:
            return "The Ray cluster does not answer. See to its head node."
        return self._refusal if self._vacant and not self._hands else ""

    def close(self) -> None:
        atexit.unregister(self.close)
        self._events.put(None)
        if self.started and self._thread is not threading.current_thread() and not self.trouble():
            self._thread.join(timeout=5)

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self._gone = f"The Ray cluster is gone ({_summary(error)})."
        for hand in list(self._hands):
            with contextlib.suppress(Exception):
                self._dismiss(hand)
        self._orders, self._waiting = (), []

    def _serve(self) -> None:
        self._orders = tuple(map(self._ray.put, self._orders))
        checked = 0.0
        # Any other call would have Ray start a cluster of its own.
        while self._ray.is_initialized():
            self._heard = now = time.monotonic()
            if now - checked > _TICK_SECONDS:
                checked = now
                self._end_overdue(now)
            self._staff()
            self._dispatch()
            try:
                event = self._events.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                self._probe()
                continue
            if event is None:
                return
            if self._ray.is_initialized():
                event()
            del event  # it may hold a batch in Ray's memory
        self._gone = "Ray was shut down."

    def _probe(self) -> None:
        """Tasks on a dead cluster stay pending for ever. This call blocks, which `trouble` sees."""
        busy = self._waiting or any(hand.running for hand in self._hands)
        if busy and self._ray.is_initialized():
            self._ray.cluster_resources()

    def _when_done(self, reference: Any, handle: Callable[[Future[Any]], None]) -> None:
        reference.future().add_done_callback(
            lambda x: self._events.put(functools.partial(handle, x))
        )

    def _staff(self) -> None:
        while len(self._hands) - len(self._leaving) + self._vacant < self._wanted:
            hand = Hand(self._kind.remote())
            self._hands[hand], self._heard = None, time.monotonic()
            opening = hand.actor.open.remote(headrace.__version__, *self._orders)
            self._when_done(opening, functools.partial(self._opened, hand))
        if (excess := len(self._hands) - len(self._leaving) - self._wanted) > 0:
            staying = [hand for hand in self._hands if hand not in self._leaving]
            for hand in sorted(staying, key=lambda x: (x.ready, len(x.running)))[:excess]:
                self._leaving.add(hand)
                self._file(hand)

    def _opened(self, hand: Hand, future: Future[tuple[str, int, str]]) -> None:
        if hand not in self._hands:
            return
        if error := future.exception():
            refusal = f"A worker could not start: {_summary(error)}"
            self._failed_starts += 1
            lasting = self._failed_starts >= MOST_LOSSES
        else:
            hand.host, hand.pid, reason = future.result()
            refusal, lasting = reason and f"A worker on {hand.host} could not start: {reason}", True
        if not refusal:
            hand.ready, self._failed_starts = True, 0
            self.ready += 1
            self._file(hand)
            return
        if lasting:
            self._refusal = refusal
            self._vacant += 1
            self.notices.append(f"{refusal}\nThe pipeline goes on with the others.")
        self._dismiss(hand)

    def _file(self, hand: Hand) -> None:
        """Note what room it has."""
        for hands in self._free:
            hands.pop(hand, None)
        load = len(hand.running)
        if hand in self._leaving:
            if not load:
                self._dismiss(hand)
        elif load < BATCHES_A_WORKER and not any(errand.losses for errand in hand.running):
            self._free[load][hand] = None

    def _dismiss(self, hand: Hand) -> None:
        for hands in (self._hands, *self._free):
            hands.pop(hand, None)
        self._leaving.discard(hand)
        self.ready -= hand.ready
        actor, hand.actor = hand.actor, None
        if self._ray.is_initialized():
            self._ray.kill(actor)

    def _enqueue(self, errand: Errand) -> None:
        hand, errand.paused_at = errand.paused_at, None
        if hand and hand in self._hands:
            self._send(errand, hand, resumes=True)
        else:
            heapq.heappush(self._waiting, (errand.ticket.number, errand))

    def _dispatch(self) -> None:
        while self._waiting:
            number, errand = self._waiting[0]
            if number >= self.floor:
                # One that was there when a worker died runs alone, so that the next death tells.
                rooms = self._free[:1] if errand.losses else self._free
                if not (hands := next(filter(None, rooms), None)):
                    return
                self._send(errand, next(iter(hands)), resumes=False)
            heapq.heappop(self._waiting)

    def _send(self, errand: Errand, hand: Hand, resumes: bool) -> None:
        ticket = errand.ticket._replace(floor=self.floor)
        if resumes:
            ticket = ticket._replace(drawn=[], answers=ticket.answers[-1:])
        hand.running[errand] = time.monotonic()
        self._file(hand)
        reply = hand.actor.compute.remote(ticket, resumes)
        self._when_done(reply, functools.partial(self._replied, hand, errand))

    def _replied(self, hand: Hand, errand: Errand, future: Future[Any]) -> None:
        if hand not in self._hands:
            return
        if error := future.exception():
            self._lose(hand, _summary(error))
            return
        del hand.running[errand]
        if isinstance(reply := future.result(), Result):
            hand.batches += 1
            hand.bytes += size_of(reply.parcels)
            hand.cpu_seconds = max(hand.cpu_seconds, reply.cpu_seconds)
        else:
            errand.paused_at = hand
        self._file(hand)
        if reply and errand.ticket.number >= self.floor:
            errand.deliver(reply)

    def _end_overdue(self, now: float) -> None:
        limit = self._terms.timeout
        for hand in list(self._hands):
            if now - min(hand.running.values(), default=now) > limit:
                self._lose(hand, f"It gave no answer within the `timeout` of {limit:g} seconds.")

    def _lose(self, hand: Hand, cause: str) -> None:
        self._dismiss(hand)
        for errand in hand.running:
            errand.losses += 1
            if errand.losses < MOST_LOSSES:
                self._enqueue(errand)
            else:
                errand.deliver(cause)
        hand.running.clear()


def _summary(error: BaseException) -> str:
    """Ray's messages run to many lines, with the cause near the end."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines[-2:])[:600]}"
