"""Parts of `auto_aug`. A policy has dozens of branches, so each is as few operators as can be."""

from __future__ import annotations

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators._warping import Space
from headrace._operators.arguments import vectors
from headrace._operators.context import Context
from headrace._operators.pixels import require_type
from headrace._operators.schema import operator
from headrace._operators.warps import Canvas
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import reduce
from headrace._tape.primitives.colour import Equalise
from headrace._tape.primitives.expression import apply, cast, where
from headrace._tape.primitives.lookup import lookup
from headrace._tape.primitives.warp import Affine
from headrace._tape.xp import Column

_F32 = np.dtype(np.float32)
_LUMA = np.array([0.299, 0.587, 0.114], _F32)
_WHITE = np.array(255, np.uint8)


@operator("_augment.warp")
def warp(ctx: Context, images: Batch, rows: Batch, /, *, canvas: Canvas) -> Batch:
    """Each of `rows` is an inverse 2x3 matrix, then the fraction of the size that is its origin."""
    space = Space.of(images)
    if len(space.size) != 2:
        raise ArgumentError(f'the input must be images or videos, not "{space.layout}".')
    a, b, x, c, d, y, origin = np.array(vectors(ctx, "rows", rows).T, np.float64, order="C")
    top, left = origin * space.size[0], origin * space.size[1]
    matrix = a, b, x + left - a * left - b * top, c, d, y + top - c * left - d * top
    return canvas.paint(space, space.size, Affine(False, matrix))


@operator("_augment.curve")
def curve(ctx: Context, images: Batch, levels: Batch, /) -> Batch:
    """Replace each value by its entry among the sample's 256 `levels`."""
    require_type(images, "uint8")
    return lookup(images, levels)


def _plane(images: Batch) -> tuple[int, int]:
    layout = images.layout or {3: "HWC", 4: "FHWC"}.get(images.ndim, "")
    if not layout.endswith("HWC"):
        raise ArgumentError(
            f'the input must be images (HWC) or videos (FHWC), not {images.ndim}-D "{layout}".'
        )
    return images.ndim - 3, images.ndim - 2


def _require_luma(ctx: Context, images: Batch, needed: Column = True) -> None:
    channels = images.shape[-1]
    ctx.reject(
        xp.both(xp.both(channels != 3, channels != 1), needed),
        lambda row: f"contrast needs 1 or 3 channels, not {xp.at(channels, row)}.",
    )


@operator("_augment.histogram")
def histogram(ctx: Context, images: Batch, rows: Batch, /) -> Batch:
    """Equalise, stretch or change the contrast. Each of `rows` is a method and a factor."""
    require_type(images, "uint8")
    first_axis, (method, factor) = _plane(images)[0], vectors(ctx, "rows", rows).T
    _require_luma(ctx, images, method == 2)
    return images.then(Equalise(first_axis, method, factor))


def _require_scalar(parameter: Batch) -> None:
    if parameter.ndim:
        raise ArgumentError(f"the parameter must be a scalar, not {parameter.ndim}-D data.")


@operator("_augment.contrast")
def contrast(ctx: Context, images: Batch, factor: Batch, /) -> Batch:
    """Scale the distance from each frame's mean luma."""
    axes = _plane(images)
    _require_scalar(factor)
    _require_luma(ctx, images)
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
