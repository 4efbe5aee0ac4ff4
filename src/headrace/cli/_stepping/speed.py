"""How fast a pipeline is, and whether it keeps up with a model."""

from __future__ import annotations

import contextlib
import time
from typing import Any

import numpy as np

from headrace._engine.gpu_tensors import tensor_list
from headrace._errors import Error
from headrace.cli._stepping.trial import Trial
from headrace.model import Model

Data = dict[str, Any]
_CLOSE = 1.1  # speeds within this ratio cannot be told apart by a short measurement


def measure(trial: Trial, seconds: float) -> Data:
    """Flat out, after a warm-up. Costs are CPU milliseconds a sample. It uses the trial up."""
    pipe = trial.pipe
    with contextlib.closing(pipe):
        for length in (seconds / 3, seconds):
            pipe.profile(reset=True)
            start, steps = time.perf_counter(), 0
            while steps < 4 or time.perf_counter() < start + length:
                _step(trial)
                steps += 1
        data = pipe.profile().to_dict()
    numbers = {x.label: i for i, x in enumerate(trial.nodes)}
    return {
        **{x: data[x] for x in ("samples_per_second", "threads", "stages", "bottleneck", "advice")},
        "batch_size": pipe.batch_size,
        "operators": {numbers[x]: ms for x, ms in data["operators"].items() if x in numbers},
        "passes": [
            {**x, "nodes": [numbers[y] for y in x["operators"] if y in numbers]}
            for x in data["groups"]
        ],
    }


def _step(trial: Trial) -> list[Any]:
    for _ in range(2):
        with contextlib.suppress(StopIteration):
            return trial.step()
        trial.pipe.reset()
    raise Error('The source ran out too soon. Give it cycle="quiet", or more data.')


def batch_for(model: Model, trial: Trial, index: int, most: int | None = None) -> Data:
    """One batch as a model's inputs, cut or repeated to a fixed size. It uses the trial up."""
    with contextlib.closing(trial.pipe):
        for _ in range(index + 1):
            batches = _step(trial)
        devices = trial.pipe._built().program.devices
        feed = {}
        for name, batch, device in zip(model.graph._feeds, batches, devices, strict=False):
            listed, type_ = tensor_list(batch, device), model.type_of(name)
            array = np.array((listed.as_cpu() if device == "gpu" else listed).as_array())
            size = type_.shape[0] if type_ and type_.shape else None
            feed[name] = array[
                np.arange(size) % len(array) if isinstance(size, int) else slice(most)
            ]
        return feed


def verdict(loader: float, model: float) -> Data:
    """Both are samples a second, each measured alone."""
    is_close = max(loader, model) < _CLOSE * min(loader, model)
    return {
        "bottleneck": "both" if is_close else "loader" if loader < model else "model",
        "loader": loader,
        "model": model,
        "model_waits": max(1 - loader / model, 0),
    }
