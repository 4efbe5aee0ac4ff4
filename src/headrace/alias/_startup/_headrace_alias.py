"""The import hook. Every child process loads it, so headrace is imported only on demand."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_DALI = "nvidia.dali"
_DALI_VERSION = "1.53.0"  # whose API headrace has; programs compare it before they use a feature
_RENAMED = {
    "headrace.backend_impl": "headrace.backend",
    "headrace.backend_impl.types": "headrace.types",
}


class _Alias:
    is_headrace_alias = True  # this module may be loaded under two names

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name == "nvidia":  # the CUDA libraries' package, which may not be installed
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        if name != _DALI and not name.startswith(f"{_DALI}."):
            return None
        ours = f"headrace{name.removeprefix(_DALI)}"
        ours = _RENAMED.get(ours, ours)
        try:
            module = importlib.import_module(ours)
        except ModuleNotFoundError as error:
            if error.name != ours:
                raise
            return None
        loader: Any = self
        return ModuleSpec(name, loader, loader_state=module, is_package=name == _DALI)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        ours = module.__spec__.loader_state
        if module.__name__ != _DALI:
            sys.modules[module.__name__] = ours
            return
        vars(module).update(
            __version__=_DALI_VERSION,
            __file__=ours.__file__,
            __getattr__=lambda name: getattr(ours, name),
            __dir__=lambda: dir(ours),
        )


def installed() -> bool:
    return any(hasattr(finder, "is_headrace_alias") for finder in sys.meta_path)


def install() -> None:
    if not installed():
        sys.meta_path.insert(0, _Alias())
