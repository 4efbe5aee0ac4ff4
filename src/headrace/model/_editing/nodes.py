"""Makes nodes and attributes from users' values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from headrace._errors import ArgumentError
from headrace.model._core import schemas, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.graph import FunctionKey, Graph, function_name, plain_domain

DTYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type", "output_datatype")


def text(value: Any, what: str, may_be_empty: bool = False) -> str:
    if not isinstance(value, str) or not (value or may_be_empty):
        raise ArgumentError(f"{what} must be a name, not {value!r}.")
    if any("\ud800" <= x <= "\udfff" for x in value):
        raise ArgumentError(f"{what} must be text, which {value!r} is not.")
    return str.__str__(value)


def names(values: Iterable[Any] | str, what: str) -> list[str]:
    listed = [values] if isinstance(values, str) else values
    return [text("" if x is None else x, f"Each of the {what}", True) for x in listed]


def operator_key(document: Document, op: str) -> FunctionKey:
    """From `Relu`, `com.microsoft.Gelu`, or the name of a function."""
    for key in document.functions:
        if function_name(key) == op:
            return key
    domain, _, name = text(op, "The operator").rpartition(".")
    return plain_domain(domain), name, ""


def usual_version(document: Document, domain: str) -> int:
    """The model's opset for a domain, or the one that it would import."""
    if domain in (opsets := document.opsets()):
        return opsets[domain]
    return {"ai.onnx.ml": 3}.get(domain, 1) if domain else schemas.newest_of_runtime()


def need_domain(document: Document, graph: Graph, domain: str) -> None:
    if domain not in document.opsets(graph):
        document.set_opset(graph, domain, usual_version(document, domain))


def attribute(document: Document, graph: Graph, key: FunctionKey, name: str, value: Any) -> Any:
    name = text(name, "An attribute")
    if isinstance(value, onnx.AttributeProto):
        made = onnx.AttributeProto()
        made.CopyFrom(value)
        made.name = name
        return made
    schema = schemas.find(key[0], key[1], document.opsets(graph).get(key[0], 1))
    formal = schema.attributes.get(name) if schema else None
    kind = formal.type.value if formal else None
    kinds = onnx.AttributeProto
    try:
        if kind == kinds.INT and name in DTYPE_ATTRIBUTES and isinstance(value, str):
            value = types.CODES[types.dtype_name(value)]
        elif kind == kinds.TENSOR and not isinstance(value, onnx.TensorProto):
            value = tensors.from_array(value)
        elif isinstance(value, np.ndarray | np.generic):
            plain = kind is not None or value.ndim == 0
            value = value.tolist() if plain else tensors.from_array(value)
        if kind == kinds.FLOAT and isinstance(value, int):
            value = float(value)
        if kind == kinds.INTS and any(isinstance(x, float) for x in value):
            raise TypeError("not whole numbers")
        return onnx.helper.make_attribute(name, value, attr_type=kind)
    except (TypeError, ValueError) as error:
        wanted = f"it takes {formal.type.name.lower()}" if formal else error
        raise ArgumentError(
            f"The attribute {name!r} of {key[1]} cannot be {str(value)[:80]}: {wanted}."
        ) from None


def build(
    document: Document,
    graph: Graph,
    op: str,
    inputs: Sequence[str],
    outputs: Sequence[str] | int | None,
    name: str | None,
    attributes: Mapping[str, Any],
) -> onnx.NodeProto:
    key = domain, kind, overload = operator_key(document, op)
    need_domain(document, graph, domain)
    proto = onnx.NodeProto(op_type=kind, input=inputs)
    proto.name = document.fresh(kind) if name is None else text(name, "A node's name", True)
    if domain:
        proto.domain = domain
    if overload:
        proto.overload = overload
    if outputs is None:
        schema = schemas.find(domain, kind, document.opsets(graph)[domain])
        body = document.functions.get(key)
        outputs = len(body.outputs) if body else max(schema.min_output, 1) if schema else 1
    if isinstance(outputs, int):
        outputs = [document.fresh(f"{proto.name or kind}_output") for _ in range(outputs)]
    for output in filter(None, outputs):
        if graph._home(output):
            raise ArgumentError(f"There already is a value {output!r}. Choose another name.")
    proto.output.extend(outputs)
    proto.attribute.extend(
        attribute(document, graph, key, *item) for item in attributes.items() if item[1] is not None
    )
    return proto
