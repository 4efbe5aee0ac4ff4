"""The checks that run a model. Lint goes first, in its own process, as a node may crash it."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from headrace._extras import need
from headrace.model._checking.problems import Problem
from headrace.model._core import files, types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._running import preparing, processes
from headrace.model._running.inputs import Feed
from headrace.model._running.runtime import Runtime, Session

# Polygraphy would import PyTorch, which takes seconds, only to see whether it is there.
_LINT = (
    "import sys; sys.modules['torch'] = None; from polygraphy.tools import main; sys.exit(main())"
)


def problems(document: Document, feed: Feed, runtime: Runtime) -> Iterator[Problem]:
    yield from _weights(document)
    ready = preparing.runnable(document)
    linted = list(_lint(ready, feed, runtime))
    yield from linted
    if not any(x.severity == "error" for x in linted):
        yield from _whole_run(document, feed, runtime)


def _weights(document: Document) -> Iterator[Problem]:
    for graph in document.graphs():
        for name, ((_, weight), *_) in graph._weights.items():
            array = document.store.array(weight)
            if types.is_float(types.dtype_name(array.dtype)) and (count := np.isnan(array).sum()):
                readers = graph.consumers(name)
                node = document.label(readers[0]) if readers else None
                message = f"The weight {name!r} has {count:,} NaNs."
                remedy = "Export it again from a sound checkpoint."
                yield Problem("warning", "nan", message, remedy, node, name, document.scope(graph))


def _whole_run(document: Document, feed: Feed, runtime: Runtime) -> Iterator[Problem]:
    """Lint runs nodes one by one, and knows neither subgraphs nor custom operators."""
    try:
        outputs = Session(document, runtime).run(feed)
    except ModelError as error:
        remedy = "Change the node, or give inputs that suit the model."
        node = getattr(error, "node", None)
        yield Problem("error", "run", str(error), remedy, node)
        return
    for name, value in outputs.items():
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and np.isnan(value).any():
            producer = document.graph.producer(name)
            remedy = "`headrace model inspect` shows where they begin."
            node = document.label(producer) if producer else None
            yield Problem("warning", "nan", f"The output {name!r} has NaNs.", remedy, node, name)


def _lint(document: Document, feed: Feed, runtime: Runtime) -> Iterator[Problem]:
    for module in ("polygraphy", "onnx_graphsurgeon"):
        need(module, "The deep check", "'headrace[model]'")
    if reason := _beyond_lint(document, feed, runtime):
        message = f"Polygraphy's lint cannot follow {reason}, so the model was only run as a whole."
        yield Problem("warning", "lint", message, "No change is needed.")
        return
    with tempfile.TemporaryDirectory(prefix="headrace-") as folder:
        model, inputs, report = (
            Path(folder, x) for x in ("model.onnx", "inputs.json", "lint.json")
        )
        files.save(document, model)
        inputs.write_text(need("polygraphy.json", "The deep check").to_json([feed]))
        command: list[Any] = [sys.executable, "-P", "-c", _LINT, "check", "lint", model, "--silent"]
        command += ["--load-inputs", inputs, "-o", report, "--providers", *runtime._providers()]
        status, printed = processes.run(command, "Polygraphy's lint", runtime.timeout, folder)
        if not report.exists():
            last = printed.rpartition("\n")[2]
            if status < 0:
                message = f"Running the nodes crashed with signal {-status}."
                yield Problem(
                    "error", "lint", message, "Narrow it down with `headrace model extract`."
                )
            else:
                message = f"Polygraphy's lint failed, so the model was only run as a whole: {last}"
                yield Problem("warning", "lint", message, "No change is needed.")
            return
        entries: list[dict[str, Any]] = json.loads(report.read_text())["lint_entries"]
    for entry in entries:
        is_error = entry["level"] == "exception" and entry["source"] != "onnx_checker"
        if entry["source"] == "onnx_graphsurgeon" and not is_error:
            continue  # unused parts, which the static check has found
        remedy = "Change the node, or give inputs that suit the model."
        for node in entry.get("nodes") or [None]:
            message = " ".join(entry["message"].split())
            yield Problem("error" if is_error else "warning", "lint", message, remedy, node)


def _beyond_lint(document: Document, feed: Feed, runtime: Runtime) -> str:
    if runtime.custom_ops:
        return "custom operators"
    if files.too_large(x[0][1] for x in document.graph._weights.values()):
        return "models over 2 GB"
    if not all(isinstance(x, np.ndarray) and x.dtype.kind in "biuf" for x in feed.values()):
        return "inputs of these types"
    if any(
        x.subgraphs or "Sequence" in x.op or "Optional" in x.op or x.op == "ZipMap"
        for x in document.graph._nodes.values()
    ):
        return "subgraphs, sequences and maps"
    return ""
