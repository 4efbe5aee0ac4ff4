"""What a batch costs on a Ray worker against a local run, and so what 1,000 workers would deliver.

It starts a Ray of two nodes on loopback. One worker of one thread runs on the far node, so each
batch crosses between object stores as it would between machines. The projection is arithmetic on
the measured CPU times: no large cluster is run.
"""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import Report, Setting, consume, main, median_of

import headrace
from headrace import fn
from headrace.cli._bench import data, workloads
from headrace.cli._terminal import print_table, say
from headrace.cluster import RayPipeline
from headrace.cluster._pool import BATCHES_A_WORKER

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.clusters import local_cluster

BATCH = 64
WORKERS = 1000
LINK_GBITS = 100  # of the driver's machine
DRIVER_CORES = 16  # that it can spare for taking batches in


def coins(dali: Any, files: list[str]) -> Any:
    return (fn.random.coin_flip(),)


# A graph, and whether the JPEG index is on.
EMPTY = "next to nothing"
CASES: dict[str, tuple[Callable[..., Any], bool]] = {
    "float32, no index": (workloads.train_graph, False),
    "uint8, no index": (workloads.random_crops, False),
    "uint8, indexed": (workloads.random_crops, True),
    EMPTY: (coins, False),
}


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(pipe: Any, seconds: float, others: dict[str, int]) -> Report:
    """Milliseconds a batch: on the clock, and of CPU in this process and in the `others`."""
    consume(pipe, 0.2)  # what was computed ahead
    before = {name: cpu_seconds(pid) for name, pid in others.items()}
    run = consume(pipe, seconds)
    spent = {name: cpu_seconds(pid) - before[name] for name, pid in others.items()}
    spent |= {"wall": run.seconds, "driver": run.cpu_seconds}
    return {name: 1000 * total / run.batches for name, total in spent.items()}


def measure(setting: Setting, graph: Callable[..., Any], stores: dict[str, int]) -> Report:
    make = headrace.pipeline_def(graph, batch_size=BATCH, num_threads=1, seed=1)
    local = make(headrace, setting.files)
    pipe = RayPipeline(local, 1, ray_options={"resources": {"node1": 1}})
    for _ in range(math.ceil(len(setting.files) / BATCH) + 1):  # an epoch, for the index
        got, expected = ([x.as_array().tobytes() for x in one.run()] for one in (pipe, local))
        if got != expected:
            raise headrace.Error("The cluster's batch differs from the local one.")
    others = {"worker": pipe.worker_statistics()[0]["pid"], **stores}
    rounds = []
    for _ in range(setting.rounds):
        here, there = timed(local, setting.seconds, {}), timed(pipe, setting.seconds, others)
        total = sum(there.values()) - there["wall"]
        there |= {"local": here["driver"], "cpu_ratio": total / here["driver"]}
        rounds.append(there | {"speed_ratio": here["wall"] / there["wall"]})
    pipe.close()
    local.close()
    return median_of(rounds, "cpu_ratio") | {"mb": sum(map(len, got)) / 1e6}


def project(case: Report, fixed_ms: float, file_bytes: float) -> Report:
    """Samples a second. `fixed_ms` is the driver's cost for any batch, taken to hold the GIL."""
    supply = WORKERS * BATCH * 1000 / (case["worker"] + case["far_store"])
    bounds = {
        "link": BATCH * LINK_GBITS * 125 / case["mb"],
        "cores": BATCH * DRIVER_CORES * 1000 / (case["driver"] + case["near_store"]),
        "python": BATCH * 1000 / fixed_ms,
    }
    one = min(supply, *bounds.values())
    return {
        "supply": supply,
        **bounds,
        "one_driver": one,
        "busy_workers": math.ceil(WORKERS * one / supply),
        "drivers": math.ceil(supply / one),
        "read_gb": supply * file_bytes / 1e9,
        "ahead_gb": WORKERS * BATCHES_A_WORKER * case["mb"] / 1000,
    }


def run(setting: Setting) -> Report:
    cases = {}
    with local_cluster(0, 2, megabytes=400) as cluster:
        nodes = {"near_store": cluster.head_node, "far_store": next(iter(cluster.worker_nodes))}
        stores = {name: x.all_processes["raylet"][0].process.pid for name, x in nodes.items()}
        for name, (graph, indexed) in CASES.items():
            os.environ["HEADRACE_JPEG_INDEX"] = str(int(indexed))
            cases[name] = measure(setting, graph, stores)
    file_bytes = data.survey(setting.files)[0] / len(setting.files)
    fixed_ms = cases[EMPTY]["driver"]
    projected = {name: project(x, fixed_ms, file_bytes) for name, x in cases.items()}
    del projected[EMPTY]
    return {"measured": cases, "projected": projected}


MEASURED = {
    "mb": ("MB a batch", ".1f"),
    "local": ("CPU ms, local", ".2f"),
    "worker": ("CPU ms, worker", ".2f"),
    "far_store": ("CPU ms, Ray on the worker's node", ".2f"),
    "near_store": ("CPU ms, Ray on the driver's node", ".2f"),
    "driver": ("CPU ms, driver", ".2f"),
    "cpu_ratio": ("All CPU / local", ".2f"),
    "speed_ratio": ("Speed / local", ".2f"),
}
PROJECTED = {
    "supply": (f"{WORKERS:,} workers compute, samples/s", ",.0f"),
    "link": (f"A link of {LINK_GBITS} Gbit/s carries", ",.0f"),
    "cores": (f"{DRIVER_CORES} cores at the driver take in", ",.0f"),
    "python": ("The driver's Python hands out", ",.0f"),
    "one_driver": ("So one driver gets", ",.0f"),
    "busy_workers": ("Workers that it keeps busy", ","),
    "drivers": ("Such drivers to use them all", ","),
    "read_gb": ("GB/s that storage must then give", ".0f"),
    "ahead_gb": ("GB of batches ahead, in all", ".0f"),
}


def show(report: Report) -> None:
    for title, cases, rows in (
        (f"Measured, for a batch of {BATCH} on one thread:", report["measured"], MEASURED),
        ("Worked out from that, not measured:", report["projected"], PROJECTED),
    ):
        say(title)
        lines = [
            [label, *(f"{case[key]:{spec}}" for case in cases.values())]
            for key, (label, spec) in rows.items()
        ]
        print_table([["", *cases], *lines], range(1, len(cases) + 1))
        say()


if __name__ == "__main__":
    main(__doc__, run, show)
