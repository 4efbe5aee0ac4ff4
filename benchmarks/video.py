"""Clip sampling against DALI's CPU reader, `fn.experimental.readers.video`, on generated videos.

HEADRACE_DALI_PYTHON names an interpreter that has DALI. It runs this file too.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

FILES, FRAMES, HEIGHT, WIDTH, BATCH = 4, 192, 360, 640, 4
VIDEOS: dict[str, tuple[str, dict[str, str]]] = {
    "H.264, key every 48": ("libx264", {"g": "48", "preset": "veryfast", "sc_threshold": "0"}),
    "H.264, one key": ("libx264", {"g": "999", "preset": "veryfast", "sc_threshold": "0"}),
    "VP9, key every 48": ("libvpx-vp9", {"g": "48", "deadline": "realtime", "cpu-used": "8"}),
}
SAMPLINGS: dict[str, dict[str, Any]] = {
    "consecutive": {"sequence_length": 16},
    "random": {"sequence_length": 16, "random_shuffle": True},
    "random, stride 4": {"sequence_length": 8, "stride": 4, "random_shuffle": True},
}


def generate(folder: Path, codec: str, options: dict[str, str]) -> list[str]:
    """Copies of a pan across a texture with detail at several scales."""
    import av

    rng = np.random.default_rng(0)
    texture = sum(
        rng.integers(0, 64, (768 // size, 1280 // size, 3), np.uint8)
        .repeat(size, 0)
        .repeat(size, 1)
        for size in (4, 8, 32, 128)
    )
    paths = [folder / f"{number}.mp4" for number in range(FILES)]
    with av.open(str(paths[0]), "w") as container:
        stream: Any = container.add_stream(codec, 30, options)
        context = stream.codec_context
        context.height, context.width, context.bit_rate = HEIGHT, WIDTH, 1_000_000
        for n in range(FRAMES):
            window = np.asarray(texture)[n : n + HEIGHT, 3 * n : 3 * n + WIDTH].copy()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(window, "rgb24")))
        container.mux(stream.encode())
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())
    return list(map(str, paths))


def measure(library: str, threads: int, seconds: float, arguments: dict[str, Any]) -> list[float]:
    """Clips a second, and milliseconds of CPU time a clip."""
    dali = importlib.import_module(library)
    pipe = dali.Pipeline(BATCH, threads, None, seed=1)
    with pipe:
        pipe.set_outputs(dali.fn.experimental.readers.video(**arguments))
    for _ in range(3):
        pipe.run()
    clips, start, cpu = 0, time.perf_counter(), time.process_time()
    while (elapsed := time.perf_counter() - start) < seconds:
        clips += len(pipe.run()[0])
    return [clips / elapsed, 1e3 * (time.process_time() - cpu) / clips]


def median(python: str, rounds: int, *job: Any) -> list[float]:
    command = [python, __file__, "--measure", json.dumps(job)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="workers")
    parser.add_argument("--seconds", type=float, default=3, help="the length of one measurement")
    parser.add_argument("--rounds", type=int, default=3, help="measurements of each case")
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(*args.measure)))
        return
    if not (dali_python := os.environ.get("HEADRACE_DALI_PYTHON")):
        parser.error("set HEADRACE_DALI_PYTHON to an interpreter that has DALI")

    print(f"{WIDTH}x{HEIGHT}, batches of {BATCH}, {args.threads} threads")
    print(f"{'':38}{'clips a second':^24}{'CPU ms a clip':^24}")
    print(f"{'':38}" + f"{'DALI':>8}{'headrace':>10}{'ratio':>6}" * 2)
    for video, encoding in VIDEOS.items():
        with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
            os.environ["HEADRACE_CACHE"] = scratch
            files = generate(Path(scratch), *encoding)
            for sampling, arguments in SAMPLINGS.items():
                job = args.threads, args.seconds, {"filenames": files, **arguments}
                theirs = median(dali_python, args.rounds, "nvidia.dali", *job)
                ours = median(sys.executable, args.rounds, "headrace", *job)
                print(
                    f"{video:21}{sampling:17}"
                    f"{theirs[0]:8.1f}{ours[0]:10.1f}{ours[0] / theirs[0]:5.1f}x"
                    f"{theirs[1]:8.1f}{ours[1]:10.1f}{theirs[1] / ours[1]:5.1f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
