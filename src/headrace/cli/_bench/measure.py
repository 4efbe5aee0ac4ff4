"""One measurement, in a process of its own: `python measure.py JOB.json RESULT.json`.

The peers' interpreters run this file too, so it imports nothing of headrace's unless headrace is
what it measures, and it keeps to the syntax of older Pythons.
"""

from __future__ import annotations

import importlib
import itertools
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]


def train_graph(dali: Any, files: list[str]) -> Any:
    fn = dali.fn
    jpegs, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.decoders.image_random_crop(
        jpegs, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3]
    )
    images = fn.resize(images, size=(224, 224))
    images = fn.crop_mirror_normalize(
        images, mirror=fn.random.coin_flip(), dtype=dali.types.FLOAT, mean=MEAN, std=STD
    )
    return images, labels


def train_transforms(v2: Any) -> list[Any]:
    return [v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()]


def validate_graph(dali: Any, files: list[str]) -> Any:
    fn = dali.fn
    jpegs, labels = fn.readers.file(files=files)
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=256)
    images = fn.crop_mirror_normalize(
        images, crop=(224, 224), dtype=dali.types.FLOAT, mean=MEAN, std=STD
    )
    return images, labels


def validate_transforms(v2: Any) -> list[Any]:
    return [v2.Resize(256, antialias=True), v2.CenterCrop(224)]


class Workload(NamedTuple):
    steps: str
    graph: Callable[[Any, list[str]], Any]
    """Takes `nvidia.dali` or `headrace`: both run the very same code."""
    transforms: Callable[[Any], list[Any]]
    shuffled: bool
    sample_shape: tuple[int, ...] = (3, 224, 224)


WORKLOADS = {
    "train": Workload(
        "decode, random crop, resize to 224x224, random flip, normalise",
        train_graph,
        train_transforms,
        shuffled=True,
    ),
    "validate": Workload(
        "decode, resize the shorter side to 256, crop to 224x224, normalise",
        validate_graph,
        validate_transforms,
        shuffled=False,
    ),
}


class Loader(NamedTuple):
    batches: Iterator[Any]
    as_array: Callable[[Any], Any]
    prefetched: int
    """The batches that it may have ready or under way when it gives its first."""
    burst: int = 1
    """Batches that finish at about the same moment."""


def open_pipeline(dali: Any, workload: Workload, job: dict[str, Any]) -> Loader:
    @dali.pipeline_def(  # type: ignore[untyped-decorator]
        batch_size=job["batch_size"], num_threads=job["threads"], device_id=None, seed=1
    )
    def define() -> Any:
        return workload.graph(dali, job["files"])

    pipe = define()
    pipe.build()
    batches = (pipe.run()[0] for _ in itertools.count())
    return Loader(batches, lambda images: images.as_array(), prefetched=4)


def open_data_loader(torchvision: Any, workload: Workload, job: dict[str, Any]) -> Loader:
    """The DataLoader at its best: no Pillow, uint8 to the end, and workers that never restart."""
    import torch
    from torchvision.transforms import v2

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


def drain(loader: Loader, seconds: float, batches: int = 1) -> tuple[int, float]:
    """Take whole bursts until both amounts are reached. Return the batches and the time."""
    start, taken = time.perf_counter(), 0
    while taken < batches or taken % loader.burst or time.perf_counter() - start < seconds:
        next(loader.batches)
        taken += 1
    return taken, time.perf_counter() - start


def measure(library: Any, job: dict[str, Any]) -> dict[str, Any]:
    workload = WORKLOADS[job["workload"]]
    loader = LIBRARIES[job["library"]](library, workload, job)
    first = next(loader.batches)
    first_batch_seconds = time.monotonic() - job["launched"]
    del first

    # Taking batches as fast as they come empties the prefetch queue. The clock then starts and
    # stops as a batch arrives, with equally much work under way at both ends.
    drain(loader, min(0.5, job["seconds"]), loader.prefetched)
    cpu_before = cpu_seconds()
    batches, seconds = drain(loader, job["seconds"])
    cpu = cpu_seconds() - cpu_before
    memory = peak_memory(loader)

    # Last, since DALI copies a batch to show it as an array, which would add to its peak.
    array = loader.as_array(next(loader.batches))
    expected = (job["batch_size"], *workload.sample_shape)
    if array.shape != expected or array.dtype != "float32":
        raise RuntimeError(f"its batches are {array.dtype} {array.shape}, not float32 {expected}")

    samples = batches * job["batch_size"]
    return {
        "version": library.__version__,
        "samples_per_second": samples / seconds,
        "cpu_ms_per_sample": 1000 * cpu / samples,
        "peak_memory_mb": memory / 1e6,
        "first_batch_seconds": first_batch_seconds,
    }


def attempt(job: dict[str, Any]) -> dict[str, Any]:
    if job["cores"]:
        os.sched_setaffinity(0, job["cores"])
    try:
        return measure(importlib.import_module(job["library"]), job)
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{job['library']}.".startswith(f"{missing}."):
            return {"absent": True}
        return {"error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    with open(sys.argv[1]) as job_file:
        outcome = attempt(json.load(job_file))
    with open(sys.argv[2], "w") as result_file:
        json.dump(outcome, result_file)
