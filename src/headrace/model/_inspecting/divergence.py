"""Where two models begin to compute different values."""

from __future__ import annotations

import dataclasses

from headrace._errors import ArgumentError
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.matching import Matching
from headrace.model._core.reports import Report
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._inspecting import lockstep
from headrace.model._inspecting.lockstep import Key
from headrace.model._running import differences
from headrace.model._running.differences import Difference
from headrace.model._running.inputs import InputsRef, feeds
from headrace.model._running.runtime import Runtime
from headrace.model._running.tracing import Tracer


@dataclasses.dataclass(frozen=True)
class Divergence(Report):
    """`first` is None if the models agree. It is made by `node`, and is `twin` in the second model.

    `tensors` are all that were compared until then, in running order.
    """

    first: Difference | None
    node: str | None
    twin: str | None
    tensors: list[Difference]


def first_divergence(
    first: ModelRef,
    second: ModelRef,
    inputs: InputsRef = None,
    *,
    tolerance: float = 1e-4,
    runtime: Runtime | None = None,
) -> Divergence:
    """Find the first tensor that differs by more than `tolerance` times its largest magnitude."""
    if not tolerance >= 0:
        raise ArgumentError(f"`tolerance` must be 0 or more, not {tolerance!r}.")
    a, b = (as_model(x)._document for x in (first, second))
    one, other = (Tracer(x, runtime or Runtime()) for x in (a, b))
    twins, seen = _twins(one.document, other.document), dict[Key, Difference]()
    for feed in feeds(a, inputs):
        for node, key, x, y in lockstep.pairs(
            one, feed, other, differences.feed_for(b, a, feed), twins
        ):
            found = differences.difference(key[1], x, y)
            seen[key] = found._worse(seen.get(key))
            if found.relative > tolerance:
                return Divergence(
                    found, node.name if node else None, twins[key][1], [*seen.values()]
                )
    if seen and all(name in a.graph._input_names for _, name in seen) and a.graph._nodes:
        raise ModelError("The two models have no tensor in common. Compare like with like.")
    return Divergence(None, None, None, [*seen.values()])


def _twins(a: Document, b: Document) -> dict[Key, Key]:
    matching, twins = Matching(a, b), dict[Key, Key]()
    for here, there in matching.graphs:
        paired = {x: matching.value(here, x) for x in (*here._feeds, *here._writers)}
        # A fused node keeps its name, and gives the output of the last node that it took in.
        kept = {x for x, twin in paired.items() if twin is None and x in there._writers}
        paired = {x: x if x in kept else None if y in kept else y for x, y in paired.items()}
        if here is a.graph:
            ends = differences.paired(list(here._output_names), list(there._output_names))
            taken = set(ends.values())
            paired = {x: y for x, y in paired.items() if y not in taken} | ends
        for name, twin in paired.items():
            if twin is not None and b.constant(there, twin) is None:
                twins[here, name] = there, twin
    return twins
