"""Brings a copy of a model into the form that ONNX Runtime takes."""

from __future__ import annotations

import contextlib

import onnx

from headrace.model._core import opsets, schemas, surgery
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph

_OLDEST = 7


def runnable(document: Document) -> Document:
    """Nodes keep their ids, and are named by their labels."""
    return prepare(document.copy())[0]


def prepare(ready: Document) -> tuple[Document, surgery.Origins]:
    """In place. Also return where the nodes of inlined functions came from."""
    surgery.name_nodes(ready)
    origins = surgery.inline_all(ready)
    for graph in ready.graphs():
        need_whole(ready, graph)
        graph._changes += 1  # has it sorted
        for name in graph._weights:
            weight = graph._weight(name)
            declared = graph._declared_type(name)
            if not isinstance(weight, onnx.TensorProto) and declared and declared.kind == "sparse":
                ready.declare(graph, name, declared._replace(kind="tensor"))
    for node in list(ready.nodes.values()):
        # Two runs can only be compared if they draw the same numbers.
        if node._is(*schemas.RANDOM) and node._attribute("seed") is None:
            seed = onnx.helper.make_attribute("seed", 1.0)
            ready.change(node, attribute=[*node._proto.attribute, seed])
    opset = ready.opset()
    target = (
        13
        if 0 < opset < _OLDEST
        else opset
        if opset < 22
        else min(opset, schemas.newest_of_runtime())
    )
    if target != opset:
        with contextlib.suppress(ModelError):  # ONNX's reference evaluator may still run it
            twin = ready.copy()
            opsets.convert(twin, target)
            ready = twin
    ready.need_ir_version(4)
    return ready, origins


def need_whole(document: Document, graph: Graph) -> None:
    remedy = "`headrace model check` lists what is wrong."
    if missing := [x for x in graph._free if not graph._home(x)]:
        raise ModelError(f"{document.title} cannot run: nothing gives {missing[0]!r}. {remedy}")
    if stuck := graph._sorted()[1]:
        label = document.label(stuck[0])
        raise ModelError(f"{document.title} cannot run: {label!r} waits on a cycle. {remedy}")
