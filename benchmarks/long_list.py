"""Start-up time and peak memory for a shuffled list of ten million files, beside DALI's.

Each figure is from a fresh process: the time from importing the library to its first batch, and
the peak of its resident memory. The list's paths are all distinct, and lead through links to a
thousand small files. DALI runs in the interpreter that HEADRACE_DALI_PYTHON names.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from headrace.cli import _arguments
from headrace.cli._terminal import complain, print_json, print_table

CASES = {
    "random_shuffle": "random_shuffle=True",
    "shuffle_after_epoch": "shuffle_after_epoch=True",
}
OURS_ONLY = {"balanced weights": 'sample_weights="balanced"'}
JOB = """
import json, sys, time
start, cpu = time.perf_counter(), time.process_time()
import {library} as dali

pipe = dali.Pipeline(batch_size=256, num_threads=2, device_id=None, seed=1)
with pipe:
    pipe.set_outputs(*dali.fn.readers.file(file_root=sys.argv[1], file_list=sys.argv[2], {options}))
pipe.build()
pipe.run()
times = dict(seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu)
with open("/proc/self/status") as lines:
    peak = next(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
print(json.dumps(dict(times, peak_mib=peak / 1024)))
"""


def write_list(root: Path, count: int) -> Path:
    """Its lines are as long as ImageNet's."""
    (root / "files").mkdir()
    names = [f"image_{number:012}.JPEG" for number in range(1000)]
    for name in names:
        (root / "files" / name).write_bytes(bytes(100))
    with open(root / "list.txt", "w") as lines:
        for folder, first in enumerate(range(0, count, len(names))):
            (root / f"n{folder:08}").symlink_to("files")
            lines.writelines(f"n{folder:08}/{x} {folder % 1000}\n" for x in names[: count - first])
    return root / "list.txt"


def measure(python: str, library: str, options: str, listed: Path, rounds: int) -> dict[str, float]:
    """The round with the median time."""
    found: list[dict[str, float]] = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory(dir=listed.parent) as cache:
            job = JOB.format(library=library, options=options)
            done = subprocess.run(
                [python, "-c", job, listed.parent, listed],
                capture_output=True,
                text=True,
                env=os.environ | {"HEADRACE_CACHE": cache},
            )
        if done.returncode:
            complain(f"error: {library} failed:\n{done.stderr}")
            sys.exit(1)
        found.append(json.loads(done.stdout.splitlines()[-1]))
    return sorted(found, key=lambda one: one["seconds"])[rounds // 2]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for option, default in (("--files", 10_000_000), ("--rounds", 3)):
        text = f"default: {default}"
        parser.add_argument(option, type=_arguments.count, default=default, metavar="N", help=text)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()

    contestants = [(sys.executable, "headrace", CASES | OURS_ONLY)]
    if python := os.environ.get("HEADRACE_DALI_PYTHON"):
        contestants.append((python, "nvidia.dali", CASES))
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as scratch:
        listed = write_list(Path(scratch), args.files)
        results = {
            f"{library}, {case}": measure(python, library, options, listed, args.rounds)
            for python, library, cases in contestants
            for case, options in cases.items()
        }
    if args.json:
        print_json({"files": args.files, "rounds": args.rounds, "results": results})
        return
    rows = [
        [name, f"{one['seconds']:.2f}", f"{one['cpu_seconds']:.2f}", f"{one['peak_mib']:.0f}"]
        for name, one in results.items()
    ]
    print_table([[f"{args.files:,} files", "seconds", "CPU seconds", "MiB"], *rows], (1, 2, 3))


if __name__ == "__main__":
    main()
