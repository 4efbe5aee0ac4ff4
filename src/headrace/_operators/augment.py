"""Parts of `auto_aug`. A policy has dozens of branches, so each is as few operators as can be."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.arguments import vectors
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import links, reduce
from headrace._tape.primitives.expression import apply, cast, where

_F32 = np.dtype(np.float32)
_LUMA = np.array([0.299, 0.587, 0.114], _F32)
_WHITE = np.array(255, np.uint8)


@operator("_augment.entry")
def entry(ctx: Context, index: Batch, /, *, table: Any) -> Batch:
    """The array `table[index]`."""
    if index.ndim or index.dtype.kind not in "iub":
        raise ArgumentError(
            "a magnitude bin and its sign must be integer scalars for each sample, not "
            f"{index.ndim}-D {index.dtype}."
        )
    rows = np.asarray(ctx.demand(index), np.int64)
    try:
        return ctx.batch(links.take(table, rows))
    except IndexError:
        ctx.reject(
            (rows < 0) | (rows >= len(table)),
            lambda row: (
                "the magnitude bin must be below `num_magnitude_bins`, and its sign 0 or 1."
            ),
        )
        raise


@operator("_augment.inverse_map")
def inverse_map(ctx: Context, amounts: Batch, /, *, kind: Literal["shear", "shift"]) -> Batch:
    """The matrix that undoes a shear or a shift by (x, y)."""
    pairs = vectors(ctx, kind, amounts)
    if pairs.shape[1] != 2:
        raise ArgumentError(f"a {kind} takes two numbers for each sample, not {pairs.shape[1]}.")
    flat = np.zeros((len(ctx), 6), _F32)
    flat[:, ::4] = 1
    if kind == "shift":
        flat[:, 2::3] = -pairs
    else:
        flat[:, 1:4:2] = -pairs
        flat /= 1 - pairs[:, :1] * pairs[:, 1:]
    return ctx.batch(flat.reshape(len(ctx), 2, 3))


def _plane(images: Batch) -> tuple[int, int]:
    layout = images.layout or {3: "HWC", 4: "FHWC"}.get(images.ndim, "")
    if not layout.endswith("HWC"):
        raise ArgumentError(
            f'the input must be images (HWC) or videos (FHWC), not {images.ndim}-D "{layout}".'
        )
    return images.ndim - 3, images.ndim - 2


def _require_scalar(parameter: Batch) -> None:
    if parameter.ndim:
        raise ArgumentError(f"the parameter must be a scalar, not {parameter.ndim}-D data.")


@operator("_augment.contrast")
def contrast(ctx: Context, images: Batch, factor: Batch, /) -> Batch:
    """Scale the distance from each frame's mean luma."""
    axes, channels = _plane(images), images.shape[-1]
    _require_scalar(factor)
    ctx.reject(
        xp.both(channels != 3, channels != 1),
        lambda row: f"contrast needs 1 or 3 channels, not {xp.at(channels, row)}.",
    )
    count = reduce.count(images, axes)
    means = reduce.reduce(images, "sum", axes, keep_dims=True, dtype=_F32, divisor=count)
    centre = reduce.reduce(apply("multiply", means, _LUMA), "sum", [axes[1] + 1], keep_dims=True)
    scaled = apply("multiply", apply("subtract", images, centre), factor)
    return cast(apply("add", centre, scaled), images.dtype)


@operator("_augment.auto_contrast")
def auto_contrast(ctx: Context, images: Batch, /) -> Batch:
    """Stretch each channel of each frame to [0, 255], unless it is flat."""
    low = reduce.reduce(images, "min", _plane(images), keep_dims=True)
    high = reduce.reduce(images, "max", _plane(images), keep_dims=True)
    varies = apply("less", low, high)
    scale = apply("divide", 255, where(varies, apply("subtract", high, low), _WHITE))
    moved = apply("subtract", images, apply("multiply", low, varies))
    return cast(apply("multiply", moved, scale), images.dtype)


@operator("_augment.solarize")
def solarize(ctx: Context, images: Batch, threshold: Batch, /) -> Batch:
    """Invert the values from `threshold` on."""
    _require_scalar(threshold)
    return where(apply("less", images, threshold), images, apply("subtract", _WHITE, images))
