from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.gather import Gather


@forms(Gather)
def _gather(op: Gather, batches: Sequence[Batch]) -> Form:
    return Form([("gather", few_each(elements(batches[-1])))])
