"""One graph as a drawing needs it: whole at first, and then only what edits have changed."""

from __future__ import annotations

import functools
import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import onnx

from headrace.model._core import tensors
from headrace.model._core.document import Change, Document, constant_of, no_collections
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Node, function_name
from headrace.model._editing.model import Model
from headrace.model._viewing import forms

Data = dict[str, Any]
Key = TypeVar("Key")
_LONGEST = 48  # characters of a value on a card
_text = functools.lru_cache(4096)(lambda type_: str(type_) if type_ else "")


class Outline:
    def __init__(self, model: Model, scope: str = "") -> None:
        self.model, self.scope = model, scope
        self._document, self._graph = model._document, model._graph(scope)
        self._facts: dict[str, Any] = {}
        self._ranks: dict[int, float] = {}
        self._changes: list[Change] = []
        self._document.watchers.append(self._changes.append)

    def close(self) -> None:
        self._document.watchers.remove(self._changes.append)

    def whole(self) -> Data:
        graph, inference = self._graph, self.model._inference
        with no_collections():
            nodes = graph._sorted()[0]
            ranks = inference.ranks() if graph is self._document.graph else {}
            self._ranks = dict(ranks) or {x.id: i for i, x in enumerate(nodes)}
            names = [*graph.inputs, *graph._weights, *graph._writers, *graph._free]
            data = self._part(nodes, names, names)
            self._facts = dict(inference.scope(graph).facts)
        self._changes.clear()
        return data

    def changes(self) -> Data | None:
        """What differs since the last call. None where `whole` is the shorter answer."""
        graph, inference, changes = self._graph, self.model._inference, self._changes
        ranks = inference.ranks() if graph is self._document.graph else {}
        if not ranks or any(x.kind == "model" and self._opset_moved(x) for x in changes):
            return None
        ids, names = set(_renewed(self._ranks, ranks)), set[str]()
        for change in changes:
            if change.kind == "functions":
                keys = {x._key for x in {*change.old} ^ {*change.new}}
                ids.update(x.id for x in graph._nodes.values() if x._key in keys)
            elif change.graph is not graph:  # its owner may read other values now
                inner = change.graph
                while inner._owner and inner._owner.graph is not graph:
                    inner = inner._owner.graph
                ids.update([inner._owner.id] if inner._owner else [])
            elif change.kind == "node":
                ids.add(change.key)
                names.update(y for x in (change.old, change.new) if x for y in x.outputs)
            elif change.kind == "weight":
                names.add(change.key)
            elif change.kind == "inputs":
                names.update(x.name for x in (*change.old, *change.new))
        facts = inference.scope(graph).facts
        retyped = list(_renewed(self._facts, facts))
        self._ranks = dict(ranks)
        nodes = [graph._nodes[x] for x in ids if x in graph._nodes]
        data = self._part(nodes, [*names, *retyped], names)
        data["removed"] = [x for x in ids if x not in graph._nodes]
        data["unstored"] = [x for x in names if x not in data["stored"]]
        self._facts = dict(facts)
        changes.clear()
        return data

    @staticmethod
    def _opset_moved(change: Change) -> bool:
        old, new = ({x.domain: x.version for x in y.opset_import} for y in (change.old, change.new))
        return any(new.get(x, y) != y for x, y in old.items())

    def _part(self, nodes: list[Node], typed: Iterable[str], stored: Iterable[str]) -> Data:
        document, graph, inference = self._document, self._graph, self.model._inference
        scope, opsets = inference.scope(graph), document.opsets(graph)
        held = ((x, document.stored(graph, x)) for x in stored)
        return {
            "scope": self.scope,
            "name": graph.name,
            "inputs": graph._feeds,
            "outputs": graph.outputs,
            "outer": [x for x in graph._free if graph._home(x)],
            "nodes": list(map(self._row, nodes)),
            "types": {x: _text(inference._fact(scope, x).type) for x in typed},
            "stored": {x: _glimpse(document, y) for x, y in held if y is not None},
            "ports": {
                function_name(key): forms.input_names(document, key, opsets)
                for key in {x._key for x in nodes}
            },
        }

    def _row(self, node: Node) -> Data:
        """Fields that are mostly empty are left out, since a graph may have 100,000 nodes."""
        document = self._document
        row: Data = {
            "id": node.id,
            "rank": self._ranks[node.id],
            "name": node.name,
            "op": function_name(node._key) if node.domain else node.op,
            "inputs": node.inputs,
            "outputs": node.outputs,
        }
        for entry in node._proto.metadata_props:
            if entry.key == "pkg.torch.onnx.name_scopes":  # as in ['', 'a', 'a.b', 'relu']
                row["path"] = re.findall(r"'([^']*)'", str(entry.value))[1:-1]
        if node.op == "Constant" and constant_of(node) is not None:
            row["constant"] = True
        elif attributes := node._proto.attribute:
            plain = (x for x in attributes if not x.HasField("g") and not x.graphs)
            row["attributes"] = [(x.name, forms.brief(x)[:_LONGEST]) for x in plain]
        if node.subgraphs:
            row["inner"] = [(name, document.scope(x)) for name, x in node.subgraphs.items()]
            row["captures"] = [y for x in node.subgraphs.values() for y in x._free]
        elif body := document.functions.get(node._key):
            row["inner"], row["template"] = [(body._key[1], body.name)], True
        return row


def _renewed(old: dict[Key, Any], new: dict[Key, Any]) -> Iterator[Key]:
    """The keys that have another object now. A loop in Python would be most of an edit's time."""
    return itertools.compress(new, map(operator.is_not, new.values(), map(old.get, new)))


def _glimpse(document: Document, tensor: tensors.Tensor) -> str:
    """The values of a tiny tensor."""
    size = tensors.type_of(tensor).size
    if size is None or size > 8 or not isinstance(tensor, onnx.TensorProto):
        return ""
    try:
        return forms.array_text(document.store.array(tensor), digits=4)[:_LONGEST]
    except ModelError:
        return ""


def outlines(model: Model) -> dict[str, Data]:
    """Every graph, by its scope."""
    found = {}
    for graph in model.graphs():
        outline = Outline(model, model._document.scope(graph))
        found[outline.scope] = outline.whole()
        outline.close()
    return found
