"""What a worker can do. The server has checked every path in a job."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

import headrace.model as hm
from headrace import Error
from headrace.cli._stepping import outline, samples, speed
from headrace.cli._stepping.trial import Recipe, Trial
from headrace.model._core import progress, reports
from headrace.model._inspecting.saving import portable
from headrace.model._profiling.speed import usual_time
from headrace.model._running.differences import leaves
from headrace.model._running.inputs import first_feed
from headrace.model._viewing import activations, details, tiles
from headrace.model._viewing.activations import Activations, Seen
from headrace.model._viewing.outline import outlines
from headrace_designer._errors import Data
from headrace_designer._replica import Replica

_INSPECTED = 8  # samples of a pipeline's batch
_SECONDS = 1.5  # of a measurement


class Tasks:
    """A job has a `task`, which is a method here, and its `arguments`."""

    def __init__(self) -> None:
        self._replica = Replica()
        self._run: tuple[str, Activations] | None = None
        self._job: Data = {}

    def run(self, job: Data) -> Any:
        self._job = job
        return getattr(self, job["task"])(**job["arguments"])

    @property
    def _model(self) -> hm.Model:
        return self._replica.follow(Path(self._job["draft"]), self._job["steps"])

    @property
    def _runtime(self) -> hm.Runtime:
        return hm.Runtime(**self._job["runtime"])

    def _trial(self) -> Trial:
        return Trial(Recipe(**self._job["pipeline"]))

    def _inputs(self, most: int | None = _INSPECTED) -> hm.Inputs:
        given = dict(self._job["inputs"])
        files, batch = given.pop("files"), given.pop("batch")
        source: Any = None
        if batch is not None:
            source = speed.batch_for(self._model, self._trial(), batch, most)
        elif "" in files:
            source = list(map(Path, files[""]))
            source = source[0] if source[0].suffix.lower() == ".npz" else source
        elif files:
            source = {name: list(map(Path, paths)) for name, paths in files.items()}
        return hm.Inputs(source, **given)

    def _running(self, compare: bool = True) -> Data:
        return {"inputs": self._inputs() if compare else None, "runtime": self._runtime}

    def summary(self) -> Data:
        return details.summary(self._model)

    def deep_check(self) -> Data:
        return hm.check(self._model, deep=True, **self._running()).to_dict()

    def change(self, verb: str, options: Data, compare: bool, target: str) -> Data:
        function = {"sanitize": hm.sanitize, "fp16": hm.fp16, "convert": hm.convert}
        call: Any = function.get(verb, hm.run_tool)
        outcome = call(self._model, **options, compare=compare, **self._running(compare))
        return _kept(outcome, target)

    def from_torch(self, options: Data, target: str) -> Data:
        return _kept(hm.from_torch(**options, runtime=self._runtime), target)

    def to_torch(self, target: str, compare: bool, python: str | None) -> Data:
        extra: Data = self._running() | {"python": python} if compare else {}
        return hm.to_torch(self._model, target, compare=compare, **extra).to_dict()

    def engine(self, target: str, ranges: Data) -> Data:
        progress.tell("TensorRT is building the engine")
        built = hm.build_engine(self._model, target, inputs=self._inputs(None), ranges=ranges)
        return {"files": built.files}

    def profile(self, options: Data, target: str, name: str) -> None:
        found = hm.profile(self._model, inputs=self._inputs(None), runtime=self._runtime, **options)
        dataclasses.replace(found, model=name).save(target)

    def compare(self, other: str, name: str, tolerance: float) -> Data:
        first, second, inputs = self._model, hm.load(other), self._inputs()
        diff = hm.diff(first, second, inputs=inputs, runtime=self._runtime)
        data, parted = diff.to_dict(), None
        try:
            parted = hm.first_divergence(
                first, second, inputs, tolerance=tolerance, runtime=self._runtime
            )
        except Error as error:
            data["notes"].append(f"The tensors inside were not compared. {error}")
        nodes = [x for x in diff.structure if x.part == "node"]
        here = [*(x.first for x in nodes), parted.node if parted else None]
        return {
            "name": name,
            "tolerance": tolerance,
            "diff": data,
            "divergence": parted and parted.to_dict(),
            "outlines": outlines(second),
            "first": details.places(first, filter(None, here)),
            "second": details.places(second, filter(None, (x.second for x in nodes))),
        }

    def _activations(self) -> Activations:
        key = json.dumps(
            [self._job[x] for x in ("steps", "inputs", "runtime", "pipeline", "files")]
        )
        if not self._run or self._run[0] != key:
            self._run = None  # its memory goes first
            model = self._model
            feed = first_feed(model._document, self._inputs())
            self._run = key, Activations(model, feed, self._runtime)
        return self._run[1]

    def inspect(self, labels: str | None) -> Data:
        run = self._activations()
        return {
            "classes": reports.plain(run.classes(labels)),
            "notFinite": list(run.not_finite)[:1000],
            "failure": run.failure,
            "pictures": next(filter(None, map(samples.pictures_of, run.feed.values())), []),
        }

    def _seen(self, name: str, scope: str, path: list[int]) -> Seen:
        weight = activations.stored(self._model, name, scope)
        return weight or self._activations().get(name, scope, path)

    def tensor(self, value: Data, **shown: Any) -> Data:
        return tiles.view(value["name"], self._seen(**value), **shown)

    def save_tensor(self, value: Data, target: str) -> None:
        name, arrays = value["name"], list(leaves(self._seen(**value).value))
        if len(arrays) != 1:
            raise Error(f"{name!r} is no single tensor. Use `headrace model inspect -o FOLDER`.")
        np.save(target, portable(arrays[0]), allow_pickle=False)

    def weights(self) -> list[Data]:
        found = hm.inspect_weights(self._model).tensors
        return [dataclasses.replace(x, channels=None).to_dict() for x in found]

    def saliency(self, target: int | None, steps: int, sample: int) -> Data:
        feed = self._activations().feed
        first = {x: np.roll(y, -sample, 0) if sample else y for x, y in feed.items()}
        found = hm.saliency(self._model, first, target=target, steps=steps, runtime=self._runtime)
        if found.map.ndim == 1:
            return found.to_dict() | {
                "curve": reports.plain(found.map[:: -(-found.map.size // 512)])
            }
        return found.to_dict() | {"picture": samples.as_url(found.overlay())}

    def inject(self, value: Data, options: Data) -> Data:
        run = self._activations()
        traced = run.traced(**value)
        return hm.inject(self._model, traced, run.feed, **options, runtime=self._runtime).to_dict()

    def pipeline(self, page: int) -> Data:
        """A graph that does not run is still shown, with the reason."""
        trial, stages, data = self._trial(), [], {"sources": [], "steps": [], "failure": ""}
        try:
            stages = trial.plan()
            data |= samples.samples(self._trial(), page)
        except Exception as error:  # a user's source may raise anything
            data["failure"] = str(error) if isinstance(error, Error) else repr(error)
        return data | {"outline": outline.outline(trial, stages)}

    def pace(self, step_ms: float | None) -> Data:
        """Beside the model if there is one, or a training step that takes `step_ms` a batch."""
        progress.tell("Timing the pipeline")
        data = speed.measure(self._trial(), _SECONDS)
        size, engine = data["batch_size"], "your figure"
        if step_ms is None and (model := self._model).graph.nodes:
            try:
                given, document = speed.batch_for(model, self._trial(), 0), model._document
                size, feed = max(map(len, given.values()), default=1), first_feed(document, given)
                step_ms, engine = usual_time(document, feed, self._runtime, _SECONDS)
            except Error as error:
                data["unfit"] = f"The open model does not run on these batches. {error}"
        if step_ms is not None:
            found = speed.verdict(data["samples_per_second"], size / step_ms * 1000)
            data["verdict"] = found | {"engine": engine, "batch": size}
        return data


def _kept(outcome: hm.Outcome, target: str) -> Data:
    progress.tell("Keeping the result")
    outcome.model.save(target)
    return outcome.to_dict()
