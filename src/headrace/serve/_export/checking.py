"""Compares an export with the pipeline itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import Error
from headrace._graph import stored
from headrace._graph.nodes import DataNode
from headrace._graph.simplify import Graph
from headrace._tape.batch import Array
from headrace.serve._export.inputs import Input
from headrace.serve._preprocessing import Preprocessor

Runner = Callable[[dict[str, Any]], tuple[list[Array], dict[str, Array]]]


class Case(NamedTuple):
    """One sample: as given, decoded, and after the pipeline."""

    given: dict[str, Array]
    decoded: dict[str, Array]
    results: list[Array]


def serialize(outputs: Sequence[DataNode]) -> str:
    return stored.dump(
        outputs, [], {"batch_size": 1, "num_threads": None, "device_id": None, "seed": 0}
    ).decode()


def run_natively(graph: Graph, inputs: Sequence[Input]) -> list[Case]:
    decoders = {x.entry.name: DataNode(x.decoder, 0, "cpu") for x in inputs if x.decoder}
    native = Preprocessor(
        serialize([*decoders.values(), *graph.outputs]), [x.entry for x in inputs], 1, 1
    )
    cases = []
    try:
        for i in range(len(inputs[0].samples)):
            given = {x.entry.name: x.samples[i] for x in inputs}
            found = [np.array(x[0]) for x in native.run({name: [x] for name, x in given.items()})]
            cases.append(
                Case(
                    given, given | dict(zip(decoders, found, strict=False)), found[len(decoders) :]
                )
            )
    finally:
        native.close()
    return cases


def _gap(expected: Array, found: Array) -> float:
    if expected.shape != found.shape or expected.dtype != found.dtype:
        return math.inf
    with np.errstate(all="ignore"):
        a, b = expected.astype(float), found.astype(float)
        gaps = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    return float(np.where(np.isnan(gaps), math.inf, gaps).max(initial=0))


def compare(
    cases: Sequence[Case],
    feeds: Sequence[dict[str, Any]],
    run: Runner,
    tolerance: float,
    labels: Sequence[str],
) -> tuple[float, float, list[dict[str, Array]]]:
    """Each feed has its sample twice. Return the largest gap, also as a share, and the outputs."""
    runs, worst = [run(x) for x in feeds], (0.0, 0.0)
    for i, label in enumerate(labels):
        expected = [np.stack([x.results[i]] * 2) for x in cases]
        gaps = [_gap(x, found[i]) for x, (found, _) in zip(expected, runs, strict=True)]
        values = np.concatenate([x[np.isfinite(x)].astype(float) for x in expected])
        gap, span = max(gaps), float(values.max(initial=0) - values.min(initial=0))
        share = gap / span if span else math.inf if gap else 0.0
        if share > tolerance:
            at = gaps.index(gap)
            forms = (f"{x.dtype}{list(x.shape[1:])}" for x in (expected[at], runs[at][0][i]))
            raise Error(
                f"Nothing was exported. On sample {at}, the result of {label} differs from the "
                f"pipeline's by {gap:.4g}, which is {share:.2%} of its range; the tolerance is "
                f"{tolerance:.2%}. They are {' and '.join(forms)}. A threshold or a look-up after "
                "a resize can magnify rounding; if that is harmless, raise `tolerance`."
            )
        worst = max(worst, (share, gap))
    return worst[1], worst[0], [outputs for _, outputs in runs]


def largest_change(expected: Sequence[dict[str, Any]], found: Sequence[dict[str, Array]]) -> float:
    pairs = (
        (np.asarray(x), b[name])
        for a, b in zip(expected, found, strict=True)
        for name, x in a.items()
    )
    return max((_gap(x, y) for x, y in pairs if x.dtype.kind in "biuf"), default=0.0)
