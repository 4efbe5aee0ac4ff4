"""A graph, made ready to be run batch after batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from headrace import _native
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode, Node, edge_of
from headrace._graph.simplify import Graph
from headrace._operators.schema import Operator


class Call:
    """One pipeline's state of one operator node."""

    def __init__(self, node: Node, operator: Operator, key: int) -> None:
        self.node = node
        self.operator = operator
        self.key = key
        self.inputs = [edge_of(data) for data in node.inputs]
        self.per_sample = {name: edge_of(data) for name, data in node.per_sample.items()}
        self.needs = [*self.inputs, *self.per_sample.values()]
        self.outputs = operator.count_outputs(node.constants, len(node.inputs))
        self.turn: object = "Python" if operator.python else self  # see `Context.take_turn`
        self.leads = operator.reads and not self.needs  # it can start before all else
        self.state: list[Any] = []  # what `Context.once` made
        self.stamps: dict[str, Any] = {}  # the versions of the remote objects that it has seen
        try:
            self.keywords = None if node.per_sample else operator.bind(node.constants)
        except ArgumentError as error:
            raise ArgumentError(f"{node.label}: {error}") from None


def random_key(node: Node, seed: int, ordinal: int) -> int:
    """`ordinal` counts only random operators, which keeps their draws when others are added.

    With a seed of their own, two operators draw alike, as for an image and its mask.
    """
    own = node.constants.get("seed", -1)
    root, branch = (own, 0) if own >= 0 else (seed, ordinal)
    return _native.derive_key(root % 2**64, branch)


class Program:
    """The nodes that the outputs need, in the order of their definition."""

    def __init__(
        self, outputs: Sequence[DataNode], kept: Sequence[Node], batch_size: int, seed: int
    ) -> None:
        self.batch_size = batch_size
        self.outputs = [edge_of(data) for data in outputs]
        self.devices = [data.device for data in outputs]
        self.kept = list(kept)
        self.nodes = Graph(outputs, kept).nodes()
        for name, count in Counter(node.name for node in self.nodes).items():
            if name is not None and count > 1:
                labels = " and ".join(node.label for node in self.nodes if node.name == name)
                raise ArgumentError(f"{labels} are both named {name!r}. Rename one.")

        self.calls: list[Call] = []
        self.sources: list[Node] = []
        ordinals: dict[object, int] = {}
        for node in self.nodes:
            if not isinstance(node.operation, Operator):
                self.sources.append(node)
                continue
            key = 0
            if node.operation.random:
                ordinal = ordinals.setdefault(node.draws, len(ordinals) + 1)
                key = random_key(node, seed, ordinal)
            self.calls.append(Call(node, node.operation, key))
        self.readers = [call for call in self.calls if call.operator.reads]
        self.stateful = any(call.operator.stateful for call in self.calls)

    @property
    def wants_gpu(self) -> bool:
        return "gpu" in self.devices or any(node.device != "cpu" for node in self.nodes)
