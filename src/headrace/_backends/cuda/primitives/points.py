from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.points import MapPoints


@forms(MapPoints)
def _map_points(op: MapPoints, batches: Sequence[Batch]) -> Form:
    return Form([("map_points", few_each(elements(batches[-1])))])
