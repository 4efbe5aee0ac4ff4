"""Colour, blur, and the way from bytes to normalised floats."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from headrace._operators.arguments import DType, Floats, Ints
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.vision.draws import Draws
from headrace._operators.vision.windows import plane
from headrace._tape import primitives
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links
from headrace._tape.primitives.colour import Retouch, Touch, colour_matrix
from headrace._tape.primitives.convolve import Window, convolve

_LUMA = 0.2989, 0.587, 0.114, 0.0  # torchvision's, for tensors


def arranged(images: Batch, layout: str) -> Batch:
    if images.layout == layout:
        return images
    return primitives.view(images, order=[images.layout.index(axis) for axis in layout])


@operator("_vision.convert")
def convert(
    ctx: Context, images: Batch, /, *, mean: Floats, scale: Floats, dtype: DType, layout: str
) -> Batch:
    """`(images - mean) * scale`, with one value for each channel or none."""
    images = arranged(images, layout)
    if not mean:
        return primitives.cast(images, dtype)
    return primitives.normalise(images, layout.index("C"), mean, scale, 0.0, dtype)


@functools.cache
def _orders(count: int) -> Array:
    return np.array(list(itertools.permutations(range(count))))


@operator("_vision.retouch")
def retouch(
    ctx: Context,
    images: Batch,
    /,
    *,
    touches: Ints,
    low: Floats,
    high: Floats,
    p: float,
    seed: int = -1,
) -> Batch:
    """With a chance of `p`, apply all `touches` in a random order, with values in their ranges."""
    draws, orders = Draws(ctx, 2 + len(touches)), _orders(len(touches))
    chosen, which = draws.chance(p), draws.below(len(orders))
    table, steps = np.array([touches, low, high], np.float64).T, []
    for order in orders.T:
        touch, least, most = links.take(table[order], which).T
        steps.append((touch * chosen, draws.uniform(least, most)))
    return arranged(images, "HWC").then(Retouch(steps))


@operator("_vision.grey")
def grey(ctx: Context, images: Batch, /, *, inputs: int, outputs: int) -> Batch:
    """The luma. `inputs` and `outputs` are the numbers of channels: 1 or 3."""
    images = arranged(images, "HWC")
    if inputs == 1:
        row: Floats = 1.0, 0.0
    elif images.dtype == np.uint8:
        luma = images.then(Retouch([(Touch.SATURATION, 0.0)]))
        return luma if outputs == 3 else primitives.view(luma, window={2: (0, 1)})
    else:
        row = _LUMA
    return colour_matrix(images, np.array([[row] * outputs]), (1.0,), images.dtype, "HWC")


@operator("_vision.blur")
def blur(ctx: Context, images: Batch, /, *, size: Ints, sigma: Floats, seed: int = -1) -> Batch:
    """`size` is the window's height and width."""
    deviation = Draws(ctx, 1).uniform(*sigma)
    numbers = 1.0, size[0], deviation, size[1], deviation
    return convolve(images, plane(images)[0], [(Window.GAUSSIAN,) * 2], numbers, images.dtype)
