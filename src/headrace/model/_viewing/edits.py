"""A page's requests, which are JSON, as edits. The same request always gives the same model."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

from headrace._errors import ArgumentError
from headrace.model._core import files
from headrace.model._core.errors import no_such
from headrace.model._core.graph import Node
from headrace.model._editing import nodes as making
from headrace.model._editing.model import Model
from headrace.model._running.inputs import read_arrays
from headrace.model._viewing import forms, operators

_AS_THEY_ARE = (
    *("add_input", "add_output", "connect", "group", "inline", "remove_input", "remove_output"),
    *("remove_template", "remove_weight", "rename_node", "rename_value", "replace_node"),
    *("set_metadata", "set_opset", "set_outputs", "set_type"),
)


def apply(model: Model, edits: list[dict[str, Any]], folder: Path) -> list[int]:
    """As one step. Each has a `do`, and maybe a `file` in `folder`. Returns the nodes they made."""
    made: list[Node] = []
    with model.transaction():
        for edit in edits:
            given = {key: folder / x if key == "file" else x for key, x in edit.items()}
            verb = given.pop("do")
            if verb in _AS_THEY_ARE:
                result = getattr(model, verb)(**given)
            elif verb in _COMPOSED:
                result = _COMPOSED[verb](model, **given)
            else:
                raise ArgumentError(f"There is no edit {verb!r}.")
            made += result if isinstance(result, list) else [result] * isinstance(result, Node)
    return [x.id for x in made]


def _add(model: Model, op: str, graph: str, after: str = "", insert: bool = False) -> Node:
    """It reads `after`. With `insert`, what read that reads the new node."""
    described = operators.describe(model, op, graph)
    bodies = {
        x["name"]: onnx.GraphProto(name=x["name"])
        for x in described["attributes"]
        if x["kind"] == "graph" and x["required"]
    }
    node = model.add_node(op, [after] if after else [], attributes=bodies or None, graph=graph)
    if not (after and insert and node.outputs):
        return node
    producer, own = node.graph.producer(after), node.outputs[0]
    if producer and after in node.graph.outputs:  # callers know the output's name
        between = model._document.fresh(f"{producer.name or producer.op}_output")
        model.set_outputs(producer, [between if x == after else x for x in producer.outputs])
        model.connect(node, 0, between)
        return model.set_outputs(node, [after, *node.outputs[1:]])
    model.redirect(after, own, graph=graph)
    return node


def _remove(model: Model, nodes: list[int], reconnect: bool) -> None:
    """Weights and constants that only these read go with them."""
    document = model._document
    for id in nodes:
        if (node := document.nodes.get(id)) is None:
            continue
        graph, first = node.graph, node._input(0)
        flows = first and graph._home(first) and document.stored(graph, first) is None
        model.remove_node(node, reconnect=bool(reconnect and flows and any(node.outputs[:1])))
        for name in dict.fromkeys(node.inputs):
            if name not in graph._readers and document.constant(graph, name) is not None:
                if producer := graph.producer(name):
                    model.remove_node(producer)
                elif name in graph._weights and name not in graph._input_names:
                    model.remove_weight(name, graph=graph)


def _replace_output(model: Model, name: str, value: str, graph: str) -> None:
    """In its place, since callers and the nodes that own a graph take outputs by position."""
    home = model._graph(graph)
    if name not in home._output_names:
        raise no_such("output", name, home._output_names)
    model.add_output(value, graph=graph)
    *ports, added = home._outputs
    model._document.set_ports(home, "outputs", [added if x.name == name else x for x in ports])


def _set_attribute(model: Model, node: int, name: str, text: str | None) -> Node:
    found = model.node(node)
    schema = operators.schema_of(model._document, found.graph, found._key)
    formal, old = schema.attributes.get(name) if schema else None, found._attribute(name)
    kind = formal.type.value if formal else old.type if old else None
    return model.set_attribute(
        found, name, None if text is None else forms.parse_attribute(name, kind, text)
    )


def _set_weight(
    model: Model,
    name: str,
    graph: str,
    type: str = "",
    values: str | None = None,
    file: Path | None = None,
    new: bool = False,
) -> None:
    """From a file, from typed values, or else random."""
    if new:
        model._need_unused(model._graph(graph), name)
    if file:
        array = next(iter(read_arrays(file).values()), None)
    elif values is None:
        array = forms.random_array(type, making.text(name, "A weight's name"))
    else:
        array = forms.parse_array(type, values)
    model.set_weight(name, array, graph=graph)


def _paste(model: Model, file: Path, graph: str) -> list[Node]:
    data = files.read_bytes(file, files.PROTOBUF_LIMIT, "copied nodes")
    return model.paste(onnx.ModelProto.FromString(data), graph=graph)


def _import_template(model: Model, file: Path, name: str | None = None) -> None:
    model.import_template(file, name)


_COMPOSED: dict[str, Callable[..., Any]] = {
    "add": _add,
    "remove": _remove,
    "replace_output": _replace_output,
    "set_attribute": _set_attribute,
    "set_weight": _set_weight,
    "paste": _paste,
    "import_template": _import_template,
}
