"""Draws batches from external sources, once each and in order."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from headrace._backends.cpu.backend import Backend
from headrace._backends.cuda.backend import GpuBackend
from headrace._backends.cuda.device import Device
from headrace._backends.cuda.foreign import borrow_batch, is_on_gpu, stream_number
from headrace._backends.cuda.memory import DeviceRows
from headrace._engine.arrays import as_batch
from headrace._errors import ArgumentError, DataError
from headrace._graph.external import Source, accepts, generates
from headrace._graph.nodes import Node
from headrace._tape.batch import Array, HostData
from headrace._tape.foreign import Allocator, Collector, as_array, copy_of

_SMALL_SAMPLE_BYTES = 4096  # these are quicker to copy all in one call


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


class Cursor(NamedTuple):
    """Where a source goes on."""

    iteration: int = 0
    epoch: int = 0
    sample: int = 0  # in the epoch; the batch size may have changed since that began
    item: int = 0  # of an iterable, whose passes need not be the epochs

    def after(self, batches: int, batch_size: int) -> Cursor:
        sample = self.sample + batches * batch_size
        return Cursor(self.iteration + batches, self.epoch, sample, self.item)


class Drawn(NamedTuple):
    """One output's batch."""

    data: HostData
    layout: str


class Supplier(Protocol):
    """Runs a source, here or in other processes."""

    def draw(self, at: Cursor) -> list[Drawn]:
        """A batch for each output. Raises what the source raises."""

    def expect(self, at: Cursor) -> None:
        """Take note of the next `draw`."""

    def rewind(self) -> None:
        """Leave an iterable's pass. The next `draw` begins another, at its cursor's item."""


def _error(label: str, text: str) -> DataError:
    return DataError(f"{label}: {text}", reason=text)


def _layout_of(value: Any) -> str:
    """That of one of our own tensors, or of a list of them."""
    if isinstance(value, (list, tuple)) and value:
        value = value[0]
    return str(value.layout()) if callable(getattr(value, "layout", None)) else ""


def _copy(value: Any, empty: Allocator) -> HostData:
    listed = isinstance(value, (list, tuple)) and len(value)
    if listed and getattr(value[0], "nbytes", 0) < _SMALL_SAMPLE_BYTES:
        return as_batch(value, copy=True)
    data = as_batch(value, copy=False)
    if isinstance(data, np.ndarray):
        return copy_of(data, empty)
    collector = Collector(len(data), empty)
    for sample in data:
        collector.append(sample)
    return collector.data()


def _as_drawn(
    label: str, value: Any, empty: Allocator | None, gpu: Device | None = None, stream: Any = None
) -> Drawn:
    """With `empty`, the data is copied. What is on `gpu` stays there."""
    data: HostData
    try:
        if not is_on_gpu(value):
            data = _copy(value, empty) if empty else as_batch(value, copy=False)
        elif (rows := borrow_batch(value, stream_number(stream))).device is gpu:
            data = rows.copy() if empty else rows
        else:
            data = rows.download()
        return Drawn(data, _layout_of(value))
    except ArgumentError as error:
        raise _error(label, str(error)) from None


class Callback:
    """Calls a source in this process. With `empty`, it copies what the source gives."""

    def __init__(
        self,
        spec: Source,
        label: str,
        batch_size: int,
        empty: Allocator | None,
        gpu: Device | None = None,
    ) -> None:
        self.spec = spec
        self._empty = empty
        self._gpu = gpu
        self._label = label
        self._batch_size = batch_size
        self._iterates = spec.iterates
        self._takes_info = not self._iterates and accepts(spec.source, 1)
        self._iterator = self._begin() if self._iterates else None
        self._began = False

    def draw(self, at: Cursor) -> list[Drawn]:
        spec, size = self.spec, self._batch_size
        if spec.batch:
            entries = self._call(at, BatchInfo(*at[:2]) if spec.batch_info else at.iteration)
            return list(map(self._take, entries))
        if self._gpu:
            infos = (SampleInfo(at.sample + i, i, at.iteration, at.epoch) for i in range(size))
            rows = [[self._take([entry]) for entry in self._call(at, info)] for info in infos]
            return list(map(self._joined, zip(*rows, strict=True)))
        if not self._empty:
            lists: list[list[Array]] = [[] for _ in spec.outputs]
            layouts = self.samples(at, range(size), [one.append for one in lists])
            return list(map(Drawn, lists, layouts))
        copies = [Collector(size, self._empty) for _ in spec.outputs]
        layouts = self.samples(at, range(size), [one.append for one in copies])
        return [Drawn(one.data(), layout) for one, layout in zip(copies, layouts, strict=True)]

    def _take(self, value: Any) -> Drawn:
        return _as_drawn(self._label, value, self._empty, self._gpu, self.spec.cuda_stream)

    def _joined(self, parts: Sequence[Drawn]) -> Drawn:
        """From batches of one."""
        samples = [x.sample(0) if type(x) is DeviceRows else x[0] for x, _ in parts]
        return Drawn(_as_drawn(self._label, samples, None, self._gpu).data, parts[0].layout)

    def expect(self, at: Cursor) -> None:
        """Nothing is prepared here."""

    def rewind(self) -> None:
        if self._began:
            self._iterator, self._began = None, False

    def samples(
        self, at: Cursor, rows: range, takers: Sequence[Callable[[Array], None]]
    ) -> list[str]:
        """Hands each output's sample to its taker before the next call. Returns the layouts."""
        for row in rows:
            entries = self._call(at, SampleInfo(at.sample + row, row, at.iteration, at.epoch))
            try:
                for take, entry in zip(takers, entries, strict=True):
                    take(
                        self._take([entry]).data[0]
                        if is_on_gpu(entry)
                        else as_array(entry, copy=False)
                    )
            except ArgumentError as error:
                raise _error(self._label, f"sample {row}: {error}") from None
        return [_layout_of(entry) for entry in entries]

    def _call(self, at: Cursor, info: Any) -> Any:
        """The source's next result, with an entry for each output."""
        if self._iterates:
            if at.item and not self._began:  # it resumes
                source = self.spec.source
                self._iterator = (source[index] for index in range(at.item, len(source)))
            self._began = True
            result = self._next()
        else:
            result = self.spec.source(info) if self._takes_info else self.spec.source()
        if not self.spec.several:
            return (result,)
        count = len(self.spec.outputs)
        if not hasattr(result, "__len__") or len(result) < count:
            got = f"{len(result)} entries" if hasattr(result, "__len__") else repr(result)[:80]
            raise _error(self._label, f"`num_outputs` is {count}, but the source gave {got}.")
        return [result[index] for index in range(count)]

    def _begin(self) -> Iterator[Any]:
        source = self.spec.source
        iterator: Iterator[Any] = iter(source() if generates(source) else source)
        return iterator

    def _next(self) -> Any:
        fresh = self._iterator is None
        if self._iterator is None:
            self._iterator = self._begin()
        try:
            return next(self._iterator)
        except StopIteration:
            if self.spec.cycle != "no":
                self._iterator = None
            if self.spec.cycle != "quiet" or fresh:
                raise
        return self._next()


class Feeder:
    """One pipeline's state of one external source. `remote` runs it, if workers do."""

    def __init__(
        self, node: Node, batch_size: int, backend: Backend, remote: Supplier | None
    ) -> None:
        assert isinstance(node.operation, Source)
        self.node = node
        self.spec = spec = node.operation
        # Its memory is not the batch's own, so a pipeline's output must be a copy.
        self.lends = spec.no_copy or spec.repeat_last or bool(remote)
        self.arrival = threading.Event()
        self._batch_size = batch_size
        self._empty = None if spec.no_copy else backend.empty
        self._gpu = (
            backend.device if isinstance(backend, GpuBackend) and node.device == "gpu" else None
        )
        self._supplier = remote
        if spec.source is not None and not remote:
            self._supplier = Callback(spec, node.label, batch_size, self._empty, self._gpu)
        self.at = Cursor()
        self._items = len(spec.source) if spec.indexable else 0
        self._expected = [(output.dtype, output.ndim) for output in spec.outputs]
        self._fed: deque[list[Drawn]] = deque()
        self._last: list[Drawn] | None = None

    def feed(self, data: Any, layout: str | None, stream: object = None) -> None:
        if self._supplier:
            raise ArgumentError(f"{self.node.label}: it has a `source`, so it cannot be fed.")
        stream = self.spec.cuda_stream if stream is None else stream
        drawn = _as_drawn(self.node.label, data, self._empty, self._gpu, stream)
        if split := self.spec.split:
            try:
                self._fed += [[Drawn(part, "")] for part in split(self._batch_size, drawn.data)]
            except DataError as error:
                raise _error(self.node.label, error.reason) from None
        else:
            self._fed.append([self._check(0, drawn, layout)])
        self.arrival.set()

    def take_back(self) -> None:
        """Forget the batch that was just fed."""
        self._fed.pop()

    def ready(self, needed_now: bool) -> bool:
        """Whether `draw` has something. A batch is repeated only once a new one is too late."""
        if self._supplier or self._fed:
            return True
        return needed_now and self._last is not None

    @property
    def has_news(self) -> bool:
        return bool(self._fed)

    def draw(self) -> list[Drawn]:
        """The next batch of each output. Raises what the source raises."""
        if not self._supplier:
            drawn = self._fed.popleft() if self._fed else self._last
            assert drawn is not None
            self._last = drawn if self.spec.repeat_last else None
            return drawn
        at, spec = self.at, self.spec
        self.at = at.after(1, self._batch_size)
        if self._items:
            item = at.item + (1 if spec.batch else self._batch_size)
            self.at = self.at._replace(item=item % self._items if spec.cycle == "quiet" else item)
        try:
            return [self._check(*output) for output in enumerate(self._supplier.draw(at))]
        except StopIteration:
            if spec.cycle == "raise":
                self.at = self.at._replace(item=0)
            raise
        except KeyboardInterrupt:
            self.at = at
            raise

    def cursor_at(self, epoch: int, batches: int) -> Cursor:
        """After so many batches of an epoch that began with the source's first item."""
        item = batches * (1 if self.spec.batch else self._batch_size) if self._items else 0
        item = item % self._items if item and self.spec.cycle == "quiet" else item
        return Cursor(epoch=epoch, item=item).after(batches, self._batch_size)

    def rewind(self) -> None:
        if self._supplier:
            self._supplier.rewind()

    def restart(self) -> None:
        self.at = Cursor(epoch=self.at.epoch + 1, item=self.at.item)
        if self._supplier:
            self._supplier.expect(self.at)

    def _check(self, index: int, drawn: Drawn, layout: str | None = None) -> Drawn:
        label = self.node.label
        data = drawn.data
        if not self.spec.batch and type(data) is not DeviceRows:
            data = _as_drawn(label, data, None).data
        if len(data) > self._batch_size:
            raise _error(
                label,
                f"the batch has {len(data)} samples, but `batch_size` is {self._batch_size}. "
                "If the source gives single samples, pass batch=False.",
            )
        first = data.sample(0) if type(data) is DeviceRows else data[0]
        dtype, ndim = self._expected[index]
        if (dtype is not None and first.dtype != dtype) or ndim not in (None, first.ndim):
            ndim = first.ndim if ndim is None else ndim
            wanted = f"{ndim}-D {first.dtype if dtype is None else dtype}"
            raise _error(
                label,
                f"the samples are {first.ndim}-D {first.dtype}, but were declared or first given "
                f"as {wanted}. Convert them in the source.",
            )
        declared = self.spec.outputs[index].layout
        if layout and declared and layout != declared:
            raise _error(label, f"the layout {layout!r} differs from the declared {declared!r}.")
        layout = layout or declared or drawn.layout
        if layout and len(layout) != first.ndim:
            raise _error(
                label, f"the layout {layout!r} does not fit samples of shape {first.shape}."
            )
        self._expected[index] = first.dtype, first.ndim
        return Drawn(data, layout)
