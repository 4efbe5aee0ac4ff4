from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.lookup import Lookup


@forms(Lookup)
def _lookup(op: Lookup, batches: Sequence[Batch]) -> Form:
    return Form([("lookup", few_each(elements(batches[-1])))])
