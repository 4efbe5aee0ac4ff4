"""What the benchmark scripts share. Their workloads are those of `headrace bench`."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import headrace
from headrace import _native
from headrace._backends.cpu import index as indexes
from headrace._machine import usable_cores
from headrace.cli import _arguments
from headrace.cli._bench import data, measure
from headrace.cli._terminal import complain, print_json

Report = dict[str, Any]


class Setting(NamedTuple):
    files: list[str]
    threads: int
    seconds: float
    rounds: int
    scratch: Path


def main(
    description: str | None, run: Callable[[Setting], Report], show: Callable[[Report], None]
) -> None:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=_arguments.folder, metavar="DATA", help="a folder of JPEGs")
    for option, kind, default, meaning in (
        ("--threads", _arguments.count, usable_cores(), "workers"),
        ("--seconds", _arguments.seconds, 1, "the length of one measurement"),
        ("--rounds", _arguments.count, 3, "measurements of each case; the median is reported"),
        ("--max-files", _arguments.count, 1000, "of a larger folder, use this many"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(option, type=kind, default=default, metavar="N", help=text)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
        os.environ.update(HEADRACE_CACHE=scratch, HEADRACE_JPEG_INDEX="1")
        try:
            files = measure.evenly(data.list_images(args.data), args.max_files)
            data.survey(files)
            report = run(Setting(files, args.threads, args.seconds, args.rounds, Path(scratch)))
        except (headrace.Error, OSError) as error:
            complain(f"error: {error}")
            sys.exit(1)
    settings = {name: getattr(args, name) for name in ("threads", "seconds", "rounds")}
    (print_json if args.json else show)({"files": len(files), **settings, **report})


def warm_pipeline(
    setting: Setting, workload: str = "train", index: str = "ready", batch_size: int = 64
) -> Any:
    """A pipeline in its steady state. `index` is "building" for an endless first epoch."""
    indexes._memory = _native.IndexMemory()  # pipelines share it, and cases must not
    job = {**setting._asdict(), "batch_size": batch_size, "index": index}
    loader = measure.open_pipeline(headrace, measure.WORKLOADS[workload], job)
    measure.warm_up(loader, job)
    return loader.pipe


class Run(NamedTuple):
    batches: int
    samples: int
    seconds: float
    cpu_seconds: float  # of the whole process

    @property
    def speed(self) -> float:
        return self.samples / self.seconds

    @property
    def busy_cores(self) -> float:
        return self.cpu_seconds / self.seconds


def consume(pipe: Any, seconds: float, step: Callable[[], None] = lambda: None) -> Run:
    """Take batches for that long, with a call of `step` after each."""
    batches, start, cpu = 0, time.perf_counter(), time.process_time()
    while not batches or time.perf_counter() - start < seconds:
        pipe.run()
        step()
        batches += 1
    elapsed = time.perf_counter() - start
    return Run(batches, batches * pipe.batch_size, elapsed, time.process_time() - cpu)


def median_of(reports: list[Report], key: str) -> Report:
    """The round with the median `key`, whole, so that its figures agree with each other."""
    return sorted(reports, key=lambda report: report[key])[len(reports) // 2]
