from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError, DataError
from headrace._extras import need
from headrace._files import FilePath, write_whole
from headrace._graph.simplify import Graph
from headrace.serve._export import checking, inputs, models, tracing
from headrace.serve._export.checking import Case
from headrace.serve._export.inputs import Input

Format = Literal["onnx", "savedmodel", "triton"]


@dataclasses.dataclass(frozen=True)
class Export:
    """What was written, and how it compares with the pipeline on `samples` samples.

    `difference` is the largest in the preprocessing's results, and `relative` that as a share of
    their range. `output_difference` is what it comes to in the model's outputs.
    """

    path: str
    format: Format
    inputs: list[str]
    outputs: list[str]
    samples: int
    difference: float
    relative: float
    tolerance: float
    output_difference: float


class _Job(NamedTuple):
    graph: Graph
    inputs: list[Input]
    cases: list[Case]
    trace: tracing.Trace
    model: Any
    tolerance: float

    def prepared(self, case: Case) -> list[Any]:
        return [np.stack([x, x]) for x in case.results]

    def check(
        self,
        path: Path,
        kind: Format,
        feeds: Sequence[dict[str, Any]],
        run: checking.Runner,
        expected: Any,
    ) -> Export:
        labels = [x._node.label for x in self.graph.outputs]
        gap, share, outputs = checking.compare(self.cases, feeds, run, self.tolerance, labels)
        change = checking.largest_change([expected(self.prepared(x)) for x in self.cases], outputs)
        names = [x.entry.name for x in self.inputs]
        return Export(
            str(path), kind, names, list(outputs[0]), len(feeds), gap, share, self.tolerance, change
        )


def export(
    pipe: Any,
    path: FilePath,
    model: Any = None,
    sample: Any = None,
    *,
    format: Format | None = None,
    optimise: bool = False,
    tolerance: float = 0.02,
) -> Export:
    """Write a pipeline, and the `model` that its outputs feed, as one model to serve.

    `format` is "onnx" where `path` ends in `.onnx`, and else "savedmodel". For that and "triton",
    `path` is the model's folder, which gets a new numbered version. `pipe` may also be a loader
    of `from_torchvision`. Outputs that the model has no input for, such as labels, are left out.

    The export is compared with the pipeline on `sample`, a batch or a dict of them by input, or
    on made-up samples. Nothing is written if it differs by more than `tolerance` of a result's
    range. `optimise` simplifies an ONNX model ahead of time.
    """
    target = Path(path)
    format = format or ("onnx" if target.suffix.lower() == ".onnx" else "savedmodel")
    if format not in ("onnx", "savedmodel", "triton"):
        raise ArgumentError(f'`format` must be "onnx", "savedmodel" or "triton", not {format!r}.')
    if not tolerance >= 0:
        raise ArgumentError(f"`tolerance` must be a share from 0 up, not {tolerance!r}.")
    if optimise and (format == "savedmodel" or model is None):
        raise ArgumentError("`optimise` is for a model that is exported as ONNX.")
    if format == "savedmodel" and model is not None and models.kind_of(model) in ("onnx", "torch"):
        raise ArgumentError(
            "A SavedModel takes a Keras model or a tf.function. Export this one as .onnx."
        )
    if format != "onnx" and target.is_file():
        raise ArgumentError(f"{str(target)!r} is a file, and this format needs a folder.")
    job = _job(pipe, models.opened(model), sample, tolerance)
    if format == "onnx":
        return _as_onnx(job, target, optimise)
    with _new_version(target) as (partial, final):
        if format == "savedmodel":
            return dataclasses.replace(_as_saved_model(job, partial), path=str(final))
        from headrace.serve._export import triton

        report = _as_onnx(job, partial / "model.onnx", optimise)
        write_whole(target / "config.pbtxt", triton.complete(partial))
        return dataclasses.replace(report, path=str(final), format=format)


def _job(pipe: Any, model: Any, sample: Any, tolerance: float) -> _Job:
    if isinstance(pipe, Pipeline):
        outputs = list(pipe._defined_graph().outputs)
    elif hasattr(pipe, "_outputs_to_export"):
        outputs = pipe._outputs_to_export()
    else:
        hint = " Call the function, to make one." * callable(pipe)
        raise ArgumentError(f"`pipe` must be a Pipeline, not a {type(pipe).__name__}.{hint}")
    wanted = None if model is None else models.count_inputs(model)
    if wanted is not None and not 0 < wanted <= len(outputs):
        raise ArgumentError(
            f"The model has {wanted} inputs, and the pipeline {len(outputs)} outputs."
        )
    graph = Graph(outputs[:wanted], [])
    for node in graph.nodes():
        inputs.require_exportable(node)
    try:
        found = inputs.find(graph, sample)
        cases = checking.run_natively(graph, found)
    except DataError as error:
        if sample is not None:
            raise
        try:
            found = inputs.find(graph, None, scale=4)
            cases = checking.run_natively(graph, found)
        except DataError:
            raise ArgumentError(
                f"The made-up samples do not suit the pipeline, so pass `sample`. {error}"
            ) from None
    return _Job(graph, found, cases, tracing.trace(graph, found), model, tolerance)


def _as_onnx(job: _Job, path: Path, optimise: bool) -> Export:
    import headrace.model as tools
    from headrace.model._core import files
    from headrace.model._running.runtime import Session
    from headrace.serve._export import onnx_file

    model = None
    if job.model is not None:
        examples = job.prepared(job.cases[0])
        source = models.to_onnx(job.model, examples, job.trace.shapes, job.tolerance)
        files.check_target(source._document, path)
        model = onnx_file.optimised(source) if optimise else source.copy()
    entries, pipeline = [x.entry for x in job.inputs], checking.serialize(job.graph.outputs)
    whole, handover = onnx_file.build(job.trace, entries, pipeline, model)
    session = None if model is None else Session(source._document, tools.Runtime(), optimise=True)

    def expected(prepared: list[Any]) -> dict[str, Any]:
        feed = dict(zip(source.graph._feeds if session else handover, prepared, strict=True))
        return session.run(feed) if session else feed

    feeds = [{name: np.stack([x, x]) for name, x in case.decoded.items()} for case in job.cases]
    report = job.check(path, "onnx", feeds, onnx_file.runner(whole, handover), expected)
    stored = (x[0][1] for x in whole.graph._weights.values())
    whole.save(path, external_data=files.too_large(stored))
    return report


def _as_saved_model(job: _Job, folder: Path) -> Export:
    tf = need("tensorflow", "A SavedModel")
    from headrace.serve._export import saved_model

    def expected(prepared: list[Any]) -> dict[str, Any]:
        return models.call_tensorflow(
            job.model or (lambda *x: x), [tf.constant(x) for x in prepared]
        )

    encoded = {x.entry.name for x in job.inputs if x.decoder}
    feeds = [
        {
            name: [x.tobytes()] * 2 if name in encoded else np.stack([x, x])
            for name, x in case.given.items()
        }
        for case in job.cases
    ]
    if job.model is not None and not getattr(job.model, "built", True):
        expected(job.prepared(job.cases[0]))  # makes its variables
    run = saved_model.write(job.trace, job.inputs, job.model, folder)
    return job.check(folder, "savedmodel", feeds, run, expected)


@contextlib.contextmanager
def _new_version(folder: Path) -> Iterator[tuple[Path, Path]]:
    """A folder to fill, and the name that it gets once it is whole, since servers watch for it."""
    existed = folder.exists()
    taken = [int(x.name) for x in folder.glob("*") if x.name.isdecimal()]
    partial, final = (
        folder / f".headrace-{os.urandom(6).hex()}",
        folder / str(max(taken, default=0) + 1),
    )
    partial.mkdir(parents=True)
    try:
        yield partial, final
        partial.rename(final)
    except BaseException:
        shutil.rmtree(partial if existed else folder, ignore_errors=True)
        raise
