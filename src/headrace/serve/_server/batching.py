"""Joins the requests that wait into one batch. A lone request never waits for company."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace.serve._predictor import Predictor, Values

_log = logging.getLogger("headrace.serve")


class _Waiting(NamedTuple):
    values: Values
    size: int
    future: asyncio.Future[Any]


class Batcher:
    """One version of the model, on a thread of its own. `observe` is told each batch's size."""

    def __init__(self, predictor: Predictor, version: str, observe: Callable[[int], None]) -> None:
        self.predictor, self.version, self._observe = predictor, version, observe
        self._loop = asyncio.get_running_loop()
        self._queue, self._changed, self._closing = deque[_Waiting](), threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="headrace-serve", daemon=True)
        self._thread.start()

    def submit(self, values: Values, size: int) -> asyncio.Future[Any]:
        """The future's result is the outputs, or an exception."""
        future = self._loop.create_future()
        with self._changed:
            self._queue.append(_Waiting(values, size, future))
            self._changed.notify()
        return future

    def close(self) -> None:
        """Returns once all that was submitted has been answered."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()
        self.predictor.close()

    def _take(self) -> list[_Waiting]:
        room = self.predictor._batch_size if self.predictor._merges else 1
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            batch: list[_Waiting] = []
            while self._queue and (not batch or self._queue[0].size <= room):
                batch.append(self._queue.popleft())
                room -= batch[-1].size
            return batch

    def _work(self) -> None:
        while batch := self._take():
            batch = [x for x in batch if not x.future.cancelled()]
            self._loop.call_soon_threadsafe(_answer, batch, self._run(batch))
            del batch  # an idle server holds no request

    def _run(self, batch: list[_Waiting]) -> list[Any]:
        if batch:
            self._observe(sum(x.size for x in batch))
        try:
            return self.predictor._run_each([x.values for x in batch])
        except Exception as error:
            if len(batch) > 1:
                return [self._run([x])[0] for x in batch]
            _log.exception("A request failed.")
            return [error]


def _answer(batch: list[_Waiting], results: list[Any]) -> None:
    for waiting, result in zip(batch, results, strict=True):
        if not waiting.future.done():
            waiting.future.set_result(result)
