"""Iterators that give a pipeline's batches as PyTorch tensors."""

from __future__ import annotations

from headrace.plugin.base_iterator import LastBatchPolicy

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "headrace.plugin.pytorch needs PyTorch. Install it with: pip install torch", name="torch"
    ) from None

from headrace.plugin.pytorch import fn
from headrace.plugin.pytorch._function import TorchPythonFunction
from headrace.plugin.pytorch._iterators import DALIClassificationIterator, DALIGenericIterator
from headrace.plugin.pytorch._loader import Loader

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "LastBatchPolicy",
    "Loader",
    "TorchPythonFunction",
    "fn",
]
