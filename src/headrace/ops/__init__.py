"""The operators as classes, for pipelines in the older style: `ops.Resize(size=224)(images)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from headrace.ops._classes import Compose, cpu_ops, gpu_ops, mixed_ops, publish

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


publish(globals(), Compose=Compose, cpu_ops=cpu_ops, gpu_ops=gpu_ops, mixed_ops=mixed_ops)
del publish
