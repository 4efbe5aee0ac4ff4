"""Mirroring."""

from __future__ import annotations

from headrace._operators.arguments import PerSample
from headrace._operators.context import Context
from headrace._operators.layouts import image_layout
from headrace._operators.schema import operator
from headrace._tape import primitives
from headrace._tape.batch import Batch


@operator("flip")
def flip(
    ctx: Context,
    images: Batch,
    /,
    *,
    horizontal: PerSample[int] = 1,
    vertical: PerSample[int] = 0,
    depthwise: PerSample[int] = 0,
) -> Batch:
    """Mirror images, videos or volumes along each axis whose argument is not 0.

    `horizontal` (left to right) is on unless you turn it off, and `vertical` (top to bottom) is
    off. `depthwise` (front to back) applies to volumes alone: frames keep their order. Input with
    no layout is taken as HW, HWC, FHWC or FDHWC.
    """
    layout = image_layout(images)
    flags = {"W": horizontal, "H": vertical, "D": depthwise}
    flips = {layout.index(axis): flag != 0 for axis, flag in flags.items() if axis in layout}
    return primitives.view(images, flip=flips, layout=layout)
