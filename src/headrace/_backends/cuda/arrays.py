"""One row-major array in a GPU's memory, which any library can take without a copy."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from headrace import _native
from headrace._backends.cuda.device import Device
from headrace._tape.batch import Array

DLPACK_CUDA = 2
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}  # by NumPy's kind


class Allocation:
    """A block of the pool."""

    _parked: ClassVar[list[_native.GpuBlock]] = []

    def __init__(self, device: Device, size: int) -> None:
        self._lent = False
        with device.blamed():
            self._block = device.gpu.allocate(size)
        self.address = self._block.address

    def lend(self) -> None:
        """It is used again only after all work that is queued when its last reference goes.

        That covers every stream, since a consumer can move on from the one that it names.
        """
        self._lent = True
        self._block.lend()

    def __del__(self) -> None:
        if not self._lent:
            return
        # The block's fence would spoil the capture of a CUDA graph, which collecting may interrupt.
        with contextlib.suppress(AttributeError, KeyError, RuntimeError, TypeError):
            cuda = sys.modules["torch"].cuda
            if cuda.is_initialized() and cuda.is_current_stream_capturing():
                self._parked.append(self._block)
            else:
                self._parked.clear()


class DeviceArray:
    """No stream is still writing it. Its methods are those of NumPy's arrays."""

    def __init__(
        self, device: Device, base: object, address: int, shape: Sequence[int], dtype: np.dtype[Any]
    ) -> None:
        self.gpu = device
        self.base = base  # keeps the memory: an allocation, or what a user lent
        self.address = address
        self.shape = tuple(shape)
        self.dtype = dtype
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * dtype.itemsize

    @classmethod
    def empty(cls, device: Device, shape: Sequence[int], dtype: np.dtype[Any]) -> DeviceArray:
        block = Allocation(device, math.prod(shape) * dtype.itemsize)
        return cls(device, block, block.address, shape, dtype)

    def copy_to(self, address: int) -> None:
        with self.gpu.blamed():
            self.gpu.gpu.copy([(address, self.address, self.nbytes)])

    def copy(self) -> DeviceArray:
        made = self.empty(self.gpu, self.shape, self.dtype)
        self.copy_to(made.address)
        return made

    def aligned(self, multiple: int) -> DeviceArray:
        return self.copy() if self.address % multiple else self

    def reshape(self, shape: Sequence[int]) -> DeviceArray:
        shape = np.broadcast_to(0, self.size).reshape(shape).shape
        return DeviceArray(self.gpu, self.base, self.address, shape, self.dtype)

    def view(self, dtype: np.dtype[Any]) -> DeviceArray:
        """As a type of the same size."""
        return DeviceArray(self.gpu, self.base, self.address, self.shape, dtype)

    def __getitem__(self, rows: slice) -> DeviceArray:
        start, stop, step = rows.indices(self.shape[0])
        assert step == 1
        address = self.address + start * math.prod(self.shape[1:]) * self.dtype.itemsize
        shape = max(stop - start, 0), *self.shape[1:]
        return DeviceArray(self.gpu, self.base, address, shape, self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("The data is on a GPU, so NumPy can only have a copy.")
        host = np.empty(self.shape, self.dtype)
        self.copy_to(host.ctypes.data)
        return host if dtype is None else host.astype(dtype, copy=False)

    def lent_address(self) -> int:
        for base in self.base if isinstance(self.base, list) else [self.base]:
            if isinstance(base, Allocation):
                base.lend()
        return self.address

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.lent_address() if self.size else 0, False),
            "strides": None,
            "stream": None,  # there is nothing to wait for
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.gpu.index

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != 1 or copy is False:
                raise BufferError(f"The data is on {self.gpu.name}, and can be copied to the host.")
            return np.asarray(self).__dlpack__(max_version=max_version)
        array = self.copy() if copy else self
        kind = DLPACK_CODES[self.dtype.kind], 8 * self.dtype.itemsize
        return _native.to_dlpack(array.lent_address(), self.shape, *kind, self.gpu.index, array)
