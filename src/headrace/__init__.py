"""headrace: a fast data loader with NVIDIA DALI's API that needs no GPU."""

from headrace import data_node, fn, pipeline, tensors, types
from headrace._engine.profile import Profile
from headrace._errors import ArgumentError, DataError, Error, ShapeError
from headrace.pipeline import Pipeline, pipeline_def

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "DataError",
    "Error",
    "Pipeline",
    "Profile",
    "ShapeError",
    "data_node",
    "fn",
    "pipeline",
    "pipeline_def",
    "tensors",
    "types",
]
