"""Affine maps as rows of columns, so that a batch's matrices take a few small array operations.

A matrix has n rows of n + 1 columns. Its zeros and ones are Python's integers where they are known,
and cost nothing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.frames import Frames
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import links
from headrace._tape.symbols import Symbol
from headrace._tape.xp import Column

Matrix: TypeAlias = Sequence[Sequence[Column]]
DEGREE = np.float64(math.pi / 180)


def dot(left: Sequence[Column], right: Sequence[Column]) -> Column:
    """The sum of products, as far as both go."""
    total: Column = None
    for a, b in zip(left, right, strict=False):
        if type(b) is int:
            a, b = b, a
        if type(a) is int and a == 0:
            continue
        term = b if type(a) is int and a == 1 else a * b
        total = term if total is None else total + term
    return 0 if total is None else total


def compose(first: Matrix, then: Matrix) -> Matrix:
    """The map that applies `first`, and `then` to its result."""
    square = [*first, [0] * len(first) + [1]]
    return [[dot(row, column) for column in zip(*square, strict=True)] for row in then]


def moving(linear: Matrix, start: Sequence[Column], end: Sequence[Column]) -> Matrix:
    """The map with the square part `linear` that takes the point `start` to `end`."""
    return [[*row, place - dot(row, start)] for row, place in zip(linear, end, strict=True)]


def diagonal(values: Sequence[Column]) -> Matrix:
    return [[value if i == j else 0 for j in range(len(values))] for i, value in enumerate(values)]


def rotation(radians: Column, axis: Sequence[Column] | None) -> Matrix:
    """The square matrix that turns x toward y, or turns right-handedly about a unit `axis`."""
    cos, sin = xp.cos(radians), xp.sin(radians)
    if axis is None:
        return [[cos, -sin], [sin, cos]]
    x, y, z = (part * sin for part in axis)
    turn = [[cos, -z, y], [z, cos, -x], [-y, x, cos]]
    along = [part * (1 - cos) for part in axis]
    return [[turn[i][j] + along[i] * axis[j] for j in range(3)] for i in range(3)]


class Entries(Frames):
    """Arguments as columns, with a number for each entry."""

    def vector(self, name: str) -> list[Column]:
        """The numbers of an argument of any shape, row by row."""
        value = self._arguments[name]
        if not isinstance(value, Batch):
            return [xp.float32(number) for number in (value if type(value) is tuple else [value])]
        if traced := self.traced(name):
            return list(traced)
        values = self.values(name)
        return list(values.reshape(len(values), math.prod(values.shape[1:])).T)

    def scalar(self, name: str) -> Column:
        values = self.vector(name)
        if len(values) != 1:
            raise ArgumentError(f"`{name}` takes one number, not {len(values)}.")
        return values[0]

    def require(self, name: str, valid: Column, wanted: str) -> None:
        """Refuse a constant that is not `valid`, or else the samples with such an entry."""
        message = f"`{name}` must be {wanted}."
        if xp.is_uniform(valid):
            if not valid:
                raise ArgumentError(message)
        else:
            wrong = xp.logical_not(valid)
            self._ctx.reject(self.rows(wrong) if self.per_frame else wrong, lambda row: message)

    def direction(self, name: str) -> list[Column]:
        """A 3-D vector, scaled to length 1."""
        axis = [xp.float64(part) for part in self.vector(name)]
        if len(axis) != 3:
            raise ArgumentError(f"`{name}` takes three numbers, (x, y, z), not {len(axis)}.")
        length = xp.sqrt(dot(axis, axis))
        self.require(name, xp.isfinite(length) & (length > 0), "finite, and not all zeros")
        return [part / length for part in axis]

    def reduce(self, how: np.ufunc, column: Column) -> Column:
        """A number for each sample, from whole numbers for the entries, starting at 0."""
        totals = np.zeros(len(self._ctx), np.int64)
        how.at(totals, self.spread(np.arange(len(totals))), column)
        return totals

    def matrices(self, ctx: Context, matrix: Matrix) -> Batch:
        """float32 samples that are a matrix, or one for each frame."""
        if any(type(x) is Symbol for row in matrix for x in row):
            entries = ctx.stack([x for row in matrix for x in row], np.dtype(np.float32))
            return links.reshape(entries, (len(matrix), len(matrix[0])))
        data = np.empty((len(self), len(matrix), len(matrix[0])), np.float32)
        for i, row in enumerate(matrix):
            for j, column in enumerate(row):
                data[:, i, j] = column
        return self.batch(data, "F**") if self.per_frame else ctx.batch(data)
