"""DALI's iterators, for PyTorch."""

from __future__ import annotations

import torch

from headrace.plugin._generic import ClassificationIterator, GenericIterator
from headrace.plugin.pytorch._tensors import to_torch


class DALIGenericIterator(GenericIterator[torch.Tensor]):
    __doc__ = GenericIterator.__doc__
    __module__ = "headrace.plugin.pytorch"
    _to_framework = staticmethod(to_torch)


class DALIClassificationIterator(ClassificationIterator[torch.Tensor], DALIGenericIterator):
    __doc__ = ClassificationIterator.__doc__
    __module__ = "headrace.plugin.pytorch"
