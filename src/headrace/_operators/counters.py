"""The epoch and the step, as values in the graph."""

from __future__ import annotations

import numpy as np

from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Batch


@operator("epoch", devices=("cpu",), counts=True)
def epoch(ctx: Context, /, *, reader_name: str | None = None, per_batch: bool = False) -> Batch:
    """Each sample's epoch, counted from 0 (an int64 scalar).

    It is that of the reader called `reader_name`, by default the first, or with no reader that of
    the external sources. Prefetching never makes it late, and a checkpoint carries it on.

    Without `pad_last_batch`, a batch may hold the end of one epoch and the start of the next.
    `per_batch` gives all its samples the first one's epoch, for values that must be the same
    throughout a batch, such as the size of its images.
    """
    return ctx.batch(ctx.epochs(reader_name, per_batch))


@operator("step", devices=("cpu",), counts=True)
def step(ctx: Context, /) -> Batch:
    """The number of batches before this one, over all epochs (an int64 scalar).

    Prefetching never makes it late, and a checkpoint carries it on.
    """
    return ctx.batch(np.full(len(ctx), ctx.step(), np.int64))
