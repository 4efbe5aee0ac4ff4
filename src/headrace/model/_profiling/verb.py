from __future__ import annotations

import dataclasses
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from headrace.model._core import files, types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, need_count
from headrace.model._core.graph import Node, function_name
from headrace.model._core.tensors import Array
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._profiling import costs, events, fusion, speed
from headrace.model._profiling.costs import Cost
from headrace.model._profiling.events import Kernel
from headrace.model._profiling.report import KernelProfile, NodeProfile, Profile, timing, totals
from headrace.model._running.inputs import Feed, InputsRef, first_feed
from headrace.model._running.runtime import RunError, Runtime, Session
from headrace.model._running.tracing import Tracer

_MOST_EVENTS = 200_000  # each takes some kB to read back
_CPU = "CPUExecutionProvider"


def profile(
    model: ModelRef,
    *,
    inputs: InputsRef = None,
    warmup: int = 3,
    runs: int = 20,
    optimise: bool = True,
    runtime: Runtime | None = None,
) -> Profile:
    """Time a model on the first batch of `inputs`. Without `optimise`, no nodes are fused."""
    need_count("warmup", warmup, 0)
    need_count("runs", runs)
    source, runtime, notes = as_model(model)._document, runtime or Runtime(), []
    feed = first_feed(source, inputs)
    tracer = Tracer(source, dataclasses.replace(runtime, provider="cpu", provider_options={}))
    document = tracer.document
    session = Session(document, runtime, prepared=True, optimise=optimise, configure=lambda _: None)
    whole, engine = speed.timed(session, feed, warmup + runs)[warmup:], session.engine
    del session
    try:
        spent = costs.trace(tracer, feed)
    except ModelError as error:
        spent = {}
        notes.append(f"FLOPs and memory take a run on the CPU, and are missing. {error}")
    tracer.close()

    affordable = max(_MOST_EVENTS // max(sum(x.calls for x in spent.values()), 1), 2)
    if affordable < warmup + runs:
        warmup = min(warmup, 1)
        runs = min(runs, affordable - warmup)
        notes.append(f"The nodes were timed in {runs} runs, as they are so many.")
    depths = costs.depths(document.graph)
    varying = {id for id, depth in depths.items() if depth}
    kernels, behind = _profiled(document, runtime, feed, warmup, runs, optimise, varying)
    if any(x.provider != _CPU for x in kernels.values()):
        notes.append("A device works on after a kernel returns, so a later one may bear its time.")
    if any(x.startswith(fusion.WIDENED) for x in kernels):
        notes.append("The CPU ran float16 nodes in float32, so this says little of a GPU's gain.")

    total = sum(float(np.median(x.own)) for x in kernels.values()) / 100 or 1
    own, inner, ran_in = _shares(kernels, behind, spent, runs)
    nodes, weights = [], dict[Any, int]()
    for node in (document.nodes[x] for x in depths if not document.nodes[x]._is("Constant")):
        cost, times = spent.get(node.id, Cost()), timing(own.get(node.id, [0]))
        weights |= (stored := costs.weights_of(document, node))
        row = NodeProfile(
            node.name,
            function_name(node._key),
            document.scope(node.graph),
            [function_name(x._key) for x in tracer.origins.get(node.id, (node,))[:-1]],
            depths[node.id],
            ran_in.get(node.id),
            times,
            times.median + inner.get(node.id, 0),
            times.median / total,
            cost.flops if spent else None,
            cost.output_bytes,
            sum(stored.values()),
            cost.live_bytes,
        )
        nodes.append(row)
    if spent and (uncounted := sorted({x.op for x in nodes if x.flops is None})):
        notes.append(f"FLOPs are not counted for {', '.join(uncounted)}.")
    rows = [
        KernelProfile(
            name,
            x.op,
            x.provider.removesuffix("ExecutionProvider"),
            [node.name for node in behind.get(name, ())],
            x.calls / runs,
            times := timing(x.own.tolist()),
            times.median / total,
        )
        for name, x in kernels.items()
    ]
    return Profile(
        source.path.name if source.path else source.graph.name,
        f"{engine}, {runtime._threads} threads",
        {name: str(types.type_of_value(x) or "?") for name, x in feed.items()},
        warmup,
        runs,
        timing(whole),
        sum(x.flops or 0 for x in nodes),
        sum(weights.values()),
        max((x.live_bytes for x in nodes), default=0),
        nodes,
        rows,
        totals(nodes, lambda x: [x.op]),
        totals(nodes, lambda x: x.templates),
        notes,
    )


def _profiled(
    document: Document,
    runtime: Runtime,
    feed: Feed,
    warmup: int,
    runs: int,
    optimise: bool,
    varying: set[int],
) -> tuple[dict[str, Kernel], dict[str, list[Node]]]:
    """The kernels, and the nodes behind each."""
    with tempfile.TemporaryDirectory(prefix="headrace-") as folder:
        saved = Path(folder, "optimised.onnx")

        def record(options: Any) -> None:
            options.enable_profiling, options.profile_file_prefix = (
                True,
                str(Path(folder, "events")),
            )

        def record_and_save(options: Any) -> None:
            record(options)
            options.optimized_model_filepath = str(saved)
            key = "session.optimized_model_external_initializers_file_name"
            options.add_session_config_entry(key, "weights")

        def start(configure: Callable[[Any], None]) -> Session:
            return Session(document, runtime, prepared=True, optimise=optimise, configure=configure)

        try:
            session = start(record_and_save)
            behind = fusion.sources(document, files.read(saved), varying)
        except RunError:  # what a provider such as TensorRT compiles cannot be saved
            session, behind = start(record), None
        speed.timed(session, feed, warmup + runs, "Timing each node")
        recorded = json.loads(Path(session.session.end_profiling()).read_bytes(), strict=False)
    if sum(x["name"] == "model_run" for x in recorded) < warmup + runs:
        raise ModelError(
            f"{document.title} runs more kernels than ONNX Runtime can record. Use fewer runs, or "
            "inputs on which its loops are shorter."
        )
    kernels = events.kernels(recorded, warmup, document.named)
    return kernels, fusion.by_name(document, kernels, varying) if behind is None else behind


def _shares(
    kernels: dict[str, Kernel], behind: dict[str, list[Node]], spent: dict[int, Cost], runs: int
) -> tuple[dict[int, Any], dict[int, float], dict[int, str]]:
    """For each node: its time in every run, the time in its subgraphs, and its last kernel."""
    own, inner, ran_in = dict[int, Array](), dict[int, float](), dict[int, str]()
    for name, kernel in kernels.items():
        nodes = behind.get(name, [])
        work = [(spent.get(x.id, Cost()).flops or 0) + 1 for x in nodes]
        for node, part in zip(nodes, np.divide(work, sum(work) or 1), strict=True):
            own[node.id] = own.get(node.id, np.zeros(runs)) + kernel.own * part
            ran_in[node.id] = name
            if node.subgraphs:
                inner[node.id] = float(np.median(kernel.whole - kernel.own))
    return own, inner, ran_in
