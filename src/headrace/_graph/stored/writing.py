"""From a graph to bytes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode, Edge, Node, edge_of
from headrace._graph.outlines import by_unit, path_of
from headrace._graph.simplify import Graph
from headrace._graph.stored import values
from headrace._operators.schema import Operator

Ref = list[int]


def dump(outputs: Sequence[DataNode], kept: Sequence[Node], settings: Mapping[str, Any]) -> bytes:
    nodes = Graph(outputs, kept).nodes()
    writer = _Writer(nodes, outputs, kept)
    entries, refs, _ = writer.body(nodes, 0)
    document = {
        "format": values.FORMAT,
        "version": values.VERSION,
        "settings": {name: values.encode(value) for name, value in settings.items()},
        "functions": [json.loads(text) for text in writer.functions],
        "nodes": entries,
        "outputs": [[refs(edge_of(data)), data.device] for data in outputs],
    }
    return json.dumps(document, allow_nan=False).encode()


class _Writer:
    def __init__(
        self, nodes: Sequence[Node], outputs: Sequence[DataNode], kept: Sequence[Node]
    ) -> None:
        self.functions: dict[str, int] = {}  # by their text, so that equal ones are stored once
        self._kept = set(kept)
        self._readers: dict[Node, dict[int, set[Node | None]]] = defaultdict(dict)
        uses: list[tuple[DataNode, Node | None]] = [(data, None) for data in outputs]
        for data, reader in uses + [(data, node) for node in nodes for data in node.needs]:
            self._readers[data._node].setdefault(data._index, set()).add(reader)

    def body(
        self, nodes: Sequence[Node], depth: int
    ) -> tuple[list[dict[str, Any]], Callable[[Edge], Ref], list[Edge]]:
        """The entries, how to refer to an edge among them, and the edges that come from outside."""
        entries: list[dict[str, Any]] = []
        places: dict[Edge, Ref] = {}
        inputs: list[Edge] = []
        draws: dict[object, int] = {}

        def refs(edge: Edge) -> Ref:
            if edge not in places:
                places[edge] = [-1, len(inputs)]
                inputs.append(edge)
            return places[edge]

        for unit, run in by_unit(nodes, depth):
            if unit is None:
                for node in run:
                    places |= {(node, i): [len(entries), i] for i in self._readers[node]}
                    first = draws.setdefault(node.draws, len(entries))
                    alike = {"draws": first} if first < len(entries) else {}
                    entries.append(self._entry(node, refs) | alike)
                continue
            inside = set(run)
            results = [
                (node, index)
                for node in run
                for index, readers in sorted(self._readers[node].items())
                if readers - inside
            ]
            members, own, given = self.body(run, depth + 1)
            function = {"name": unit.name, "nodes": members, "outputs": list(map(own, results))}
            number = self.functions.setdefault(json.dumps(function), len(self.functions))
            places |= {edge: [len(entries), index] for index, edge in enumerate(results)}
            entries.append({"function": number, "inputs": list(map(refs, given))})
        return entries, refs, inputs

    def _entry(self, node: Node, refs: Callable[[Edge], Ref]) -> dict[str, Any]:
        if isinstance(node.operation, Operator):
            name, given = node.operation.name, node.constants
        else:
            name, given = values.EXTERNAL_SOURCE, _source_arguments(node)
        arguments = {}
        for key, value in given.items():
            try:
                arguments[key] = values.encode(value)
            except TypeError:
                raise ArgumentError(
                    f"{node.label}: `{key}` is Python code or an object, and a serialized pipeline "
                    "holds data only. Make it an operator with @headrace.custom.operator."
                ) from None
        optional = {
            "name": node.name,
            "preserve": node in self._kept,
            "inputs": [refs(edge_of(data)) for data in node.inputs],
            "arguments": arguments,
            "per_sample": {key: refs(edge_of(data)) for key, data in node.per_sample.items()},
        }
        label = node.label.removeprefix(path_of(node))
        entry = {"operator": name, "label": label, "device": node.device}
        return entry | {key: value for key, value in optional.items() if value}


def _source_arguments(node: Node) -> dict[str, Any]:
    """The user's `source` stays behind, so whoever opens the pipeline must be able to feed it."""
    source: Any = node.operation
    if not node.name or source.several:
        raise ArgumentError(
            f"{node.label}: a serialized pipeline holds no Python code, so its external sources "
            "are fed by name. Give this one a `name`, and one output."
        )
    (declared,) = source.outputs
    given = {key: getattr(declared, key) for key in ("layout", "dtype", "ndim")}
    given |= {key: getattr(source, key) or None for key in ("repeat_last", "no_copy", "blocking")}
    return {key: value for key, value in given.items() if value is not None}
