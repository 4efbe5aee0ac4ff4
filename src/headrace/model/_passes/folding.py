"""Computes once what does not depend on the inputs.

It leaves alone what is random or unknown, loops, quantisation, and results that would be large.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace.model._core import calls, rules, schemas, surgery, tensors
from headrace.model._core.document import Document, constant_of
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node
from headrace.model._core.inference import Inference
from headrace.model._running.parts import part_of
from headrace.model._running.runtime import Runtime, Session

_GROWTH = 1 << 20  # bytes that a result may have, however small its inputs
_BOUNDED = (
    "NonZero",
    "Unique",
    "Compress",
    "Slice",
    "Reshape",
    "Split",
    "TopK",
    "Squeeze",
    "Unsqueeze",
)


class Folder:
    def __init__(self, document: Document) -> None:
        self._document, self._runtime = document, Runtime(threads=1)
        self._pinned = document.pinned()
        self._results: dict[Any, list[Any] | None] = {}

    def run(self, graph: Graph, inference: Inference) -> int:
        """`inference` may be out of date, as folding changes no value."""
        count = 0
        for node in graph.nodes:
            node = graph._nodes[node.id]
            if node._is("Constant") or calls.has_references(node):
                continue
            if node._is("If"):
                count += self._take_branch(node)
            elif (values := self._values(node, inference)) is not None:
                self._document.remove(node)
                for name, value in zip(filter(None, node.outputs), values, strict=True):
                    self._put(graph, name, value)
                count += 1
        return count

    def _put(self, graph: Graph, name: str, value: Any) -> None:
        document = self._document
        if name in graph._output_names:  # not every runtime takes a weight for an output
            proto = surgery.constant_node(name, document.store.tensor(value, name))
            document.add(graph, proto)
        else:
            document.add_constant(graph, name, value)

    def _take_branch(self, node: Node) -> bool:
        condition = self._constant(node.graph, node._input(0))
        if condition is None or tensors.type_of(condition).size != 1:
            return False
        label = "then_branch" if self._document.store.array(condition).item() else "else_branch"
        if label in node.subgraphs:
            surgery.splice(self._document, node, node.subgraphs[label])
        return label in node.subgraphs

    def _constant(self, graph: Graph, name: str) -> tensors.Tensor | None:
        return None if name in self._pinned else self._document.constant(graph, name)

    def _values(self, node: Node, inference: Inference) -> list[Any] | None:
        graph, outputs = node.graph, [x for x in node.outputs if x]
        if not outputs or node.subgraphs or "uantize" in node.op:
            return None
        if len(outputs) == 1 and (fact := inference.fact(graph, outputs[0])).is_constant:
            return [rules.as_array(fact)]
        stored = [self._constant(graph, x) for x in node.inputs if x]
        given = [x for x in stored if x is not None]
        if len(given) < len(stored) or not schemas.is_pure(node):
            return None
        size = sum(map(tensors.stored_bytes, given))
        if size > tensors.SMALL:
            return self._compute(node, size)
        arrays = [self._document.store.array(x) for x in given]
        key = (
            node._key,
            tuple(map(bool, node.inputs + node.outputs)),
            *(x.SerializeToString() for x in node._proto.attribute),
            *((x.dtype, x.shape, repr(x.tolist())) for x in arrays),
        )
        if key not in self._results:
            self._results[key] = self._compute(node, size)
        return self._results[key]

    def _compute(self, node: Node, given: int) -> list[Any] | None:
        outputs, most = [x for x in node.outputs if x], max(given, _GROWTH)
        part = part_of(self._document, node.graph, [node], outputs)
        inference = Inference(part)
        kinds = [inference.type(part.graph, x) for x in outputs]
        for name, kind in zip(outputs, kinds, strict=True):
            if kind is None or kind.kind != "tensor" or (kind.bytes or 0) > most:
                return None
            if kind.bytes is None and not node._is(*_BOUNDED):
                return None
            part.declare(part.graph, name, kind)
        try:
            values = list(Session(part, self._runtime, prepared=True).run({}).values())
        except ModelError:
            return None
        return (
            values if all(isinstance(x, np.ndarray) and x.nbytes <= most for x in values) else None
        )


def constants_to_weights(document: Document, graph: Graph) -> int:
    count = 0
    for node in () if graph._root._is_function else graph._listed():
        tensor = constant_of(node)
        if tensor is not None and node.outputs and node.outputs[0] not in graph._output_names:
            document.remove(node)
            document.set_weight(graph, node.outputs[0], tensor)
            count += 1
    return count


def remove_copies(document: Document, graph: Graph, inference: Inference) -> int:
    """Nodes that give their input unchanged."""
    count = 0
    for node in graph.nodes:
        node = graph._nodes[node.id]
        if not node._is("Identity", "Cast") or not node._input(0) or not node.outputs:
            continue
        before, after = (inference.fact(graph, x[0]) for x in (node.inputs, node.outputs))
        is_copy = node.op == "Identity" or (before.dtype and before.dtype == after.dtype)
        if is_copy and node.outputs[0] not in (*graph._output_names, *document.pinned()):
            surgery.bypass(document, node, node.inputs)
            count += 1
    return count
