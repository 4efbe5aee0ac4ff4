"""Two runs side by side. What the second makes too early waits, on disk once it is much."""

from __future__ import annotations

import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from headrace.model._core.graph import Graph, Node
from headrace.model._running.inputs import Feed
from headrace.model._running.tracing import Tracer

MEMORY = 128 << 20
Key = tuple[Graph, str]


class _Spilled(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: Any


class _Waiting:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._held = file, 0
        self.queues: dict[Key, deque[Any]] = {}

    def put(self, key: Key, value: Any) -> None:
        size = getattr(value, "nbytes", 0)
        if size and self._held + size > MEMORY and value.dtype.kind != "O":
            offset = self._file.seek(0, 2)
            self._file.write(value.tobytes())
            value, size = _Spilled(offset, value.shape, value.dtype), 0
        self._held += size
        self.queues.setdefault(key, deque()).append(value)

    def take(self, key: Key) -> Any:
        value = self.queues[key].popleft()
        if not isinstance(value, _Spilled):
            self._held -= getattr(value, "nbytes", 0)
            return value
        self._file.seek(value.offset)
        data = self._file.read(int(np.prod(value.shape)) * value.dtype.itemsize)
        return np.frombuffer(data, value.dtype).reshape(value.shape)


def _values(tracer: Tracer, feed: Feed) -> Iterator[tuple[Node | None, Key, Any]]:
    for node, outputs, _ in tracer.steps(feed):
        graph = node.graph if node else tracer.document.graph
        yield from ((node, (graph, name), x) for name, x in outputs.items())


def pairs(
    first: Tracer, feed: Feed, second: Tracer, other_feed: Feed, twins: Mapping[Key, Key]
) -> Iterator[tuple[Node | None, Key, Any, Any]]:
    """The values that both runs make, in the first one's order."""
    wanted, others = set(twins.values()), _values(second, other_feed)
    with tempfile.TemporaryFile() as file:
        waiting = _Waiting(file)
        for node, key, value in _values(first, feed):
            if (twin := twins.get(key)) is None:
                continue
            for _, made, other in () if waiting.queues.get(twin) else others:
                if made in wanted:
                    waiting.put(made, other)
                if made == twin:
                    break
            if waiting.queues.get(twin):
                yield node, key, value, waiting.take(twin)
        deque(others, 0)  # to its outputs
