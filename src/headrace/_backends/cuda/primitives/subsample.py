from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.subsample import Subsample


@forms(Subsample)
def _subsample(op: Subsample, batches: Sequence[Batch]) -> Form:
    return Form([("subsample", few_each(elements(batches[-1])))])
