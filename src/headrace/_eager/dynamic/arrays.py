"""`Tensor` and `Batch`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from headrace._backends.cuda.foreign import is_on_gpu
from headrace._eager import arithmetic
from headrace._eager.dynamic import context, dtypes
from headrace._eager.dynamic.context import Device
from headrace._eager.dynamic.values import Value
from headrace._eager.runner import positions_of
from headrace._engine import tensors as eager
from headrace._engine.gpu_tensors import TensorGPU, TensorListGPU, as_tensor_list, tensor_list
from headrace._engine.tensors import TensorCPU, TensorList, TensorListCPU
from headrace._errors import ArgumentError
from headrace._operators.constant import to_array
from headrace._tape import xp
from headrace._tape.batch import Array
from headrace._tape.foreign import as_array
from headrace._tape.primitives.expression import cast_array

_PUBLIC = "headrace.experimental.dynamic"


def _apply(function: Callable[..., Any], *inputs: Any) -> Any:
    from headrace._eager.dynamic.calls import apply  # which needs these classes

    return apply(function, *inputs)


class Data:
    """What a tensor and a batch have in common. A tensor is a batch of one."""

    __array_ufunc__ = None  # NumPy then leaves `array * tensor` to us
    _value: Value
    _device: Device

    if TYPE_CHECKING:

        def _binary(self, other: Any) -> Any: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _binary
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _binary
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = _binary

        def __neg__(self) -> Self: ...

    @classmethod
    def _of(cls, value: Value, device: Device) -> Self:
        made = cls.__new__(cls)
        made._value, made._device = value, device
        return made

    def _samples(self) -> Any:
        return tensor_list(self._value.share(), self._device.device_type)

    def _shapes(self) -> list[tuple[int, ...]]:
        batch = self._value.batch
        return [tuple(xp.at(extent, row) for extent in batch.shape) for row in range(len(batch))]

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.dtype(self._value.batch.dtype)

    @property
    def layout(self) -> str | None:
        return self._value.batch.layout or None

    @property
    def ndim(self) -> int:
        """The number of axes of a sample."""
        return self._value.batch.ndim

    def evaluate(self) -> Self:
        """Compute it now, and raise any error that this gives."""
        self._value.compute()
        return self

    def to_device(self, device: Device | str, force_copy: bool = False) -> Self:
        target = context.device(device)
        if force_copy:
            return self._of(_wrap(self._samples()._make_copy(), shared=False).on(target), target)
        return self if target == self._device else self._of(self._value.on(target), target)

    def cpu(self) -> Self:
        return self.to_device(Device("cpu", 0))

    def gpu(self, index: int | None = None) -> Self:
        return self.to_device(Device("gpu", index))

    def __dlpack_device__(self) -> tuple[int, int]:
        place: tuple[int, int] = self._samples().__dlpack_device__()
        return place

    def __pos__(self) -> Self:
        return self


for _name, _method in arithmetic.methods(_apply).items():
    setattr(Data, _name, _method)


class Tensor(Data):
    """One sample. NumPy and the frameworks take it without a copy."""

    __module__ = _PUBLIC

    def __init__(
        self,
        data: Any,
        dtype: Any = None,
        device: Device | str | None = None,
        layout: str | None = None,
        copy: bool = False,
    ) -> None:
        if isinstance(data, Batch):
            data = data._samples().as_tensor()
        self._value, self._device = _convert(data, [data], dtype, device, layout, copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shapes()[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.bytes

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"A tensor of shape {self.shape} is not one number.")
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = self._samples().at(0)
        return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._samples()[0].__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> Any:
        return self._samples()[0].__cuda_array_interface__

    def __getitem__(self, index: Any) -> Tensor:
        """As a node is indexed. An index or a bound may be a tensor."""
        result: Tensor = _apply(operator.getitem, self, index)
        return result

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise ArgumentError("A scalar has no elements to loop over. Use item().")
        return (self[index] for index in range(self.shape[0]))

    def __repr__(self) -> str:
        return f"Tensor({np.asarray(self)}, dtype={self.dtype}, layout={self.layout!r})"


class _Slicer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __getitem__(self, index: Any) -> Batch:
        result: Batch = _apply(operator.getitem, self._batch, index)
        return result


class Batch(Data):
    """Samples of one type, rank and layout, which may differ in shape."""

    __module__ = _PUBLIC

    def __init__(
        self,
        tensors: Any,
        dtype: Any = None,
        device: Device | str | None = None,
        layout: str | None = None,
        copy: bool = False,
    ) -> None:
        samples = tensors
        if isinstance(tensors, Tensor | eager.Tensor):
            whole = as_tensor(tensors)
            samples, device = whole._samples()[0]._data, device or whole.device
            layout = layout or (whole.layout or "")[1:]
        elif not (isinstance(tensors, Batch | TensorList | list | tuple) or is_on_gpu(tensors)):
            samples = as_array(tensors, copy=False)
        source = tensors if isinstance(tensors, Batch) else None
        self._value, self._device = _convert(source, samples, dtype, device, layout, copy)

    @staticmethod
    def broadcast(
        sample: Any, batch_size: int, device: Device | str | None = None, dtype: Any = None
    ) -> Batch:
        """A batch of `sample`, that many times."""
        return Batch([as_tensor(sample, dtype)] * batch_size, device=device)

    @property
    def batch_size(self) -> int:
        return len(self._value.batch)

    @property
    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's."""
        return self._shapes()

    @property
    def tensors(self) -> Sequence[Tensor]:
        return [Tensor(sample, device=self._device) for sample in self._samples()]

    @property
    def slice(self) -> _Slicer:
        """`batch.slice[index]` indexes every sample. An index or a bound may be a batch."""
        return _Slicer(self)

    def select(self, sample_range: Any) -> Any:
        """The tensor at a number, or a batch of those at a slice or a list of numbers."""
        samples = self._samples()
        if isinstance(sample_range, slice):
            sample_range = range(len(samples))[sample_range]
        if not np.iterable(sample_range):
            return Tensor(samples[operator.index(sample_range)], device=self._device)
        return Batch([samples[row] for row in sample_range], device=self._device)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.tensors)

    def __bool__(self) -> bool:
        raise ArgumentError("A batch is neither true nor false. Look at its `tensors` one by one.")

    def __repr__(self) -> str:
        return f"Batch(shape={self.shape}, dtype={self.dtype}, layout={self.layout!r})"


def _wrap(samples: TensorList, *, shared: bool) -> Value:
    return Value(samples._as_batch(positions_of(len(samples))), shared=shared)


def _sample(data: Any, typed: bool) -> Any:
    if isinstance(data, Tensor):
        return data._samples()[0]
    if isinstance(data, eager.Tensor):
        return data
    if is_on_gpu(data):
        return TensorGPU(data)
    # Python's numbers become 32 bits wide, unless they are about to be cast.
    plain = isinstance(data, int | float | list | tuple) and not isinstance(data, np.generic)
    return TensorCPU(to_array(data) if plain and not typed else data)


def _convert(
    whole: Any, samples: Any, dtype: Any, device: Any, layout: str | None, copy: bool
) -> tuple[Value, Device]:
    """`whole` is kept as it is, uncomputed, if it is ours and nothing is to change."""
    first = samples[0] if isinstance(samples, list | tuple) and samples else samples
    place = context.device(device) or (first.device if isinstance(first, Data) else None)
    stored = None if dtype is None else dtypes.dtype(dtype)._stored
    kept = isinstance(whole, Data) and not copy and layout in (None, whole.layout)
    if kept and (stored is None or stored == whole._value.batch.dtype):
        return whole._value.on(place or whole.device), place or whole.device
    if isinstance(samples, Batch):
        samples = samples._samples()
    elif isinstance(samples, list | tuple):
        samples = [_sample(sample, stored is not None) for sample in samples]
    held = as_tensor_list(samples, layout)
    if not len(held):
        raise ArgumentError("A batch needs at least one sample.")
    if place is None:
        place = Device("gpu", held.device_id()) if type(held) is TensorListGPU else Device("cpu")
    if stored is not None and stored != held._dtype:
        cast = [cast_array(np.asarray(sample), stored) for sample in held]
        return _wrap(TensorListCPU(cast, held.layout()), shared=False).on(place), place
    return _wrap(held._make_copy() if copy else held, shared=not copy).on(place), place


def tensor(data: Any, dtype: Any = None, device: Any = None, layout: str | None = None) -> Tensor:
    """A tensor with a copy of `data`, cast to `dtype` as `cast` does."""
    return Tensor(data, dtype, device, layout, copy=True)


def as_tensor(
    data: Any, dtype: Any = None, device: Any = None, layout: str | None = None
) -> Tensor:
    """The same, with no copy where none is needed. A batch's samples become the first axis."""
    return Tensor(data, dtype, device, layout)


def batch(tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None) -> Batch:
    """A batch with a copy of a list of samples, or of an array whose first axis is the samples."""
    return Batch(tensors, dtype, device, layout, copy=True)


def as_batch(
    tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None
) -> Batch:
    """The same, with no copy where none is needed."""
    return Batch(tensors, dtype, device, layout)
