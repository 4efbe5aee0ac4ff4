"""Folds a chain's parameters, for one batch, into those of a single pass."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import Axis, Convert, Pad, Resample, View
from headrace._tape.xp import Column


def _is_zero(column: Column) -> bool:
    return type(column) in (int, bool) and not column


def narrow(axis: Axis, start: Column, extent: Column, flip: Column = False) -> Axis:
    """A window on an axis that is itself a window."""
    if not _is_zero(axis.flip):
        if extent is not axis.extent:
            start = xp.where(axis.flip, axis.extent - start - extent, start)
        flip = axis.flip if _is_zero(flip) else (axis.flip != 0) != (flip != 0)
    if not _is_zero(axis.start):
        start = axis.start if _is_zero(start) else axis.start + start
    return Axis(axis.source, start, extent, flip)


def _whole(shape: Sequence[Column]) -> list[Axis]:
    return [Axis(index, 0, extent) for index, extent in enumerate(shape)]


def _compose(view: Sequence[Axis], then: Sequence[Axis]) -> list[Axis]:
    return [narrow(view[axis.source], axis.start, axis.extent, axis.flip) for axis in then]


class Pass:
    """Reads `in_view` of its source, and writes `out_view` of its result.

    Both views list the same axes in the same order; between them come `resample` and `convert`.
    """

    def __init__(self, source: Batch, links: Sequence[Batch]) -> None:
        self.resample: Resample | None = None
        self.convert: Convert | None = None
        self.pad: Pad | None = None
        self.in_view = view = _whole(source.shape)
        for batch in links:
            op = batch.op
            if isinstance(op, View):
                view = _compose(view, op.axes)
            elif isinstance(op, Resample):
                self.resample, self.resampled_type = op, batch.dtype
                self.in_view, view = view, _whole(batch.shape)
            elif isinstance(op, Convert):
                self.convert = op
            elif isinstance(op, Pad):
                self.pad = op

        before = self.pad.before if self.pad else [0] * len(view)
        self.out_view = [Axis(place, before[place], axis.extent) for place, axis in enumerate(view)]
        self.convert_axis = self.convert.axis if self.convert else 0
        if self.resample:
            self._store_through(self.resample, view)
        else:
            self.in_view = view

    def _store_through(self, resample: Resample, view: Sequence[Axis]) -> None:
        """Share out the view that follows the resample between the two sides of it."""
        spatial = range(resample.first_axis, resample.first_axis + len(resample.maps))
        # For each resampled axis: the source's extent, the first pixel read, the first output kept.
        self.source_size = [self.in_view[index].extent for index in spatial]
        self.source_first: list[Column] = [0] * len(spatial)
        self.first: list[Column] = [0] * len(spatial)
        stored = list(self.out_view)
        for place, axis in zip(stored, view, strict=True):
            if axis.source in spatial:
                self.first[axis.source - spatial.start] = axis.start
                place = Axis(place.source, place.start, place.extent, axis.flip)
            else:
                read = self.in_view[axis.source]
                self.in_view[axis.source] = narrow(read, axis.start, axis.extent, axis.flip)
            self.out_view[axis.source] = place
        self.convert_axis = view[self.convert_axis].source

    def read_only(self, index: int, start: Column, extent: Column) -> None:
        """Give the resample's map `index` just its footprint."""
        assert self.resample
        axis = self.resample.first_axis + index
        self.in_view[axis] = narrow(self.in_view[axis], start, extent)
        self.source_first[index] = start


def shrink_source(readers: Sequence[Pass], source_axis: int) -> tuple[Column, Column]:
    """Return the start and extent that `readers` need of an axis, and count them from its start."""
    places = [
        (reader.in_view, index)
        for reader in readers
        for index, axis in enumerate(reader.in_view)
        if axis.source == source_axis
    ]
    axes = [view[index] for view, index in places]
    if len(axes) == 1:
        start, extent = axes[0].start, axes[0].extent
    else:
        start = reduce(xp.minimum, [axis.start for axis in axes])
        extent = reduce(xp.maximum, [axis.start + axis.extent for axis in axes]) - start
    for (view, index), axis in zip(places, axes, strict=True):
        offset = 0 if axis.start is start else axis.start - start
        view[index] = Axis(source_axis, offset, axis.extent, axis.flip)
    return start, extent
