"""Moves out of a Loop or a Scan what is the same in every iteration."""

from __future__ import annotations

from headrace.model._core import schemas, surgery
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node
from headrace.model._core.inference import Inference

# These fail on some values, from which a loop that does not run would have shielded them.
_MAY_FAIL = (
    *("Gather", "Scatter", "Reshape", "Squeeze", "Expand", "Div", "Mod", "Sequence", "Optional"),
    *(
        "TopK",
        "Range",
        "ConstantOfShape",
        "Tile",
        "Split",
        "Arg",
        "OneHot",
        "Pad",
        "If",
        "Loop",
        "Scan",
    ),
)


def run(document: Document, graph: Graph, inference: Inference) -> int:
    loops = [x for x in graph.nodes if x._is("Loop", "Scan") and "body" in x.subgraphs]
    return sum(_hoist(document, graph._nodes[x.id], inference) for x in loops)


def _surely_runs(loop: Node, inference: Inference) -> bool:
    facts = [inference.fact(loop.graph, x) if x else None for x in loop.inputs]
    if loop.op == "Scan":
        axis, shape = (loop._get("scan_input_axes") or [0])[-1], facts[-1] and facts[-1].shape
        size = shape[axis] if shape and -len(shape) <= axis < len(shape) else None
        return isinstance(size, int) and size > 0
    return all(x is None or (x.is_constant and x.elements and x.elements[0] > 0) for x in facts[:2])


def _unchanged(loop: Node, body: Graph) -> dict[str, str]:
    """The carried values that the body passes straight on, with their outer names."""
    if loop.op == "Loop":
        carried = zip(loop.inputs[2:], body.inputs[2:], body.outputs[1:], strict=False)
    else:
        states = loop.inputs[: len(loop.inputs) - loop._get("num_scan_inputs", len(loop.inputs))]
        carried = zip(states, body.inputs, body.outputs, strict=False)
    found = {}
    for outer, given, returned in carried:
        copy = body.producer(returned)
        if outer and given in (returned, copy and copy._is("Identity") and copy._input(0)):
            found[given] = outer
    return found


def _hoist(document: Document, loop: Node, inference: Inference) -> int:
    graph, body, count = loop.graph, loop.subgraphs["body"], 0
    if loop.op == "Scan" and document.opset(graph) < 9:
        return 0
    runs, unchanged = _surely_runs(loop, inference), _unchanged(loop, body)

    def is_fixed(name: str) -> bool:
        return (
            name in unchanged
            or not body._defines(name)
            or document.constant(body, name) is not None
        )

    def move(node: Node) -> None:
        for name in [x for x in node.outputs if x]:
            fresh = document.fresh(f"{name}_once")
            surgery.rename(document, body, name, fresh)
            if fresh in body._output_names:  # a body must make its own outputs
                surgery.rename_ports(document, body, "outputs", fresh, name)
                document.make(node, "Identity", [fresh], name)
        node = body._nodes[node.id]
        proto = surgery.whole_node(node)
        proto.input[:] = [unchanged.get(x, x) for x in node.inputs]
        if node.name and len(document.named[node.name]) > 1:
            proto.name = document.fresh(node.name)
        document.remove(node)
        document.add(graph, proto, loop)

    for node in body.nodes:
        node = body._nodes[node.id]
        if node._is("Constant", "Identity") or not all(map(is_fixed, node._reads())):
            continue
        captures = any(x in unchanged for inner in node.subgraphs.values() for x in inner._free)
        if captures or not schemas.is_pure(node) or (not runs and node.op.startswith(_MAY_FAIL)):
            continue
        if any(body._defines(unchanged[x]) for x in node.inputs if x in unchanged):
            continue
        for name in dict.fromkeys(node._reads()):
            if source := body.producer(name):
                move(source)
            elif name in body._weights:
                tensor, fresh = body._weight(name), document.fresh(f"{name}_once")
                surgery.rename(document, body, name, fresh)
                document.add_tensor(graph, fresh, tensor)
                if fresh not in body._output_names:
                    document.set_weight(body, fresh, None)
        move(body._nodes[node.id])
        count += 1
    return count
