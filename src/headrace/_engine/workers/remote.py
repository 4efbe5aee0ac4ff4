"""Keeps the workers busy with one source's next batches."""

from __future__ import annotations

import itertools
from collections import deque

from headrace._engine.sources import Cursor, Drawn
from headrace._engine.workers.child import Failure, Lap, Stored
from headrace._engine.workers.memory import view
from headrace._engine.workers.pool import Pool, Ticket
from headrace._graph.external import Source
from headrace._tape.batch import Array


class Remote:
    """A batch is one task, or for a source of samples a task for each worker."""

    def __init__(self, pool: Pool, number: int, spec: Source, batch_size: int) -> None:
        self._pool = pool
        self._number = number
        self._batch_size = batch_size
        self._iterates = spec.iterates
        workers = pool.workers
        self._workers = itertools.cycle(
            [workers[number % len(workers)]] if self._iterates else workers
        )
        parts = 1 if spec.batch else min(len(workers), batch_size)
        ends = [batch_size * part // parts for part in range(parts + 1)]
        self._parts = list(itertools.starmap(range, itertools.pairwise(ends)))
        self._ahead = max(spec.prefetch_queue_depth, 1 if self._iterates else len(workers) // parts)
        self._sent: deque[tuple[Cursor, list[Ticket]]] = deque()
        self._lap = Lap()

    def expect(self, at: Cursor) -> None:
        self._send(at, self._ahead)

    def rewind(self) -> None:
        self._forget()
        self._lap = self._lap._replace(rewinds=self._lap.rewinds + 1)

    def draw(self, at: Cursor) -> list[Drawn]:
        # The next are sent before waiting for this one, so that no worker waits for a round trip.
        self._send(at, self._ahead + 1)
        tickets = self._sent[0][1]
        answers = []
        for ticket in tickets:
            answers.append(self._pool.wait(ticket))
            if isinstance(answers[-1], Failure):
                break
        self._sent.popleft()
        try:
            parts = [self._open(*pair) for pair in zip(tickets, answers, strict=False)]
        except StopIteration:
            self._forget()
            self._lap = self._lap._replace(ends=self._lap.ends + 1)
            raise
        finally:
            for ticket in tickets:
                ticket.release()
        if len(parts) == 1:
            return parts[0]
        return [
            Drawn([sample for part in output for sample in part.data], output[0].layout)
            for output in zip(*parts, strict=True)
        ]

    def _send(self, at: Cursor, count: int) -> None:
        # What an iterable has given cannot be asked for again, so it is kept for the next epoch.
        if self._sent and self._sent[0][0] != at and not self._iterates:
            self._forget()
        while len(self._sent) < count:
            later = at.after(len(self._sent), self._batch_size)
            tickets = [
                self._pool.submit(next(self._workers), self._number, later, rows, self._lap)
                for rows in self._parts
            ]
            self._sent.append((later, tickets))

    def _forget(self) -> None:
        while self._sent:
            for ticket in self._sent.pop()[1]:
                ticket.release()

    @staticmethod
    def _open(ticket: Ticket, answer: list[Stored] | Failure) -> list[Drawn]:
        if isinstance(answer, Failure):
            raise answer.error()
        whole: Array = ticket.slot.lend()
        return [
            Drawn([view(whole, x) for x in at] if isinstance(at, list) else view(whole, at), layout)
            for at, layout in answer
        ]
