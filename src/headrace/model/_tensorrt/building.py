"""Builds and times a TensorRT engine, through Polygraphy."""

from __future__ import annotations

import ctypes
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from headrace._errors import ArgumentError, Error
from headrace._extras import need
from headrace._files import FilePath, write_whole
from headrace.model._core import files
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, need_count, no_such
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._profiling.report import timing
from headrace.model._running import preparing
from headrace.model._running.inputs import Feed, InputsRef, first_feed
from headrace.model._tensorrt.reading import Engine, read_engine

Ranges = Mapping[str, Sequence[int]]


def _has_gpu() -> bool:
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    return (
        not (driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))) and count.value > 0
    )


def _library() -> Any:
    missing, library = [], None
    try:
        library = need("tensorrt", "It")
    except Error as error:
        missing.append(str(error))
    if not _has_gpu():
        missing.append("It needs an NVIDIA GPU and its driver, and none was found.")
    if missing:
        reading = "An engine's JSON files can be read anywhere."
        raise ModelError("\n".join(["An engine cannot be built here.", *missing, reading]))
    return library


def build_engine(
    model: ModelRef,
    path: FilePath,
    *,
    inputs: InputsRef = None,
    ranges: Ranges | None = None,
    plugins: Sequence[FilePath] = (),
    warmup: int = 10,
    runs: int = 100,
) -> Engine:
    """Write an engine to `path`, and `.graph.json` and `.profile.json` beside it.

    It has the model's own types, so run `fp16` first for half precision. It is tuned for the shapes
    of `inputs`. `ranges` lets open sizes vary, as in `{"batch": (1, 32)}`.
    """
    need_count("warmup", warmup, 0)
    need_count("runs", runs)
    document, target = as_model(model)._document, Path(path)
    layers, profile = (target.with_suffix(x) for x in (".graph.json", ".profile.json"))
    for one in (target, layers, profile):
        files.check_target(document, one)
    feed = first_feed(document, inputs)
    bounds = _bounds(document, feed, ranges or {})
    tensorrt = _library()
    backend = need("polygraphy.backend.trt", "Building an engine", "'headrace[model]'")
    times: dict[str, list[float]] = {}

    class Recorder(tensorrt.IProfiler):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            tensorrt.IProfiler.__init__(self)

        def report_layer_time(self, layer_name: str, ms: float) -> None:
            times.setdefault(layer_name, []).append(ms)

    with tempfile.TemporaryDirectory(prefix="headrace-") as folder:
        files.save(preparing.runnable(document), source := os.path.join(folder, "model.onnx"))
        try:
            backend.load_plugins([os.fspath(x) for x in plugins])
            shapes = backend.Profile()
            for name, sizes in bounds.items():
                shapes.add(name, *sizes)
            config = backend.CreateConfig(
                profiles=[shapes], profiling_verbosity=tensorrt.ProfilingVerbosity.DETAILED
            )
            network = backend.NetworkFromOnnxPath(source, strongly_typed=True)
            plan = bytes(backend.engine_bytes_from_network(network, config))
            write_whole(target, plan)
            engine, recorder = backend.engine_from_bytes(plan), Recorder()
            with backend.TrtRunner(engine) as runner:
                for count in range(warmup + runs):
                    if count == warmup:
                        runner.context.profiler = recorder
                    runner.infer(feed)
                inspector = engine.create_engine_inspector()
                inspector.execution_context = runner.context  # closes the open sizes
                described = inspector.get_engine_information(tensorrt.LayerInformationFormat.JSON)
        except need("polygraphy.exception", "Building an engine").PolygraphyException as error:
            raise ModelError(
                f"TensorRT refuses {document.title}: {error}\n"
                "`headrace model sanitize` often helps. Name plugins with --custom-ops."
            ) from None
    write_whole(layers, described.encode())
    write_whole(profile, json.dumps(_as_trtexec(times, runs), indent=1).encode())
    read = read_engine(layers, profile)
    return Engine(read.model, read.profile, [str(target), *read.files])


def _bounds(document: Document, feed: Feed, ranges: Ranges) -> dict[str, list[tuple[int, ...]]]:
    """The least, the usual and the largest shape of each input that has open sizes."""
    shapes = {x: getattr(document.graph._declared_type(x), "shape", None) or () for x in feed}
    known = {x for shape in shapes.values() for x in shape if isinstance(x, str)}
    for name in ranges.keys() - known:
        raise no_such("open size", name, known)
    bounds = {}
    for name, shape in shapes.items():
        if all(isinstance(x, int) for x in shape):
            continue
        spans = [tuple(ranges.get(x, (y, y))) for x, y in zip(shape, feed[name].shape, strict=True)]
        for size, span, given in zip(shape, spans, feed[name].shape, strict=True):
            if len(span) != 2 or not 0 <= span[0] <= given <= span[1]:
                raise ArgumentError(
                    f"The range of {size!r} must be (least, most) around {given}, its size in the "
                    f"inputs, and not {span}."
                )
        least, most = zip(*spans, strict=True)
        bounds[name] = [least, feed[name].shape, most]
    return bounds


def _as_trtexec(times: dict[str, list[float]], runs: int) -> list[dict[str, Any]]:
    total, rows = sum(map(sum, times.values())) or 1, list[dict[str, Any]]([{"count": runs}])
    for name, samples in times.items():
        time = timing(samples)
        row = {
            "name": name,
            "timeMs": sum(samples),
            "averageMs": time.mean,
            "medianMs": time.median,
        }
        spread = {"minMs": time.min, "maxMs": time.max, "stdMs": time.std}
        rows.append({**row, "percentage": 100 * sum(samples) / total, **spread})
    return rows
