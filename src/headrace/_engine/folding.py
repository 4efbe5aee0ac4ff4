"""Computes once, when a pipeline is built, what is the same for every sample."""

from __future__ import annotations

import numpy as np

from headrace import _native
from headrace._backends.cpu.backend import Backend
from headrace._engine.iteration import Iteration, Setup
from headrace._engine.meter import Meter
from headrace._engine.program import Program
from headrace._errors import Error
from headrace._graph.nodes import Edge, Node, edge_of
from headrace._graph.simplify import Graph, foldable, replace_edges
from headrace._operators.schema import OPERATORS


def fold_constants(graph: Graph, backend: Backend, rules: frozenset[str]) -> Graph:
    if not (results := foldable(graph)):
        return graph
    setup = Setup(Program(results, (), batch_size=1, seed=0), backend, rules, Meter(1))
    iteration = Iteration(setup, _native.count_from(0, 1), {})
    try:
        iteration.run_to_end()
    except Error:
        return graph  # the pipeline reports it, if a sample ever comes that way
    literals: dict[Edge, Edge] = {}
    for data, batch in zip(results, iteration.outputs, strict=True):
        assert batch.data is not None
        node = data._node
        constants = {"value": np.array(batch.data[0]), "layout": batch.layout}
        literal = Node(OPERATORS["_constant"], node.label, node.device, constants=constants)
        literal.serial, literal.units = node.serial, node.units
        literals[edge_of(data)] = literal, 0
    return replace_edges(graph, literals)
