"""`diff`: how two models differ in structure, weights and outputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import onnx

from headrace.model._core import tensors
from headrace.model._core.document import Document, constant_of
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node, attribute_value, function_name
from headrace.model._core.matching import Matching
from headrace.model._core.reports import Report
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._passes.outcome import need_use
from headrace.model._running import differences
from headrace.model._running.differences import Difference, Drift
from headrace.model._running.inputs import InputsRef
from headrace.model._running.runtime import Runtime


@dataclasses.dataclass(frozen=True)
class Change(Report):
    """`part` is node, weight, input, output, template, opset or metadata.

    `first` and `second` are its names in the two models. A change of name alone is "renamed".
    """

    kind: Literal["added", "removed", "changed", "renamed"]
    part: str
    first: str | None
    second: str | None
    detail: str = ""
    graph: str = ""


@dataclasses.dataclass(frozen=True)
class Diff(Report):
    structure: list[Change]
    weights: list[Difference]  # those whose values differ
    drift: Drift | None
    notes: list[str]

    @property
    def same(self) -> bool:
        """Whether nothing but the names of inner parts differs."""
        moved = self.drift is not None and self.drift.relative > 0
        return not (moved or self.weights or any(x.kind != "renamed" for x in self.structure))


def diff(
    first: ModelRef,
    second: ModelRef,
    *,
    compare: bool = True,
    inputs: InputsRef = None,
    runtime: Runtime | None = None,
) -> Diff:
    """Nodes are paired by name, or else by their place. `compare` runs both models."""
    need_use(compare, inputs)
    a, b = as_model(first)._document, as_model(second)._document
    walk = _Walk(a, b)
    changes = list(walk.model())
    drift, notes = None, walk.notes
    if compare:
        try:
            drift = differences.drift(a, b, inputs, runtime or Runtime())
        except ModelError as error:
            notes.append(f"The outputs were not compared. {error}")
    return Diff(changes, walk.weights, drift, notes)


def _tables(part: str, both: Iterable[dict[str, Any]], graph: str = "") -> Iterator[Change]:
    a, b = both
    for key in {**a, **b}:
        if key not in b:
            yield Change("removed", part, key, None, str(a[key]), graph)
        elif key not in a:
            yield Change("added", part, None, key, str(b[key]), graph)
        elif a[key] != b[key]:
            yield Change("changed", part, key, key, f"{a[key]} -> {b[key]}", graph)


class _Walk:
    def __init__(self, a: Document, b: Document) -> None:
        self._a, self._b, self._matching = a, b, Matching(a, b)
        self.weights: list[Difference] = []
        self.notes: list[str] = []

    def model(self) -> Iterator[Change]:
        both = self._a, self._b
        yield from _tables(
            "opset", ({k or "ai.onnx": v for k, v in x.opsets().items()} for x in both)
        )
        yield from _tables(
            "metadata", ({y.key: y.value for y in x.header.metadata_props} for x in both)
        )
        yield from _tables(
            "template", (dict.fromkeys((y.name for y in x.bodies), "") for x in both)
        )
        for a, b in self._matching.graphs:
            yield from self._graph(a, b)

    def _graph(self, a: Graph, b: Graph) -> Iterator[Change]:
        place, matching = self._a.scope(a), self._matching
        for side in ("input", "output"):
            names = [x._feeds if side == "input" else x.outputs for x in (a, b)]
            keys = names if a is self._a.graph else [[str(i) for i in range(len(x))] for x in names]
            kinds = (
                {k: x._declared_type(y) for k, y in zip(ks, ys, strict=True)}
                for x, ks, ys in zip((a, b), keys, names, strict=True)
            )
            yield from _tables(side, kinds, place)
        for old, new in zip(a.outputs, b.outputs, strict=False):
            if (a is not self._a.graph or old == new) and matching.value(a, old) != new:
                yield Change("changed", "output", old, new, "comes from another node", place)
        taken = set[int]()
        for node in a.nodes:
            if constant_of(node) is not None:
                continue
            label, twin = self._a.label(node), matching.nodes.get(node.id)
            if twin is None:
                yield Change("removed", "node", label, None, function_name(node._key), place)
                continue
            taken.add(twin.id)
            if details := list(self._node(node, twin)):
                yield Change(
                    "changed", "node", label, self._b.label(twin), "; ".join(details), place
                )
            elif node.name != twin.name:
                yield Change("renamed", "node", label, self._b.label(twin), "", place)
        for node in b.nodes:
            if node.id not in taken and constant_of(node) is None:
                yield Change(
                    "added", "node", None, self._b.label(node), function_name(node._key), place
                )
        yield from self._stored(a, b, place)

    def _node(self, a: Node, b: Node) -> Iterator[str]:
        if a._key != b._key:
            yield f"{function_name(a._key)} -> {function_name(b._key)}"
        for i in range(max(len(a.inputs), len(b.inputs))):
            old, new = a._input(i), b._input(i)
            if not self._same_input(a.graph, old, b.graph, new):
                yield f"input {i}: {old or 'none'} -> {new or 'none'}"
        if sum(map(bool, a.outputs)) != sum(map(bool, b.outputs)):
            yield f"{len(a.outputs)} outputs -> {len(b.outputs)}"
        for name in dict.fromkeys(x.name for x in (*a._proto.attribute, *b._proto.attribute)):
            old, new = _shown(self._a, a._attribute(name)), _shown(self._b, b._attribute(name))
            if old != new:
                yield f"{name}: {old[:60]} -> {new[:60]}"

    def _same_input(self, a: Graph, old: str, b: Graph, new: str) -> bool:
        if not old or not new or self._matching.value(a, old) == new:
            return bool(old) == bool(new)
        # One model may share a constant that the other repeats.
        x, y = self._a.constant(a, old), self._b.constant(b, new)
        small = x is not None and y is not None and tensors.stored_bytes(x) <= tensors.SMALL
        return small and _text(self._a, x) == _text(self._b, y)

    def _stored(self, a: Graph, b: Graph, place: str) -> Iterator[Change]:
        these, those = _constants(a), _constants(b)
        for name, tensor in these.items():
            twin, kind = self._matching.value(a, name), tensors.type_of(tensor)
            if twin not in those:
                yield Change("removed", "weight", name, None, str(kind), place)
                continue
            other = those.pop(twin)
            if kind != tensors.type_of(other):
                yield Change(
                    "changed", "weight", name, twin, f"{kind} -> {tensors.type_of(other)}", place
                )
            if kind.shape == tensors.type_of(other).shape:
                try:
                    arrays = self._a.store.array(tensor), self._b.store.array(other)
                except ModelError as error:
                    self.notes[:] = [f"Not all weights were compared. {error}"]
                    continue
                if arrays[0].dtype.kind == "O" or arrays[0].tobytes() != arrays[1].tobytes():
                    apart = differences.difference(name, *arrays)
                    self.weights += [apart] * (apart.max_abs > 0)
        for name, tensor in those.items():
            yield Change("added", "weight", None, name, str(tensors.type_of(tensor)), place)


def _constants(graph: Graph) -> dict[str, tensors.Tensor]:
    made = {x.outputs[0]: constant_of(x) for x in graph._nodes.values() if x.outputs}
    stored = {name: x[0][1] for name, x in graph._weights.items()}
    return stored | {name: x for name, x in made.items() if x is not None}


def _text(document: Document, value: Any) -> str:
    if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
        fault = document.store.fault(value)
        return f"{tensors.type_of(value)} {fault or document.store.array(value).tolist()}"
    return (
        str([_text(document, x) for x in value]).replace("'", "")
        if isinstance(value, list)
        else repr(value)
    )


def _shown(document: Document, attribute: onnx.AttributeProto | None) -> str:
    if attribute is None:
        return "none"
    return (
        f"@{attribute.ref_attr_name}"
        if attribute.ref_attr_name
        else _text(document, attribute_value(attribute))
    )
