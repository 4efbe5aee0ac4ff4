"""The operators as classes, for pipelines in the older style: `ops.Resize(size=224)(images)`."""

import typing as _typing

from headrace._graph import mirror as _mirror
from headrace.external_source import ExternalSource
from headrace.ops._classes import Compose, cpu_ops, gpu_ops, mixed_ops
from headrace.ops._classes import make_class as _make_class

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...


_mirror.mirror(
    globals(),
    _make_class,
    _mirror.class_name_of,
    Compose=Compose,
    ExternalSource=ExternalSource,
    cpu_ops=cpu_ops,
    gpu_ops=gpu_ops,
    mixed_ops=mixed_ops,
)
