"""Turns the results of `Pipeline.run()` into PyTorch tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from headrace._enums import DALI_TYPES, DALIDataType
from headrace._errors import ArgumentError
from headrace.plugin import _outputs
from headrace.plugin.pytorch._tensors import to_torch

__all__ = ["feed_ndarray", "to_torch_tensor", "to_torch_type"]

to_torch_type: dict[DALIDataType, torch.dtype] = {
    ours: getattr(torch, np.dtype(dtype).name) for dtype, ours in DALI_TYPES.items()
}


def to_torch_tensor(dali_tensor: Any, copy: bool = False) -> torch.Tensor:
    """A sample, or a batch whose samples have one shape. Without `copy`, it shares the memory."""
    tensor = _outputs.convert(_checked(dali_tensor), _outputs.Wanted("dali_tensor"), to_torch, None)
    return tensor.clone() if copy else tensor


def feed_ndarray(dali_tensor: Any, arr: torch.Tensor, cuda_stream: object = None) -> torch.Tensor:
    """Copy a sample, or a batch whose samples have one shape, into `arr`, and return that.

    `arr` has the same shape and type, any strides and any device. `cuda_stream` is a hint: the copy
    is in order with PyTorch's current stream.
    """
    if not isinstance(arr, torch.Tensor):
        raise ArgumentError(f"arr must be a torch.Tensor, not {type(arr).__name__}.")
    source = to_torch_tensor(dali_tensor)
    if (source.shape, source.dtype) != (arr.shape, arr.dtype):
        raise ArgumentError(
            f"The data is {list(source.shape)} of {source.dtype}, but arr is {list(arr.shape)} of "
            f"{arr.dtype}. Make arr with the data's shape and to_torch_type[data.dtype]."
        )
    arr.detach().copy_(source)
    return arr


def _checked(value: Any) -> Any:
    if not hasattr(value, "as_cpu"):
        raise ArgumentError(
            f"dali_tensor must be an output of a pipeline, or one of its samples, not "
            f"{type(value).__name__}."
        )
    return value
