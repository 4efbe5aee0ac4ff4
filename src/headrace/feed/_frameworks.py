"""What the queues and collectives need to know of each framework's arrays."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._extras import need
from headrace._tape.batch import Array
from headrace.feed import _nests

_DLPACK_GPU = 2, 13  # CUDA's device memory and its managed memory
_HOLE = object()


def on_gpu(array: Any) -> bool:
    """Whether DLPack offers it in GPU memory."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    try:
        return array.__dlpack_device__()[0] in _DLPACK_GPU
    except (BufferError, ValueError):  # spread over several devices, or on an unknown kind
        return False


def _kind_and_index(device: str) -> tuple[str, int]:
    kind, _, index = device.lower().removeprefix("/").removeprefix("device:").partition(":")
    return "gpu" if kind == "cuda" else kind, int(index or 0)


class Framework:
    """NumPy, and any library whose arrays NumPy can read."""

    name = "numpy"

    @cached_property
    def module(self) -> Any:
        return need(self.name, f'framework="{self.name}"')

    def device(self, given: Any) -> Any:
        """The framework's own form of a device, which must exist."""
        if given != "cpu":
            raise ValueError("its arrays are in host memory")

    def device_of(self, array: Any) -> Any:
        return None

    def place(self, array: Any, device: Any) -> Any:
        """Any framework's array as this one's, on `device` unless that is None."""
        return to_host(array)

    def to_host(self, array: Any) -> Array:
        if hasattr(array, "as_cpu"):
            return np.asarray(array.as_cpu())
        if on_gpu(array):
            return np.asarray(array.get() if hasattr(array, "get") else _by_dlpack(array))
        readable = hasattr(array, "__array__") or not hasattr(array, "__dlpack__")
        return np.asarray(array) if readable else np.from_dlpack(array)

    def snapshot(self, array: Any) -> Any:
        """An array that keeps today's values, made without waiting for a device."""
        return self.to_host(array).copy()


def _by_dlpack(array: Any) -> Array:
    return np.from_dlpack(array, device="cpu")


class _Torch(Framework):
    name = "torch"

    def device(self, given: Any) -> Any:
        # Making a tensor proves that the device exists, and gives "cuda" its index.
        return self.module.empty(0, device=given).device

    def device_of(self, array: Any) -> Any:
        return array.device

    def place(self, array: Any, device: Any) -> Any:
        if framework_of(array) is not self:
            array = self.module.from_dlpack(array) if on_gpu(array) else self._of(to_host(array))
        return array if device is None or array.device == device else array.to(device)

    def _of(self, array: Array) -> Any:
        if array.dtype.kind == "V" and array.dtype.name == "bfloat16":
            return self._of(array.view(np.int16)).view(self.module.bfloat16)
        if not (array.flags.carray and array.dtype.isnative) and _unfit_for_torch(array):
            array = np.array(array, array.dtype.newbyteorder("="), order="C")
        return self.module.from_numpy(array)

    def to_host(self, array: Any) -> Array:
        if array.dtype is self.module.bfloat16:  # which NumPy lacks
            array = array.detach().float()
        host: Array = array.numpy(force=True)
        return host

    def snapshot(self, array: Any) -> Any:
        return self.to_host(array).copy() if array.is_cpu else array.detach().clone()


def _unfit_for_torch(array: Array) -> bool:
    odd_strides = any(stride < 0 or stride % array.itemsize for stride in array.strides)
    return odd_strides or not (array.flags.behaved and array.dtype.isnative)


class _TensorFlow(Framework):
    name = "tensorflow"

    def device(self, given: Any) -> Any:
        # TensorFlow itself would quietly take the CPU in place of a GPU that is missing.
        kind, index = _kind_and_index(getattr(given, "name", given))
        return self.module.config.list_logical_devices(kind.upper())[index].name

    def device_of(self, array: Any) -> Any:
        return array.device

    def place(self, array: Any, device: Any) -> Any:
        tf = self.module
        if framework_of(array) is not self:
            if on_gpu(array):
                array = tf.experimental.dlpack.from_dlpack(array.__dlpack__())
            else:
                array = tf.convert_to_tensor(to_host(array))
        if device is None:
            return array
        with tf.device(device):
            return tf.identity(array)

    def to_host(self, array: Any) -> Array:
        return np.asarray(array.numpy())

    def snapshot(self, array: Any) -> Any:
        if not self.module.executing_eagerly():
            raise ArgumentError("Call enqueue() on what a tf.function returns, not inside it.")
        return self.module.identity(array)  # reads a variable; tensors never change


class _Jax(Framework):
    name = "jax"

    def device(self, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        kind, index = _kind_and_index(given)
        return self.module.local_devices(backend=kind)[index]

    def device_of(self, array: Any) -> Any:
        return array.device if len(array.devices()) == 1 else None

    def place(self, array: Any, device: Any) -> Any:
        if framework_of(array) is not self:
            array = self.module.numpy.from_dlpack(array) if on_gpu(array) else to_host(array)
        return self.module.device_put(array, device)

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def snapshot(self, array: Any) -> Any:
        if isinstance(array, self.module.core.Tracer):
            raise ArgumentError("Call enqueue() on what a jitted function returns, not inside it.")
        twin = array.copy()  # the next step may donate the original
        twin.copy_to_host_async()
        return twin


class _MXNet(Framework):
    name = "mxnet"

    def device(self, given: Any) -> Any:
        device = self.module.Context(*_kind_and_index(given)) if isinstance(given, str) else given
        self.module.nd.zeros(1, device).wait_to_read()
        return device

    def device_of(self, array: Any) -> Any:
        return array.ctx

    def place(self, array: Any, device: Any) -> Any:
        nd = self.module.nd
        if framework_of(array) is not self:
            if on_gpu(array):
                array = nd.from_dlpack(array.__dlpack__())
            else:
                host = np.atleast_1d(to_host(array))  # an NDArray has at least one axis
                array = nd.array(host, device, host.dtype)
        return array if device is None else array.copyto(device) if array.ctx != device else array

    def to_host(self, array: Any) -> Array:
        host: Array = array.asnumpy()
        return host

    def snapshot(self, array: Any) -> Any:
        return array.detach().copyto(self.module.cpu())


NUMPY, TORCH = Framework(), _Torch()
FRAMEWORKS = {one.name: one for one in (NUMPY, TORCH, _TensorFlow(), _Jax(), _MXNet())}


@lru_cache(maxsize=256)
def home_of(kind: type) -> Framework | None:
    """The framework that defines this type or a base of it."""
    packages = (base.__module__.partition(".")[0].removesuffix("lib") for base in kind.__mro__)
    return next((FRAMEWORKS[name] for name in packages if name in FRAMEWORKS), None)


def framework_of(leaf: Any) -> Framework | None:
    """None for what is not an array: a number, text, or any other object."""
    kind: Any = type(leaf)
    return _framework_of_type(kind)


@lru_cache(maxsize=256)
def _framework_of_type(kind: Any) -> Framework | None:
    readable = hasattr(kind, "__array__") or hasattr(kind, "asnumpy")
    is_array = hasattr(kind, "__dlpack__") or (readable and hasattr(kind, "dtype"))
    return home_of(kind) or NUMPY if is_array and not issubclass(kind, np.generic) else None


def to_host(leaf: Any) -> Array:
    """It waits for the device, and shares memory where it can."""
    return leaf if type(leaf) is np.ndarray else (framework_of(leaf) or NUMPY).to_host(leaf)


def shape_of(array: Any) -> tuple[int, ...]:
    """Our own tensors have it as a method."""
    shape = getattr(array, "shape", ())
    return tuple(shape() if callable(shape) else shape)


def unwrapped(leaf: Any) -> Any:
    """A pipeline's output as one array, or as a list of its samples if they differ in shape."""
    if not hasattr(leaf, "is_dense_tensor"):
        return leaf
    on_host = not on_gpu(leaf)
    if leaf.is_dense_tensor():
        return leaf.as_array() if on_host else leaf.as_tensor()
    return [leaf.at(row) if on_host else leaf[row] for row in range(len(leaf))]


def taken_apart(nest: Any) -> tuple[list[Any], Any]:
    """The arrays in a nest, and a copy of it with holes in their places."""
    arrays = []

    def take(leaf: Any) -> Any:
        if type(leaf) is not np.ndarray:
            if framework_of(leaf) is None:
                return leaf
            if type(leaf := unwrapped(leaf)) is list:
                return [take(sample) for sample in leaf]
        arrays.append(leaf)
        return _HOLE

    return arrays, _nests.mapped(take, nest)


def put_together(arrays: Iterable[Any], frame: Any) -> Any:
    rest = iter(arrays)
    return _nests.mapped(lambda leaf: next(rest) if leaf is _HOLE else leaf, frame)
