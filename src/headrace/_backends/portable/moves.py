"""Primitives that move, pick, convert or add up elements."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from headrace._backends.portable import numbers
from headrace._backends.portable import values as v
from headrace._backends.portable.lowering import lowers
from headrace._backends.portable.numbers import Columns, known
from headrace._backends.portable.values import BOOL, F32, F64, I64, Untranslatable, Value
from headrace._tape import primitives
from headrace._tape.batch import Batch
from headrace._tape.primitives import concat, expression, gather, links, lookup, reduce, subsample
from headrace._tape.symbols import Symbol


@lowers(primitives.View)
def _view(op: primitives.View, batch: Batch, c: Columns, x: Value) -> Value:
    axes, before = sorted(op.axes, key=lambda axis: axis.source), batch.inputs[0].shape
    if any(axis.extent is not before[axis.source] for axis in axes):
        x = x.cut(c.all([axis.start for axis in axes]), c.all([axis.extent for axis in axes]))
    for axis in axes:
        if isinstance(axis.flip, Symbol) or known(axis.flip):
            forward = v.count(extent := c(axis.extent))
            x = x.take(
                v.where(c.value(axis.flip, BOOL), extent - 1 - forward, forward), axis.source
            )
    return x.transpose([axis.source for axis in op.axes])


def _per_index(columns: Any, axis: int, rank: int, c: Columns, dtype: Any) -> Value:
    if len(columns) == 1:
        return c.value(columns[0], dtype)
    return v.vector(c.all(columns, dtype), dtype).along(axis, rank)


@lowers(primitives.Convert)
def _convert(op: primitives.Convert, batch: Batch, c: Columns, x: Value) -> Value:
    if op.mean:
        mean, scale = (_per_index(y, op.axis, x.rank, c, F32) for y in (op.mean, op.scale))
        x = (x.to(F32) - mean) * scale
        x = x + op.shift if op.shift else x
    return numbers.cast(x, batch.dtype)


@lowers(primitives.Pad)
def _pad(op: primitives.Pad, batch: Batch, c: Columns, x: Value) -> Value:
    inner, before = batch.inputs[0].shape, op.before
    after = [
        whole - start - own for whole, start, own in zip(batch.shape, before, inner, strict=True)
    ]
    padded = v.pad(x, c.all(before), c.all(after))
    if not any(isinstance(fill, Symbol) or known(fill) for fill in op.fill):
        return padded
    fill = numbers.cast(_per_index(op.fill, op.axis, x.rank, c, F64), x.dtype)
    if len(op.fill) > 1:  # there may be more values than channels
        fill = fill.take(v.count(c(batch.shape[op.axis])), op.axis)
    inside = []
    for axis, (start, own) in enumerate(zip(c.all(before), c.all(inner), strict=True)):
        places = v.count(c(batch.shape[axis])) - start
        inside.append(((places >= 0) & (places < own)).along(axis, x.rank))
    return v.where(functools.reduce(operator.and_, inside), padded, fill)


@lowers(links.Reshape)
def _reshape(op: links.Reshape, batch: Batch, c: Columns, x: Value) -> Value:
    if batch.dtype != x.dtype:
        if x.dtype != BOOL and not (
            x.dtype.kind in "iu"
            and batch.dtype.kind in "iu"
            and x.dtype.itemsize == batch.dtype.itemsize
        ):
            raise Untranslatable("it reads the bytes of one type as another")
        x = x.to(batch.dtype)
    return x if batch.shape == () == batch.inputs[0].shape else x.reshape(c.all(batch.shape))


@lowers(subsample.Subsample)
def _subsample(op: subsample.Subsample, batch: Batch, c: Columns, x: Value) -> Value:
    for axis, step in enumerate(op.steps):
        if isinstance(step, Symbol) or known(step) != 1:
            x = x.take(v.count(c(batch.shape[axis])) * c(step), axis)
    return x


@lowers(gather.Gather)
def _gather(op: gather.Gather, batch: Batch, c: Columns, x: Value, indices: Value) -> Value:
    return x.take(indices, op.axis)


@lowers(concat.Concat)
def _concat(op: concat.Concat, batch: Batch, c: Columns, *parts: Value) -> Value:
    if op.new:
        shape = c.all([*batch.shape[: op.axis], 1, *batch.shape[op.axis + 1 :]])
        parts = tuple(x.reshape(shape) for x in parts)
    return v.concat(parts, op.axis)


@lowers(lookup.Lookup)
def _lookup(op: lookup.Lookup, batch: Batch, c: Columns, x: Value, *own: Value) -> Value:
    table = own[0] if own else v.value(op.table)
    length, at = table.extent(-1), x.to(I64)
    at = v.where((at >= 0) & (at < length), at, length - 1)
    if table.rank == 2:
        at += (v.count(table.extent(0)) * length).along(op.axis, x.rank)
    return table.reshape([-1]).take(at)


@lowers(expression.Expression)
def _expression(op: expression.Expression, batch: Batch, c: Columns, *inputs: Value) -> Value:
    given = iter(inputs)
    values = [next(given) if x is None else v.value(x) for x in op.operands]
    for step in op.steps:
        values.append(numbers.step(step.op, step.dtype, [values[i] for i in step.operands]))
    return (
        values[-1].expand(c.all(batch.shape))
        if op.steps[-1].op == "copy" and batch.ndim
        else values[-1]
    )


@lowers(reduce.Reduce)
def _reduce(op: reduce.Reduce, batch: Batch, c: Columns, x: Value, *centre: Value) -> Value:
    shape, real = c.all(batch.shape), x.dtype.kind == "f"
    if op.kind in ("min", "max"):
        if x.dtype == np.uint64:
            raise Untranslatable("it computes with UINT64")
        wide = x.to(v.roomy(x.dtype))
        if real:
            wide = v.where(
                v.apply("equal", wide, wide), wide, math.inf * (1 if op.kind == "min" else -1)
            )
        return wide.reduce(op.kind, op.axes).to(x.dtype).reshape(shape)
    terms = x.to(F64 if real or op.kind == "squares" else I64)
    if centre:
        kept = [
            1 if axis in op.axes else extent
            for axis, extent in enumerate(c.all(batch.inputs[0].shape))
        ]
        means = centre[0].to(F64).reshape([-1])
        places = v.count(math.prod(kept, start=v.value(1, I64))) % means.extent(0)
        terms -= means.take(places).reshape(kept)
    total = (terms * terms if op.kind == "squares" else terms).reduce("sum", op.axes).reshape(shape)
    if total.dtype == I64 and op.divisor is None and not op.root:
        return total.to(batch.dtype)
    total = total.to(F64) if op.divisor is None else total.to(F64) / c(op.divisor, F64)
    total = v.apply("sqrt", total) if op.root else total
    if batch.dtype.kind != "f":
        total = v.where(total < 0, v.apply("ceil", total), v.floor(total))
    return numbers.cast(total, batch.dtype)
