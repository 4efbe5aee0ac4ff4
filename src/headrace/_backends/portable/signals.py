"""Primitives of sound."""

from __future__ import annotations

import math

from headrace._backends.portable import values as v
from headrace._backends.portable.filters import inside, weighted
from headrace._backends.portable.lowering import lowers
from headrace._backends.portable.numbers import Columns, known
from headrace._backends.portable.values import F32, F64, I32, I64, Value
from headrace._tape.batch import Batch
from headrace._tape.primitives import project, spectrum, waveform
from headrace._tape.primitives.convolve import Border


@lowers(spectrum.Spectrum)
def _spectrum(op: spectrum.Spectrum, batch: Batch, c: Columns, x: Value) -> Value:
    nfft, shape, signal = int(known(op.nfft)), c.all(batch.shape), x.reshape([-1])
    frames, total = math.prod(shape[:-1] if op.time_major else shape[1:]), signal.extent(0)
    places = (v.count(frames) * c(op.step) + op.first).along(0, 2) + v.count(c(op.length))
    taken = signal.take(inside(places, total, Border.REFLECT_101 if op.reflect else Border.CLAMP))
    if not op.reflect:
        taken *= ((places >= 0) & (places < total)).to(F32)
    if op.window is not None:
        taken *= op.window
    taken = v.pad(taken, [0, 0], [0, nfft - c(op.length)])
    result = Value("power_spectrum", [taken], F32, 2, nfft=nfft)
    result = v.apply("sqrt", result) if op.power == 1 else result
    return (result if op.time_major else result.transpose([1, 0])).reshape(shape)


@lowers(project.Project)
def _project(op: project.Project, batch: Batch, c: Columns, x: Value) -> Value:
    weights, rows = op.matrices[known(op.which)].weights, x.move(op.axis, 0)
    product = v.value(weights) @ rows.reshape([weights.shape[1], -1])
    return product.reshape([len(weights), *rows.shape[1:]]).move(0, op.axis)


@lowers(waveform.Emphasis)
def _emphasis(op: waveform.Emphasis, batch: Batch, c: Columns, x: Value) -> Value:
    signal = x.reshape([-1])
    last = signal.extent(0) - 1
    first = (
        v.value(0, x.dtype)
        if op.border is None
        else signal.take(v.apply("minimum", last, op.border))
    )
    factor = c.value(op.factor, x.dtype)
    before = v.concat([first.reshape([1]), signal.cut([0], [last])])
    return (signal - before * factor).reshape(c.all(batch.shape))


@lowers(waveform.ChangeRate)
def _change_rate(op: waveform.ChangeRate, batch: Batch, c: Columns, x: Value) -> Value:
    return change_rate(x, c(op.step, F64), c(batch.shape[0]), op.lobes)


def change_rate(x: Value, step: v.Operand, length: v.Operand, lobes: int) -> Value:
    times = v.count(length).to(F64) * step
    phases = ((times - v.floor(times)) * waveform.PHASES).to(F32)
    row = v.apply("minimum", v.floor(phases), waveform.PHASES - 1)
    table = waveform.sinc_weights(lobes, 2 * lobes)
    low, high = (v.value(table, F32).take(row.to(I64) + i) for i in (0, 1))
    places = v.floor(times).to(I64).along(0, 2) + (v.count(2 * lobes) - (lobes - 1))
    weights = low + (high - low) * (phases - row).along(0, 2)
    weights *= ((places >= 0) & (places < x.extent(0))).to(F32)
    return weighted(x, 0, v.clip(places, 0, x.extent(0) - 1), weights)


@lowers(waveform.LoudRegion)
def _loud_region(op: waveform.LoudRegion, batch: Batch, c: Columns, x: Value) -> list[Value]:
    signal = x.reshape([-1]).to(F64)
    length, sums = signal.extent(0), (signal * signal).cumsum()
    window, places = v.apply("minimum", length, op.window), v.count(length)
    energy = sums - v.pad(sums, [window], [0]).cut([0], [length])
    reference = window.to(F64) * op.reference if op.reference else energy.reduce("max", [0])
    loud = energy >= reference * op.ratio
    first = v.where(loud, places, length).reduce("min", [0])
    last = v.where(loud, places, -1).reduce("max", [0])
    start = v.apply("maximum", first - window + 1, 0)
    return [v.where(last < first, 0, y).to(I32).reshape([]) for y in (start, last + 1 - start)]
