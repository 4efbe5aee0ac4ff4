"""A batch: a value on the tape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from headrace import _native
from headrace._tape.xp import Column

Array: TypeAlias = npt.NDArray[Any]
# Samples in memory, each C-contiguous: one array if they are equal in shape, else a sequence.
HostData: TypeAlias = Array | Sequence[Array]


class Repeated(Sequence[Array]):
    """One array that stands for every sample, and belongs to the graph."""

    def __init__(self, sample: Array, rows: int) -> None:
        self.sample = sample
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, row: Any) -> Any:
        rows = range(self._rows)[row]
        return Repeated(self.sample, len(rows)) if isinstance(rows, range) else self.sample

    def select(self, rows: Array, shape: Sequence[Column]) -> Repeated:
        return Repeated(self.sample, len(rows))


class Source(str):
    """A sample's full path, for messages, which also knows the name that it was listed under."""

    listed: str


def listed_name(source: str) -> str:
    """What `source_info` gives. Programs use it as a key, so it is what DALI gives."""
    return source.listed if isinstance(source, Source) else source


class Origin(Protocol):
    """The operator call that recorded a batch."""

    @property
    def label(self) -> str:
        """Its name and the user's line, as in `fn.crop (train.py:41)`."""


class Primitive:
    """How a batch follows from its inputs. Plain data, defined in `primitives`."""

    __slots__ = ()
    # The name of the fusion rule, if a tree of this primitive can run as one step. Its `structure`
    # then has the places of the inputs that must stay out of the tree.
    joined_by: ClassVar[str | None] = None

    @property
    def structure(self) -> object:
        """The part of the parameters that fusion looks at, equal from batch to batch."""
        return None


class Batch:
    """Samples of one type, rank and layout, which may not have been computed yet.

    Either `op` says how to compute them from `inputs`, or `data` holds them.
    """

    __slots__ = (
        "data",
        "device",
        "dtype",
        "inputs",
        "layout",
        "op",
        "origin",
        "positions",
        "shape",
        "source",
    )

    def __init__(
        self,
        op: Primitive | None,
        inputs: tuple[Batch, ...],
        dtype: np.dtype[Any],
        shape: tuple[Column, ...],
        layout: str,
        positions: Array,
        source: Callable[[int], str] | None = None,
        data: HostData | None = None,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.dtype = dtype
        self.shape = shape  # of each sample: one column an axis
        self.layout = layout  # one letter an axis, or empty
        self.positions = positions  # of the samples in the pipeline's stream
        self.source = source  # the file that a row came from
        self.data = data
        self.device = "cpu"
        self.origin: Origin | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return len(self.positions)

    def largest_bytes(self) -> int:
        """No sample takes more."""
        size, rows = self.dtype.itemsize, len(self.positions)
        for extent in self.shape:
            size *= extent if type(extent) is int else int(_native.survey(extent, rows)[0])
        return size

    def then(
        self,
        op: Primitive,
        *,
        dtype: np.dtype[Any] | None = None,
        shape: tuple[Column, ...] | None = None,
        layout: str | None = None,
    ) -> Batch:
        """Record `op` on this batch. What is not given stays as it is."""
        return Batch(
            op,
            (self,),
            self.dtype if dtype is None else dtype,
            self.shape if shape is None else shape,
            self.layout if layout is None else layout,
            self.positions,
            self.source,
        )

    def settle(self, data: HostData) -> None:
        """Take the computed samples, and let go of all that led to them."""
        self.data = data
        self.op = None
        self.inputs = ()


class Result(NamedTuple):
    """What is known of a batch before it is computed."""

    dtype: np.dtype[Any]
    shape: tuple[Column, ...]
    layout: str = ""


@dataclass(slots=True)
class Part(Primitive):
    """One of the results of `whole`, which computes them together."""

    whole: Primitive
    index: int
    results: Sequence[Result]


def record(op: Primitive, inputs: Sequence[Batch], result: Result) -> Batch:
    """Record `op` on one or more batches, which hold the same samples."""
    source = next(filter(None, [batch.source for batch in inputs]), None)
    return Batch(op, tuple(inputs), *result, inputs[0].positions, source)


def record_several(
    op: Primitive, inputs: Sequence[Batch], results: Sequence[Result]
) -> tuple[Batch, ...]:
    return tuple(record(Part(op, i, results), inputs, one) for i, one in enumerate(results))


def from_data(
    data: HostData,
    positions: Array,
    layout: str = "",
    source: Callable[[int], str] | None = None,
) -> Batch:
    """Wrap samples that are in memory. A sequence holds at least one."""
    if isinstance(data, np.ndarray):
        return Batch(None, (), data.dtype, data.shape[1:], layout, positions, source, data)
    if hasattr(data, "as_batch"):  # on a GPU
        return cast(Batch, data.as_batch(positions, layout, source))
    extents = zip(*[sample.shape for sample in data], strict=True)
    shape = tuple(
        axis[0] if axis.count(axis[0]) == len(axis) else np.array(axis, np.int64)
        for axis in extents
    )
    return Batch(None, (), data[0].dtype, shape, layout, positions, source, data)
