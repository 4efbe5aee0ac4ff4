"""Operators outside a pipeline: `dynamic` mode, and the older `eager` operators."""

import importlib as _importlib
import typing as _typing

__all__ = ["dynamic", "eager"]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
