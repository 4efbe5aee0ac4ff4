"""Converts between opsets node by node, since ONNX's converter drops much of a whole model."""

from __future__ import annotations

from typing import Any

import onnx
import onnx.version_converter

from headrace.model._core import calls, rules, schemas, surgery, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Node, copy_without
from headrace.model._core.inference import Inference
from headrace.model._core.symbols import Fact


def convert(document: Document, target: int) -> int:
    """Return how many nodes were rewritten."""

    def differs(node: Node) -> bool:
        old, new = (schemas.standard("", node.op, x) for x in (document.opset(node.graph), target))
        return (
            not node.domain
            and old is not None
            and (new is None or new.since_version != old.since_version)
        )

    # A translation may depend on types and attributes, which in a function depend on the call.
    def is_rewritten(call: Node) -> bool:
        bodies = calls.called(document, [call])
        nodes = (x for body in bodies for x in calls.all_nodes(body))
        return any(differs(x) and not _same_form(x, document.opset(x.graph), target) for x in nodes)

    surgery.inline_all(document, is_rewritten)
    document.need_ir_version(max(schemas.ir_version_for(target), 4))
    inference = Inference(document)
    work = [
        (x, {y: inference.fact(x.graph, y) for y in (*x.inputs, *x.outputs) if y})
        for x in list(document.nodes.values())
        if differs(x)
    ]
    refused, changed = dict[str, str](), 0
    for node, facts in work:
        try:
            changed += _translate(document, node, facts, target)
        except ModelError as error:
            refused.setdefault(node.op, f"{node.op} at {document.label(node)!r}: {error}")
    if refused:
        raise ModelError(
            f"{document.title} cannot be converted to opset {target}. Choose another opset, "
            "or replace these:\n" + "\n".join(refused.values())
        )
    for root in (document.graph, *document.bodies):
        if "" in document.opsets(root):
            document.set_opset(root, "", target)
    return changed


def _form(schema: Any) -> Any:
    attributes = {
        name: (x.type, x.required, x.default_value.SerializeToString())
        for name, x in schema.attributes.items()
        if name != "consumed_inputs"  # a hint of the first opsets
    }
    return attributes, schema.min_input, len(schema.inputs), len(schema.outputs), schema.deprecated


def _same_form(node: Node, source: int, target: int) -> bool:
    old, new = (schemas.standard("", node.op, x) for x in (source, target))
    # The scale and bias of GroupNormalization changed their meaning alone.
    return new is not None and _form(old) == _form(new) and node.op != "GroupNormalization"


def _translate(document: Document, node: Node, facts: dict[str, Fact], target: int) -> bool:
    source = document.opset(node.graph)
    if schemas.standard("", node.op, target) is None:
        raise ModelError(f"it exists from opset {schemas.first_version('', node.op)}.")
    if node.subgraphs:
        if node.op == "Scan" and (source < 9) != (target < 9):
            raise ModelError("opset 8's Scan has a batch axis, and later ones have none.")
        return False
    old = node._proto
    if source < 6:
        node, source = _from_first_opsets(document, node, source)
    inputs = [facts.get(x, Fact()) for x in node.inputs]
    if node._is("Constant") or _same_form(node, source, target):
        _need_valid(node, inputs, document.opsets(node.graph) | {"": target})
        return node._proto is not old
    graph = onnx.GraphProto(name="one", node=[node._proto])
    for name in dict.fromkeys(filter(None, node.inputs)):
        tensor = document.constant(node.graph, name)
        if tensor is not None and tensors.stored_bytes(tensor) <= tensors.SMALL:
            graph.initializer.append(tensors.from_array(document.store.array(tensor), name))
        else:
            graph.input.append(types.declaration(name, facts[name].type or types.Type("float32")))
    graph.output.extend(types.declaration(x, facts[x].type) for x in node.outputs if x)
    imports = [onnx.helper.make_opsetid("", source)]
    try:
        model = onnx.helper.make_model(graph, opset_imports=imports)
        made = onnx.version_converter.convert_version(model, target).graph
    except (
        RuntimeError,
        ValueError,
        IndexError,
        onnx.version_converter.ConvertError,
        onnx.shape_inference.InferenceError,
    ) as error:
        if _uses_nothing_new(node, source, target):
            _need_valid(node, inputs, document.opsets(node.graph) | {"": target})
            return node._proto is not old
        cause = str(error).rpartition("failed: ")[2].strip().rstrip(".")
        raise ModelError(f"ONNX's converter says: {cause}.") from None
    return _put_back(document, node, made, set(facts))


def _from_first_opsets(document: Document, node: Node, source: int) -> tuple[Node, int]:
    """The steps for which ONNX's converter has no rule."""
    attributes = [copy_without(x) for x in node._proto.attribute if x.name != "consumed_inputs"]
    for attribute in attributes:
        if node.op == "Cast" and attribute.name == "to" and attribute.s:
            code = dict(onnx.TensorProto.DataType.items()).get(node._get("to").upper(), 0)
            attribute.CopyFrom(onnx.helper.make_attribute("to", code))
        if node.op == "Pad" and attribute.name == "paddings":
            attribute.name = "pads"
    if attributes != list(node._proto.attribute):
        node = document.change(node, attribute=attributes)
    return node, 6 if node.op in ("Cast", "Pad") or _same_form(node, source, 6) else source


def _uses_nothing_new(node: Node, source: int, target: int) -> bool:
    """Whether the two versions differ only in optional parts, which this node leaves out."""
    old, new = (schemas.standard("", node.op, x) for x in (source, target))
    before, after = _form(old)[0], _form(new)[0]
    given = {x.name for x in node._proto.attribute}
    shared = zip(old.inputs[: len(node.inputs)], new.inputs, strict=False)
    return (
        node.op not in ("GroupNormalization", "Softmax", "LogSoftmax", "Hardmax", "RoiAlign", "DFT")
        and all(before[x] == after[x] for x in before.keys() & after.keys())
        and given <= after.keys()
        and new.min_input <= len(node.inputs) <= new.max_input
        and all(x.name == y.name for x, y in shared)
    )


def _need_valid(node: Node, inputs: list[Fact], opsets: dict[str, int]) -> None:
    if not calls.has_references(node) and (fault := rules.judge(node, inputs, opsets).fault):
        raise ModelError(fault)


def _put_back(document: Document, node: Node, made: onnx.GraphProto, known: set[str]) -> bool:
    names: dict[str, str] = {}

    def new(name: str) -> str:
        if name not in known and name not in names:
            names[name] = document.fresh(f"{node.outputs[0]}_{len(names)}")
        return names.get(name, name)

    surgery.rename_in(made, new)
    for tensor in made.initializer:
        if tensor.name not in known:
            document.add_constant(node.graph, tensor.name, document.store.array(tensor))
    own = next((x for x in made.node if x.op_type == node.op), made.node[-1])
    for proto in made.node:
        if proto is not own:
            proto.name = document.fresh(f"{document.label(node)}_{proto.op_type}")
            document.add(node.graph, copy_without(proto), node)
    fields = {x: getattr(own, x) for x in ("op_type", "input", "output", "attribute")}
    return document.change(node, None, **fields)._proto != node._proto
