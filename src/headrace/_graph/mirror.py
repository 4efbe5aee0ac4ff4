"""Modules that offer the operators of `fn` and its modules in another form."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from headrace._errors import nearest
from headrace._graph.publish import operators_in
from headrace._operators.schema import Operator

_FN = "headrace.fn"
# Where capitalising a word of the function's name does not give the class's.
_SPELLINGS = {
    word.lower(): word
    for word in ("BBox", "COCO", "DL", "MFCC", "MXNet", "RMS", "ROI", "SSD", "TFRecord")
}


def class_name(name: str) -> str:
    return "".join(_SPELLINGS.get(word, word.capitalize()) for word in name.split("_"))


def class_name_of(operator: Operator) -> str:
    return class_name(operator.name.rpartition(".")[2])


def new_module(name: str, doc: str | None = None) -> ModuleType:
    """One that `import` finds, although it has no file."""
    module = sys.modules[name] = ModuleType(name, doc)
    module.__spec__, module.__path__ = ModuleSpec(name, None, is_package=True), []
    return module


def wrapped(original: ModuleType, name: str, wrap: Callable[[Any], Any]) -> ModuleType:
    """A module with `original`'s public functions, each passed through `wrap`."""
    module = new_module(name, original.__doc__)
    functions = {key: getattr(original, key) for key in original.__all__}
    vars(module).update({key: functools.wraps(f)(wrap(f)) for key, f in functions.items()})
    vars(module)["__all__"] = list(functions)
    return module


@functools.cache
def _fn_modules() -> list[str]:
    found = pkgutil.walk_packages(importlib.import_module(_FN).__path__, f"{_FN}.")
    return [module.name for module in found if "._" not in module.name]


def mirror(
    namespace: dict[str, Any],
    make: Callable[[Operator, str, str], Any],
    name_of: Callable[[Operator], str] = lambda operator: operator.name.rpartition(".")[2],
    twin: str = _FN,
    /,
    **others: object,
) -> None:
    """Give a module `others`, modules like `fn`'s, and `make(operator, module, name)` on demand."""
    module = namespace["__name__"]
    namespace.setdefault("__path__", [])
    namespace.update(others)
    for parent, _, name in (child.rpartition(".") for child in _fn_modules()):
        if parent == twin:
            child = namespace[name] = others[name] = new_module(f"{module}.{name}")
            mirror(vars(child), make, name_of, f"{twin}.{name}")

    def operators() -> dict[str, Operator]:
        return {name_of(operator): operator for operator in operators_in(twin).values()}

    def names() -> list[str]:
        return sorted({*operators(), *others})

    def get(name: str) -> Any:
        if name == "__all__":
            return names()
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if (operator := operators().get(name)) is None:
            raise AttributeError(f"{module} has no operator `{name}`.{nearest(name, names())}")
        namespace[name] = make(operator, module, name)
        return namespace[name]

    namespace.update(__getattr__=get, __dir__=names)
