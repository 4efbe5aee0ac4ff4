"""Takes in other libraries' GPU arrays, once the streams that write them have got that far."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cuda import device as devices
from headrace._backends.cuda.arrays import DLPACK_CODES, DLPACK_CUDA, DeviceArray
from headrace._backends.cuda.memory import DeviceRows
from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError
from headrace._tape.foreign import MAX_RANK

DLPACK_ON_GPU = DLPACK_CUDA, 13  # and managed memory
_DEFAULT_STREAM = 1  # as both protocols number it
_BY_DLPACK = {(DLPACK_CODES[dtype.kind], 8 * dtype.itemsize): dtype for dtype in DALI_TYPES}


def is_on_gpu(value: Any) -> bool:
    """For a list, whether its first sample is."""
    if isinstance(value, (list, tuple)) and value:
        value = value[0]
    if isinstance(value, (np.ndarray, bytes, list, tuple)):
        return False
    if type(value).__name__ == "PyCapsule":
        return _native.dlpack_device_type(value) in DLPACK_ON_GPU
    if not hasattr(value, "__dlpack_device__"):
        return hasattr(value, "__cuda_array_interface__")
    try:
        return value.__dlpack_device__()[0] in DLPACK_ON_GPU
    except (BufferError, ValueError):  # spread over several devices, or on an unknown kind
        return False


def stream_number(stream: Any) -> int | None:
    """Of a handle, or of PyTorch's, CuPy's or any other library's stream."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    for name in ("cuda_stream", "ptr", "handle", "value"):
        stream = getattr(stream, name, stream) if not isinstance(stream, int) else stream
    if not (stream is None or isinstance(stream, int | np.integer)):
        raise ArgumentError(f"`cuda_stream` must be a CUDA stream, not {stream!r:.60}.")
    return None if stream is None or stream < 0 else int(stream) or _DEFAULT_STREAM


def borrow_array(value: Any, stream: int | None = None) -> DeviceArray:
    """It shares the memory of `value` if that is row-major. `stream` is waited for as well."""
    array, streams = _opened(value, stream)
    _wait(array.gpu, streams)
    return array


def borrow_batch(value: Any, stream: int | None = None) -> DeviceRows:
    """From a list of samples, or from an array whose first axis is the samples."""
    if hasattr(value, "_samples") and hasattr(value, "batch_size"):  # of dynamic mode
        value = value._samples()
    if isinstance(own := getattr(value, "_data", None), DeviceRows):  # a TensorListGPU
        rows = own
    elif isinstance(value, (list, tuple)):
        opened = [_opened(sample, stream) for sample in value]
        rows = DeviceRows.of_samples([array for array, _ in opened])
        _wait(rows.device, {one for _, streams in opened for one in streams})
    elif (array := borrow_array(value, stream)).ndim:
        rows = DeviceRows.of_array(array)
    else:
        raise ArgumentError("a batch is a list of samples or an array of them, not one number.")
    if not len(rows):
        raise ArgumentError("the batch has no samples. Raise StopIteration to end the epoch.")
    if len(rows.shape) > MAX_RANK:
        raise ArgumentError(f"a sample has {len(rows.shape)} axes, and the limit is {MAX_RANK}.")
    return rows


def _wait(device: devices.Device, streams: set[int]) -> None:
    with device.blamed():
        for stream in streams:
            device.gpu.copy([], stream)


def _opened(value: Any, stream: int | None) -> tuple[DeviceArray, set[int]]:
    """With the streams that may still be writing it."""
    if hasattr(value, "_samples") and not hasattr(value, "batch_size"):
        value = value._samples()[0]
    if isinstance(own := getattr(value, "_data", value), DeviceArray):
        return own, set()
    if not is_on_gpu(value):
        raise ArgumentError("some samples are on a GPU, and others are not. Put all in one place.")
    if hasattr(value, "resolve_neg"):  # PyTorch
        value = value.detach().resolve_neg().contiguous()
    try:
        described = _by_interface if _lacks_dlpack(value) else _by_dlpack
        array, strides, writer = described(value)
    except ArgumentError:
        raise
    except (TypeError, ValueError, KeyError, BufferError) as error:
        raise ArgumentError(f"this {type(value).__name__} cannot be read: {error}") from None
    streams = {one for one in (writer, stream) if one is not None}
    if strides is None or not array.size or _is_packed(array, strides):
        return array, streams
    _wait(array.gpu, streams)
    return _packed(array, strides), set()


def _lacks_dlpack(value: Any) -> bool:
    return not hasattr(value, "__dlpack__") and type(value).__name__ != "PyCapsule"


def _by_dlpack(value: Any) -> tuple[DeviceArray, Sequence[int] | None, int | None]:
    writer = _DEFAULT_STREAM  # a bare capsule says nothing
    if hasattr(value, "__dlpack__"):
        writer = devices.open_device(int(value.__dlpack_device__()[1])).gpu.copy_stream
        value = value.__dlpack__(stream=writer)  # which the producer holds back
    owner, address, shape, strides, code, bits, index = _native.from_dlpack(value)
    if (dtype := _BY_DLPACK.get((code, bits))) is None:
        raise ArgumentError("the data must be integers, bools, float16, float32 or float64.")
    array = DeviceArray(devices.open_device(index), owner, address, shape, dtype)
    return array, [stride * dtype.itemsize for stride in strides], writer


def _by_interface(value: Any) -> tuple[DeviceArray, Sequence[int] | None, int | None]:
    interface = value.__cuda_array_interface__
    dtype, address = np.dtype(interface["typestr"]), interface["data"][0]
    if dtype not in DALI_TYPES or interface.get("mask") is not None:
        raise ArgumentError(f"the data must be plain numbers with no mask, not {dtype}.")
    array = DeviceArray(devices.holding(address), value, address, interface["shape"], dtype)
    writer = interface.get("stream") if interface["version"] >= 3 else _DEFAULT_STREAM
    return array, interface.get("strides"), writer


def _is_packed(array: DeviceArray, strides: Sequence[int]) -> bool:
    step = array.dtype.itemsize
    for extent, stride in zip(reversed(array.shape), reversed(strides), strict=True):
        if extent != 1 and stride != step:
            return False
        step *= extent
    return array.address % array.dtype.itemsize == 0


def _packed(array: DeviceArray, strides: Sequence[int]) -> DeviceArray:
    """By way of the host, so that it needs no kernel."""
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, strides, strict=True)]
    before = -sum(min(reach, 0) for reach in reaches)
    size = sum(map(abs, reaches)) + array.dtype.itemsize
    span = DeviceArray(array.gpu, array, array.address - before, (size,), np.dtype(np.uint8))
    host = np.ndarray(array.shape, array.dtype, np.asarray(span), before, strides).copy()
    made = DeviceArray.empty(array.gpu, array.shape, array.dtype)
    with array.gpu.blamed():
        array.gpu.gpu.copy([(made.address, host.ctypes.data, host.nbytes)])
    return made
