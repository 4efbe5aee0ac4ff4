"""The model proper, in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._errors import Error
from headrace._tape.batch import Array
from headrace.model import Inputs, Model, ModelError, Runtime
from headrace.model._running.differences import difference
from headrace.model._running.inputs import feeds
from headrace.model._running.runtime import Session


def _configure(options: Any) -> None:
    # A spinning thread would take its core from the decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")


class Network:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        graph = model.graph
        self.inputs, self.outputs = (
            [_port(model, x) for x in y] for y in (graph._feeds, graph.outputs)
        )
        self._session = (
            Session(model._document, runtime, optimise=True, configure=_configure)
            if graph._nodes
            else None
        )
        self.is_batched = self._has_batch_axis(model)

    def run(self, feed: Mapping[str, Array]) -> dict[str, Array]:
        return self._session.run_unguarded(feed) if self._session else dict(feed)

    def _has_batch_axis(self, model: Model) -> bool:
        """An open first axis may be time, or be mixed by the model, so two samples are tried."""
        if not self.inputs or not all(shape and shape[0] is None for *_, shape in self.inputs):
            return False
        try:
            samples = list(feeds(model._document, Inputs(batches=2)))
            alone = [self.run(x) for x in samples]
            both = self.run(
                {name: np.concatenate([x[name] for x in samples]) for name in samples[0]}
            )
            expected = {name: np.concatenate([x[name] for x in alone]) for name in both}
        except (Error, ValueError):
            return False
        return all(
            len(x) == 2 and difference("", x, both[name]).relative < 1e-2
            for name, x in expected.items()
        )


def _port(model: Model, name: str) -> tuple[str, str, tuple[int | None, ...] | None]:
    type_ = model.type_of(name)
    if type_ is None or type_.kind != "tensor" or type_.dtype is None:
        raise ModelError(
            f"{model._document.title} has {name!r} of type {type_}, and only tensors are served. "
            "Remove it, or the node that makes it, such as a ZipMap."
        )
    sizes = tuple(x if isinstance(x, int) else None for x in type_.shape or ())
    return name, type_.dtype, None if type_.shape is None else sizes
