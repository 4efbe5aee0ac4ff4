"""The Loader, for PyTorch."""

from __future__ import annotations

import torch
from torch import distributed

from headrace.plugin._loader import BaseLoader
from headrace.plugin.pytorch._tensors import to_torch


class Loader(BaseLoader[torch.Tensor]):
    __doc__ = BaseLoader.__doc__
    __module__ = "headrace.plugin.pytorch"
    _to_framework = staticmethod(to_torch)
    batch_sampler = None  # Lightning reads it from whatever has a `sampler`

    def _ranks(self) -> tuple[int, int]:
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
        return 0, 1

    @property
    def sampler(self) -> _Sampler:
        """For loops that call `sampler.set_epoch`, as Lightning does, or take `len(sampler)`."""
        return _Sampler(self)

    @property
    def dataset(self) -> _Dataset:
        """For loops that take `len(loader.dataset)` or `loader.dataset.classes`."""
        return _Dataset(self)


class _Sampler:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return self._loader._rank_samples()

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)


class _Dataset:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return self._loader._epoch_samples()

    @property
    def classes(self) -> list[str]:
        return list(self._loader.class_names)
