"""Reads and updates at constant places become plain slices, which every runtime does well.

- A Gather of consecutive indices becomes a Slice.
- A ScatterND, ScatterElements or TensorScatter of one block becomes Slices and a Concat.
- A Slice of everything goes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace.model._core import calls, surgery, symbols
from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node
from headrace.model._core.inference import Inference

_END = 2**63 - 1
Block = tuple[int, int, int]  # axis, start and stop


def run(document: Document, graph: Graph, inference: Inference) -> int:
    count = 0
    for node in graph.nodes:
        node = graph._nodes[node.id]
        if node.domain or node.op not in _RULES or not node.inputs or calls.has_references(node):
            continue
        shape = inference.fact(graph, node.inputs[0]).shape
        if shape and node.id not in inference.scope(graph).faults:
            count += _RULES[node.op](document, node, shape, inference)
    return count


def _slice(document: Document, near: Node, data: str, block: Block, output: str) -> str:
    axis, start, stop = block
    if document.opset(near.graph) < 10:
        document.make(near, "Slice", [data], output, starts=[start], ends=[stop], axes=[axis])
        return output
    bounds = [
        document.add_constant(
            near.graph, document.fresh(f"{output}_{name}"), np.array([value], np.int64)
        )
        for name, value in (("start", start), ("stop", stop), ("axis", axis))
    ]
    document.make(near, "Slice", [data, *bounds], output)
    return output


def _whole_slice(document: Document, node: Node, shape: Any, inference: Inference) -> bool:
    facts = [inference.fact(node.graph, x) for x in node.inputs]
    try:
        bounds = symbols.slices(node, facts, len(shape))
    except (ValueError, IndexError):
        return False
    for bound, size in zip(bounds, shape, strict=True):
        size = size if isinstance(size, int) else _END
        if bound.indices(size) != (0, size, 1) or (size == _END and bound.start):
            return False
    surgery.bypass(document, node, node.inputs[:1])
    return True


def _run_of(indices: Any, size: Any) -> tuple[int, int] | None:
    """The bounds of consecutive indices that lie within `size`."""
    if not isinstance(size, int) or not indices.size:
        return None
    places = np.where(indices < 0, indices + size, indices).tolist()
    start, stop = places[0], places[0] + len(places)
    return (
        (start, stop) if start >= 0 and stop <= size and places == [*range(start, stop)] else None
    )


def _gather(document: Document, node: Node, shape: Any, inference: Inference) -> bool:
    indices, axis = document.array(node.graph, node.inputs[1]), node._get("axis", 0) % len(shape)
    if indices is None or indices.ndim != 1 or not (run := _run_of(indices, shape[axis])):
        return False
    document.remove(node)
    _slice(document, node, node.inputs[0], (axis, *run), node.outputs[0])
    return True


def _update(document: Document, node: Node, updates: str, block: Block, size: int) -> bool:
    (axis, start, stop), data, output = block, node.inputs[0], node.outputs[0]
    if (start, stop) == (0, size):
        surgery.bypass(document, node, [updates])
        return True
    document.remove(node)
    pieces = [
        _slice(document, node, data, (axis, *bounds), document.fresh(f"{output}_{name}"))
        if bounds[0] < bounds[1]
        else ""
        for name, bounds in (("before", (0, start)), ("after", (stop, size)))
    ]
    document.make(
        node, "Concat", [x for x in (pieces[0], updates, pieces[1]) if x], output, axis=axis
    )
    return True


def _scatter_nd(document: Document, node: Node, shape: Any, inference: Inference) -> bool:
    indices = document.array(node.graph, node.inputs[1])
    if indices is None or node._get("reduction", "none") != "none" or not indices.size:
        return False
    depth = indices.ndim - 1
    if not 0 < depth == indices.shape[-1] <= len(shape):
        return False
    starts = indices.reshape(-1, depth)[0]
    if not np.array_equal(indices - starts, np.moveaxis(np.indices(indices.shape[:-1]), 0, -1)):
        return False
    partial = [i for i in range(depth) if starts[i] or indices.shape[i] != shape[i]] or [0]
    axis = partial[0]
    run = _run_of(starts[axis] + np.arange(indices.shape[axis]), shape[axis])
    if len(partial) > 1 or not run:
        return False
    return _update(document, node, node.inputs[2], (axis, *run), shape[axis])


def _scatter_elements(document: Document, node: Node, shape: Any, inference: Inference) -> bool:
    indices, axis = document.array(node.graph, node.inputs[1]), node._get("axis", 0) % len(shape)
    if indices is None or node._get("reduction", "none") != "none" or not indices.size:
        return False
    if indices.shape != (*shape[:axis], *indices.shape[axis : axis + 1], *shape[axis + 1 :]):
        return False
    lines = np.moveaxis(indices, axis, -1).reshape(-1, indices.shape[axis])
    if (lines != lines[0]).any() or not (run := _run_of(lines[0], shape[axis])):
        return False
    return _update(document, node, node.inputs[2], (axis, *run), shape[axis])


def _tensor_scatter(document: Document, node: Node, shape: Any, inference: Inference) -> bool:
    starts = document.array(node.graph, node.inputs[2]) if node._input(2) else np.zeros(1, int)
    axis, update = (
        node._get("axis", -2) % len(shape),
        inference.fact(node.graph, node.inputs[1]).shape,
    )
    if starts is None or len(set(starts.tolist())) != 1 or starts[0] < 0 or not update:
        return False
    length = update[axis]
    run = _run_of(starts[0] + np.arange(length), shape[axis]) if isinstance(length, int) else None
    return bool(run and _update(document, node, node.inputs[1], (axis, *run), shape[axis]))


_RULES = {
    "Slice": _whole_slice,
    "Gather": _gather,
    "ScatterND": _scatter_nd,
    "ScatterElements": _scatter_elements,
    "Scatter": _scatter_elements,
    "TensorScatter": _tensor_scatter,
}
