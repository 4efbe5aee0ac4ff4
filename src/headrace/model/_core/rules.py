"""The types of one node's outputs, or what is wrong with it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from headrace.model._core import schemas, symbols, tensors, types
from headrace.model._core.graph import Node, copy_without
from headrace.model._core.symbols import UNKNOWN, Fact
from headrace.model._core.types import Type


class Verdict(NamedTuple):
    outputs: tuple[Fact, ...] = ()
    fault: str = ""
    kind: str = ""  # "operator" where the node breaks its schema, else "types"


def judge(node: Node, inputs: Sequence[Fact], opsets: dict[str, int]) -> Verdict:
    """Subgraphs in the node's proto are stubs, with typed outputs and no nodes."""
    version = opsets.get(node.domain)
    schema = None if version is None else schemas.find(node.domain, node.op, version)
    if schema is None or version is None:
        return Verdict()
    proto = _numbered(node)
    imports = {**opsets, node.domain: version}
    is_standard = schemas.standard(node.domain, node.op, version) is not None
    fault = _schema_fault(proto, schema) if is_standard else _contrib_fault(proto, schema)
    if fault:
        return Verdict((), fault, "operator")
    given = {x: y for x, y in zip(proto.input, inputs, strict=True) if x}
    if not all(x.type and _is_whole(x.type) for x in given.values()):
        return Verdict(_by_constraints(node, schema, inputs))
    if not is_standard:
        return _contrib(node, proto, schema, inputs, imports)
    try:
        found = onnx.shape_inference.infer_node_outputs(
            schema,
            proto,
            {x: types.to_proto(y.type) for x, y in given.items() if y.type},
            {x: tensors.from_array(as_array(y)) for x, y in given.items() if y.is_constant},
            opset_imports=[onnx.helper.make_opsetid(*x) for x in imports.items() if x[1] < 2**31],
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, *_NATIVE) as error:
        return Verdict((), _tidy(error), "types")
    guesses = _by_constraints(node, schema, inputs)
    outputs = [
        Fact(types.merged(types.from_proto(found[x]) if x in found else None, guess.type))
        for x, guess in zip(proto.output, guesses, strict=True)
    ]
    if not node.domain and inputs and outputs and outputs[0].type:
        outputs[0] = symbols.refine(node, inputs, outputs[0].type)
    return Verdict(tuple(outputs), *_reshape_fault(node, inputs, outputs))


_NATIVE = RuntimeError, ValueError, IndexError, OverflowError, MemoryError


def as_array(fact: Fact) -> Any:
    assert fact.dtype and fact.shape is not None
    return np.array(fact.elements, types.DTYPES[fact.dtype]).reshape(fact.shape)


def _is_whole(type_: Type) -> bool:
    if type_.kind in ("tensor", "sparse"):
        return type_.dtype is not None
    return type_.element is not None and _is_whole(type_.element)


def _numbered(node: Node) -> onnx.NodeProto:
    """Without names, a verdict holds for every node that is like this one."""
    proto: onnx.NodeProto = copy_without(node._proto, "input", "output", "name", "domain")
    proto.domain = node.domain
    proto.input.extend(x and f"input {i}" for i, x in enumerate(node.inputs))
    proto.output.extend(x and f"output {i}" for i, x in enumerate(node.outputs))
    for attribute in proto.attribute:
        if attribute.type == attribute.UNDEFINED:
            with contextlib.suppress(TypeError, ValueError):
                attribute.CopyFrom(
                    onnx.helper.make_attribute(attribute.name, node._get(attribute.name))
                )
    return proto


def _tidy(error: BaseException) -> str:
    text = re.sub(r"\[\w+Error\] |\(op_type:[^)]*\):? ?|Node\(\) ", "", str(error))
    text = " ".join(text.partition("==> Context")[0].split()).rstrip(".")
    return text[:1].upper() + text[1:] + "."


def _schema_fault(proto: onnx.NodeProto, schema: Any) -> str:
    if schema.deprecated:
        return f"{schema.name} was withdrawn in opset {schema.since_version}."
    unknown = [x.name for x in proto.attribute if x.name not in schema.attributes]
    if unknown := [x for x in unknown if not x.startswith("__")]:
        known = ", ".join(sorted(schema.attributes)) or "none"
        return f"{schema.name} has no attribute {unknown[0]!r}. It has: {known}."
    return _contrib_fault(proto, schema)


def _contrib_fault(proto: onnx.NodeProto, schema: Any) -> str:
    """Some contrib operators take attributes that their schemas do not list."""
    for side, names in (("input", proto.input), ("output", proto.output)):
        formals = getattr(schema, f"{side}s")
        least, most = getattr(schema, f"min_{side}"), getattr(schema, f"max_{side}")
        if not least <= len(names) <= most:
            span = f"{least} to {most}" if most < 2**30 else f"{least} or more"
            span = str(least) if least == most else span
            return f"{schema.name} takes {span} {side}{'s' * (span != '1')}, not {len(names)}."
        for name, formal in zip(names, formals, strict=False):
            if not name and formal.option.name == "Single":
                return f"The {side} {formal.name} of {schema.name} is required."
    given = {x.name: x for x in proto.attribute}
    if len(given) < len(proto.attribute):
        return "An attribute is given twice."
    for name, formal in schema.attributes.items():
        if name not in given and formal.required:
            return f"{schema.name} needs the attribute {name!r}."
        if name in given and given[name].type != formal.type.value:
            wrong = onnx.AttributeProto.AttributeType.Name(given[name].type).lower()
            return (
                f"The attribute {name!r} must be of type {formal.type.name.lower()}, not {wrong}."
            )
    return ""


def _reshape_fault(node: Node, inputs: Sequence[Fact], outputs: Sequence[Fact]) -> tuple[str, str]:
    if node._is("Reshape") and (before := inputs[0].type) and (after := outputs[0].type):
        sizes = {before.size, after.size}
        if None not in sizes and len(sizes) > 1:
            return f"{before} cannot be reshaped to {after}.", "types"
    return "", ""


def _by_constraints(node: Node, schema: Any, inputs: Sequence[Fact]) -> tuple[Fact, ...]:
    """The element types that the schema alone settles."""
    formals, bound = schema.inputs, {}
    for i, fact in enumerate(inputs):
        if fact.dtype and (formal := schemas.formal_at(formals, i)).is_homogeneous:
            bound[formal.type_str] = fact.dtype
    facts, formals = [], schema.outputs
    for i in range(len(node.outputs)):
        formal = schemas.formal_at(formals, i)
        choices = schemas.allowed(schema, formal)
        dtype = _DTYPES.get(choices[0]) if len(choices) == 1 else bound.get(formal.type_str)
        if node._is("Cast"):
            dtype = types.NAMES.get(node._get("to"))
        facts.append(Fact(Type(dtype)) if dtype else UNKNOWN)
    return tuple(facts)


_DTYPES = {types.schema_name(x): x for x in types.CODES}


def _contrib(
    node: Node, proto: onnx.NodeProto, schema: Any, inputs: Sequence[Fact], opsets: dict[str, int]
) -> Verdict:
    formals = schema.inputs
    for i, fact in enumerate(inputs):
        formal = schemas.formal_at(formals, i)
        if fact.dtype and types.schema_name(fact.dtype) not in schemas.allowed(schema, formal):
            return Verdict((), f"The input {formal.name} cannot be {fact.dtype}.", "types")
    guesses = _by_constraints(node, schema, inputs)
    # ONNX Runtime does not expose its rules for shapes. This library has them, and may lag behind.
    import onnx_ir
    import onnx_shape_inference as library

    library.registry.collect()
    rule = library.registry.get(node.domain, node.op, version=opsets[node.domain])
    if rule is None or node.subgraphs:
        return Verdict(guesses)
    try:
        twin = onnx_ir.serde.deserialize_node(copy_without(proto, "input"))
        values = [
            onnx_ir.serde.deserialize_value_info_proto(types.declaration(x, y.type), None)
            if x
            else None
            for x, y in zip(proto.input, inputs, strict=True)
        ]
        attributes = list(twin.attributes.values())
        twin = onnx_ir.Node(node.domain, node.op, values, attributes, num_outputs=len(guesses))
        rule(library.ShapeInferenceContext(opset_imports=opsets), twin)
    except Exception:
        return Verdict(guesses)
    known = {x for fact in inputs for x in fact.shape or ()}
    outputs = []
    for value, guess in zip(twin.outputs, guesses, strict=True):
        sizes = (x if isinstance(x, int) else x.value for x in value.shape or ())
        shape = tuple(x if isinstance(x, int) or x in known else None for x in sizes)
        dtype = guess.dtype or types.NAMES.get(int(value.dtype or 0))
        outputs.append(
            Fact(Type(dtype, None if value.shape is None else shape)) if dtype else guess
        )
    return Verdict(tuple(outputs))
