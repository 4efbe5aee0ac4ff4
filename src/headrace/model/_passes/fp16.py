"""`fp16`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from headrace.model._core import tensors
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, no_such, some
from headrace.model._core.graph import Graph, Node
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._passes import retyping
from headrace.model._passes.outcome import Outcome, conclude
from headrace.model._running.inputs import Feed, InputsRef, feeds
from headrace.model._running.runtime import Runtime
from headrace.model._running.tracing import Tracer

_LARGEST = 65504 / 2  # other inputs may give larger values than those that were tried
_SMALLEST = 1e-6  # below this, float16 has under five bits left
_COMPARED = 8  # batches


def fp16(
    model: ModelRef,
    *,
    keep_io: bool = True,
    keep: Iterable[str] = (),
    compare: bool = True,
    inputs: InputsRef = None,
    runtime: Runtime | None = None,
) -> Outcome:
    """Convert float32 to float16. Nodes that overflow on `inputs` stay as they are.

    So do those with tiny constants, those that compute sizes, and nodes and operators in `keep`.
    """
    model = as_model(model)
    before = model._document
    after, notes = before.copy(), []
    retyping.settle_calls(after)
    chosen = _chosen(before, after, [keep] if isinstance(keep, str) else list(keep))
    tried: list[Feed] = []
    try:
        overflowing = _overflowing(after, feeds(before, inputs), runtime or Runtime(), tried)
    except ModelError as error:
        if compare or inputs is not None:
            raise ModelError(
                "Finding the nodes that overflow takes a run. Give inputs that suit the model, or "
                f"go by the weights alone with compare=False or --no-compare.\n{error}"
            ) from None
        overflowing = set()
        notes.append(f"Only the weights were checked for overflow. {error}")
    tiny = {x for graph in after.graphs() for x in _with_tiny_constants(after, graph)}
    sizes = {x for graph in after.graphs() for x in _computing_sizes(after, graph)}
    labels = {id: after.label(x) for id, x in after.nodes.items()}
    done = retyping.retype(
        after, "float32", "float16", keep_io, chosen | overflowing | tiny | sizes
    )
    overflowing |= {x.id for x in done.too_wide}
    for ids, reason in ((overflowing, "would overflow"), (tiny, "have constants too small for it")):
        if ids:
            notes.append(
                f"Not in float16, as they {reason}: {some((labels[x] for x in sorted(ids)), 20)}."
            )
    changes = {**done.counts, "nodes kept in float32": len(chosen | overflowing | tiny)}
    return conclude(before, after, changes, notes, compare, tried or None, runtime)


def _chosen(before: Document, after: Document, names: list[str]) -> set[int]:
    found = set()
    for name in names:
        if not any(name in (x.op, before.label(x)) for x in before.nodes.values()):
            raise no_such(
                "node or operator", name, (*before.named, *{x.op for x in before.nodes.values()})
            )
        for node in after.nodes.values():
            label = after.label(node)
            if name in (node.op, label) or (
                node.id not in before.nodes and f"/{name}/" in f"/{label}/"
            ):
                found.add(node.id)
    return found


def _peak(value: Any) -> float:
    if not isinstance(value, np.ndarray) or value.dtype != np.float32:
        return 0
    return float(np.abs(value).max(initial=0, where=np.isfinite(value)))


def _overflowing(
    document: Document, given: Iterable[Feed], runtime: Runtime, tried: list[Feed]
) -> set[int]:
    """The first batches are kept in `tried`, since `given` may not come twice."""
    tracer, found = Tracer(document, runtime), set[int]()
    for feed in given:
        if len(tried) < _COMPARED:
            tried.append(feed)
        for node, outputs, _ in tracer.steps(feed):
            graph = node.graph if node else tracer.document.graph
            for name in (x for x, value in outputs.items() if _peak(value) > _LARGEST):
                for one in itertools.chain([node] if node else [], _readers(graph, name)):
                    found.update(x.id for x in tracer.origins.get(one.id, (one,)))
    return found & document.nodes.keys()


def _readers(graph: Graph, name: str) -> Iterator[Node]:
    for node in graph.consumers(name):
        if name in node.inputs:
            yield node
        for inner in node.subgraphs.values():
            yield from _readers(inner, name)


def _with_tiny_constants(document: Document, graph: Graph) -> set[int]:
    """Such as a norm's epsilon. The next node too, or its input would round to zero after all."""
    found = set()
    for node in graph._nodes.values():
        stored = (document.constant(graph, x) for x in node.inputs if x)
        small = (x for x in stored if x is not None and tensors.stored_bytes(x) <= tensors.SMALL)
        if any(0 < _peak(document.store.array(x)) < _SMALLEST for x in small):
            found.add(node.id)
            found.update(x.id for name in node.outputs for x in graph.consumers(name))
    return found


def _computing_sizes(document: Document, graph: Graph) -> set[int]:
    """float16 counts only to 2,048."""
    sizes, found = set[str](), set[int]()
    for node in graph.nodes:
        varying = [x for x in node.inputs if x and document.constant(graph, x) is None]
        if node._is("Shape", "Size"):
            sizes.update(node.outputs)
        elif varying and sizes.issuperset(varying) and not node._is("ConstantOfShape", "Expand"):
            sizes.update(node.outputs)
            found.add(node.id)
        elif node._is("Range", "CumSum"):
            found.add(node.id)
    return found
