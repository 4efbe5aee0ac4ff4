"""Resizing along any axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import axes as axis_list
from headrace._operators import checks
from headrace._operators.arguments import Floats, Ints, PerSample
from headrace._operators.context import Context
from headrace._operators.resize import Filtering
from headrace._operators.schema import operator
from headrace._operators.sizing import Fitting, Span
from headrace._operators.windows import Shape
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import AxisMap
from headrace._tape.xp import Column

_AXES_A_PASS = 3
_MOST_CHANNELS = 4  # of an unnamed last axis
_WHOLE: dict[str, Callable[[Column], Column]] = {
    "round": lambda size: size + 0.5,
    "truncate": lambda size: size,
    "ceil": xp.ceil,
}


@dataclass(frozen=True)
class TensorSizing(Fitting):
    """Give `sizes`, or `scales` to multiply the input's extents by. Like `alignment`, `max_size`,
    `roi_start` and `roi_end`, they have a value for each resized axis, or one for all. 0 leaves an
    axis to `mode`, and a negative value mirrors it. `mode`, `max_size` and the source window act as
    in `fn.resize`.

    `size_rounding` makes the sizes whole: "round" (halves up), "truncate" or "ceil". With
    `subpixel_scale`, the source window grows or shrinks to make up for that, about the point at
    `alignment`: 0 is the window's start, and 1 its end.
    """

    sizes: PerSample[Floats] | None = None
    scales: PerSample[Floats] | None = None
    size_rounding: Literal["round", "truncate", "ceil"] = "round"
    alignment: PerSample[Floats] = (0.5,)

    def spans(self, ctx: Context, extents: Shape) -> list[Span]:
        checks.at_most_one(sizes=self.sizes, scales=self.scales)
        mode, count = self.mode or "default", len(extents)
        each = f"the {count} resized axes"
        if self.sizes is not None:
            name, asked = "sizes", checks.spread("sizes", self.sizes, count, each)
        elif self.scales is None:
            raise ArgumentError("the output's size is missing. Pass `sizes` or `scales`.")
        elif mode not in ("default", "stretch"):
            raise ArgumentError(f'mode="{mode}" finds a scale for itself. Give it `sizes`.')
        else:
            scales = zip(checks.spread("scales", self.scales, count, each), extents, strict=True)
            name, asked = "scales", tuple(xp.float32(a) * xp.float32(b) for a, b in scales)
        for size in asked:
            small = abs(size) < checks.MAX_EXTENT
            checks.require(ctx, name, size, small, f"such that sizes are below {checks.MAX_EXTENT}")
        anchors = checks.spread("alignment", self.alignment, count, each)
        for anchor in anchors:
            inside = (anchor >= 0) & (anchor <= 1)
            checks.require(ctx, "alignment", anchor, inside, "between 0 and 1")
        return self.fit(
            ctx,
            extents,
            [xp.float32(size) for size in asked],
            mode,
            each,
            _WHOLE[self.size_rounding],
            [xp.float64(xp.float32(anchor)) for anchor in anchors],
        )

    def keeps(self, index: int) -> bool:
        """Whether the arguments alone show that the resized axis `index` stays as it is."""
        if not self.scales or self.roi_start is not None or self.max_size:
            return False
        scale = self.scales[index % len(self.scales)]
        return bool(xp.is_uniform(scale) and scale == 1)


@operator("experimental.tensor_resize")
def tensor_resize(
    ctx: Context,
    data: Batch,
    /,
    *,
    axes: Ints | None = None,
    axis_names: str | None = None,
    sizing: TensorSizing,
    filtering: Filtering,
) -> Batch:
    """Resize data of any rank along `axes` (indices) or `axis_names` (letters), by default all.

    The other axes are left alone. The layout stays as it is, and gives no axis a meaning.
    """
    if not data.ndim:
        raise ArgumentError("the input is a scalar, so it has no axis to resize.")
    listed = axis_list.for_each_sample(ctx, axes, axis_names, data.ndim, data.layout)
    spans = sizing.spans(ctx, [data.shape[axis] for axis in listed])
    maps = {
        axis: AxisMap(*span, filtering.filter_for(span))
        for index, (axis, span) in enumerate(zip(listed, spans, strict=True))
        if not (sizing.keeps(index) or _are_kept_channels(data, axis, span))
    }
    dtype = data.dtype if filtering.dtype is None else filtering.dtype
    # Between passes, values are neither rounded nor saturated.
    between = np.dtype(np.float64 if dtype == np.float64 else np.float32)
    runs = _runs(maps)
    for run in runs:
        data = primitives.resample(
            data,
            run[0],
            [maps[axis] for axis in run],
            antialias=filtering.antialias,
            dtype=dtype if run is runs[-1] else between,
        )
    return primitives.cast(data, dtype)


def _are_kept_channels(data: Batch, axis: int, span: Span) -> bool:
    """Channels and frames that are listed with their own number need no filter.

    Other axes get one even then, or a sample's rounding would depend on its batch-mates' sizes.
    """
    extent = data.shape[axis]
    if not all(map(xp.is_uniform, (extent, *span))) or span != (0, extent, extent):
        return False
    if data.layout:
        return data.layout[axis] in "CF"
    return bool(axis == data.ndim - 1 and extent <= _MOST_CHANNELS)


def _runs(maps: Mapping[int, AxisMap]) -> list[list[int]]:
    """The axes in groups of neighbours, which one pass can filter."""
    runs: list[list[int]] = []
    for axis in sorted(maps):
        if runs and runs[-1][-1] == axis - 1 and len(runs[-1]) < _AXES_A_PASS:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    return runs
