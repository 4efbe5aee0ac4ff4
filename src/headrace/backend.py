"""The tensor classes under DALI's other name for them, and its hints about memory.

headrace's buffers are pooled by each pipeline, and freed when idle, so the hints change nothing.
"""

from headrace import types
from headrace.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__path__: list[str] = []  # programs import `types` from here as a module too


def _hint(*values: object, **named: object) -> None:
    """A hint about DALI's allocator. It changes nothing here."""


PreallocateDeviceMemory = PreallocatePinnedMemory = ReleaseUnusedMemory = _hint
SetBufferGrowthFactor = SetDeviceBufferGrowthFactor = SetHostBufferGrowthFactor = _hint
SetHostBufferShrinkThreshold = _hint

__all__ = [
    "PreallocateDeviceMemory",
    "PreallocatePinnedMemory",
    "ReleaseUnusedMemory",
    "SetBufferGrowthFactor",
    "SetDeviceBufferGrowthFactor",
    "SetHostBufferGrowthFactor",
    "SetHostBufferShrinkThreshold",
    "TensorCPU",
    "TensorGPU",
    "TensorListCPU",
    "TensorListGPU",
    "types",
]
