"""Runs a pipeline's operators on one sample whose sizes and values are symbols."""

from __future__ import annotations

import dataclasses
import functools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from headrace._backends.cpu.backend import Backend
from headrace._backends.portable import numbers
from headrace._backends.portable import values as v
from headrace._backends.portable.lowering import Lowering, Traced, lowers, symbol
from headrace._backends.portable.values import BOOL, I64, Untranslatable, Value
from headrace._engine.folding import fold_constants
from headrace._engine.program import Call
from headrace._errors import ArgumentError, DataError, ShapeError
from headrace._graph.nodes import Edge, Node, edge_of
from headrace._graph.simplify import Graph
from headrace._operators.context import Context
from headrace._operators.decoders import TypedPixels
from headrace._operators.schema import Operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch, HostData
from headrace._tape.symbols import Symbol
from headrace._tape.xp import Column
from headrace.serve._export.inputs import Input, decoded_kind, refusal

T = TypeVar("T")
_ONE = np.zeros(1, np.int64)
_MOST_COLUMNS = 64
_NEEDS_DATA = "it plans from values or sizes that an export does not know"


class Trace(NamedTuple):
    inputs: dict[str, Value]  # decoded
    outputs: list[Value]
    shapes: list[tuple[int | None, ...]]


@lowers(primitives.Decode)
def _decode(op: primitives.Decode, batch: Batch, columns: Any, pixels: Value) -> Value:
    return pixels


def _batch(value: Value, shape: Sequence[Column] | None = None, layout: str = "") -> Batch:
    """A size that is None, or all if `shape` is, comes from the value."""
    sizes = enumerate([None] * value.rank if shape is None else shape)
    columns = tuple(symbol(value.extent(axis)) if x is None else x for axis, x in sizes)
    return Batch(Traced(value), (), value.dtype, columns, layout, _ONE)


class _Context(Context):
    def __init__(self, node: Node, lower: Lowering) -> None:
        self.positions, self.batch_size, self.device = _ONE, 1, node.device
        self._lower = lower
        self.failures: list[Value] = []

    def reject(
        self, mask: Column, explain: Callable[[int], str], error: type[DataError] = ShapeError
    ) -> None:
        if isinstance(mask, Symbol):
            self.failures.append(self._lower.columns(mask, BOOL))
        elif np.any(mask):
            raise Untranslatable("it refuses every sample")

    def traced(self, batch: Batch) -> tuple[Column, ...] | None:
        if batch.ndim > 1:
            return None
        if batch.data is not None:
            return tuple(np.ravel(batch.data[0]))
        count, flat = (
            numbers.known(batch.shape[0]) if batch.ndim else 1,
            self._lower(batch).reshape([-1]),
        )
        return tuple(symbol(flat.take(i)) for i in range(count)) if count <= _MOST_COLUMNS else None

    def demand(self, batch: Batch) -> HostData:
        if batch.data is None:
            raise Untranslatable(_NEEDS_DATA)
        return batch.data

    def compute(self, batch: Batch) -> None:
        return

    def once(self, make: Callable[[], T]) -> T:
        return make()

    def stack(self, columns: Sequence[Column], dtype: np.dtype[Any]) -> Batch:
        if not any(isinstance(x, Symbol) for x in columns):
            return super().stack(columns, dtype)
        return _batch(v.vector(self._lower.columns.all(columns, dtype), dtype), (len(columns),))

    def image_headers(self, encoded: Batch) -> primitives.ImageHeaders:
        height, width, channels = map(symbol, self._lower(encoded).shape)
        return primitives.ImageHeaders(height, width, channels, 1, {})

    def each(self, *_: Any, **__: Any) -> NoReturn:
        raise Untranslatable(_NEEDS_DATA)

    read = take_turn = each


class _Tracer:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._lower = Lowering()
        self.batches: dict[Edge, Batch] = {}
        self.inputs: dict[str, Value] = {}
        self._taken: dict[Edge, Value] = {}  # within a branch: whether the sample takes it
        self._encoded: dict[Edge, Input] = {}
        for one in inputs:
            entry, edge = one.entry, (one.source, 0)
            value = self.inputs[entry.name] = Value(
                "input", [], np.dtype(entry.dtype), len(entry.shape)
            )
            self.batches[edge] = _batch(value, entry.shape, entry.layout)
            if entry.is_encoded:
                self._encoded[edge] = one

    def value(self, edge: Edge) -> Value:
        if edge in self._encoded:
            raise Untranslatable("it takes encoded bytes, and an export begins after decoding")
        return self._lower(self.batches[edge])

    def visit(self, node: Node, operation: Operator) -> None:
        call = Call(node, operation, 0)
        if call.needs and call.needs[0] in self._taken:
            self._taken.update({(node, i): self._taken[call.needs[0]] for i in range(call.outputs)})
        control = getattr(self, "_" + operation.name.removeprefix("_conditional."), None)
        if operation.name.startswith("_conditional.") and control:
            outputs = control(node, *call.inputs)
        elif decoded_kind(node) == "audio":
            outputs = self._audio(node, call.inputs[0])
        else:
            outputs = self._call(call)
        self.batches.update({(node, i): x for i, x in enumerate(outputs)})

    def _call(self, call: Call) -> list[Batch]:
        node, ctx = call.node, _Context(call.node, self._lower)
        inputs = [self.batches[x] for x in call.inputs]
        if decoded_kind(node):
            inputs[0] = Batch(inputs[0].op, (), np.dtype(np.uint8), (1,), "", _ONE)
        for edge in call.needs[bool(decoded_kind(node)) :]:
            self.value(edge)
        columns = {
            name: call.operator.arguments[name].kind.columns(ctx, name, self.batches[edge])
            for name, edge in call.per_sample.items()
        }
        keywords = call.operator.bind({**node.constants, **columns})
        if isinstance(keywords.get("pixels"), TypedPixels):  # the kinds differ in decoding alone
            keywords["pixels"] = TypedPixels(**dataclasses.asdict(keywords["pixels"]))
        outputs = []
        for batch in call.operator.run(ctx, inputs, keywords):
            if batch.data is None or ctx.failures:
                value = self._lower(batch)
                if ctx.failures:
                    failed = functools.reduce(operator.or_, ctx.failures)
                    value = v.unless(failed, f"{node.label} refuses this sample", value)
                shape = [x if isinstance(x, Symbol) else int(numbers.known(x)) for x in batch.shape]
                batch = _batch(value, shape, batch.layout)
            outputs.append(batch)
        return outputs

    def _audio(self, node: Node, encoded: Edge) -> list[Batch]:
        rate = node.constants.get("sample_rate", 0)
        return [self.batches[encoded], *[_batch(v.value(rate, v.F32))] * (rate > 0)]

    def _scalar(self, edge: Edge, dtype: v.Type) -> Value:
        return self.value(edge).to(dtype)

    def _branches(self, node: Node, source: Edge, sides: Sequence[Value]) -> list[Batch]:
        outer = self._taken.get(source)
        for i, side in enumerate(sides):
            self._taken[node, i] = side if outer is None else v.choose(outer, side, v.value(False))
        return [_batch(x) for x in sides]

    def _fork(self, node: Node, condition: Edge) -> list[Batch]:
        taken = self._scalar(condition, BOOL)
        return self._branches(node, condition, [taken, ~taken])

    def _switch(self, node: Node, index: Edge) -> list[Batch]:
        chosen = v.clip(self._scalar(index, I64), 0, node.constants["count"] - 1)
        return self._branches(
            node, index, [v.apply("equal", chosen, i) for i in range(node.constants["count"])]
        )

    def _union(self, node: Node, whole: Edge, *members: Edge) -> list[Batch]:
        taken = self._taken[node, 0] = functools.reduce(
            operator.or_, map(self._taken.__getitem__, members)
        )
        return [_batch(taken)]

    def _select(self, node: Node, members: Edge, x: Edge) -> list[Batch]:
        if x in self._encoded:
            self._encoded[node, 0] = self._encoded[x]
        return [self.batches[x]]

    def _not(self, node: Node, x: Edge) -> list[Batch]:
        return [_batch(~self._scalar(x, BOOL))]

    def _merge(self, node: Node, members: Edge, *parts: Edge) -> list[Batch]:
        batches, result = [self.batches[x] for x in parts], self.value(parts[-1])
        if len({(x.dtype, x.ndim, x.layout) for x in batches}) > 1:
            raise Untranslatable("its branches differ in type, rank or layout")
        for part in parts[-2::-1]:
            result = v.choose(self._taken[part], self.value(part), result)
        shape = [
            first
            if all(
                x is first or (xp.is_uniform(x) and xp.is_uniform(first) and x == first)
                for x in rest
            )
            else None
            for first, *rest in zip(*(x.shape for x in batches), strict=True)
        ]
        return [_batch(result, shape, batches[0].layout)]


def trace(graph: Graph, inputs: Sequence[Input]) -> Trace:
    backend = Backend(1, [])
    try:
        graph = fold_constants(graph, backend, frozenset())
    finally:
        backend.close()
    tracer = _Tracer(inputs)
    for node in graph.nodes():
        if any(edge_of(x) not in tracer.batches for x in node.needs):
            raise refusal(node, "it takes a file's own rate. Give the decoder a `sample_rate`")
        if isinstance(node.operation, Operator):
            try:
                with v.within(node.units), np.errstate(all="ignore"), warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # the pipeline itself has given them
                    tracer.visit(node, node.operation)
            except (Untranslatable, ArgumentError) as reason:
                raise refusal(node, str(reason).rstrip(".")) from None
            except (TypeError, ValueError, AttributeError, IndexError):  # a symbol met NumPy
                raise refusal(node, _NEEDS_DATA) from None
    edges = [edge_of(x) for x in graph.outputs]
    for edge in edges:
        if edge not in tracer.batches or edge in tracer._encoded:
            raise refusal(edge[0], "its encoded bytes, or a file's own rate, are an output")
    shapes = [
        tuple(int(x) if xp.is_uniform(x) else None for x in tracer.batches[edge].shape)
        for edge in edges
    ]
    return Trace(tracer.inputs, [tracer.value(x) for x in edges], shapes)
