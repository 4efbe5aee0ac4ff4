"""Reading a model. Its edits are in `model.py`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from headrace._errors import ArgumentError
from headrace._files import FilePath
from headrace.model._core import files, types
from headrace.model._core.document import Document
from headrace.model._core.errors import no_such, some
from headrace.model._core.graph import Graph, Node, attribute_value
from headrace.model._core.inference import Inference
from headrace.model._core.tensors import Array
from headrace.model._core.types import Type

NodeRef = Node | str | int
GraphRef = Graph | str | None


class View:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._inference = Inference(document).watch()

    def __repr__(self) -> str:
        return f"<Model {self.graph.name!r} with {len(self._document.nodes):,} nodes>"

    @property
    def path(self) -> Path | None:
        """The file that it came from."""
        return self._document.path

    @property
    def graph(self) -> Graph:
        return self._document.graph

    @property
    def templates(self) -> dict[str, Graph]:
        """The bodies of its local functions, by `domain.Name`."""
        return {x.name: x for x in self._document.bodies}

    @property
    def opsets(self) -> dict[str, int]:
        return self._document.opsets()

    @property
    def metadata(self) -> dict[str, str]:
        return {str(x.key): str(x.value) for x in self._document.header.metadata_props}

    def graphs(self) -> Iterator[Graph]:
        """The main graph, the templates, and all their subgraphs."""
        return self._document.graphs()

    def node(self, node: NodeRef) -> Node:
        """Find a node in any graph, by its name, its id, or a label such as `Relu#12`."""
        document = self._document
        id = node.id if isinstance(node, Node) else node
        if isinstance(node, str):
            ids, number = list(document.named.get(node, ())), node.rpartition("#")[2]
            if len(ids) > 1:
                labels = some(document.label(document.nodes[x]) for x in ids)
                raise ArgumentError(f"{len(ids)} nodes are named {node!r}. Choose among {labels}.")
            numbered = "#" in node and number.isdecimal() and len(number) < 18
            id = ids[0] if ids else int(number) if numbered else -1
        found = document.nodes.get(id) if isinstance(id, int) else None
        if found is None or (isinstance(node, Node) and found.graph is not node.graph):
            raise no_such("node", node, document.named)
        return found

    def label(self, node: NodeRef) -> str:
        """What reports call a node: its name, with its id if that is empty or shared."""
        return self._document.label(self.node(node))

    def attributes(self, node: NodeRef) -> dict[str, Any]:
        """A node's attributes, with tensors as arrays. Its graphs are in `Node.subgraphs`."""

        def read(value: Any) -> Any:
            if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
                return self._document.store.array(value)
            if isinstance(value, onnx.TypeProto):
                return types.from_proto(value)
            return list(map(read, value)) if isinstance(value, list) else value

        return {
            x.name: f"@{x.ref_attr_name}" if x.ref_attr_name else read(attribute_value(x))
            for x in self.node(node)._proto.attribute
            if not x.HasField("g") and not x.graphs
        }

    def type_of(self, value: str, *, graph: GraphRef = None) -> Type | None:
        """As far as it can be inferred or is declared."""
        return self._inference.type(self._home(value, graph), value)

    def weight(self, name: str, *, graph: GraphRef = None) -> Array:
        """Read a weight, or a Constant node's output. A sparse one comes dense."""
        home = self._home(name, graph)
        tensor = self._document.stored(home, name)
        if tensor is None:
            raise no_such("weight", name, home._weights)
        return self._document.store.array(tensor)

    def to_proto(self) -> onnx.ModelProto:
        """A copy, with all its weights in memory."""
        return files.whole_proto(self._document)

    def save(
        self, path: FilePath, *, overwrite: bool = False, external_data: bool | None = None
    ) -> None:
        """Write it in one step. The file that it came from is replaced only with `overwrite`.

        Weights go into `PATH.data` if they were external, do not fit, or `external_data` says so.
        """
        files.save(self._document, path, overwrite, external_data)

    def _graph(self, graph: GraphRef) -> Graph:
        document = self._document
        if graph is None or graph == "":
            return document.graph
        if isinstance(graph, Graph):
            if graph._root is not document.graph and graph._root not in document.bodies:
                raise ArgumentError(f"{graph} is not part of this model.")
            return graph
        scopes = {document.scope(x): x for x in document.graphs()}
        if graph not in scopes:
            raise no_such("subgraph or template", graph, scopes)
        return scopes[graph]

    def _home(self, value: str, graph: GraphRef) -> Graph:
        start = self._graph(graph)
        home = start._home(value)
        if home is None:
            raise no_such("value", value, (*start.inputs, *start._writers, *start._weights))
        return home
