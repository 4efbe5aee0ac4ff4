"""TensorRT's layer and profile JSON, as a model and a profile."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import onnx

from headrace._files import FilePath
from headrace.model._core import texts, types
from headrace.model._core.errors import ModelError, some
from headrace.model._core.reports import NOT_DATA, Report
from headrace.model._core.types import Type
from headrace.model._editing.model import Model
from headrace.model._profiling import costs
from headrace.model._profiling.report import KernelProfile, NodeProfile, Profile, Timing, totals

DOMAIN = "tensorrt"
_DTYPES = {
    **{x: x for x in ("int64", "int32", "uint8", "int8", "int4", "bool")},
    **dict.fromkeys(("bf16", "bfloat16"), "bfloat16"),
    **dict.fromkeys(("fp16", "half"), "float16"),
    **dict.fromkeys(("fp32", "float"), "float32"),
    "fp8": "float8_e4m3fn",
    "fp4": "float4_e2m1fn",
}
_WRONG = KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError
Layer = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Engine(Report):
    """`model` has a node for each layer, with its parameters as attributes. It cannot be run."""

    model: Model = dataclasses.field(metadata=NOT_DATA)
    profile: Profile | None
    files: list[str]


def read_engine(layers: FilePath, profile: FilePath | None = None) -> Engine:
    """Read the files of `trtexec --exportLayerInfo --exportProfile`, or of `build_engine`."""
    data = texts.read_json(layers, "an engine's layers")
    try:
        listed = data["Layers"] if isinstance(data, dict) else data
        if any(isinstance(x, str) for x in listed):
            raise ModelError(
                f"{os.fspath(layers)!r} has only the layers' names. "
                "Build the engine with --profilingVerbosity=detailed."
            )
        model = _model(Path(layers).name.partition(".")[0] or "engine", listed, data)
        sizes = [_sizes(x) for x in listed]
    except _WRONG as error:
        raise _unreadable(layers, "layers", error, "--exportLayerInfo") from None
    if profile is None:
        return Engine(model, None, [os.fspath(layers)])
    timings = texts.read_json(profile, "an engine's profile")
    try:
        report = _profile(model, sizes, timings)
    except _WRONG as error:
        raise _unreadable(profile, "profile", error, "--exportProfile") from None
    if report.nodes and not report.kernels:
        raise ModelError(
            f"{os.fspath(profile)!r} times none of the layers in {os.fspath(layers)!r}. "
            "Give the two files of one engine."
        )
    return Engine(model, report, [os.fspath(layers), os.fspath(profile)])


def _unreadable(path: FilePath, what: str, error: Exception, flag: str) -> ModelError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return ModelError(
        f"{os.fspath(path)!r} is not an engine's {what}: {cause}. Write it with trtexec {flag}."
    )


def _dtype(text: str) -> str | None:
    return next((_DTYPES[x] for x in re.findall(r"\w+", text.lower()) if x in _DTYPES), None)


def _type(tensor: Layer) -> Type:
    """Version 11 has the format and the element type apart."""
    text = tensor.get("Datatype") or tensor.get("DataType") or tensor.get("Format/Datatype", "")
    return Type(_dtype(text), tuple(int(x) if x >= 0 else None for x in tensor["Dimensions"]))


def _model(name: str, layers: list[Layer], data: Any) -> Model:
    graph, kinds = onnx.GraphProto(name=name), dict[str, Type]()
    latest, writes = dict[str, str](), Counter[str]()
    for layer in layers:
        for tensor in layer["Inputs"]:
            kinds.setdefault(latest.setdefault(tensor["Name"], tensor["Name"]), _type(tensor))
        node = graph.node.add(name=layer["Name"], op_type=layer["LayerType"], domain=DOMAIN)
        node.input.extend(latest[x["Name"]] for x in layer["Inputs"])
        for tensor in layer["Outputs"]:
            # Layers that fill parts of one buffer, as for a Concat, become a chain.
            if (value := tensor["Name"]) in latest:
                node.input.extend({latest[value]} - set(node.input))
                writes[value] += 1
            latest[value] = f"{value} ({writes[value] + 1})" if writes[value] else value
            node.output.append(latest[value])
            kinds[latest[value]] = _type(tensor)
        fields = {
            k: x for k, x in layer.items() if k not in ("Name", "LayerType", "Inputs", "Outputs")
        }
        fields["OutputFormats"] = [
            x.get("Format") or x.get("Format/Datatype", "") for x in layer["Outputs"]
        ]
        node.attribute.extend(_attribute(*x) for x in fields.items())
    made = {x for node in graph.node for x in node.output}
    read = {x for node in graph.node for x in node.input}
    ports: Any = data.get("Bindings", data.get("I/O Tensors", [])) if isinstance(data, dict) else []
    bound = {latest.get(x if isinstance(x, str) else x["Name"]) for x in ports}
    for value, kind in kinds.items():
        is_output = value in bound if bound & made else value not in read
        side = graph.input if value not in made else graph.output if is_output else graph.value_info
        side.append(types.declaration(value, kind))
    imports = [onnx.helper.make_opsetid(*x) for x in (("", 21), (DOMAIN, 1))]
    proto = onnx.helper.make_model(
        graph, opset_imports=imports, ir_version=10, producer_name="TensorRT"
    )
    return Model.from_proto(proto)


def _attribute(name: str, value: Any) -> onnx.AttributeProto:
    with contextlib.suppress(TypeError, ValueError):
        if not isinstance(value, dict):
            return onnx.helper.make_attribute(name, value)
    return onnx.helper.make_attribute(name, json.dumps(value))


def _sizes(layer: Layer) -> tuple[int | None, int]:
    """FLOPs, and the weights' bytes."""
    stored = [
        x for x in map(layer.get, ("Weights", "Bias", "Scale", "Shift")) if isinstance(x, dict)
    ]
    size = sum(Type(_dtype(x["Type"]), (int(x["Count"]),)).bytes or 0 for x in stored)
    kind = layer.get("ParameterType")
    if kind in ("Convolution", "Deconvolution"):
        shape = _type(layer["Outputs" if kind == "Convolution" else "Inputs"][0])
        if shape.size and shape.shape:
            places = shape.size // int(shape.shape[1] or 1)
            return 2 * places * int(layer["Weights"]["Count"]), size
    return 0 if layer["LayerType"] in ("Reformat", "NoOp", "Shuffle") else None, size


def _profile(model: Model, sizes: list[tuple[int | None, int]], entries: list[Layer]) -> Profile:
    graph, times, runs = model.graph, dict[str, Timing](), 1
    for entry in entries:
        if "count" in entry:
            runs = int(entry["count"])
            continue
        mean = float(entry["averageMs"])
        spread = (float(entry[x]) if x in entry else None for x in ("minMs", "maxMs", "stdMs"))
        times[str(entry["name"])] = Timing(float(entry.get("medianMs", mean)), mean, *spread)
    if not all(math.isfinite(x.median + x.mean) for x in times.values()):
        raise ValueError("a time is not a number")
    total, depths = sum(x.median for x in times.values()), costs.depths(graph)

    def size(name: str) -> int:
        return (graph._declared_type(name) or Type()).bytes or 0

    layers, nodes, kernels = graph._listed(), [], []
    left = Counter(x for node in layers for x in node.inputs) + Counter(graph.outputs)
    live = sum(map(size, graph.inputs))
    for node, (flops, weights) in zip(layers, sizes, strict=True):
        time, made = times.get(node.name, Timing(0, 0)), sum(map(size, node.outputs))
        percent, live = 100 * time.median / (total or 1), live + made
        kernel = node.name if node.name in times else None
        nodes.append(
            NodeProfile(
                node.name,
                node.op,
                "",
                [],
                depths[node.id],
                kernel,
                time,
                time.median,
                percent,
                flops,
                made,
                weights,
                live,
            )
        )
        if kernel is not None:
            kernels.append(
                KernelProfile(kernel, node.op, "TensorRT", _sources(node), 1, time, percent)
            )
        left.subtract(node.inputs)
        live -= sum(size(x) for x in {*node.inputs, *node.outputs} if not left[x])
    notes = ["The time is the sum of the layers'. FLOPs are counted for convolutions alone."]
    if strangers := [x for x in times if x not in model._document.named]:
        notes.append(f"These were timed, and are not among the layers: {some(strangers)}.")
    return Profile(
        graph.name,
        "TensorRT",
        {x: str(graph._declared_type(x)) for x in graph.inputs},
        0,
        runs,
        Timing(total, sum(x.mean for x in times.values())),
        sum(x.flops or 0 for x in nodes),
        sum(x.weight_bytes for x in nodes),
        max((x.live_bytes for x in nodes), default=0),
        nodes,
        kernels,
        totals(nodes, lambda x: [x.op]),
        [],
        notes,
    )


def _sources(node: Any) -> list[str]:
    """The ONNX nodes in a layer: from its metadata, or else from its name."""
    if named := re.findall(
        r"\[ONNX Layer: (.*?)\](?=[\x1e\x1f\[]|$)", str(node._get("Metadata", ""))
    ):
        return list(dict.fromkeys(named))
    if node.name.startswith("Reformatting CopyNode"):
        return []
    return (
        re.sub(r"PWN\((.*?)\)+(?= \+ |,|$)", r"\1", node.name)
        .replace("PWN(", "")
        .replace(", ", " + ")
        .split(" + ")
    )
