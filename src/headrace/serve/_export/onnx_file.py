"""The preprocessing and the model, as one ONNX model."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import headrace.model as tools
from headrace._backends.portable import to_onnx
from headrace._errors import ArgumentError
from headrace.model import Model, Type
from headrace.model._core import files, opsets, types
from headrace.model._core.graph import Graph
from headrace.model._running.runtime import Runtime, Session, library
from headrace.serve._export.tracing import Trace
from headrace.serve._manifest import KEY, Entry, Manifest

_AXES = {"H": "height", "W": "width", "C": "channels", "D": "depth", "F": "frames"}


def build(
    trace: Trace, entries: Sequence[Entry], pipeline: str, model: Model | None
) -> tuple[Model, list[str]]:
    """Also return the tensors where the model begins. `model` becomes the result."""
    kinds = [
        Type(x.dtype.name, ("batch", *y)) for x, y in zip(trace.outputs, trace.shapes, strict=True)
    ]
    if model is None:
        model = Model.new("preprocessing", opset=to_onnx.OPSET)
        for i, kind in enumerate(kinds):
            model.add_input(name := "output" if len(kinds) == 1 else f"output_{i}", kind)
            model.add_output(name)
    elif KEY in model.metadata:
        raise ArgumentError("The model is an export, and has its preprocessing already.")
    document, graph = model._document, model.graph
    if document.opset() < to_onnx.OPSET:
        opsets.convert(document, to_onnx.OPSET)
        document.set_opset(graph, "", to_onnx.OPSET)
    for entry in entries:
        if graph._defines(entry.name):
            if entry.name in graph._output_names:
                raise ArgumentError(
                    f"An input and an output are both named {entry.name!r}. Rename one."
                )
            model.rename_value(entry.name, document.fresh(f"{entry.name}_prepared"))
    handover = graph._feeds
    for name, kind in zip(handover, kinds, strict=True):
        if types.conflicts(kind, wanted := model.type_of(name)):
            raise ArgumentError(
                f"The model's input {name!r} is {wanted}, and the pipeline gives {kind}. "
                "Check its size, `dtype` and `output_layout`."
            )
    declared = [types.merged(model.type_of(x), y) for x, y in zip(handover, kinds, strict=True)]
    prefix = "preprocessing/"
    while any(x.startswith(prefix) for x in (*graph._writers, *graph._weights, *document.named)):
        prefix = f"_{prefix}"
    writer = to_onnx.Writer(prefix)
    for node in writer.batched(trace.inputs, dict(zip(handover, trace.outputs, strict=True))):
        document.add(graph, node)
    document.set_ports(graph, "inputs", (types.declaration(x.name, _type(x)) for x in entries))
    for name, type_ in zip(handover, declared, strict=True):
        document.declare(graph, name, type_)
    for inner in [x for x in graph._walk() if x.name.startswith(prefix)][::-1]:
        _outline(model, inner, writer.units)
    model.set_metadata(KEY, Manifest(pipeline, list(entries), handover).dumps())
    return model, handover


def _type(entry: Entry) -> Type:
    letters = entry.layout or "?" * len(entry.shape)
    sizes = (x or f"{entry.name}_{_AXES.get(letters[i], i)}" for i, x in enumerate(entry.shape))
    return Type(entry.dtype, ("batch", *sizes))


def _outline(model: Model, graph: Graph, units: dict[str, tuple[Any, ...]]) -> None:
    """Each call of an outlined function becomes a local function, the innermost first."""
    outer = units.get(graph.owner.name, ()) if graph.owner else ()
    while pending := [x for x in graph.nodes if len(units.get(x.name, ())) > len(outer)]:
        path = max((units[x.name] for x in pending), key=len)
        stem = re.sub(r"\W", "_", path[-1].name)
        names = (stem + f"_{i}" * (i > 1) for i in range(1, len(model.templates) + 2))
        name = next(x for x in names if f"local.{x}" not in model.templates)
        call = model.group([x for x in pending if units[x.name] == path], name)
        units[call.name] = path[:-1]


def optimised(model: Model) -> Model:
    """Only in ways that leave standard operators, which suit any machine."""
    clean = tools.sanitize(model, compare=False).model

    def configure(options: Any) -> None:
        options.graph_optimization_level = library().GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )

    with files.Scratch() as scratch:
        path = Path(scratch.folder, "model.onnx")
        Session(clean._document, Runtime(), configure=configure)
        after = scratch.read(path, model._document)
    result = Model(after)
    used = {"", *(x.domain for x in after.nodes.values())}
    imports = [x for x in after.header.opset_import if x.domain in used]
    after.header.ClearField("opset_import")
    after.header.opset_import.extend(imports)
    return result


def runner(model: Model, handover: Sequence[str]) -> Any:
    """A function from decoded inputs to the preprocessing's results, and the outputs."""
    exposed = model.copy()
    for name in set(handover) - set(model.graph.outputs):
        exposed.add_output(name)
    session = Session(exposed._document, Runtime(), optimise=True)

    def run(feed: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        found = session.run(feed)
        return [found[x] for x in handover], {x: found[x] for x in model.graph.outputs}

    return run
