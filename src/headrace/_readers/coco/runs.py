"""Masks as lengths of runs, which go down the columns and start with the background."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._tape.batch import Array

_MOST_DIGITS = 7  # of five bits, for a signed difference of 32-bit lengths


def lengths(counts: Any, pixels: int) -> Array:
    """From COCO's list or string. Raises `ValueError` if they are not runs within `pixels`."""
    runs = _unpack(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if runs.ndim != 1 or ((runs < 0) | (runs > pixels)).any() or runs.sum() > pixels:
        raise ValueError
    return runs.astype(np.uint32)


def _unpack(text: str) -> Array:
    """A number is digits of five bits, lowest first. A sixth bit says that another follows."""
    digits = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - ord("0")
    if not len(digits) or digits.min() < 0 or digits.max() > 63 or digits[-1] & 32:
        raise ValueError
    ends = np.flatnonzero(digits < 32) + 1
    widths = np.diff(ends, prepend=0)
    if widths.max() > _MOST_DIGITS:
        raise ValueError
    places = np.arange(len(digits)) - np.repeat(ends - widths, widths)
    numbers: Array = np.add.reduceat((digits & 31) << 5 * places, ends - widths)
    numbers -= (digits[ends - 1] >> 4) << 5 * widths
    # From the fourth on, each is the difference from the last run of its kind.
    numbers[1::2] = numbers[1::2].cumsum()
    numbers[2::2] = numbers[2::2].cumsum()
    return numbers
