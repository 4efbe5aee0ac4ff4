from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.waveform import ChangeRate, Emphasis, LoudRegion

_STRETCH = 64  # kStretch


@forms(Emphasis)
def _emphasis(op: Emphasis, batches: Sequence[Batch]) -> Form:
    return Form([("emphasis", few_each(elements(batches[-1])))])


@forms(ChangeRate)
def _change_rate(op: ChangeRate, batches: Sequence[Batch]) -> Form:
    return Form([("change_rate", elements(batches[-1]))])


@forms(LoudRegion)
def _loud_region(op: LoudRegion, batches: Sequence[Batch]) -> Form:
    stretches = few_each(elements(batches[-1].inputs[0]), _STRETCH)
    turns = stretches, 1, stretches, stretches, 1
    return Form([("loud_region", threads) for threads in turns], 16 + 8 * stretches)
