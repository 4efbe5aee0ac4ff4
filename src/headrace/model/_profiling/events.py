"""Reads ONNX Runtime's profile: one event for each execution of a kernel."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Container
from typing import Any

import numpy as np

from headrace.model._core.tensors import Array

_SUFFIX = "_kernel_time"


@dataclasses.dataclass
class Kernel:
    op: str
    provider: str
    own: Array  # milliseconds in each run, without the kernels inside it
    whole: Array
    calls: int = 0


def unnamed(op: str) -> str:
    """One row stands for all of an operator's kernels that the runtime made and did not name."""
    return f"<{op}>"


def kernels(events: list[dict[str, Any]], warmup: int, labels: Container[str]) -> dict[str, Kernel]:
    """By name, in the order in which they first ran."""
    starts = sorted(x["ts"] for x in events if x["name"] == "model_run")
    runs, found = len(starts) - warmup, dict[str, Kernel]()
    spans = [x for x in events if x["cat"] == "Node" and x["name"].endswith(_SUFFIX)]
    # Events are written as they end, so of two with the same span the later is the outer one.
    spans.reverse()
    spans.sort(key=lambda x: (x["ts"], -x["dur"]))
    around: list[tuple[Kernel, int]] = []
    for event in spans:
        start, arguments = event["ts"], event["args"]
        if (run := bisect.bisect_right(starts, start) - 1 - warmup) < 0:
            continue
        name, op = event["name"].removesuffix(_SUFFIX), arguments["op_name"]
        if name == f"{op}_{arguments['node_index']}" and name not in labels:
            name = unnamed(op)
        if name not in found:
            found[name] = Kernel(op, arguments["provider"], np.zeros(runs), np.zeros(runs))
        kernel, ms = found[name], event["dur"] / 1000
        kernel.own[run] += ms
        kernel.whole[run] += ms
        kernel.calls += 1
        while around and around[-1][1] <= start:
            around.pop()
        if around:
            around[-1][0].own[run] -= ms
        if op in ("If", "Loop", "Scan", "BeamSearch", "GreedySearch", "Sampling"):
            around.append((kernel, start + event["dur"]))
    for kernel in found.values():
        np.maximum(kernel.own, 0, out=kernel.own)  # times are whole microseconds
    return found
