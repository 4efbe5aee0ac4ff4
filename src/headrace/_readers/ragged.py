"""Rows of different lengths, kept back to back in one array."""

from __future__ import annotations

import numpy as np

from headrace._tape.batch import Array


def starts_of(lengths: Array) -> Array:
    """Where each row begins, and last where the final one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def take(values: Array, starts: Array, rows: Array) -> tuple[Array, Array]:
    """The values and the starts of the chosen `rows`."""
    lengths = starts[rows + 1] - starts[rows]
    new = starts_of(lengths)
    shifts = starts[rows] - new[:-1]
    if not shifts.any():
        return values[: new[-1]], new
    taken = np.empty((new[-1], *values.shape[1:]), values.dtype)
    # In pieces, since an index for every value would take more memory than the values.
    for first in range(0, len(rows), 1 << 14):
        last = min(first + (1 << 14), len(rows))
        places = np.repeat(shifts[first:last], lengths[first:last])
        places += np.arange(new[first], new[last])
        taken[new[first] : new[last]] = values.take(places, axis=0)
    return taken, new
