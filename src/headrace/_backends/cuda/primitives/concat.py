from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.concat import Concat


@forms(Concat)
def _concat(op: Concat, batches: Sequence[Batch]) -> Form:
    return Form([("concat", few_each(elements(batches[-1]), 8))])
