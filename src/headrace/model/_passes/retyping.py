"""Changes one element type to another throughout a model, with casts where a node cannot follow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import onnx

from headrace.model._core import calls, schemas, surgery, tensors, types
from headrace.model._core.document import Document, constant_of
from headrace.model._core.graph import Graph, Node
from headrace.model._core.inference import Inference
from headrace.model._core.types import Type
from headrace.model._editing.nodes import need_domain

_TYPED_BY_ATTRIBUTE = {"Cast": "to", "ConstantOfShape": "value", "EyeLike": "dtype"}
Slots = tuple[list[bool], list[bool]]  # which of a node's inputs and outputs take the new type


def settle_calls(document: Document) -> None:
    """Inline the templates whose types depend on the call, since one body cannot suit them all."""
    while True:
        inference, seen = Inference(document), dict[Any, set[Any]]()
        for node in document.nodes.values():
            if node._key in document.functions:
                kinds = tuple(
                    types.without_shape(inference.type(node.graph, x)) for x in node.inputs
                )
                seen.setdefault(node._key, set()).add(kinds)
        varied = {
            key
            for key, kinds in seen.items()
            if len(kinds) > 1
            or any(map(calls.has_references, calls.all_nodes(document.functions[key])))
        }
        if not varied:
            return
        surgery.inline_all(
            document,
            lambda x: any(y._key in varied for y in calls.called(document, [x])),  # noqa: B023
        )


def out_of_range(array: Any, target: str) -> bool:
    if not array.size:
        return False
    if not types.is_float(target):
        with np.errstate(all="ignore"):
            return not np.array_equal(array.astype(types.DTYPES[target]), array)
    with np.errstate(all="ignore"):
        return bool((np.isfinite(array) & ~np.isfinite(array.astype(types.DTYPES[target]))).any())


class Retyper:
    """`kept` are the ids of nodes that stay as they are."""

    def __init__(self, document: Document, source: str, target: str, kept: Collection[int]) -> None:
        self._document, self._source, self._target = document, source, target
        inference = Inference(document)
        self._types: dict[Graph, dict[str, Type | None]] = {
            graph: {
                x: inference.type(graph, x)
                for x in (*graph._readers, *graph._writers, *graph.inputs)
            }
            for graph in document.graphs()
        }
        self.kept = set(kept)
        self.too_wide: list[Node] = []
        self._find_wide_constants()
        self._changed: set[tuple[Graph, str]] = set()
        self._casts: dict[tuple[Graph, str, bool], str] = {}
        self.counts = Counter[str]()

    def _is_source(self, graph: Graph, name: str) -> bool:
        type_ = self._types[graph].get(name) if name else None
        return type_ is not None and (type_.kind, type_.dtype) == ("tensor", self._source)

    def _find_wide_constants(self) -> None:
        document, wide = self._document, dict[Any, bool]()
        for node in document.nodes.values():
            stored: list[tuple[Any, Any]] = [
                ((node.graph._home(x), x), document.constant(node.graph, x))
                for x in node.inputs
                if self._is_source(node.graph, x)
            ]
            if node._is("ConstantOfShape") and self._is_source(node.graph, node.outputs[0]):
                stored.append((node.id, node._get("value")))
            for key, tensor in stored:
                if tensor is not None and key not in wide:
                    wide[key] = out_of_range(document.store.array(tensor), self._target)
                if wide.get(key) and node.id not in self.kept:
                    self.kept.add(node.id)
                    self.too_wide.append(node)

    def run(self, keep_io: bool) -> None:
        document = self._document
        self._whole = {x: self._boundary_follows(x) for x in document.bodies}
        self._graph(document.graph, not keep_io)
        for body in document.bodies:
            self._graph(body, self._whole[body])
        for graph in document.graphs():
            for name in list(graph._declared):
                if (graph, name) in self._changed:
                    self._redeclare(graph, name)

    def _inside(self, node: Node) -> Iterator[Node]:
        yield node
        for graph in (*node.subgraphs.values(), *calls.called(self._document, [node])):
            yield from calls.all_nodes(graph)

    def _boundary_follows(self, body: Graph) -> bool:
        users = [x for x in self._document.nodes.values() if x._key == body._key]
        inside = self._inside(users[0]) if users else ()
        return not any(x.id in self.kept for x in (*users, *inside))

    def _slots(self, node: Node) -> Slots:
        graph, document = node.graph, self._document
        ins, outs = ([self._is_source(graph, x) for x in y] for y in (node.inputs, node.outputs))
        unchanged: Slots = [False] * len(ins), [False] * len(outs)
        if node._key in document.functions:
            return (ins, outs) if self._whole[document.functions[node._key]] else unchanged
        kinds = [self._types[graph].get(x) for x in (*node.inputs, *node.outputs) if x]
        if node.id in self.kept or any(x is None or x.kind != "tensor" for x in kinds):
            return unchanged
        if node.subgraphs:
            if not node._is("If", "Loop", "Scan") or any(
                x.id in self.kept for x in self._inside(node)
            ):
                return unchanged
            return [x and (i > 1 or node.op != "Loop") for i, x in enumerate(ins)], outs
        schema = schemas.find(node.domain, node.op, document.opsets(graph).get(node.domain, 0))
        if schema is None or self._must_stay(node):
            return unchanged
        formals = (
            [schemas.formal_at(x, i) for i in range(len(y))]
            for x, y in ((schema.inputs, ins), (schema.outputs, outs))
        )
        given, made = formals
        wanted = types.schema_name(self._target)
        ins = [x and wanted in schemas.allowed(schema, y) for x, y in zip(ins, given, strict=True)]
        outs = [x and wanted in schemas.allowed(schema, y) for x, y in zip(outs, made, strict=True)]
        follows = {y.type_str for x, y in zip(ins, given, strict=True) if x}
        free = any(x and y.type_str not in follows for x, y in zip(outs, made, strict=True))
        if (free and not node._is(*_TYPED_BY_ATTRIBUTE)) or node._get("output_dtype"):
            return unchanged
        return ins, outs

    def _must_stay(self, node: Node) -> bool:
        """Its meaning depends on the type, or ONNX Runtime lacks what its schema allows."""
        return (
            node._is("BitCast", "BitShift", *schemas.RANDOM)
            or node.domain == "ai.onnx.ml"
            or (node.op.startswith("Scatter") and node._get("reduction", "none") != "none")
            or (
                self._source == "int64"
                and (node._is("Range") or (node._is("Pad") and node._input(3) != ""))
            )
        )

    def _graph(self, graph: Graph, ports_follow: bool) -> None:
        document, is_loop = self._document, bool(graph._owner and graph._owner._is("Loop"))
        fed = [x for x in graph.inputs[2 * is_loop :] if self._is_source(graph, x)]
        for name in fed if ports_follow else ():
            self._changed.add((graph, name))
            self._redeclare(graph, name)
            if (default := graph._weight(name)) is not None:
                document.set_weight(graph, name, self._converted(default, name))
        for node in graph.nodes:
            if constant_of(node) is None:
                self._node(node)
        for name in list(graph._output_names):
            if self._is_source(graph, name):
                self._output(graph, name, ports_follow)

    def _redeclare(self, graph: Graph, name: str) -> None:
        if type_ := graph._declared_type(name):
            self._document.declare(graph, name, type_._replace(dtype=self._target))

    def _node(self, node: Node) -> None:
        document, graph = self._document, node.graph
        ins, outs = self._slots(node)
        inputs = [
            self._as(graph, x, y, node) if self._is_source(graph, x) else x
            for x, y in zip(node.inputs, ins, strict=True)
        ]
        fields: dict[str, Any] = {"input": inputs} if tuple(inputs) != node.inputs else {}
        if node._is(*_TYPED_BY_ATTRIBUTE) and outs[0]:
            name, value = _TYPED_BY_ATTRIBUTE[node.op], types.CODES[self._target]
            if name == "value":
                old = node._get(name, tensors.from_array(np.zeros(1, np.float32)))
                value = self._converted(old, "")
            others = [x for x in node._proto.attribute if x.name != name]
            fields["attribute"] = [*others, onnx.helper.make_attribute(name, value)]
        if fields:
            document.change(node, None, **fields)
        self._changed.update((graph, x) for x, y in zip(node.outputs, outs, strict=True) if y)
        self.counts["nodes converted"] += any(ins) or any(outs)
        for inner in node.subgraphs.values():
            self._graph(inner, any(ins) or any(outs))

    def _converted(self, tensor: tensors.Tensor, name: str) -> Any:
        store = self._document.store
        if isinstance(tensor, onnx.SparseTensorProto):
            values = self._converted(tensor.values, name)
            return onnx.SparseTensorProto(values=values, indices=tensor.indices, dims=tensor.dims)
        with np.errstate(all="ignore"):
            return store.tensor(store.array(tensor).astype(types.DTYPES[self._target]), name)

    def _as(self, graph: Graph, name: str, converted: bool, near: Node | None) -> str:
        """A name for the value in the new type, or in the old."""
        document, home = self._document, graph._home(name) or graph
        if ((home, name) in self._changed) == converted:
            return name
        tensor = document.constant(graph, name)
        key = graph if tensor is None else home, name, converted
        if key not in self._casts:
            dtype = self._target if converted else self._source
            fresh = self._casts[key] = document.fresh(f"{name}_{dtype}")
            if tensor is None:
                self._cast(graph, name, fresh, dtype, near)
            else:
                document.add_tensor(home, fresh, self._converted(tensor, fresh))
            self.counts["weights converted"] += tensor is not None
        return self._casts[key]

    def _cast(self, graph: Graph, name: str, to: str, dtype: str, near: Node | None) -> None:
        need_domain(self._document, graph, "")
        label = self._document.fresh(f"{to}_Cast")
        proto = onnx.helper.make_node("Cast", [name], [to], label, to=types.CODES[dtype])
        self._document.add(graph, proto, near)
        self.counts["casts added"] += 1

    def _output(self, graph: Graph, name: str, converted: bool) -> None:
        document, home = self._document, graph._home(name)
        if ((home, name) in self._changed) != converted:
            dtype, other = (self._target, self._source)[:: 1 if converted else -1]
            if name in graph._writers:  # callers know the output's name
                inner = document.fresh(f"{name}_{other}")
                surgery.rename(document, graph, name, inner)
                surgery.rename_ports(document, graph, "outputs", inner, name)
                self._changed.discard((graph, name))
                if not converted:
                    self._changed.add((graph, inner))
                self._cast(graph, inner, name, dtype, None)
            else:
                outer = document.fresh(f"{name}_{dtype}")
                self._cast(graph, name, outer, dtype, None)
                surgery.rename_ports(document, graph, "outputs", name, outer)
                name = outer
        if converted:
            self._redeclare(graph, name)

    def tidy(self) -> None:
        """Drop the constants that were replaced, and give their names to the new ones."""
        document = self._document
        for (graph, name, _), fresh in self._casts.items():
            if (
                name in graph._readers
                or name in document.pinned()
                or document.constant(graph, name) is None
            ):
                continue
            if node := graph.producer(name):
                document.remove(node)
            document.set_weight(graph, name, None)
            document.apply("declared", graph, name, None)
            surgery.rename(document, graph, fresh, name)


def retype(
    document: Document, source: str, target: str, keep_io: bool, kept: Collection[int] = ()
) -> Retyper:
    document.need_ir_version(4)
    retyper = Retyper(document, source, target, kept)
    retyper.run(keep_io)
    retyper.tidy()
    return retyper
