"""The samples and batches that a pipeline returns."""

from headrace._engine.gpu_tensors import TensorGPU, TensorListGPU
from headrace._engine.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
