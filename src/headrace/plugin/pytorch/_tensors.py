"""From a pipeline's outputs to PyTorch tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from numpy.typing import NDArray


def to_torch(array: NDArray[Any], on_gpu: bool, device_id: int | None) -> torch.Tensor:
    """The `_to_framework` of all that gives PyTorch tensors."""
    # A tensor is always writable, so it cannot share memory that is not.
    tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
    if on_gpu and torch.cuda.is_available():
        return tensor.to(torch.device("cuda", device_id))
    return tensor
