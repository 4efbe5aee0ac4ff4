"""A classifier's answers."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._files import FilePath
from headrace.model._core import texts, types
from headrace.model._core.errors import ModelError
from headrace.model._core.reports import Report
from headrace.model._core.tensors import Array

Labels = Sequence[str] | FilePath | None


@dataclasses.dataclass(frozen=True)
class Guess(Report):
    index: int
    label: str | None
    probability: float


def read_labels(labels: Labels) -> list[str] | None:
    """A file has one a line, or is JSON: a list, a dict by index, or a config with `id2label`."""
    if not isinstance(labels, str | os.PathLike):
        return None if labels is None else list(map(str, labels))
    if Path(labels).suffix.lower() != ".json":
        return [x.strip() for x in texts.read_text(labels, "a list of labels").rstrip().split("\n")]
    data = texts.read_json(labels, "a list of labels")
    data = data.get("id2label", data) if isinstance(data, dict) else data
    if isinstance(data, dict) and data.keys() == set(map(str, range(len(data)))):
        data = [data[str(i)] for i in range(len(data))]
    if not isinstance(data, list):
        raise ModelError(
            f"{os.fspath(labels)!r} holds no labels. Write a list, or one label a line."
        )
    return [str(x[-1] if isinstance(x, list) and x else x) for x in data]


def scores(value: Any) -> Array | None:
    """As (samples, classes), if the value looks like that."""
    if isinstance(value, list) and value and all(isinstance(x, dict) for x in value):
        value = np.array([list(x.values()) for x in value])
    if not isinstance(value, np.ndarray) or not types.is_float(types.dtype_name(value.dtype)):
        return None
    rows = value[None] if value.ndim == 1 else value
    if rows.ndim < 2 or rows.shape[1] < 2 or any(x != 1 for x in rows.shape[2:]):
        return None
    return rows.reshape(rows.shape[:2]).astype(np.float64)


def probabilities(rows: Array) -> Array:
    if (rows >= 0).all() and np.allclose(rows.sum(1), 1, atol=1e-2):
        return rows
    with np.errstate(all="ignore"):
        powers: Array = np.exp(rows - rows.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)  # type: ignore[no-any-return]


def top_classes(
    outputs: Mapping[str, Any], top: int, labels: list[str] | None
) -> list[list[Guess]]:
    """For each sample, from the first output that looks like scores."""
    for name, value in outputs.items():
        if (rows := scores(value)) is None:
            continue
        if labels is None and isinstance(value, list):
            labels = list(map(str, value[0]))
        if labels is not None and len(labels) != rows.shape[1]:
            raise ArgumentError(
                f"There are {len(labels):,} labels, and the output {name!r} has "
                f"{rows.shape[1]:,} classes. Give one label for each."
            )
        return [
            [
                Guess(int(i), labels[i] if labels else None, float(row[i]))
                for i in np.argsort(-row, kind="stable")[:top]
            ]
            for row in probabilities(rows)
        ]
    if labels is not None:
        raise ArgumentError("No output has the shape (samples, classes). Leave the labels out.")
    return []
