"""Types and shapes throughout a model. After a change, only what it reaches is worked out again."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from typing import Any

from headrace.model._core import calls, rules, symbols, tensors, types
from headrace.model._core.document import Change, Document, constant_of, no_collections
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node, copy_without, graph_slots
from headrace.model._core.rules import Verdict
from headrace.model._core.symbols import UNKNOWN, Fact
from headrace.model._core.types import Type

Restate = Callable[[Graph, str, Type | None, Type], None]


class Scope:
    """What is known in one graph, for given inputs and, in a function, given attributes."""

    def __init__(
        self,
        graph: Graph,
        outer: Scope | None = None,
        seeds: Sequence[Fact] = (),
        bindings: calls.Bindings | None = None,
    ) -> None:
        self.graph, self.outer = graph, outer
        self.bindings: calls.Bindings | None = outer.bindings if outer else bindings
        self.seeds = dict(zip(graph.inputs, seeds, strict=False))
        self.facts: dict[str, Fact] = {}
        self.inferred: dict[str, Type | None] = {}  # before the declared type fills it in
        self.faults: dict[int, Verdict] = {}
        self.opsets: dict[str, int] = outer.opsets if outer else {}


class Inference:
    """With `trust`, the types that a model declares fill in what cannot be inferred.

    `given` overrides the types of the main graph's inputs. Without `follow_calls`, a function's
    scope holds only what is true of every call.
    """

    def __init__(
        self,
        document: Document,
        trust: bool = True,
        given: dict[str, Fact] | None = None,
        follow_calls: bool = True,
    ) -> None:
        self.document, self._trust, self._given = document, trust, given or {}
        self.restate: Restate | None = None  # told when a declared value's inferred type changes
        self._follow_calls, self._trained = follow_calls, document.pinned()
        self._scopes: dict[Graph, Scope] = {}
        self._verdicts: dict[Any, Verdict] = {}
        self._calls: dict[Any, Verdict] = {}
        self._ranks: dict[int, float] = {}
        self._stuck: set[int] = set()
        self._nodes: set[int] = set()
        self._names: set[str] = set()
        self._everything, self._functions_changed, self._busy = True, False, False
        self.nesting_fault = ""

    def watch(self) -> Inference:
        self.document.watchers.append(self._notice)
        return self

    def fact(self, graph: Graph, name: str) -> Fact:
        return self._fact(self.scope(graph), name)

    def type(self, graph: Graph, name: str) -> Type | None:
        return self.fact(graph, name).type

    def scope(self, graph: Graph) -> Scope:
        """A function's is that of its first call."""
        self.refresh()
        if graph not in self._scopes:
            if graph._owner:
                outer = self.scope(graph._owner.graph)
                if graph not in self._scopes:
                    self._evaluate(Scope(graph, outer))
            else:
                self._evaluate(Scope(graph))
        return self._scopes[graph]

    def ranks(self) -> dict[int, float]:
        """The main graph's nodes, each ranked after its sources. Empty if it has a cycle."""
        self.refresh()
        return {} if self._stuck else self._ranks

    def _notice(self, change: Change) -> None:
        if self._busy or self._everything:
            return
        graph, kind = change.graph, change.kind
        if kind == "functions" or graph._root._is_function:
            self._functions_changed = True
        elif kind == "model":
            opsets, known = self.document.opsets(), self._scopes[graph].opsets
            self._everything |= opsets.get("") != known.get("")
            self._everything |= (change.old.ir_version < 4) != (change.new.ir_version < 4)
            self._functions_changed |= opsets != known  # has the other domains' nodes judged again
            known.clear()
            known.update(opsets)
        elif graph._owner:
            while graph._owner:
                node, graph = graph._owner, graph._owner.graph
            self._nodes.add(node.id)
        elif kind == "node":
            self._nodes.add(change.key)
            self._names.update(change.old.outputs if change.old else ())
        elif kind in ("inputs", "outputs"):
            before, after = ({x.name: x for x in y} for y in (change.old, change.new))
            self._names.update(x for x in (*before, *after) if before.get(x) is not after.get(x))
        elif change.key is not None:
            self._names.add(change.key)

    def refresh(self) -> None:
        pending = self._everything or self._functions_changed or self._nodes or self._names
        if self._busy or not pending:
            return
        self._busy = True
        try:
            with no_collections():
                self._refresh()
        finally:
            self._busy = self._everything = self._functions_changed = False
            self._nodes, self._names = set(), set()

    def _refresh(self) -> None:
        graph = self.document.graph
        if self._everything or self._functions_changed:
            self.nesting_fault = calls.nesting_fault(self.document)
            self._calls.clear()
            self._scopes = {x: y for x, y in self._scopes.items() if x._root is graph}
        if self._functions_changed:
            keys = {x._key for x in self.document.bodies if not x._key[0]}
            nodes = graph._nodes.values()
            self._nodes.update(
                [x.id for x in nodes if x.domain or x.subgraphs or (keys and x._key in keys)]
            )
        if self._everything or self._stuck:
            self._rank(self._evaluate(Scope(graph)))
            return
        scope = self._scopes[graph]
        for id in self._nodes - graph._nodes.keys():
            scope.faults.pop(id, None)
            self._ranks.pop(id, None)
        changed = sorted(self._nodes & graph._nodes.keys())
        if not all(self._fit(graph._nodes[id]) for id in changed):
            order, stuck = graph._sorted()
            self._rank(self._evaluate(Scope(graph)) if stuck else (order, stuck))
            if stuck:
                return
        for name in self._names:
            changed += graph._writers.get(name, ())
            before = None if name in graph._writers else scope.facts.pop(name, None)
            if name not in graph._writers and before != self._fact(scope, name):
                scope.inferred.pop(name, None)
                changed += (x.id for x in graph.consumers(name))
        queued = set(changed)
        heap = [(self._ranks[id], id) for id in queued]
        heapq.heapify(heap)
        while heap:
            queued.discard(id := heapq.heappop(heap)[1])
            for name in self._visit(scope, graph._nodes[id], scope):
                for reader in graph._readers.get(name, ()):
                    if reader in graph._nodes and reader not in queued and reader != id:
                        queued.add(reader)
                        heapq.heappush(heap, (self._ranks[reader], reader))

    def _rank(self, sorting: tuple[list[Node], list[Node]]) -> None:
        self._ranks = {node.id: float(i) for i, node in enumerate(sorting[0])}
        self._stuck = {x.id for x in sorting[1]}

    def _fit(self, node: Node) -> bool:
        """Rank a node between its sources and its readers, if there is room."""
        graph, ranks = node.graph, self._ranks
        sources = graph._sources(node)
        readers = (x for name in node.outputs for x in graph._readers.get(name, ()))
        low = max((ranks[x] for x in sources if x in ranks), default=-math.inf)
        high = min((ranks[x] for x in readers if x in ranks), default=math.inf)
        if node.id not in ranks or not low < ranks[node.id] < high:
            low = min(high, 0) - 1 if low == -math.inf else low
            ranks[node.id] = low + min(2**-10, (high - low) / 2)
        return low < ranks[node.id] < high and node.id not in sources

    def _evaluate(self, scope: Scope) -> tuple[list[Node], list[Node]]:
        graph = scope.graph
        scope.opsets = scope.opsets or self.document.opsets(graph)
        before = self._scopes.get(graph)
        is_shown = self._follow_calls or scope.bindings is None
        if (before is None and is_shown) or not graph._root._is_function:
            self._scopes[graph] = scope
        order, stuck = graph._sorted()
        for node in order:
            self._visit(scope, node, before)
        return order, stuck

    def _fact(self, scope: Scope, name: str) -> Fact:
        fact = scope.facts.get(name)
        if fact is not None:
            return fact
        graph = scope.graph
        if name in graph._writers:  # in a cycle
            return UNKNOWN
        if not graph._defines(name):
            return self._fact(scope.outer, name) if scope.outer else UNKNOWN
        tensor = None if name in self._trained else self.document.constant(graph, name)
        if graph is self.document.graph and name in self._given:
            fact = self._given[name]
        elif tensor is not None:
            fact = self._of_tensor(tensor)
        elif graph._is_function:
            fact = scope.seeds.get(name) or Fact(
                graph._declared_type(name) if self._trust else None
            )
        else:
            declared, weight = graph._declared_type(name), graph._weight(name)
            if scope.outer:
                declared = declared if self._trust else types.without_shape(declared)
                declared = types.merged(scope.seeds.get(name, UNKNOWN).type, declared)
            fact = Fact(declared or (None if weight is None else tensors.type_of(weight)))
        scope.facts[name] = fact
        return fact

    def _of_tensor(self, tensor: tensors.Tensor) -> Fact:
        type_ = tensors.type_of(tensor)
        if min(tensor.dims, default=0) < 0:
            return Fact(Type(type_.dtype))
        # Floats matter only as the scales of a Resize and the bounds of a Range.
        most = symbols.MOST if type_.dtype in symbols.INTEGERS else 8 * (type_.dtype == "float32")
        if not most or (type_.size or 0) > most or (most == 8 and len(tensor.dims) > 1):
            return Fact(type_)
        try:
            array = self.document.store.array(tensor)
        except ModelError:
            return Fact(type_)
        elements = (array.astype(int) if type_.dtype == "bool" else array).ravel().tolist()
        return Fact(type_, tuple(elements) if all(x == x for x in elements) else None)

    def _visit(self, scope: Scope, node: Node, before: Scope | None) -> list[str]:
        """Return the outputs of which something else is known than before."""
        graph, verdict = scope.graph, self._judge(scope, node)
        if verdict.fault:
            scope.faults[node.id] = verdict
        elif scope.faults:
            scope.faults.pop(node.id, None)
        changed, found = [], verdict.outputs
        for i, name in enumerate(node.outputs):
            if not name or graph._writers[name][0] != node.id:
                continue
            fact = found[i] if i < len(found) else UNKNOWN
            if name in graph._declared or name in graph._output_names:
                old = before.inferred.get(name) if before else None
                if self.restate and fact.type and fact.type != old and not graph._root._is_function:
                    self.restate(graph, name, old, fact.type)
                declared = graph._declared_type(name)
                declared = declared if self._trust else types.without_shape(declared)
                scope.inferred[name] = fact.type
                fact = Fact(types.merged(fact.type, declared), fact.elements)
            else:
                scope.inferred[name] = fact.type
            if scope.facts.get(name) != fact:
                scope.facts[name] = fact
                changed.append(name)
        return changed

    def _judge(self, scope: Scope, node: Node) -> Verdict:
        attributes = node._proto.attribute
        if attributes and scope.graph._root._is_function and calls.has_references(node):
            if scope.bindings is None:
                return Verdict()
            proto = calls.bound(node._proto, scope.bindings)
            node, attributes = Node(node.id, proto, node.graph, 0, node.subgraphs), proto.attribute
        if node.op == "Constant" and (tensor := constant_of(node)) is not None:
            return Verdict((self._of_tensor(tensor),))
        known = scope.facts
        inputs = tuple(
            [known.get(x) or self._fact(scope, x) if x else UNKNOWN for x in node.inputs]
        )
        if node.subgraphs:
            node = self._with_stubs(scope, node, inputs)
            found = rules.judge(node, inputs, scope.opsets)
            return _with_steady_shapes(node, inputs, found) if node._is("Loop") else found
        key = (
            node._key,
            scope.opsets.get(node.domain),
            inputs,
            tuple(map(bool, node.inputs + node.outputs)),
            tuple([x.SerializeToString() for x in attributes]) if attributes else (),
        )
        body = self.document.functions.get(node._key)
        cache = self._verdicts if body is None else self._calls
        verdict = cache.get(key)
        if verdict is None:
            verdict = cache[key] = (
                rules.judge(node, inputs, scope.opsets)
                if body is None
                else self._call(node, body, inputs)
            )
        return verdict

    def _call(self, node: Node, body: Graph, inputs: tuple[Fact, ...]) -> Verdict:
        for side in ("inputs", "outputs"):
            if (given := len(getattr(node, side))) > (most := len(getattr(body, side))):
                return Verdict((), f"{body.name} has {most} {side}, not {given}.", "operator")
        header = body._header
        known = {*header.attribute, *(x.name for x in header.attribute_proto)}
        if unknown := [x.name for x in node._proto.attribute if x.name not in known]:
            return Verdict((), f"{body.name} has no attribute {unknown[0]!r}.", "operator")
        if self.nesting_fault:
            return Verdict()
        inner = Scope(body, None, inputs, calls.bindings_of(node._proto, body))
        self._evaluate(inner)
        outputs = tuple(self._fact(inner, x) for x in body.outputs)
        if (
            inner.faults and self._scopes.get(body, inner) is not inner
        ):  # else they are the body's own
            id, verdict = next(iter(inner.faults.items()))
            if id not in self._scopes[body].faults:
                where = self.document.label(body._nodes[id])
                return Verdict(outputs, f"At {where!r} in {body.name}: {verdict.fault}", "types")
        return Verdict(outputs)

    def _with_stubs(self, scope: Scope, node: Node, inputs: tuple[Fact, ...]) -> Node:
        proto = copy_without(node._proto)
        for label, stub in graph_slots(proto):
            if (graph := node.subgraphs.get(label)) is None:
                continue
            inner = Scope(graph, scope, _seeds(node, graph, inputs))
            self._evaluate(inner)
            stub.name = "stub"
            stub.input.extend(types.declaration(f"in {i}", None) for i in range(len(graph.inputs)))
            for i, name in enumerate(graph.outputs):
                stub.output.append(types.declaration(f"out {i}", self._fact(inner, name).type))
        return Node(node.id, proto, node.graph, 0, node.subgraphs)


def _with_steady_shapes(loop: Node, inputs: tuple[Fact, ...], verdict: Verdict) -> Verdict:
    """A carried value that the body returns in the type that it came in has that type after all."""
    outputs, body = list(verdict.outputs), loop._get("body")
    for i, (given, made) in enumerate(
        zip(inputs[2:], body.output[1:] if outputs else (), strict=False)
    ):
        if i < len(outputs) and given.type and given.type == types.from_proto(made.type):
            outputs[i] = Fact(given.type)
    return verdict._replace(outputs=tuple(outputs))


def _seeds(node: Node, graph: Graph, inputs: tuple[Fact, ...]) -> list[Fact]:
    """A subgraph's inputs. A loop may change the shapes of those that it carries."""
    kinds = [types.without_shape(x.type) for x in inputs]
    if node._is("Loop"):
        kinds[:2] = Type("int64", ()), Type("bool")
    elif node._is("Scan"):
        kinds = kinds[max(len(kinds) - len(graph.inputs), 0) :]
    elif node._is("SequenceMap"):
        kinds = [x.element if x and x.kind == "sequence" else x for x in kinds]
    else:
        kinds = []
    return [Fact(x) for x in kinds]
