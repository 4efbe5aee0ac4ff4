"""`from-torch`."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._files import FilePath
from headrace.model._core import files, opsets, types
from headrace.model._core.errors import ModelError, need_count
from headrace.model._core.tensors import Array
from headrace.model._core.types import Type
from headrace.model._editing.model import Model
from headrace.model._passes.outcome import Outcome
from headrace.model._running.differences import Drift, difference
from headrace.model._running.inputs import Inputs, first_feed, fitted
from headrace.model._running.runtime import Runtime, Session
from headrace.model._torch import jobs


def from_torch(
    module: Any,
    inputs: Any,
    *,
    weights: FilePath | None = None,
    arguments: Mapping[str, Any] | None = None,
    opset: int | None = None,
    python: FilePath | None = None,
    compare: bool = True,
    runtime: Runtime | None = None,
) -> Outcome:
    """Export a PyTorch module, in evaluation mode.

    `module` is one; `FILE.py:NAME` or `PACKAGE:NAME`, called with `arguments` unless it is one;
    or a `.pt2` or TorchScript file. `python` is the interpreter that loads those. `inputs` is a
    type such as `float32[batch,3,224,224]` or an example, or a list of them, or a dict by name.
    """
    is_named = isinstance(module, str | os.PathLike)
    if not is_named and not hasattr(module, "forward"):
        raise ArgumentError(f"Give a torch.nn.Module or its name, not a {type(module).__name__}.")
    if not is_named and (python or arguments or weights):
        raise ArgumentError("`python`, `arguments` and `weights` go with a module's name.")
    if opset is not None:
        need_count("opset", opset, 7)
    try:
        json.dumps(dict(arguments or {}))
    except TypeError as error:
        raise ArgumentError(
            f"`arguments` must be numbers, text, lists and dicts: {error}."
        ) from None
    listed = list(
        inputs.values()
        if isinstance(inputs, Mapping)
        else inputs
        if type(inputs) in (list, tuple)
        else [inputs]
    )
    examples, axes = _examples(listed)
    job = {
        "source": os.fspath(module) if is_named else None,
        "arguments": dict(arguments or {}),
        "weights": weights and os.fspath(weights),
        "names": list(inputs) if isinstance(inputs, Mapping) else None,
        "axes": axes,
        "opset": opset,
    }
    with files.Scratch() as scratch:
        job["model"] = path = os.path.join(scratch.folder, "model.onnx")
        report, expected = jobs.run(
            job, examples, scratch.folder, python, None if is_named else module
        )
        document = scratch.read(path)
    stored = [x[0][1] for x in document.graph._weights.values()]
    document.path, document.external_data = None, files.too_large(stored)
    if opset is not None and document.opset() != opset:  # the exporter may quietly keep its own
        opsets.convert(document, opset)
    drift, notes = None, list[str]()
    feed = {
        x: y
        for x, y in zip(report["names"], examples, strict=True)
        if x in document.graph._input_names
    }
    for name, sizes in zip(report["names"], axes, strict=True):
        shape = (document.graph._declared_type(name) or Type()).shape
        if closed := [x for axis, x in sizes.items() if shape and isinstance(shape[axis], int)]:
            notes.append(
                f"The size {closed[0]!r} of {name!r} is fixed, as the module depends on it."
            )
    if compare:
        try:
            session = Session(document, runtime or Runtime())
            pairs = zip(expected, session.run(feed).items(), strict=False)
            gaps = [difference(name, x, y) for x, (name, y) in pairs]
            drift = Drift(gaps, f"{report['engine']} and {session.engine}")
        except ModelError as error:
            notes.append(f"The outputs were not compared. {error}")
    return Outcome(Model(document), {}, (0, len(document.nodes)), drift, notes)


def _examples(inputs: list[Any]) -> tuple[list[Array], list[dict[int, str]]]:
    """Arrays to trace with, and each one's open sizes by axis."""
    if not inputs or any(x is None for x in inputs):
        raise ArgumentError("Give the module's inputs, as in float32[batch,3,224,224].")
    holder, given, axes, shapes = Model.new(), {}, [], dict[str, int]()
    for i, one in enumerate(inputs):
        if isinstance(one, str | Type):
            type_ = types.parse_type(one)
        elif type(one) is tuple and isinstance(one[0], Type):  # open sizes, and an example
            type_, given[str(i)] = one
        else:
            array = given[str(i)] = fitted(str(i), one, Type())
            type_ = Type(types.dtype_name(array.dtype), array.shape)
        if type_.kind != "tensor" or type_.shape is None or type_.dtype == "string":
            raise ArgumentError(
                f"An input needs numbers and a shape, as in float32[batch,3], not {type_}."
            )
        shape = tuple(f"size_{i}_{axis}" if x is None else x for axis, x in enumerate(type_.shape))
        holder.add_input(str(i), type_._replace(shape=shape))
        axes.append({axis: x for axis, x in enumerate(shape) if isinstance(x, str)})
        # The exporter takes a size of 1 to be fixed.
        shapes |= {x: 2 for axis, x in axes[-1].items() if not axis or "batch" in x.lower()}
    feed = first_feed(holder._document, Inputs(given or None, shapes=shapes))
    return [np.asarray(feed[str(i)]) for i in range(len(inputs))], axes
