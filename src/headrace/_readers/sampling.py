"""The tables behind weights, samplers and length buckets, checked once."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._tape.batch import Array

_SAMPLES_IN_FLIGHT = 4096  # the batches that are planned may lie in several epochs


def digest(parts: Iterable[bytes | Array]) -> str:
    """Short, since it guards against mistakes, not forgery."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hashed.update(part)
    return hashed.hexdigest()[:12]


def _vector(value: Any, kinds: str) -> Array | None:
    try:
        if isinstance(value, range):
            value = np.arange(value.start, value.stop, value.step)
        array = np.asarray(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return array if array.ndim == 1 and (array.dtype.kind in kinds or not array.size) else None


def _amounts(name: str, value: Any, size: int, other: str) -> Array:
    array = _vector(value, "biuf")
    if array is None:
        raise ArgumentError(
            f"`{name}` must be {other}, or a number for each sample, not {value!r:.80}."
        )
    if len(array) != size:
        raise ArgumentError(
            f"`{name}` has {len(array)} numbers, but the reader has {size} samples. Give one for "
            "each, in the order that the reader has without shuffling or shards."
        )
    if not (array.min() >= 0 and array.max() < np.inf):
        row = int(np.argmin((array >= 0) & (array < np.inf)))
        raise ArgumentError(
            f"`{name}` is {array[row]} for sample {row}, but must be finite and not negative."
        )
    return array


def running_weights(weights: Any, size: int, labels: Array | None) -> Array:
    if isinstance(weights, str) and weights == "balanced":
        if labels is None or labels.size != size:
            raise ArgumentError(
                'sample_weights="balanced" needs one label for each sample, known before reading, '
                "and this reader has none such. Give a weight for each sample."
            )
        classes, counts = np.unique(labels, return_counts=True)
        totals: Array = (1 / counts)[np.searchsorted(classes, labels.ravel())]
    else:
        totals = _amounts("sample_weights", weights, size, '"balanced"').astype(np.float64)
    if not totals.any():
        raise ArgumentError("all `sample_weights` are 0. At least one must be above that.")
    totals /= totals.max()  # so that the sum is finite
    return np.cumsum(totals, out=totals)


def sample_lengths(wanted: Any, size: int, own: Callable[[], Array] | None) -> Array:
    if wanted is True:
        if own is None:
            raise ArgumentError(
                "this reader does not know its samples' lengths. Give `bucket_by_length` a "
                "length for each sample."
            )
        wanted = own()
    return _amounts("bucket_by_length", wanted, size, "True").astype(np.float32)


class Sampler:
    """The indices of each epoch's samples."""

    def __init__(self, given: Any, size: int) -> None:
        self.varies = callable(given)
        self._function = given if self.varies else None
        self._size = size
        first = self._checked(given(0), "`sampler(0)`") if self.varies else self._checked(given)
        self.length = len(first)
        self.digest = digest([first])
        self._epochs = {0: first}

    def at(self, epoch: int) -> Array:
        if self._function is None:
            return self._epochs[0]
        if epoch not in self._epochs:
            chosen = self._checked(self._function(epoch), f"`sampler({epoch})`")
            if len(chosen) != self.length:
                raise ArgumentError(
                    f"`sampler({epoch})` has {len(chosen)} indices, but `sampler(0)` had "
                    f"{self.length}. Every epoch must be as long."
                )
            if len(self._epochs) >= max(2, _SAMPLES_IN_FLIGHT // self.length):
                del self._epochs[next(iter(self._epochs))]
            self._epochs[epoch] = chosen
        return self._epochs[epoch]

    def _checked(self, value: Any, name: str = "`sampler`") -> Array:
        array = _vector(value, "iu")
        if array is None or not len(array):
            raise ArgumentError(
                f"{name} must be a list or array of samples' indices, not {value!r:.80}. For a new "
                "list each epoch, give `sampler` a function of the epoch's number."
            )
        if array.min() < 0 or array.max() >= self._size:
            wrong = array[(array < 0) | (array >= self._size)][0]
            raise ArgumentError(
                f"{name} has the index {wrong}, but the samples are 0 to {self._size - 1}."
            )
        return array.astype(np.int64)
