"""The primitives, and the functions with which operators record them.

Only these are written for each back end. Callers have checked the parameters. Those here fuse into
one pass over a sample; those in this package's modules are steps of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from headrace._enums import DALIImageType
from headrace._tape.batch import Batch, Primitive
from headrace._tape.xp import Column


class ImageHeaders(NamedTuple):
    """What a batch of encoded images says about itself."""

    height: Column  # as stored, before any rotation
    width: Column
    channels: Column  # that ANY_DATA gives
    orientation: Column  # EXIF, 1 to 8; from 5 on, height and width trade places
    library: Mapping[int, Any]  # row to codec header, for files that are not our decoder's


@dataclass(slots=True)
class Decode(Primitive):
    """Encoded bytes to whole uint8 HWC images. Fusion finds the part that is needed."""

    headers: ImageHeaders
    colour: DALIImageType
    orientation: Column  # to apply


class Axis(NamedTuple):
    """One axis of a view: `extent` elements of input axis `source`, from `start`, then mirrored."""

    source: int
    start: Column
    extent: Column
    flip: Column = False


@dataclass(slots=True)
class View(Primitive):
    """Crop, flip and transpose. The window lies inside the input."""

    axes: tuple[Axis, ...]

    @property
    def structure(self) -> object:
        return tuple(axis.source for axis in self.axes)


class AxisMap(NamedTuple):
    """Maps [begin, end) of an axis, in pixels with centres at +0.5, onto `size` outputs.

    The window may be fractional and reach outside; `end < begin` mirrors it.
    """

    begin: Column
    end: Column
    size: Column
    filter: Column  # DALIInterpType


@dataclass(slots=True)
class Resample(Primitive):
    """A separable filter over up to three consecutive axes, rounded and saturated to the type."""

    first_axis: int
    maps: tuple[AxisMap, ...]
    antialias: bool
    edge: Literal["clamp", "renormalise"]  # DALI's rule, or Pillow's

    @property
    def structure(self) -> object:
        return self.first_axis, len(self.maps)


@dataclass(slots=True)
class Convert(Primitive):
    """`(x - mean) * scale + shift` in float32, then a cast that rounds and saturates.

    `mean` and `scale` are equal in length: 0 for the cast alone, 1, or the extent of `axis`.
    """

    axis: int
    mean: tuple[Column, ...]
    scale: tuple[Column, ...]
    shift: float

    @property
    def structure(self) -> object:
        return self.axis if len(self.mean) > 1 else None


@dataclass(slots=True)
class Pad(Primitive):
    """The input, placed `before` elements into each axis of a larger output.

    `fill` has one value, or one for each index of the output's `axis`.
    """

    before: tuple[Column, ...]
    axis: int
    fill: tuple[Column, ...]


def decode(
    encoded: Batch,
    headers: ImageHeaders,
    colour: DALIImageType,
    orientation: Column,
    shape: tuple[Column, Column, Column],
) -> Batch:
    """`shape` is that of the result: turned by `orientation`, with `colour`'s channels."""
    return encoded.then(Decode(headers, colour, orientation), shape=shape, layout="HWC")


def view(
    x: Batch,
    *,
    window: Mapping[int, tuple[Column, Column]] | None = None,
    flip: Mapping[int, Column] | None = None,
    order: Sequence[int] | None = None,
    layout: str | None = None,
) -> Batch:
    """Crop to `window` (axis to start and extent), mirror where `flip` is true, then transpose.

    Both mappings are keyed by the input's axes. The layout follows `order` unless it is given.
    """
    window, flip = window or {}, flip or {}
    order = range(x.ndim) if order is None else order
    axes = tuple(
        Axis(axis, *window.get(axis, (0, x.shape[axis])), flip.get(axis, False)) for axis in order
    )
    if layout is None:
        layout = x.layout and "".join(x.layout[axis] for axis in order)
    return x.then(View(axes), shape=tuple(axis.extent for axis in axes), layout=layout)


def resample(
    x: Batch,
    first_axis: int,
    maps: Sequence[AxisMap],
    *,
    antialias: bool = True,
    edge: Literal["clamp", "renormalise"] = "clamp",
    dtype: np.dtype[Any] | None = None,
) -> Batch:
    """A sample with an empty input axis must have an empty output too."""
    shape = list(x.shape)
    shape[first_axis : first_axis + len(maps)] = [axis.size for axis in maps]
    op = Resample(first_axis, tuple(maps), antialias, edge)
    return x.then(op, dtype=dtype, shape=tuple(shape))


def cast(x: Batch, dtype: np.dtype[Any]) -> Batch:
    return x if dtype == x.dtype else x.then(Convert(0, (), (), 0.0), dtype=dtype)


def normalise(
    x: Batch,
    axis: int,
    mean: Sequence[Column],
    scale: Sequence[Column],
    shift: float,
    dtype: np.dtype[Any],
) -> Batch:
    return x.then(Convert(axis, tuple(mean), tuple(scale), shift), dtype=dtype)


def pad(
    x: Batch,
    placement: Mapping[int, tuple[Column, Column]],
    fill: Sequence[Column] = (0.0,),
    fill_axis: int = 0,
) -> Batch:
    """`placement` maps an axis to the elements before the input, and the output's extent."""
    placed = [placement.get(axis, (0, extent)) for axis, extent in enumerate(x.shape)]
    op = Pad(tuple(before for before, _ in placed), fill_axis, tuple(fill))
    return x.then(op, shape=tuple(extent for _, extent in placed))
