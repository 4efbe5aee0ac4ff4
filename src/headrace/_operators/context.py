"""What an operator may ask of whoever runs it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from headrace._errors import ArgumentError, DataError, ShapeError
from headrace._tape.batch import Array, Batch, HostData, from_data
from headrace._tape.foreign import Allocator
from headrace._tape.primitives import ImageHeaders
from headrace._tape.xp import Column

if TYPE_CHECKING:
    from headrace._readers.storage import Files

T = TypeVar("T")


class Undetermined(Exception):
    """The batch is empty, and the result's type cannot be told without a sample."""


class Context(ABC):
    """One operator's view of one batch, which may be any subset of samples, or none.

    `demand`, `each`, `read`, `image_headers` and `take_turn` leave the operator by an exception
    while their result is not ready. It is then called again from the top, so it must make the same
    calls in the same order, and have no side effects before the last of them.
    """

    positions: Array  # of the samples in the pipeline's stream
    batch_size: int  # the pipeline's; this batch may be smaller
    device = "cpu"  # that the user asked for, where DALI's defaults depend on it
    key: int  # of a random operator; every draw is a function of it, a position and a counter
    source: Callable[[int], str] | None = None  # the file that a row of the inputs came from
    # Where bad samples were dropped: which slots of the whole batch are left. Only for operators
    # that work `unfoldable`, since indices into the batch still count the dropped ones.
    slots_left: Array | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def reads_at(self) -> Array:
        """The positions whose samples a reader gives: others, where bad ones are replaced."""
        return self.positions

    def rows_at(self, slots: Array) -> Array:
        """The rows for indices into the whole batch. The next one stands in for a dropped one."""
        left = self.slots_left
        if left is None or left.sum() != len(self):  # a branch counts its own samples
            return slots
        inside = (slots >= 0) & (slots < len(left)) & (slots == np.trunc(slots))
        rows = (np.cumsum(left) - left) % len(self)
        return np.where(inside, rows[np.where(inside, slots, 0).astype(np.int64)], slots)

    @abstractmethod
    def reject(
        self, mask: Column, explain: Callable[[int], str], error: type[DataError] = ShapeError
    ) -> None:
        """Fail the samples where `mask` is true. Returns only if there are none.

        `explain(row)` gives the values, the cause and a way out, in whole sentences that start in
        lower case. The operator, the user's line and the sample's file are put before it.
        """

    def reject_rows(self, reasons: Mapping[int, str]) -> None:
        """`reject`, with a `DataError`, for the rows that have a reason."""
        if reasons:
            self.reject(np.isin(range(len(self)), list(reasons)), reasons.__getitem__, DataError)

    @abstractmethod
    def demand(self, batch: Batch) -> HostData:
        """Compute `batch` now, and only what it needs. Do not write to the result."""

    def traced(self, batch: Batch) -> tuple[Column, ...] | None:
        """In an export, which cannot `demand`: a column for each element of a small sample."""
        return None

    @abstractmethod
    def compute(self, batch: Batch) -> None:
        """Like `demand`, but the samples stay on their device."""

    @abstractmethod
    def each(self, function: Callable[[int], T]) -> list[T]:
        """Call `function` with each row, on several threads: for a library that drops the GIL.

        A `DataError` that it raises fails that sample, as `reject` does.
        """

    @abstractmethod
    def take_turn(self) -> None:
        """Returns once this operator is done with all earlier batches. It must be `stateful`.

        Those that call Python functions wait for one another too, since they may share state.
        """

    def in_turn(self, function: Callable[[int], T], count: int) -> list[T]:
        """Like `each` for `count` rows, but after `take_turn`, and in order on one thread."""
        self.take_turn()
        return [function(row) for row in range(count)]

    def wait_until_near(self) -> None:
        """Hold back a reader whose samples are too large to be made many batches early."""
        return

    def allocator(self) -> Allocator:
        """For large arrays that Python fills."""
        return np.empty

    @abstractmethod
    def read(
        self,
        files: Files,
        indices: Array,
        ranges: tuple[Array, Array] | None = None,
        source: Callable[[int], str] | None = None,
    ) -> Batch:
        """The bytes of the files at `indices`, or the parts whose offsets and sizes are `ranges`.

        All three are int64. `source` names a row's sample, where its file's path is not enough.
        """

    @abstractmethod
    def image_headers(self, encoded: Batch) -> ImageHeaders:
        """Read the headers of a one-dimensional uint8 batch. Bad or huge images are rejected."""

    @abstractmethod
    def once(self, make: Callable[[], T]) -> T:
        """What `make` returned for this operator's first batch."""

    def step(self) -> int:
        """The number of batches before this one."""
        raise ArgumentError("only a pipeline has steps.")

    def epochs(self, reader_name: str | None, per_batch: bool) -> Array:
        """Each sample's, as `fn.epoch` describes them."""
        raise ArgumentError("only a pipeline has epochs.")

    def batch(
        self, data: HostData, layout: str = "", source: Callable[[int], str] | None = None
    ) -> Batch:
        """Wrap small data that the operator computed itself. It keeps the inputs' source."""
        return from_data(data, self.positions, layout, source or self.source)

    def stack(self, columns: Sequence[Column], dtype: np.dtype[Any]) -> Batch:
        """A batch of vectors, with one element for each column."""
        data = np.empty((len(self), len(columns)), dtype)
        for index, column in enumerate(columns):
            data[:, index] = column
        return self.batch(data)
