from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import THREADS, Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.boxes import MatchAnchors, ScaleBoxes


@forms(ScaleBoxes)
def _scale_boxes(op: ScaleBoxes, batches: Sequence[Batch]) -> Form:
    return Form([("scale_boxes", few_each(elements(batches[-1])))])


@forms(MatchAnchors)
def _match_anchors(op: MatchAnchors, batches: Sequence[Batch]) -> Form:
    boxes = elements(batches[-1].inputs[1])
    launches = [("favourite_anchors", boxes * THREADS), ("match_anchors", len(op.centred))]
    return Form(launches, 4 * boxes)
