from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.paste import Paste


@forms(Paste)
def _paste(op: Paste, batches: Sequence[Batch]) -> Form:
    return Form([("paste", few_each(elements(batches[-1])))])
