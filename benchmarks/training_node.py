"""Whether the loader holds up on a training node: many cores, busy Python, slow storage.

All cases run the train workload. Needs a C compiler ($CC, or cc) for shim.c.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import Report, Setting, consume, main, median_of, warm_pipeline

import headrace
from headrace._codecs.images import encode_jpeg
from headrace.cli._bench import data, measure
from headrace.cli._terminal import print_table, say

BATCH = 256
WORKERS = 32
SLEEP_SECONDS = 0.4e-3
LATENCY_US = 5000
SHIM_VARIABLE = "HEADRACE_BENCH_SHIM"


@functools.cache
def shim() -> ctypes.PyDLL:
    """Calls through PyDLL keep the GIL, so reading the count does not add to it."""
    library = ctypes.PyDLL(os.environ[SHIM_VARIABLE])
    for name in ("shim_gil_drops", "shim_own_gil_drops", "shim_slow_opens"):
        getattr(library, name).restype = ctypes.c_long
    return library


def counts_gil_drops() -> bool:
    """A Python that is linked statically keeps its own symbol, and the shim sees nothing."""
    numbers, before = np.ones(10_000), shim().shim_own_gil_drops()
    for _ in range(10):
        np.add(numbers, numbers, out=numbers)  # drops the GIL once
        sum(range(100))  # keeps it
    return shim().shim_own_gil_drops() - before == 10


def planner_seconds() -> float:
    """The CPU time of this thread, which calls run(), and of the planner's helper thread."""
    helpers = [t.ident for t in threading.enumerate() if t.name == "headrace-plan" and t.ident]
    clocks = map(time.pthread_getcpuclockid, helpers)
    return time.thread_time() + sum(map(time.clock_gettime, clocks))


@contextlib.contextmanager
def python_on_its_own_core() -> Iterator[None]:
    """As on a large machine, where no worker preempts the thread that holds the GIL."""
    cores = os.sched_getaffinity(0)
    own = {min(cores)}
    python = {thread.native_id for thread in threading.enumerate()}

    def pin(ours: set[int], others: set[int]) -> None:
        for task in map(int, os.listdir("/proc/self/task")):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(task, ours if task in python else others)

    pin(own, cores - own or own)
    try:
        yield
    finally:
        pin(cores, cores)


def serial_work(setting: Setting) -> Report:
    rounds = []
    with contextlib.closing(warm_pipeline(setting, batch_size=BATCH)) as pipe:
        for _ in range(setting.rounds):
            before = planner_seconds()
            run = consume(pipe, setting.seconds)
            serial = planner_seconds() - before
            parallel = run.cpu_seconds - serial
            rounds.append(
                {
                    "serial_us": 1e6 * serial / run.samples,
                    "parallel_us": 1e6 * parallel / run.samples,
                    "cores_fed": parallel / serial,
                }
            )
    return median_of(rounds, "serial_us")


def spin(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


@contextlib.contextmanager
def spinning_thread() -> Iterator[None]:
    wanted = True

    def loop() -> None:
        while wanted:
            pass

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        wanted = False
        thread.join()


def planner_case(pipe: Any, seconds: float, step: Callable[[], None] = lambda: None) -> Report:
    consume(pipe, seconds / 4, step)  # batches made ahead in the last case must not count
    before = shim().shim_gil_drops(), shim().shim_own_gil_drops()
    serial = planner_seconds()
    run = consume(pipe, seconds, step)
    serial = planner_seconds() - serial
    drops, own = shim().shim_gil_drops() - before[0], shim().shim_own_gil_drops() - before[1]
    counted = {"caller": own / run.batches, "other_threads": (drops - own) / run.batches}
    return {
        "samples_per_second": run.speed,
        "busy_cores": run.busy_cores,
        "caller_us": 1e6 * serial / run.samples,
        "gil_drops_per_batch": counted if counts_gil_drops() else None,
    }


def busy_python(setting: Setting) -> Report:
    """The real reader and planner, before workers that only sleep.

    The files are corners of the images, since a few cores cannot copy 70,000 photographs a second.
    The planner does the same for a file of any size: it reads the header.
    """
    corners = (image[:32, :32] for image in data.decoded(setting.files))
    count = min(len(setting.files), BATCH)
    files = data.write_images(corners, count, encode_jpeg, setting.scratch / "corners", ".jpg")
    job = {"files": files, "batch_size": BATCH, "threads": WORKERS}
    batch_seconds = BATCH * SLEEP_SECONDS / WORKERS

    rounds: dict[str, list[Report]] = {}
    with contextlib.closing(measure.build(headrace, measure.WORKLOADS["train"], job)) as pipe:
        pipe._scheduler.backend.runtime.simulate(SLEEP_SECONDS)
        consume(pipe, setting.seconds / 4)  # starts the threads
        for _ in range(setting.rounds):
            for name, beside, step in (
                ("idle", contextlib.nullcontext, lambda: None),
                ("consumer spins", contextlib.nullcontext, lambda: spin(batch_seconds / 2)),
                ("another thread spins", spinning_thread, lambda: None),
            ):
                with python_on_its_own_core(), beside():
                    rounds.setdefault(name, []).append(planner_case(pipe, setting.seconds, step))
        # With every batch ready, no drop is a wait, so this shows those that planning makes.
        ready = planner_case(pipe, setting.seconds, lambda: spin(4 * batch_seconds))

    cases = {name: median_of(reports, "samples_per_second") for name, reports in rounds.items()}
    for case in cases.values():
        case["share"] = case["samples_per_second"] / cases["idle"]["samples_per_second"]
    return {"cases": cases, "gil_drops_per_ready_batch": ready["gil_drops_per_batch"]}


def slow_storage(setting: Setting) -> Report:
    rounds = []
    with contextlib.closing(warm_pipeline(setting)) as pipe:
        for _ in range(setting.rounds):
            speeds = []
            for delay in (0, LATENCY_US):
                shim().shim_delay_opens(delay)
                consume(pipe, setting.seconds / 4)
                before = shim().shim_slow_opens()
                run = consume(pipe, setting.seconds)
                speeds.append(run.speed)
            shim().shim_delay_opens(0)
            delayed = (shim().shim_slow_opens() - before) / run.samples
            if not delayed:
                raise OSError("the shim delayed no read, so slow storage cannot be measured")
            fast, slow = speeds
            rounds.append({"fast": fast, "slow": slow, "share": slow / fast, "delayed": delayed})
    return median_of(rounds, "share")


def one_large_file(setting: Setting) -> Report:
    """In a first epoch, when the large file costs most: all of it is scanned for its index."""
    large = setting.scratch / "large.jpg"
    large.write_bytes(encode_jpeg(data.mosaic(data.decoded(setting.files))))
    small = measure.evenly(setting.files, BATCH - 1)
    rounds = []
    for _ in range(setting.rounds):
        used = []
        for files in (small, [*small, str(large)]):
            pipe = warm_pipeline(setting._replace(files=files), index="building")
            with contextlib.closing(pipe):
                used.append(consume(pipe, setting.seconds).busy_cores / setting.threads)
        rounds.append({"without": used[0], "with": used[1], "share": used[1] / used[0]})
    return {"small_files": len(small), **median_of(rounds, "share")}


def run(setting: Setting) -> Report:
    parts = (serial_work, busy_python, slow_storage, one_large_file)
    return {part.__name__: part(setting) for part in parts}


def show(report: Report) -> None:
    def drops(counted: Report | None) -> str:
        if counted is None:
            return "not countable in this Python"
        return f"{counted['caller']:.2f} + {counted['other_threads']:.2f}"

    serial, storage, large = (report[x] for x in ("serial_work", "slow_storage", "one_large_file"))
    say(
        f"Serial work at batch {BATCH}, indexed: {serial['serial_us']:.2f} us a sample beside "
        f"{serial['parallel_us']:.0f} in parallel, which feeds {serial['cores_fed']:.0f} cores."
    )
    say()
    say(f"{WORKERS} workers sleep {SLEEP_SECONDS * 1e3} ms a sample; batch {BATCH}; 32x32 files:")
    rows = [["", "samples/s", "of idle", "busy cores", "GIL drops a batch (caller + others)"]]
    for name, case in report["busy_python"]["cases"].items():
        figures = f"{case['samples_per_second']:,.0f} {case['share']:.0%} {case['busy_cores']:.2f}"
        rows.append([name, *figures.split(), drops(case["gil_drops_per_batch"])])
    ready = drops(report["busy_python"]["gil_drops_per_ready_batch"])
    print_table([*rows, ["consumer is the slower", "", "", "", ready]], right=range(1, 5))
    idle = report["busy_python"]["cases"]["idle"]
    say(f"Python has a core to itself here. Idle, it takes {idle['caller_us']:.2f} us a sample.")
    say()
    say(
        f"With {LATENCY_US / 1000:g} ms on each open ({storage['delayed']:.2f} a sample), indexed: "
        f"{storage['slow']:,.0f} samples/s, {storage['share']:.0%} of {storage['fast']:,.0f}."
    )
    say(
        f"With one 12-megapixel file among {large['small_files']}, first epoch: "
        f"{large['with']:.0%} of {report['threads']} cores busy, {large['without']:.0%} without it."
    )


def run_again_with_shim() -> int:
    with tempfile.TemporaryDirectory(prefix="headrace-shim-") as folder:
        library, source = Path(folder, "shim.so"), Path(__file__).with_name("shim.c")
        command = [*os.environ.get("CC", "cc").split(), "-O2", "-shared", "-fPIC"]
        try:
            subprocess.run([*command, source, "-o", library, "-ldl"], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot compile {source} ({error}). Name a C compiler in CC.")
        preload = f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()
        environment = {**os.environ, "LD_PRELOAD": preload, SHIM_VARIABLE: str(library)}
        return subprocess.call([sys.executable, *sys.argv], env=environment)


if __name__ == "__main__":
    if SHIM_VARIABLE not in os.environ:
        sys.exit(run_again_with_shim())
    main(__doc__, run, show)
