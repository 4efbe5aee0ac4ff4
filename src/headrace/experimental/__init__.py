"""Operators outside a pipeline: `dynamic` mode, and the older `eager` operators."""

import importlib as _importlib
import typing as _typing

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("dynamic", "eager"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
