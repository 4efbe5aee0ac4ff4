"""Samples and batches in host memory. All views of one share it, and keep it out of the pool."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from headrace._engine.arrays import as_array, as_batch
from headrace._enums import DALI_TYPES, DALIDataType
from headrace._errors import ArgumentError, ShapeError
from headrace._tape.batch import Array, Batch, HostData


def _check_layout(layout: str | None, ndim: int) -> str:
    if layout and len(layout) != ndim:
        raise ArgumentError(f"The layout {layout!r} does not fit data with {ndim} axes.")
    return layout or ""


class _Exported(ABC):
    """Lets NumPy and the frameworks take the memory without a copy."""

    _layout: str
    device = "cpu"  # that the pipeline asked for; the memory is the host's either way

    @abstractmethod
    def _array(self) -> Array: ...

    def layout(self) -> str:
        """One letter for each axis of a sample, or an empty string."""
        return self._layout

    def data_ptr(self) -> int:
        """The address of the first element."""
        return int(self._array().ctypes.data)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._array().__array_interface__

    def __dlpack__(self, **options: Any) -> Any:
        return self._array().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class TensorCPU(_Exported):
    """One sample, or a dense batch as one tensor."""

    __module__ = "headrace.tensors"

    def __init__(self, data: Any, layout: str | None = None) -> None:
        self._data = as_array(data, copy=False)
        self._layout = _check_layout(layout, self._data.ndim)
        self._source = ""

    def _array(self) -> Array:
        return self._data

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._data.dtype]

    def shape(self) -> list[int]:
        return list(self._data.shape)

    def ndim(self) -> int:
        return self._data.ndim

    def source_info(self) -> str:
        """The file that the sample came from, or an empty string."""
        return self._source

    def as_cpu(self) -> TensorCPU:
        return self

    def __repr__(self) -> str:
        return f"TensorCPU({self._data}, dtype={self.dtype}, shape={self.shape()})"


class TensorListCPU(_Exported):
    """A batch of samples, which may differ in shape. It stays valid for as long as you keep it."""

    __module__ = "headrace.tensors"

    def __init__(self, data: Any, layout: str | None = None) -> None:
        samples = as_batch(data, copy=False)
        self._hold(samples, samples[0].dtype, samples[0].ndim, layout, None)

    def _hold(
        self,
        data: HostData,
        dtype: np.dtype[Any],
        ndim: int,
        layout: str | None,
        source: Callable[[int], str] | None,
    ) -> None:
        self._data = data
        self._dtype = dtype
        self._ndim = ndim
        self._layout = _check_layout(layout, ndim)
        self._source = source

    @classmethod
    def _of(cls, batch: Batch, device: str) -> TensorListCPU:
        assert batch.data is not None
        made = cls.__new__(cls)
        made._hold(batch.data, batch.dtype, batch.ndim, batch.layout, batch.source)
        made.device = device
        return made

    def _array(self) -> Array:
        if isinstance(self._data, np.ndarray):
            return self._data
        shapes = self.shape()
        for row, shape in enumerate(shapes):
            if shape != shapes[0]:
                source = self[row].source_info()
                raise ShapeError(
                    f"The samples differ in shape, so they make no single array: sample 0 is "
                    f"{shapes[0]}, and sample {row}{f' ({source})' if source else ''} is {shape}. "
                    "Resize or crop them to one size, or take them one by one with `at(i)`.",
                    source,
                )
        self._data = np.stack(list(self._data))
        return self._data

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._dtype]

    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        if isinstance(self._data, np.ndarray):
            return [self._data.shape[1:]] * len(self)
        return [sample.shape for sample in self._data]

    def ndim(self) -> int:
        """The number of axes of a sample."""
        return self._ndim

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape."""
        return isinstance(self._data, np.ndarray) or len(set(self.shape())) == 1

    def at(self, index: int) -> Array:
        """One sample, as a NumPy view."""
        return self._data[index, ...] if isinstance(self._data, np.ndarray) else self._data[index]

    def as_array(self) -> Array:
        """A dense batch as one NumPy view, with the samples along its first axis."""
        return self._array().view()

    def as_tensor(self) -> TensorCPU:
        """A dense batch as one tensor."""
        tensor = TensorCPU(self._array(), self._layout and f"N{self._layout}")
        tensor.device = self.device
        return tensor

    def as_reshaped_tensor(self, shape: Sequence[int]) -> TensorCPU:
        """All elements as one tensor of `shape`."""
        if self.is_dense_tensor():
            return TensorCPU(self._array().reshape(shape))
        return TensorCPU(np.concatenate([x.ravel() for x in self._data]).reshape(shape))

    def as_cpu(self) -> TensorListCPU:
        return self

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> TensorCPU:
        index = range(len(self))[index]
        tensor = TensorCPU(self.at(index), self._layout)
        tensor._source = self._source(index) if self._source else ""
        tensor.device = self.device
        return tensor

    def __iter__(self) -> Iterator[TensorCPU]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        shapes = self.shape()
        shown = f"{len(self)} x {shapes[0]}" if len(set(shapes)) == 1 else str(shapes)
        return f"TensorListCPU(shape={shown}, dtype={self.dtype}, layout={self._layout!r})"
