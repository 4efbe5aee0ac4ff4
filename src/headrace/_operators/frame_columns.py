"""Numeric arguments that may be per frame, on their way to a primitive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.frames import Frames
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.per_frame import Numbers
from headrace._tape.xp import Column


class FrameColumns(Frames):
    """Gives arguments as float64 columns over the entries, so that one formula serves all forms."""

    def column(self, name: str) -> Column:
        value = self._arguments[name]
        if not isinstance(value, Batch):
            return _as_stored(value)
        traced = self.traced(name)
        return (traced[0] if traced else self.scalars(name)).astype(np.float64)

    def columns(self, name: str, count: int) -> tuple[Column, ...]:
        """A column for each of `count` spatial axes, from that many values or from one."""
        value = self._arguments[name]
        if isinstance(value, Batch) and (traced := self.traced(name)):
            found = tuple(map(xp.float64, traced))
        elif isinstance(value, Batch):
            table = self.values(name)
            if table.ndim > 2:
                raise ArgumentError(
                    f"`{name}` takes a number or a vector, not data of shape {table.shape[1:]}."
                )
            found = tuple([row.astype(np.float64) for row in np.atleast_2d(table.T)])
        else:
            found = tuple(map(_as_stored, value))
        return checks.spread(name, found, count, f"the {count} spatial axes")

    def require(self, name: str, value: Column, valid: Column, wanted: str) -> None:
        """As `checks.require`, for columns over the entries."""
        if not self.per_frame or xp.is_uniform(valid):
            checks.require(self._ctx, name, value, valid, wanted)
            return
        self._ctx.reject(
            self.rows(~valid),
            lambda row: f"`{name}` must be {wanted}, not {self._first(row, value, valid):g}.",
        )

    def _first(self, row: int, value: Column, valid: Column) -> Any:
        start = self.first_entry(row)
        return xp.at(value, start + int(np.argmin(valid[start:])))

    def first_entry(self, row: int) -> int:
        return int(row * self.counts if xp.is_uniform(self.counts) else self.counts[:row].sum())

    def numbers(self, columns: Sequence[Column]) -> Numbers:
        if not self.per_frame:
            return columns
        table = np.empty((len(self), len(columns)), np.float64)
        for index, column in enumerate(columns):
            table[:, index] = column
        return self.batch(table)


def _as_stored(value: float) -> Column:
    """Rounded as a per-sample argument is, so that both forms give the same result."""
    with np.errstate(over="ignore"):
        return np.float64(np.float32(value))
