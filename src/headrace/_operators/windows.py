"""Where to crop, and what to do with a window that reaches outside its sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import Floats, PerSample
from headrace._operators.context import Context
from headrace._operators.layouts import AXIS_NAMES
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import links
from headrace._tape.xp import Column

Shape: TypeAlias = Sequence[Column]
# Axis to start and extent. Axes that are left out stay whole.
Window: TypeAlias = dict[int, tuple[Column, Column]]

_MAX_ATTEMPTS = 10_000  # windows are drawn while holding the GIL


@dataclass(frozen=True)
class Crop:
    """The window's size in pixels is `crop`, as (height, width) or (depth, height, width), or else
    `crop_h`, `crop_w` and `crop_d`. Fractions are dropped. An axis whose size is left out, or is
    below 1, stays whole. For a video the depth counts frames, and for an image it is not used.

    `crop_pos_x`, `crop_pos_y` and `crop_pos_z` slide the window from the start of an axis (0) to
    its end (1): it begins at `crop_pos_x * (width - crop_w)`. `rounding` makes that a whole pixel,
    with halves away from zero ("round") or with the fraction dropped ("truncate").
    """

    crop: PerSample[Floats] | None = None
    crop_d: PerSample[float] | None = None
    crop_h: PerSample[float] | None = None
    crop_w: PerSample[float] | None = None
    crop_pos_x: PerSample[float] = 0.5
    crop_pos_y: PerSample[float] = 0.5
    crop_pos_z: PerSample[float] = 0.5
    rounding: Literal["round", "truncate"] = "round"

    def window(self, ctx: Context, shape: Shape, layout: str) -> Window:
        """The window, which reaches outside samples that are too small for it."""
        axes = (layout.find("D" if "D" in layout else "F"), layout.index("H"), layout.index("W"))
        positions = (self.crop_pos_z, self.crop_pos_y, self.crop_pos_x)
        to_pixel = xp.round_to_int if self.rounding == "round" else xp.int64
        window = {}
        for axis, letter, position, (name, size) in zip(
            axes, "zyx", positions, self._sizes(), strict=True
        ):
            if size is None or axis < 0:
                continue
            checks.require_extent(ctx, name, size)
            inside = (position >= 0) & (position <= 1)
            checks.require(ctx, f"crop_pos_{letter}", position, inside, "between 0 and 1")
            size = xp.int64(xp.float32(size))
            size = xp.where(size > 0, size, shape[axis])
            window[axis] = to_pixel(xp.float64(xp.float32(position)) * (shape[axis] - size)), size
        return window

    def _sizes(self) -> list[tuple[str, Column]]:
        """Depth, height and width, each with the argument that it came from."""
        separate = {"crop_d": self.crop_d, "crop_h": self.crop_h, "crop_w": self.crop_w}
        if self.crop is None:
            return list(separate.items())
        for name, size in separate.items():
            checks.at_most_one(crop=self.crop, **{name: size})
        if not 1 <= len(self.crop) <= 3:
            raise ArgumentError(
                f"`crop` has {len(self.crop)} values. Pass (height, width) or "
                "(depth, height, width)."
            )
        sizes = self.crop * 2 if len(self.crop) == 1 else self.crop
        return [("crop", size) for size in (None, *sizes)[-3:]]


@dataclass(frozen=True)
class RandomCrop:
    """The window covers a share of the image drawn uniformly from `random_area`, has a ratio of
    width to height drawn log-uniformly from `random_aspect_ratio`, and lies anywhere in the image.
    Each range is (low, high), or one number. If `num_attempts` draws give no window that fits, it
    is the largest one that the two ranges allow.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

    random_area: Floats = (0.08, 1.0)
    random_aspect_ratio: Floats = (3 / 4, 4 / 3)
    num_attempts: int = 10
    seed: int = -1

    def window(self, ctx: Context, shape: Shape, layout: str) -> Window:
        """A window inside each sample. It is empty only if the sample is."""
        area, aspect = self._range("random_area"), self._range("random_aspect_ratio")
        checks.require(ctx, "random_area", area[0], 0 <= area[0] <= 1, "between 0 and 1")
        checks.require(ctx, "random_aspect_ratio", aspect[0], aspect[0] > 0, "above 0")
        attempts = self.num_attempts
        allowed = f"between 0 and {_MAX_ATTEMPTS}"
        checks.require(ctx, "num_attempts", attempts, 0 <= attempts <= _MAX_ATTEMPTS, allowed)
        y, x = layout.index("H"), layout.index("W")
        top, left, height, width = _native.random_windows(
            ctx.key, ctx.positions, shape[y], shape[x], area, aspect, attempts
        )
        return {y: (top, height), x: (left, width)}

    def _range(self, name: str) -> tuple[float, float]:
        low, high = checks.spread(name, getattr(self, name), 2, "low and high")
        if not -math.inf < low <= high < math.inf:
            raise ArgumentError(
                f"`{name}` must be two finite numbers, the lower one first, not ({low}, {high})."
            )
        return low, high


@dataclass(frozen=True)
class Bounds:
    """`out_of_bounds_policy` decides about a window that reaches outside its sample: "error"
    refuses the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with
    `fill_values`. That is one output value, or one for each channel; for an integer type it loses
    its fraction and saturates.
    """

    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] = "error"
    fill_values: Floats = (0.0,)

    def apply(
        self, ctx: Context, window: Window, shape: Shape, layout: str
    ) -> tuple[Window, Window]:
        """The part of `window` to read, and its placement for `primitives.pad`, if any."""
        if self.out_of_bounds_policy == "error":
            remedy = 'Resize first, or pass out_of_bounds_policy="pad".'
            require_inside(ctx, window, shape, layout, remedy)
            return window, {}
        inside, placement = {}, {}
        for axis, (start, extent) in window.items():
            first = xp.clip(start, 0, shape[axis])
            inside[axis] = first, xp.clip(start + extent, 0, shape[axis]) - first
            if self.out_of_bounds_policy == "pad":
                placement[axis] = xp.clip(-start, 0, extent), extent
        return inside, placement

    def fill(self, dtype: np.dtype[Any]) -> Floats:
        """The values to pad with."""
        if self.out_of_bounds_policy != "pad":
            return (0.0,)
        values = np.array(self.fill_values or (0.0,), np.float32)
        return tuple((np.trunc(values) if dtype.kind in "iu" else values).tolist())


def require_inside(ctx: Context, window: Window, shape: Shape, layout: str, remedy: str) -> None:
    """Reject the samples whose window reaches outside them."""
    outside: Column = False
    for axis, (start, extent) in window.items():
        outside = xp.either(outside, xp.either(start < 0, start + extent > shape[axis]))

    def explain(row: int) -> str:
        axes = sorted(window)
        starts = ", ".join(str(xp.at(window[axis][0], row)) for axis in axes)
        size = "x".join(str(xp.at(window[axis][1], row)) for axis in axes)
        whole = "x".join(str(xp.at(shape[axis], row)) for axis in axes)
        names = " x ".join(AXIS_NAMES.get(layout[a : a + 1], f"axis {a}") for a in axes)
        return (
            f"the {size} window at ({starts}) does not fit the sample, which is {whole} "
            f"({names}). {remedy}"
        )

    ctx.reject(outside, explain)


def view(
    data: Batch, window: Window, order: Sequence[int] | None = None, layout: str | None = None
) -> Batch:
    """`primitives.view`, but small data in memory is copied at once, and so stays known."""
    result = primitives.view(data, window=window, order=order, layout=layout)
    values: Any = data.data
    if links.is_known(data):
        index = [slice(None)] * (1 + data.ndim)
        for axis, (start, extent) in window.items():
            if not (xp.is_uniform(start) and xp.is_uniform(extent)):
                return result
            index[1 + axis] = slice(start, start + extent)
        part = values[tuple(index)]
        if order is not None:
            part = part.transpose(0, *[1 + axis for axis in order])
        result.settle(part.copy())
    return result
