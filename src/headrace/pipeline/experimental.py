"""`pipeline_def` with a debug mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from headrace._engine import decorator
from headrace._engine.pipeline import Pipeline

__all__ = ["pipeline_def"]


def _make(define: Callable[[Pipeline], None], *, debug: bool = False, **settings: Any) -> Pipeline:
    if not debug:
        return decorator.defined(define, **settings)
    from headrace._eager.debug import DebugPipeline

    return DebugPipeline(define, **settings)


def pipeline_def(fn: Callable[..., Any] | None = None, **pipeline_kwargs: Any) -> Any:
    """`headrace.pipeline_def`, which also takes `debug=True`.

    The function is then called for every batch, and each operator runs as it is reached, so that
    you can print, use a debugger and catch errors at their line. A node's `get()` gives its batch
    and `shape()` its samples' shapes. A `TensorListCPU` may stand wherever a node can.
    """
    return decorator.maker(fn, pipeline_kwargs, _make, "debug")
