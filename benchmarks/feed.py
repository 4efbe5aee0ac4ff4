"""What `optimise_latency` gains on small transfers, in microseconds a step through each queue.

A batch and a result are each a dict of 8 arrays of 256 floats. The loop does nothing else.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from headrace.cli._terminal import print_json, print_table, say
from headrace.feed import InfeedQueue, OutfeedQueue

ARRAYS = {f"x{i}": np.full(256, i, np.float32) for i in range(8)}
STEPS, ROUNDS = 3000, 5


def timed(step: Callable[[], object], finish: Callable[[], object] = lambda: None) -> float:
    for _ in range(100):
        step()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    finish()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / STEPS * 1e6


def infeed(device: str, hurry: bool) -> float:
    with InfeedQueue(
        itertools.repeat(ARRAYS), device, framework="torch", optimise_latency=hurry
    ) as queue:
        return timed(lambda: next(queue))


def outfeed(device: str, hurry: bool) -> float:
    result = {name: torch.tensor(array, device=device) for name, array in ARRAYS.items()}
    with OutfeedQueue(lambda _: None, optimise_latency=hurry) as queue:
        return timed(lambda: queue.enqueue(result), queue.close)


def run() -> list[dict[str, Any]]:
    cases = []
    devices = ["cpu", "cuda:0"] if torch.cuda.is_available() else ["cpu"]
    for device, queue in itertools.product(devices, (infeed, outfeed)):
        rounds = [(queue(device, False), queue(device, True)) for _ in range(ROUNDS)]
        plain, hurried = map(statistics.median, zip(*rounds, strict=True))
        cases.append(
            {"queue": queue.__name__, "device": device, "plain_us": plain, "optimised_us": hurried}
        )
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    as_json, cases = parser.parse_args().json, run()
    if as_json:
        return print_json({"cases": cases})
    say(f"Microseconds a step, the median of {ROUNDS} rounds")
    rows = [
        [
            x["queue"],
            x["device"],
            f"{x['plain_us']:.1f}",
            f"{x['optimised_us']:.1f}",
            f"{x['plain_us'] / x['optimised_us']:.2f}x",
        ]
        for x in cases
    ]
    return print_table([["", "", "default", "optimise_latency", "gain"], *rows], range(2, 5))


if __name__ == "__main__":
    main()
