"""Resampling, convolutions and warps. They follow the arithmetic of `native/kernels/taps.cpp`."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace._backends.portable import numbers
from headrace._backends.portable import values as v
from headrace._backends.portable.lowering import lowers, need_plain
from headrace._backends.portable.numbers import Columns, known
from headrace._backends.portable.values import BOOL, F32, F64, I64, Untranslatable, Value
from headrace._enums import DALIInterpType as Filter
from headrace._tape import primitives
from headrace._tape.batch import Batch
from headrace._tape.primitives import convolve, warp
from headrace._tape.primitives.convolve import Border, Window
from headrace._tape.symbols import Symbol

_MOST_TAPS = 1024  # of a kernel that is given whole
_SAMPLES = 32  # of DALI's curved filters, for each unit


def _cubic(x: Any) -> Any:
    x = abs(x)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((-0.5 * x + 2.5) * x - 4) * x + 2)


# A filter's radius and shape.
_CURVES: dict[int, tuple[int, Callable[[Any], Any]]] = {
    Filter.INTERP_CUBIC: (2, _cubic),
    Filter.INTERP_LANCZOS3: (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    Filter.INTERP_GAUSSIAN: (1, lambda x: np.exp(-4 * x * x)),
}


def weighted(x: Value, axis: int, places: Value, weights: Value) -> Value:
    """`places` has a row of indices for each output, and `weights` one for each or for all."""
    rows = x.move(axis, 0)
    size, rest = places.extent(0), rows.shape[1:]
    taken = rows.reshape([rows.extent(0), -1]).take(places).to(weights.dtype)
    sums = weights.reshape([-1, 1, places.extent(1)]) @ taken
    return sums.reshape([size, *rest]).move(0, axis)


def inside(at: Value, length: v.Operand, border: Border) -> Value:
    extent = v.value(length, I64)
    if border == Border.WRAP:
        return at % extent
    if border == Border.REFLECT_101:
        last = extent - 1
        return last - abs(at % v.apply("maximum", 2 * last, 1) - last)
    if border == Border.REFLECT_1001:
        folded = at % (2 * extent)
        return v.apply("minimum", folded, 2 * extent - 1 - folded)
    return v.clip(at, 0, extent - 1)


def _shape_of(kind: int, x: Value, exact: bool) -> Value:
    if kind not in _CURVES:
        return v.apply("maximum", 1 - abs(x), 0)
    radius, curve = _CURVES[kind]
    steps = _SAMPLES * (8 if exact else 1)  # Pillow has no table, and this one is within 1e-5
    table = v.value([*curve(np.linspace(-radius, radius, 2 * radius * steps + 1)), 0, 0], F32)
    position = v.clip((x + radius) * steps, 0, 2 * radius * steps + 1)
    low, high = (table.take(v.floor(position).to(I64) + i) for i in (0, 1))
    return low + (high - low) * (position - v.floor(position))


def _unless_adrift(theirs: Value, exact: Value) -> Value:
    return v.where(abs(theirs - exact) < 0.25, theirs, exact)


class _Axis:
    def __init__(self, op: primitives.Resample, index: int, extent: Any, c: Columns) -> None:
        span = op.maps[index]
        self._op, self._innermost, self._axis = op, index == len(op.maps) - 1, op.first_axis + index
        self._pillow, self._extent, self._c = op.edge == "renormalise", v.value(extent, I64), c
        self._begin, self._end = c.value(span.begin, F64), c.value(span.end, F64)
        size = c.value(span.size)
        self._outputs, self._step = v.count(size).to(F64), (self._end - self._begin) / size.to(F64)
        self._step32 = (self._end.to(F32) - self._begin.to(F32)) / size.to(F32)
        self._centres = self._begin + (self._outputs + 0.5) * self._step
        if self._pillow:
            self._centres = v.clip(self._centres, 0, self._extent.to(F64))

    def apply(self, x: Value, kind: Any, real: Any) -> Value:
        if isinstance(kind, Symbol) and kind.op == "where":  # one to shrink, another to grow
            sides = (self.apply(x, side, real).to(real) for side in kind.args[1:])
            return v.choose(self._c(kind.args[0], BOOL), *sides)
        if (kind := known(kind)) == Filter.INTERP_NN:
            return x.take(v.clip(self._nearest(), 0, self._extent - 1), self._axis)
        stretch = v.apply("maximum", abs(self._step), 1) if self._op.antialias else v.value(1.0)
        radius = stretch * _CURVES.get(kind, (1,))[0]
        reach, left = radius, self._centres - (0.5 + radius)
        if kind == Filter.INTERP_GAUSSIAN:
            sigma = ((stretch.to(F32) * 0.5).to(F64) / math.sqrt(2)).to(F32)
            theirs = 32 / (64 / (4 * math.sqrt(2) * sigma))
            origin = self._begin.to(F32) + (0.5 * self._step32 - 0.5 - theirs)
            reach = theirs.to(F64)
            left = _unless_adrift((self._outputs.to(F32) * self._step32 + origin).to(F64), left)
        taps = v.count(v.apply("ceil", 2 * reach).to(I64))
        places = v.apply("ceil", left).to(I64).along(0, 2) + taps
        distances = (places.to(F64) + 0.5 - self._centres.along(0, 2)) / stretch
        weights = _shape_of(kind, distances.to(F32), self._pillow)
        if self._pillow:
            weights *= ((places >= 0) & (places < self._extent)).to(F32)
        weights = weights.to(real) / weights.to(real).reduce("sum", [1])
        return weighted(x, self._axis, v.clip(places, 0, self._extent - 1), weights)

    def _nearest(self) -> Value:
        """Each library's own rounding decides a position on the boundary of two pixels."""
        real, step = (F64, self._step) if self._pillow else (F32, self._step32)
        corner = v.floor(v.apply("maximum", v.apply("minimum", self._begin, self._end), 0))
        corner *= int(not self._pillow)
        origin, outputs = self._begin.to(real) - corner.to(real), self._outputs.to(real)
        if self._innermost and not self._pillow:
            theirs = origin + (outputs + 0.5) * step
        else:
            theirs = v.where(outputs > 0, step, origin + step / 2).cumsum()
        return v.floor(_unless_adrift(corner + theirs.to(F64), self._centres)).to(I64)


@lowers(primitives.Resample)
def _resample(op: primitives.Resample, batch: Batch, c: Columns, x: Value) -> Value:
    real = F64 if F64 in (x.dtype, batch.dtype) else F32
    for index, span in enumerate(op.maps):
        extent = c(batch.inputs[0].shape[op.first_axis + index])
        x = _Axis(op, index, extent, c).apply(x, span.filter, real)
    return numbers.cast(x, batch.dtype)


def _window(kind: Window, size: Any, sigma: Any, c: Columns) -> Value:
    if kind == Window.GAUSSIAN:
        distances = (v.count(c(size)) - c(size // 2)).to(F64) / c(sigma, F64)
        weights = v.apply("exp", -0.5 * distances * distances)
        return (weights / weights.reduce("sum", [0])).to(F32)
    row = np.ones(1)
    for step in range(int(known(size)) // 2):
        row = np.convolve(row, [1, -2 if kind == Window.CURVATURE and not step else 2, 1])
    return v.value(row, F32)


@lowers(convolve.Convolve)
def _convolve(op: convolve.Convolve, batch: Batch, c: Columns, x: Value, *_: Value) -> Value:
    given, terms = iter(need_plain(op.parameters)), []
    for windows in op.terms:
        term, factor = x, c(next(given), F32)
        for axis, kind in enumerate(windows, op.first_axis):
            weights, extent = _window(kind, next(given), next(given), c), c(batch.shape[axis])
            offsets = v.count(weights.extent(0)) - weights.extent(0) / 2
            places = inside(v.count(extent).along(0, 2) + offsets, extent, Border.REFLECT_101)
            term = weighted(term, axis, places, weights)
        terms.append(term * factor)
    return numbers.cast(functools.reduce(operator.add, terms), batch.dtype)


@lowers(convolve.Correlate)
def _correlate(
    op: convolve.Correlate,
    batch: Batch,
    c: Columns,
    x: Value,
    kernel: Value,
    fill: Value,
    *_: Value,
) -> Value:
    sizes, anchor = [int(known(n)) for n in batch.inputs[1].shape], c.all(need_plain(op.anchor))
    if kernel.rank != op.axes or fill.rank or math.prod(sizes) > _MOST_TAPS:
        raise Untranslatable(f"it has a kernel for each frame, or one of over {_MOST_TAPS} taps")
    x, axes = x.to(F32), range(op.first_axis, op.first_axis + op.axes)
    for axis, size, start in zip(axes, sizes, anchor, strict=True):
        extent = c(batch.inputs[0].shape[axis])
        at = v.count(c(batch.shape[axis]) + size - 1) - start
        x = x.take(inside(at, extent, op.border), axis)
        if op.border == Border.CONSTANT:
            x = v.where(((at >= 0) & (at < extent)).along(axis, x.rank), x, fill.to(F32))
    shape, weights, terms = c.all(batch.shape), kernel.reshape([-1]), []
    for i, offsets in enumerate(itertools.product(*map(range, sizes))):
        starts = [0] * axes.start + [*offsets] + [0] * (x.rank - axes.stop)
        terms.append(x.cut(starts, shape) * weights.take(i))
    return numbers.cast(functools.reduce(operator.add, terms), batch.dtype)


def _inverse(rows: list[list[Any]]) -> list[list[Any]]:
    def determinant(m: list[list[Any]]) -> Any:
        return m[0][0] if len(m) == 1 else sum(m[0][j] * cofactor(m, 0, j) for j in range(len(m)))

    def cofactor(m: list[list[Any]], i: int, j: int) -> Any:
        return determinant([r[:j] + r[j + 1 :] for k, r in enumerate(m) if k != i]) * (-1) ** (
            i + j
        )

    square, span = [row[:-1] for row in rows], range(len(rows))
    whole = determinant(square)
    linear = [[cofactor(square, j, i) / whole for j in span] for i in span]
    return [[*row, -sum(row[j] * rows[j][-1] for j in span)] for row in linear]


def _coordinates(
    op: warp.Warp, size: list[Any], c: Columns, operands: tuple[Value, ...]
) -> list[Value]:
    """Where each output comes from, x first."""
    mapping, n = op.mapping, op.axes
    if isinstance(mapping, warp.Maps) and operands[0].rank == n:
        return [x + mapping.shift for x in operands]
    if not isinstance(mapping, warp.Affine) or (operands and operands[0].rank > 2):
        raise Untranslatable("no export has a form for its map of coordinates")
    if operands:
        entries = [operands[0].reshape([-1]).take(i).to(F64) for i in range(n * (n + 1))]
    else:
        entries = [c.value(x, F32).to(F64) for x in mapping.matrix]
    rows = [entries[i : i + n + 1] for i in range(0, len(entries), n + 1)]
    centres = [(v.count(x).to(F64) + 0.5).along(axis, n) for axis, x in enumerate(size)][::-1]
    rows = _inverse(rows) if mapping.invert else rows
    return [sum(map(operator.mul, row, centres), row[-1]).to(F32) for row in rows]


@lowers(warp.Warp)
def _warp(op: warp.Warp, batch: Batch, c: Columns, x: Value, *operands: Value) -> Value:
    nearest, space = op.filter == Filter.INTERP_NN, slice(op.first_axis, op.first_axis + op.axes)
    if op.backdrop or not known(op.mask) or not (nearest or op.filter == Filter.INTERP_LINEAR):
        raise Untranslatable("only nearest and linear warps have a form in exports")
    shape, extents = c.all(batch.shape), c.all(batch.inputs[0].shape)[space]
    around = (math.prod(shape[: space.start]), math.prod(extents), math.prod(shape[space.stop :]))
    pixels, sides = x.reshape(around), []
    for at in _coordinates(op, shape[space], c, operands)[::-1]:
        at = v.clip(v.where(v.apply("equal", at, at), at, -2), -(2**40), 2**40).reshape([-1])
        low = v.floor(at if nearest else at - 0.5)
        share = (at - 0.5 - low).along(0, 2)
        sides.append([(low.to(I64), 1 - share), (low.to(I64) + 1, share)][: 2 - nearest])
    terms = []
    for corner in itertools.product(*sides):
        place, within = v.value(0, I64), v.value(True)
        for (at, _), extent in zip(corner, extents, strict=True):
            place = place * extent + v.clip(at, 0, extent - 1)
            within &= (at >= 0) & (at < extent)
        term = pixels.take(place, 1).to(x.dtype if nearest else F32)
        if op.fill is not None:
            term = v.where(
                within.along(0, 2), term, numbers.cast(v.value(op.fill, F32), term.dtype)
            )
        terms.append(term if nearest else math.prod((y for _, y in corner), start=term))
    return numbers.cast(functools.reduce(operator.add, terms), batch.dtype).reshape(shape)
