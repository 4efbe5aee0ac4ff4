"""`headrace bench --operators`: the CPU time of each operator alone, beside DALI's."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

import headrace
from headrace.cli._arguments import UsageError
from headrace.cli._bench import measure_operators
from headrace.cli._bench.contest import NO_INDEX, Contestant, NoResult, launch
from headrace.cli._bench.report import shorten
from headrace.cli._terminal import print_table, say

_SCRIPT = Path(measure_operators.__file__)


def compare(
    job: dict[str, Any], peers: Mapping[Contestant, str | None], rounds: int, scratch: Path
) -> dict[str, Any]:
    """`peers` has DALI and its interpreter, or nothing."""
    for pattern in job["operators"]:
        if not measure_operators.select(headrace, job | {"operators": [pattern]}):
            raise UsageError(f"no operator's case is called {pattern!r}")
    names = list(measure_operators.select(headrace, job))
    job = job | {"seconds": job["seconds"] / 8}  # there are over a hundred
    runs: dict[str, list[Mapping[str, float | str]]] = defaultdict(list)
    turns = [(NO_INDEX, None), *peers.items()] * rounds
    for contestant, python in tqdm(turns, unit="run", leave=False, disable=None):
        try:
            cases = launch(contestant, python, job, scratch, _SCRIPT, len(names))["cases"]
        except NoResult as failure:
            cases = dict.fromkeys(names, str(failure))
        runs[contestant.peer or "headrace"].append(cases)
    return {
        name: _summarize({who: [run[name] for run in own] for who, own in runs.items()})
        for name in names
    }


def _summarize(rounds: Mapping[str, Sequence[float | str]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for who, values in rounds.items():
        times = [value for value in values if not isinstance(value, str)]
        if reasons := [value for value in values if isinstance(value, str)]:
            row[who] = {"status": "failed", "reason": shorten(reasons[0])}
        else:
            row[who] = {"status": "ok", "cpu_us_per_sample": statistics.median(times)}
    ours, theirs = (row.get(who, {}).get("cpu_us_per_sample") for who in ("headrace", "dali"))
    return row | {"speedup": theirs / ours if ours and theirs else None}


def print_operators(rows: Mapping[str, Any]) -> None:
    table = [["CPU µs/sample", "headrace", "DALI on CPU", "speed-up"]]
    failures = defaultdict(list)
    for name, row in rows.items():
        cells = [name]
        for who in ("headrace", "dali"):
            result = row.get(who, {})
            cells.append(f"{time:,.1f}" if (time := result.get("cpu_us_per_sample")) else "-")
            if "reason" in result:
                failures[who, result["reason"]].append(name)
        table.append([*cells, f"{row['speedup']:.2f}x" if row["speedup"] else ""])
    print_table(table, right=(1, 2, 3))
    say("Times include feeding the inputs from memory. JPEGs are decoded with no index.")
    for (who, reason), names in failures.items():
        say(f"{who} did not run {'any' if len(names) == len(rows) else ', '.join(names)}: {reason}")
