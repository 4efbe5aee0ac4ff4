"""One measurement, in a process of its own: `python measure.py JOB.json RESULT.json`.

The peers' interpreters run this file too, so it imports nothing of headrace's unless headrace is
what it measures, and it keeps to the syntax of older Pythons.
"""

from __future__ import annotations

import importlib
import itertools
import json
import math
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if __package__ or TYPE_CHECKING:
    from headrace.cli._bench.workloads import MEAN, STD, WORKLOADS, Workload
else:
    from workloads import MEAN, STD, WORKLOADS, Workload

LATENCY_FILES = 128


class Loader(NamedTuple):
    batches: Iterator[Any]
    as_array: Callable[[Any], Any]
    prefetched: int
    """The batches that it may have ready or under way when it gives its first."""
    burst: int = 1
    """Batches that only count together: they finish at once, or make up a pass over the files."""
    epoch: int = 0
    """The batches that hold every file."""
    pipe: Any = None


def evenly(files: list[str], most: int) -> list[str]:
    count = min(len(files), most)
    return [files[i * len(files) // count] for i in range(count)]


def build(dali: Any, workload: Workload, job: dict[str, Any]) -> Any:
    # DALI answers soonest with no threads of its own between the caller and the workers.
    at_once = {"prefetch_queue_depth": 1, "exec_async": False, "exec_pipelined": False}

    @dali.pipeline_def(  # type: ignore[untyped-decorator]
        batch_size=job["batch_size"],
        num_threads=job["threads"],
        device_id=None,
        seed=1,
        enable_conditionals=workload.branches,
        **(at_once if workload.on_request else {}),
    )
    def define() -> Any:
        return workload.graph(dali, job["files"])

    pipe = define()
    pipe.build()
    if job.get("index") == "building":
        pipe._scheduler.backend.index.never_hit()
    return pipe


def open_pipeline(dali: Any, workload: Workload, job: dict[str, Any]) -> Loader:
    import numpy as np

    def as_array(images: Any) -> Any:
        if workload.on_sound:  # clips differ in length
            return np.stack([np.array(clip)[..., 0] for clip in images])
        return images.as_array()

    pipe = build(dali, workload, job)
    if not workload.on_request:
        batches = (pipe.run()[0] for _ in itertools.count())
        epoch = math.ceil(len(job["files"]) / job["batch_size"])
        return Loader(batches, as_array, prefetched=4, epoch=epoch, pipe=pipe)

    files = evenly(job["files"], LATENCY_FILES)
    requests = [np.frombuffer(bytearray(Path(file).read_bytes()), np.uint8) for file in files]

    def answers() -> Iterator[Any]:
        for request in itertools.cycle(requests):
            pipe.feed_input("encoded", [request])
            yield pipe.run()[0]

    return Loader(answers(), as_array, 0, burst=len(files), epoch=len(files), pipe=pipe)


def open_data_loader(torchvision: Any, workload: Workload, job: dict[str, Any]) -> Loader:
    """The DataLoader at its best: no Pillow, uint8 to the end, and workers that never restart."""
    import torch
    from torchvision.transforms import v2

    assert workload.transforms
    files, workers = job["files"], job["threads"]
    transform = v2.Compose(workload.transforms(v2))
    io = torchvision.io

    class Images:
        def __getitem__(self, index: int) -> Any:
            image = io.decode_image(io.read_file(files[index]), io.ImageReadMode.RGB)
            return transform(image), index

    def order() -> Iterator[int]:
        shuffler, indices = random.Random(1), list(range(len(files)))
        while True:
            if workload.shuffled:
                shuffler.shuffle(indices)
            yield from indices

    def batches() -> Iterator[Any]:
        # One thread normalises for several workers; more would only spin between batches.
        torch.set_num_threads(1 + workers // 8)
        mean, std = (torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))
        normalised = torch.empty(job["batch_size"], *workload.sample_shape)
        for images, _ in torch.utils.data.DataLoader(
            Images(),
            job["batch_size"],
            sampler=order(),
            num_workers=workers,
            multiprocessing_context="fork",
        ):
            yield normalised.copy_(images).sub_(mean).div_(std)

    return Loader(batches(), lambda images: images.numpy(), prefetched=2 * workers, burst=workers)


LIBRARIES = {
    "headrace": open_pipeline,
    "nvidia.dali": open_pipeline,
    "torchvision": open_data_loader,
}


def workers() -> list[int]:
    module = sys.modules.get("multiprocessing")
    return [child.pid for child in module.active_children()] if module else []


def cpu_seconds() -> float:
    """User and system time of this process and its workers."""
    ticks = 0
    for pid in workers():
        with open(f"/proc/{pid}/stat") as stat:
            fields = stat.read().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def proc_bytes(path: str, *keys: str) -> int:
    with open(path, errors="replace") as lines:
        return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(keys))


def peak_memory(loader: Loader) -> int:
    """This process's peak, and the most that its workers hold beyond what they share with it."""
    private = 0
    for _ in range(loader.prefetched if workers() else 0):
        next(loader.batches)
        held = (proc_bytes(f"/proc/{pid}/smaps", "Private_") for pid in workers())
        private = max(private, sum(held))
    # Not ru_maxrss, which starts from the peak of the process that launched this one.
    return proc_bytes("/proc/self/status", "VmHWM:") + private


def drain(loader: Loader, seconds: float, batches: int = 1) -> list[float]:
    """Take whole bursts until both amounts are reached. Return the wait for each batch."""
    times = [time.perf_counter()]
    while (
        len(times) <= batches or (len(times) - 1) % loader.burst or times[-1] - times[0] < seconds
    ):
        next(loader.batches)
        times.append(time.perf_counter())
    return [times[i] - times[i - 1] for i in range(1, len(times))]


def warm_up(loader: Loader, job: dict[str, Any]) -> None:
    # Taking batches as fast as they come empties the prefetch queue. The clock then starts and
    # stops as a batch arrives, with equally much work under way at both ends.
    epoch = loader.epoch if job.get("index") == "ready" else 0
    drain(loader, min(0.3, job["seconds"]), epoch + loader.prefetched)
    if job.get("index"):
        loader.pipe.profile(reset=True)


def index_figures(pipe: Any, mode: str) -> dict[str, Any]:
    """What the index did while the clock ran, which must be what the row's name says."""
    index = pipe.profile().to_dict()["index"]
    if index["hits"] and mode != "ready":
        raise RuntimeError(f"{index['hits']} files were found in an index, and none should be")
    return {
        "hit_rate": index["hit_rate"] or 0.0,
        **{key: index[key] for key in ("bytes", "files", "file_bytes")},
    }


def measure(library: Any, job: dict[str, Any]) -> dict[str, Any]:
    workload = WORKLOADS[job["workload"]]
    job = {**job, "batch_size": workload.batch_size or job["batch_size"]}
    loader = LIBRARIES[job["library"]](library, workload, job)
    first = next(loader.batches)
    first_batch_seconds = time.monotonic() - job["launched"]
    del first

    warm_up(loader, job)
    cpu_before = cpu_seconds()
    waits = drain(loader, job["seconds"])
    cpu = cpu_seconds() - cpu_before
    memory = peak_memory(loader)
    index = {"index": index_figures(loader.pipe, job["index"])} if job.get("index") else {}

    # Last, since DALI copies a batch to show it as an array, which would add to its peak.
    array = loader.as_array(next(loader.batches))
    expected = (job["batch_size"], *workload.sample_shape)
    if array.shape != expected or array.dtype != "float32":
        raise RuntimeError(f"its batches are {array.dtype} {array.shape}, not float32 {expected}")

    samples = len(waits) * job["batch_size"]
    if workload.on_request:
        speed = {"latency_ms": 1000 * statistics.median(waits)}
    else:
        speed = {"samples_per_second": samples / sum(waits)}
    return {
        "version": library.__version__,
        **speed,
        "cpu_ms_per_sample": 1000 * cpu / samples,
        "peak_memory_mb": memory / 1e6,
        "first_batch_seconds": first_batch_seconds,
        **index,
    }


def attempt(
    job: dict[str, Any], measure: Callable[..., dict[str, Any]] = measure
) -> dict[str, Any]:
    if job["cores"]:
        os.sched_setaffinity(0, job["cores"])
    try:
        return measure(importlib.import_module(job["library"]), job)
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{job['library']}.".startswith(f"{missing}."):
            return {"absent": True}
        return {"error": f"{type(error).__name__}: {error}"}


def main(measure: Callable[..., dict[str, Any]]) -> None:
    outcome = attempt(json.loads(Path(sys.argv[1]).read_text()), measure)
    Path(sys.argv[2]).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(measure)
