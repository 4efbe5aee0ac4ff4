from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import lower
from headrace._backends.cuda.primitives import Form, elements, forms
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.reduce import Reduce, count

_LEAST_IN_PART, _MOST_PARTS, _ENOUGH_THREADS = 16, 1024, 32768


@forms(Reduce)
def _reduce(op: Reduce, batches: Sequence[Batch]) -> Form:
    results, each = elements(batches[-1]), count(batches[-1].inputs[0], op.axes)
    useful = xp.minimum(each // _LEAST_IN_PART, _ENOUGH_THREADS // xp.maximum(results, 1))
    parts = xp.clip(useful, 1, _MOST_PARTS)
    call = lower(op, batches)
    launches = [("reduce_parts", results * parts), ("reduce_join", results)]
    return Form(launches, 8 * results * parts, call._replace(numbers=[parts, *call.numbers]))
