"""Statistics of a tensor and its channels, gathered over batches in little memory."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from headrace.model._core.reports import Report
from headrace.model._core.tensors import Array
from headrace.model._running.differences import BLOCK, leaves


@dataclasses.dataclass(frozen=True)
class Channels(Report):
    """The figures of `Statistics`, each an array with one entry for every channel along `axis`."""

    axis: int
    mean: Array
    min: Array
    max: Array
    std: Array
    sparsity: Array
    nans: Array
    infinities: Array


@dataclasses.dataclass(frozen=True)
class Statistics(Report):
    """The first four figures are of the finite elements, or of complex ones' magnitudes.

    They are NaN where there are none. `sparsity` is the share of zeros. `type` is the first one
    seen, and `count` covers all batches and iterations.
    """

    name: str
    node: str | None
    graph: str
    type: str
    count: int
    mean: float
    min: float
    max: float
    std: float
    sparsity: float
    nans: int
    infinities: int
    channels: Channels | None
    files: list[str]


class Moments:
    """One column for each channel."""

    def __init__(self, channels: int) -> None:
        self.count, self.finite, self.zeros, self.nans = np.zeros((4, channels), np.int64)
        self.mean, self.squares = np.zeros((2, channels))  # squares are about the mean
        self.low, self.high = np.full(channels, np.inf), np.full(channels, -np.inf)

    def add(self, block: Array, at: slice) -> None:
        """`block` has the shape (before, the channels `at`, after)."""
        x = (np.abs(block.astype(complex)) if block.dtype.kind == "c" else block).astype(np.float64)
        axes, finite = (0, 2), np.isfinite(x)
        size, where = x.shape[0] * x.shape[2], True if finite.all() else finite
        count = np.full(x.shape[1], size) if where is True else finite.sum(axes)
        self.count[at] += size
        self.zeros[at] += (x == 0).sum(axes)
        self.nans[at] += 0 if where is True else np.isnan(x).sum(axes)
        self.low[at] = np.minimum(self.low[at], x.min(axes, initial=np.inf, where=where))
        self.high[at] = np.maximum(self.high[at], x.max(axes, initial=-np.inf, where=where))
        mean = x.sum(axes, where=where) / np.maximum(count, 1)
        x -= mean[:, None]
        step, share = mean - self.mean[at], count / np.maximum(count + self.finite[at], 1)
        self.squares[at] += np.square(x, out=x).sum(axes, where=where)
        self.squares[at] += np.where(self.finite[at], step**2 * self.finite[at] * share, 0)
        self.mean[at] += step * share
        self.finite[at] += count

    def merged(self) -> Moments:
        one = Moments(1)
        for name in ("count", "finite", "zeros", "nans"):
            getattr(one, name)[0] = getattr(self, name).sum()
        one.low[0], one.high[0] = self.low.min(initial=np.inf), self.high.max(initial=-np.inf)
        one.mean[0] = (self.mean * (self.finite / max(one.finite[0], 1))).sum()
        one.squares[0] = (self.squares + (self.mean - one.mean) ** 2 * self.finite).sum()
        return one

    def figures(self) -> list[Array]:
        std = np.sqrt(self.squares / np.maximum(self.finite, 1))
        known = (np.where(self.finite, x, np.nan) for x in (self.mean, self.low, self.high, std))
        infinities = self.count - self.finite - self.nans
        return [*known, self.zeros / np.maximum(self.count, 1), self.nans, infinities]


class Gatherer:
    """Channels are given up if their number changes."""

    def __init__(self, axis: int | None) -> None:
        self._axis, self._strings = axis, 0
        self._moments: Moments | None = None

    @np.errstate(all="ignore")
    def add(self, value: Any) -> None:
        for array in leaves(value):
            if array.dtype.kind in "OSU":
                self._strings += array.size
                continue
            axis, moments = self._axis, self._moments
            if axis is not None:
                fits = axis < array.ndim and (
                    not moments or array.shape[axis] == len(moments.count)
                )
                if not fits:
                    axis = self._axis = None
                    moments = moments and moments.merged()
            channels = 1 if axis is None else array.shape[axis]
            self._moments = moments = moments or Moments(channels)
            if array.size:
                cube = array.reshape(math.prod(array.shape[: axis or 0]), channels, -1)
                _add_in_blocks(moments, cube)

    @np.errstate(all="ignore")
    def result(
        self, name: str, node: str | None, graph: str, type_: str, files: list[str]
    ) -> Statistics:
        moments, channels = self._moments or Moments(1), None
        if self._axis is not None and self._moments:
            channels = Channels(self._axis, *moments.figures())
        whole = moments.merged()
        mean, low, high, std, sparsity, nans, infinities = (x.item() for x in whole.figures())
        count = whole.count.item() + self._strings
        return Statistics(
            name,
            node,
            graph,
            type_,
            count,
            mean,
            low,
            high,
            std,
            sparsity,
            nans,
            infinities,
            channels,
            files,
        )


def _add_in_blocks(moments: Moments, cube: Array) -> None:
    before, channels, after = cube.shape
    width = min(after, BLOCK)
    group = min(channels, BLOCK // width)
    rows = BLOCK // (width * group)
    for i in range(0, before, rows):
        for j in range(0, channels, group):
            for k in range(0, after, width):
                at = slice(j, j + group)
                moments.add(cube[i : i + rows, at, k : k + width], at)
