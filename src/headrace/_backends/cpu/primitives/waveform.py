from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.waveform import PHASES, ChangeRate, Emphasis, LoudRegion, UnpackPcm

_TAP_GROUP = 16  # kTapGroup


@lowers(UnpackPcm)
def _unpack_pcm(op: UnpackPcm, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("unpack_pcm", [op.offset, op.coding, op.channels])


@lowers(Emphasis)
def _emphasis(op: Emphasis, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("emphasis", [op.factor, -1 if op.border is None else op.border])


@functools.cache
def _polyphase(lobes: int) -> Array:
    """See native/primitives/waveform.h."""
    taps = -(-2 * lobes // _TAP_GROUP) * _TAP_GROUP
    distance = np.arange(taps) - (lobes - 1) - np.arange(PHASES + 1)[:, None] / PHASES
    weights = np.sinc(distance) * np.cos(np.pi * distance / (2 * lobes + 1 / PHASES)) ** 2
    # Exact zeros let an unchanged rate leave the samples as they are.
    weights[(abs(distance) > lobes) | ((distance % 1 == 0) & (distance != 0))] = 0
    return np.stack([weights[:-1], np.diff(weights, axis=0)], axis=1).astype(np.float32)


@lowers(ChangeRate)
def _change_rate(op: ChangeRate, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("change_rate", [op.step, op.lobes - 1], [_polyphase(op.lobes)])


@lowers(LoudRegion)
def _loud_region(op: LoudRegion, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("loud_region", [op.window, op.ratio, op.reference])
