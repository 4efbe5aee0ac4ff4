"""`headrace bench`: the same workloads on the same files and cores, beside the peers."""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tqdm import tqdm

from headrace import _native
from headrace._machine import usable_cores
from headrace.cli import _arguments
from headrace.cli._bench import by_operator
from headrace.cli._bench.contest import DALI, PEERS, Contestant, NoResult, launch, line_up
from headrace.cli._bench.data import (
    IMAGE_SUFFIXES,
    KINDS,
    list_files,
    list_images,
    reencode,
    survey,
)
from headrace.cli._bench.measure import evenly
from headrace.cli._bench.report import print_report, summarize
from headrace.cli._bench.speech import find_clips
from headrace.cli._bench.workloads import WORKLOADS
from headrace.cli._scenes import write_scenes
from headrace.cli._terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=_arguments.folder,
        metavar="DATA",
        help="a folder with JPEG, PNG, WebP or WAV files at any depth (default: generated ones)",
    )
    parser.add_argument(
        "--workloads",
        type=_workloads,
        default=list(WORKLOADS),
        metavar="NAME,...",
        help=f"what to run (default: {','.join(WORKLOADS)})",
    )
    parser.add_argument(
        "--operators",
        nargs="*",
        metavar="NAME",
        help="instead of the workloads, time each operator alone beside DALI's, or those named",
    )
    parser.add_argument(
        "--peers",
        type=_peers,
        default=list(PEERS),
        metavar="NAME,...",
        help="whom to compare with, or none (default: dali,torchvision)",
    )
    parser.add_argument(
        "--reencode",
        choices=KINDS,
        help="measure another kind of file, made from some of the images in a temporary folder",
    )
    for option, kind, default, meaning in (
        (
            "--batch-size",
            _arguments.count,
            64,
            "samples in a batch, unless a workload fixes it",
        ),
        ("--threads", _arguments.count, usable_cores(), "threads or workers, and cores to run on"),
        ("--seconds", _arguments.seconds, 1, "the length of one measurement"),
        ("--rounds", _arguments.count, 3, "measurements of each loader on each workload"),
        ("--max-files", _arguments.count, 5000, "of a larger folder, use this many, evenly spread"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(option, type=kind, default=default, metavar="N", help=text)
    for peer in PEERS:
        parser.add_argument(
            peer.option,
            type=_interpreter,
            metavar="PYTHON",
            help=f"a Python that has {peer.name} (default: ${peer.variable}, or this one)",
        )


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as folder:
        scratch = Path(folder)
        clips: list[str] = []
        sound = None
        if args.operators is None and any(WORKLOADS[name].on_sound for name in args.workloads):
            clips, sound = find_clips(args.data, args.max_files, scratch)
            if sound["path"] and not list_files(args.data, IMAGE_SUFFIXES):
                args.workloads = [name for name in args.workloads if WORKLOADS[name].on_sound]
        only_sound = sound and all(WORKLOADS[name].on_sound for name in args.workloads)
        files, indexable, images = ([], False, None) if only_sound else _images(args, scratch)
        job = _job(args, files)
        if args.operators is None:
            results = {"workloads": _compete(args, job, clips, indexable, scratch)}
        else:
            peers = {peer: _python_for(peer, args) for peer in args.peers if peer is DALI}
            job["operators"] = args.operators or ["*"]
            results = {"operators": by_operator.compare(job, peers, args.rounds, scratch)}

    report = {
        "data": images,
        "sound": sound,
        "batch_size": args.batch_size,
        "threads": args.threads,
        "cpu_target": _native.active_target(),
        "rounds": args.rounds,
        "seconds": args.seconds,
        **results,
    }
    if args.json:
        print_json(report)
    elif "operators" in results:
        by_operator.print_operators(results["operators"])
    else:
        print_report(report)
    ours = [row["headrace"] for row in results.get("operators", {}).values()]
    for workload in results.get("workloads", {}).values():
        ours += [row for row in workload["results"].values() if row["library"] == "headrace"]
    return int(any(row["status"] != "ok" for row in ours))


def _images(args: argparse.Namespace, scratch: Path) -> tuple[list[str], bool, dict[str, Any]]:
    """The files, whether any gets an index, and what the report says of them."""
    root = args.data or scratch / "images"
    if not args.data:
        write_scenes(root)
    found = list_images(root)
    files = evenly(found, args.max_files)
    total_bytes, indexable = survey(files)
    if args.reencode:
        files = reencode(files, args.reencode, scratch / args.reencode)
        total_bytes, indexable = survey(files)
    described = {
        "path": str(root) if args.data else None,
        "generated": not args.data,
        "files_found": len(found),
        "reencoded": args.reencode,
        "files": len(files),
        "mean_file_kb": total_bytes / len(files) / 1000,
    }
    return files, indexable, described


def _job(args: argparse.Namespace, files: list[str]) -> dict[str, Any]:
    # With fewer threads than cores, a loader's reading threads would get spare cores for free.
    cores = sorted(os.sched_getaffinity(0))[: args.threads] if args.threads < usable_cores() else []
    return {
        "files": files,
        "batch_size": args.batch_size,
        "threads": args.threads,
        "cores": cores,
        "seconds": args.seconds,
    }


def _compete(
    args: argparse.Namespace, job: dict[str, Any], clips: list[str], indexable: bool, scratch: Path
) -> dict[str, Any]:
    runs: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    failures: dict[str, dict[str, NoResult]] = defaultdict(dict)
    rows = {name: line_up(WORKLOADS[name], indexable, args.peers) for name in args.workloads}
    # Each round starts with another contestant, so that drift falls on all alike.
    turns = [
        (workload, contestants[(round_number + place) % len(contestants)])
        for round_number in range(args.rounds)
        for workload, contestants in rows.items()
        for place in range(len(contestants))
    ]
    with tqdm(turns, unit="run", leave=False, disable=None) as progress:
        for workload, contestant in progress:
            if contestant.name in failures[workload]:
                continue
            progress.set_description(f"{workload}: {contestant.name}")
            python = _python_for(contestant, args)
            files = clips if WORKLOADS[workload].on_sound else job["files"]
            turn = {**job, "files": files, "workload": workload}
            try:
                result = launch(contestant, python, turn, scratch)
                runs[workload][contestant.name].append(result)
            except NoResult as failure:
                failures[workload][contestant.name] = failure
    return {
        name: {"steps": WORKLOADS[name].steps, **summarize(rows[name], runs[name], failures[name])}
        for name in args.workloads
    }


def _python_for(contestant: Contestant, args: argparse.Namespace) -> str | None:
    if not contestant.peer:
        return None
    return getattr(args, f"{contestant.peer}_python") or os.environ.get(contestant.variable)


def _names(text: str, known: Collection[str]) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    for name in names:
        if name not in known:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
    return names


def _workloads(text: str) -> list[str]:
    return _names(text, WORKLOADS)


def _peers(text: str) -> list[Contestant]:
    names = _names(text, [*(peer.name.lower() for peer in PEERS), "none"])
    return [peer for peer in PEERS if peer.name.lower() in names]


def _interpreter(text: str) -> str:
    path = shutil.which(os.path.expanduser(text))
    if path is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a program; give the path of a Python")
    return path
