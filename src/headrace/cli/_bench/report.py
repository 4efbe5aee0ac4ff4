"""Medians and ratios of the benchmark's measurements, as data and as text."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from headrace.cli._bench.contest import Contestant, NoResult
from headrace.cli._bench.data import KINDS
from headrace.cli._terminal import print_table, say

# Each measure's heading and format.
_MEASURES = {
    "samples_per_second": ("samples/s", ",.0f"),
    "latency_ms": ("median ms", ".2f"),
    "cpu_ms_per_sample": ("CPU ms/sample", "#.3g"),
    "peak_memory_mb": ("peak MB", ",.0f"),
    "first_batch_seconds": ("first batch, s", ".2f"),
}


def summarize(
    contestants: Sequence[Contestant],
    runs: Mapping[str, Sequence[dict[str, Any]]],
    failures: Mapping[str, NoResult],
) -> dict[str, Any]:
    """Summarize one workload. Runs and failures are keyed by the contestant's name."""
    results: dict[str, Any] = {}
    for contestant in contestants:
        name = contestant.name
        result: dict[str, Any] = {"library": contestant.library, "note": contestant.note}
        results[name] = result
        if name in failures:
            result |= {"status": failures[name].status, "reason": str(failures[name])}
            continue
        result |= {"status": "ok", "version": runs[name][0]["version"]}
        for measure in _measures(runs[name][0]):
            values = [run[measure] for run in runs[name]]
            result[measure] = {"median": statistics.median(values), "rounds": values}
        if contestant.index == "ready":
            result["index"] = min((run["index"] for run in runs[name]), key=itemgetter("hit_rate"))

    finished = [contestant for contestant in contestants if contestant.name not in failures]
    ratios = [
        {"of": ours.name, "to": peer.name, **_ratios(results[ours.name], results[peer.name])}
        for peer in finished
        for ours in finished
        if peer.peer and not ours.peer
    ]
    return {"results": results, "ratios": ratios}


def _measures(*results: Mapping[str, Any]) -> list[str]:
    return [measure for measure in _MEASURES if any(measure in result for result in results)]


def _ratios(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, float | None]:
    # A kernel that does not report a measure gives zero.
    return {
        measure: ours[measure]["median"] / base if (base := theirs[measure]["median"]) else None
        for measure in _measures(ours)
    }


def print_report(report: dict[str, Any]) -> None:
    if report["data"]:
        _print_images(report["data"])
    if sound := report["sound"]:
        source = "generated clips of speech-like sound" if sound["generated"] else "WAV files"
        where = f" in {sound['path']}" if sound["path"] else ""
        say(f"Sound: {sound['files']:,} {source}{where}, {sound['mean_file_kb']:,.0f} kB each.")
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
        _print_workload(workload)
        for row, result in workload["results"].items():
            footnotes[_footnote(name, row, result)] = None

    say()
    for footnote in footnotes:
        say(footnote)
    say("The first batch is timed from the start of Python. Files were read once beforehand.")


def _print_images(data: dict[str, Any]) -> None:
    source = "generated images" if data["generated"] else f"images in {data['path']}"
    if data["reencoded"]:
        source = f"{KINDS[data['reencoded']]}, made from {source}"
    elif data["files"] < data["files_found"]:
        source = f"of {data['files_found']:,} {source}"
    say(f"Data: {data['files']:,} {source}, {data['mean_file_kb']:,.0f} kB each.")
    if data["generated"]:
        say("Photographs give other figures. To measure them, run: headrace bench DIR")


def _print_workload(workload: dict[str, Any]) -> None:
    measures = _measures(*workload["results"].values()) or ["samples_per_second"]
    rows = [["", *(_MEASURES[measure][0] for measure in measures)]]
    for name, result in workload["results"].items():
        if result["status"] == "ok":
            # The spread of the speed shows how noisy the machine is. The others are in the JSON.
            cells = [_spread(result[measures[0]], _MEASURES[measures[0]][1])]
            cells += [f"{result[m]['median']:{_MEASURES[m][1]}}" for m in measures[1:]]
        else:
            cells = [result["status"], *[""] * (len(measures) - 1)]
        rows.append([_title(name, result), *cells])
    for ratio in workload["ratios"]:
        cells = [f"{ratio[m]:.2f}x" if ratio[m] else "" for m in measures]
        rows.append([f"{ratio['of']} / {ratio['to']}", *cells])
    print_table(rows, right=range(1, len(measures) + 1))
    for index in (result["index"] for result in workload["results"].values() if "index" in result):
        share = index["bytes"] / max(index["file_bytes"], 1)
        say(f"Index: {index['hit_rate']:.1%} hits; it takes {share:.1%} of its files' bytes.")


def _title(name: str, result: dict[str, Any]) -> str:
    return f"headrace, {name}" if result["library"] == "headrace" != name else name


def _footnote(workload: str, name: str, result: dict[str, Any]) -> str:
    title = _title(name, result)
    if result["status"] == "ok":
        return f"{title} ({result['version']}): {result['note']}."
    where = f"failed on {workload}" if result["status"] == "failed" else "is absent"
    return f"{title} {where}: {shorten(result['reason'])}"


def _spread(measure: dict[str, Any], spec: str) -> str:
    median, rounds = f"{measure['median']:{spec}}", measure["rounds"]
    return f"{median} ({min(rounds):{spec}}-{max(rounds):{spec}})" if len(rounds) > 1 else median


def shorten(reason: str, limit: int = 600) -> str:
    """Peers wrap the cause in a long trace; it lies near one end or the other."""
    line = " ".join(reason.split())
    return line if len(line) <= limit else f"{line[: limit // 2]} ... {line[-limit // 2 :]}"
