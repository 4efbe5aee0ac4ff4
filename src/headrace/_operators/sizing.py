"""How large a resized image is, and which part of its source it shows.

The steps keep DALI's mix of float32 and float64, which decides sizes that end in a half.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import Floats, PerSample
from headrace._operators.context import Context
from headrace._operators.layouts import AXIS_NAMES
from headrace._operators.windows import Shape
from headrace._tape import xp
from headrace._tape.xp import Column

# A filter's work grows with its source window, even where that only repeats the border.
_MAX_OVERHANG = 1 << 16
# A narrower source window is widened by this many pixels, so that it has a scale.
_MIN_WINDOW = 1e-3
# Rounding a size up to 1 widens its source window by this factor at most.
_MAX_WIDENING = 10.0


class Span(NamedTuple):
    """Source pixels [begin, end) of one axis become `size` outputs, mirrored if end < begin."""

    begin: Column
    end: Column
    size: Column


@dataclass(frozen=True)
class Fitting:
    """The arguments that lead from the sizes that were asked for to spans."""

    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None
    max_size: Floats | None = None
    subpixel_scale: bool = True
    roi_start: PerSample[Floats] | None = None
    roi_end: PerSample[Floats] | None = None
    roi_relative: bool = False

    def fit(
        self,
        ctx: Context,
        extents: Shape,
        asked: Sequence[Column],
        mode: str,
        each: str,
        whole: Callable[[Column], Column] = lambda size: size + 0.5,
        anchors: Sequence[Column] | None = None,
    ) -> list[Span]:
        """`asked` are signed float32 sizes, and `each` names their axes for a message.

        A size is rounded by dropping the fraction of `whole(size)`. The point of each source window
        that stays in place then is its anchor: 0 for the start, 1 for the end, by default 0.5.
        """
        empty = [xp.is_empty(extent) for extent in extents]
        sources = self._sources(ctx, extents, each)
        caps = checks.spread("max_size", self.max_size or (0.0,), len(extents), each)
        for cap in caps:
            checks.require(ctx, "max_size", cap, cap >= 0, "0 or more")

        sizes = [xp.where(gone, 0.0, abs(size)) for gone, size in zip(empty, asked, strict=True)]
        complete = all(xp.is_uniform(size) and size for size in sizes)
        if not complete or any(caps) or mode not in ("default", "stretch"):
            lengths = [_length(*source, self.roi_start is None) for source in sources]
            sizes = _fit(ctx, list(map(xp.float32, sizes)), lengths, mode, caps)

        spans = []
        for axis, (exact, gone) in enumerate(zip(sizes, empty, strict=True)):
            size = xp.where(gone, 0, xp.int64(xp.maximum(whole(xp.float64(exact)), 1.0)))
            span = mirrored(Span(*sources[axis], size), asked[axis] < 0)
            if self.subpixel_scale and not (xp.is_uniform(exact) and exact == size):
                factor = xp.minimum(size / xp.float64(exact), _MAX_WIDENING)
                span = _widen(span, xp.where(gone, 1.0, factor), anchors and anchors[axis])
            spans.append(span)
        return spans

    def _sources(self, ctx: Context, extents: Shape, each: str) -> list[tuple[Column, Column]]:
        """Where the source window begins and ends on each axis."""
        if self.roi_start is None and self.roi_end is None:
            return [(0.0, extent) for extent in extents]
        if self.roi_start is None or self.roi_end is None:
            raise ArgumentError("`roi_start` and `roi_end` go together. Pass both, or neither.")
        starts = checks.spread("roi_start", self.roi_start, len(extents), each)
        ends = checks.spread("roi_end", self.roi_end, len(extents), each)
        sources = []
        for begin, end, extent in zip(starts, ends, extents, strict=True):
            checks.require_extent(ctx, "roi_start", begin)
            checks.require_extent(ctx, "roi_end", end)
            begin, end = xp.float64(xp.float32(begin)), xp.float64(xp.float32(end))
            if self.roi_relative:
                begin, end = begin * extent, end * extent
            require_near(
                ctx, begin, end, extent, "Check `roi_start`, `roi_end` and `roi_relative`."
            )
            narrow = abs(end - begin) < _MIN_WINDOW
            margin = xp.where(narrow, xp.copysign(_MIN_WINDOW / 2, end - begin), 0.0)
            gone = xp.is_empty(extent)
            begin, end = xp.where(gone, 0.0, begin - margin), xp.where(gone, 0.0, end + margin)
            sources.append((xp.float32(begin), xp.float32(end)))
        return sources


@dataclass(frozen=True)
class Sizing(Fitting):
    """Give the output's size, in pixels, in one of four ways:

    - `size`: (height, width), or (depth, height, width) for a volume, or one number for all;
    - any of `resize_x`, `resize_y` and, for a volume, `resize_z`;
    - `resize_shorter`, which is `size` with `mode="not_smaller"`;
    - `resize_longer`, which is `size` with `mode="not_larger"`.

    A size of 0 counts as left out, and a negative one mirrors its axis. `mode` is one of:

    - "default": an axis that is left out is scaled by the geometric mean of the others' scales;
    - "stretch": it keeps its size;
    - "not_larger": all axes get one scale, the largest that exceeds no given size;
    - "not_smaller": all axes get one scale, the smallest that reaches every given size.

    `max_size` caps all axes, or each one; 0 is no cap. The last two modes keep the aspect ratio
    under it. Sizes are then rounded, to at least 1, but an empty axis stays empty. With
    `subpixel_scale`, the source window grows or shrinks about its centre to make up for the
    rounding, so that the scale is exactly the one asked for.

    `roi_start` and `roi_end`, in the order of `size`, select the source window: in pixels, or in
    shares of the image with `roi_relative`. It may be fractional, is mirrored where the end comes
    before the start, and may reach up to 65,536 pixels outside, where the border repeats.
    """

    size: PerSample[Floats] | None = None
    resize_x: PerSample[float] | None = None
    resize_y: PerSample[float] | None = None
    resize_z: PerSample[float] | None = None
    resize_shorter: PerSample[float] | None = None
    resize_longer: PerSample[float] | None = None

    def spans(self, ctx: Context, extents: Shape, axes: str) -> list[Span]:
        """One span for each of `axes` ("HW" or "DHW"), whose lengths are `extents`."""
        each = " and ".join(AXIS_NAMES[axis] for axis in axes)
        mode, asked = self._request(ctx, axes, each)
        return self.fit(ctx, extents, asked, mode, each)

    def _request(self, ctx: Context, axes: str, each: str) -> tuple[str, list[Column]]:
        """The mode, and a signed float32 size for each axis."""
        separate = {"resize_z": self.resize_z, "resize_y": self.resize_y, "resize_x": self.resize_x}
        sides = {"resize_shorter": self.resize_shorter, "resize_longer": self.resize_longer}
        first = next(({name: size} for name, size in separate.items() if size is not None), {})
        checks.at_most_one(size=self.size, **sides, **first)
        checks.at_most_one(mode=self.mode, **sides)
        mode: str = self.mode or "default"
        sizes: list[tuple[str, Column]]
        if self.size is not None:
            sizes = [("size", size) for size in checks.spread("size", self.size, len(axes), each)]
        elif self.resize_shorter is not None:
            mode, sizes = "not_smaller", [("resize_shorter", self.resize_shorter)] * len(axes)
        elif self.resize_longer is not None:
            mode, sizes = "not_larger", [("resize_longer", self.resize_longer)] * len(axes)
        elif first:
            sizes = [(name, 0.0 if size is None else size) for name, size in separate.items()]
            sizes = sizes[-len(axes) :]
        else:
            raise ArgumentError(
                "the output's size is missing. Pass `size`, `resize_shorter`, `resize_longer`, or "
                "`resize_x` and `resize_y`."
            )
        for name, size in sizes:
            checks.require_extent(ctx, name, size)
        return mode, [xp.float32(size) for _, size in sizes]


def mirrored(span: Span, mask: Column) -> Span:
    """`span`, run backwards for the samples in `mask`."""
    begin, end, size = span
    return Span(xp.where(mask, end, begin), xp.where(mask, begin, end), size)


def require_near(ctx: Context, begin: Column, end: Column, extent: Column, remedy: str) -> None:
    """Reject source windows that reach absurdly far outside the image."""
    overhang = xp.maximum(-xp.minimum(begin, end), xp.maximum(begin, end) - extent)
    ctx.reject(
        overhang > _MAX_OVERHANG,
        lambda row: (
            f"the source window from {xp.at(begin, row):g} to {xp.at(end, row):g} reaches more "
            f"than {_MAX_OVERHANG} pixels outside an axis of {xp.at(extent, row)}. {remedy}"
        ),
    )


def _length(begin: Column, end: Column, whole: bool) -> Column:
    if whole:
        return xp.float32(end)
    # Far from the origin, float32 cannot tell the ends of a narrow window apart.
    length = abs(end - begin)
    return xp.where((length == 0) & (end != 0), xp.float32(_MIN_WINDOW), length)


def _widen(span: Span, factor: Column, anchor: Column | None) -> Span:
    begin, end = xp.float64(span.begin), xp.float64(span.end)
    if anchor is None:
        fixed = (begin + end) * 0.5
        before = after = (end - fixed) * factor
    else:
        fixed = (1 - anchor) * begin + anchor * end
        before, after = (fixed - begin) * factor, (end - fixed) * factor
    return Span(xp.float32(fixed - before), xp.float32(fixed + after), span.size)


def _fit(
    ctx: Context, sizes: Sequence[Column], lengths: Sequence[Column], mode: str, caps: Floats
) -> list[Column]:
    """The exact size of each axis, given the `sizes` that were asked for and 0 for the others."""
    given = [size != 0 for size in sizes]
    scales = [size / length for size, length in zip(sizes, lengths, strict=True)]
    any_given = functools.reduce(xp.either, given)
    if mode in ("default", "stretch"):
        scale = _mean_scale(scales, given) if mode == "default" else 1.0
        keep = given
    else:
        scale = xp.where(any_given, _common_scale(scales, given, lengths, mode, caps), 1.0)
        keep = [xp.both(known, own == scale) for known, own in zip(given, scales, strict=True)]
        caps = (0.0,) * len(caps)

    fitted = []
    for kept, size, length, cap in zip(keep, sizes, lengths, caps, strict=True):
        size = xp.where(kept, size, xp.float32(length * scale))
        if cap:
            size = xp.where(any_given, xp.minimum(size, xp.float32(cap)), size)
        _require_small(ctx, size)
        fitted.append(size)
    return fitted


def _mean_scale(scales: Sequence[Column], given: Sequence[Column]) -> Column:
    """The geometric mean of the given scales, for the axes that have none."""
    product: Column = 1.0
    count: Column = 0
    for scale, known in zip(scales, given, strict=True):
        product = product * xp.where(known, xp.float64(scale), 1.0)
        count = count + xp.where(known, 1, 0)
    if len(scales) > 3:
        return product ** (1 / xp.maximum(count, 1))
    return xp.where(count == 2, xp.sqrt(product), product)  # three leave no axis to use it


def _common_scale(
    scales: Sequence[Column], given: Sequence[Column], lengths: Shape, mode: str, caps: Floats
) -> Column:
    pick, neutral = (xp.maximum, 0.0) if mode == "not_smaller" else (xp.minimum, float("inf"))
    candidates = [xp.where(known, own, neutral) for known, own in zip(given, scales, strict=True)]
    scale = functools.reduce(pick, candidates)
    for cap, length in zip(caps, lengths, strict=True):
        if cap:
            scale = xp.minimum(xp.float64(scale), xp.float64(xp.float32(cap)) / xp.float64(length))
    return scale


def _require_small(ctx: Context, size: Column) -> None:
    ctx.reject(
        size >= checks.MAX_EXTENT,
        lambda row: (
            f"keeping the aspect ratio makes one axis {xp.at(size, row):g} pixels long. "
            "Cap it with `max_size`."
        ),
    )
