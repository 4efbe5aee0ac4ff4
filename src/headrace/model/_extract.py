"""`extract`: a part of a model as a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import onnx

from headrace._errors import ArgumentError
from headrace.model._core import calls, surgery, types
from headrace.model._core.errors import ModelError, some
from headrace.model._core.graph import Graph
from headrace.model._editing import templates
from headrace.model._editing.model import Model, ModelRef, as_model
from headrace.model._editing.nodes import names
from headrace.model._editing.view import GraphRef, NodeRef
from headrace.model._running.parts import part_of


def extract(
    model: ModelRef,
    *,
    nodes: Iterable[NodeRef] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    graph: GraphRef = None,
) -> Model:
    """Take the given `nodes`; or all between the values `inputs` and `outputs`; or a whole `graph`.

    Weights and constants come along. Whatever else the part reads becomes an input.
    """
    model = as_model(model)
    document, home = model._document, model._graph(graph)
    if nodes is not None:
        if inputs is not None or outputs is not None or graph is not None:
            raise ArgumentError("Give either `nodes`, or `inputs`, `outputs` and `graph`.")
        chosen = model._selection(nodes)
        home, cut, ends = chosen[0].graph, [], templates.boundary(document, chosen)[1]
    elif inputs is None and outputs is None and graph is None:
        raise ArgumentError("Say what to extract: `nodes`, `inputs` and `outputs`, or a `graph`.")
    else:
        cut = list(dict.fromkeys(names(inputs or (), "inputs")))
        ends = list(dict.fromkeys(home.outputs if outputs is None else names(outputs, "outputs")))
        for name in (*cut, *ends):
            model._home(name, home)
        given = set(cut)
        chosen = [home._nodes[x] for x in home._ancestors(ends, given.__contains__)]
        read = {x for node in chosen for x in node._reads()}
        if idle := [x for x in cut if x not in read and x not in ends]:
            raise ArgumentError(f"The outputs do not depend on {some(idle)}. Leave that out.")
        if inputs is None and outputs is None:
            cut = list(home._feeds)
    if not ends:
        raise ArgumentError("That part has no outputs.")

    part = part_of(document, home, chosen, ends, cut, _bindings(model, home))
    for name in (*part.graph._feeds, *ends):
        type_ = model._inference.type(home, name)
        if name in part.graph._input_names and (type_ is None or type_ == types.Type()):
            raise ModelError(f"The type of {name!r} is unknown. Declare it first, with set_type.")
        part.declare(part.graph, name, type_)
    surgery.remove_dead(part)
    return Model(part)


def _bindings(model: Model, graph: Graph) -> calls.Bindings | None:
    """A template's attributes are those of its first call, or else its defaults."""
    if not graph._root._is_function:
        return None
    first = model._inference.scope(graph).bindings
    return calls.bindings_of(onnx.NodeProto(), graph._root) if first is None else first
