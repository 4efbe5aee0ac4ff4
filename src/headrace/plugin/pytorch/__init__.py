"""A Loader and DALI's iterators, which give a pipeline's batches as PyTorch tensors."""

from __future__ import annotations

from headrace._extras import need_framework

need_framework("torch", __name__)

from headrace.plugin.base_iterator import LastBatchPolicy  # noqa: E402
from headrace.plugin.pytorch import experimental, fn  # noqa: E402
from headrace.plugin.pytorch._function import TorchPythonFunction  # noqa: E402
from headrace.plugin.pytorch._iterators import (  # noqa: E402
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
)
from headrace.plugin.pytorch._loader import Loader  # noqa: E402
from headrace.plugin.pytorch._torchvision import from_torchvision  # noqa: E402
from headrace.plugin.pytorch.torch_utils import feed_ndarray, to_torch_type  # noqa: E402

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
