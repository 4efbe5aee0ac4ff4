"""Changes that edits and passes share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import onnx

from headrace.model._core import calls, schemas, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node, copy_without, graph_slots

Origins = dict[int, tuple[Node, ...]]


def name_nodes(document: Document) -> None:
    for node in [x for x in document.nodes.values() if document.label(x) != x.name]:
        document.change(node, name=f"{node.name or node.op}#{node.id}")


def redirect(
    document: Document,
    graph: Graph,
    old: str,
    new: str,
    outputs: bool = False,
    spare: Node | None = None,
) -> None:
    """Make what reads `old` read `new`. A subgraph's outputs follow, the graph's own if asked."""
    for node in graph.consumers(old):
        if node is spare:
            continue
        if old in node.inputs:
            document.change(node, input=[new if x == old else x for x in node.inputs])
        for inner in node.subgraphs.values():
            if old in inner._free:
                if inner._defines(new):
                    rename(document, inner, new, document.fresh(new))
                redirect(document, inner, old, new, outputs=True)
    if outputs and old in graph._output_names:
        rename_ports(document, graph, "outputs", old, new)


def rename_ports(document: Document, graph: Graph, kind: str, old: str, new: str) -> None:
    infos = [copy_without(x) if x.name == old else x for x in getattr(graph, f"_{kind}")]
    for info in infos:
        if info.name == old:
            info.name = new
    document.set_ports(graph, kind, infos)


def rename(document: Document, graph: Graph, old: str, new: str) -> None:
    for id in set(graph._writers.get(old, ())):
        node = graph._nodes[id]
        document.change(node, output=[new if x == old else x for x in node.outputs])
    if entries := graph._weights.get(old):
        document.apply("weight", graph, old, None)
        document.apply(
            "weight", graph, new, tuple((x, tensors.renamed(y, new)) for x, y in entries)
        )
    if old in graph._input_names:
        rename_ports(document, graph, "inputs", old, new)
    if declared := graph._declared.get(old):
        place, info = declared[0]
        document.apply("declared", graph, old, None)
        info = types.declaration(new, types.from_proto(info.type), info)
        document.apply("declared", graph, new, ((place, info),))
    redirect(document, graph, old, new, outputs=True)
    if not graph._is_function and graph._header.quantization_annotation:
        header = copy_without(graph._header)
        _rename_annotations(header, lambda x: new if x == old else x)
        document.set_header(header, graph)
    if graph is document.graph and old in document.pinned():
        header = copy_without(document.header)
        for training in header.training_info:
            rename_in(training.algorithm, lambda x: new if x == old else x)
            for binding in (*training.initialization_binding, *training.update_binding):
                binding.key = new if binding.key == old else binding.key
        document.set_header(header)


def _rename_annotations(graph: onnx.GraphProto, new: Callable[[str], str]) -> None:
    for note in graph.quantization_annotation:
        note.tensor_name = new(note.tensor_name)
        for entry in note.quant_parameter_tensor_names:
            entry.value = new(entry.value)


def rename_in(graph: onnx.GraphProto, new: Callable[[str], str]) -> None:
    """Rename every value in a proto, its subgraphs included."""
    sparse = (x.values for x in graph.sparse_initializer)
    named: Iterable[Any] = (
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
        *sparse,
    )
    for item in named:
        item.name = new(item.name)
    _rename_annotations(graph, new)
    for node in graph.node:
        node.input[:], node.output[:] = (
            [x and new(x) for x in y] for y in (node.input, node.output)
        )
        for _, inner in graph_slots(node):
            rename_in(inner, new)


def bypass(document: Document, node: Node, sources: Iterable[str]) -> None:
    """Remove a node, and have each of its outputs be the matching value of `sources`."""
    graph = node.graph
    document.remove(node)
    for output, source in zip(node.outputs, sources, strict=False):
        if not output:
            continue
        if output in graph._output_names or (
            graph is document.graph and output in document.pinned()
        ):
            document.make(node, "Identity", [source], output)
        else:
            redirect(document, graph, output, source)
            document.apply("declared", graph, output, None)


def whole_node(node: Node) -> onnx.NodeProto:
    proto = onnx.NodeProto()
    node._write(proto)
    return proto


def splice(
    document: Document, at: Node, body: Graph, bindings: calls.Bindings | None = None
) -> list[tuple[Node, Node]]:
    """Copy a function's or a branch's nodes in place of `at`. Return (source, copy) pairs."""
    graph, prefix = at.graph, document.label(at)
    names = dict.fromkeys(body.inputs, "") | dict(zip(body.inputs, at.inputs, strict=False))
    names |= {x: x for x in body._free}
    for inner, outer in zip(body.outputs, at.outputs, strict=False):
        if outer and inner not in names and inner in body._writers:
            names[inner] = outer

    def new(name: str) -> str:
        if name not in names:
            names[name] = document.fresh(f"{prefix}/{name}")
        return names[name]

    sources = [(x, whole_node(x)) for x in body.nodes]
    labels = {x.id: document.label(x) for x in calls.all_nodes(body)}
    document.remove(at)
    for name in body._weights:
        document.add_tensor(graph, new(name), body._weight(name))
    pairs: list[tuple[Node, Node]] = []
    for source, proto in sources:
        holder = onnx.GraphProto(node=[proto])
        rename_in(holder, new)
        _adapt(
            source, holder.node[0], bindings, lambda x: document.fresh(f"{prefix}/{labels[x.id]}")
        )
        _pair(source, document.add(graph, holder.node[0], at), pairs)
    for inner, outer in zip(body.outputs, at.outputs, strict=False):
        if outer and new(inner) != outer:
            document.make(at, "Identity", [new(inner)], outer)
    return pairs


def _adapt(
    source: Node,
    proto: onnx.NodeProto,
    bindings: calls.Bindings | None,
    name: Callable[[Node], str],
) -> None:
    proto.name = name(source)
    for label, slot in graph_slots(proto):
        for inner, inner_proto in zip(source.subgraphs[label].nodes, slot.node, strict=True):
            _adapt(inner, inner_proto, bindings, name)
    if bindings is not None and calls.has_references(source):
        proto.CopyFrom(calls.bound(proto, bindings))


def _pair(source: Node, copy: Node, pairs: list[tuple[Node, Node]]) -> None:
    pairs.append((source, copy))
    for label, graph in source.subgraphs.items():
        for inner, twin in zip(graph.nodes, copy.subgraphs[label].nodes, strict=True):
            _pair(inner, twin, pairs)


def need_opsets(
    document: Document, graph: Graph, nodes: Iterable[Node], of: dict[str, int]
) -> None:
    """Import into `graph` what `nodes` need, which were written for the opsets `of`."""
    for domain, op in sorted({(x.domain, x.op) for x in nodes}):
        here, there = document.opsets(graph).get(domain), of.get(domain)
        if here is None and there is not None:
            document.set_opset(graph, domain, there)
        elif here != there and here is not None and there is not None:
            a, b = (schemas.find(domain, op, x) for x in (here, there))
            if b is not None and (a is None or a.since_version != b.since_version):
                raise ModelError(
                    f"{op} differs between opset {there}, which the template uses, and opset "
                    f"{here}, which the model uses. Convert one of them to the other's opset."
                )


def inline(document: Document, call: Node) -> list[tuple[Node, Node]]:
    body = document.functions[call._key]
    need_opsets(document, call.graph, calls.all_nodes(body), document.opsets(body))
    return splice(document, call, body, calls.bindings_of(call._proto, body))


def inline_all(document: Document, only: Callable[[Node], bool] = lambda _: True) -> Origins:
    """Return for each new node the calls that it came through, and last the node that it copies."""
    if not document.bodies:
        return {}
    calls.need_sound_nesting(document)
    origins: Origins = {}
    pending = list(calls.all_nodes(document.graph))
    while pending:
        call = document.nodes.get(pending.pop().id)
        if call is not None and call._key in document.functions and only(call):
            path = origins.pop(call.id, (call,))
            for source, copy in inline(document, call):
                origins[copy.id] = (*path, source)
                pending.append(copy)
    document.set_functions(calls.called(document, list(document.graph._nodes.values())))
    return origins


def live_nodes(document: Document, graph: Graph) -> set[int]:
    pinned = document.pinned() if graph is document.graph else ()
    return graph._ancestors((*graph.outputs, *pinned))


def unused_weights(document: Document, graph: Graph) -> list[str]:
    kept = document.pinned() if graph is document.graph else set()
    for note in () if graph._is_function else graph._header.quantization_annotation:
        kept.update(x.value for x in note.quant_parameter_tensor_names)
    return [x for x in graph._weights if x not in graph._readers and x not in kept]


def remove_dead(document: Document) -> tuple[int, int]:
    """Return how many nodes, and how many weights, no output needed."""
    nodes = weights = 0
    for graph in reversed(list(document.graphs())):  # inner graphs first, which frees outer values
        for id in graph._nodes.keys() - live_nodes(document, graph):
            nodes += not graph._nodes[id]._is("Constant")
            document.remove(graph._nodes[id])
        for name in unused_weights(document, graph):
            if name not in graph._input_names:
                document.set_weight(graph, name, None)
                weights += 1
        for name in [x for x in graph._declared if not graph._defines(x)]:
            document.apply("declared", graph, name, None)
    if document.bodies:
        document.set_functions(calls.called(document, list(document.graph._nodes.values())))
    return nodes, weights


def constant_node(name: str, tensor: onnx.TensorProto) -> onnx.NodeProto:
    return onnx.helper.make_node("Constant", [], [name], value=tensor)
