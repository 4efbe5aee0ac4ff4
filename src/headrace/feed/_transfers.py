"""Starts moving a nest of arrays to a device or from one. Each start returns its finish."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace._errors import ArgumentError, nearest
from headrace.feed import _nests
from headrace.feed._cuda import Downloader, Uploader
from headrace.feed._frameworks import (
    FRAMEWORKS,
    NUMPY,
    TORCH,
    Framework,
    framework_of,
    home_of,
    put_together,
    taken_apart,
    to_host,
    unwrapped,
)


def _chosen(name: Any, device: Any) -> Framework | None:
    if name is not None:
        name = getattr(name, "__name__", name)
        name = "torch" if name == "pytorch" else name
        if not isinstance(name, str) or name not in FRAMEWORKS:
            raise ArgumentError(
                f"`framework` must be one of {', '.join(FRAMEWORKS)}, not {name!r}."
                f"{nearest(str(name), FRAMEWORKS)}"
            )
        return FRAMEWORKS[name]
    if device is None:
        return None
    if isinstance(device, str):
        return FRAMEWORKS["tensorflow"] if device.startswith("/") else TORCH
    kind: type = type(device)
    if (home := home_of(kind)) in (None, NUMPY):
        raise ArgumentError(
            f'`device` must be a name such as "cuda:0", or a framework\'s device, not {device!r}.'
        )
    return home


def _is_text(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "OSUTMm"


class Inward:
    def __init__(self, framework: Any, device: Any, packs: bool) -> None:
        self._framework = chosen = _chosen(framework, device)
        self._device = self._uploader = None
        if chosen and chosen.module and device is not None:
            try:
                self._device = chosen.device(device)
            except Exception as error:  # each framework has its own kinds
                cause = "there is none" if isinstance(error, IndexError) else str(error).strip()
                raise ArgumentError(
                    f"{chosen.name} cannot use device {device!r}: {cause}"
                ) from None
            if chosen is TORCH and self._device.type == "cuda":
                self._uploader = Uploader(self._device, packs)

    def enter_thread(self) -> None:
        if self._uploader:
            self._uploader.enter_thread()

    def start(self, batch: Any) -> Callable[[], Any]:
        if self._uploader is None:
            placed = _nests.mapped(self._placed if self._framework else unwrapped, batch)
            return lambda: placed
        arrays, frame = taken_apart(batch)
        texts = {at: array for at, array in enumerate(arrays) if _is_text(array)}
        finish = self._uploader.start([x for at, x in enumerate(arrays) if at not in texts])

        def joined() -> Any:
            tensors = finish()
            for at, text in texts.items():
                tensors.insert(at, text)
            return put_together(tensors, frame)

        return joined

    def _placed(self, leaf: Any) -> Any:
        assert self._framework
        if framework_of(leaf) is None or _is_text(leaf):
            return leaf
        if type(leaf := unwrapped(leaf)) is list:
            return [self._framework.place(sample, self._device) for sample in leaf]
        return self._framework.place(leaf, self._device)


class Outward:
    def __init__(self, packs: bool) -> None:
        self._packs = packs
        self._downloaders: dict[Any, Downloader] = {}

    def start(self, results: Any) -> Callable[[], Any]:
        arrays, frame = taken_apart(results)
        by_gpu: dict[Any, dict[int, Any]] = defaultdict(dict)
        for at, array in enumerate(arrays):
            framework = framework_of(array) or NUMPY
            if framework is TORCH and array.is_cuda:
                by_gpu[array.device][at], arrays[at] = array, None
            else:
                arrays[at] = (
                    array.copy() if type(array) is np.ndarray else framework.snapshot(array)
                )
        downloads = [self._downloader(device).start(group) for device, group in by_gpu.items()]

        def finish() -> Any:
            for download in downloads:
                for at, array in download().items():
                    arrays[at] = array
            return put_together(map(to_host, arrays), frame)

        return finish

    def _downloader(self, device: Any) -> Downloader:
        if device not in self._downloaders:
            self._downloaders[device] = Downloader(device, self._packs)
        return self._downloaders[device]
