"""From a pipeline's outputs to PyTorch tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch


def to_torch(array: Any, on_gpu: bool, device_id: int | None) -> torch.Tensor:
    """The `_to_framework` of all that gives PyTorch tensors."""
    on_gpu = on_gpu and torch.cuda.is_available()
    if on_gpu and not isinstance(array, np.ndarray):
        return torch.from_dlpack(array.__dlpack__())
    array = np.asarray(array)
    # A tensor is always writable, so it cannot share memory that is not.
    tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
    return tensor.to(torch.device("cuda", device_id)) if on_gpu else tensor
