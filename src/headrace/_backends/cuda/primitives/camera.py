from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.camera import Demosaic, JpegRoundTrip


@forms(Demosaic)
def _demosaic(op: Demosaic, batches: Sequence[Batch]) -> Form:
    return Form([("demosaic", few_each(elements(batches[-1])))])


@forms(JpegRoundTrip)
def _round_trip(op: JpegRoundTrip, batches: Sequence[Batch]) -> Form:
    result = batches[-1]
    height, width, _ = result.shape[-3:]
    blocks = 3 * elements(result, 0, -3) * few_each(height, 8) * few_each(width, 8)
    pixels = elements(result, 0, -1)
    return Form([("round_trip_blocks", blocks), ("round_trip_pixels", pixels)], 64 * blocks)
