"""Medians and ratios of the benchmark's measurements, as data and as text."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from headrace.cli._bench.contest import CONTESTANTS, NoResult
from headrace.cli._terminal import print_table, say

# Each measure's heading and format.
_MEASURES = {
    "samples_per_second": ("samples/s", ",.0f"),
    "cpu_ms_per_sample": ("CPU ms/sample", ".2f"),
    "peak_memory_mb": ("peak MB", ",.0f"),
    "first_batch_seconds": ("first batch, s", ".2f"),
}


def summarize(
    runs: Mapping[str, Sequence[dict[str, Any]]], failures: Mapping[str, NoResult]
) -> dict[str, Any]:
    """Summarize one workload. Both arguments are keyed by the contestant's name."""
    results: dict[str, Any] = {}
    for name in (contestant.name for contestant in CONTESTANTS):
        if name in failures:
            results[name] = {"status": failures[name].status, "reason": str(failures[name])}
            continue
        results[name] = {"status": "ok", "version": runs[name][0]["version"]}
        for measure in _MEASURES:
            values = [run[measure] for run in runs[name]]
            results[name][measure] = {"median": statistics.median(values), "rounds": values}

    finished = [contestant for contestant in CONTESTANTS if contestant.name not in failures]
    ratios = [
        {"of": ours.name, "to": peer.name, **_ratios(results[ours.name], results[peer.name])}
        for ours in finished
        for peer in finished
        if peer.peer and not ours.peer
    ]
    return {"results": results, "ratios": ratios}


def _ratios(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, float | None]:
    # A kernel that does not report a measure gives zero.
    return {
        measure: ours[measure]["median"] / base if (base := theirs[measure]["median"]) else None
        for measure in _MEASURES
    }


def print_report(report: dict[str, Any]) -> None:
    data = report["data"]
    source = "generated images" if data["generated"] else f"images in {data['path']}"
    chosen = f"{data['files']:,} of " if data["files"] < data["files_found"] else ""
    say(f"Data: {chosen}{data['files_found']:,} {source}, {data['mean_file_kb']:,.0f} kB each.")
    if data["generated"]:
        say("Photographs give other figures. To measure them, run: headrace bench DIR")
    say(
        f"Batch {report['batch_size']}, threads {report['threads']}, CPU target "
        f"{report['cpu_target']}. Rounds: {report['rounds']} of {report['seconds']:g} s. "
        "Figures are medians (lowest-highest)."
    )

    # A dict for its order: each footnote appears once, however many workloads share it.
    footnotes: dict[str, None] = {}
    for name, workload in report["workloads"].items():
        say()
        say(f"{name}: {workload['steps']}")
        rows = [["", *(heading for heading, _ in _MEASURES.values())]]
        for contestant in CONTESTANTS:
            result = workload["results"][contestant.name]
            if result["status"] == "ok":
                cells = [_spread(result[m], spec) for m, (_, spec) in _MEASURES.items()]
                footnotes[f"{contestant.name} {result['version']}: {contestant.note}."] = None
            else:
                cells = [result["status"], *[""] * (len(_MEASURES) - 1)]
                where = f"failed on {name}" if result["status"] == "failed" else "is absent"
                footnotes[f"{contestant.name} {where}: {_shorten(result['reason'])}"] = None
            rows.append([contestant.name, *cells])
        for ratio in workload["ratios"]:
            cells = [f"{ratio[m]:.2f}x" if ratio[m] else "" for m in _MEASURES]
            rows.append([f"{ratio['of']} / {ratio['to']}", *cells])
        print_table(rows, right=range(1, len(_MEASURES) + 1))

    say()
    for footnote in footnotes:
        say(footnote)
    say("The first batch is timed from the start of Python. Files were read once beforehand.")


def _spread(measure: dict[str, Any], spec: str) -> str:
    median, rounds = f"{measure['median']:{spec}}", measure["rounds"]
    return f"{median} ({min(rounds):{spec}}-{max(rounds):{spec}})" if len(rounds) > 1 else median


def _shorten(reason: str, limit: int = 600) -> str:
    """Peers wrap the cause in a long trace; it lies near one end or the other."""
    line = " ".join(reason.split())
    return line if len(line) <= limit else f"{line[: limit // 2]} ... {line[-limit // 2 :]}"
