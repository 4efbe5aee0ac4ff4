"""The Loader, for PyTorch."""

from __future__ import annotations

from typing import Self

import torch
from torch import distributed

from headrace.plugin._loader import BaseLoader
from headrace.plugin.pytorch._tensors import to_torch


class Loader(BaseLoader[torch.Tensor]):
    __doc__ = BaseLoader.__doc__
    __module__ = "headrace.plugin.pytorch"
    _to_framework = staticmethod(to_torch)

    def _ranks(self) -> tuple[int, int]:
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
        return 0, 1

    @property
    def sampler(self) -> Self:
        """The loader itself, since Lightning and many loops call `loader.sampler.set_epoch`."""
        return self
