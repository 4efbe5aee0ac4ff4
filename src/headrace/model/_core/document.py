"""A whole model, and the few changes from which all others are made. Each can be taken back."""

from __future__ import annotations

import contextlib
import gc
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx

from headrace.model._core import tensors, types
from headrace.model._core.graph import (
    Graph,
    Info,
    Node,
    copy_without,
    plain_domain,
    read_graph,
    read_node,
)
from headrace.model._core.tensors import Array, Store, Tensor
from headrace.model._core.types import Type


class Change(NamedTuple):
    kind: str
    graph: Graph
    key: Any
    old: Any
    new: Any


@contextlib.contextmanager
def no_collections() -> Iterator[None]:
    """Building a large graph makes no garbage, and the collector's passes double its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Document:
    def __init__(self, proto: onnx.ModelProto, store: Store, path: Path | None = None) -> None:
        self.store, self.path = store, path
        self.real_path: Path | None = None  # the file it came from, whatever the current folder
        self.external_data: bool | None = None  # where to save weights; None is where they were
        self.header: onnx.ModelProto = copy_without(proto, "graph", "functions")
        self.journal: list[Change] | None = None
        self.watchers: list[Callable[[Change], None]] = []
        self.last_id = -1
        self._inner_names: set[str] | None = None  # may hold names that are gone
        self._handed: set[str] = set()
        self._suffixes: dict[str, int] = {}
        with no_collections():
            self.graph = read_graph(proto.graph, self.next_id)
            self.bodies = tuple(read_graph(x, self.next_id) for x in proto.functions)
        self.functions = {x._key: x for x in self.bodies}
        self.nodes = {x.id: x for graph in self.graphs() for x in graph._nodes.values()}
        self.named: dict[str, dict[int, None]] = {}
        for node in self.nodes.values():
            self.named.setdefault(node.name, {})[node.id] = None

    @property
    def title(self) -> str:
        return repr(str(self.path)) if self.path else "The model"

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def graphs(self) -> Iterator[Graph]:
        for root in (self.graph, *self.bodies):
            yield from root._walk()

    def label(self, node: Node) -> str:
        """The node's name, made unique with its id where it is empty or shared."""
        unique = node.name and len(self.named.get(node.name, ())) == 1
        return node.name if unique else f"{node.name or node.op}#{node.id}"

    def scope(self, graph: Graph) -> str:
        """Where a graph lies, for reports. The main graph's is empty."""
        owner = graph._owner
        if owner is None:
            return graph.name if graph._is_function else ""
        return f"{self.label(owner)}/" + next(k for k, x in owner.subgraphs.items() if x is graph)

    def opsets(self, graph: Graph | None = None) -> dict[str, int]:
        root = (graph or self.graph)._root
        header = root._header if root._is_function else self.header
        found = {plain_domain(str(x.domain)): x.version for x in header.opset_import}
        return found if found or self.header.ir_version > 2 else {"": 1}

    def opset(self, graph: Graph | None = None) -> int:
        return self.opsets(graph).get("", 0)

    def pinned(self) -> set[str]:
        """Names in the main graph that its training information refers to."""
        names = set[str]()
        for info in self.header.training_info:
            names.update(x.key for x in (*info.initialization_binding, *info.update_binding))
            names.update(read_graph(info.algorithm, itertools.count().__next__)._free)
        return names

    def constant(self, graph: Graph, name: str) -> Tensor | None:
        """The tensor behind a weight or a Constant node, unless a caller can feed another."""
        home = graph._home(name)
        if home is None:
            return None
        if (node := home.producer(name)) is not None:
            return constant_of(node)
        # Before version 4 of the format every weight had to be listed as an input.
        fed = name in home._input_names and self.header.ir_version >= 4
        return None if fed else home._weight(name)

    def stored(self, graph: Graph, name: str) -> Tensor | None:
        """As `constant`, and also the default of an input."""
        home = graph._home(name)
        weight = home._weight(name) if home else None
        return self.constant(graph, name) if weight is None else weight

    def array(self, graph: Graph, name: str) -> Array | None:
        tensor = self.constant(graph, name)
        return None if tensor is None else self.store.array(tensor)

    def to_proto(self) -> onnx.ModelProto:
        """External tensors stay references into the store."""
        proto: onnx.ModelProto = copy_without(self.header)
        self.graph._write(proto.graph)
        for body in self.bodies:
            body._write(proto.functions.add())
        return proto

    def copy(self) -> Document:
        """Shares the protos, which nothing changes, and keeps the nodes' ids."""
        twin = self.like(onnx.GraphProto())
        with no_collections():
            twin.graph = _clone(self.graph)
            twin.apply("functions", twin.graph, None, tuple(map(_clone, self.bodies)))
        twin.header, twin.last_id = self.header, self.last_id
        twin._index(twin.graph._nodes.values(), True)
        return twin

    def like(self, graph: onnx.GraphProto) -> Document:
        """A model around `graph`, with this one's opsets, metadata and files."""
        twin = Document(onnx.ModelProto(graph=graph), self.store, self.path)
        twin.header = copy_without(self.header, "training_info")
        twin.external_data, twin.real_path = self.external_data, self.real_path
        return twin

    def fresh(self, wish: str) -> str:
        """A name that no value or node in the model has, in any graph."""
        name = wish
        while not name or name in self._handed or self.has_name(name):
            self._suffixes[wish] = self._suffixes.get(wish, 0) + 1
            name = f"{wish}_{self._suffixes[wish]}"
        self._handed.add(name)
        return name

    def has_name(self, name: str) -> bool:
        graph = self.graph
        if name in self.named or name in graph._readers or graph._defines(name):
            return True
        if self._inner_names is None:
            self._inner_names = self.pinned()
            for inner in itertools.islice(self.graphs(), 1, None):
                self._inner_names.update(
                    inner._readers, inner._writers, inner._weights, inner.inputs
                )
        return name in self._inner_names

    def add(self, graph: Graph, proto: onnx.NodeProto, near: Node | None = None) -> Node:
        id = self.next_id()
        node = read_node(id, proto, graph, near._place if near else id, self.next_id)
        self.apply("node", graph, id, node)
        return node

    def make(
        self, near: Node, op: str, inputs: Sequence[str], output: str, **attributes: Any
    ) -> Node:
        name = self.fresh(f"{output}_{op}")
        proto = onnx.helper.make_node(op, inputs, [output], name, **attributes)
        return self.add(near.graph, proto, near)

    def remove(self, node: Node) -> None:
        self.apply("node", node.graph, node.id, None)

    def change(self, node: Node, proto: onnx.NodeProto | None = None, **fields: Any) -> Node:
        """Replace fields of the node's proto, or all of it. Its subgraphs stay as they are."""
        node = self.nodes[node.id]
        proto = copy_without(proto or node._proto, *fields)
        for field, value in fields.items():
            if isinstance(value, str):
                setattr(proto, field, value)
            else:
                getattr(proto, field).extend(value)
        new = Node(node.id, proto, node.graph, node._place, node.subgraphs)
        self.apply("node", node.graph, node.id, new)
        return new

    def set_weight(self, graph: Graph, name: str, tensor: Tensor | None) -> None:
        if tensor is not None and tensors.name_of(tensor) != name:
            tensor = tensors.renamed(tensor, name)
        place = graph._weights[name][0][0] if name in graph._weights else self._late()
        self.apply("weight", graph, name, None if tensor is None else ((place, tensor),))

    def add_constant(self, graph: Graph, name: str, value: Any) -> str:
        tensor = self.store.tensor(value, name)
        # Functions have no weights, and before version 4 a weight is also an input.
        if graph._is_function or self.header.ir_version < 4:
            self.add(graph, onnx.helper.make_node("Constant", [], [name], value=tensor))
        else:
            self.set_weight(graph, name, tensor)
        return name

    def add_tensor(self, graph: Graph, name: str, tensor: Tensor | None) -> None:
        """As a weight, or in a function as a Constant node."""
        if tensor is not None and graph._is_function:
            self.add_constant(graph, name, self.store.array(tensor))
        else:
            self.set_weight(graph, name, tensor)

    def declare(self, graph: Graph, name: str, type_: Type | None) -> None:
        """State a value's type wherever the graph does so, or else in its value_info."""
        stated = False
        for kind, names in (("inputs", graph._input_names), ("outputs", graph._output_names)):
            if name in names and not graph._is_function:
                infos = (
                    types.declaration(name, type_, x) if x.name == name else x
                    for x in getattr(graph, f"_{kind}")
                )
                self.apply(kind, graph, None, tuple(infos))
                stated = True
        old = graph._declared.get(name)
        if old or (type_ and not stated):
            place, like = old[0] if old else (self._late(), None)
            entries = type_ and ((place, types.declaration(name, type_, like)),)
            self.apply("declared", graph, name, entries)

    def set_ports(self, graph: Graph, kind: str, infos: Iterable[Info]) -> None:
        self.apply(kind, graph, None, tuple(infos))

    def set_functions(self, bodies: Iterable[Graph]) -> None:
        self.apply("functions", self.graph, None, tuple(bodies))

    def set_header(self, header: Any, graph: Graph | None = None) -> None:
        self.apply("header" if graph else "model", graph or self.graph, None, header)

    def set_opset(self, graph: Graph, domain: str, version: int) -> None:
        root = graph._root if graph._root._is_function else None
        header = copy_without(root._header if root else self.header)
        entries = [x for x in header.opset_import if plain_domain(x.domain) == domain]
        for entry in entries or [header.opset_import.add(domain=domain)]:
            entry.version = version
        self.set_header(header, root)

    def need_ir_version(self, version: int) -> None:
        if self.header.ir_version >= version:
            return
        if self.header.ir_version < 4 <= version:
            for graph in self.graphs():
                self.set_ports(
                    graph, "inputs", (x for x in graph._inputs if x.name not in graph._weights)
                )
        if not self.header.opset_import and self.opset():
            self.set_opset(self.graph, "", self.opset())
        header = copy_without(self.header)
        header.ir_version = version
        self.set_header(header)

    def _late(self) -> float:
        return 1e12 + self.next_id()

    def apply(self, kind: str, graph: Graph, key: Any, new: Any, count: int = 1) -> None:
        """`count` is -1 for taking a change back."""
        old: Any
        if kind == "node":
            old = graph._nodes.get(key)
            same = old is not None and new is not None and old.subgraphs is new.subgraphs
            self._index([old] if old else [], False, not same)
            graph._set_node(key, new)
            self._index([new] if new else [], True, not same)
            names = (new.name, *new.inputs, *new.outputs) if new else ()
        elif kind == "weight":
            old, names = graph._weights.get(key), (key,)
            graph._set_weight(key, new)
        elif kind == "declared":
            old, names = graph._declared.pop(key, None), ()
            if new:
                graph._declared[key] = new
        elif kind in ("inputs", "outputs"):
            old, names = getattr(graph, f"_{kind}"), tuple(x.name for x in new)
            getattr(graph, f"_set_{kind}")(new)
        elif kind == "functions":
            old, self.bodies, names = self.bodies, new, ()
            self.functions = {x._key: x for x in new}
            for bodies, present in ((set(old) - set(new), False), (set(new) - set(old), True)):
                for body in bodies:
                    self._index(body._nodes.values(), present)
        elif kind == "header":
            old, graph._header, names = graph._header, new, ()
        else:
            old, self.header, names = self.header, new, ()
        if graph is not self.graph and self._inner_names is not None:
            self._inner_names.update(names)
        outer: Graph | None = graph if kind == "node" else None
        while outer:  # an owner may now read a value that comes later
            outer._changes += count
            outer = outer._owner.graph if outer._owner else None
        change = Change(kind, graph, key, old, new)
        if self.journal is not None:
            self.journal.append(change)
        for watcher in self.watchers:
            watcher(change)

    def forget_names(self) -> None:
        """Before each edit, so that fresh names depend on the model alone, and a log replays."""
        self._inner_names, self._handed, self._suffixes = None, set(), {}

    def _index(self, nodes: Iterable[Node], present: bool, deep: bool = True) -> None:
        for node in nodes:
            if present:
                self.nodes[node.id] = node
                self.named.setdefault(node.name, {})[node.id] = None
                if node.graph is not self.graph and self._inner_names is not None:
                    self._inner_names.update(node.outputs)
            else:
                del self.nodes[node.id], self.named[node.name][node.id]
                if not self.named[node.name]:
                    del self.named[node.name]
            for graph in node.subgraphs.values() if deep else ():
                self._index(graph._nodes.values(), present)
                if present and self._inner_names is not None:
                    self._inner_names.update(graph._weights, graph.inputs)


def constant_of(node: Node) -> Tensor | None:
    if not node._is("Constant") or len(node._proto.attribute) != 1:
        return None
    attribute: onnx.AttributeProto = node._proto.attribute[0]
    if attribute.ref_attr_name:
        return None
    if attribute.HasField("t") or attribute.HasField("sparse_tensor"):
        return attribute.t if attribute.HasField("t") else attribute.sparse_tensor
    kinds = {"float": "float32", "int": "int64", "string": "string"}
    dtype = kinds.get(str(attribute.name).removeprefix("value_").removesuffix("s"))
    if dtype is None:
        return None
    many = attribute.name.endswith("s")
    field = {"float32": "float", "int64": "int", "string": "string"}[dtype]
    values = getattr(attribute, f"{field}s") if many else [getattr(attribute, field[0])]
    tensor = onnx.TensorProto(data_type=types.CODES[dtype], dims=[len(values)] if many else [])
    getattr(tensor, onnx.helper.tensor_dtype_to_field(tensor.data_type)).extend(values)
    return tensor


def _clone(graph: Graph) -> Graph:
    twin = Graph(graph._header)
    twin._weights, twin._declared = dict(graph._weights), dict(graph._declared)
    twin._changes = graph._changes
    twin._set_inputs(graph._inputs)
    for id, node in graph._nodes.items():
        subgraphs = {label: _clone(x) for label, x in node.subgraphs.items()}
        twin._set_node(id, Node(id, node._proto, twin, node._place, subgraphs))
    twin._set_outputs(graph._outputs)
    return twin
