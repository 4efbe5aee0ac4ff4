"""Copies between the host and a GPU through PyTorch, which never make the loop's thread wait.

PyTorch's allocators do the book-keeping: pinned memory is not reused until the copies that were
started on it are done, nor device memory until the streams given to `record_stream` are past it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from headrace._tape.batch import Array
from headrace.feed._frameworks import TORCH, framework_of, on_gpu, to_host

SMALL_BYTES = 64 << 10  # up to here, starting a copy takes longer than the copy
_ALIGNMENT = 256  # bytes, as cudaMalloc's


@lru_cache(maxsize=256)
def _strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@lru_cache
def _torch_type(dtype: np.dtype[Any]) -> Any:
    return TORCH.place(np.empty(0, dtype), None).dtype


def upload_packed(arrays: Sequence[Array], device: Any) -> list[Any]:
    """Send arrays of one type in a single copy. The tensors share their storage."""
    dtype = arrays[0].dtype
    step = _ALIGNMENT // dtype.itemsize
    starts, total = [], 0
    for array in arrays:
        starts.append(total)
        total += array.size + -array.size % step
    staging = TORCH.module.empty(
        total, dtype=_torch_type(dtype), device="cpu", pin_memory=device.type == "cuda"
    )
    flat = staging.numpy()
    for array, start in zip(arrays, starts, strict=True):
        flat[start : start + array.size] = array.ravel()
    packed = staging.to(device, non_blocking=True)
    # `.data` gives each its own version counter, or a change to one would upset autograd for all.
    return [
        packed.as_strided(array.shape, _strides(array.shape), start).data
        for array, start in zip(arrays, starts, strict=True)
    ]


def download_packed(tensors: Sequence[Any]) -> Callable[[], list[Array]]:
    """Start one copy for tensors of one type. The function that is returned cuts it up."""
    shapes = [tensor.shape for tensor in tensors]
    flat = TORCH.module.cat([tensor.reshape(-1) for tensor in tensors])
    packed = flat.to("cpu", non_blocking=True)

    def finish() -> list[Array]:
        values, start, arrays = to_host(packed), 0, []
        for shape in shapes:
            end = start + math.prod(shape)
            arrays.append(values[start:end].reshape(shape).copy())
            start = end
        return arrays

    return finish


def _packable(array: Any) -> Array | None:
    if framework_of(array) is TORCH:
        if (
            array.nbytes > SMALL_BYTES
            or array.requires_grad
            or array.dtype is TORCH.module.bfloat16
        ):
            return None
        array = array.numpy(force=True)
    fits = type(array) is np.ndarray and array.nbytes <= SMALL_BYTES and array.dtype.kind in "biufc"
    return array if fits else None


class Uploader:
    """Stages host arrays in pinned memory, and copies them on a stream of its own."""

    def __init__(self, device: Any, packs: bool) -> None:
        self._cuda = TORCH.module.cuda
        self._device = device
        self._packs = packs
        self._home = self._cuda.current_stream(device)
        self._side = self._cuda.Stream(device)

    def enter_thread(self) -> None:
        """A source's own work on the GPU goes where it would have gone without the queue."""
        self._cuda.set_device(self._device)
        self._cuda.set_stream(self._home)

    def start(self, arrays: list[Any]) -> Callable[[], list[Any]]:
        """The function that is returned gives the tensors, for use on its caller's stream."""
        torch, device = TORCH.module, self._device
        host, resident, foreign = list[int](), list[int](), list[int]()
        for at, array in enumerate(arrays):
            if framework_of(array) is not TORCH:
                (foreign if on_gpu(array) else host).append(at)
            elif array.is_cpu and array.layout is torch.strided:
                host.append(at)
            else:
                resident.append(at)
                arrays[at] = array.to(device)
        events, storages = [], [arrays[at] for at in resident if arrays[at].layout is torch.strided]
        if resident:
            events.append(self._cuda.current_stream(device).record_event())
        if host:
            with self._cuda.stream(self._side):
                storages += self._upload(arrays, host)
            events.append(self._side.record_event())

        def finish() -> list[Any]:
            stream = self._cuda.current_stream(device)
            for event in events:
                stream.wait_event(event)
            for tensor in storages:
                tensor.record_stream(stream)
            # Only now, so that DLPack tells their owner the stream that will read them.
            for at in foreign:
                arrays[at] = TORCH.place(arrays[at], device)
            return arrays

        return finish

    def _upload(self, arrays: list[Any], places: list[int]) -> list[Any]:
        """Replaces the arrays at `places`, and returns a tensor for each allocation."""
        storages = []
        small: dict[Any, dict[int, Array]] = defaultdict(dict)
        for at in places:
            if self._packs and (array := _packable(arrays[at])) is not None:
                small[array.dtype][at] = array
                continue
            # Even what is pinned is staged: its owner would not know when the copy is done.
            tensor = TORCH.place(arrays[at], None)
            pinned = TORCH.module.empty_like(tensor, pin_memory=True).copy_(tensor)
            arrays[at] = pinned.to(self._device, non_blocking=True)
            storages.append(arrays[at])
        for group in small.values():
            tensors = upload_packed(list(group.values()), self._device)
            storages.append(tensors[0])
            for at, tensor in zip(group, tensors, strict=True):
                arrays[at] = tensor
        return storages


class Downloader:
    """Copies tensors of one GPU to pinned memory, as they are at this point of the stream."""

    def __init__(self, device: Any, packs: bool) -> None:
        self._cuda = TORCH.module.cuda
        self._device = device
        self._packs = packs
        self._side = self._cuda.Stream(device)

    def start(self, tensors: dict[int, Any]) -> Callable[[], dict[int, Array]]:
        """The function that is returned waits for the copies, and gives them by the same keys."""
        stream = self._cuda.current_stream(self._device)
        single, large = {}, {}
        small: dict[Any, dict[int, Any]] = defaultdict(dict)
        with TORCH.module.no_grad():
            for at, tensor in tensors.items():
                if tensor.nbytes > SMALL_BYTES:
                    # A clone holds up the stream far less than the bus would.
                    large[at] = tensor.clone()
                elif self._packs:
                    small[tensor.dtype][at] = tensor
                else:
                    single[at] = tensor.to("cpu", non_blocking=True)
            packs = [
                (list(group), download_packed(list(group.values()))) for group in small.values()
            ]
        done = stream.record_event()
        if large:
            self._side.wait_event(done)
            with self._cuda.stream(self._side):
                for at, clone in large.items():
                    single[at] = clone.to("cpu", non_blocking=True)
                    clone.record_stream(self._side)
            done = self._side.record_event()

        def finish() -> dict[int, Array]:
            done.synchronize()
            # Copies, or results that are kept would hoard pinned memory.
            arrays = {at: to_host(tensor).copy() for at, tensor in single.items()}
            for places, cut in packs:
                arrays.update(zip(places, cut(), strict=True))
            return arrays

        return finish
