"""A pipeline's graph, in the form that a model's has."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Sequence
from typing import Any

from headrace._engine.explain import Stage
from headrace._graph.nodes import DataNode, Node
from headrace._graph.outlines import path_of
from headrace._operators.schema import REQUIRED, Operator
from headrace.cli._stepping.trial import Trial, can_change, key_of, literal

Data = dict[str, Any]


def value_names(trial: Trial) -> dict[tuple[Node, int], str]:
    """The pipeline's outputs are named by their places."""
    names = {
        (node, x._index): f"{number}.{x._index}"
        for number, node in enumerate(trial.nodes)
        for x in trial.results(node)
    }
    ends = list(enumerate(trial.outputs))[::-1]
    return names | {(x._node, x._index): f"output {i}" for i, x in ends}


def is_plumbing(node: Node) -> bool:
    """It only shares the samples out among branches."""
    name = getattr(node.operation, "name", "")
    return name.removeprefix("_conditional.") in ("fork", "switch", "union", "select", "entry")


def title_of(node: Node) -> str:
    name = getattr(node.operation, "name", "external_source")
    if name.startswith("_conditional."):
        return {"fork": "if"}.get(name := name.partition(".")[2], name)
    written = node.label.removeprefix(path_of(node)).partition(" (")[0]
    return written.removeprefix("fn.") if name != "_constant" else "constant"


def outline(trial: Trial, stages: Sequence[Stage]) -> Data:
    names, passes = value_names(trial), _passes(trial, stages)

    def name_of(data: DataNode) -> str:
        return names.get((data._node, data._index), "")

    ranks, frames = _ordered(trial.nodes, passes)
    rows, stored = [], {}
    for number, node in enumerate(trial.nodes):
        site = re.search(r"\(([^()]*)\)$", trial.sites[number])
        row = {
            "id": number,
            "rank": ranks[node],
            "name": f"{path_of(node)}{site[1] if site else node.label}",
            "op": title_of(node),
            "inputs": list(map(name_of, node.needs)),
            "outputs": list(map(name_of, trial.results(node))),
            "attributes": [(key, literal(x)[:48]) for key, x in node.constants.items()],
        }
        if row["op"] == "constant":
            row["constant"] = True
            stored[name_of(trial.results(node)[0])] = literal(node.constants["value"])[:48]
        rows.append(row | ({"frame": frames[node]} if node in frames else {}))
    return {
        "scope": "",
        "name": "pipeline",
        "inputs": [],
        "outputs": list(dict.fromkeys(map(name_of, trial.outputs))),
        "outer": [],
        "nodes": rows,
        "types": {},
        "stored": stored,
        "ports": {},
        "isFed": bool(trial.fed),
        "passes": passes,
        "operators": [_operator(trial, i, x) for i, x in enumerate(trial.nodes)],
    }


def _operator(trial: Trial, number: int, node: Node) -> Data:
    operator, key = node.operation, key_of(number, node)
    if not isinstance(operator, Operator):
        return {"key": key, "doc": "Data from the program's own code.", "arguments": []}
    arguments = [
        {
            "name": name,
            "text": literal(node.constants[name]) if name in node.constants else "",
            "written": literal(trial.given[number][name]) if name in trial.given[number] else "",
            "from": title_of(node.per_sample[name]._node) if name in node.per_sample else "",
            "default": "" if x.default in (REQUIRED, None) else literal(x.default),
            "type": x.kind.element.described + ", or a list of them" * x.kind.vector,
            "editable": can_change(operator, name),
        }
        for name, x in operator.arguments.items()
    ]
    return {"key": key, "doc": operator.doc, "arguments": arguments}


def _passes(trial: Trial, stages: Sequence[Stage]) -> list[Data]:
    """What the workers do to each sample, with the operators that each pass stands for."""
    numbers = {x.label: i for i, x in enumerate(trial.nodes)}
    return [
        {
            "primitives": step.primitives,
            "nodes": [numbers[x] for x in step.labels if x in numbers],
            "rules": step.rules,
            "result": step.result,
            "gpu": step.on_gpu,
        }
        for step in dict.fromkeys(x for stage in stages for x in stage.steps)
    ]


def _ordered(nodes: list[Node], passes: list[Data]) -> tuple[dict[Node, int], dict[Node, str]]:
    """An order in which fused operators are neighbours, and a title for each such run."""
    runs: dict[Node, tuple[Node, ...]] = {x: (x,) for x in nodes}

    def in_order(runs: dict[Node, tuple[Node, ...]]) -> list[tuple[Node, ...]]:
        needs = {run: [runs[x._node] for y in run for x in y.needs] for run in runs.values()}
        graph = {run: [x for x in before if x is not run] for run, before in needs.items()}
        return list(graphlib.TopologicalSorter(graph).static_order())

    for step in passes:
        own = [nodes[number] for number in step["nodes"]]
        if step["primitives"].endswith("decode") and step["rules"]:  # its readers steer it
            own += [
                x for x in nodes if any(y._node in own for y in x.inputs) and not is_plumbing(x)
            ]
        members = {x for node in own for x in runs[node]}
        run = tuple(sorted(members, key=lambda x: x.serial))
        try:
            in_order(joined := runs | dict.fromkeys(run, run))
            runs = joined
        except graphlib.CycleError:  # something outside the pass lies between its operators
            continue
    order = in_order(runs)
    fused = [run for run in order if len(run) > 1]
    titles = {x: f"Fused pass {i}" for i, run in enumerate(fused, 1) for x in run}
    return {x: i for i, x in enumerate(y for run in order for y in run)}, titles
