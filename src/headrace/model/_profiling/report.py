"""A profile, and its file."""

from __future__ import annotations

import dataclasses
import json
import os
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import cast

from headrace._errors import ArgumentError
from headrace._files import FilePath, write_whole
from headrace.model._core import reports, texts
from headrace.model._core.errors import ModelError
from headrace.model._core.reports import Report

_FORMAT, _VERSION = "headrace-profile", 1


@dataclasses.dataclass(frozen=True)
class Timing(Report):
    """Milliseconds, over the runs. The spread is None where it was not recorded."""

    median: float
    mean: float
    min: float | None = None
    max: float | None = None
    std: float | None = None


def timing(samples: Sequence[float]) -> Timing:
    values = [float(x) for x in samples]
    mean = statistics.fmean(values)
    std = statistics.fmean((x - mean) ** 2 for x in values) ** 0.5
    return Timing(statistics.median(values), mean, min(values), max(values), std)


@dataclasses.dataclass(frozen=True)
class KernelProfile(Report):
    """What the runtime ran for `nodes`. One that has none was added by the runtime."""

    name: str
    op: str
    provider: str
    nodes: list[str]
    calls: float  # in one run
    time: Timing  # without the kernels inside it
    percent: float


@dataclasses.dataclass(frozen=True)
class NodeProfile(Report):
    """`time` is its own, and `total_ms` includes its subgraphs.

    Nodes that were fused share their kernel's time by their FLOPs. One with no `kernel` never ran.
    """

    name: str
    op: str
    graph: str
    templates: list[str]  # those that it lies in, outermost first
    depth: int  # nodes on the longest path from the inputs, itself included
    kernel: str | None
    time: Timing
    total_ms: float
    percent: float
    flops: int | None
    output_bytes: int
    weight_bytes: int
    live_bytes: int  # all values held while it runs, without the weights


@dataclasses.dataclass(frozen=True)
class Total(Report):
    name: str
    nodes: int
    ms: float
    percent: float
    flops: int


def totals(
    nodes: Iterable[NodeProfile], keys: Callable[[NodeProfile], Iterable[str]]
) -> list[Total]:
    groups: dict[str, list[NodeProfile]] = {}
    for node in nodes:
        for key in dict.fromkeys(keys(node)):
            groups.setdefault(key, []).append(node)
    rows = (
        Total(
            name,
            len(group),
            sum(x.time.median for x in group),
            sum(x.percent for x in group),
            sum(x.flops or 0 for x in group),
        )
        for name, group in groups.items()
    )
    return sorted(rows, key=lambda x: -x.ms)


@dataclasses.dataclass(frozen=True)
class Profile(Report):
    """`time` is that of whole runs, without the profiler. Percentages are of all kernels' time.

    `peak_bytes` is the most that the values take at once, if the nodes run one by one.
    """

    model: str
    engine: str
    inputs: dict[str, str]
    warmup: int
    runs: int
    time: Timing
    flops: int
    weight_bytes: int
    peak_bytes: int
    nodes: list[NodeProfile]
    kernels: list[KernelProfile]
    operators: list[Total]
    templates: list[Total]
    notes: list[str]

    def to_dict(self) -> dict[str, object]:
        return {"format": _FORMAT, "version": _VERSION, **super().to_dict()}

    def save(self, path: FilePath) -> None:
        """As `.json`, which `Profile.load` reads, or its nodes as `.csv`."""
        if suffix_of(path) == ".json":
            write_whole(path, json.dumps(self.to_dict(), indent=1).encode())
            return
        header = "name op graph templates depth kernel ms std_ms total_ms percent flops"
        sizes = "output_bytes", "weight_bytes", "live_bytes"
        rows = (
            [
                *(x.name, x.op, x.graph, " ".join(x.templates), x.depth, x.kernel),
                *(x.time.median, x.time.std, x.total_ms, x.percent, x.flops),
                *(getattr(x, size) for size in sizes),
            ]
            for x in self.nodes
        )
        reports.write_csv(path, [*header.split(), *sizes], rows)

    @classmethod
    def load(cls, path: FilePath) -> Profile:
        data, name = texts.read_json(path, "a profile"), repr(os.fspath(path))
        remedy = "Write one with `headrace model profile MODEL -o FILE.json`."
        if not isinstance(data, dict) or data.get("format") != _FORMAT:
            raise ModelError(f"{name} is not a profile. {remedy}")
        if data.get("version") != _VERSION:
            raise ModelError(f"{name} has version {data.get('version')!r}. Upgrade headrace.")
        try:
            return cast(Profile, reports.restored(cls, data))
        except ValueError as error:
            raise ModelError(f"{name} is damaged: {error}. {remedy}") from None


def suffix_of(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".json", ".csv"):
        raise ArgumentError(f"A profile is saved as .json or .csv, not as {os.fspath(path)!r}.")
    return suffix
