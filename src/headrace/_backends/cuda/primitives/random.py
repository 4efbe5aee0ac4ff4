from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.random import Distribution, Random

_KERNELS = {
    Distribution.NORMAL: "normal",
    Distribution.SHOT: "shot",
    Distribution.SALT_AND_PEPPER: "salt_and_pepper",
}
_FAULTS: list[Callable[..., str]] = [
    lambda options, *_: f"there are {options:.0f} options. Give at least one.",
    lambda weights, options, *_: (
        f"`p` has {weights:.0f} values for {options:.0f} options. Give it one for each."
    ),
    lambda *_: "`p` must hold finite numbers of 0 or more, and not only zeros.",
]


@forms(Random)
def _random(op: Random, batches: Sequence[Batch]) -> Form:
    threads = few_each(elements(batches[-1]))
    if op.distribution != Distribution.PICK:
        return Form([(_KERNELS.get(op.distribution, "draw"), threads)])
    sizes = [*map(elements, batches[-1].inputs), *[table.size for table in op.tables], 0]
    return Form([("weigh_options", 1), ("pick", threads)], 8 * sizes[1], faults=_FAULTS)
