"""What each node computes and holds, from one traced run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from headrace.model._core import tensors
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node
from headrace.model._profiling import flops
from headrace.model._running.differences import leaves
from headrace.model._running.inputs import Feed
from headrace.model._running.tracing import Tracer


@dataclasses.dataclass
class Cost:
    """FLOPs add up over a loop's iterations. Bytes are those of the largest."""

    calls: int = 0
    flops: int | None = 0
    output_bytes: int = 0
    live_bytes: int = 0


def _bytes(values: Iterable[Any]) -> int:
    return sum(x.nbytes for value in values for x in leaves(value))


def trace(tracer: Tracer, feed: Feed) -> dict[int, Cost]:
    document, costs = tracer.document, dict[int, Cost]()
    for node, outputs, values in tracer.steps(feed):
        if node is None:
            continue
        stored = {x: document.constant(node.graph, x) for x in node.inputs if x not in values}
        shapes = {x: tuple(y.dims) for x, y in stored.items() if y is not None}
        ins, outs = (
            [getattr(values.get(x), "shape", shapes.get(x)) for x in names]
            for names in (node.inputs, node.outputs)
        )
        cost, count = costs.setdefault(node.id, Cost()), flops.count(node, ins, outs)
        cost.calls += 1
        cost.flops = None if count is None or cost.flops is None else cost.flops + count
        cost.output_bytes = max(cost.output_bytes, _bytes(outputs.values()))
        cost.live_bytes = max(cost.live_bytes, _bytes(values.values()))
    return costs


def weights_of(document: Document, node: Node) -> dict[tuple[Graph | None, str], int]:
    stored = {x: document.constant(node.graph, x) for x in node.inputs if x}
    return {
        (node.graph._home(name), name): tensors.stored_bytes(x)
        for name, x in stored.items()
        if x is not None
    }


def depths(graph: Graph, outer: dict[str, int] | None = None, start: int = 0) -> dict[int, int]:
    """In running order. A node that the inputs do not reach has depth 0."""
    reached, found = (outer or {}) | dict.fromkeys(graph._feeds, start), dict[int, int]()
    for node in graph.nodes:
        above = max((reached[x] for x in node._reads() if x in reached), default=-1)
        found[node.id] = above + 1
        for inner in node.subgraphs.values():
            seen = {x: max(reached[x], above + 1) for x in inner._free if x in reached}
            found |= depths(inner, seen, above + 1)
        if above >= 0:
            reached.update(dict.fromkeys(node.outputs, above + 1))
            reached.pop("", None)
    return found
