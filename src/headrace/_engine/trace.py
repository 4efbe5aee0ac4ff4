"""A timeline in the Trace Event Format, which Perfetto and Chrome open."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from headrace._engine.faults import source_at
from headrace._engine.meter import Traced


def trace_events(
    spans: Sequence[tuple[str, int, int, int]], tasks: Sequence[Traced]
) -> list[dict[str, Any]]:
    process = os.getpid()
    events: list[dict[str, Any]] = []
    roles: dict[int, str] = {}

    def add(role: str, name: str, thread: int, begin: int, end: int, **args: Any) -> None:
        roles.setdefault(thread, role)
        where = {"pid": process, "tid": thread, "ts": begin / 1e3, "dur": (end - begin) / 1e3}
        events.append({"ph": "X", "cat": role, "name": name, **where, "args": args})

    for span in spans:
        add("python", *span)
    for task in tasks:
        for _, row, thread, begin, end, _ in task.library:
            add("decoder", "library decode", thread, begin, end, file=source_at(task.source, row))
        role = "reader" if task.name == "read" else "worker"
        for row, times in enumerate(task.record.rows()):
            if times[0]:
                add(
                    role,
                    task.name,
                    *times,
                    sample=task.position + row,
                    file=source_at(task.source, row),
                )
    names = [
        {"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": {"name": role}}
        for thread, role in roles.items()
    ]
    return names + sorted(events, key=lambda event: event["ts"])
