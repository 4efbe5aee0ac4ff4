"""`to-torch`."""

from __future__ import annotations

import dataclasses
import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from headrace._errors import ArgumentError
from headrace._files import FilePath, replacing, write_whole
from headrace.model._checking.verb import check
from headrace.model._core import files, opsets, schemas, surgery
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.reports import Report
from headrace.model._editing.model import Model, ModelRef, as_model
from headrace.model._inspecting.saving import portable
from headrace.model._passes.outcome import need_use
from headrace.model._passes.sanitize import simplify
from headrace.model._running.differences import Drift, difference, leaves
from headrace.model._running.inputs import InputsRef, first_feed
from headrace.model._running.runtime import Runtime, Session
from headrace.model._torch import definitions, jobs
from headrace.model._torch.writer import Writer

_MOST_EXPANSIONS = 4
_OLDEST = 13  # the rules know the operators' forms from this opset on


@dataclasses.dataclass(frozen=True)
class TorchModule(Report):
    """The two files, and how far the module's outputs are from the model's, as in `Outcome`."""

    source: str
    weights: str
    drift: Drift | None
    notes: list[str]


def to_torch(
    model: ModelRef,
    path: FilePath,
    *,
    compare: bool = True,
    inputs: InputsRef = None,
    python: FilePath | None = None,
    runtime: Runtime | None = None,
) -> TorchModule:
    """Write an `nn.Module` to `path`, and its weights beside it as `.npz`.

    Only comparing the outputs needs PyTorch, in the interpreter `python`.
    """
    need_use(compare, inputs)
    if Path(path).suffix != ".py":
        raise ArgumentError(
            f"The module's file must end in .py, which {os.fspath(path)!r} does not."
        )
    before, weights = as_model(model)._document, Path(path).with_suffix(".npz")
    for target in (path, weights):
        files.check_target(before, target)
    document = _plain(before)
    writer, source = _written(document)
    with replacing(weights) as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, read in writer.state.arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, portable(read()), allow_pickle=False)
        write_whole(path, source.encode())
    drift, notes = None, list[str]()
    if compare:
        try:
            drift = _compare(before, path, inputs, python, runtime or Runtime())
        except ModelError as error:
            notes.append(f"The outputs were not compared. {error}")
    if any(x._is(*schemas.RANDOM) for x in document.nodes.values()):
        notes.append("The model draws random numbers, and PyTorch draws others.")
    return TorchModule(os.fspath(path), str(weights), drift, notes)


def _plain(before: Document) -> Document:
    document = before.copy()
    surgery.name_nodes(document)
    surgery.inline_all(document)
    graph = document.graph
    document.set_ports(graph, "inputs", (x for x in graph._inputs if x.name not in graph._weights))
    if 0 < document.opset() < _OLDEST:
        opsets.convert(document, _OLDEST)
    simplify(document, restructure=False)
    for problem in check(Model(document.copy())).errors[:1]:
        raise ModelError(
            f"{before.title} has errors, which `headrace model check` lists. "
            f"At {problem.node or problem.value!r}: {problem.message}"
        )
    return document


def _written(document: Document) -> tuple[Writer, str]:
    """An operator with no rule may be defined by others that have one."""
    errors: list[ModelError] = []
    while len(errors) < _MOST_EXPANSIONS:
        writer = Writer(document)
        try:
            return writer, writer.source()
        except ModelError as error:
            errors.append(error)
        refused = [x for nodes in writer.refused.values() for x in nodes]
        if not refused or not definitions.expand(document, refused):
            break
        simplify(document, restructure=False)
    raise errors[0]


def _compare(
    document: Document, path: FilePath, inputs: InputsRef, python: FilePath | None, runtime: Runtime
) -> Drift:
    feed, session = first_feed(document, inputs), Session(document, runtime)
    given = [feed[x] for x in document.graph._feeds]
    if not all(isinstance(x, np.ndarray) for x in given):
        raise ModelError("That takes inputs which are tensors.")
    outputs = session.run(feed)
    with tempfile.TemporaryDirectory(prefix="headrace-") as folder:
        report, found = jobs.run({"written": os.path.abspath(path)}, given, folder, python)
    rest, gaps = iter(found), []
    for name in document.graph.outputs:
        expected = list(leaves(outputs[name]))
        gaps.append(difference(name, expected, [x for _, x in zip(expected, rest, strict=False)]))
    return Drift(gaps, f"{session.engine} and {report['engine']}")
