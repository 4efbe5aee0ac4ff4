"""All that can be found wrong without running a model or reading its external weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import onnx

from headrace.model._checking.problems import Problem
from headrace.model._core import calls, schemas, surgery, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import some, suggestion
from headrace.model._core.graph import Graph, Node, function_name
from headrace.model._core.inference import Inference

_SANITIZE = "Run `headrace model sanitize`."
_STANDARD = ("", "ai.onnx.ml")


def problems(document: Document, inference: Inference) -> Iterator[Problem]:
    inference.refresh()
    yield from _of_model(document, inference)
    for graph in document.graphs():
        yield from _GraphCheck(document, inference, graph).run()


def _of_model(document: Document, inference: Inference) -> Iterator[Problem]:
    header, opset = document.header, document.opset()
    if not 0 < header.ir_version <= onnx.IR_VERSION:
        message = f"The IR version is {header.ir_version}, and 1 to {onnx.IR_VERSION} are known."
        remedy = "Upgrade onnx." if header.ir_version > 0 else _SANITIZE
        yield Problem("error", "ir-version", message, remedy)
    convert = "Run `headrace model convert --opset {}`."
    if opset > schemas.NEWEST:
        message = f"Opset {opset} is newer than this onnx package, which knows {schemas.NEWEST}."
        yield Problem("error", "opset", message, "Upgrade onnx.")
    elif opset > 21 and opset > (newest := schemas.newest_of_runtime()):
        message = f"ONNX Runtime runs opsets up to {newest}, and not {opset}."
        yield Problem("warning", "opset", message, convert.format(newest))
    elif 0 < opset < 7:
        message = f"ONNX Runtime runs opsets from 7, and not {opset}."
        yield Problem("warning", "opset", message, convert.format(13))
    if inference.nesting_fault:
        yield Problem("error", "nesting", inference.nesting_fault, "Remove those calls.")
    for name in _repeated(x.name for x in document.bodies):
        yield Problem("error", "duplicate", f"Two templates are named {name!r}.", "Remove one.")
    for key in _repeated(x.key for x in header.metadata_props):
        yield Problem("error", "duplicate", f"The metadata has {key!r} twice.", "Set it again.")
    if document.bodies:
        used = set(calls.called(document, list(document.graph._nodes.values())))
        for body in document.functions.values():
            if body not in used:
                message = f"Nothing calls the template {body.name!r}."
                yield Problem("warning", "unused", message, _SANITIZE, graph=body.name)


def _repeated(names: Any) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1 and name]


class _GraphCheck:
    def __init__(self, document: Document, inference: Inference, graph: Graph) -> None:
        self._document, self._graph = document, graph
        self._scope, self._place = inference.scope(graph), document.scope(graph)
        self._inference, self._found = inference, list[Problem]()

    def run(self) -> list[Problem]:
        for part in (self._ports, self._links, self._order, self._operators, self._types):
            part()
        self._stored()
        self._unused()
        return self._found

    def _add(
        self,
        code: str,
        message: str,
        remedy: str,
        node: Node | None = None,
        value: str | None = None,
        severity: Any = "error",
    ) -> None:
        label = self._document.label(node) if node else None
        self._found.append(Problem(severity, code, message, remedy, label, value, self._place))

    def _ports(self) -> None:
        graph, is_main = self._graph, self._graph is self._document.graph
        if not graph._is_function and not graph._header.name:
            self._add("name", "The graph has no name.", _SANITIZE, graph._owner, None, "warning")
        if not graph._outputs:
            which = "The graph" if is_main else f"The graph {self._place!r}"
            remedy = "Make one of the values in it an output."
            self._add("outputs", f"{which} has no outputs.", remedy, graph._owner)
        for side in ("inputs", "outputs"):
            if "" in (names := getattr(graph, side)):
                self._add("name", f"One of the {side} has no name.", "Remove it.")
            for name in _repeated(names) if is_main or side == "inputs" else ():
                self._add("duplicate", f"Two {side} are named {name!r}.", "Remove one.", value=name)
        for name in (*graph._feeds, *graph._output_names) if is_main else ():
            type_, is_input = graph._declared_type(name), name in graph._input_names
            remedy = "Set its type." if is_input else f"Set its type, or {_SANITIZE.lower()}"
            if type_ is None or (type_.kind == "tensor" and type_.dtype is None):
                severity = "error" if is_input else "warning"
                self._add("untyped", f"{name!r} declares no type.", remedy, None, name, severity)
            elif type_.kind == "tensor" and type_.shape is None:
                message = f"{name!r} declares no rank, which some tools need."
                self._add("untyped", message, remedy, None, name, "warning")

    def _links(self) -> None:
        graph, outer = self._graph, self._graph._owner
        for name in graph._free:
            if graph._home(name):
                continue
            hint = suggestion(name, graph._writers) if len(self._found) < 20 else ""
            for node in graph.consumers(name):
                if name in node.inputs:
                    remedy = f"Connect it to another value, or add that as an input.{hint}"
                    self._add("dangling", f"Nothing gives its input {name!r}.", remedy, node, name)
            if name in graph._output_names:
                remedy = f"Remove that output, or rename a value to it.{hint}"
                self._add("dangling", f"Nothing gives the output {name!r}.", remedy, None, name)
        for name, writers in graph._writers.items():
            if len(writers) > 1 or name in graph._weights or name in graph._input_names:
                node = graph._nodes[writers[-1]]
                remedy = "Give this node's output another name."
                self._add("duplicate", f"The value {name!r} is defined twice.", remedy, node, name)
            elif outer and (home := outer.graph._home(name)) and _precedes(home, name, outer):
                node = graph._nodes[writers[0]]
                message = f"The value {name!r} hides one of an outer graph."
                self._add("duplicate", message, "Rename one of them.", node, name)
        for name, entries in graph._weights.items():
            if len(entries) > 1:
                message = f"Two weights are named {name!r}."
                self._add("duplicate", message, "Set it again.", None, name)
        for name in _repeated(x.name for x in graph._nodes.values()):
            ids = [x for x in self._document.named[name] if x in graph._nodes]
            message = f"{len(ids)} nodes are named {name!r}, which ONNX Runtime refuses."
            self._add(
                "duplicate", message, f"Rename it, or {_SANITIZE.lower()}", graph._nodes[ids[-1]]
            )

    def _order(self) -> None:
        graph = self._graph
        order, stuck = graph._sorted()
        for cycle in _cycles(graph, stuck):
            labels = some(self._document.label(x) for x in cycle)
            self._add(
                "cycle", f"These nodes feed each other: {labels}.", "Reconnect one.", cycle[0]
            )
        if not stuck and not graph._changes and order != (listed := graph._listed()):
            node = next(x for x, y in zip(listed, order, strict=True) if x is not y)
            self._add("order", "It stands before a node that it reads from.", _SANITIZE, node)

    def _operators(self) -> None:
        document, graph, opsets = self._document, self._graph, self._scope.opsets
        verdicts: dict[Any, tuple[str, str, str] | None] = {}
        header = graph._root._header
        for node in graph._nodes.values():
            if node._key not in verdicts:
                verdicts[node._key] = _unknown(document, node, opsets)
            if verdict := verdicts[node._key]:
                self._add("operator", *verdict[1:], node, None, verdict[0])
            for attribute in node._proto.attribute:
                if name := attribute.ref_attr_name:
                    is_own = graph._root._is_function and (
                        name in header.attribute or name in (x.name for x in header.attribute_proto)
                    )
                    if not is_own:
                        message = f"It refers to an attribute {name!r} that no template here has."
                        self._add("operator", message, "Set the attribute to a value.", node)
                for tensor in tensors.in_attribute(attribute):
                    if fault := document.store.fault(tensor):
                        message = f"The tensor in {attribute.name!r} cannot be read: {fault}."
                        self._add("weight", message, "Restore the file, or set it again.", node)

    def _types(self) -> None:
        graph, scope = self._graph, self._scope
        for id, verdict in sorted(scope.faults.items()):
            node, remedy = graph._nodes[id], "Change the node's inputs or attributes to suit."
            if verdict.kind == "types":
                given = (str(self._inference.type(graph, x) or "?") for x in node.inputs[:8] if x)
                remedy = (
                    f"Its inputs are {', '.join(given)}. Cast or reshape one, or change the node."
                )
            self._add(verdict.kind, verdict.fault, remedy, node)
        for name in (
            ()
            if graph._root._is_function
            else {**graph._declared, **graph._output_names, **graph._input_names}
        ):
            weight, declared = graph._weight(name), graph._declared_type(name)
            found = scope.inferred.get(name) if weight is None else tensors.type_of(weight)
            if found and declared and weight is not None and declared.kind == "sparse":
                found = found._replace(kind="sparse")
            if found and declared and types.conflicts(found, declared):
                # ONNX Runtime overlooks a wrong shape, and not a wrong element type.
                kinds = map(types.without_shape, (found, declared))
                severity = "error" if types.conflicts(*kinds) else "warning"
                message = f"{name!r} is declared as {declared}, but is {found}."
                remedy = f"Set its type, or {_SANITIZE.lower()}"
                self._add("declared", message, remedy, graph.producer(name), name, severity)

    def _stored(self) -> None:
        graph, alike = self._graph, dict[str, list[str]]()
        for name, entries in graph._weights.items():
            if fault := self._document.store.fault(entries[0][1]):
                alike.setdefault(fault, []).append(name)
        for fault, names in alike.items():  # a lost data file is one problem
            others = f" So it is with {len(names) - 1:,} more." * (len(names) > 1)
            message = f"The weight {names[0]!r} cannot be read: {fault}.{others}"
            readers = graph.consumers(names[0])
            remedy = "Put the data beside the model, or set the weight again."
            self._add("weight", message, remedy, readers[0] if readers else None, names[0])

    def _unused(self) -> None:
        document, graph = self._document, self._graph
        for id in sorted(graph._nodes.keys() - surgery.live_nodes(document, graph)):
            remedy = "Connect it, make it an output, or remove it with `headrace model sanitize`."
            self._add(
                "unused", "No output depends on it.", remedy, graph._nodes[id], None, "warning"
            )
        for name in surgery.unused_weights(document, graph):
            self._add(
                "unused", f"Nothing reads the weight {name!r}.", _SANITIZE, None, name, "warning"
            )
        for name in graph._feeds if graph is document.graph else ():
            if name not in graph._readers:
                message = f"Nothing reads the input {name!r}."
                self._add("unused", message, "Remove it.", None, name, "warning")


def _precedes(home: Graph, name: str, owner: Node) -> bool:
    """A value that the outer graph makes later, or that the owner gives, is not yet in scope."""
    while owner.graph is not home and owner.graph._owner:
        owner = owner.graph._owner
    producer = home.producer(name)
    return producer is None or producer._place < owner._place


def _unknown(document: Document, node: Node, opsets: dict[str, int]) -> tuple[str, str, str] | None:
    domain, op = node.domain, node.op
    if domain not in opsets:
        return (
            "error",
            f"No opset is imported for its domain {domain!r}.",
            "Set one with set_opset.",
        )
    if node._key in document.functions or schemas.find(domain, op, opsets[domain]) is not None:
        return None
    if first := schemas.first_version(domain, op):
        message = f"{op} exists from opset {first}, and the model has {opsets[domain]}."
        return "error", message, f"Run `headrace model convert --opset {first}` without the node."
    if domain in _STANDARD:
        hint = suggestion(op, schemas.names(domain))
        return "error", f"There is no operator {op!r}.", f"Replace the node.{hint}"
    message = f"{function_name(node._key)!r} is a custom operator, and is not checked."
    return "warning", message, "To run it, name its library with --custom-ops."


def _cycles(graph: Graph, stuck: list[Node]) -> Iterator[list[Node]]:
    """Every stuck node has a stuck source, so walking back from one ends in a cycle."""
    ids, seen = {x.id for x in stuck}, set[int]()
    for node in stuck:
        path: dict[int, Node] = {}
        while node.id not in seen:
            seen.add(node.id)
            path[node.id] = node
            node = graph._nodes[next(x for x in graph._sources(node) if x in ids)]
        if node.id in path:
            yield list(path.values())[list(path).index(node.id) :][::-1]
