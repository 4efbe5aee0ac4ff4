"""Pairs the graphs, nodes and values of two models."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node


class Matching:
    def __init__(self, first: Document, second: Document) -> None:
        self._first, self._second = first, second
        self.graphs: list[tuple[Graph, Graph]] = []
        self.nodes: dict[int, Node] = {}
        self._values: dict[tuple[Graph, str], str] = {}
        self._taken_nodes: set[int] = set()
        self._taken_values: set[tuple[Graph, str]] = set()
        self._graph(first.graph, second.graph)
        for key, body in first.functions.items():
            if key in second.functions:
                self._graph(body, second.functions[key])

    def value(self, graph: Graph, name: str) -> str | None:
        """What the second model calls a value of the first."""
        home = graph._home(name)
        return name if home is None else self._values.get((home, name))

    def _pair_values(self, a: Graph, old: str, b: Graph, new: str) -> None:
        if old and new and (a, old) not in self._values and (b, new) not in self._taken_values:
            self._values[a, old] = new
            self._taken_values.add((b, new))

    def _pair(self, a: Node, b: Node) -> None:
        if a.id not in self.nodes and b.id not in self._taken_nodes:
            self.nodes[a.id] = b
            self._taken_nodes.add(b.id)
            for old, new in zip(a.outputs, b.outputs, strict=False):
                self._pair_values(a.graph, old, b.graph, new)

    def _graph(self, a: Graph, b: Graph) -> None:
        self.graphs.append((a, b))
        first, second = self._first, self._second
        these, those = ([x for x in y.nodes if not x._is("Constant")] for y in (a, b))
        for name in a._feeds if a is first.graph else ():
            if name in b._input_names:
                self._pair_values(a, name, b, name)
        rest = [x for x in a._feeds if (a, x) not in self._values]
        for old, new in zip(
            rest, (x for x in b._feeds if (b, x) not in self._taken_values), strict=False
        ):
            self._pair_values(a, old, b, new)

        def by(key: Callable[[Node], Hashable]) -> None:
            table = {key(x): x for x in reversed(those) if x.id not in self._taken_nodes}
            for node in these:
                if (wanted := key(node)) and wanted in table:
                    self._pair(node, table[wanted])

        by(lambda x: (x._key, x.name, x.outputs))
        by(lambda x: x.name and (x._key, x.name))
        self._forward(a, these, b, those)
        self._backward(a, these, b)
        by(lambda x: (x._key, x.outputs))
        by(lambda x: (x.name, x.outputs))  # another operator in the same place
        self._forward(a, these, b, those)

        # Constants go by who reads them, and then by name.
        for node in these:
            twin = self.nodes.get(node.id)
            for old, new in zip(node.inputs, twin.inputs, strict=False) if twin else ():
                if first.constant(a, old) is not None and second.constant(b, new) is not None:
                    homes = a._home(old), b._home(new)
                    if (
                        homes[0]
                        and homes[1]
                        and (
                            old == new
                            or second.constant(b, old) is None
                            or old not in homes[0]._weights
                        )
                    ):
                        self._pair_values(homes[0], old, homes[1], new)
        for name in (*a._weights, *a._writers):
            if name in b._weights or second.constant(b, name) is not None:
                self._pair_values(a, name, b, name)
        for node in these:
            twin = self.nodes.get(node.id)
            for label in node.subgraphs.keys() & twin.subgraphs.keys() if twin else ():
                assert twin
                self._graph(node.subgraphs[label], twin.subgraphs[label])

    def _forward(self, a: Graph, these: list[Node], b: Graph, those: list[Node]) -> None:
        """The same operator on the same values."""

        def form(document: Document, node: Node, name: Callable[[str], str | None]) -> Hashable:
            fixed = (document.constant(node.graph, x) for x in node.inputs)
            pairs = zip(node.inputs, fixed, strict=True)
            return node._key, *((x and name(x)) if y is None else tuple(y.dims) for x, y in pairs)

        waiting: dict[Hashable, list[Node]] = {}
        for node in reversed(those):
            if node.id not in self._taken_nodes:
                waiting.setdefault(form(self._second, node, str), []).append(node)
        for node in these:
            if node.id not in self.nodes:
                alike = waiting.get(form(self._first, node, lambda x: self.value(a, x)))
                if alike:
                    self._pair(node, alike.pop())

    def _backward(self, a: Graph, these: list[Node], b: Graph) -> None:
        """The same operator behind the same reader."""

        def behind(olds: tuple[str, ...], news: tuple[str, ...]) -> None:
            for old, new in zip(olds, news, strict=False):
                x, y = a.producer(old), b.producer(new)
                if x and y and x._key == y._key and not x._is("Constant"):
                    self._pair(x, y)

        behind(a.outputs, b.outputs)
        for node in reversed(these):
            if twin := self.nodes.get(node.id):
                behind(node.inputs, twin.inputs)
