"""Which parts of an input a score depends on, found by hiding each. That takes no gradients."""

from __future__ import annotations

import dataclasses
import io
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._files import FilePath, replacing, write_whole
from headrace.model._core import progress
from headrace.model._core.errors import need_count, no_such
from headrace.model._core.reports import NOT_DATA, Report
from headrace.model._core.tensors import Array
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._inspecting import classes
from headrace.model._running import images
from headrace.model._running.inputs import Feed, InputsRef, as_inputs, first_feed
from headrace.model._running.runtime import Runtime, Session

_HEAT = np.array([[0, 0, 64], [128, 0, 128], [255, 64, 0], [255, 255, 128]])


@dataclasses.dataclass(frozen=True)
class Saliency(Report):
    """`map` is how far the score falls where the input is hidden.

    It has an image's height and width, or else the length of the input's last axis.
    """

    input: str
    output: str
    target: int
    score: float
    peak: tuple[int, ...]
    map: Array = dataclasses.field(metadata=NOT_DATA)
    _picture: Array | None = dataclasses.field(metadata=NOT_DATA, repr=False)

    def overlay(self) -> Array:
        """The map in colour over the input, as RGB bytes."""
        if self._picture is None:
            raise ArgumentError(f"The input {self.input!r} is no image. Save the map as .npy.")
        gain = np.clip(np.nan_to_num(self.map), 0, None)
        gain = gain / (gain.max() or 1)
        heat = np.stack([np.interp(gain, np.linspace(0, 1, 4), x) for x in _HEAT.T], -1)
        return np.rint((self._picture + heat) / 2).astype(np.uint8)  # type: ignore[no-any-return]

    def save(self, path: FilePath) -> None:
        """The overlay as `.png`, or the map as `.npy`."""
        if suffix_of(path) == ".npy":
            with replacing(path) as file:
                np.save(file, self.map)
            return
        images.pillow().fromarray(self.overlay()).save(data := io.BytesIO(), "PNG")
        write_whole(path, data.getvalue())


def suffix_of(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".npy"):
        raise ArgumentError(f"A saliency map is saved as .png or .npy, not as {os.fspath(path)!r}.")
    return suffix


def saliency(
    model: ModelRef,
    inputs: InputsRef = None,
    *,
    target: int | None = None,
    input: str | None = None,
    output: str | None = None,
    steps: int = 12,
    runtime: Runtime | None = None,
) -> Saliency:
    """For the first sample, and its element `target` of `output`: by default, the top class.

    Overlapping windows, `steps` along each axis, are hidden in turn under the input's mean.
    """
    need_count("steps", steps)
    document = as_model(model)._document
    feed = first_feed(document, inputs)
    arrays = {
        x: y
        for x, y in feed.items()
        if isinstance(y, np.ndarray) and y.ndim and y.size and y.dtype.kind not in "OSU"
    }
    pictures = [x for x, y in arrays.items() if y.ndim == 4 and images.layout_of(y.shape)]
    name = next(iter(pictures or arrays), "") if input is None else input
    if name not in arrays:
        raise no_such("input of numbers", name, arrays)
    value = arrays[name]
    layout = images.layout_of(value.shape)
    if layout and not layout.batched and min(x for x in layout.size if isinstance(x, int)) < 8:
        layout = None
    session = Session(document, runtime or Runtime(), optimise=True)
    ends = session.run(feed)
    if output is None:
        output = next(
            (x for x, y in ends.items() if classes.scores(y) is not None), next(iter(ends))
        )
    if output not in ends:
        raise no_such("output", output, ends)
    base = _first_sample(output, ends[output])
    index = int(base.argmax()) if target is None else target
    need_count("target", index, 0)
    if index >= base.size:
        raise ArgumentError(
            f"The output {output!r} has {base.size} elements a sample, so no {index}."
        )

    def view(array: Array) -> Array:
        """The first sample, with the axes to hide along last."""
        sample = array[0] if (layout.batched if layout else array.ndim > 1) else array
        return np.moveaxis(sample, -1, 0) if layout and not layout.channels_first else sample

    axes = (-2, -1) if layout else (-1,)
    size = view(value).shape[axes[0] :]
    is_token = not layout and value.dtype.kind in "iub"
    fill = 0 if is_token else view(value).astype(float).mean(axes, keepdims=True)
    falls, counts = np.zeros((2, *size))

    def work(run: Callable[[Feed], Feed]) -> None:
        windows = list(itertools.product(*(_windows(x, steps) for x in size)))
        for done, window in enumerate(windows):
            progress.tell("Hiding one part of the input after another", done / len(windows))
            hidden = value.copy()
            place: Any = (..., *window)
            view(hidden)[place] = fill
            falls[window] += (
                base[index] - _first_sample(output, run(feed | {name: hidden})[output])[index]
            )
            counts[window] += 1

    session.guarded(work)
    result = (falls / counts).astype(np.float32)
    top = np.argwhere(np.nan_to_num(result) == np.nan_to_num(result).max())
    peak = tuple(top[np.abs(top - top.mean(0)).sum(1).argmin()].tolist())
    picture = _picture(view(value), as_inputs(inputs).bgr) if layout else None
    return Saliency(name, output, index, float(base[index]), peak, result, picture)


def _first_sample(name: str, value: Any) -> Array:
    rows = classes.scores(value)
    rows = value if rows is None else rows
    if not isinstance(rows, np.ndarray) or rows.dtype.kind in "OSUc" or not rows.size:
        raise ArgumentError(f"The output {name!r} holds no scores. Choose another.")
    return np.ravel(rows[0] if rows.ndim > 1 else rows).astype(float)


def _windows(size: int, steps: int) -> list[slice]:
    if size <= steps:
        return [slice(i, i + 1) for i in range(size)]
    edges = np.linspace(0, size, steps + 2).round().astype(int).tolist()
    return [slice(a, b) for a, b in zip(edges, edges[2:], strict=False)]


def _picture(planes: Array, bgr: bool) -> Array:
    """Each channel is stretched, as its normalisation is not known."""
    x: Array = np.nan_to_num(planes[:3].astype(float), posinf=0, neginf=0)
    if planes.dtype != np.uint8:
        x -= x.min((1, 2), keepdims=True)
        x *= 255 / np.maximum(x.max((1, 2), keepdims=True), 1e-30)
    return np.moveaxis(x[::-1] if bgr else x, 0, -1)
