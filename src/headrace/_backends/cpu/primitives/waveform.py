from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.waveform import (
    ChangeRate,
    Emphasis,
    LoudRegion,
    UnpackPcm,
    sinc_weights,
)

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
    weights = sinc_weights(lobes, taps)
    return np.stack([weights[:-1], np.diff(weights, axis=0)], axis=1).astype(np.float32)


@lowers(ChangeRate)
def _change_rate(op: ChangeRate, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("change_rate", [op.step, op.lobes - 1], [_polyphase(op.lobes)])


@lowers(LoudRegion)
def _loud_region(op: LoudRegion, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("loud_region", [op.window, op.ratio, op.reference])
