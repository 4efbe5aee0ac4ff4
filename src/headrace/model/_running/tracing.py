"""Runs a model a few nodes at a time, to see every value in bounded memory.

If, Loop and Scan are followed here, so that the values inside them are seen too.
"""

from __future__ import annotations

import time
from collections import ChainMap, Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from headrace.model._core import progress, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node
from headrace.model._core.inference import Inference
from headrace.model._core.symbols import Fact
from headrace.model._running import preparing
from headrace.model._running.inputs import Feed
from headrace.model._running.parts import part_of
from headrace.model._running.runtime import RunError, Runtime, Session

MEMORY = 256 << 20  # bytes of values and weights in one stage
_MOST_NODES = 256
_KEPT_WEIGHTS = 256 << 20  # sessions are kept for the next batch up to this total
Values = ChainMap[str, Any]
Steps = Generator["Step", None, list[Any]]


class Step(NamedTuple):
    """One execution of a node, or else the model's inputs. `values` is valid until the next."""

    node: Node | None
    outputs: dict[str, Any]
    values: Mapping[str, Any]


class Tracer:
    """`changes` replace values as they are made. Names are those of `document`, a prepared copy."""

    def __init__(self, document: Document, runtime: Runtime) -> None:
        self.document, self.origins = preparing.prepare(document.copy())
        self.changes: dict[str, Callable[[Any], Any]] = {}
        self._runtime = runtime
        self._sessions: dict[Any, Session] = {}
        self._stages: dict[Graph, list[list[Node]]] = {}
        self._given: dict[str, Fact] | None = None
        self._kept = 0
        self.outputs: dict[str, Any] = {}
        self.engines: dict[str, None] = {}

    def steps(self, feed: Feed) -> Iterator[Step]:
        graph = self.document.graph
        given = {
            x: Fact(types.type_of_value(y) or graph._declared_type(x)) for x, y in feed.items()
        }
        if given != self._given:
            self._given, self._stages = given, {}
            self._inference = Inference(self.document, given=given)
        values: Values = ChainMap({x: self._changed(x, y) for x, y in feed.items()})
        yield Step(None, dict(values), values)
        results = yield from self._graph(graph, values)
        self.outputs = dict(zip(graph.outputs, results, strict=True))

    def close(self) -> None:
        """Give back the sessions' memory."""
        self._sessions, self._kept, self.outputs = {}, 0, {}

    def _changed(self, name: str, value: Any) -> Any:
        return self.changes[name](value) if name in self.changes else value

    def _value(self, graph: Graph, name: str, values: Values) -> Any:
        if name in values:
            return values[name]
        tensor = self.document.stored(graph, name)
        return None if tensor is None else self.document.store.array(tensor)

    def _graph(self, graph: Graph, values: Values) -> Steps:
        for name in self.changes:
            is_own = name not in values.maps[0] and graph._defines(name)
            if is_own and (stored := self._value(graph, name, ChainMap())) is not None:
                values[name] = self._changed(name, stored)
        if graph not in self._stages:
            self._stages[graph] = list(self._plan(graph))
        stages = self._stages[graph]
        left = Counter(x for stage in stages for node in stage for x in node._reads())
        for done, stage in enumerate(stages):
            if not graph._owner:
                progress.tell("Following the values", done / len(stages))
            made = None
            if stage[0]._is("If", "Loop", "Scan"):
                made = yield from self._control(stage[0], values)
            made = self._run(graph, stage, values) if made is None else made
            for node in stage:
                outputs = {x: self._changed(x, made.pop(x)) for x in node.outputs if x in made}
                values.update(outputs)
                yield Step(node, outputs, values)
                left.subtract(reads := node._reads())
                for name in (*reads, *outputs):
                    if not left[name] and name not in graph._output_names:
                        values.maps[0].pop(name, None)
        return [self._value(graph, x, values) for x in graph.outputs]

    def _plan(self, graph: Graph) -> Iterator[list[Node]]:
        stage: list[Node] = []
        used = 0
        for node in graph.nodes:
            if node._is("Constant"):
                continue
            made = (self._inference.type(graph, x) for x in node.outputs if x)
            size = sum(MEMORY // 32 if x is None or x.bytes is None else x.bytes for x in made)
            stored = (self.document.constant(graph, x) for x in node.inputs if x)
            size += sum(tensors.stored_bytes(x) for x in stored if x is not None)
            if stage and (node.subgraphs or used + size > MEMORY or len(stage) == _MOST_NODES):
                yield stage
                stage, used = [], 0
            stage.append(node)
            used += size
            if node.subgraphs or any(x in self.changes for x in node.outputs):
                yield stage
                stage, used = [], 0
        if stage:
            yield stage

    def _run(self, graph: Graph, stage: list[Node], values: Values) -> dict[str, Any]:
        made = [x for node in stage for x in node.outputs if x]
        inside = set(made)
        reads = dict.fromkeys(x for node in stage for x in node._reads())
        fed = [x for x in reads if x not in inside and self._is_live(graph, x, values)]
        kinds = tuple(self._type(graph, x, values[x]) for x in fed)
        key = stage[0].id, stage[-1].id, kinds
        session = self._sessions.get(key)
        if session is None:
            part = part_of(self.document, graph, stage, made, fed)
            for name, kind in zip(fed, kinds, strict=True):
                part.declare(part.graph, name, kind)
            for name in made:
                if (kind := self._inference.type(graph, name)) and types.is_exotic(kind.dtype):
                    part.declare(part.graph, name, types.without_shape(kind))
            session = Session(part, self._runtime, prepared=True)
            self.engines[session.engine] = None
            size = sum(tensors.stored_bytes(x[0][1]) for x in part.graph._weights.values())
            if graph._owner or self._kept + size <= _KEPT_WEIGHTS:
                self._sessions[key], self._kept = session, self._kept + size
        return session.run({x: values[x] for x in fed})

    def _is_live(self, graph: Graph, name: str, values: Values) -> bool:
        """A subgraph's weight may hide an outer value."""
        home, depth = graph, 0
        while not home._defines(name) and home._owner:
            home, depth = home._owner.graph, depth + 1
        return name in values.maps[depth]

    def _type(self, graph: Graph, name: str, value: Any) -> types.Type | None:
        inferred, actual = self._inference.type(graph, name), types.type_of_value(value)
        if actual is None or (inferred and inferred.kind not in ("tensor", actual.kind)):
            return types.without_shape(inferred)
        if actual.dtype == "int64" and (actual.size or 0) <= 8:
            return actual  # it may hold a shape, whose length some operators must know
        return actual._replace(shape=None if actual.shape is None else (None,) * len(actual.shape))

    def _body(self, graph: Graph, given: list[Any], values: Values) -> Steps:
        inputs = {x: self._changed(x, y) for x, y in zip(graph.inputs, given, strict=False)}
        return (yield from self._graph(graph, values.new_child(inputs)))

    def _control(self, node: Node, values: Values) -> Generator[Step, None, dict[str, Any] | None]:
        """None leaves the node to the runtime, which knows the shapes that an empty loop gives."""
        given: list[Any] = [self._value(node.graph, x, values) if x else None for x in node.inputs]
        try:
            if node.op == "If":
                branch = "then_branch" if given[0].item() else "else_branch"
                results = yield from self._body(node.subgraphs[branch], [], values)
            elif node.op == "Loop":
                results = yield from self._loop(node, given, values)
            elif self.document.opset() > 8:
                results = yield from self._scan(node, given, values)
            else:
                results = []
        except (KeyError, IndexError, AttributeError, TypeError, ValueError) as error:
            raise RunError(
                f"{self.document.title} does not run: {node.op} at {node.name!r} failed: {error}. "
                "`headrace model check` may say more."
            ) from None
        return dict(zip(node.outputs, results, strict=False)) if results else None

    def _loop(self, node: Node, given: list[Any], values: Values) -> Steps:
        most, going, *carried = [*given, None, None][: max(len(given), 2)]
        going = np.array(True) if going is None else going
        rows, end = list[Any](), time.monotonic() + self._runtime.timeout
        while (most is None or len(rows) < most.item()) and going.item():
            if time.monotonic() > end:
                raise RunError(
                    f"The Loop {node.name!r} did not finish within {self._runtime.timeout:g} s. "
                    "See that it ends, or raise the timeout."
                )
            count = np.array(len(rows), np.int64)
            going, *rest = yield from self._body(
                node.subgraphs["body"], [count, going, *carried], values
            )
            carried = rest[: len(carried)]
            rows.append(rest[len(carried) :])
        return [*carried, *map(np.stack, zip(*rows, strict=True))] if rows else []

    def _scan(self, node: Node, given: list[Any], values: Values) -> Steps:
        def option(name: str, index: int) -> int:
            return int(node._get(name)[index]) if node._get(name) else 0

        states, rows = given[: len(given) - node._get("num_scan_inputs")], []
        scanned = [
            np.moveaxis(x, option("scan_input_axes", i), 0)[
                :: -1 if option("scan_input_directions", i) else 1
            ]
            for i, x in enumerate(given[len(states) :])
        ]
        for items in zip(*scanned, strict=True):
            rest = yield from self._body(
                node.subgraphs["body"], [*states, *map(np.array, items)], values
            )
            states = rest[: len(states)]
            rows.append(rest[len(states) :])
        stacked = [
            np.stack(
                x[:: -1 if option("scan_output_directions", i) else 1],
                option("scan_output_axes", i),
            )
            for i, x in enumerate(zip(*rows, strict=True))
        ]
        return [*states, *stacked] if rows else []
