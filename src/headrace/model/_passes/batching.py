"""Changes a model's batch size."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace.model._core import calls, surgery
from headrace.model._core.document import Document
from headrace.model._core.graph import Node
from headrace.model._core.inference import Inference
from headrace.model._core.types import Dim, Type
from headrace.model._running import differences
from headrace.model._running.differences import Difference, Drift
from headrace.model._running.inputs import InputsRef, feeds
from headrace.model._running.runtime import Runtime, Session


def batched_inputs(document: Document) -> tuple[Dim, list[str]]:
    """The batch size is the first size of the input of highest rank. Others have it or not."""
    kinds = {x: document.graph._declared_type(x) for x in document.graph._feeds}
    shapes = {name: x.shape for name, x in kinds.items() if x and x.shape}
    if not shapes:
        raise ArgumentError(f"{document.title} has no input with a batch axis. Set its type first.")
    size = max(shapes.values(), key=len)[0]
    return size, [name for name, shape in shapes.items() if shape[0] == size]


def set_batch(document: Document, new: int | str) -> int:
    """Return how many Reshape nodes had the old size written into them."""
    (old, names), graph = batched_inputs(document), document.graph
    symbol, count = document.fresh("<batch>"), 0

    def resize(size: int | str, outputs: list[str]) -> None:
        for name in (*names, *outputs):
            type_ = graph._declared_type(name)
            assert type_ and type_.shape
            document.declare(graph, name, type_._replace(shape=(size, *type_.shape[1:])))

    if isinstance(old, int):
        surgery.inline_all(document, lambda x: _reshapes(document, x))
    declared = {x: graph._declared_type(x) for x in graph._output_names if x not in names}
    outputs = [name for name, x in declared.items() if x and x.shape and x.shape[0] == old]
    for inner in graph._walk():
        for name in list(inner._declared):
            document.apply("declared", inner, name, None)
        for name in (*inner.inputs, *inner.outputs) if inner._owner else ():
            if (type_ := inner._declared_type(name)) and type_.shape:
                opened = tuple(None if x == old else x for x in type_.shape)
                document.declare(inner, name, type_._replace(shape=opened))
    resize(symbol, [])
    inference = Inference(document, trust=False).watch()
    for inner in list(graph._walk()):
        for node in inner.nodes:
            if isinstance(old, int) and node._is("Reshape") and node._input(1):
                count += _open_reshape(document, node, inference, old, symbol)
    found = {name: inference.type(graph, name) for name in declared}
    document.watchers.clear()
    resize(new, outputs)
    for name, type_ in found.items():
        if type_ and type_.shape and (stated := graph._declared_type(name)):
            document.declare(graph, name, _restated(stated, type_, symbol, new))
    return count


def _reshapes(document: Document, call: Node) -> bool:
    return any(
        x._is("Reshape") for body in calls.called(document, [call]) for x in calls.all_nodes(body)
    )


def _restated(stated: Type, found: Type, symbol: str, new: int | str) -> Type:
    assert found.shape is not None
    before = stated.shape if stated.shape and len(stated.shape) == len(found.shape) else found.shape
    shape = []
    for was, size in zip(before, found.shape, strict=True):
        is_open = size is None and (was == new or not isinstance(was, int))
        shape.append(new if size == symbol else was if is_open else size)
    return stated._replace(shape=tuple(shape))


def _open_reshape(
    document: Document, node: Node, inference: Inference, old: int, symbol: str
) -> bool:
    graph = node.graph
    wanted, shape = (
        document.array(graph, node.inputs[1]),
        inference.fact(graph, node.inputs[0]).shape,
    )
    if wanted is None or not wanted.size or not shape or not (symbol in shape or None in shape):
        return False
    sizes, fields = wanted.tolist(), dict[str, Any]()
    if shape[0] == symbol and sizes[0] == old and 0 not in sizes:
        sizes[0] = 0
        fields["attribute"] = []  # allowzero
    elif -1 not in sizes and 0 not in sizes:
        # The batch is merged with another axis, or has moved.
        axis = shape.index(symbol if symbol in shape else None)
        outer, product = int(np.prod([x for x in shape[:axis] if isinstance(x, int)])), 1
        at = 0
        while at < len(sizes) - 1 and product * sizes[at] <= outer and product < outer:
            product, at = product * sizes[at], at + 1
        sizes[at] = -1
    else:
        return False
    name = document.add_constant(graph, document.fresh(node.inputs[1]), np.array(sizes, np.int64))
    document.change(node, None, input=[node.inputs[0], name], **fields)
    return True


def drift(before: Document, after: Document, inputs: InputsRef, runtime: Runtime) -> Drift:
    """The new model gets the old one's samples, repeated to its size, and must agree on each."""
    sessions = Session(before, runtime), Session(after, runtime)
    names, size = batched_inputs(before)[1], batched_inputs(after)[0]
    worst: dict[str, Difference] = {}
    for feed in feeds(before, inputs):
        count = len(feed[names[0]])
        rows = np.arange(size if isinstance(size, int) else count + 2) % count
        wider = {x: y[rows] if x in names else y for x, y in feed.items()}
        old, new = (
            sessions[0].run(feed),
            sessions[1].run(differences.feed_for(after, before, wider)),
        )
        for name, value in old.items():
            shapes = (
                np.shape(value) if isinstance(value, np.ndarray) else (),
                getattr(new[name], "shape", ()),
            )
            for axis, (a, b) in enumerate(zip(*shapes, strict=False)):
                if (
                    a * len(rows) == b * count
                    and a % count == 0
                    and (a != b or count == len(rows) == a)
                ):
                    split = value.reshape(*value.shape[:axis], count, -1, *value.shape[axis + 1 :])
                    value = split.take(rows, axis).reshape(
                        *value.shape[:axis], b, *value.shape[axis + 1 :]
                    )
                    break
            worst[name] = differences.difference(name, value, new[name])._worse(worst.get(name))
    return Drift(list(worst.values()), sessions[1].engine)
