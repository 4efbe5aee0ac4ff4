"""headrace: a fast data loader with NVIDIA DALI's API that needs no GPU."""

import importlib as _importlib
import typing as _typing

from headrace import data_node, fn, pipeline, tensors, types
from headrace._engine.bad_samples import BadSample
from headrace._engine.configuration import OperatorConcurrency, StreamPolicy
from headrace._engine.profile import Profile
from headrace._errors import ArgumentError, DataError, Error, ShapeError
from headrace._graph.outlines import outlined_function
from headrace.data_node import newaxis
from headrace.pipeline import Pipeline, pipeline_def

__version__ = "0.1.0"

# Imported when first used, to keep start-up quick.
_MODULES = (
    "alias",
    "auto_aug",
    "backend",
    "cluster",
    "custom",
    "experimental",
    "external_source",
    "feed",
    "math",
    "model",
    "ops",
    "pickling",
    "plugin",
    "plugin_manager",
    "serve",
    "sysconfig",
    "tfrecord",
)

if _typing.TYPE_CHECKING:
    from headrace.fn import barrier
    from headrace.serve import export, load
else:

    def __getattr__(name: str) -> object:
        if name == "barrier":
            return fn.barrier
        if name in ("export", "load"):
            return getattr(_importlib.import_module(f"{__name__}.serve"), name)
        if name in _MODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_MODULES})


__all__ = [
    "ArgumentError",
    "BadSample",
    "DataError",
    "Error",
    "OperatorConcurrency",
    "Pipeline",
    "Profile",
    "ShapeError",
    "StreamPolicy",
    "barrier",
    "data_node",
    "export",
    "fn",
    "load",
    "newaxis",
    "outlined_function",
    "pipeline",
    "pipeline_def",
    "tensors",
    "types",
]
