"""The sizes of operators' outputs, in the form of DALI's `executor_statistics`."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping

import numpy as np

from headrace._graph.nodes import Edge
from headrace._tape.batch import Batch

_KEYS = (
    "real_memory_size",
    "max_real_memory_size",
    "reserved_memory_size",
    "max_reserved_memory_size",
)


class OutputSizes:
    """The largest that each output has been."""

    def __init__(self) -> None:
        self._sizes: dict[Edge, list[int]] = {}

    def note(self, values: Mapping[Edge, Batch], stored: Container[Batch]) -> None:
        for edge, batch in values.items():
            each = np.broadcast_to(math.prod(batch.shape) * batch.dtype.itemsize, len(batch))
            real = [int(each.sum()), int(each.max(initial=0))]
            # A value that exists only inside a fused pass takes no memory of its own.
            self.grow(edge, real + (real if batch.data is not None or batch in stored else [0, 0]))

    def grow(self, edge: Edge, sizes: list[int]) -> None:
        self._sizes[edge] = list(map(max, sizes, self._sizes.get(edge, sizes)))

    def report(self) -> dict[str, dict[str, list[int]]]:
        report: dict[str, dict[str, list[int]]] = {}
        names: dict[object, str] = {}
        for node, index in sorted(self._sizes.copy(), key=lambda edge: (edge[0].serial, edge[1])):
            name = node.name or node.label
            name = names.setdefault(node, f"{name} #{len(names)}" if name in report else name)
            entry = report.setdefault(name, {key: [] for key in _KEYS})
            for key, size in zip(_KEYS, self._sizes[node, index], strict=True):
                entry[key].append(size)
        return report
