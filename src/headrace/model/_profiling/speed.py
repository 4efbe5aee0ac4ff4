"""How long whole runs take, without the profiler."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

from headrace.model._core import progress
from headrace.model._core.document import Document
from headrace.model._running.inputs import Feed
from headrace.model._running.runtime import Runtime, Session


def timed(session: Session, feed: Feed, count: int, work: str = "Timing the model") -> list[float]:
    """Milliseconds."""

    def runs(run: Callable[[Feed], Any]) -> list[float]:
        times = []
        for done in range(count):
            progress.tell(work, done / count)
            start = time.perf_counter()
            run(feed)
            times.append((time.perf_counter() - start) * 1000)
        return times

    return session.guarded(runs)


def usual_time(
    document: Document, feed: Feed, runtime: Runtime, seconds: float
) -> tuple[float, str]:
    """The median milliseconds over about `seconds`, and what ran it."""
    session = Session(document, runtime, optimise=True)
    first = timed(session, feed, 1)[0]
    count = min(max(math.ceil(seconds * 1000 / first), 2), 1000)
    return statistics.median(timed(session, feed, count)), session.engine
