from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.colour import ColourMatrix, Equalise, Retouch, Touch

_MAP_BYTES, _LEVELS_BYTES = 100, 9 * 256  # a ChannelMap, and a Levels
_COUNTED_BY_THREAD = 32


@forms(ColourMatrix)
def _colour_matrix(op: ColourMatrix, batches: Sequence[Batch]) -> Form:
    result, axis = batches[-1], op.weights.frame_axis
    frames = 1 if axis < 0 else result.shape[axis]
    pixels = elements(result) // op.basis.shape[1]
    return Form([("colour_maps", frames), ("colour_matrix", few_each(pixels))], frames * _MAP_BYTES)


@forms(Equalise)
def _equalise(op: Equalise, batches: Sequence[Batch]) -> Form:
    result, axis = batches[-1], op.first_axis
    planes, size = elements(result, 0, axis) * elements(result, axis + 2), elements(result)
    turns = 256 * planes, few_each(size, _COUNTED_BY_THREAD), planes, few_each(size)
    return Form([("equalise", threads) for threads in turns], planes * _LEVELS_BYTES)


@forms(Retouch)
def _retouch(op: Retouch, batches: Sequence[Batch]) -> Form:
    size, pixels = elements(batches[-1]), elements(batches[-1], 0, 2)
    launches = [("retouch_start", few_each(size, _COUNTED_BY_THREAD))]
    for touch, _ in op.steps:
        counts = xp.either(touch == Touch.CONTRAST, touch >= Touch.STRETCH)
        launches += [
            ("retouch_count", xp.where(counts, few_each(size, _COUNTED_BY_THREAD), 0)),
            ("retouch_curves", xp.where(counts, 1, 0)),
            ("retouch_apply", xp.where(touch == Touch.NONE, 0, few_each(pixels))),
        ]
    return Form(launches, 3 * len(op.steps) * _LEVELS_BYTES + size)
