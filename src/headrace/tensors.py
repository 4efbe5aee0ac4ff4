"""The samples and batches that a pipeline returns."""

from headrace._engine.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorListCPU"]
