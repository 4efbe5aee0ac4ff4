"""Graphs and nodes. They wrap ONNX's protos and link by name, so any file, however wrong, fits."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import onnx
from google.protobuf.unknown_fields import UnknownFieldSet

from headrace.model._core import tensors, types
from headrace.model._core.tensors import Tensor
from headrace.model._core.types import Type

Info = onnx.ValueInfoProto
_OUTPUT = -1  # stands for the graph's outputs among a value's readers
FunctionKey = tuple[str, str, str]


def plain_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def function_name(key: FunctionKey) -> str:
    domain, name, overload = key
    return f"{domain}.{name}".removeprefix(".") + f":{overload}" * bool(overload)


def copy_without(proto: Any, *fields: str) -> Any:
    """A copy that never holds `fields`, which may be gigabytes."""
    copy, held = type(proto)(), [x.name for x, _ in proto.ListFields() if x.name in fields]
    if not held or len(UnknownFieldSet(proto)):  # only a whole copy keeps a newer ONNX's fields
        copy.CopyFrom(proto)
        for name in held:
            copy.ClearField(name)
        return copy
    for field, value in proto.ListFields():
        if field.name in fields:
            continue
        if hasattr(value, "MergeFrom") and field.message_type is not None:
            getattr(copy, field.name).MergeFrom(value)
        elif isinstance(value, str | bytes | int | float):
            setattr(copy, field.name, value)
        else:
            getattr(copy, field.name).extend(value)
    return copy


class Node:
    """One operator call. It never changes: an edit puts another in its place, with the same `id`.

    `subgraphs` maps an attribute's name to its graph; a list of graphs gives `name[0]` and so on.
    An empty name among the inputs or outputs is one that is left out.
    """

    __slots__ = (
        *("_key", "_place", "_proto"),
        *("domain", "graph", "id", "inputs", "name", "op", "outputs", "subgraphs"),
    )

    def __init__(
        self,
        id: int,
        proto: onnx.NodeProto,
        graph: Graph,
        place: float,
        subgraphs: dict[str, Graph],
    ) -> None:
        self.id, self.graph, self.subgraphs = id, graph, subgraphs
        self.name: str = proto.name
        self.op: str = proto.op_type
        self.domain = plain_domain(proto.domain)
        self.inputs: tuple[str, ...] = tuple(proto.input)
        self.outputs: tuple[str, ...] = tuple(proto.output)
        self._proto, self._place = proto, place
        self._key: FunctionKey = self.domain, self.op, proto.overload
        # Protobuf hands over bytes for a name that is not UTF-8, and this then raises.
        "".join((self.name, *self._key, *self.inputs, *self.outputs))

    def __repr__(self) -> str:
        return f"<{self.op} node {self.name or self.id!r}: {self.inputs} -> {self.outputs}>"

    def _is(self, *ops: str) -> bool:
        return not self.domain and self.op in ops

    def _attribute(self, name: str) -> onnx.AttributeProto | None:
        return next((x for x in self._proto.attribute if x.name == name), None)

    def _get(self, name: str, default: Any = None) -> Any:
        """An attribute's value, with strings as text and tensors as protos."""
        attribute = self._attribute(name)
        return default if attribute is None else attribute_value(attribute)

    def _input(self, index: int) -> str:
        return self.inputs[index] if index < len(self.inputs) else ""

    def _reads(self) -> list[str]:
        """Its inputs, and the values that its subgraphs take from outside."""
        names = [x for x in self.inputs if x]
        for graph in self.subgraphs.values():
            names += graph._free
        return names

    def _write(self, proto: onnx.NodeProto) -> None:
        proto.CopyFrom(self._proto)
        for label, slot in graph_slots(proto) if self.subgraphs else ():
            self.subgraphs[label]._write(slot)


def attribute_value(attribute: onnx.AttributeProto) -> Any:
    if attribute.ref_attr_name:
        return None
    if attribute.type == attribute.UNDEFINED:  # the first version of the format had no type
        held = [
            x for field, x in attribute.ListFields() if field.name not in ("name", "doc_string")
        ]
        value: Any = held[0] if held else None
        value = list(value) if hasattr(value, "extend") else value
    else:
        value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, list):
        return [x.decode(errors="replace") if isinstance(x, bytes) else x for x in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def graph_slots(proto: onnx.NodeProto) -> Iterator[tuple[str, onnx.GraphProto]]:
    seen = set()
    for attribute in proto.attribute:
        if attribute.HasField("g") or attribute.graphs:
            name = str(attribute.name)
            while name in seen:
                name += "'"
            seen.add(name)
            if attribute.HasField("g"):
                yield name, attribute.g
            for i, graph in enumerate(attribute.graphs):
                yield f"{name}[{i}]", graph


class Graph:
    """A model's main graph, a subgraph, or the body of a function. Change it through its model."""

    def __init__(self, header: onnx.GraphProto | onnx.FunctionProto) -> None:
        self._header: Any = header
        self._inputs: tuple[Info, ...] = ()
        self._outputs: tuple[Info, ...] = ()
        self._nodes: dict[int, Node] = {}
        # A name has one entry each in a sound graph; a broken one keeps its duplicates.
        self._weights: dict[str, tuple[tuple[float, Tensor], ...]] = {}
        self._declared: dict[str, tuple[tuple[float, Info], ...]] = {}
        self._owner: Node | None = None
        self._input_names: dict[str, Info] = {}
        self._output_names: dict[str, Info] = {}
        self._writers: dict[str, tuple[int, ...]] = {}
        self._readers: dict[str, dict[int, int]] = {}
        self._free: dict[str, None] = {}  # read here and not defined here
        self._changes = 0  # to its nodes; an untouched graph is saved in the order it came in

    def __repr__(self) -> str:
        return f"<graph {self.name!r} with {len(self._nodes)} nodes>"

    @property
    def name(self) -> str:
        return function_name(self._key) if self._is_function else str(self._header.name)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(x.name for x in self._inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(x.name for x in self._outputs)

    @property
    def weights(self) -> tuple[str, ...]:
        return tuple(sorted(self._weights, key=lambda x: self._weights[x][0][0]))

    @property
    def nodes(self) -> list[Node]:
        """In the order in which they would be saved."""
        return self._sorted()[0] if self._changes else self._listed()

    @property
    def owner(self) -> Node | None:
        """The node whose subgraph this is."""
        return self._owner

    def producer(self, value: str) -> Node | None:
        writers = self._writers.get(value)
        return self._nodes[writers[0]] if writers else None

    def consumers(self, value: str) -> list[Node]:
        """The nodes of this graph that read `value`, themselves or in a subgraph."""
        return [self._nodes[x] for x in self._readers.get(value, ()) if x != _OUTPUT]

    @property
    def _is_function(self) -> bool:
        return isinstance(self._header, onnx.FunctionProto)

    @property
    def _key(self) -> FunctionKey:
        return plain_domain(self._header.domain), self._header.name, self._header.overload

    @property
    def _root(self) -> Graph:
        return self._owner.graph._root if self._owner else self

    @property
    def _feeds(self) -> list[str]:
        """The inputs that need a value, which are those with no weight for a default."""
        return [x for x in self._input_names if x not in self._weights]

    def _defines(self, name: str) -> bool:
        return name in self._writers or name in self._weights or name in self._input_names

    def _home(self, name: str) -> Graph | None:
        """The graph, this or an outer one, that defines `name`."""
        if self._defines(name):
            return self
        return self._owner.graph._home(name) if self._owner else None

    def _weight(self, name: str) -> Tensor | None:
        entries = self._weights.get(name)
        return entries[0][1] if entries else None

    def _declared_type(self, name: str) -> Type | None:
        for info in (self._input_names.get(name), self._output_names.get(name)):
            if info is not None and (type_ := types.from_proto(info.type)):
                return type_
        entries = self._declared.get(name)
        return types.from_proto(entries[0][1].type) if entries else None

    def _listed(self) -> list[Node]:
        return sorted(self._nodes.values(), key=lambda x: (x._place, x.id))

    def _walk(self) -> Iterator[Graph]:
        yield self
        for node in [x for x in self._nodes.values() if x.subgraphs]:
            for graph in node.subgraphs.values():
                yield from graph._walk()

    def _sources(self, node: Node) -> list[int]:
        writers = self._writers
        return [writers[x][0] for x in node._reads() if x in writers]

    def _sorted(self) -> tuple[list[Node], list[Node]]:
        """All nodes, each after its sources and else in place; and those that a cycle holds up."""
        listed, seen = self._listed(), set[int]()
        for node in listed:
            if not seen.issuperset(self._sources(node)):
                break
            seen.add(node.id)
        else:
            return listed, []
        order, rest = listed[: len(seen)], listed[len(seen) :]
        waits = [set(self._sources(x)) - seen for x in rest]
        users: dict[int, list[int]] = {}
        for i, sources in enumerate(waits):
            for source in sources:
                users.setdefault(source, []).append(i)
        ready = [i for i, sources in enumerate(waits) if not sources]
        while ready:
            order.append(node := rest[heapq.heappop(ready)])
            for user in users.get(node.id, ()):
                waits[user].remove(node.id)
                if not waits[user]:
                    heapq.heappush(ready, user)
        stuck = [x for x, sources in zip(rest, waits, strict=True) if sources]
        return order + stuck, stuck

    def _ancestors(
        self, names: Iterable[str], stop: Callable[[str], bool] | None = None
    ) -> set[int]:
        """The nodes that computing `names` takes, if the values that `stop` picks are given."""
        found, pending = set[int](), list(names)
        while pending:
            name = pending.pop()
            node = None if stop and stop(name) else self.producer(name)
            if node is not None and node.id not in found:
                found.add(node.id)
                pending += node._reads()
        return found

    # The setters below keep the indexes right. Only a document calls them, which journals them.

    def _set_node(self, id: int, node: Node | None) -> None:
        old = self._nodes.pop(id, None)
        if old is not None:
            for name in old._reads():
                self._count(name, id, -1)
            for graph in old.subgraphs.values():
                graph._owner = None
            for name in filter(None, old.outputs):
                if rest := tuple(x for x in self._writers.pop(name, ()) if x != id):
                    self._writers[name] = rest
                self._settle(name)
        if node is not None:
            self._nodes[id] = node
            for graph in node.subgraphs.values():
                graph._owner = node
            for name in filter(None, node.outputs):
                self._writers[name] = (*self._writers.get(name, ()), id)
                if name in self._free:
                    self._settle(name)
            for name in node._reads():
                self._count(name, id, 1)

    def _set_weight(self, name: str, entries: tuple[tuple[float, Tensor], ...] | None) -> None:
        if entries:
            self._weights[name] = entries
        else:
            self._weights.pop(name, None)
        self._settle(name)

    def _set_inputs(self, inputs: tuple[Info, ...]) -> None:
        before = self._input_names
        self._inputs, self._input_names = inputs, {x.name: x for x in inputs}
        "".join(self._input_names)
        for name in (*before, *self._input_names):
            self._settle(name)

    def _set_outputs(self, outputs: tuple[Info, ...]) -> None:
        before = self._output_names
        self._outputs, self._output_names = outputs, {x.name: x for x in outputs}
        "".join(self._output_names)
        for names, step in ((self._output_names, 1), (before, -1)):
            for name in filter(None, names):
                self._count(name, _OUTPUT, step)

    def _count(self, name: str, reader: int, step: int) -> None:
        readers = self._readers.get(name)
        if readers is None:
            self._readers[name] = {reader: step}
        elif count := readers.get(reader, 0) + step:
            readers[reader] = count
            return
        else:
            del readers[reader]
            if readers:
                return
            del self._readers[name]
        self._settle(name)

    def _settle(self, name: str) -> None:
        free = name in self._readers and not self._defines(name)
        if free == (name in self._free):
            return
        if free:
            self._free[name] = None
        else:
            del self._free[name]
        if self._owner:
            self._owner.graph._count(name, self._owner.id, 1 if free else -1)

    def _write(self, proto: Any) -> None:
        proto.CopyFrom(self._header)
        for node in self.nodes:
            node._write(proto.node.add())
        proto.value_info.extend(_in_order(self._declared))
        if self._is_function:
            proto.input.extend(self.inputs)
            proto.output.extend(self.outputs)
            return
        proto.input.extend(self._inputs)
        proto.output.extend(self._outputs)
        for weight in _in_order(self._weights):
            dense = isinstance(weight, onnx.TensorProto)
            (proto.initializer if dense else proto.sparse_initializer).add().CopyFrom(weight)

    def _read(self, proto: Any, next_id: Callable[[], int]) -> None:
        if self._is_function:
            self._set_inputs(tuple(Info(name=x) for x in proto.input))
        else:
            self._set_inputs(tuple(proto.input))
            for place, weight in enumerate((*proto.initializer, *proto.sparse_initializer)):
                name = tensors.name_of(weight)
                self._weights[name] = (*self._weights.get(name, ()), (place, weight))
        for place, info in enumerate(proto.value_info):
            self._declared[info.name] = (*self._declared.get(info.name, ()), (place, info))
        "".join((self.name, *self._weights, *self._declared))
        for node in proto.node:
            id = next_id()
            self._set_node(id, read_node(id, node, self, id, next_id))
        self._set_outputs(tuple(Info(name=x) if self._is_function else x for x in proto.output))


def _in_order(table: dict[str, tuple[tuple[float, Any], ...]]) -> list[Any]:
    entries = [entry for group in table.values() for entry in group]
    return [value for _, value in sorted(entries, key=lambda x: x[0])]


def read_graph(proto: onnx.GraphProto | onnx.FunctionProto, next_id: Callable[[], int]) -> Graph:
    held = "node", "input", "output", "value_info", "initializer", "sparse_initializer"
    graph = Graph(copy_without(proto, *held))
    graph._read(proto, next_id)
    return graph


def read_node(
    id: int, proto: onnx.NodeProto, graph: Graph, place: float, next_id: Callable[[], int]
) -> Node:
    subgraphs = {label: read_graph(slot, next_id) for label, slot in graph_slots(proto)}
    if subgraphs:
        whole, proto = proto, copy_without(proto, "attribute")
        for attribute in whole.attribute:
            hollow = proto.attribute.add()
            hollow.CopyFrom(copy_without(attribute, "g", "graphs"))
            if attribute.HasField("g"):
                hollow.g.SetInParent()
            hollow.graphs.extend(onnx.GraphProto() for _ in attribute.graphs)
    return Node(id, proto, graph, place, subgraphs)
