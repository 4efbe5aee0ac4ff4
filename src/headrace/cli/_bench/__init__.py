"""`headrace bench`: the same workloads on the same files and cores, beside the peers."""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from headrace import _native
from headrace._engine.cores import usable_cores
from headrace._errors import DataError
from headrace.cli import _arguments
from headrace.cli._bench.contest import CONTESTANTS, Contestant, NoResult, launch
from headrace.cli._bench.measure import WORKLOADS
from headrace.cli._bench.report import print_report, summarize
from headrace.cli._scenes import write_scenes
from headrace.cli._terminal import print_json

# The formats that all three contestants decode.
_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=_arguments.folder,
        metavar="DATA",
        help="a folder with JPEG, PNG or WebP files at any depth (default: generated images)",
    )
    parser.add_argument(
        "--workloads",
        type=_workloads,
        default=list(WORKLOADS),
        metavar="NAME,...",
        help=f"what to run (default: {','.join(WORKLOADS)})",
    )
    for option, kind, default, meaning in (
        ("--batch-size", _arguments.count, 64, "samples in a batch"),
        ("--threads", _arguments.count, usable_cores(), "threads or workers, and cores to run on"),
        ("--seconds", _arguments.seconds, 3, "the length of one measurement"),
        ("--rounds", _arguments.count, 3, "measurements of each loader on each workload"),
        ("--max-files", _arguments.count, 5000, "of a larger folder, use this many, evenly spread"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(option, type=kind, default=default, metavar="N", help=text)
    for contestant in CONTESTANTS:
        if contestant.peer:
            parser.add_argument(
                contestant.option,
                type=_interpreter,
                metavar="PYTHON",
                help=f"a Python that has {contestant.name} "
                f"(default: ${contestant.variable}, or this one)",
            )


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as folder:
        scratch = Path(folder)
        root = args.data or scratch / "images"
        if not args.data:
            write_scenes(root)
        found = _list_images(root)
        count = min(len(found), args.max_files)
        files = [found[i * len(found) // count] for i in range(count)]
        total_bytes = sum(map(_read_once, files))
        workloads = _compete(args, files, scratch)

    report = {
        "data": {
            "path": str(root) if args.data else None,
            "generated": not args.data,
            "files_found": len(found),
            "files": count,
            "mean_file_kb": total_bytes / count / 1000,
        },
        "batch_size": args.batch_size,
        "threads": args.threads,
        "cpu_target": _native.active_target(),
        "rounds": args.rounds,
        "seconds": args.seconds,
        "notes": {contestant.name: contestant.note for contestant in CONTESTANTS},
        "workloads": workloads,
    }
    (print_json if args.json else print_report)(report)
    ours = [w["results"][c.name] for w in workloads.values() for c in CONTESTANTS if not c.peer]
    return 0 if all(result["status"] == "ok" for result in ours) else 1


def _compete(args: argparse.Namespace, files: list[str], scratch: Path) -> dict[str, Any]:
    # With fewer threads than cores, a loader's reading threads would get spare cores for free.
    cores = sorted(os.sched_getaffinity(0))[: args.threads] if args.threads < usable_cores() else []
    job = {
        "files": files,
        "batch_size": args.batch_size,
        "threads": args.threads,
        "cores": cores,
        "seconds": args.seconds,
    }
    runs: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    failures: dict[str, dict[str, NoResult]] = defaultdict(dict)
    turns = list(itertools.product(range(args.rounds), args.workloads, range(len(CONTESTANTS))))
    with tqdm(turns, unit="run", leave=False, disable=None) as progress:
        for round_number, workload, place in progress:
            # Each round starts with another contestant, so that drift falls on all alike.
            contestant = CONTESTANTS[(round_number + place) % len(CONTESTANTS)]
            if contestant.name in failures[workload]:
                continue
            progress.set_description(f"{workload}: {contestant.name}")
            python = _python_for(contestant, args)
            try:
                result = launch(contestant, python, {**job, "workload": workload}, scratch)
                runs[workload][contestant.name].append(result)
            except NoResult as failure:
                failures[workload][contestant.name] = failure
    return {
        name: {"steps": WORKLOADS[name].steps, **summarize(runs[name], failures[name])}
        for name in args.workloads
    }


def _python_for(contestant: Contestant, args: argparse.Namespace) -> str | None:
    if not contestant.peer:
        return None
    return getattr(args, f"{contestant.peer}_python") or os.environ.get(contestant.variable)


def _list_images(root: Path) -> list[str]:
    """One list serves every contestant, since each would pick other files from a folder."""
    files: list[str] = []
    seen: set[str] = set()
    for folder, subfolders, names in os.walk(root.absolute(), followlinks=True):
        if os.path.realpath(folder) in seen:
            subfolders.clear()
            continue
        seen.add(os.path.realpath(folder))
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        images = (n for n in names if n.lower().endswith(_SUFFIXES) and not n.startswith("."))
        files += [os.path.join(folder, name) for name in sorted(images)]
    if not files:
        raise DataError(f"{str(root)!r} holds no JPEG, PNG or WebP files.", source=str(root))
    return files


def _read_once(file: str) -> int:
    """Return the file's size. Unread, it would cost the first contestant alone a disk access."""
    if not os.path.isfile(file):
        raise DataError(f"{file!r} is a broken link, or not a regular file. Remove it.", file)
    return len(Path(file).read_bytes())


def _workloads(text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name not in WORKLOADS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(WORKLOADS)}")
    return names


def _interpreter(text: str) -> str:
    path = shutil.which(os.path.expanduser(text))
    if path is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a program; give the path of a Python")
    return path
