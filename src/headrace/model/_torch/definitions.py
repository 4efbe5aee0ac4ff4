"""Replaces standard operators by the functions that ONNX defines them with."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from headrace.model._core import schemas, surgery, types
from headrace.model._core.document import Document
from headrace.model._core.graph import Node, read_graph
from headrace.model._core.inference import Inference


def expand(document: Document, nodes: Sequence[Node]) -> bool:
    """Either all of them, or none."""
    inference = Inference(document)
    found = [(x, _definition(document, inference, x)) for x in nodes]
    if not all(x for _, x in found):
        return False
    for node, (function, defaults) in ((x, y) for x, y in found if y):
        bindings = {x.name: x for x in (*defaults, *node._proto.attribute)}
        surgery.splice(
            document, document.nodes[node.id], read_graph(function, document.next_id), bindings
        )
    return True


def _definition(
    document: Document, inference: Inference, node: Node
) -> tuple[onnx.FunctionProto, list[onnx.AttributeProto]] | None:
    opset = document.opset()
    schema = None if node.domain or node.subgraphs else schemas.standard("", node.op, opset)
    if schema is None:
        return None
    data = b""
    if fixed := [x for x in schema.function_opset_versions if x <= opset]:
        data = schema.get_function_with_opset_version(max(fixed))
    elif varying := [x for x in schema.context_dependent_function_opset_versions if x <= opset]:
        kinds = (inference.type(node.graph, x) if x else None for x in node.inputs)
        given = [types.to_proto(x).SerializeToString() if x else b"" for x in kinds]
        data = schema.get_context_dependent_function_with_opset_version(
            max(varying), node._proto.SerializeToString(), given
        )
    function = onnx.FunctionProto.FromString(data)
    written_for = next((x.version for x in function.opset_import if not x.domain), opset)
    for inner in function.node:  # each must mean what it meant there
        old, new = (schemas.standard("", inner.op_type, x) for x in (written_for, opset))
        if old is None or new is None or len(old.inputs) != len(new.inputs):
            return None
    defaults = [x.default_value for x in schema.attributes.values() if x.default_value.type]
    return (function, defaults) if function.node else None
