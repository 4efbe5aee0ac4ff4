"""Templates, which are ONNX's local functions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import onnx

from headrace._errors import ArgumentError
from headrace.model._core import calls, surgery, tensors
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, some
from headrace.model._core.graph import Graph, Node, copy_without, graph_slots, read_graph
from headrace.model._editing import nodes as making

DOMAIN = "local"
_MARK, _VERSION = "headrace.template", 1


def boundary(document: Document, nodes: Sequence[Node]) -> tuple[list[str], list[str]]:
    """What a selection reads from the rest of its graph, and what it gives to it."""
    graph, ids = nodes[0].graph, {x.id for x in nodes}
    if any(x.graph is not graph for x in nodes):
        raise ArgumentError("The nodes lie in different graphs. Select within one.")
    made = [x for node in nodes for x in node.outputs if x]
    inside, pinned = set(made), document.pinned()
    inputs = dict.fromkeys(x for node in nodes for x in node._reads() if x not in inside)
    outputs = [x for x in made if x in pinned or graph._readers.get(x, {}).keys() - ids]
    unread = [x for node in nodes for x in node.outputs[:1] if x and x not in graph._readers]
    return list(inputs), list(dict.fromkeys(outputs + unread))


def group(
    document: Document, chosen: Sequence[Node], name: str, ranks: Mapping[int, float]
) -> Node:
    graph = chosen[0].graph
    ids = {x.id for x in chosen}
    inputs, outputs = boundary(document, chosen)
    if between := _leaves_and_returns(graph, ids, inputs, outputs, ranks):
        raise ArgumentError(
            f"A path leaves the selection and comes back through {between!r}. "
            "Select the nodes on it too."
        )
    domain, _, short = name.rpartition(".")
    key = domain or DOMAIN, making.text(short, "A template's name"), ""
    if key in document.functions or key[0].startswith(("ai.onnx", "com.microsoft")):
        raise ArgumentError(f"The name {name!r} is taken. Choose another.")
    members = in_order(graph, chosen)
    every = [
        *members,
        *(y for x in members for z in x.subgraphs.values() for y in calls.all_nodes(z)),
    ]
    references = {
        x.ref_attr_name: x.type for node in every for x in node._proto.attribute if x.ref_attr_name
    }
    domains = {x.domain for x in every} | {""}
    proto = onnx.helper.make_function(
        key[0],
        key[1],
        inputs,
        outputs,
        [surgery.whole_node(x) for x in members],
        [onnx.helper.make_opsetid(*x) for x in document.opsets(graph).items() if x[0] in domains],
        list(references),
    )
    for node in members:
        document.remove(node)
        for output in set(node.outputs) - set(outputs):
            document.apply("declared", graph, output, None)
    document.need_ir_version(8)
    document.set_functions((*document.bodies, read_graph(proto, document.next_id)))
    for importer in (document.graph, graph):
        making.need_domain(document, importer, key[0])
    call = onnx.helper.make_node(key[1], inputs, outputs, document.fresh(short), domain=key[0])
    call.attribute.extend(
        onnx.AttributeProto(name=x, ref_attr_name=x, type=kind) for x, kind in references.items()
    )
    return document.add(graph, call, members[0])


def in_order(graph: Graph, chosen: Sequence[Node]) -> list[Node]:
    part = Graph(graph._header)
    for node in {x.id: x for x in chosen}.values():
        part._nodes[node.id] = node
        part._writers.update(dict.fromkeys(filter(None, node.outputs), (node.id,)))
    return part._sorted()[0]


def _leaves_and_returns(
    graph: Graph, ids: set[int], inputs: list[str], outputs: list[str], ranks: Mapping[int, float]
) -> str:
    """An input of the selection that comes from it. Nodes ranked after it cannot lead back."""
    last = max(ranks.get(x, math.inf) for x in ids)
    wanted, pending, seen = set(inputs), list(outputs), set(ids)
    while pending:
        if (name := pending.pop()) in wanted:
            return name
        for node in graph.consumers(name):
            if node.id not in seen and ranks.get(node.id, last) <= last:
                seen.add(node.id)
                pending += filter(None, node.outputs)
    return ""


def whole(document: Document, body: Graph) -> onnx.FunctionProto:
    proto = onnx.FunctionProto()
    body._write(proto)
    for tensor in filter(tensors.is_external, tensors.everywhere(proto)):
        document.store.load_into(tensor)
    return proto


def to_file(document: Document, body: Graph) -> onnx.ModelProto:
    """An ONNX model that calls the template once, and holds it last among its functions."""
    needed = [x for x in calls.called(document, list(body._nodes.values())) if x is not body]
    domain, name, overload = body._key
    outputs = [f"output_{i}" for i in range(len(body.outputs))]
    call = onnx.helper.make_node(name, body.inputs, outputs, name, None, domain, overload or None)
    given, made = ([onnx.ValueInfoProto(name=x) for x in y] for y in (body.inputs, outputs))
    opsets = {k: v for x in (*needed, body) for k, v in document.opsets(x).items()} | {domain: 1}
    proto = onnx.helper.make_model(
        onnx.helper.make_graph([call], name, given, made),
        functions=[whole(document, x) for x in (*needed, body)],
        opset_imports=[onnx.helper.make_opsetid(*x) for x in opsets.items()],
        ir_version=max(document.header.ir_version, 8),
        producer_name="headrace",
    )
    proto.metadata_props.add(key=_MARK, value=str(_VERSION))
    return proto


def from_file(source: Document, name: str | None) -> list[onnx.FunctionProto]:
    """The chosen function, last, after those that it calls."""
    marks = [x.value for x in source.header.metadata_props if x.key == _MARK]
    if marks and marks[0] != str(_VERSION):
        raise ModelError(f"{source.title} is a template of version {marks[0]}. Upgrade headrace.")
    known = {x.name: x for x in source.bodies}
    if name is None and source.bodies and (marks or len(known) == 1):
        name = source.bodies[-1].name
    if name not in known:
        held = f"It has {some(known)}: give one as `name`." if known else "It has none."
        raise ArgumentError(f"Which template of {source.title} is meant? {held}")
    calls.need_sound_nesting(source)
    body = known[name]
    return [whole(source, x) for x in (*calls.called(source, list(body._nodes.values())), body)]


def adopt(
    document: Document,
    functions: Sequence[onnx.FunctionProto],
    callers: Sequence[onnx.NodeProto] = (),
) -> Graph:
    """Add functions. One whose name is taken by another is renamed, in `callers` too."""
    protos = [copy_without(x) for x in functions]

    def differs(proto: onnx.FunctionProto) -> bool:
        own = document.functions.get((proto.domain, proto.name, proto.overload))
        return own is not None and whole(document, own) != proto

    while (clash := next(filter(differs, protos), None)) is not None:
        old = clash.domain, clash.name
        taken = {x.name for x in protos} | {x[1] for x in document.functions}
        new = next(f"{old[1]}_{i}" for i in range(2, 10**6) if f"{old[1]}_{i}" not in taken)
        for proto in protos:
            proto.name = new if (proto.domain, proto.name) == old else proto.name
            _rename_calls(proto.node, old, new)
        _rename_calls(callers, old, new)
    document.need_ir_version(10 if any(x.overload for x in protos) else 8)
    for proto in protos:
        key = proto.domain, proto.name, proto.overload
        if key not in document.functions:
            body = read_graph(proto, document.next_id)
            document.set_functions((*document.bodies, body))
            opsets = document.opsets(body)
            surgery.need_opsets(document, document.graph, calls.all_nodes(body), opsets)
            for domain, version in document.opsets().items():
                if opsets.get(domain, version) != version:  # its operators are the same in both
                    document.set_opset(body, domain, version)
            making.need_domain(document, document.graph, proto.domain)
    return document.functions[key]


def _rename_calls(nodes: Sequence[onnx.NodeProto], old: tuple[str, str], new: str) -> None:
    for node in nodes:
        if (node.domain, node.op_type) == old:
            node.op_type = new
        for _, graph in graph_slots(node):
            _rename_calls(graph.node, old, new)
