"""The same values under another shape, type, layout or order of axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import axes as axis_list
from headrace._operators import checks
from headrace._operators.arguments import DType, Floats, Ints, PerSample, columns_of
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import Decode, Resample, View, links
from headrace._tape.xp import Column


def _relabel(data: Batch, layout: str) -> Batch:
    # A link is free, but it would keep a later crop from reaching the decoder.
    if isinstance(data.op, (Decode, View, Resample)):
        return primitives.view(data, layout=layout)
    return links.reshape(data, data.shape, layout)


@dataclass(frozen=True)
class NewShape:
    """The new shape is `shape`, or a second input, or `rel_shape`: a factor for each of the input's
    extents, with the product rounded. One value may be negative, and that axis takes what is left;
    in `rel_shape` it may be an extra last one.

    `src_dims` lists the input axis from which each new extent comes, with -1 for a new axis of
    extent 1, and `rel_shape` then scales those. It moves no values (`fn.transpose` does), and a
    `shape` overrides it.

    `layout` names the new axes, and "" clears the names. By default, the input's layout stays if
    the number of axes does.
    """

    shape: PerSample[Ints] | None = None
    rel_shape: PerSample[Floats] | None = None
    src_dims: PerSample[Ints] | None = None
    layout: str | None = None

    def apply(self, ctx: Context, data: Batch, given: Batch | None, dtype: np.dtype[Any]) -> Batch:
        shape = self._extents(ctx, data, given, dtype)
        layout = self.layout
        if layout is None:
            layout = data.layout if len(shape) == data.ndim else ""
        axis_list.require_rank(len(shape))
        axis_list.require_layout("layout", layout, len(shape))
        if shape is data.shape and dtype == data.dtype:
            return _relabel(data, layout)
        return links.reshape(data, _fit(ctx, data, shape, dtype), layout, dtype)

    def _extents(
        self, ctx: Context, data: Batch, given: Batch | None, dtype: np.dtype[Any]
    ) -> Sequence[Column]:
        """Negative where an axis takes what is left."""
        checks.at_most_one(shape_input=given, shape=self.shape, rel_shape=self.rel_shape)
        if given is not None:
            if given.dtype.kind not in "iu":
                raise ArgumentError(f"the second input is {given.dtype}. A shape is integers.")
            return [x.astype(np.int64) for x in columns_of(ctx, "shape_input", given)]
        if self.shape is not None:
            return self.shape
        source = data.shape
        if self.src_dims is not None:
            picked = axis_list.shared(ctx, "src_dims", self.src_dims)
            for axis in picked:
                allowed = f"between -1 and {data.ndim - 1}"
                checks.require(ctx, "src_dims", axis, -1 <= axis < data.ndim, allowed)
            source = tuple(1 if axis < 0 else data.shape[axis] for axis in picked)
        if self.rel_shape is not None:
            return self._scaled(ctx, source, self.rel_shape)
        if dtype.itemsize == data.dtype.itemsize:
            return source
        return _rescale_last(ctx, source, data.dtype, dtype)

    def _scaled(self, ctx: Context, source: Sequence[Column], factors: Floats) -> list[Column]:
        spare = len(factors) - len(source)
        if spare > 1 or (spare and self.src_dims is not None):
            of = "the input" if self.src_dims is None else "`src_dims`"
            raise ArgumentError(
                f"`rel_shape` has {len(factors)} values, but {of} has {len(source)} axes."
            )
        if spare == 1:
            wanted = "negative for an axis that the input lacks"
            checks.require(ctx, "rel_shape", factors[-1], factors[-1] < 0, wanted)
        shape = []
        for factor, extent in zip(factors, (*source, 1), strict=False):
            checks.require(ctx, "rel_shape", factor, abs(factor) < 2**31, "finite, and below 2**31")
            # Factors such as 1/3 are rounded already. In float32 their product would be again.
            scaled = xp.round_to_int(xp.float64(xp.float32(factor)) * extent)
            shape.append(xp.where(factor < 0, -1, scaled))
        return shape


def _rescale_last(
    ctx: Context, shape: Sequence[Column], old: np.dtype[Any], new: np.dtype[Any]
) -> list[Column]:
    if not shape:
        raise ArgumentError(f"a scalar of {old} is not one of {new} in size. Pass `shape`.")
    size = shape[-1] * old.itemsize
    count = size // new.itemsize
    ctx.reject(
        count * new.itemsize != size,
        lambda row: (
            f"the last axis has {xp.at(size, row)} bytes, which is no whole number of {new} "
            "values. Pad it, or pass `shape`."
        ),
    )
    return [*shape[:-1], count]


def _fit(ctx: Context, data: Batch, shape: Sequence[Column], dtype: np.dtype[Any]) -> list[Column]:
    """Fill in the negative extent, and check that `shape` holds just the sample's bytes."""
    size = math.prod(data.shape, start=data.dtype.itemsize)
    known: Column = dtype.itemsize
    bound: Column = 1.0  # in floating point, where a product cannot wrap around
    open_axes: Column = 0
    for extent in shape:
        open_axes = open_axes + xp.where(extent < 0, 1, 0)
        bound = bound * xp.where(extent > 0, xp.float64(extent), 1.0)
    checks.require(ctx, "shape", bound, bound < 2.0**56, "of fewer than 2**56 values")
    checks.require(ctx, "shape", open_axes, open_axes <= 1, "negative for at most 1 axis")
    for extent in shape:
        known = known * xp.where(extent < 0, 1, extent)
    rest = size // xp.where(known == 0, 1, known)
    ctx.reject(
        known * xp.where(open_axes > 0, rest, 1) != size,
        lambda row: (
            f"a sample of shape {axis_list.describe(data.shape, row)} and type {data.dtype} cannot "
            f"become {axis_list.describe(shape, row)} of {dtype}. The number of bytes must stay "
            "the same."
        ),
    )
    return [xp.where(extent < 0, rest, extent) for extent in shape]


@operator("reshape")
def reshape(
    ctx: Context, data: Batch, shape_input: Batch | None = None, /, *, new: NewShape
) -> Batch:
    """Give each sample another shape or layout. Its values keep their row-major order."""
    return new.apply(ctx, data, shape_input, data.dtype)


@operator("reinterpret")
def reinterpret(
    ctx: Context,
    data: Batch,
    shape_input: Batch | None = None,
    /,
    *,
    dtype: DType | None = None,
    new: NewShape,
) -> Batch:
    """Read each sample's bytes as values of `dtype`, in the machine's byte order.

    If no new shape is given, the last axis grows or shrinks to suit the type.
    """
    return new.apply(ctx, data, shape_input, data.dtype if dtype is None else dtype)


@operator("expand_dims")
def expand_dims(
    ctx: Context, data: Batch, /, *, axes: PerSample[Ints], new_axis_names: str = ""
) -> Batch:
    """Insert axes of extent 1. `axes` are their places in the result.

    `new_axis_names` has a letter for each, to go into the input's layout. Without it, the result
    has no layout.
    """
    ndim = data.ndim + len(axes)
    axis_list.require_rank(ndim)
    places = axis_list.by_index("axes", axis_list.shared(ctx, "axes", axes), ndim)
    if new_axis_names and len(new_axis_names) != len(places):
        raise ArgumentError(
            f'`new_axis_names` is "{new_axis_names}". Give one letter for each of the '
            f"{len(places)} new axes."
        )
    if new_axis_names and data.ndim and not data.layout:
        raise ArgumentError(
            "`new_axis_names` adds to the input's layout, and it has none. Set one with fn.reshape."
        )
    shape, layout = list(data.shape), list(data.layout)
    for place in sorted(places):
        shape.insert(place, 1)
        if new_axis_names:
            layout.insert(place, new_axis_names[places.index(place)])
    return links.reshape(data, shape, "".join(layout) if len(layout) == ndim else "")


@operator("squeeze")
def squeeze(
    ctx: Context,
    data: Batch,
    /,
    *,
    axes: PerSample[Ints] | None = None,
    axis_names: str | None = None,
) -> Batch:
    """Remove the axes at the indices `axes`, or with the letters `axis_names`.

    They must have extent 1, unless the sample is empty and stays so.
    """
    checks.at_most_one(axes=axes, axis_names=axis_names)
    if axes is not None:
        removed = axis_list.by_index("axes", axis_list.shared(ctx, "axes", axes), data.ndim)
    elif axis_names is not None:
        removed = axis_list.by_name("axis_names", axis_names, data.layout)
    else:
        raise ArgumentError("say which axes to remove, with `axes` or `axis_names`.")
    kept = [axis for axis in range(data.ndim) if axis not in removed]
    shape = [data.shape[axis] for axis in kept]
    ctx.reject(
        math.prod(shape) != math.prod(data.shape),
        lambda row: (
            f"the axes {removed} of a sample of shape {axis_list.describe(data.shape, row)} cannot "
            "be removed, since their extents are not all 1. Slice it first."
        ),
    )
    return links.reshape(data, shape, data.layout and "".join(data.layout[a] for a in kept))


@operator("per_frame")
def per_frame(ctx: Context, data: Batch, /, *, replace: bool = False) -> Batch:
    """Mark the first axis as frames, so that an argument has a value for each frame of a video.

    Only the layout changes. With none, it becomes "F" and a "*" for each other axis. One that
    starts with another letter is an error, unless `replace` allows F to take its place.
    """
    if not data.ndim:
        raise ArgumentError("the input is a scalar. It needs a first axis, with a value a frame.")
    if data.layout[:1] not in ("", "F") and not replace:
        raise ArgumentError(
            f'the input\'s layout is "{data.layout}". Pass replace=True to call its first axis F.'
        )
    return _relabel(data, "F" + (data.layout or "*" * data.ndim)[1:])
