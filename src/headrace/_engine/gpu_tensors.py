"""Samples and batches in a GPU's memory. They are complete, so no stream has to wait for them."""

from __future__ import annotations

import copy
import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._backends.cuda.arrays import DLPACK_CUDA, DeviceArray
from headrace._backends.cuda.foreign import borrow_array, borrow_batch, is_on_gpu, stream_number
from headrace._backends.cuda.memory import DeviceRows
from headrace._engine.tensors import (
    Tensor,
    TensorCPU,
    TensorList,
    TensorListCPU,
    address_of,
    same_size,
)
from headrace._enums import DALIDataType
from headrace._errors import ArgumentError
from headrace._tape.batch import Array, Batch


def tensor_list(batch: Batch, device: str) -> Any:
    """For the user. `device` is where the pipeline asked for it."""
    kind = TensorListGPU if type(batch.data) is DeviceRows else TensorListCPU
    return kind._of(batch, device)


def as_tensor_list(data: Any, layout: str | None = None) -> Any:
    """It stays where it is."""
    return (TensorListGPU if is_on_gpu(data) else TensorListCPU)(data, layout)


def _require_gpu(data: Any, kind: str, device_id: int | None, found: int | None = None) -> None:
    if found is None and not is_on_gpu(data):
        raise ArgumentError(
            f"A {kind}GPU takes data that is on a GPU, not this {type(data).__name__}. "
            f"Use {kind}CPU."
        )
    if found is not None and device_id not in (None, -1, found):
        raise ArgumentError(f"`device_id` is {device_id}, but the data is on GPU {found}.")


class _OnGpu:
    """Frameworks take the memory without a copy. NumPy gets a copy."""

    device = "gpu"
    _data: Any
    _array: Any

    @property
    def stream(self) -> None:
        """None, since no stream is still writing the data."""

    def data_ptr(self) -> int:
        """The address of the first element."""
        return int(self._array().lent_address())

    def copy_to_external(
        self,
        ptr: int | ctypes.c_void_p,
        cuda_stream: object = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Write all elements to `ptr`, which must have room, after the work on `cuda_stream`.

        It returns when that is done: the last two arguments are hints that change nothing.
        """
        data = self._data
        rows = data if isinstance(data, DeviceRows) else DeviceRows.of_samples([data])
        if pieces := [piece for piece in rows.pieces(0) if piece[2]]:
            base = address_of(ptr)
            with rows.device.blamed():
                moved = [(base + to, source, size) for to, source, size in pieces]
                rows.device.gpu.copy(moved, stream_number(cuda_stream))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return dict(self._array().__cuda_array_interface__)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self._array().__array__(dtype, copy))

    def device_id(self) -> int:
        data = self._data
        return int((data.device if isinstance(data, DeviceRows) else data.gpu).index)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device_id()


class TensorGPU(_OnGpu, Tensor):
    """One sample, or a dense batch as one tensor."""

    __module__ = "headrace.tensors"
    _data: DeviceArray

    def __init__(
        self,
        data: Any,
        layout: str | None = None,
        device_id: int | None = None,
        stream: object = None,
    ) -> None:
        """From DLPack or `__cuda_array_interface__`, after its producer's work and `stream`'s.

        It shares the memory of `data` if that is contiguous.
        """
        _require_gpu(data, "Tensor", device_id)
        self._hold(borrow_array(data, stream_number(stream)), layout)
        _require_gpu(data, "Tensor", device_id, self.device_id())

    def _array(self) -> DeviceArray:
        return self._data

    def as_cpu(self) -> TensorCPU:
        """A copy."""
        tensor = TensorCPU(np.asarray(self._data), self._layout)
        tensor._source = self._source
        return tensor


class TensorListGPU(_OnGpu, TensorList):
    """A batch of samples, which may differ in shape. It stays valid for as long as you keep it."""

    __module__ = "headrace.tensors"
    _data: DeviceRows
    _tensor = TensorGPU

    def __init__(
        self,
        data: Any,
        layout: str | None = None,
        device_id: int | None = None,
        stream: object = None,
    ) -> None:
        """From a list of samples, another batch, or an array of samples: see `TensorGPU`."""
        _require_gpu(data, "TensorList", device_id)
        rows = borrow_batch(data, stream_number(stream))
        self._hold(rows, rows.dtype, len(rows.shape), *self._inherited(data, layout))
        _require_gpu(data, "TensorList", device_id, self.device_id())

    def reset(self) -> None:
        """Let go of the samples."""
        nothing = DeviceArray(self._data.device, None, 0, (0,), np.dtype(np.uint8))
        self._hold(DeviceRows.of_array(nothing), None, 0, None, None)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """From now on, read the same bytes as another type of the same size."""
        if self._dtype is not None:
            self._dtype = same_size(self._dtype, new_type)
            self._data = self._data.view(self._dtype)

    def _make_copy(self) -> TensorListGPU:
        twin = copy.copy(self)
        twin._data = self._data.copy()
        return twin

    def _flat(self) -> DeviceArray:
        self._data = self._data.packed()
        return self._data.flat()

    def _array(self) -> DeviceArray:
        self._require_dense()
        return self._flat().reshape([len(self), *(self._data.shape_at(0) if len(self) else ())])

    def _sample(self, index: int) -> DeviceArray:
        return self._data.sample(index)

    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        return [self._data.shape_at(row) for row in range(len(self))]

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape."""
        return self._data.is_dense()

    def at(self, index: int) -> TensorGPU:
        """The same as `batch[index]`."""
        tensor: TensorGPU = self[index]
        return tensor

    def as_cpu(self) -> TensorListCPU:
        """A copy."""
        made = TensorListCPU([])
        made._hold(self._data.download(), self._dtype, self._ndim, self._layout, self._source)
        return made

    def as_array(self) -> Array:
        """A copy of a dense batch in host memory."""
        return np.asarray(self._array())

    def as_reshaped_tensor(self, shape: Sequence[int]) -> TensorGPU:
        """All elements as one tensor of `shape`."""
        return TensorGPU(self._flat().reshape(shape))
