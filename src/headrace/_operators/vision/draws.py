"""The random numbers of one transform."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from headrace import _native
from headrace._enums import DALIDataType
from headrace._operators.arguments import Floats
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.random import Distribution
from headrace._tape.xp import Column

_ATTEMPTS = 10
BOX_DRAWS = 2 * _ATTEMPTS
_UNIT = [int(Distribution.UNIFORM), 0.0, 1.0, math.nextafter(1, 0)]


class Draws:
    """Gives up to `count` columns, each independent of the others."""

    def __init__(self, ctx: Context, count: int) -> None:
        drawn = _native.draw(ctx.key, ctx.positions, DALIDataType.FLOAT64, count, _UNIT, [])
        assert drawn is not None
        self._columns = iter(drawn.view(np.float64).reshape(len(ctx), count).T)
        self._rows = len(ctx)

    def uniform(self, low: Column = 0.0, high: Column = 1.0) -> Column:
        return low + (high - low) * next(self._columns)

    def below(self, end: Column) -> Column:
        return xp.int64(next(self._columns) * end)

    def chance(self, probability: float) -> Column:
        return next(self._columns) < probability

    def box(
        self, area: Column, scale: Floats, ratio: Floats, fits: Callable[[Column, Column], Column]
    ) -> tuple[Column, Column, Column]:
        """Whether one of ten boxes `fits`, and the first that does: its two sides, or else zeros.

        The second side is `ratio` times the first.
        """
        # A batch may stop early, which must not change the draws that follow.
        pairs = [(next(self._columns), next(self._columns)) for _ in range(_ATTEMPTS)]
        low, high = map(math.log, ratio)
        found, first, second = np.zeros(self._rows, bool), 0.0, 0.0
        for share, slant in pairs:
            pixels = area * (scale[0] + (scale[1] - scale[0]) * share)
            aspect = np.exp(low + (high - low) * slant)
            a, b = np.rint(np.sqrt(pixels / aspect)), np.rint(np.sqrt(pixels * aspect))
            new = fits(a, b) & ~found
            found, first, second = found | new, first + new * a, second + new * b
            if np.count_nonzero(found) == self._rows:
                break
        return found, xp.int64(first), xp.int64(second)

    def weighted(self, weights: Sequence[float]) -> Column:
        """An index into `weights`."""
        point, index = self.uniform(0.0, sum(weights)), np.zeros(self._rows, np.int64)
        for edge in itertools.accumulate(weights[:-1]):
            index += point >= edge
        return index


@operator("_vision.choose")
def choose(ctx: Context, images: Batch, /, *, weights: Floats, seed: int = -1) -> Batch:
    """An index into `weights` for each image."""
    return ctx.batch(Draws(ctx, 1).weighted(weights))
