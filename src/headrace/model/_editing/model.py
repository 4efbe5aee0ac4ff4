"""The class that users hold, and its edits."""

from __future__ import annotations

import contextlib
import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from headrace._errors import ArgumentError
from headrace._files import FilePath, write_whole
from headrace.model._core import calls, files, schemas, surgery, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import need_count, no_such, some
from headrace.model._core.graph import Graph, Node, copy_without, read_node
from headrace.model._core.tensors import Store
from headrace.model._core.types import Type
from headrace.model._editing import fragments, nodes, script, templates
from headrace.model._editing.history import History
from headrace.model._editing.script import Call
from headrace.model._editing.view import GraphRef, NodeRef, View

TypeRef = Type | str | onnx.TypeProto


class Model(View):
    """An ONNX model, sound or broken. Make one with `load`, `Model.new` or `Model.from_proto`.

    Each edit is all or nothing, and can be undone. It may leave the model broken: `check` says how.
    `graph` names a subgraph or a template, as an object or as reports do. None is the main one.
    """

    __module__ = "headrace.model"

    def __init__(self, document: Document) -> None:
        if not isinstance(document, Document):
            raise ArgumentError("Make a Model with load(), Model.new() or Model.from_proto().")
        super().__init__(document)
        self._history = History(document, self._inference)
        self._start: str | None = None

    @classmethod
    def new(cls, name: str = "main", *, opset: int = 21) -> Model:
        need_count("opset", opset)
        if opset > schemas.NEWEST:
            raise ArgumentError(f"The newest opset is {schemas.NEWEST}, not {opset}.")
        proto = onnx.helper.make_model(
            onnx.GraphProto(name=nodes.text(name, "The graph's name")),
            opset_imports=[onnx.helper.make_opsetid("", opset)],
            ir_version=max(schemas.ir_version_for(opset), 4),
            producer_name="headrace",
        )
        model = cls.from_proto(proto)
        model._start = f"Model.new({script.literal(name)}, opset={opset})"
        return model

    @classmethod
    def from_proto(cls, proto: onnx.ModelProto, *, folder: FilePath | None = None) -> Model:
        """From a copy of `proto`. `folder` holds its external data."""
        store = Store() if folder is None else Store(Path(folder))
        return cls(files.open_proto(copy_without(proto), store))

    def copy(self) -> Model:
        """With the same nodes and ids, and no history. The weights' memory is shared."""
        return Model(self._document.copy())

    def transaction(self) -> contextlib.AbstractContextManager[None]:
        """The edits in this `with` block are one step to undo. An error takes them all back."""
        return self._history.step()

    def undo(self) -> bool:
        """Return whether there was a step to undo."""
        return self._history.undo()

    def redo(self) -> bool:
        return self._history.redo()

    def script(self) -> str:
        """A Python program that repeats the edits that stand."""
        return script.program([x for step in self._history.done for x in step.calls], self._start)

    def _edit(self, method: str, *arguments: Any, **options: Any) -> Any:
        def logged(value: Any) -> Any:
            if isinstance(value, Node):
                return self._document.label(value)
            if isinstance(value, Graph):
                return self._document.scope(value) or None
            if isinstance(value, Mapping):
                return {key: logged(item) for key, item in value.items()}
            if isinstance(value, list | tuple) and not isinstance(value, Type):
                return list(map(logged, value))
            return copy.deepcopy(value)

        given = {key: x for key, x in logged(options).items() if x is not None}
        return self._history.edit(Call(method, tuple(logged(arguments)), given))

    def add_node(
        self,
        op: str,
        inputs: Iterable[str] = (),
        outputs: Sequence[str] | int | None = None,
        *,
        name: str | None = None,
        attributes: Mapping[str, Any] | None = None,
        graph: GraphRef = None,
    ) -> Node:
        """`op` is `Relu`, `com.microsoft.Gelu` or a template. `outputs` are names, or a count."""
        home, inputs = self._graph(graph), nodes.names(inputs, "inputs")
        if outputs is not None and not isinstance(outputs, int):
            outputs = nodes.names(outputs, "outputs")
        given = [op, inputs] + [outputs] * (outputs is not None)
        with self._edit("add_node", *given, name=name, attributes=attributes, graph=home):
            proto = nodes.build(self._document, home, op, inputs, outputs, name, attributes or {})
            return self._document.add(home, proto)

    def remove_node(self, node: NodeRef, *, reconnect: bool = False) -> None:
        """With `reconnect`, what read its first output reads its first input."""
        document, node = self._document, self.node(node)
        with self._edit("remove_node", node, reconnect=reconnect or None):
            if reconnect and not (node._input(0) and node.outputs and node.outputs[0]):
                raise ArgumentError(f"{self.label(node)!r} has no input and output to join.")
            graph, source = node.graph, node._input(0)
            document.remove(node)
            for output in node.outputs:
                if output not in graph._writers:
                    document.apply("declared", graph, output, None)
            if reconnect:
                self._join(node, source, node.outputs[0])

    def _join(self, removed: Node, source: str, output: str) -> None:
        document, graph = self._document, removed.graph
        if output not in graph._output_names:
            surgery.redirect(document, graph, output, source)
        elif source in graph._writers and source not in graph._output_names:
            surgery.rename(document, graph, source, output)  # callers know the output's name
        else:
            document.make(removed, "Identity", [source], output)

    def replace_node(
        self,
        node: NodeRef,
        op: str,
        *,
        inputs: Iterable[str] | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> Node:
        """Another operator, with the same name and outputs, and by default the same inputs."""
        document, node = self._document, self.node(node)
        inputs = None if inputs is None else nodes.names(inputs, "inputs")
        with self._edit("replace_node", node, op, inputs=inputs, attributes=attributes):
            reads = node.inputs if inputs is None else inputs
            proto = nodes.build(document, node.graph, op, reads, [], node.name, attributes or {})
            proto.output.extend(node.outputs)
            new = read_node(node.id, proto, node.graph, node._place, document.next_id)
            document.apply("node", node.graph, node.id, new)
            return new

    def rename_node(self, node: NodeRef, name: str) -> Node:
        node = self.node(node)
        with self._edit("rename_node", node, name):
            others = (self._document.nodes[x] for x in self._document.named.get(name, ()))
            if name and any(x.graph is node.graph and x is not node for x in others):
                raise ArgumentError(f"There already is a node {name!r}. Choose another name.")
            return self._document.change(node, name=nodes.text(name, "A node's name", True))

    def rename_value(self, value: str, name: str, *, graph: GraphRef = None) -> None:
        """Rename an input, an output, a weight or any other value, wherever it is used."""
        home = self._home(value, graph)
        with self._edit("rename_value", value, name, graph=home):
            if name != value:
                self._need_unused(home, name)
                surgery.rename(self._document, home, value, name)

    def _need_unused(self, graph: Graph, name: str) -> None:
        nodes.text(name, "A value's name")
        if graph._home(name) or any(x._defines(name) for x in graph._walk()):
            raise ArgumentError(f"There already is a value {name!r}. Choose another name.")

    def connect(self, node: NodeRef, index: int, value: str | None) -> Node:
        """Set one of a node's inputs. None leaves it out."""
        node = self.node(node)
        with self._edit("connect", node, index, value):
            need_count("index", index, 0)
            if index > len(node.inputs) + 64:
                raise ArgumentError(f"The node has {len(node.inputs)} inputs, so no input {index}.")
            if value:
                self._home(value, node.graph)
            inputs = [*node.inputs, *[""] * (index + 1 - len(node.inputs))]
            inputs[index] = value or ""
            while inputs and not inputs[-1]:
                inputs.pop()
            return self._document.change(node, input=inputs)

    def set_outputs(self, node: NodeRef, outputs: Sequence[str]) -> Node:
        """Give one node other outputs. Their readers stay as they are."""
        node, outputs = self.node(node), nodes.names(outputs, "outputs")
        with self._edit("set_outputs", node, outputs):
            for name in set(outputs) - {"", *node.outputs}:
                self._need_unused(node.graph, name)
            return self._document.change(node, output=outputs)

    def redirect(self, value: str, to: str, *, graph: GraphRef = None) -> None:
        """Make the readers of `value` read `to`, but for the node that gives `to`."""
        home = self._graph(graph)
        with self._edit("redirect", value, to, graph=home):
            self._home(to, home)
            if value not in home._readers:
                raise no_such("value in use", value, home._readers)
            spared = home.producer(to)
            surgery.redirect(self._document, home, value, to, spare=spared)

    def set_attribute(self, node: NodeRef, name: str, value: Any) -> Node:
        """None removes it. An array gives a tensor, and an `onnx.GraphProto` a subgraph."""
        document, node = self._document, self.node(node)
        with self._edit("set_attribute", node, name, value):
            known = [x.name for x in node._proto.attribute]
            if value is None and name not in known:
                raise no_such("attribute", name, known)
            made = (
                []
                if value is None
                else [nodes.attribute(document, node.graph, node._key, name, value)]
            )
            part = read_node(
                node.id, onnx.NodeProto(attribute=made), node.graph, 0, document.next_id
            )
            proto = copy_without(node._proto, "attribute")
            kept = [x for x in node._proto.attribute if x.name != name]
            at = known.index(name) if name in known else len(kept)
            proto.attribute.extend([*kept[:at], *part._proto.attribute, *kept[at:]])
            subgraphs = {k: x for k, x in node.subgraphs.items() if k.partition("[")[0] != name}
            new = Node(node.id, proto, node.graph, node._place, subgraphs | part.subgraphs)
            document.apply("node", node.graph, node.id, new)
            return new

    def set_weight(self, name: str, value: Any, *, graph: GraphRef = None) -> None:
        """Add a weight, or change one or a Constant node. An input becomes fixed."""
        document, home = self._document, self._graph(graph)
        home = home._home(nodes.text(name, "A weight's name")) or home
        tensor = value
        if not isinstance(value, onnx.SparseTensorProto):
            tensor = tensors.from_array(value, name)
            value = document.store.array(tensor)
        with self._edit("set_weight", name, value, graph=home):
            node, sparse = home.producer(name), isinstance(tensor, onnx.SparseTensorProto)
            if node and not node._is("Constant"):
                raise ArgumentError(
                    f"{name!r} is computed by {self.label(node)!r}. Remove that first."
                )
            if name in home._input_names and home is not document.graph:
                raise ArgumentError(
                    f"{name!r} is an input of {home.name!r}, which its caller gives."
                )
            if node or home._is_function:
                held = {"sparse_value" if sparse else "value": tensor}
                proto = onnx.helper.make_node(
                    "Constant", [], [name], node.name if node else None, **held
                )
                document.change(node, proto) if node else document.add(home, proto)
                return
            if name not in home._weights:
                document.need_ir_version(4)
                document.set_ports(home, "inputs", (x for x in home._inputs if x.name != name))
            document.set_weight(home, name, tensors.renamed(tensor, name))
            if name in home._input_names or name in home._declared or name in home._output_names:
                document.declare(home, name, tensors.type_of(tensor))

    def remove_weight(self, name: str, *, graph: GraphRef = None) -> None:
        home = self._graph(graph)
        with self._edit("remove_weight", name, graph=home):
            if name not in home._weights:
                raise no_such("weight", name, home._weights)
            self._document.set_weight(home, name, None)
            self._document.apply("declared", home, name, None)

    def set_type(self, value: str, type: TypeRef | None, *, graph: GraphRef = None) -> None:
        """Declare the type of an input, an output, or a value that cannot be inferred."""
        home, type = self._home(value, graph), _type(type)
        with self._edit("set_type", value, type, graph=home):
            self._document.declare(home, value, type)

    def add_input(self, name: str, type: TypeRef | None = None, *, graph: GraphRef = None) -> None:
        """`type` is as in `float32[batch,3]`. A weight of that name is replaced, and lends it."""
        document, home, type = self._document, self._graph(graph), _type(type)
        with self._edit("add_input", name, type, graph=home):
            if (weight := home._weight(name)) is not None:
                type = type or tensors.type_of(weight)
                document.set_weight(home, name, None)
                document.set_ports(home, "inputs", (x for x in home._inputs if x.name != name))
            self._need_unused(home, name)
            if type is None and home is document.graph:
                raise ArgumentError(f"The input {name!r} needs a type, such as float32[batch,3].")
            document.set_ports(home, "inputs", (*home._inputs, types.declaration(name, type)))

    def remove_input(self, name: str, *, graph: GraphRef = None) -> None:
        self._remove_port("input", name, self._graph(graph))

    def add_output(self, value: str, *, graph: GraphRef = None) -> None:
        home = self._graph(graph)
        with self._edit("add_output", value, graph=home):
            if value in home._output_names:
                raise ArgumentError(f"{value!r} already is an output.")
            info = types.declaration(value, self.type_of(value, graph=home))
            self._document.set_ports(home, "outputs", (*home._outputs, info))

    def remove_output(self, name: str, *, graph: GraphRef = None) -> None:
        self._remove_port("output", name, self._graph(graph))

    def _remove_port(self, side: str, name: str, graph: Graph) -> None:
        """Of several with one name, the last. The calls of a template follow."""
        document, ports = self._document, list(getattr(graph, f"_{side}s"))
        with self._edit(f"remove_{side}", name, graph=graph):
            places = [i for i, x in enumerate(ports) if x.name == name]
            if not places:
                raise no_such(side, name, (x.name for x in ports))
            del ports[at := places[-1]]
            document.set_ports(graph, f"{side}s", ports)
            for call in self._calls_of(graph):
                names = getattr(call, f"{side}s")
                document.change(call, None, **{side: names[:at] + names[at + 1 :]})

    def _calls_of(self, body: Graph) -> list[Node]:
        nodes = self._document.nodes.values() if body._is_function else ()
        return [x for x in nodes if x._key == body._key]

    def set_opset(self, domain: str, version: int, *, graph: GraphRef = None) -> None:
        """Change the number alone, as a repair. `convert` also translates the nodes."""
        home = self._graph(graph)
        with self._edit("set_opset", domain, version, graph=home):
            need_count("version", version)
            self._document.set_opset(home, nodes.text(domain, "The domain", True), version)

    def set_metadata(self, key: str, value: str | None) -> None:
        with self._edit("set_metadata", key, value):
            header = copy_without(self._document.header, "metadata_props")
            header.metadata_props.extend(
                x for x in self._document.header.metadata_props if x.key != key
            )
            if value is not None:
                header.metadata_props.add(
                    key=nodes.text(key, "The key"), value=nodes.text(value, "The value", True)
                )
            self._document.set_header(header)

    def copy_nodes(self, nodes: Iterable[NodeRef]) -> onnx.ModelProto:
        """What `paste` takes: the nodes, with the weights and templates that they use."""
        return fragments.copy(self._document, self._selection(nodes))

    def paste(self, copied: onnx.ModelProto, *, graph: GraphRef = None) -> list[Node]:
        """Add copied nodes under new names. What they read from outside keeps its name."""
        home = self._graph(graph)
        with self._edit("paste", copied, graph=home):
            return fragments.paste(self._document, home, copied)

    def group(self, nodes: Iterable[NodeRef], name: str) -> Node:
        """Make a template of nodes, calls too, and return the call that takes their place."""
        chosen = self._selection(nodes)
        with self._edit("group", chosen, name):
            return templates.group(self._document, chosen, name, self._inference.ranks())

    def _selection(self, nodes: Iterable[NodeRef]) -> list[Node]:
        listed = [nodes] if isinstance(nodes, str) else nodes
        chosen = list({x.id: x for x in map(self.node, listed)}.values())
        if not chosen:
            raise ArgumentError("Select at least one node.")
        return chosen

    def inline(self, call: NodeRef) -> list[Node]:
        """Put a template's nodes in place of one call, and return them."""
        call = self.node(call)
        with self._edit("inline", call):
            if call._key not in self._document.functions:
                raise ArgumentError(f"{self.label(call)!r} is a {call.op}, which is no template.")
            return [x for _, x in surgery.inline(self._document, call) if x.graph is call.graph]

    def remove_template(self, name: str) -> None:
        body = self._template(name)
        with self._edit("remove_template", name):
            own = {x.id for x in calls.all_nodes(body)}
            if users := [self.label(x) for x in self._calls_of(body) if x.id not in own]:
                raise ArgumentError(f"{name!r} is called by {some(users)}. Inline or remove those.")
            self._document.set_functions(x for x in self._document.bodies if x is not body)

    def _template(self, name: str) -> Graph:
        known = self.templates
        body = known.get(name) or known.get(f"{templates.DOMAIN}.{name}")
        if body is None:
            raise no_such("template", name, known)
        return body

    def save_template(self, name: str, path: FilePath) -> None:
        """Write a template, with those that it calls, as a small ONNX file."""
        files.check_target(self._document, path)
        write_whole(path, files.serialized(templates.to_file(self._document, self._template(name))))

    def import_template(
        self, source: FilePath | Sequence[onnx.FunctionProto], name: str | None = None
    ) -> str:
        """Take a template from its file, or from any model's. Return the name for `add_node`."""
        if isinstance(source, str | os.PathLike):
            source = templates.from_file(files.read(source), name)
        elif name is not None or not source:
            raise ArgumentError("Give a file, or functions of which the last is the template.")
        with self._edit("import_template", source):
            return templates.adopt(self._document, source).name


def _type(given: TypeRef | None) -> Type | None:
    if isinstance(given, onnx.TypeProto):
        return types.from_proto(given)
    return None if given is None else types.parse_type(given)


def load(path: FilePath) -> Model:
    """Open an ONNX file, however wrong its graph. External weights are read when needed."""
    return Model(files.read(path))


ModelRef = Model | FilePath | onnx.ModelProto


def as_model(model: ModelRef) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, onnx.ModelProto):
        return Model.from_proto(model)
    if not isinstance(model, str | os.PathLike):
        raise ArgumentError(f"Give a Model, a file's name or a ModelProto, not {type(model)}.")
    return load(model)
