"""Primitives that work on sound over time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.xp import Column


@dataclass(slots=True)
class UnpackPcm(Primitive):
    """Plain values or a FLAC file, from byte `offset`, to float32, int16 or int32 at full scale.

    The result is (frames, channels), or with one axis their average. Stored integers are shifted to
    the result's width; floats and averages are rounded and saturated.
    """

    offset: Column
    coding: Column  # as in native/primitives/pcm.h
    channels: Column
    own_rate: Column | None = None  # the files', where the graph names none; only for advice


@dataclass(slots=True)
class Emphasis(Primitive):
    """`x[i] - factor * x[i - 1]` over a flat float32 or float64 sample.

    Before the first element stands the one at `border` (at most the last), or with None a zero.
    """

    factor: Column
    border: int | None


@dataclass(slots=True)
class ChangeRate(Primitive):
    """Output i is float32 input at time `i * step` along the first axis, with zeros outside.

    The filter is a sinc under a Hann window, with `lobes` input samples to each side. It is
    tabulated at `PHASES` points a sample, and linear between them.
    """

    step: Column
    lobes: int


PHASES = 32


def sinc_weights(lobes: int, taps: int) -> Array:
    """A row for each phase from 0 to 1. Its first tap lies `lobes - 1` samples early."""
    distance = np.arange(taps) - (lobes - 1) - np.arange(PHASES + 1)[:, None] / PHASES
    weights: Array = np.sinc(distance) * np.cos(np.pi * distance / (2 * lobes + 1 / PHASES)) ** 2
    # Exact zeros let an unchanged rate leave the samples as they are.
    weights[(abs(distance) > lobes) | ((distance % 1 == 0) & (distance != 0))] = 0
    return weights


def lobes_for(quality: float) -> int:
    return int(0.007 * quality**2 - 0.09 * quality + 3.5)


def change_rate(x: Batch, step: Column, length: Column, quality: float) -> Batch:
    """`(length - 1) * step` lies within the input. `quality` is from 0 to 100."""
    return x.then(ChangeRate(step, lobes_for(quality)), shape=(length, *x.shape[1:]))


def files_rate(x: Batch) -> Column | None:
    """The sampling rate of the files that `x` comes from, as far as the tape still shows it."""
    while x.inputs and not isinstance(x.op, UnpackPcm | ChangeRate):
        x = x.inputs[0]
    return x.op.own_rate if isinstance(x.op, UnpackPcm) else None


@dataclass(slots=True)
class LoudRegion(Primitive):
    """The start and the length (int32) of what all loud windows of a flat float32 sample span.

    A window is loud if its mean square is `ratio * reference` or more. A `reference` of 0 stands
    for the loudest window's.
    """

    window: int
    ratio: float
    reference: float
