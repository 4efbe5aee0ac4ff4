"""`pipe.profile()`: where the time goes, who waits for whom, and what to do about it."""

from __future__ import annotations

import copy
import json
from collections import Counter
from typing import Any

from headrace._backends.cpu import index
from headrace._backends.cpu.backend import Backend
from headrace._engine import advice
from headrace._engine.meter import MEASURES, Meter
from headrace._engine.trace import trace_events
from headrace._files import FilePath, write_whole

VERSION = 1
_STAGES = (
    "read",
    "source",
    "plan",
    *MEASURES[:-1],
    "library decode",
    "library",
    "python",
    "kernel",
)


class Profile:
    """A snapshot. Print it, take `to_dict()`, or `save_trace(path)`."""

    __module__ = "headrace"

    def __init__(self, meter: Meter, backend: Backend) -> None:
        self._spans, self._tasks = list(meter.spans), list(meter.tasks)
        stages, groups, operators = _costs(meter)
        held, idle, peak = backend.runtime.memory()
        elapsed = meter.last_return - (meter.first_return or meter.last_return)
        timed = meter.samples * (meter.batches - 1) / max(meter.batches, 1)
        reads = sum(meter.rows[label] for label in meter.read_cpu)
        self._data: dict[str, Any] = {
            "version": VERSION,
            "batches": meter.batches,
            "samples": meter.samples,
            "threads": backend.threads,
            "seconds": elapsed / 1e9,
            "samples_per_second": timed / elapsed * 1e9 if elapsed else None,
            "consumer_waits": meter.inside / elapsed if elapsed else None,
            "waits": {name: ns / elapsed for name, ns in meter.waits.items() if elapsed},
            "stages": stages,
            "groups": groups,
            "operators": operators,
            "functions": _functions(operators),
            "read_latency_ms": meter.read_elapsed / reads / 1e6 if reads else None,
            "index": _index(meter, backend),
            "memory": {"buffers": held, "idle": idle, "peak": peak},
            "gpu": _gpu(meter, backend),
        }
        self._data["bottleneck"], self._data["advice"] = advice.judge(self._data)

    def to_dict(self) -> dict[str, Any]:
        """All figures, ready for JSON. Costs are CPU milliseconds a sample, and sizes bytes."""
        return copy.deepcopy(self._data)

    def save_trace(self, path: FilePath) -> None:
        """Write the last batches as a timeline for Perfetto or chrome://tracing."""
        trace = {
            "traceEvents": trace_events(self._spans, self._tasks),
            "displayTimeUnit": "ms",
            "otherData": {"headrace_profile": self._data},
        }
        write_whole(path, json.dumps(trace).encode())

    def __repr__(self) -> str:
        data = self._data
        if data["samples_per_second"] is None:
            return "\n".join(data["advice"])
        lines = [
            f"{data['samples']:,} samples in {data['batches']:,} batches, "
            f"{data['samples_per_second']:,.0f} a second, on {data['threads']} threads",
            f"Your loop spent {data['consumer_waits']:.0%} of its time waiting for batches.",
            *data["advice"],
        ]
        total = sum(data["stages"].values()) or 1

        def table(title: str, rows: list[tuple[str, float]]) -> None:
            lines.extend(["", f"{'CPU ms':>8}  share  {title}"])
            lines.extend(f"{ms:8.4f}  {ms / total:5.0%}  {name}" for name, ms in rows)

        table("Stage, for each sample", [*data["stages"].items(), ("all", total)])
        groups = [
            (f"{g['primitives']}: {', '.join(g['operators'])}", g["ms"]) for g in data["groups"]
        ]
        table("Fused group", groups)
        table("Operator, with an equal share of its groups", list(data["operators"].items()))
        if data["functions"]:
            table("Outlined function, with all that is in it", list(data["functions"].items()))
        used, memory = data["index"], data["memory"]
        lines.append("")
        if used["hit_rate"] is not None:
            lines.append(
                f"JPEG index: {used['hit_rate']:.0%} hits, {used['bytes'] / 1e6:.1f} MB for "
                f"{used['files']:,} files in memory, {used['stored_indexes']} stored"
                if used["enabled"]
                else "JPEG index: off"
            )
        lines.append(
            f"Buffers: {memory['buffers'] / 1e6:.0f} MB, at most {memory['peak'] / 1e6:.0f} MB"
        )
        if gpu := data["gpu"]:
            lines.append(
                f"{gpu['name']}: {gpu['ms']:.4f} ms a sample with its copies, "
                f"{gpu['buffers'] / 1e6:.0f} MB, at most {gpu['peak'] / 1e6:.0f} MB, and "
                f"{gpu['pinned'] / 1e6:.0f} MB of pinned host memory"
            )
        return "\n".join(lines)


def _costs(meter: Meter) -> tuple[dict[str, float], list[dict[str, Any]], dict[str, float]]:
    stages: Counter[str] = Counter()
    operators: Counter[str] = Counter()

    def charge(stage: str | None, labels: tuple[str, ...], ns: float, samples: int) -> float:
        ms: Any = ns / max(samples, 1) / 1e6
        if stage:
            stages[stage] += ms
        for label in labels:
            operators[label] += ms / len(labels)
        return float(ms)

    for label, ns in meter.read_cpu.items():
        charge("read", (label,), ns, meter.rows[label])
    for label, ns in meter.drawing.items():
        charge("source", (label,), ns, meter.samples)
    for label, ns in meter.planning.items():
        charge(None, (label,), ns, meter.samples)
    for label, ns in meter.library.items():
        charge("library", (label,), ns, meter.samples)
    for label, ns in meter.functions.items():
        charge("python", (label,), ns, meter.samples)
    charge("plan", (), meter.python_cpu, meter.samples)
    groups = []
    for step, (*times, _, _, library) in meter.steps.items():
        names = [*MEASURES, "library decode"]
        ms = sum(
            charge(name, step.labels, ns, meter.rows[step])
            for name, ns in zip(names, [*times, library], strict=True)
        )
        fused = {"operators": list(step.labels), "rules": list(step.rules)}
        groups.append({"primitives": step.primitives, **fused, "ms": ms})
    return {n: stages[n] for n in _STAGES if stages[n] > 0}, groups, dict(operators.most_common())


def _functions(operators: dict[str, float]) -> dict[str, float]:
    """A label starts with the outlined functions around its operator, each before a slash."""
    costs: dict[str, float] = {}
    for label, ms in operators.items():
        for name in dict.fromkeys(label.split("/")[:-1]):
            costs[name] = costs.get(name, 0) + ms
    return costs


def _gpu(meter: Meter, backend: Backend) -> dict[str, Any] | None:
    if not backend.place:
        return None
    ms = meter.gpu / max(meter.samples, 1) / 1e6
    return {"name": backend.place, "ms": ms, **backend.gpu_memory()}


def _index(meter: Meter, backend: Backend) -> dict[str, Any]:
    hits, misses = (int(sum(step[i] for step in meter.steps.values())) for i in (-3, -2))
    size, files, file_bytes, full = index.memory_usage()
    return {
        "enabled": backend.index is not None,
        "hits": hits,
        "misses": misses,
        "hit_rate": hits / (hits + misses) if hits + misses else None,
        "bytes": size,
        "files": files,
        "file_bytes": file_bytes,
        "full": full,
        "stored_indexes": backend.index.stored_files if backend.index else 0,
    }
