"""Rotations and other affine maps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headrace._enums import DALIInterpType
from headrace._operators.arguments import Floats
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.vision.draws import Draws
from headrace._operators.vision.windows import plane
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.warp import Affine, warp
from headrace._tape.xp import Column

Pair = Sequence[Column]  # x and y


@dataclass(frozen=True)
class Canvas:
    """`fill` has a value for each channel. If it `blends` with the image's edge, they are equal."""

    filter: DALIInterpType
    fill: Floats
    blends: bool

    def paint(
        self,
        images: Batch,
        linear: Sequence[Column],
        source: Pair,
        target: Pair,
        size: Sequence[Column] | None = None,
        mask: Column = True,
    ) -> Batch:
        """Move the point `source` to `target`. `linear` is the 2x2 matrix for the way back."""
        axis, *whole = plane(images)
        (a, b, c, d), (x, y) = linear, target
        matrix = a, b, source[0] - a * x - b * y, c, d, source[1] - c * x - d * y
        return warp(
            images,
            axis,
            size or whole,
            Affine(False, matrix),
            filter=self.filter,
            fill=self.fill[0] if self.blends else None,
            layout=images.layout,
            mask=mask,
            backdrop=() if self.blends else self.fill,
        )


def undo_turn(degrees: Column) -> tuple[Column, ...]:
    """For a clockwise turn. Rounding makes right angles exact."""
    cos, sin = (np.rint(f(np.radians(degrees)) * 1e15) / 1e15 for f in (np.cos, np.sin))
    return cos, sin, -sin, cos


@operator("_vision.rotate")
def rotate(
    ctx: Context,
    images: Batch,
    /,
    *,
    degrees: Floats,
    center: Floats = (),
    expand: bool,
    canvas: Canvas,
    seed: int = -1,
) -> Batch:
    """Counter-clockwise. `expand` makes room for the corners of a turn about the middle."""
    _, height, width = plane(images)
    linear = undo_turn(-Draws(ctx, 1).uniform(*degrees))
    centre = center or (width / 2, height / 2)
    if not expand:
        return canvas.paint(images, linear, centre, centre)
    cos, sin = abs(linear[0]), abs(linear[1])
    size = []
    for along, across in ((height, width), (width, height)):
        reach = (cos * along + sin * across) / 2
        hull = xp.ceil(along / 2 + reach) - xp.floor(along / 2 - reach)
        size.append(xp.int64(xp.where(cos == 0, across, hull)))
    return canvas.paint(images, linear, centre, (size[1] / 2, size[0] / 2), size)


@operator("_vision.affine")
def affine(
    ctx: Context,
    images: Batch,
    /,
    *,
    degrees: Floats,
    translate: Floats,
    scale: Floats,
    shear: Floats,
    center: Floats = (),
    canvas: Canvas,
    seed: int = -1,
) -> Batch:
    """Shear along x and then y, turn clockwise, scale, and move by whole pixels.

    `shear` is two ranges of degrees, and `translate` the largest shares of the width and height.
    """
    _, height, width = plane(images)
    draws = Draws(ctx, 6)
    a, b, c, d = undo_turn(draws.uniform(*degrees))
    across, down = (np.tan(np.radians(draws.uniform(*ends))) for ends in (shear[:2], shear[2:]))
    c, d = c + down * a, d + down * b
    a, b = a + across * c, b + across * d
    factor = draws.uniform(*scale)
    centre = center or (width / 2, height / 2)
    target = [
        at + np.rint(draws.uniform(-share, share) * extent)
        for at, share, extent in zip(centre, translate, (width, height), strict=True)
    ]
    return canvas.paint(images, [x / factor for x in (a, b, c, d)], centre, target)
