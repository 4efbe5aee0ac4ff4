"""Samples in a GPU's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cuda.arrays import Allocation, DeviceArray
from headrace._backends.cuda.device import Device
from headrace._errors import ArgumentError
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
        self.base = base  # keeps the memory: an allocation, or what a user lent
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
        block = Allocation(device, int(offsets[-1]))
        return cls(device, block, block.address, offsets[:-1], dtype, shape)

    @classmethod
    def of_array(cls, array: DeviceArray) -> DeviceRows:
        rows, *shape = array.shape
        offsets = _native.packed_offsets(rows, shape, array.dtype.itemsize)[:-1]
        return cls(array.gpu, array.base, array.address, offsets, array.dtype, shape)

    @classmethod
    def of_samples(cls, samples: Sequence[DeviceArray]) -> DeviceRows:
        """They stay where they are. There is at least one."""
        first = samples[0]
        for row, one in enumerate(samples):
            if (one.dtype, one.ndim, one.gpu) != (first.dtype, first.ndim, first.gpu):
                raise ArgumentError(
                    f"sample {row} is {one.ndim}-D {one.dtype} on GPU {one.gpu.index}, but sample "
                    f"0 is {first.ndim}-D {first.dtype} on GPU {first.gpu.index}. Give all samples "
                    "one type, rank and device."
                )
        extents = zip(*[one.shape for one in samples], strict=True)
        shape = [axis[0] if len(set(axis)) == 1 else np.array(axis, np.int64) for axis in extents]
        offsets = np.array([one.address - first.address for one in samples], np.int64)
        bases = list({id(one.base): one.base for one in samples}.values())
        base = bases[0] if len(bases) == 1 else bases
        return cls(first.gpu, base, first.address, offsets, first.dtype, shape)

    def __len__(self) -> int:
        return len(self.offsets)

    def shape_at(self, row: int) -> tuple[int, ...]:
        return tuple([int(xp.at(extent, row)) for extent in self.shape])

    def is_dense(self) -> bool:
        return not len(self) or all(_native.survey(extent, len(self))[1] for extent in self.shape)

    def sample(self, row: int) -> DeviceArray:
        address = self.address + int(self.offsets[row])
        return DeviceArray(self.device, self.base, address, self.shape_at(row), self.dtype)

    def view(self, dtype: np.dtype[Any]) -> DeviceRows:
        """As a type of the same size."""
        return DeviceRows(self.device, self.base, self.address, self.offsets, dtype, self.shape)

    def copy(self) -> DeviceRows:
        made = self.empty(self.device, len(self), self.shape, self.dtype)
        with self.device.blamed():
            self.device.gpu.copy(self.pieces(made.address))
        return made

    def _packed_offsets(self) -> Array:
        return _native.packed_offsets(len(self), self.shape, self.dtype.itemsize)

    def packed(self) -> DeviceRows:
        """Back to back; a copy unless they are."""
        gaps = self.offsets - self._packed_offsets()[:-1]
        return self if not len(self) or _native.survey(gaps, len(self))[1] else self.copy()

    def flat(self) -> DeviceArray:
        """All elements of samples that are packed."""
        address = self.address + (int(self.offsets[0]) if len(self) else 0)
        count = int(self._packed_offsets()[-1]) // self.dtype.itemsize
        return DeviceArray(self.device, self.base, address, (count,), self.dtype)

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
        packed = self._packed_offsets()
        starts = np.flatnonzero(np.diff(self.offsets - packed[:-1], prepend=np.int64(-(2**62))))
        sizes = np.diff(packed[starts], append=packed[-1])
        columns = to + packed[starts], self.address + self.offsets[starts], sizes
        return list(zip(*[column.tolist() for column in columns], strict=True))

    def download(self) -> HostData:
        """A new copy."""
        packed = self._packed_offsets()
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
