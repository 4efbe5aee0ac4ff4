"""The CUDA back end: training batches, decoding beside nvJPEG, and the CPU's path by its cores.

All contestants get the same files: the baseline JPEGs that each of nvJPEG's back ends takes. nvJPEG
starts from files in memory, and is given its best back end and number of threads. headrace reads
them from the page cache, and plans every batch.
"""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Callable
from typing import Any

import nvjpeg
from common import Report, Setting, consume, main

import headrace
from headrace import Pipeline, _native, fn
from headrace.cli._bench import workloads
from headrace.cli._terminal import print_table, say

BATCH_SIZE = 256
Graph = Callable[[list[str], str], Any]


def crops(files: list[str], device: str) -> tuple[Any, Any]:
    jpegs, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.decoders.image_random_crop(
        jpegs, device=device, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3]
    )
    return fn.resize(images, size=(224, 224)), labels


def train(files: list[str], device: str) -> Any:
    images, labels = crops(files, device)
    return workloads.normalised(headrace, images, fn.random.coin_flip()), labels


def rand_augment(files: list[str], device: str) -> Any:
    images, labels = crops(files, device)
    images = headrace.auto_aug.rand_augment.rand_augment(images, n=2, m=9, shape=[224, 224])
    return workloads.normalised(headrace, images, fn.random.coin_flip()), labels


def validate(files: list[str], device: str) -> Any:
    images = fn.resize(decode(files, device), resize_shorter=256)
    return fn.crop_mirror_normalize(images, crop=(224, 224), mean=workloads.MEAN, std=workloads.STD)


def two_views(files: list[str], device: str) -> Any:
    images = decode(files, device)
    return workloads.one_view(headrace, images), workloads.one_view(headrace, images)


def decode(files: list[str], device: str) -> Any:
    return fn.decoders.image(fn.readers.file(files=files, random_shuffle=True)[0], device=device)


def measure(
    setting: Setting, graph: Graph, device: str, threads: int, first: bool = False
) -> Report:
    """`first` is an endless first epoch, in which every file is indexed anew."""
    options = {"batch_size": BATCH_SIZE, "num_threads": threads, "seed": 1}
    branches = graph in (rand_augment, two_views)
    pipe: Pipeline = headrace.pipeline_def(graph, enable_conditionals=branches, **options)(
        setting.files, device
    )
    with contextlib.closing(pipe):
        pipe.build()
        if first:
            pipe._built().backend.index.never_hit()
        for _ in range(len(setting.files) // BATCH_SIZE + 8):
            pipe.run()
        consume(pipe, setting.seconds / 2)
        pipe.profile(reset=True)
        runs = sorted(
            (consume(pipe, setting.seconds) for _ in range(setting.rounds)), key=lambda x: x.speed
        )
        profile = pipe.profile().to_dict()
    run = runs[len(runs) // 2]
    return {
        "workload": graph.__name__ + ", first epoch" * first,
        "device": profile["gpu"]["name"] if profile["gpu"] else "CPU",
        "threads": threads,
        "samples_per_second": run.speed,
        "busy_cores": run.busy_cores,
        "gpu_mb": profile["gpu"]["buffers"] / 1e6 if profile["gpu"] else 0,
        "stages": profile["stages"],
    }


def is_baseline(file: str) -> bool:
    with open(file, "rb") as opened:
        *_, unusual, others, bad = _native.Samples.from_sequence(
            (bytearray(opened.read()),)
        ).probe_jpegs()
    return not (unusual or others or bad)


def run(setting: Setting) -> Report:
    decoders = {}
    for name in nvjpeg.BACKENDS:
        with contextlib.suppress(nvjpeg.Refused):  # most GPUs have no hardware decoder
            decoders[name] = nvjpeg.Decoder(name)
    files = [
        x
        for x in setting.files
        if is_baseline(x) and all(one.takes(x) for one in decoders.values())
    ]
    if not files:
        raise headrace.Error("None of the files is a baseline JPEG that nvJPEG takes.")
    setting, most = setting._replace(files=files), setting.threads
    counts = sorted({min(count, most) for count in (1, 2, 4, 8, most)})

    cases = [
        measure(setting, train, device, count) for device in ("mixed", "cpu") for count in counts
    ]
    for graph in (validate, rand_augment, two_views, decode):
        cases += [measure(setting, graph, device, most) for device in ("mixed", "cpu")]
    ours = cases[-2]["samples_per_second"]
    cases += [measure(setting, graph, "mixed", most, first=True) for graph in (train, decode)]

    peers = []
    for name, decoder in decoders.items():
        for threads in sorted({1, min(4, most), most}):
            speeds = [
                decoder.speed(files, BATCH_SIZE, threads, setting.seconds)
                for _ in range(setting.rounds)
            ]
            peers.append(
                {
                    "backend": name,
                    "threads": threads,
                    "samples_per_second": statistics.median(speeds),
                }
            )
        decoder.close()
    best = max(peer["samples_per_second"] for peer in peers)
    return {"files": len(files), "cases": cases, "nvjpeg": peers, "decode_over_nvjpeg": ours / best}


def show(report: Report) -> None:
    say(f"{report['files']} files, in batches of {BATCH_SIZE}")
    rows = [
        [
            x["workload"],
            x["device"],
            str(x["threads"]),
            f"{x['samples_per_second']:,.0f}",
            f"{x['busy_cores']:.1f}",
            f"{x['gpu_mb']:,.0f}",
        ]
        for x in report["cases"]
    ]
    rows += [
        [
            "decode",
            f"nvJPEG, {x['backend']}",
            str(x["threads"]),
            f"{x['samples_per_second']:,.0f}",
            "",
            "",
        ]
        for x in report["nvjpeg"]
    ]
    print_table([["", "", "threads", "samples/s", "busy cores", "GPU MB"], *rows], range(2, 6))
    say(f"Decoding with an index is {report['decode_over_nvjpeg']:.2f}x nvJPEG at its best.")


if __name__ == "__main__":
    main(__doc__, run, show)
