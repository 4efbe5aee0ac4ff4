"""What a batch keeps from one attempt to the next, so that little is done twice."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from headrace import _native
from headrace._backends.cpu.backend import Reading
from headrace._backends.cpu.library import Mapped
from headrace._backends.cpu.memory import Rows
from headrace._readers.storage import Files
from headrace._tape.batch import Array, Batch


class Called(NamedTuple):
    """A user's function, as it ran on these samples."""

    mapped: Mapped
    positions: Array

    def results_at(self, positions: Array) -> list[Any] | None:
        """None where a branch that depends on the whole batch has gained members."""
        if not set(positions.tolist()) <= set(self.positions.tolist()):
            return None
        results = self.mapped.results
        if len(self.mapped.cpu) != len(self.positions):  # it was called once for all
            return list(results.values())
        return [results[row] for row in _native.rows_of(self.positions, positions).tolist()]


class Request(NamedTuple):
    """The arguments of `Context.read`."""

    files: Files
    indices: Array
    ranges: tuple[Array, Array] | None

    def rows(self) -> Iterator[tuple[object, ...]]:
        columns = [column.tolist() for column in (self.indices, *(self.ranges or ()))]
        return ((self.files, *row) for row in zip(*columns, strict=True))

    def part(self, rows: Array) -> Request:
        ranges = self.ranges and (self.ranges[0][rows], self.ranges[1][rows])
        return Request(self.files, self.indices[rows], ranges)


class Fetched:
    """The bytes that have been read for a batch."""

    def __init__(self) -> None:
        self.readings: list[tuple[Request, Reading]] = []
        self._known: dict[tuple[object, ...], Array] = {}

    def lacking(self, request: Request) -> Array:
        """The rows that have yet to be read."""
        self._take_in()
        rows = [row for row, key in enumerate(request.rows()) if key not in self._known]
        return np.array(rows, np.int64)

    def fill(self, request: Request, batch: Batch) -> None:
        """Once none is lacking."""
        self._take_in()
        samples = _native.Samples.from_sequence(tuple(self._known[key] for key in request.rows()))
        batch.shape = (samples.sizes(),)
        batch.settle(Rows(samples, batch.dtype, batch.shape))

    def _take_in(self) -> None:
        for request, reading in self.readings:
            if samples := reading.samples:
                bad = {failure[0] for failure in reading.task.failures()}
                for row, key in enumerate(request.rows()):
                    if row not in bad:
                        self._known[key] = samples.row(row)
        self.readings = [one for one in self.readings if one[1].samples is None]
