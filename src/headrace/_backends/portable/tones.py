"""Primitives that map colours and points."""

from __future__ import annotations

import functools
import operator

from headrace._backends.portable import numbers
from headrace._backends.portable import values as v
from headrace._backends.portable.lowering import lowers, need_plain
from headrace._backends.portable.numbers import Columns, known
from headrace._backends.portable.values import F32, F64, I64, Untranslatable, Value
from headrace._tape.batch import Batch
from headrace._tape.primitives import colour, points


def _affine(x: Value, matrix: Value, batch: Batch, c: Columns) -> Value:
    """Maps the last axis. The matrix's last column is the offset."""
    inputs = matrix.extent(1) - 1
    linear = matrix.cut([0, 0], [matrix.extent(0), inputs]).transpose([1, 0])
    mapped = x.to(F32).reshape([-1, inputs]) @ linear + matrix.take(inputs, 1)
    return numbers.cast(mapped, batch.dtype).reshape(c.all(batch.shape))


@lowers(colour.ColourMatrix)
def _colour_matrix(op: colour.ColourMatrix, batch: Batch, c: Columns, x: Value, *_: Value) -> Value:
    weights = c.all(need_plain(op.weights), F64)
    terms = (v.value(basis) * weight for basis, weight in zip(op.basis, weights, strict=True))
    return _affine(x, functools.reduce(operator.add, terms).to(F32), batch, c)


@lowers(points.MapPoints)
def _map_points(op: points.MapPoints, batch: Batch, c: Columns, x: Value, matrix: Value) -> Value:
    if matrix.rank != 2:
        raise Untranslatable("it has a matrix for each frame")
    return _affine(x, matrix, batch, c)


@lowers(colour.Equalise)
def _equalise(op: colour.Equalise, batch: Batch, c: Columns, x: Value) -> Value:
    if known(op.method) != 0:
        raise Untranslatable("no export has a form for what it computes")
    space, shape = (op.first_axis, op.first_axis + 1), c.all(batch.shape)
    outer = [1 if axis in space else extent for axis, extent in enumerate(shape)]
    planes = functools.reduce(operator.mul, outer, v.value(1, I64))
    bins = x.to(I64) + (v.count(planes) * 256).reshape(outer)
    counts = Value("histogram", [bins.reshape([-1]), planes * 256], I64, 1).reshape([-1, 256])
    below = counts.cumsum(1)
    pixels = below.reduce("max", [1])
    lowest = v.where(counts > 0, below, pixels).reduce("min", [1])
    scaled = (below - lowest).to(F32) * (255 / v.apply("maximum", pixels - lowest, 1).to(F32))
    table = v.where(lowest < pixels, v.apply("rint", v.clip(scaled, 0, 255)).to(I64), v.count(256))
    return table.to(x.dtype).reshape([-1]).take(bins)
