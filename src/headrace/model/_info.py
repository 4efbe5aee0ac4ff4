"""`info`: what a model is made of."""

from __future__ import annotations

import dataclasses
from collections import Counter

from headrace.model._core import tensors
from headrace.model._core.document import constant_of
from headrace.model._core.graph import function_name
from headrace.model._core.reports import Report
from headrace.model._core.types import Type
from headrace.model._editing.model import ModelRef, as_model


@dataclasses.dataclass(frozen=True)
class Info(Report):
    """Counts cover subgraphs, and each template once. Constant nodes count as weights too."""

    name: str
    producer: str
    ir_version: int
    opsets: dict[str, int]
    inputs: dict[str, Type | None]
    outputs: dict[str, Type | None]
    nodes: int
    subgraphs: int
    operators: dict[str, int]
    templates: dict[str, int]  # how often each is called
    weights: int
    parameters: int
    weight_bytes: int
    bytes_by_type: dict[str, int]
    external_files: list[str]
    metadata: dict[str, str]


def info(model: ModelRef) -> Info:
    """Describe a model without reading its weights."""
    model = as_model(model)
    document, graph = model._document, model.graph
    graphs = list(document.graphs())
    weights = [x for one in graphs for entries in one._weights.values() for _, x in entries]
    constants = (constant_of(x) for x in document.nodes.values() if x.op == "Constant")
    weights += (x for x in constants if x is not None)
    kinds = Counter(x._key for x in document.nodes.values())
    sizes, parameters, files = Counter[str](), 0, set[str]()
    for weight in weights:
        type_ = tensors.type_of(weight)
        sizes[type_.dtype or "?"] += tensors.stored_bytes(weight)
        parameters += max(type_.size or 0, 0)
        files.update(
            document.store.location(x) for x in tensors.parts(weight) if tensors.is_external(x)
        )

    def output(name: str) -> Type | None:
        return graph._declared_type(name) or model._inference.type(graph, name)

    header = document.header
    return Info(
        graph.name,
        f"{header.producer_name} {header.producer_version}".strip(),
        header.ir_version,
        document.opsets(),
        {x: graph._declared_type(x) for x in graph._feeds},
        {x: output(x) for x in graph.outputs},
        len(document.nodes),
        sum(x._owner is not None for x in graphs),
        {function_name(key): count for key, count in kinds.most_common()},
        {x.name: kinds[x._key] for x in document.bodies},
        len(weights),
        parameters,
        sum(sizes.values()),
        dict(sizes.most_common()),
        sorted(files),
        model.metadata,
    )
