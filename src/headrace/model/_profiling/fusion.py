"""Finds the nodes behind each kernel of an optimised model.

A kernel stands for all that lies between its outputs and the nearest tensors that survived.
"""

from __future__ import annotations

import re
from collections import Counter

from headrace.model._core.document import Document
from headrace.model._core.graph import Graph, Node
from headrace.model._profiling import events

_LAYOUT = "ReorderInput", "ReorderOutput", "MemcpyFromHost", "MemcpyToHost"
# What ONNX Runtime puts before the names of float16 tensors that it widens, and of their casts.
WIDENED = "InsertedPrecisionFreeCast_"


def sources(source: Document, optimised: Document, varying: set[int]) -> dict[str, list[Node]]:
    """By kernel. Nodes that are not `varying` were folded, unless they are kernels themselves."""
    found: dict[str, list[Node]] = {}
    homes = {x.name: x.graph for x in source.nodes.values()}
    for fast in optimised.graphs():
        # A subgraph is known by its nodes, since its owner may have been inlined or renamed.
        votes = Counter(homes[x.name] for x in fast._nodes.values() if x.name in homes)
        if fast is optimised.graph or votes:
            graph = source.graph if fast is optimised.graph else votes.most_common(1)[0][0]
            _graph(graph, fast, varying, found)
    return found


def _graph(graph: Graph, fast: Graph, varying: set[int], found: dict[str, list[Node]]) -> None:
    named, kernels = {x.name: x for x in graph._nodes.values()}, fast.nodes
    ends = {x.id: _ends(graph, x, named.get(x.name)) for x in kernels if not _is_glue(x)}
    survivors = {x for names in ends.values() for x in names} | fast._weights.keys()
    taken, behind = set[int](), dict[int, list[Node]]()
    for kernel in kernels:
        nodes, pending = behind.setdefault(kernel.id, []), list(ends.get(kernel.id, ()))
        own = set(pending)
        while pending:
            node = graph.producer(name := pending.pop())
            if node and node.id not in taken and (name in own or node.id in varying):
                taken.add(node.id)
                nodes.append(node)
                pending += (x for x in node._reads() if x not in survivors)
        nodes.sort(key=lambda x: x._place)
    for kernel in reversed(kernels):  # one node may have become several kernels
        if not behind[kernel.id] and kernel.id in ends:
            readers = (x for name in kernel.outputs for x in fast.consumers(name))
            writers = (graph.producer(x) for x in ends[kernel.id])
            later = next((behind[x.id] for x in readers if behind[x.id]), [])
            behind[kernel.id] = [x for x in writers if x][:1] or later
    for kernel in kernels:
        key = kernel.name or events.unnamed(kernel.op)
        found[key] = list({x.id: x for x in (*found.get(key, ()), *behind[kernel.id])}.values())


def _is_glue(kernel: Node) -> bool:
    return kernel.op in _LAYOUT or (kernel.op == "Cast" and kernel.name.startswith(WIDENED))


def _ends(graph: Graph, kernel: Node, twin: Node | None) -> list[str]:
    """The source's names for the kernel's outputs."""
    outputs = (x.removeprefix(WIDENED) for x in kernel.outputs)
    if kept := [x for x in outputs if x in graph._writers]:
        return kept
    if twin is not None:
        return [x for x in twin.outputs if x]
    # The pass that blocks channels renames tensors, and names each kernel after its first output.
    name = re.sub(r"(_bn|_mul)?_nchwc(_token_\d+)?$", "", kernel.name)
    if name == kernel.name or (name := name.removeprefix(WIDENED)) not in graph._writers:
        return []
    fused = [("Add", "Sum")] * bool(kernel._input(3)) + [(kernel._get("activation"),)]
    for ops in fused:
        readers, last = graph.consumers(name), graph._nodes[graph._writers[name][0]]
        if len(readers) == 1 and readers[0].op in ops and last.op not in ops:
            name = readers[0].outputs[0]
    return [name]


def by_name(
    source: Document, kernels: dict[str, events.Kernel], varying: set[int]
) -> dict[str, list[Node]]:
    """Without the optimised model: what a provider compiled stands for all that no kernel names."""
    found = {x: [source.nodes[id] for id in source.named[x]] for x in kernels if x in source.named}
    rest = [x for x in source.graph.nodes if x.id in varying and x.name not in found]
    compiled = (name for name, x in kernels.items() if name not in found and x.op not in _LAYOUT)
    return found | dict.fromkeys(compiled, rest)
