"""Samples and batches, and those in host memory. All views of one keep it out of the pool."""

from __future__ import annotations

import copy
import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from headrace._engine.arrays import as_batch
from headrace._engine.faults import source_at
from headrace._enums import DALI_TYPES, DALIDataType, to_numpy_type
from headrace._errors import ArgumentError, ShapeError
from headrace._tape.batch import Array, Batch, HostData, from_data, listed_name
from headrace._tape.foreign import as_array


def _check_layout(layout: str | None, ndim: int) -> str:
    if layout and len(layout) != ndim:
        raise ArgumentError(f"The layout {layout!r} does not fit data with {ndim} axes.")
    return layout or ""


def same_size(old: np.dtype[Any], new_type: DALIDataType) -> np.dtype[Any]:
    new = np.dtype(to_numpy_type(new_type))
    if new.itemsize != old.itemsize:
        raise ArgumentError(
            f"{old} and {new} differ in size, so one cannot be read as the other in place. "
            "Use fn.reinterpret."
        )
    return new


def address_of(ptr: int | ctypes.c_void_p) -> int:
    if not (address := ptr.value if isinstance(ptr, ctypes.c_void_p) else int(ptr)):
        raise ArgumentError("`ptr` is a null pointer.")
    return address


class _Exported(ABC):
    _layout: str
    device = "cpu"  # that the pipeline asked for; with no GPU, the memory is the host's either way

    @abstractmethod
    def _array(self) -> Any:
        """NumPy's, or one on a GPU."""

    @abstractmethod
    def ndim(self) -> int: ...

    def layout(self) -> str:
        """One letter for each axis of a sample, or an empty string."""
        return self._layout

    def set_layout(self, layout: str | None) -> None:
        self._layout = _check_layout(layout, self.ndim())

    def __dlpack__(self, **options: Any) -> Any:
        return self._array().__dlpack__(**options)


class Tensor(_Exported):
    _data: Any

    def _hold(self, data: Any, layout: str | None) -> None:
        self._data = data
        self._layout = _check_layout(layout, data.ndim)
        self._source = ""

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._data.dtype]

    def shape(self) -> list[int]:
        return list(self._data.shape)

    def ndim(self) -> int:
        return int(self._data.ndim)

    def source_info(self) -> str:
        """The file that the sample came from, as it was listed, or an empty string."""
        return listed_name(self._source)

    def get_property(self, name: str) -> str | None:
        """The "layout" or the "source_info", or None if there is no such thing."""
        return {"layout": self._layout, "source_info": self.source_info()}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Drop the axis `dim`, or all axes, if of extent 1. Returns whether any went."""
        shape = self._data.shape
        if dim is not None and not -len(shape) <= dim < len(shape):
            raise ArgumentError(f"A tensor of shape {list(shape)} has no axis {dim}.")
        chosen = range(len(shape)) if dim is None else [dim % len(shape)]
        kept = [axis for axis, extent in enumerate(shape) if extent != 1 or axis not in chosen]
        self._data = self._data.reshape([shape[axis] for axis in kept])
        self._layout = self._layout and "".join(self._layout[axis] for axis in kept)
        return len(kept) < len(shape)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """From now on, read the same bytes as another type of the same size."""
        self._data = self._data.view(same_size(self._data.dtype, new_type))

    def __repr__(self) -> str:
        values = np.asarray(self._data)
        return f"{type(self).__name__}({values}, dtype={self.dtype}, shape={self.shape()})"


class TensorList(_Exported):
    _tensor: ClassVar[Callable[..., Any]]
    _data: HostData
    _dtype: np.dtype[Any] | None
    _ndim: int
    _source: Callable[[int], str] | None

    def __init__(self, data: Any, layout: str | None = None) -> None: ...

    @abstractmethod
    def shape(self) -> list[tuple[int, ...]]: ...

    @abstractmethod
    def is_dense_tensor(self) -> bool: ...

    @abstractmethod
    def _sample(self, index: int) -> Any: ...

    @classmethod
    def broadcast(cls, tensor: Tensor, num_samples: int) -> Self:
        """A batch whose samples all share the memory of `tensor`."""
        return cls([tensor] * num_samples)

    @staticmethod
    def _inherited(data: Any, layout: str | None) -> tuple[str | None, Callable[[int], str] | None]:
        """The layout and the sources of a batch that is made of `data`."""
        if isinstance(data, TensorList):
            return layout or data._layout, data._source
        if isinstance(data, list | tuple) and all(isinstance(x, Tensor) for x in data):
            return layout or data[0].layout(), [x._source for x in data].__getitem__
        return layout, None

    def _hold(
        self,
        data: HostData,
        dtype: np.dtype[Any] | None,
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
    def _of(cls, batch: Batch, device: str) -> Self:
        assert batch.data is not None
        made = cls.__new__(cls)
        made._hold(batch.data, batch.dtype, batch.ndim, batch.layout, batch.source)
        made.device = device
        return made

    def _as_batch(self, positions: Array) -> Batch:
        return from_data(self._data, positions, self._layout, self._source)

    def _require_dense(self) -> None:
        if self.is_dense_tensor():
            return
        shapes = self.shape()
        row = next(row for row, shape in enumerate(shapes) if shape != shapes[0])
        source = source_at(self._source, row)
        raise ShapeError(
            f"The samples differ in shape, so they make no single array: sample 0 is {shapes[0]}, "
            f"and sample {row}{f' ({source})' if source else ''} is {shapes[row]}. "
            "Resize or crop them to one size, or take them one by one with `at(i)`.",
            source,
        )

    @property
    def dtype(self) -> DALIDataType:
        return DALIDataType.NO_TYPE if self._dtype is None else DALI_TYPES[self._dtype]

    def ndim(self) -> int:
        """The number of axes of a sample."""
        return self._ndim

    def as_tensor(self) -> Any:
        """A dense batch as one tensor."""
        tensor = type(self)._tensor(self._array(), self._layout and f"N{self._layout}")
        tensor.device = self.device
        return tensor

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> Any:
        index = range(len(self))[index]
        tensor = type(self)._tensor(self._sample(index), self._layout)
        tensor._source = source_at(self._source, index)
        tensor.device = self.device
        return tensor

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        shapes = self.shape()
        shown = f"{len(self)} x {shapes[0]}" if len(set(shapes)) == 1 else str(shapes)
        return f"{type(self).__name__}(shape={shown}, dtype={self.dtype}, layout={self._layout!r})"


class _OnHost(_Exported):
    """Lets NumPy and the frameworks take the memory without a copy."""

    @abstractmethod
    def _array(self) -> Array: ...

    @abstractmethod
    def _parts(self) -> Sequence[Array]: ...

    def copy_to_external(self, ptr: int | ctypes.c_void_p) -> None:
        """Write all elements to the host memory at `ptr`, which must have room for them."""
        offset = 0
        for part in filter(np.size, self._parts()):
            ctypes.memmove(address_of(ptr) + offset, part.ctypes.data, part.nbytes)
            offset += part.nbytes

    def as_cpu(self) -> Self:
        return self if self.device == "cpu" else self._on("cpu")

    def _as_gpu(self) -> Self:
        """DALI's own, which programs call in spite of its underscore."""
        return self._on("gpu")

    def _on(self, device: str) -> Self:
        twin = copy.copy(self)
        twin.device = device
        return twin

    def data_ptr(self) -> int:
        """The address of the first element."""
        return int(self._array().ctypes.data)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._array().__array_interface__

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class TensorCPU(_OnHost, Tensor):
    """One sample, or a dense batch as one tensor."""

    __module__ = "headrace.tensors"
    _data: Array

    def __init__(self, data: Any, layout: str | None = None, is_pinned: bool = False) -> None:
        """Shares the memory of `data` if it is contiguous. `is_pinned` is a hint."""
        self._hold(as_array(data, copy=False), layout)

    def _array(self) -> Array:
        return self._data

    def _parts(self) -> Sequence[Array]:
        return [self._data]


class TensorListCPU(_OnHost, TensorList):
    """A batch of samples, which may differ in shape. It stays valid for as long as you keep it."""

    __module__ = "headrace.tensors"
    _tensor = TensorCPU

    def __init__(self, data: Any, layout: str | None = None, is_pinned: bool = False) -> None:
        """From a list of samples, another batch, or an array of samples. `is_pinned` is a hint."""
        if isinstance(data, TensorListCPU):
            self._hold(data._data, data._dtype, data._ndim, layout or data._layout, data._source)
        elif isinstance(data, np.ndarray) and data.shape[:1] == (0,):
            self._hold(data, as_array(data, copy=False).dtype, data.ndim - 1, layout, None)
        elif isinstance(data, list | tuple) and not data:
            self.reset()
        else:
            samples = as_batch(data, copy=False)
            self._hold(samples, samples[0].dtype, samples[0].ndim, *self._inherited(data, layout))

    def reset(self) -> None:
        """Let go of the samples."""
        self._hold([], None, 0, None, None)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """From now on, read the same bytes as another type of the same size."""
        if self._dtype is not None:
            new = self._dtype = same_size(self._dtype, new_type)
            data = self._data
            self._data = (
                data.view(new) if isinstance(data, np.ndarray) else [x.view(new) for x in data]
            )

    def _parts(self) -> Sequence[Array]:
        dense = isinstance(self._data, np.ndarray) and self._data.flags.c_contiguous
        return [self._array()] if dense else [self.at(row) for row in range(len(self))]

    def _make_copy(self) -> TensorListCPU:
        twin, data = copy.copy(self), self._data
        twin._data = data.copy() if isinstance(data, np.ndarray) else [np.array(x) for x in data]
        return twin

    def _array(self) -> Array:
        if not isinstance(self._data, np.ndarray):
            self._require_dense()
            self._data = np.stack(list(self._data)) if len(self) else np.empty(0, self._dtype)
        return self._data

    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        if isinstance(self._data, np.ndarray):
            return [self._data.shape[1:]] * len(self)
        return [sample.shape for sample in self._data]

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape."""
        return isinstance(self._data, np.ndarray) or len(set(self.shape())) <= 1

    def at(self, index: int) -> Array:
        """One sample, as a NumPy view."""
        return self._data[index, ...] if isinstance(self._data, np.ndarray) else self._data[index]

    _sample = at

    def as_array(self) -> Array:
        """A dense batch as one NumPy view, with the samples along its first axis."""
        return self._array().view()

    def as_reshaped_tensor(self, shape: Sequence[int]) -> TensorCPU:
        """All elements as one tensor of `shape`."""
        if self.is_dense_tensor():
            return TensorCPU(self._array().reshape(shape))
        return TensorCPU(np.concatenate([x.ravel() for x in self._data]).reshape(shape))
