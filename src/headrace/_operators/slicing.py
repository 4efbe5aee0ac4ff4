"""Windows given by their corners, in pixels or as shares of the sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from headrace._errors import ArgumentError
from headrace._operators import axes as axis_list
from headrace._operators import checks
from headrace._operators.arguments import Floats, Ints, PerSample, columns_of
from headrace._operators.context import Context
from headrace._operators.windows import Shape, Window
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.xp import Column


class _Coordinates(NamedTuple):
    """One argument's values, a column for each sliced axis."""

    name: str
    values: tuple[Column, ...]
    relative: bool


@dataclass(frozen=True)
class Slice:
    """The window begins at `start` (pixels) or `rel_start` (a share of the axis), by default 0. It
    stops before `end` or `rel_end`, or after `shape` or `rel_shape`, by default at the far edge.
    Both ends are rounded to the nearest pixel.

    Two more inputs, the anchor and the shape, may take the place of those arguments. Integers are
    pixels. Floats are shares, unless `normalized_anchor` or `normalized_shape` is False.

    Coordinates run along `axis_names`, or along the indices in `axes`, where negative ones count
    from the back. The default is "WH": x comes before y.
    """

    start: PerSample[Ints] | None = None
    rel_start: PerSample[Floats] | None = None
    end: PerSample[Ints] | None = None
    rel_end: PerSample[Floats] | None = None
    shape: PerSample[Ints] | None = None
    rel_shape: PerSample[Floats] | None = None
    axes: PerSample[Ints] | None = None
    axis_names: str | None = None
    normalized_anchor: bool = True
    normalized_shape: bool = True

    def window(
        self, ctx: Context, shape: Shape, layout: str, anchor: Batch | None, extent: Batch | None
    ) -> Window:
        """The window, which may reach outside. `anchor` and `extent` are the extra inputs."""
        names = "WH" if self.axes is None and self.axis_names is None else self.axis_names
        axes = axis_list.for_each_sample(ctx, self.axes, names, len(shape), layout)
        start, stop = (
            given and given._replace(values=_for_axes(given, len(axes)))
            for given in self._coordinates(ctx, anchor, extent)
        )
        window: Window = {}
        for index, axis in enumerate(axes):
            candidates = axis_list.candidates(axis, len(shape))
            length: Column = 0
            for candidate in candidates:
                length = xp.where(axis == candidate, shape[candidate], length)
            first, count = _span(ctx, start, stop, index, length)
            for candidate in candidates:
                so_far = window.get(candidate, (0, shape[candidate]))
                window[candidate] = (
                    xp.where(axis == candidate, first, so_far[0]),
                    xp.where(axis == candidate, count, so_far[1]),
                )
        return window

    def _coordinates(
        self, ctx: Context, anchor: Batch | None, extent: Batch | None
    ) -> tuple[_Coordinates | None, _Coordinates | None]:
        starts = {"start": self.start, "rel_start": self.rel_start}
        stops = {name: getattr(self, name) for name in ("end", "rel_end", "shape", "rel_shape")}
        checks.at_most_one(**starts)
        checks.at_most_one(**stops)
        named = any(values is not None for values in (starts | stops).values())
        if named and anchor is None:
            return _named(starts), _named(stops)
        if named or anchor is None or extent is None:
            raise ArgumentError(
                "give the window in one way: by arguments such as `start` and `shape`, or by two "
                "more inputs, the anchor and the shape."
            )
        return (
            _from_input(ctx, "anchor", anchor, self.normalized_anchor),
            _from_input(ctx, "shape", extent, self.normalized_shape),
        )


def window_along(
    ctx: Context,
    starts: dict[str, tuple[Column, ...] | None],
    stops: dict[str, tuple[Column, ...] | None],
    axes: Sequence[int],
    shape: Shape,
) -> Window:
    """From arguments like those of `Slice`, whose names may have a word after any "rel_"."""
    start, stop = (
        given and given._replace(values=_for_axes(given, len(axes)))
        for given in (_named(starts), _named(stops))
    )
    return {axis: _span(ctx, start, stop, index, shape[axis]) for index, axis in enumerate(axes)}


def _named(arguments: dict[str, tuple[Column, ...] | None]) -> _Coordinates | None:
    for name, values in arguments.items():
        if values:
            relative = name.startswith("rel_")
            if relative:
                values = tuple(map(xp.float32, values))
            return _Coordinates(name, values, relative)
    return None


def _from_input(ctx: Context, name: str, batch: Batch, normalized: bool) -> _Coordinates:
    values = tuple(xp.float64(column) for column in columns_of(ctx, name, batch))
    return _Coordinates(name, values, normalized and batch.dtype.kind == "f")


def _for_axes(given: _Coordinates, count: int) -> tuple[Column, ...]:
    return checks.spread(given.name, given.values, count, f"the {count} sliced axes")


def _pixels(ctx: Context, given: _Coordinates, index: int, length: Column) -> Column:
    value = given.values[index]
    checks.require_extent(ctx, given.name, value)
    if not given.relative:
        return xp.float64(value)
    # Named shares are scaled in float32 and inputs in float64, which decides DALI's rounding.
    return xp.float64(value * (xp.float32(length) if given.name.startswith("rel_") else length))


def _span(
    ctx: Context, start: _Coordinates | None, stop: _Coordinates | None, index: int, length: Column
) -> tuple[Column, Column]:
    """The first pixel and the number of pixels, along one axis."""
    begin = _pixels(ctx, start, index, length) if start else 0.0
    end = _pixels(ctx, stop, index, length) if stop else length
    if stop and stop.name.endswith("shape"):
        checks.require(ctx, stop.name, stop.values[index], stop.values[index] >= 0, "0 or more")
        if start and start.relative and stop.relative:
            # One product, so that shares which add up to 1 end on the edge.
            end = (xp.float64(start.values[index]) + xp.float64(stop.values[index])) * length
        else:
            end = begin + end
    hint = "" if stop and "roi" in stop.name else ": by default x comes before y"
    ctx.reject(
        end < begin,
        lambda row: (
            f"the window ends at {xp.at(end, row):g}, before its start at {xp.at(begin, row):g}. "
            f"Check the order of the coordinates{hint}."
        ),
    )
    first = xp.round_to_int(begin)
    return first, xp.round_to_int(end) - first
