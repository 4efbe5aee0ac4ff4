"""The values of one run, kept so that looking at one after another is quick."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import ArgumentError
from headrace.model._core import types
from headrace.model._core.errors import ModelError
from headrace.model._editing.model import Model
from headrace.model._inspecting import classes
from headrace.model._inspecting.verb import Axes
from headrace.model._running.differences import leaves
from headrace.model._running.inputs import Feed
from headrace.model._running.runtime import Runtime
from headrace.model._running.tracing import Tracer

_KEPT_BYTES = 512 << 20  # a value beyond these costs another run


class Seen(NamedTuple):
    value: Any
    axis: int | None  # of its channels
    stored: bool = False


def stored(model: Model, name: str, scope: str) -> Seen | None:
    """A weight, which needs no run."""
    graph = model._graph(scope)
    if model._document.stored(graph, name) is None:
        return None
    array = model.weight(name, graph=graph)
    return Seen(array, Axes(None).of(graph, None, name, array, stored=True), True)


class Activations:
    """`failure` says why the run stopped early. The values until then can still be seen."""

    def __init__(self, model: Model, feed: Feed, runtime: Runtime) -> None:
        self._model, self.feed = model, feed
        self._tracer = Tracer(model._document, runtime)
        self._kept: dict[str, Seen] = {}
        self._made: set[str] = set()
        self.not_finite: dict[str, str] = {}  # values with a NaN or an infinity, and their nodes
        self.failure = ""
        self._run(None)

    def _run(self, wanted: str | None) -> Seen | None:
        tracer, axes, used, found = self._tracer, Axes(None), 0, None
        try:
            for node, outputs, _ in tracer.steps(self.feed):
                graph = node.graph if node else tracer.document.graph
                for name, value in outputs.items():
                    seen = Seen(value, axes.of(graph, node, name, value))
                    if wanted is not None:
                        found = seen if name == wanted else found
                        continue
                    self._made.add(name)
                    used += 0 if name in self._kept else sum(x.nbytes for x in leaves(value))
                    if used <= _KEPT_BYTES or name in self._kept:
                        self._kept[name] = seen
                    if any(_is_wild(x) for x in leaves(value)):
                        self.not_finite.setdefault(name, node.name if node else "")
        except ModelError as error:
            self.failure = str(error)
        return found

    def classes(self, labels: classes.Labels) -> list[list[classes.Guess]]:
        return classes.top_classes(self._tracer.outputs, 5, classes.read_labels(labels))

    def get(self, name: str, scope: str, path: Sequence[int]) -> Seen:
        """`path` has the nodes through which `scope` was entered. A loop's value is its last."""
        traced = self.traced(name, scope, path)
        seen = self._kept.get(traced) or (self._run(traced) if traced in self._made else None)
        if seen is None:
            cause = self.failure or "It may lie in a branch that was not taken."
            raise ArgumentError(f"{name!r} was not computed in this run. {cause}")
        return seen

    def traced(self, name: str, scope: str, path: Sequence[int]) -> str:
        """A template's values have other names in every call."""
        graph, tracer = self._model._graph(scope), self._tracer
        if not graph._root._is_function:
            return name
        home = graph._home(name) or graph
        near = home.producer(name) or next(
            (x for x in home.consumers(name) if name in x.inputs), None
        )
        copies = [
            (not {x.id for x in origin[:-1]} >= {x for x in path if self._is_call(x)}, id)
            for id, origin in tracer.origins.items()
            if near and origin[-1].id == near.id and id in tracer.document.nodes
        ]
        if not near or not copies:
            raise ArgumentError(f"{name!r} has no value, since nothing calls or reads it.")
        copy = tracer.document.nodes[min(copies)[1]]
        return dict(zip(near.inputs + near.outputs, copy.inputs + copy.outputs, strict=False))[name]

    def _is_call(self, id: int) -> bool:
        document = self._model._document
        return id in document.nodes and document.nodes[id]._key in document.functions


def _is_wild(array: np.ndarray[Any, Any]) -> bool:
    return types.is_float(types.dtype_name(array.dtype)) and not np.isfinite(array).all()
