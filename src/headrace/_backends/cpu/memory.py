"""Between NumPy's arrays and the runtime's samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from headrace import _native
from headrace._tape import xp
from headrace._tape.batch import Array, HostData, Repeated
from headrace._tape.xp import Column


class Rows(Sequence[Array]):
    """Samples of different shapes in native memory. An array is made only when one is asked for."""

    def __init__(
        self, samples: _native.Samples, dtype: np.dtype[Any], shape: Sequence[Column]
    ) -> None:
        self.samples = samples
        self._dtype = dtype
        self._shape = shape

    def __len__(self) -> int:
        return len(self.samples)

    def select(self, rows: Array, shape: Sequence[Column]) -> Rows:
        return Rows(self.samples.take(rows), self._dtype, shape)

    @overload
    def __getitem__(self, row: int) -> Array: ...
    @overload
    def __getitem__(self, row: slice) -> list[Array]: ...
    def __getitem__(self, row: int | slice) -> Array | list[Array]:
        if isinstance(row, slice):
            return [self[index] for index in range(len(self))[row]]
        row = range(len(self))[row]
        shape = [xp.at(extent, row) for extent in self._shape]
        return self.samples.row(row).view(self._dtype).reshape(shape)


def to_native(data: HostData) -> _native.Samples:
    if isinstance(data, np.ndarray):
        return _native.Samples.from_array(data)
    if isinstance(data, Repeated):
        return _native.Samples.repeat(data.sample, len(data))
    return data.samples if isinstance(data, Rows) else _native.Samples.from_sequence(tuple(data))


def from_native(
    samples: _native.Samples, dtype: np.dtype[Any], shape: Sequence[Column]
) -> HostData:
    """One array, if the samples (which share a buffer) turn out to be equal in shape."""
    rows = len(samples)
    extents = [rows]
    for column in shape:
        largest, equal = _native.survey(column, rows) if rows else (_declared(column), True)
        if not equal:
            return Rows(samples, dtype, shape)
        extents.append(int(largest))
    return samples.whole().view(dtype).reshape(extents)


def _declared(column: Column) -> int:
    return max(int(column), 0) if xp.is_uniform(column) else 0
