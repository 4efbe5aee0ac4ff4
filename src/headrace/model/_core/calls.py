"""Calls of local functions: their attributes, and the limits on their nesting."""

from __future__ import annotations

from collections.abc import Iterator

import onnx

from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import FunctionKey, Graph, Node, copy_without

MOST_DEPTH = 64  # functions and subgraphs within one another
MOST_NODES = 2_000_000  # once every call is replaced by its body
Bindings = dict[str, onnx.AttributeProto]


def all_nodes(root: Graph) -> Iterator[Node]:
    for graph in root._walk():
        yield from graph._nodes.values()


def nesting_fault(document: Document) -> str:
    """Why the calls cannot be expanded, if they cannot."""
    sizes: dict[FunctionKey, tuple[int, int] | None] = {}
    names = {key[1] for key in document.functions}

    def measure(graph: Graph, above: int) -> tuple[int, int]:
        if above > MOST_DEPTH:
            raise ModelError(f"Functions and subgraphs are nested more than {MOST_DEPTH} deep.")
        count, depth = len(graph._nodes), 0
        for node in [x for x in graph._nodes.values() if x.subgraphs or x.op in names]:
            inner = [measure(x, above + 1) for x in node.subgraphs.values()]
            if (body := document.functions.get(node._key)) is not None:
                inner.append(of_body(body, above + 1))
            for nodes, levels in inner:
                count, depth = count + nodes, max(depth, levels + 1)
        if above + depth > MOST_DEPTH:
            raise ModelError(f"Functions and subgraphs are nested more than {MOST_DEPTH} deep.")
        return count, depth

    def of_body(body: Graph, above: int) -> tuple[int, int]:
        if body._key not in sizes:
            sizes[body._key] = None
            sizes[body._key] = measure(body, above)
        size = sizes[body._key]
        if size is None:
            raise ModelError(f"The function {body.name!r} calls itself.")
        if size[0] > MOST_NODES:
            raise ModelError(f"The function {body.name!r} expands to over {MOST_NODES:,} nodes.")
        return size

    try:
        for body in document.bodies:
            of_body(body, 0)
        if document.bodies and measure(document.graph, 0)[0] > MOST_NODES:
            return f"The model's functions expand to over {MOST_NODES:,} nodes."
    except ModelError as error:
        return str(error)
    return ""


def need_sound_nesting(document: Document) -> None:
    if fault := nesting_fault(document):
        raise ModelError(f"{document.title} cannot be expanded. {fault} Remove those calls.")


def bindings_of(call: onnx.NodeProto, body: Graph) -> Bindings:
    return {x.name: x for x in (*body._header.attribute_proto, *call.attribute)}


def has_references(node: Node) -> bool:
    return any(x.ref_attr_name for x in node._proto.attribute)


def bound(proto: onnx.NodeProto, bindings: Bindings) -> onnx.NodeProto:
    """The node with its function's attributes put in. One that the call leaves out is dropped."""
    result: onnx.NodeProto = copy_without(proto, "attribute")
    for attribute in proto.attribute:
        value = bindings.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if value is not None:
            result.attribute.append(value)
            result.attribute[-1].name = attribute.name
    return result


def called(document: Document, roots: list[Node]) -> list[Graph]:
    """The functions that `roots` need, in the model's order."""
    found, pending = set[FunctionKey](), list(roots)
    while pending:
        node = pending.pop()
        for graph in node.subgraphs.values():
            pending += graph._nodes.values()
        if node._key in document.functions and node._key not in found:
            found.add(node._key)
            pending += document.functions[node._key]._nodes.values()
    return [x for x in document.bodies if x._key in found]
