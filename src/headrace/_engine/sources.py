"""Draws batches from external sources, once each and in order."""

from __future__ import annotations

import inspect
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from headrace._engine.arrays import as_array, as_batch
from headrace._errors import ArgumentError, DataError
from headrace._graph.external import Source
from headrace._graph.nodes import Node
from headrace._tape.batch import HostData


class SampleInfo(NamedTuple):
    """Which sample an external source is asked for."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


class BatchInfo(NamedTuple):
    """Which batch an external source is asked for."""

    iteration: int
    epoch_idx: int


class Drawn(NamedTuple):
    """One output's batch."""

    data: HostData
    layout: str


def _takes_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


class Feeder:
    """One pipeline's state of one external source."""

    def __init__(self, node: Node, batch_size: int) -> None:
        assert isinstance(node.operation, Source)
        self.node = node
        self.spec = spec = node.operation
        self._batch_size = batch_size
        self._iterates = spec.iterates
        self._takes_info = not self._iterates and _takes_argument(spec.source)
        self._iterator: Iterator[Any] | None = None
        self._iteration = 0
        self._epoch = 0
        self._expected = [(output.dtype, output.ndim) for output in spec.outputs]
        self._fed: deque[list[Drawn]] = deque()
        self._last: list[Drawn] | None = None
        self.arrival = threading.Event()

    def feed(self, data: Any, layout: str | None) -> None:
        if self.spec.source is not None:
            raise ArgumentError(f"{self.node.label}: it has a `source`, so it cannot be fed.")
        self._fed.append([self._take(0, data, layout)])
        self.arrival.set()

    def ready(self, needed_now: bool) -> bool:
        """Whether `draw` has something. A batch is repeated only once a new one is too late."""
        if self.spec.source is not None or self._fed:
            return True
        return needed_now and self._last is not None

    @property
    def has_news(self) -> bool:
        return bool(self._fed)

    def draw(self) -> list[Drawn]:
        """The next batch of each output. Raises what the source raises."""
        if self.spec.source is None:
            drawn = self._fed.popleft() if self._fed else self._last
            assert drawn is not None
            self._last = drawn if self.spec.repeat_last else None
            return drawn
        iteration, epoch, size = self._iteration, self._epoch, self._batch_size
        self._iteration += 1
        if self.spec.batch:
            info = BatchInfo(iteration, epoch) if self.spec.batch_info else iteration
            return [self._take(*output) for output in enumerate(self._call(info))]
        samples = [
            self._keep(self._call(SampleInfo(iteration * size + row, row, iteration, epoch)))
            for row in range(size)
        ]
        outputs = enumerate(zip(*samples, strict=True))
        return [self._take(index, batch, copied=True) for index, batch in outputs]

    def restart(self) -> None:
        self._iteration = 0
        self._epoch += 1
        if self.spec.cycle != "quiet":
            self._iterator = None

    def _call(self, info: Any) -> Any:
        """The source's next result, with an entry for each output."""
        if self._iterates:
            result = self._next()
        else:
            result = self.spec.source(info) if self._takes_info else self.spec.source()
        if not self.spec.several:
            return (result,)
        count = len(self.spec.outputs)
        if not hasattr(result, "__len__") or len(result) != count:
            got = f"{len(result)} entries" if hasattr(result, "__len__") else repr(result)[:80]
            raise self._error(f"`num_outputs` is {count}, but the source gave {got}.")
        return result

    def _next(self) -> Any:
        if self._iterator is not None:
            try:
                return next(self._iterator)
            except StopIteration:
                if self.spec.cycle != "quiet":
                    raise
        source = self.spec.source
        generates = inspect.isgeneratorfunction(getattr(source, "func", source))
        self._iterator = iter(source() if generates else source)
        return next(self._iterator)

    def _keep(self, entries: Any) -> list[Any]:
        """Copy one sample at once, since the next call may reuse its buffer."""
        try:
            return [as_array(entry, copy=not self.spec.no_copy) for entry in entries]
        except ArgumentError as error:
            raise self._error(str(error)) from None

    def _take(
        self, index: int, value: Any, layout: str | None = None, copied: bool = False
    ) -> Drawn:
        try:
            data = as_batch(value, copy=not (copied or self.spec.no_copy))
        except ArgumentError as error:
            raise self._error(str(error)) from None
        if len(data) > self._batch_size:
            raise self._error(
                f"the batch has {len(data)} samples, but `batch_size` is {self._batch_size}. "
                "If the source gives single samples, pass batch=False."
            )
        first = data[0]
        dtype, ndim = self._expected[index]
        if (dtype is not None and first.dtype != dtype) or ndim not in (None, first.ndim):
            ndim = first.ndim if ndim is None else ndim
            wanted = f"{ndim}-D {first.dtype if dtype is None else dtype}"
            raise self._error(
                f"the samples are {first.ndim}-D {first.dtype}, but were declared or first given "
                f"as {wanted}. Convert them in the source."
            )
        declared = self.spec.outputs[index].layout
        if layout and declared and layout != declared:
            raise self._error(f"the layout {layout!r} differs from the declared {declared!r}.")
        layout = layout or declared or _layout_of(value)
        if layout and len(layout) != first.ndim:
            raise self._error(f"the layout {layout!r} does not fit samples of shape {first.shape}.")
        self._expected[index] = first.dtype, first.ndim
        return Drawn(data, layout)

    def _error(self, text: str) -> DataError:
        return DataError(f"{self.node.label}: {text}", reason=text)


def _layout_of(value: Any) -> str:
    return str(value.layout()) if hasattr(value, "is_dense_tensor") else ""
