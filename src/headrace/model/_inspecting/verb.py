from __future__ import annotations

import dataclasses
import fnmatch
from collections.abc import Collection, Iterable
from typing import Any

from headrace._errors import ArgumentError
from headrace._files import FilePath
from headrace.model._core import types
from headrace.model._core.document import constant_of
from headrace.model._core.errors import need_count, no_such
from headrace.model._core.graph import Graph, Node
from headrace.model._core.reports import Report
from headrace.model._editing import nodes
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._inspecting import classes
from headrace.model._inspecting.classes import Guess, Labels
from headrace.model._inspecting.saving import Saver
from headrace.model._inspecting.statistics import Gatherer, Statistics
from headrace.model._running import images
from headrace.model._running.inputs import InputsRef, feeds, first_feed
from headrace.model._running.runtime import Runtime, Session
from headrace.model._running.tracing import Tracer

Names = str | Iterable[str] | None
_CHANNELS_FIRST = "Conv", "Pool", "BatchNorm", "InstanceNorm", "GroupNorm", "LRN"


@dataclasses.dataclass(frozen=True)
class Inspection(Report):
    """`tensors` are in running order. `classes` has the best guesses for each sample."""

    tensors: list[Statistics]
    classes: list[list[Guess]]
    batches: int
    engine: str


def chosen(wanted: Names, known: Collection[str], kind: str) -> set[str]:
    """A name that is not there may be a pattern, such as `/layer1/*`."""
    if wanted is None:
        return set(known)
    found = set[str]()
    for name in nodes.names(wanted, "tensors"):
        matches = [name] if name in known else fnmatch.filter(known, name)
        if not matches:
            raise no_such(kind, name, known)
        found.update(matches)
    return found


def computed(tracer: Tracer) -> dict[str, None]:
    made = (x.outputs for x in tracer.document.nodes.values() if not x._is("Constant"))
    return dict.fromkeys([*tracer.document.graph._feeds, *(y for x in made for y in x if y)])


def run(
    model: ModelRef,
    inputs: InputsRef = None,
    *,
    tensors: Names = None,
    runtime: Runtime | None = None,
) -> dict[str, Any]:
    """The outputs for the first batch, or else the given `tensors`. One in a loop is its last."""
    document, runtime = as_model(model)._document, runtime or Runtime()
    feed = first_feed(document, inputs)
    if tensors is None:
        return Session(document, runtime).run(feed)
    tracer = Tracer(document, runtime)
    wanted = chosen(tensors, computed(tracer), "tensor")
    steps = tracer.steps(feed)
    return {name: x for step in steps for name, x in step.outputs.items() if name in wanted}


class Axes:
    """Where channels lie: on the second axis around convolutions and at rank 4, else the last."""

    def __init__(self, given: int | None) -> None:
        if isinstance(given, bool) or not isinstance(given, int | None):
            raise ArgumentError(f"`channel_axis` must be a whole number, not {given!r}.")
        self._given, self._second = given, dict[str, int]()

    def of(
        self, graph: Graph, node: Node | None, name: str, value: Any, stored: bool = False
    ) -> int | None:
        shape: tuple[int, ...] = getattr(value, "shape", ())
        if self._given is not None:
            return self._given % len(shape) if -len(shape) <= self._given < len(shape) else None
        if len(shape) < 2:
            return None
        readers = graph.consumers(name)[:8]
        if stored:
            last = any(
                x.op == "MatMul" or (x.op == "Gemm" and not x._get("transB")) for x in readers
            )
            return len(shape) - 1 if last else int(any(x.op == "ConvTranspose" for x in readers))
        near = [*readers, node] if node else readers
        follows = (
            node and not node._is("Transpose") and shape[1] in map(self._second.get, node.inputs)
        )
        if follows or any(part in x.op for x in near for part in _CHANNELS_FIRST):
            self._second[name] = shape[1]
            return 1
        layout = images.layout_of(shape)
        return 1 if len(shape) > 3 and (not layout or layout.channels_first) else len(shape) - 1


def inspect(
    model: ModelRef,
    inputs: InputsRef = None,
    *,
    tensors: Names = None,
    channel_axis: int | None = None,
    save: FilePath | None = None,
    top: int = 5,
    labels: Labels = None,
    runtime: Runtime | None = None,
) -> Inspection:
    """Run a model, and give the statistics of its `tensors`, which by default are all.

    `save` is a folder for them as `.npy` files. A tensor in a template is named `CALL/NAME`.
    """
    need_count("top", top)
    names, axes = classes.read_labels(labels), Axes(channel_axis)
    source = as_model(model)._document
    tracer = Tracer(source, runtime or Runtime())
    document, wanted = tracer.document, chosen(tensors, computed(tracer), "tensor")
    saver = None if save is None else Saver(save)
    seen: dict[tuple[Graph, str], tuple[Gatherer, str | None, str, list[str]]] = {}
    guesses, batches = list[list[Guess]](), 0
    for feed in feeds(source, inputs):
        for node, outputs, _ in tracer.steps(feed):
            graph = node.graph if node else document.graph
            for name, value in outputs.items():
                if (graph, name) not in seen:
                    gatherer = Gatherer(axes.of(graph, node, name, value))
                    kind = str(types.type_of_value(value) or "?")
                    seen[graph, name] = gatherer, node.name if node else None, kind, []
                if name in wanted:
                    seen[graph, name][0].add(value)
                    seen[graph, name][3].extend(saver.save(name, value) if saver else ())
        guesses += classes.top_classes(tracer.outputs, top, names)
        batches += 1
    rows = [
        gatherer.result(name, label, document.scope(graph), kind, paths)
        for (graph, name), (gatherer, label, kind, paths) in seen.items()
        if name in wanted
    ]
    return Inspection(rows, guesses, batches, " and ".join(tracer.engines))


def inspect_weights(
    model: ModelRef,
    *,
    tensors: Names = None,
    channel_axis: int | None = None,
    save: FilePath | None = None,
) -> Inspection:
    """The same for weights and Constant nodes, one at a time, by their output channels."""
    document, axes, rows = as_model(model)._document, Axes(channel_axis), []
    stored = [
        (graph, name, x[0][1]) for graph in document.graphs() for name, x in graph._weights.items()
    ]
    for node in document.nodes.values():
        if node.outputs and (constant := constant_of(node)) is not None:
            stored.append((node.graph, node.outputs[0], constant))
    wanted = chosen(tensors, dict.fromkeys(x[1] for x in stored), "weight")
    saver = None if save is None else Saver(save)
    for graph, name, tensor in stored:
        if name in wanted:
            array = document.store.array(tensor)
            gatherer = Gatherer(axes.of(graph, None, name, array, stored=True))
            gatherer.add(array)
            reader = next(map(document.label, graph.consumers(name)), None)
            kind, paths = str(types.type_of_value(array)), saver.save(name, array) if saver else []
            rows.append(gatherer.result(name, reader, document.scope(graph), kind, paths))
    return Inspection(rows, [], 0, "")
