"""Resizing, alone or with a crop. Each operator is one pass of a filter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, Ints, PerSample
from headrace._operators.context import Context
from headrace._operators.layouts import image_layout, spatial_axes
from headrace._operators.schema import OPERATORS, operator
from headrace._operators.sizing import Sizing, Span, mirrored, require_near
from headrace._operators.windows import Crop, RandomCrop
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import AxisMap
from headrace._tape.xp import Column

_MIRROR_BITS = {"W": 1, "H": 2, "D": 4}


@dataclass(frozen=True)
class Filtering:
    """`interp_type` is the filter. `min_filter` replaces it on axes that shrink, and `mag_filter`
    on the others. With `antialias`, a filter other than INTERP_NN widens as the image shrinks, so
    that every source pixel counts. Beyond the image's edge, its border repeats.

    The result has the input's type, or `dtype`. Integers are rounded and saturated, and values
    are never rescaled. Input with no layout is taken as HW, HWC, FHWC or FDHWC.

    `minibatch_size` and `temp_buffer_hint` tune DALI's GPU kernels. They are hints that change
    nothing here.
    """

    interp_type: PerSample[DALIInterpType] = DALIInterpType.INTERP_LINEAR
    min_filter: PerSample[DALIInterpType] | None = None
    mag_filter: PerSample[DALIInterpType] | None = None
    antialias: bool = True
    dtype: DType | None = None
    minibatch_size: int = 32
    temp_buffer_hint: int = 0

    def resample(self, images: Batch, layout: str, first: int, spans: Sequence[Span]) -> Batch:
        """Filter the axes from `first` on, one for each span."""
        maps = [AxisMap(*span, self.filter_for(span)) for span in spans]
        result = primitives.resample(
            images, first, maps, antialias=self.antialias, dtype=self.dtype
        )
        result.layout = layout
        return result

    def filter_for(self, span: Span) -> Column:
        shrinking = self.interp_type if self.min_filter is None else self.min_filter
        growing = self.interp_type if self.mag_filter is None else self.mag_filter
        if shrinking is growing:
            return growing
        return xp.where(span.size < abs(span.end - span.begin), shrinking, growing)


def _spatial(images: Batch) -> tuple[str, str, int]:
    """The layout, its spatial axes, and the index of the first of them."""
    layout = image_layout(images)
    axes = spatial_axes(layout)
    return layout, axes, layout.index(axes)


@operator(
    "resize",
    outputs=lambda constants, inputs: 2 if constants.get("save_attrs") else 1,
    ignored=("image_type",),
)
def resize(
    ctx: Context,
    images: Batch,
    /,
    *,
    sizing: Sizing,
    filtering: Filtering,
    save_attrs: bool = False,
) -> Batch | tuple[Batch, Batch]:
    """Resize images, the frames of videos, or volumes.

    With `save_attrs`, a second output holds each input's (height, width), or (depth, height,
    width), as int32.
    """
    layout, axes, first = _spatial(images)
    extents = images.shape[first : first + len(axes)]
    result = filtering.resample(images, layout, first, sizing.spans(ctx, extents, axes))
    return (result, ctx.stack(extents, np.dtype(np.int32))) if save_attrs else result


@operator("random_resized_crop")
def random_resized_crop(
    ctx: Context, images: Batch, /, *, size: Ints, crop: RandomCrop, filtering: Filtering
) -> Batch:
    """Resize a random window of each image to `size`: (height, width), or one number for both.

    All frames of a video share one window. The filter sees the pixels just outside the window, so
    the border differs slightly from that of a crop followed by a resize.
    """
    layout, axes, first = _spatial(images)
    if axes != "HW":
        raise ArgumentError(f'the input is a volume ("{layout}"). Use fn.crop and fn.resize.')
    sizes = checks.spread("size", size, 2, "height and width")
    for length in sizes:
        checks.require(ctx, "size", length, length > 0, "1 or more")
        checks.require_extent(ctx, "size", length)
    window = crop.window(ctx, images.shape, layout)
    spans = []
    for axis, length in enumerate(sizes, first):
        start, extent = window[axis]
        length = xp.where(xp.is_empty(images.shape[axis]), 0, length)
        spans.append(Span(start, start + extent, length))
    return filtering.resample(images, layout, first, spans)


@operator("resize_crop_mirror")
def resize_crop_mirror(
    ctx: Context,
    images: Batch,
    /,
    *,
    mirror: PerSample[int] = 0,
    sizing: Sizing,
    crop: Crop,
    filtering: Filtering,
) -> Batch:
    """Resize, crop the result and mirror it, computing only the pixels that are kept.

    `mirror` is a sum of 1 (left to right), 2 (top to bottom) and 4 (front to back). Where the
    window is larger than the resized image, the border repeats. A video keeps all its frames.
    """
    layout, axes, first = _spatial(images)
    extents = images.shape[first : first + len(axes)]
    spans = sizing.spans(ctx, extents, axes)
    window = crop.window(ctx, [span.size for span in spans], axes)
    for index, (span, extent) in enumerate(zip(spans, extents, strict=True)):
        if index in window:
            span = _part(span, *window[index], xp.is_empty(extent))
            require_near(ctx, span.begin, span.end, extent, "Resize to more, or crop less.")
        spans[index] = mirrored(span, (mirror & _MIRROR_BITS[axes[index]]) != 0)
    return filtering.resample(images, layout, first, spans)


def _part(span: Span, start: Column, count: Column, empty: Column) -> Span:
    """The span that gives only `count` of the outputs of `span`, from `start`."""
    step = xp.float64(xp.float32(span.end) - xp.float32(span.begin)) / xp.where(empty, 1, span.size)
    begin, end = span.begin + start * step, span.begin + (start + count) * step
    return Span(xp.float32(begin), xp.float32(end), xp.where(empty, 0, count))


@dataclass(frozen=True)
class _FastFiltering(Filtering):
    antialias: bool = False


@operator("fast_resize_crop_mirror")
def fast_resize_crop_mirror(
    ctx: Context,
    images: Batch,
    /,
    *,
    mirror: PerSample[int] = 0,
    sizing: Sizing,
    crop: Crop,
    filtering: _FastFiltering,
) -> Batch:
    """An old name of `resize_crop_mirror`, with `antialias` off by default."""
    return resize_crop_mirror(
        ctx, images, mirror=mirror, sizing=sizing, crop=crop, filtering=filtering
    )


OPERATORS["fast_resize_crop_mirror"].replaced_by = "resize_crop_mirror"
