"""The operators that can be added, and their documentation."""

from __future__ import annotations

import inspect
from typing import Any

import onnx

from headrace.model._core import schemas, types
from headrace.model._core.document import Document
from headrace.model._core.graph import FunctionKey, Graph, function_name
from headrace.model._editing import nodes
from headrace.model._editing.model import Model
from headrace.model._viewing import forms

Data = dict[str, Any]
# ONNX Runtime makes these for itself, while it optimises.
_INTERNAL = "com.microsoft.nchwc", "com.ms.internal.nhwc"


def schema_of(document: Document, graph: Graph, key: FunctionKey) -> Any:
    """As in the graph's opset, or for an operator that is newer than that, as it began."""
    domain, op, _ = key
    version = document.opsets(graph).get(domain) or nodes.usual_version(document, domain)
    first = schemas.first_version(domain, op)
    return schemas.find(domain, op, version) or (first and schemas.find(domain, op, first))


def catalogue(model: Model) -> list[Data]:
    document, rows = model._document, []
    for domain, op in schemas.every_operator():
        schema = schema_of(document, document.graph, (domain, op, ""))
        if schema and not schema.deprecated and domain not in _INTERNAL:
            summary = " ".join((schema.doc or "").split()).partition(". ")[0][:160]
            newer = not domain and schema.since_version > document.opset()
            row = {"op": function_name((domain, op, "")), "summary": summary}
            rows.append(row | ({"needs": schema.since_version} if newer else {}))
    return rows


def describe(model: Model, op: str, scope: str = "") -> Data:
    """An operator or a template. One that is unknown has no ports."""
    document = model._document
    key = nodes.operator_key(document, op)
    if body := document.functions.get(key):
        return _template(body)
    schema = schema_of(document, model._graph(scope), key)
    if not schema:
        return {"op": op, "doc": "", "inputs": [], "outputs": [], "attributes": []}

    def port(formal: Any) -> Data:
        allowed = (
            x.replace("tensor(", "").replace(")", "", 1) for x in schemas.allowed(schema, formal)
        )
        return {
            "name": formal.name,
            "option": formal.option.name.lower(),
            "doc": formal.description,
            "types": ", ".join(allowed),
        }

    def attribute(formal: Any) -> Data:
        default, is_type = formal.default_value, formal.name in nodes.DTYPE_ATTRIBUTES
        return {
            "name": formal.name,
            "kind": formal.type.name.lower(),
            "required": formal.required,
            "default": forms.brief(default) if default.type else "",
            "doc": formal.description,
            "choices": list(types.CODES) if is_type else [],
        }

    return {
        "op": op,
        "since": schema.since_version,
        "doc": inspect.cleandoc(schema.doc or ""),
        "inputs": list(map(port, schema.inputs)),
        "outputs": list(map(port, schema.outputs)),
        "attributes": list(map(attribute, schema.attributes.values())),
    }


def _template(body: Graph) -> Data:
    def port(name: str) -> Data:
        return {"name": name, "option": "single", "doc": "", "types": ""}

    header = body._header
    given = [*(onnx.AttributeProto(name=x) for x in header.attribute), *header.attribute_proto]
    rest = {"kind": "", "required": False, "doc": "", "choices": []}
    return {
        "op": body.name,
        "template": True,
        "doc": str(header.doc_string),
        "inputs": list(map(port, body.inputs)),
        "outputs": list(map(port, body.outputs)),
        "attributes": [{"name": x.name, "default": forms.brief(x), **rest} for x in given],
    }
