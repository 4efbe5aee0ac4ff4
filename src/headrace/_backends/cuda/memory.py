"""Samples in a GPU's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cuda.device import Device
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.primitives.links import take
from headrace._tape.xp import Column


class DeviceRows(Sequence[Array]):
    """Each sample is row-major, and complete: no stream is still writing it.

    As a sequence it gives copies in host memory, so code that knows nothing of GPUs is still right.
    """

    def __init__(
        self,
        device: Device,
        base: object,
        address: int,
        offsets: Array,
        dtype: np.dtype[Any],
        shape: Sequence[Column],
    ) -> None:
        self.device = device
        self.base = base  # keeps the memory: a block of the pool, or what a user lent
        self.address = address
        self.offsets = offsets  # of each sample, from the address
        self.dtype = dtype
        self.shape = shape
        self._host: HostData | None = None

    @classmethod
    def empty(
        cls, device: Device, rows: int, shape: Sequence[Column], dtype: np.dtype[Any]
    ) -> DeviceRows:
        """Back to back in one block of the pool."""
        offsets = _native.packed_offsets(rows, shape, dtype.itemsize)
        with device.blamed():
            block = device.gpu.allocate(int(offsets[-1]))
        return cls(device, block, block.address, offsets[:-1], dtype, shape)

    def __len__(self) -> int:
        return len(self.offsets)

    def shape_at(self, row: int) -> tuple[int, ...]:
        return tuple([int(xp.at(extent, row)) for extent in self.shape])

    def select(self, rows: Array, shape: Sequence[Column]) -> DeviceRows:
        offsets = take(self.offsets, rows)
        return DeviceRows(self.device, self.base, self.address, offsets, self.dtype, shape)

    def as_batch(
        self, positions: Array, layout: str = "", source: Callable[[int], str] | None = None
    ) -> Batch:
        return Batch(None, (), self.dtype, tuple(self.shape), layout, positions, source, self)

    def samples(self) -> _native.Samples:
        size = self.dtype.itemsize
        return _native.samples_on_gpu(
            self.address, self.offsets, len(self), self.shape, size, self.base
        )

    def pieces(self, to: int) -> list[tuple[int, int, int]]:
        """For `Gpu.copy`: the fewest copies that put the samples back to back at address `to`."""
        packed = _native.packed_offsets(len(self), self.shape, self.dtype.itemsize)
        starts = np.flatnonzero(np.diff(self.offsets - packed[:-1], prepend=np.int64(-(2**62))))
        sizes = np.diff(packed[starts], append=packed[-1])
        columns = to + packed[starts], self.address + self.offsets[starts], sizes
        return list(zip(*[column.tolist() for column in columns], strict=True))

    def download(self) -> HostData:
        """A new copy."""
        packed = _native.packed_offsets(len(self), self.shape, self.dtype.itemsize)
        flat = np.empty(packed[-1], np.uint8)
        with self.device.blamed():
            self.device.gpu.copy(self.pieces(flat.ctypes.data))
        values, size = flat.view(self.dtype), self.dtype.itemsize
        shapes = [self.shape_at(row) for row in range(len(self))]
        if len(set(shapes)) == 1:
            return values.reshape(len(self), *shapes[0])
        return [
            values[begin // size : end // size].reshape(shape)
            for begin, end, shape in zip(packed, packed[1:], shapes, strict=False)
        ]

    def __getitem__(self, row: Any) -> Any:
        if self._host is None:
            self._host = self.download()
        return self._host[row, ...] if isinstance(self._host, np.ndarray) else self._host[row]


def gathered(rows: Sequence[tuple[DeviceRows, int]]) -> DeviceRows:
    """A copy of one row of each. They agree in device, type and rank."""
    first = rows[0][0]
    extents = zip(*[data.shape_at(row) for data, row in rows], strict=True)
    shape = [axis[0] if len(set(axis)) == 1 else np.array(axis, np.int64) for axis in extents]
    made = DeviceRows.empty(first.device, len(rows), shape, first.dtype)
    packed = _native.packed_offsets(len(rows), shape, first.dtype.itemsize).tolist()
    pieces = [
        (made.address + begin, data.address + int(data.offsets[row]), end - begin)
        for (data, row), begin, end in zip(rows, packed, packed[1:], strict=False)
    ]
    with first.device.blamed():
        first.device.gpu.copy(pieces)
    return made
