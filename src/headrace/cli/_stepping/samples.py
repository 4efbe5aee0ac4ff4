"""Real samples after every step of a pipeline."""

from __future__ import annotations

import base64
import contextlib
from typing import Any, NamedTuple

import numpy as np

from headrace._codecs.images import encode_png
from headrace._engine.gpu_tensors import tensor_list
from headrace._errors import Error
from headrace._graph.nodes import DataNode, Node, ancestors
from headrace._operators.schema import Operator
from headrace._tape.batch import Array
from headrace.cli._sheet import PANELS, Output, Sheet, role_of
from headrace.cli._stepping.outline import is_plumbing, value_names
from headrace.cli._stepping.trial import Trial

Data = dict[str, Any]
ROWS = 4
_SIZE = 200  # pixels


class Taken(NamedTuple):
    data: DataNode
    samples: dict[int, Array]  # by row; a branch has only some
    layout: str
    type: str

    def output(self, rows: list[int], role: str = "") -> Output:
        return Output([self.samples[x] for x in rows], self.layout, role)


def samples(trial: Trial, page: int) -> Data:
    """`ROWS` samples, after `page` times as many. It uses the trial up."""
    with contextlib.closing(trial.pipe):
        taken, sources = _take(trial, page)
        readers = trial.pipe._built().readers().values()
        classes = next((x.data.classes for x in readers), ())
    roles, names = _roles(taken), value_names(trial)
    steps = []
    for one, role in zip(taken, roles, strict=True):
        cells: list[Data | None] = [None] * len(sources)
        for row, sample in one.samples.items():
            cells[row] = {"type": f"{sample.dtype}{[*sample.shape]}", "text": _text(sample, role)}
        if role in PANELS or role == "mask":
            _draw(one, role, list(zip(taken, roles, strict=True)), classes, cells)
        node = one.data._node
        steps.append(
            {
                "node": trial.nodes.index(node),
                "value": names[node, one.data._index],
                "type": one.type,
                "role": role,
                "cells": cells,
            }
        )
    return {"sources": sources, "steps": steps}


def _take(trial: Trial, page: int) -> tuple[list[Taken], list[str]]:
    pipe = trial.pipe
    shown = [x for node in trial.nodes if not is_plumbing(node) for x in trial.results(node)]
    pipe._graph_outputs, pipe._promises, pipe._depth = [x.cpu() for x in shown], {}, 1
    # A sample does not depend on its batch, unless that comes whole or is shuffled.
    if all(isinstance(x.operation, Operator) and not _is_batch_wide(x) for x in trial.nodes):
        pipe._max_batch_size = min(pipe.batch_size, ROWS)
    skipped = page * min(ROWS, pipe.batch_size)
    try:
        while skipped >= len(whole := max(batches := trial.step(), key=len)):
            skipped -= len(whole)
    except StopIteration:
        raise Error("The pipeline has no more samples. Go back to the first ones.") from None
    rows = {int(x): i for i, x in enumerate(list(whole.positions)[skipped : skipped + ROWS])}
    taken, sources = [], [""] * len(rows)
    for data, batch in zip(shown, batches, strict=True):
        listed, found = tensor_list(batch, "cpu"), {}
        for i, position in enumerate(map(int, batch.positions)):
            if position in rows:
                found[rows[position]] = np.array(listed.at(i))
                sources[rows[position]] = sources[rows[position]] or listed[i]._source
        if found:
            shapes = zip(*(x.shape for x in found.values()), strict=True)
            sizes = ",".join(str(x[0]) if len(set(x)) == 1 else "?" for x in shapes)
            taken.append(Taken(data, found, batch.layout, f"{batch.dtype}[{sizes}]"))
    return taken, sources


def _is_batch_wide(node: Node) -> bool:
    operator = node.operation
    assert isinstance(operator, Operator)
    return operator.python or "batch" in operator.name or bool(node.constants.get("batch"))


def _roles(taken: list[Taken]) -> list[str]:
    outputs = [x.output(list(x.samples)) for x in taken]
    is_empty = [all(x.size == 0 for x in y.samples) and y.samples[0].ndim != 2 for y in outputs]
    alone = ["other" if y else role_of(x, {}) for x, y in zip(outputs, is_empty, strict=True)]
    images = [x for x, role in zip(outputs, alone, strict=True) if role == "image"]
    if not images:
        return alone
    first = max(images, key=lambda x: x.samples[0].ndim == 3 and 3 in x.samples[0].shape)
    return [
        "other" if empty else "image" if x is first else role_of(x, {"image": first})
        for x, empty in zip(outputs, is_empty, strict=True)
    ]


def _text(sample: Array, role: str) -> str:
    if role in PANELS or role == "mask":
        return ""
    if sample.dtype == np.uint8 and sample.ndim == 1 and sample.size > 64:
        return f"{sample.size:,} bytes"
    return " ".join(np.array2string(sample, precision=3, threshold=16, separator=", ").split())


def _causes(data: DataNode) -> set[object]:
    nodes = ancestors([data._node])
    return {x.draws for x in nodes if isinstance(x.operation, Operator) and x.operation.random}


def _companion(image: Taken, others: list[Taken], later: list[Taken]) -> Taken | None:
    """The boxes or mask that went through the most of the image's own random draws, and no other.

    Among those it is the last that was defined before the image's next step.
    """
    drawn = _causes(image.data)
    fitting = [
        (len(causes), x)
        for x in others
        if (causes := _causes(x.data)) <= drawn or (not causes & drawn and not x.data._node.inputs)
        if x.samples.keys() >= image.samples.keys()
    ]
    best = [x for count, x in fitting if count == max(y for y, _ in fitting)]
    end = min((x.data._node.serial for x in later), default=float("inf"))
    earlier = [x for x in best if x.data._node.serial < end]
    return earlier[-1] if earlier else best[0] if best else None


def _draw(
    one: Taken,
    role: str,
    every: list[tuple[Taken, str]],
    classes: Any,
    cells: list[Data | None],
) -> None:
    rows = list(one.samples)
    if role == "mask":
        masks = one.output(rows, "mask")
        blank = [np.full((*np.squeeze(x).shape[:2], 3), 48, np.uint8) for x in masks.samples]
        outputs = [Output(blank, "HWC", "image"), masks]
    else:
        outputs = [one.output(rows, role)]
    if role == "image":
        node = one.data._node
        later = [x for x, y in every if y == "image" and node in ancestors([x.data._node])[:-1]]
        for kind in ("mask", "boxes"):
            if found := _companion(one, [x for x, y in every if y == kind], later):
                outputs.append(found.output(rows, kind))
        if outputs[-1].role == "boxes":
            counts = list(map(len, outputs[-1].samples))
            labels = [x for x, _ in every if _are_labels(x, rows, counts)]
            outputs += [x.output(rows, "label") for x in labels[-1:]]
    sheet = Sheet(outputs, _SIZE, classes, None)
    for place, row in enumerate(rows):
        if (pictures := sheet.cell(place)) and (cell := cells[row]):
            cell["picture"] = as_url(np.rint(np.hstack(pictures).clip(0, 1) * 255).astype(np.uint8))


def as_url(pixels: Array) -> str:
    return "data:image/png;base64," + base64.b64encode(encode_png(pixels)).decode()


def pictures_of(batch: Any) -> list[str]:
    """A model's input, with its normalisation undone. None if that is no batch of images."""
    is_images = isinstance(batch, np.ndarray) and batch.ndim == 4 and batch.dtype.kind in "fiu"
    if not is_images or not batch.size or not {1, 3} & {batch.shape[1], batch.shape[3]}:
        return []
    sheet = Sheet([Output(list(batch[:16]), role="image")], _SIZE + 56, (), None)
    cells = map(sheet.cell, range(len(batch[:16])))
    return [as_url(np.rint(x[0] * 255).astype(np.uint8)) for x in cells]


def _are_labels(taken: Taken, rows: list[int], counts: list[int]) -> bool:
    found = [taken.samples.get(x) for x in rows]
    return all(
        x is not None and x.dtype.kind == "i" and x.ndim == 1 and len(x) == count
        for x, count in zip(found, counts, strict=True)
    )
