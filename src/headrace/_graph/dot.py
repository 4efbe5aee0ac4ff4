"""A graph as a drawing, in Graphviz's language."""

from __future__ import annotations

from collections.abc import Sequence

from headrace._graph.nodes import DataNode, Node
from headrace._graph.outlines import by_unit, path_of
from headrace._graph.simplify import Graph

_COLOURS = {"cpu": "#dbe9f6", "mixed": "#fdebc8", "gpu": "#d9f0d3"}


def _quoted(*lines: str) -> str:
    def escaped(line: str) -> str:
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        return shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    return '"' + "\\n".join(map(escaped, lines)) + '"'


def to_dot(
    outputs: Sequence[DataNode], kept: Sequence[Node], *, tensors: bool, ids: bool, colours: bool
) -> str:
    nodes = Graph(outputs, kept).nodes()
    numbers = {node: number for number, node in enumerate(nodes)}
    lines = ["digraph pipeline {", "node [shape=box];"]

    def declare(members: Sequence[Node], depth: int) -> None:
        for unit, run in by_unit(members, depth):
            if unit:
                lines.append(f"subgraph cluster_{len(lines)} {{ label={_quoted(unit.name)};")
                declare(run, depth + 1)
                lines.append("}")
                continue
            for node in run:
                text = [node.label.removeprefix(path_of(node)), *filter(None, [node.name])]
                text += [f"#{numbers[node]}"] * ids
                fill = f', style=filled, fillcolor="{_COLOURS[node.device]}"' * colours
                lines.append(f"n{numbers[node]} [label={_quoted(*text)}{fill}];")

    drawn: set[str] = set()

    def connect(data: DataNode, to: str, argument: str = "") -> None:
        start = f"n{numbers[data._node]}"
        if tensors:
            start, node = f"{start}_{data._index}", start
            if start not in drawn:
                drawn.add(start)
                lines.append(f'{start} [shape=ellipse, label="{data._index}"]; {node} -> {start};')
        style = f" [style=dashed, label={_quoted(argument)}]" if argument else ""
        lines.append(f"{start} -> {to}{style};")

    declare(nodes, 0)
    for node in nodes:
        for argument, data in [*(("", x) for x in node.inputs), *node.per_sample.items()]:
            connect(data, f"n{numbers[node]}", argument)
    for index, data in enumerate(outputs):
        lines.append(f'output{index} [shape=plaintext, label="output {index}"];')
        connect(data, f"output{index}")
    return "\n".join([*lines, "}", ""])
