"""Some nodes of a graph, as a model of their own."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from headrace.model._core import calls, surgery
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Info, Node, read_graph
from headrace.model._editing.templates import in_order


def part_of(
    document: Document,
    graph: Graph,
    nodes: Sequence[Node],
    outputs: Sequence[str],
    cut: Sequence[str] = (),
    bindings: calls.Bindings | None = None,
) -> Document:
    """Its inputs, still without types, are `cut` and all else that it reads and is not constant."""
    part = document.like(onnx.GraphProto(name=graph.name or "part"))
    home, given = part.graph, dict.fromkeys(cut)
    if graph._root._is_function:
        for domain, version in document.opsets(graph).items():
            part.set_opset(home, domain, version)
    part.need_ir_version(4)
    for node in in_order(graph, nodes):
        proto = surgery.whole_node(node)
        proto.output[:] = [document.fresh(x) if x in given else x for x in node.outputs]
        part.add(home, proto)
    if bindings is not None:
        for node in list(filter(calls.has_references, part.nodes.values())):
            part.change(node, calls.bound(node._proto, bindings))
    part.set_ports(home, "outputs", (Info(name=x) for x in outputs))
    for name in list(home._free):
        tensor = document.stored(graph, name)
        if tensor is None or name in given:
            given[name] = None
        else:
            part.set_weight(home, name, tensor)
    part.set_ports(home, "inputs", (Info(name=x) for x in given))
    bodies = []
    for body in calls.called(document, list(nodes)) if document.bodies else ():
        body._write(function := onnx.FunctionProto())
        bodies.append(read_graph(function, part.next_id))
    part.set_functions(bodies)
    return part
