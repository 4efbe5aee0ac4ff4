"""A Loader and DALI's iterators, which give a pipeline's batches as PyTorch tensors."""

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

from headrace.plugin.pytorch import experimental, fn
from headrace.plugin.pytorch._function import TorchPythonFunction
from headrace.plugin.pytorch._iterators import (
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
)
from headrace.plugin.pytorch._loader import Loader
from headrace.plugin.pytorch._torchvision import from_torchvision
from headrace.plugin.pytorch.torch_utils import feed_ndarray, to_torch_type

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "Loader",
    "TorchPythonFunction",
    "experimental",
    "feed_ndarray",
    "fn",
    "from_torchvision",
    "to_torch_type",
]
