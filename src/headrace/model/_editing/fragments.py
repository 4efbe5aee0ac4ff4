"""Copy and paste. A fragment is a model with no inputs or outputs."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import onnx

from headrace.model._core import calls, surgery, tensors
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node, copy_without, plain_domain, read_graph
from headrace.model._editing import templates


def copy(document: Document, chosen: Sequence[Node]) -> onnx.ModelProto:
    graph, part = chosen[0].graph, onnx.GraphProto(name="fragment")
    for name in templates.boundary(document, chosen)[0]:
        if (tensor := document.constant(graph, name)) is not None:
            dense = isinstance(tensor, onnx.TensorProto)
            held: Any = part.initializer if dense else part.sparse_initializer
            held.add().CopyFrom(tensors.renamed(tensor, name))
    part.node.extend(map(surgery.whole_node, templates.in_order(graph, chosen)))
    for tensor in filter(tensors.is_external, tensors.everywhere(part)):
        document.store.load_into(tensor)
    return onnx.helper.make_model(
        part,
        functions=[templates.whole(document, x) for x in calls.called(document, list(chosen))],
        opset_imports=[onnx.helper.make_opsetid(*x) for x in document.opsets(graph).items()],
    )


def paste(document: Document, graph: Graph, fragment: onnx.ModelProto) -> list[Node]:
    part = copy_without(fragment.graph)
    if fragment.functions:
        templates.adopt(document, fragment.functions, part.node)
    read = read_graph(part, itertools.count().__next__)
    opsets = {plain_domain(x.domain): x.version for x in fragment.opset_import}
    surgery.need_opsets(document, graph, calls.all_nodes(read), opsets)
    fresh = functools.cache(document.fresh)
    surgery.rename_in(part, lambda name: name if name in read._free else fresh(name))
    for tensor in (*part.initializer, *part.sparse_initializer):
        document.need_ir_version(4)
        document.add_tensor(graph, tensors.name_of(tensor), tensor)
    for node in part.node:
        node.name = document.fresh(node.name or node.op_type)
    return [document.add(graph, x) for x in part.node]
