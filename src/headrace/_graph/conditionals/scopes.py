"""Which samples each node of a graph is computed for."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode, Node, announce, definitions
from headrace._operators import conditional  # noqa: F401
from headrace._operators.schema import OPERATORS
from headrace._tape.batch import Array


@dataclass(eq=False)
class Scope:
    """The samples that take a branch. The scope without a parent has the whole batch."""

    parent: Scope | None = None
    members: DataNode | None = None
    label: str = ""
    selected: dict[tuple[Node, int], DataNode] = field(default_factory=dict)

    def is_within(self, other: Scope) -> bool:
        return self is other or (self.parent is not None and self.parent.is_within(other))


def _defining() -> object:
    return definitions.stack[-1][0] if definitions.stack else None


class Tracker:
    """Follows one pipeline's definition through its branches."""

    def __init__(self) -> None:
        self.pipeline = _defining()
        self.root = self.scope = Scope()
        self._homes: dict[Node, Scope] = {}

    def place(self, node: Node) -> None:
        """Give a new node the current branch's part of its inputs."""
        if node in self._homes or _defining() is not self.pipeline:
            return
        if self.scope.members is not None and node.operation is OPERATORS.get("batch_permutation"):
            node.operation = OPERATORS["_conditional.batch_permutation"]
            node.inputs = (self.scope.members,)
            self._homes[node] = self.scope
        # Any other node with no inputs serves the whole batch, so a reader moves on for all.
        elif node.inputs or node.per_sample:
            node.inputs = tuple([self.seen_from(self.scope, x) for x in node.inputs])
            node.per_sample = {k: self.seen_from(self.scope, x) for k, x in node.per_sample.items()}
            self._homes[node] = self.scope

    def _home(self, data: DataNode, scope: Scope) -> Scope:
        """The scope of `data`, which must include `scope`."""
        home = self._homes.get(data._node, self.root)
        if not scope.is_within(home):
            raise ArgumentError(
                f"The output of {data._node.label} exists only for the samples in one branch of "
                f"{home.label}, but is used outside it. Assign it to a variable, an attribute or "
                "an item in every branch, or return it."
            )
        return home

    def seen_from(self, scope: Scope, data: DataNode) -> DataNode:
        """The samples of `data` that are in `scope`."""
        if self._home(data, scope) is scope:
            return data
        edge = data._node, data._index
        if edge not in scope.selected:
            (scope.selected[edge],) = self.add("select", scope.label, scope, [scope.members, data])
        selected = scope.selected[edge]
        return selected.gpu() if data.device == "gpu" else selected

    def add(
        self, name: str, label: str, home: Scope, inputs: Sequence[Any], **constants: Any
    ) -> list[DataNode]:
        """A node of the operator `_conditional.<name>`, whose inputs stay as they are."""
        operator = OPERATORS[f"_conditional.{name}"]
        node = Node(operator, label, inputs=tuple(inputs), constants=constants)
        self._homes[node] = home
        return announce(node).outputs(operator.count_outputs(constants, len(inputs)))

    def fork(self, condition: DataNode, label: str, count: int | None = None) -> list[Scope]:
        """Share out the current scope: by truth, or among `count` branches by index."""
        inputs = [self.seen_from(self.scope, condition)]
        if count is None:
            members = self.add("fork", label, self.scope, inputs)
        else:
            members = self.add("switch", label, self.scope, inputs, count=count)
        return [Scope(self.scope, one, label) for one in members]

    def entry(self, table: Array, index: DataNode, label: str) -> DataNode:
        """`table[index]` for each sample. A chain of these, and its selection, is one node."""
        members = self.scope.members
        self._home(index, self.scope)
        if index._node.operation is OPERATORS["_conditional.entry"]:
            table, index = table[index._node.constants["table"]], index._node.inputs[1]
        inputs = [index if members is None else members, index]
        return self.add("entry", label, self.scope, inputs, table=table)[0]

    def union(self, parent: Scope, whole: DataNode, scopes: Sequence[Scope], label: str) -> Scope:
        """All of `scopes`, which lie in `parent`. `whole` is any node of that one."""
        (members,) = self.add("union", label, parent, [whole, *(one.members for one in scopes)])
        return Scope(parent, members, label)

    @contextlib.contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer


class _Trackers(threading.local):
    innermost: Tracker | None = None


_trackers = _Trackers()


def current() -> Tracker | None:
    """The tracker of the pipeline being defined, if that has conditionals."""
    tracker = _trackers.innermost
    return tracker if tracker and tracker.pipeline is _defining() else None


@contextlib.contextmanager
def tracking() -> Iterator[Tracker]:
    """Follow the current pipeline's definition."""
    outer, tracker = _trackers.innermost, Tracker()
    _trackers.innermost = tracker
    definitions.hooks.append(tracker.place)
    try:
        yield tracker
    finally:
        definitions.hooks.remove(tracker.place)
        _trackers.innermost = outer


def check_outputs(outputs: Sequence[DataNode]) -> None:
    """A pipeline's outputs have every sample."""
    if tracker := current():
        for data in outputs:
            tracker.seen_from(tracker.root, data)
