"""Times single operators, in a process of its own. It is launched as `measure.py` is."""

from __future__ import annotations

import fnmatch
import functools
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


class Inputs:
    """Each method adds a source to the current pipeline, which gives one batch over and over."""

    def __init__(self, dali: Any, job: dict[str, Any]) -> None:
        import numpy as np

        self._np, self._dali, self._job = np, dali, job

    def feed(self, make: Callable[[Any], Any], layout: str = "") -> Any:
        """Samples that `make` draws from a NumPy generator."""
        generator = self._np.random.default_rng(1)
        return self._source([make(generator) for _ in range(self._job["batch_size"])], layout)

    def encoded(self) -> Any:
        """The data set's files."""
        return self._source(self._files)

    def photos(self) -> Any:
        """Those files as uint8 HWC images, each of its own size."""
        return self._source(self._decoded[0], "HWC")

    def crops(self, dtype: str = "uint8") -> Any:
        """The same at 224x224."""
        return self._source([image.astype(dtype) for image in self._decoded[1]], "HWC")

    def _source(self, samples: list[Any], layout: str = "") -> Any:
        np = self._np
        batch: Any = [np.array(sample, order="C") for sample in samples]
        if len({sample.shape for sample in batch}) == 1:
            batch = np.stack(batch)
        return self._dali.fn.external_source(lambda: batch, layout=layout or None, no_copy=True)

    @functools.cached_property
    def _files(self) -> list[Any]:
        files, size = self._job["files"], self._job["batch_size"]
        return [self._np.fromfile(files[i * len(files) // size], "uint8") for i in range(size)]

    @functools.cached_property
    def _decoded(self) -> list[list[Any]]:
        def graph() -> Any:
            images = self._dali.fn.decoders.image(self.encoded())
            return images, self._dali.fn.resize(images, size=(224, 224))

        outputs = _build(self._dali, self._job, graph).run()
        return [[self._np.array(sample) for sample in batch] for batch in outputs]


def _build(dali: Any, job: dict[str, Any], graph: Callable[[], Any]) -> Any:
    with dali.Pipeline(job["batch_size"], job["threads"], None, seed=1) as pipe:
        outputs = graph()
        pipe.set_outputs(*(outputs if isinstance(outputs, (list, tuple)) else [outputs]))
    pipe.build()
    return pipe


def select(dali: Any, job: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    """The cases whose name, operator or family matches one of the job's patterns."""
    inputs, found = Inputs(dali, job), {}
    for path in sorted((_FOLDER / "operators").glob("[a-z]*.py")):
        for name, graph in runpy.run_path(str(path))["cases"](dali, inputs).items():
            names = [name, name.partition("/")[0], path.stem]
            if any(fnmatch.filter(names, pattern) for pattern in job["operators"]):
                found[name] = graph
    return found


def _cpu_us_per_sample(pipe: Any, job: dict[str, Any]) -> float:
    for _ in range(4):  # so that queues and pools are in their steady state
        pipe.run()
    batches, end, before = 0, time.perf_counter() + job["seconds"], time.process_time()
    while batches < 3 or time.perf_counter() < end:
        pipe.run()
        batches += 1
    return float(1e6 * (time.process_time() - before) / (batches * job["batch_size"]))


def measure(dali: Any, job: dict[str, Any]) -> dict[str, Any]:
    """For each case, its time or why there is none."""
    cases: dict[str, float | str] = {}
    for name, graph in select(dali, job).items():
        try:
            cases[name] = _cpu_us_per_sample(_build(dali, job, graph), job)
        except Exception as error:
            cases[name] = f"{type(error).__name__}: {error}"
    return {"version": dali.__version__, "cases": cases}


if __name__ == "__main__":
    runpy.run_path(str(_FOLDER / "measure.py"))["main"](measure)
