"""Where a sample's CPU time goes, stage by stage, beside what no loader can avoid."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Callable

import numpy as np
from common import Report, Setting, consume, main, median_of, warm_pipeline

from headrace.cli._terminal import print_table, say

EPOCHS = {"first epoch": "building", "indexed": "ready"}


def split(setting: Setting, workload: str, index: str) -> Report:
    rounds = []
    with contextlib.closing(warm_pipeline(setting, workload, index)) as pipe:
        for _ in range(setting.rounds):
            pipe.profile(reset=True)
            run = consume(pipe, setting.seconds)
            profile = pipe.profile().to_dict()
            total = 1000 * run.cpu_seconds / run.samples
            rounds.append(
                {
                    "stages": profile["stages"],
                    "unaccounted": total - sum(profile["stages"].values()),
                    "process": total,
                    "hit_rate": profile["index"]["hit_rate"],
                }
            )
    return median_of(rounds, "process")


def best_ms(work: Callable[[], None], samples: int) -> float:
    best = math.inf
    for _ in range(5):
        start = time.thread_time()
        work()
        best = min(best, time.thread_time() - start)
    return 1000 * best / samples


def floors(files: list[str]) -> Report:
    """On one thread, at best: files into a buffer in the cache, and memset over three batches."""
    buffer = [bytearray(max(map(os.path.getsize, files)))]
    output = np.ones((3 * 64, 3, 224, 224), np.float32)

    def read() -> None:
        for file in files:
            descriptor = os.open(file, os.O_RDONLY)
            os.readv(descriptor, buffer)
            os.close(descriptor)

    return {
        "reading the files": best_ms(read, len(files)),
        "writing the output": best_ms(lambda: output.view(np.uint8).fill(1), len(output)),
    }


def run(setting: Setting) -> Report:
    cases = {
        f"{workload}, {epoch}": split(setting, workload, index)
        for workload in ("train", "validate")
        for epoch, index in EPOCHS.items()
    }
    return {"cases": cases, "floors": floors(setting.files)}


def show(report: Report) -> None:
    cases = report["cases"].values()
    say(f"CPU ms a sample, at batch 64 on {report['threads']} threads:")
    rows = [["", *report["cases"]]]
    for stage in dict.fromkeys(stage for case in cases for stage in case["stages"]):
        rows.append([stage, *(f"{case['stages'].get(stage, 0):.3f}" for case in cases)])
    for key, name in (("unaccounted", "unaccounted"), ("process", "whole process")):
        rows.append([name, *(f"{case[key]:.3f}" for case in cases)])
    rows.append(["index hits", *(f"{case['hit_rate'] or 0:.1%}" for case in cases)])
    print_table(rows, right=range(1, len(cases) + 1))
    say()
    say("Floors: " + ", ".join(f"{name} {ms:.3f}" for name, ms in report["floors"].items()) + ".")


if __name__ == "__main__":
    main(__doc__, run, show)
