"""Processes that run the external sources with `parallel=True`.

This module holds the settings, and imports the rest only for a pipeline that needs it.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from headrace._engine import settings
from headrace._engine.workers.pickler import Pickler
from headrace._graph.external import Source
from headrace._graph.nodes import Node
from headrace._operators.arguments import Kind

if TYPE_CHECKING:
    from headrace._engine.workers.pool import Pool
    from headrace._engine.workers.remote import Remote


class Workers:
    """One pipeline's."""

    def __init__(self, count: int, start_method: str, pickler: Any) -> None:
        self.count = settings.whole("py_num_workers", count, 0, 4096)
        self.start_method: str = Kind(Literal["fork", "spawn"]).constant(
            "py_start_method", start_method
        )
        self._pickler = Pickler.of(pickler)
        self._pool: Pool | None = None
        self._remotes: dict[Node, Remote] = {}

    def twin(self) -> Workers:
        """With the same settings, for another pipeline."""
        twin = Workers(self.count, self.start_method, None)
        twin._pickler = self._pickler
        return twin

    def start(self, nodes: Sequence[Node], batch_size: int) -> None:
        """For the parallel sources among `nodes`, unless they run already."""
        specs = {
            node: node.operation
            for node in nodes
            if isinstance(node.operation, Source) and node.operation.parallel
        }
        if not self.count or specs.keys() == self._remotes.keys():
            return
        from headrace._engine.workers.pool import Pool
        from headrace._engine.workers.remote import Remote

        self.close()
        if not specs:
            return
        # An iterable keeps one worker busy at most.
        usable = sum(1 if spec.iterates else self.count for spec in specs.values())
        self._pool = pool = Pool()
        weakref.finalize(self, pool.close)
        sources = [(spec, node.label) for node, spec in specs.items()]
        pool.start(min(self.count, usable), self.start_method, self._pickler, sources, batch_size)
        self._remotes = {
            node: Remote(pool, number, spec, batch_size)
            for number, (node, spec) in enumerate(specs.items())
        }

    def remote(self, node: Node) -> Remote | None:
        return self._remotes.get(node)

    def statistics(self) -> dict[str, list[int]]:
        slots = [slot for slot in self._pool.slots if slot.capacity] if self._pool else []
        return {
            "capacities": [slot.capacity for slot in slots],
            "per_sample_capacities": [slot.capacity // slot.rows for slot in slots],
        }

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool, self._remotes = None, {}
