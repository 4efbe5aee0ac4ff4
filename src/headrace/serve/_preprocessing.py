"""A serialized pipeline, run on samples that are handed to it."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headrace._engine.pipeline import Pipeline
from headrace._errors import DataError
from headrace._files import FilePath
from headrace._graph import stored
from headrace._graph.external import Source
from headrace._graph.nodes import Node
from headrace._graph.simplify import Graph
from headrace._tape.batch import Array
from headrace.serve._manifest import Entry

Samples = Sequence[Array] | Array  # an array if they are equal in shape


def read_sample(path: FilePath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {str(path)!r}: {error.strerror}.", str(path)) from None


def obstacle(node: Node) -> str | None:
    """Why a step cannot be served."""
    operation = node.operation
    if isinstance(operation, Source):
        is_named = node.name and not operation.several
        return None if is_named else "an input needs a `name`, and so a source of its own"
    if operation.reads or operation.name.startswith("io."):
        return 'it reads files. Put fn.external_source(name="image") in its place'
    if operation.random:
        return "it is random. Export the pipeline that you validate with"
    if operation.python or operation.library or operation.pure:
        return "it runs code of your own"
    if operation.stateful or operation.counts or operation.split:
        return "its result does not depend on the sample alone"
    return None


class Preprocessor:
    def __init__(
        self, serialized: str, entries: Sequence[Entry], batch_size: int, threads: int | None = None
    ) -> None:
        self._serialized, self._entries = serialized, entries
        self._settings: dict[str, Any] = {
            "batch_size": batch_size,
            "num_threads": threads,
            "prefetch_queue_depth": 1,
        }
        nodes = Graph(*stored.load(serialized)[:2]).nodes()
        for node in nodes:  # a model file is untrusted, and must not read or write other files
            if reason := obstacle(node):
                raise DataError(f"The model's {node.label} cannot be served, since {reason}.")
        # It pads to the longest in the batch, so a sample's result depends on its neighbours.
        self.is_independent = "pad" not in (getattr(x.operation, "name", "") for x in nodes)
        self._lock, self._pipe = threading.Lock(), self._build()

    def _build(self) -> Pipeline:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*GPU")  # the results are the same without one
            pipe = Pipeline.deserialize(self._serialized, **self._settings)
        pipe._built().backend.index = None  # each image comes once
        return pipe

    def run(self, values: Mapping[str, Samples]) -> list[Samples]:
        """At most a batch."""
        with self._lock:
            try:
                for entry in self._entries:
                    layout = None if entry.is_encoded else entry.layout or None
                    self._pipe.feed_input(entry.name, values[entry.name], layout)
                outputs = [x.as_cpu() if hasattr(x, "as_cpu") else x for x in self._pipe.run()]
            except DataError:
                raise
            except BaseException:  # some inputs may be left in its queues
                self._pipe.close()
                self._pipe = self._build()
                raise
        return [
            x.as_array() if x.is_dense_tensor() else [np.asarray(y) for y in x] for x in outputs
        ]

    def close(self) -> None:
        with self._lock:
            self._pipe.close()
