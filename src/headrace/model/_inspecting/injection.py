"""A signal put into a tensor, and its effect downstream."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace.model._core.errors import need_count, no_such
from headrace.model._core.graph import Graph
from headrace.model._core.reports import Report
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._inspecting import classes, lockstep
from headrace.model._inspecting.classes import Guess, Labels
from headrace.model._inspecting.verb import Axes
from headrace.model._running.differences import Difference, difference
from headrace.model._running.inputs import InputsRef, as_inputs, feeds
from headrace.model._running.runtime import Runtime
from headrace.model._running.tracing import Tracer


@dataclasses.dataclass(frozen=True)
class Injection(Report):
    """`tensors` are those that moved, in running order. The classes are as in `Inspection`."""

    tensors: list[Difference]
    outputs: list[Difference]
    classes_before: list[list[Guess]]
    classes_after: list[list[Guess]]


def inject(
    model: ModelRef,
    tensor: str,
    inputs: InputsRef = None,
    *,
    noise: float | None = None,
    constant: float | None = None,
    scale: float | None = None,
    channels: Sequence[int] | None = None,
    channel_axis: int | None = None,
    top: int = 5,
    labels: Labels = None,
    runtime: Runtime | None = None,
) -> Injection:
    """Replace a tensor or weight by `constant`, multiply it by `scale`, or add Gaussian `noise` of
    that deviation; in that order, if several are given. `channels` limits it to those.
    """
    need_count("top", top)
    signals = [x for x in (noise, constant, scale) if x is not None]
    if not signals or not all(isinstance(x, numbers.Real) for x in signals) or (noise or 0) < 0:
        raise ArgumentError("Give a number for `constant`, `scale` or `noise`, which is 0 or more.")
    if channel_axis is not None and channels is None:
        raise ArgumentError("`channel_axis` goes with `channels`.")
    source, runtime, names = (
        as_model(model)._document,
        runtime or Runtime(),
        classes.read_labels(labels),
    )
    plain, changed = Tracer(source, runtime), Tracer(source, runtime)
    graphs = dict(zip(plain.document.graphs(), changed.document.graphs(), strict=True))
    home = next((x for x in graphs if x._defines(tensor)), None)
    if home is None:
        raise no_such(
            "tensor", tensor, (y for x in graphs for y in (*x.inputs, *x._writers, *x._weights))
        )
    rng, axes, calls = (
        np.random.default_rng([as_inputs(inputs).seed, 1]),
        Axes(channel_axis),
        list[None](),
    )

    def change(value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.dtype.kind in "OSU":
            raise ArgumentError(f"{tensor!r} is no tensor of numbers. Choose another.")
        calls.append(None)
        result, place = value.copy(), _place(home, tensor, value, channels, axes)
        part = result[place].astype(complex if value.dtype.kind == "c" else float)
        part = (part if constant is None else np.full_like(part, constant)) * (
            1 if scale is None else scale
        )
        part = part + (rng.normal(0, noise, part.shape) if noise else 0)
        if value.dtype.kind in "iu":
            part = np.clip(np.rint(part), np.iinfo(value.dtype).min, np.iinfo(value.dtype).max)
        with np.errstate(all="ignore"):
            result[place] = part.astype(value.dtype)
        return result

    changed.changes[tensor] = change
    twins = {(a, x): (b, x) for a, b in graphs.items() for x in (*a._feeds, *a._writers)}
    moved, ends = dict[Any, Difference](), dict[str, Difference]()
    before, after = list[list[Guess]](), list[list[Guess]]()
    for feed in feeds(source, inputs):
        for _, key, x, y in lockstep.pairs(plain, feed, changed, feed, twins):
            moved[key] = difference(key[1], x, y)._worse(moved.get(key))
        for name, value in plain.outputs.items():
            ends[name] = difference(name, value, changed.outputs[name])._worse(ends.get(name))
        before += classes.top_classes(plain.outputs, top, names)
        after += classes.top_classes(changed.outputs, top, names)
    if not calls:
        raise ArgumentError(f"{tensor!r} is never computed on these inputs. Give others.")
    return Injection([x for x in moved.values() if x.max_abs], [*ends.values()], before, after)


def _place(graph: Graph, name: str, value: Any, channels: Sequence[int] | None, axes: Axes) -> Any:
    if channels is None:
        return ...
    axis = axes.of(graph, graph.producer(name), name, value, stored=name in graph._weights)
    count = 0 if axis is None else value.shape[axis]
    if axis is None or not all(isinstance(x, int) and 0 <= x < count for x in channels):
        raise ArgumentError(
            f"{name!r} of shape {list(value.shape)} has {count} channels, so not {list(channels)}. "
            "Choose others, or another `channel_axis`."
        )
    return (*[slice(None)] * axis, list(channels))
