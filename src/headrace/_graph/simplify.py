"""Rewrites a graph so that it does no work twice. The user's own nodes are never changed."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._graph.nodes import DataNode, Edge, Node, ancestors, edge_of
from headrace._operators.schema import Operator


class Graph(NamedTuple):
    outputs: Sequence[DataNode]
    kept: Sequence[Node]

    def nodes(self) -> list[Node]:
        """Those that an output or a kept node needs, in the order of their definition."""
        return ancestors([*(data._node for data in self.outputs), *self.kept])


def _is_pure(node: Node) -> bool:
    operator = node.operation
    if not isinstance(operator, Operator):
        return False
    return not (operator.random or operator.stateful or operator.reads or operator.counts)


def _rewrite(
    graph: Graph, edges: Mapping[Edge, Edge], settle: Callable[[Node, Node], Node]
) -> Graph:
    """Redirect `edges`. `settle` takes a node and its redirected copy, and says what to use."""
    moved: dict[Node, Node] = {}

    def follow(data: DataNode) -> DataNode:
        edge = edge_of(data)
        node, index = edges.get(edge) or (moved[edge[0]], edge[1])
        return data if node is edge[0] else DataNode(node, index, data.device)

    for node in graph.nodes():
        copy = node
        if any(follow(data) is not data for data in node.needs):
            per_sample = {name: follow(data) for name, data in node.per_sample.items()}
            inputs = tuple(map(follow, node.inputs))
            copy = dataclasses.replace(node, inputs=inputs, per_sample=per_sample)
        moved[node] = settle(node, copy)
    return Graph([follow(data) for data in graph.outputs], [moved[node] for node in graph.kept])


def _key(value: Any) -> Hashable:
    """Equal only for values that are alike in every way: 0.0 is not -0.0, and 1 is not True."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return tuple(map(_key, value))
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, int | str | np.dtype | None):
        return type(value).__name__, value
    return object, id(value)


def constants_key(node: Node) -> Hashable:
    """It holds only for as long as `node` lives."""
    return frozenset((name, _key(value)) for name, value in node.constants.items())


def merge_repeats(graph: Graph) -> Graph:
    """Let one node serve for all that make the same call on the same inputs."""
    seen: dict[Hashable, Node] = {}
    # Outputs stay apart, since a user who writes to one does not expect another to change.
    apart = {*graph.kept, *(data._node for data in graph.outputs)}

    def settle(node: Node, copy: Node) -> Node:
        if not _is_pure(node) or node.name or node in apart:
            return copy
        key = (
            id(node.operation),
            node.device,
            tuple(map(edge_of, copy.inputs)),
            frozenset((name, edge_of(data)) for name, data in copy.per_sample.items()),
            constants_key(node),
        )
        return seen.setdefault(key, copy)

    return _rewrite(graph, {}, settle)


def foldable(graph: Graph) -> list[DataNode]:
    """The results that are the same for every sample, where the rest of the graph reads them."""
    nodes, constant = graph.nodes(), set()
    for node in nodes:
        operator = node.operation
        alone = isinstance(operator, Operator) and not operator.unfoldable
        if alone and _is_pure(node) and all(data._node in constant for data in node.needs):
            constant.add(node)
    read = [data for node in nodes if node not in constant for data in node.needs]
    # A constant that is given whole has nothing to gain.
    found = {edge_of(data): data for data in [*read, *graph.outputs] if data._node in constant}
    return [data for data in found.values() if data._node.needs or not _is_literal(data._node)]


def _is_literal(node: Node) -> bool:
    return isinstance(node.operation, Operator) and node.operation.name == "_constant"


def replace_edges(graph: Graph, edges: Mapping[Edge, Edge]) -> Graph:
    return _rewrite(graph, edges, lambda node, copy: copy)
