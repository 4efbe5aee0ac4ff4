"""RandAugment and its kin. Whatever is drawn, a layer is one warp and one change of colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.vision.draws import Draws
from headrace._operators.vision.pixels import arranged
from headrace._operators.vision.warps import Canvas
from headrace._operators.vision.windows import plane
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links
from headrace._tape.primitives.colour import Retouch, Touch


class Move(NamedTuple):
    """One outcome of a draw. By default it changes nothing."""

    touch: float = Touch.NONE
    value: float = 0.0
    warps: float = False
    pivot: float = 0.0  # as a share of the image's size
    # The map from the result back to the image, row by row.
    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 1.0
    # The shift is in pixels plus a share of the size, and then loses its fraction.
    right: float = 0.0
    right_share: float = 0.0
    down: float = 0.0
    down_share: float = 0.0


def tabulate(groups: Sequence[Sequence[Sequence[tuple[float, Move]]]]) -> Array:
    """A sample draws a group, in which each layer has equally many pairs of a chance and a move."""
    return np.array([[[(p, *move) for p, move in layer] for layer in group] for group in groups])


@operator("_vision.policy")
def policy(ctx: Context, images: Batch, /, *, moves: Any, canvas: Canvas, seed: int = -1) -> Batch:
    """`moves` is from `tabulate`. Each layer makes one of its moves, with that move's chance."""
    images = arranged(images, "HWC")
    groups, layers, choices, fields = moves.shape
    rows = moves.reshape(-1, fields)
    draws, (_, height, width) = Draws(ctx, 1 + 2 * layers), plane(images)
    group = draws.below(groups)
    for layer in range(layers):
        drawn = links.take(rows, (group * layers + layer) * choices + draws.below(choices))
        move, made = Move(*drawn.T[1:]), draws.uniform() < drawn[:, 0]
        source = move.pivot * width, move.pivot * height
        target = (
            source[0] + np.trunc(move.right + move.right_share * width),
            source[1] + np.trunc(move.down + move.down_share * height),
        )
        linear = move.a, move.b, move.c, move.d
        images = canvas.paint(images, linear, source, target, mask=move.warps * made)
        images = images.then(Retouch([(move.touch * made, move.value)]))
    return images
