"""`convert`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from headrace._errors import ArgumentError
from headrace.model._core import opsets, schemas, surgery
from headrace.model._core.errors import need_count, some
from headrace.model._core.types import dtype_name, is_float
from headrace.model._editing import nodes
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._passes import batching, retyping
from headrace.model._passes.outcome import Outcome, conclude, need_use
from headrace.model._running import differences
from headrace.model._running.inputs import InputsRef
from headrace.model._running.runtime import Runtime


def convert(
    model: ModelRef,
    *,
    types: Mapping[Any, Any] | None = None,
    keep_io: bool = False,
    batch: int | str | None = None,
    opset: int | None = None,
    external_data: bool | None = None,
    compare: bool = True,
    inputs: InputsRef = None,
    runtime: Runtime | None = None,
) -> Outcome:
    """Change element `types`, the `batch` size, the `opset`, or where the weights are saved.

    `types` is as in `{"int64": "int32"}`, and with `keep_io` spares the inputs and outputs.
    `batch` is a number, or a name for an open size.
    """
    need_use(compare, inputs)
    pairs = [(dtype_name(x), dtype_name(y)) for x, y in (types or {}).items()]
    _check(pairs, keep_io, batch, opset, external_data)
    before = as_model(model)._document
    after, changes, notes = before.copy(), Counter[str](), []
    if opset is not None:
        changes["nodes rewritten for the opset"] = opsets.convert(after, opset)
    for source, target in pairs:
        retyping.settle_calls(after)
        done = retyping.retype(after, source, target, keep_io)
        changes += done.counts
        if done.too_wide:
            labels = some(map(after.label, done.too_wide))
            notes.append(
                f"These stay in {source}, as their constants do not fit {target}: {labels}."
            )
    if batch is not None:
        changes["Reshape nodes opened"] = batching.set_batch(after, batch)
        for name in surgery.unused_weights(after, after.graph):
            if name in before.graph._readers and name not in after.graph._input_names:
                after.set_weight(after.graph, name, None)
    if external_data is not None:
        after.external_data = external_data
    changes["templates inlined"] = len(before.bodies) - len(after.bodies)
    measure = differences.drift if batch is None else batching.drift
    return conclude(before, after, changes, notes, compare, inputs, runtime, measure)


def _check(
    pairs: list[tuple[str, str]], keep_io: bool, batch: Any, opset: Any, external: Any
) -> None:
    if not pairs and batch is None and opset is None and external is None:
        raise ArgumentError(
            "Say what to convert: the types, the batch, the opset or the external data."
        )
    if keep_io and not pairs:
        raise ArgumentError("`keep_io` goes with `types`.")
    for source, target in pairs:
        kinds = {"float" if is_float(x) else "int" if "int" in x else x for x in (source, target)}
        if kinds not in ({"float"}, {"int"}) or source == target:
            raise ArgumentError(
                f"{source} cannot become {target}. Convert a float to another float, or an "
                "integer to another integer."
            )
    if isinstance(batch, str):
        nodes.text(batch, "`batch`")
    elif batch is not None:
        need_count("batch", batch)
    if opset is not None:
        need_count("opset", opset, 7)
        if opset > schemas.NEWEST:
            raise ArgumentError(f"The newest opset is {schemas.NEWEST}, not {opset}.")
