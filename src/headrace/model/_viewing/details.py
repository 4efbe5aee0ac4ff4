"""What panels show of a model, a node and a weight, and where reports' names lie."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from headrace._errors import ArgumentError
from headrace.model._checking.verb import check
from headrace.model._core import surgery, tensors
from headrace.model._core.graph import Node
from headrace.model._editing.model import Model
from headrace.model._info import info
from headrace.model._tensorrt import reading
from headrace.model._viewing import forms

Data = dict[str, Any]
_MOST_PROBLEMS = 2000


def summary(model: Model) -> Data:
    """`info`, and the problems with the ids of their nodes."""
    found = check(model)
    # That an engine's layers are no operators of ONNX is nothing to mend.
    warnings = [] if reading.DOMAIN in model.opsets else found.warnings
    listed = [*found.errors, *warnings][:_MOST_PROBLEMS]
    header = model._document.header
    return {
        "info": info(model).to_dict() | {"doc": str(header.doc_string)},
        "errors": len(found.errors),
        "warnings": len(warnings),
        "problems": [
            x.to_dict() | {"id": model.node(x.node).id if x.node else None} for x in listed
        ],
    }


def node_details(model: Model, id: int) -> Data:
    node, attributes = model.node(id), {}
    for attribute in node._proto.attribute:
        if not attribute.HasField("g") and not attribute.graphs:
            text, whole = forms.attribute_text(attribute, model._document.store)
            attributes[attribute.name] = {"text": text, "editable": whole}
    return {"doc": str(node._proto.doc_string), "attributes": attributes}


def weight_text(model: Model, name: str, scope: str) -> str | None:
    """None for one that is too large to type."""
    tensor = model._document.stored(model._graph(scope), name)
    if tensor is None or (tensors.type_of(tensor).size or 0) > forms.MOST_TYPED:
        return None
    return forms.array_text(model.weight(name, graph=scope))


def places(model: Model, labels: Iterable[str]) -> dict[str, list[tuple[str, int]]]:
    """For each node of a run that is still there: the calls and loops around it, and then itself.

    Each is a scope and an id. A node in a template has a name for every call, as in `CALL/NAME`.
    """
    document, inlined = model._document, {}
    if document.bodies and not model._inference.nesting_fault:
        ready = document.copy()
        surgery.name_nodes(ready)
        origins = surgery.inline_all(ready)
        inlined = {ready.nodes[x].name: y for x, y in origins.items() if x in ready.nodes}

    def around(node: Node) -> list[tuple[str, int]]:
        owner = node.graph.owner
        return [*(around(owner) if owner else ()), (document.scope(node.graph), node.id)]

    found = {}
    for label in labels:
        try:
            path = [document.nodes[x.id] for x in inlined.get(label) or [model.node(label)]]
        except (ArgumentError, KeyError):
            continue
        found[label] = [y for x in path for y in around(x)]
    return found
