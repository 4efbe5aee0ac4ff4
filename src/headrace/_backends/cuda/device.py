"""The GPUs of this process, each opened once, with the kernels that are loaded on it."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from headrace import _native
from headrace._backends.cuda import compiler
from headrace._backends.cuda.compiler import Unusable
from headrace._errors import ArgumentError, Error
from headrace._machine import bytes_from, usable_cores

DRIVER_LIBRARY = "libcuda.so.1"
_SHARE_OF_MEMORY = 0.5
_FORKED = "this process was forked after CUDA had started. Start it with the spawn method"
_LESS_MEMORY = " Lower `batch_size` or `prefetch_queue_depth`, or keep fewer batches."

_lock = threading.RLock()
_opened: dict[int, Device] = {}


def _memory_limit(total: int) -> int:
    return bytes_from("HEADRACE_GPU_MEMORY_MB", least=1) or int(total * _SHARE_OF_MEMORY)


class Device:
    """Its memory can be used without CuPy; only kernels need that."""

    def __init__(self, gpu: _native.Gpu, index: int) -> None:
        self.gpu = gpu
        self.index = index
        self.name = f"GPU {index} ({gpu.name})"
        self.limit = _memory_limit(gpu.total_memory)
        gpu.set_limit(self.limit)
        self.checked = False  # against the CPU
        self._modules: dict[str, int | str] = {}  # a handle, or why there is none
        self._kernels: dict[str, int] = {}
        self._users: set[int] = set()

    def load(self, name: str) -> int:
        """The module of `kernels/<name>.cu`. Raises Unusable."""
        if name not in self._modules:
            try:
                self._modules[name] = self.gpu.load(compiler.image_of(name, self.gpu.capability))
            except (Unusable, _native.CudaError) as error:
                self._modules[name] = str(error)
        module = self._modules[name]
        if isinstance(module, str):
            raise Unusable(module)
        return module

    def load_all(self) -> None:
        """Compiles side by side, and fills the cache. Raises Unusable."""
        with ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(self.load, compiler.modules()))

    def kernel(self, module: str, name: str) -> int:
        if name not in self._kernels:
            function = self.gpu.find(self.load(module), name)
            assert function, f"{module}.cu has no kernel {name}"
            self._kernels[name] = function
        return self._kernels[name]

    def join(self, user: object) -> None:
        self.limit = _memory_limit(self.gpu.total_memory)
        self.gpu.set_limit(self.limit)
        self._users.add(id(user))

    def leave(self, user: object) -> None:
        """After the last user, memory goes back to the driver as it is let go."""
        self._users.discard(id(user))
        if not (self._users or self.gpu.forked):
            self.gpu.trim(False)

    def error(self, cause: str) -> Error:
        advice = _LESS_MEMORY if "memory:" in cause else ""
        return Error(f"{self.name}: {cause}.{advice}")

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """For calls that reach the driver."""
        if self.gpu.forked:
            raise self.error(_FORKED)
        try:
            yield
        except _native.CudaError as error:
            raise self.error(str(error)) from None


@functools.cache
def _driver() -> _native.Driver:
    return _native.Driver(DRIVER_LIBRARY)


def count_devices() -> int:
    """Raises Unusable if there is none."""
    if any(device.gpu.forked for device in _opened.values()):
        raise Unusable(_FORKED)
    try:
        count = _driver().devices()
    except _native.CudaError as error:
        text = str(error)
        if "NO_DEVICE" not in text:
            raise Unusable(_FORKED if "NOT_INITIALIZED" in text else text) from None
        count = 0
    if not count:
        raise Unusable("no GPU is visible to it")
    return count


def open_device(index: int | None) -> Device:
    """By default this thread's current one, as `torch.cuda.set_device` sets it. Raises Unusable."""
    with _lock:
        count = count_devices()
        index = _driver().current_device() if index is None else index
        if index >= count:
            seen = "only GPU 0" if count == 1 else f"GPUs 0 to {count - 1}"
            raise ArgumentError(
                f"`device_id` is {index}, but this process sees {seen}. The numbers count within "
                "CUDA_VISIBLE_DEVICES."
            )
        if index not in _opened:
            try:
                _opened[index] = Device(_driver().open(index), index)
            except _native.CudaError as error:
                raise Unusable(str(error)) from None
        return _opened[index]


def holding(address: int) -> Device:
    """The GPU that has this memory; the current one for the null pointer of an empty array."""
    count_devices()
    index = _driver().device_of(address) if address else None
    if index == -1:
        raise ArgumentError(f"the address {address:#x} is not in a GPU's memory.")
    return open_device(index)
