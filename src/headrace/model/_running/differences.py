"""How far apart two values are, and two models' outputs."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace.model._core import progress
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.reports import Report
from headrace.model._running.inputs import Feed, InputsRef, feeds, fitted
from headrace.model._running.runtime import Runtime, Session

BLOCK = 1 << 20  # elements widened at a time


@dataclasses.dataclass(frozen=True)
class Difference(Report):
    """`relative` is `max_abs` over the first value's largest magnitude.

    Both are infinite where the two cannot be compared, and `note` then says why.
    """

    name: str
    max_abs: float
    mean_abs: float
    relative: float
    note: str = ""

    def _worse(self, other: Difference | None) -> Difference:
        return self if other is None or self.relative > other.relative else other


@dataclasses.dataclass(frozen=True)
class Drift(Report):
    """For each output, the batch in which it moved most."""

    outputs: list[Difference]
    engine: str

    @property
    def relative(self) -> float:
        return max((x.relative for x in self.outputs), default=0.0)


def leaves(value: Any) -> Iterator[Any]:
    """The arrays in a tensor, a sequence, a map or an optional."""
    if isinstance(value, dict):
        yield np.array([value[x] for x in sorted(value)])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield np.asarray(value)


def difference(name: str, first: Any, second: Any) -> Difference:
    these, those = list(leaves(first)), list(leaves(second))

    def apart(note: str) -> Difference:
        return Difference(name, math.inf, math.inf, math.inf, note)

    if len(these) != len(those):
        return apart(f"{len(these)} tensors against {len(those)}")
    most = total = scale = count = 0.0
    for a, b in zip(these, those, strict=True):
        if a.shape != b.shape:
            return apart(f"shape {list(a.shape)} against {list(b.shape)}")
        if a.dtype.kind in "OSU" or b.dtype.kind in "OSU":
            if a.tolist() != b.tolist():
                return apart("other strings")
            continue
        wide = np.complex128 if "c" in (a.dtype.kind, b.dtype.kind) else np.float64
        a, b = a.reshape(-1), b.reshape(-1)
        for start in range(0, a.size, BLOCK):
            with np.errstate(all="ignore"):
                x, y = (z[start : start + BLOCK].astype(wide) for z in (a, b))
                gaps = np.where((x == y) | (np.isnan(x) & np.isnan(y)), 0, np.abs(x - y))
            if not np.isfinite(gaps).all():
                return apart("one has NaN or infinity where the other has not")
            most, total = max(most, float(gaps.max())), total + float(gaps.sum())
            scale = max(scale, float(np.abs(x[np.isfinite(x)]).max(initial=0)))
        count += a.size
    relative = most / scale if scale else math.inf if most else 0.0
    return Difference(name, most, total / max(count, 1), relative)


def paired(first: list[str], second: list[str]) -> dict[str, str]:
    """By name, and the rest by position."""
    shared = set(first) & set(second)
    rests = ([x for x in names if x not in shared] for names in (first, second))
    by_place = dict(zip(*rests, strict=False))
    return {x: by_place.get(x, x) for x in first if x in shared or x in by_place}


def feed_for(other: Document, first: Document, feed: Feed) -> Feed:
    """The first model's feed, under the other's names and in its types."""
    graph = other.graph
    names = {x: x for x in feed if x in graph._input_names} | paired(
        first.graph._feeds, graph._feeds
    )
    if missing := [x for x in graph._feeds if x not in names.values()]:
        raise ModelError(
            f"Only one of the models has the input {missing[0]!r}. Compare like with like."
        )
    try:
        return {
            new: fitted(new, feed[old], graph._declared_type(new)) for old, new in names.items()
        }
    except ArgumentError as error:
        raise ModelError(f"The two models take different inputs. {error}") from None


def drift(before: Document, after: Document, inputs: InputsRef, runtime: Runtime) -> Drift:
    progress.tell("Comparing the outputs")
    sessions = Session(before, runtime), Session(after, runtime)
    names = paired(list(before.graph._output_names), list(after.graph._output_names))
    worst: dict[str, Difference] = {}
    for feed in feeds(before, inputs):
        old, new = sessions[0].run(feed), sessions[1].run(feed_for(after, before, feed))
        for name, twin in names.items():
            worst[name] = difference(name, old[name], new[twin])._worse(worst.get(name))
    return Drift(list(worst.values()), " and ".join(dict.fromkeys(x.engine for x in sessions)))
