"""A pipeline as a `tf.data.Dataset`, as an operation in a graph, or as a Loader."""

from __future__ import annotations

from headrace._extras import need_framework

need_framework("tensorflow", __name__)

from headrace.plugin.tf import experimental  # noqa: E402
from headrace.plugin.tf._dataset import (  # noqa: E402
    DALIDataset,
    dataset_compatible_tensorflow,
    dataset_distributed_compatible_tensorflow,
    dataset_inputs_compatible_tensorflow,
    dataset_options,
)
from headrace.plugin.tf._loader import Loader  # noqa: E402
from headrace.plugin.tf._operation import (  # noqa: E402
    DALIIterator,
    DALIIteratorWrapper,
    serialize_pipeline,
)

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "Loader",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]
