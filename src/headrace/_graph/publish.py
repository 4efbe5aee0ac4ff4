"""Makes the functions of `fn` and its modules from the operators' declarations."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import headrace._operators.readers.file  # noqa: F401
from headrace._errors import nearest
from headrace._graph.calls import COMMON_ARGUMENTS, call
from headrace._operators.schema import Operator, all_operators, find


def operators_in(module: str) -> dict[str, Operator]:
    """The public operators of a module such as `headrace.fn.random`, by their short names."""
    found = {}
    for operator in all_operators().values():
        parent, _, name = f"headrace.fn.{operator.name}".rpartition(".")
        if parent == module and not name.startswith("_"):
            found[name] = operator
    return found


def signature_of(operator: Operator, *, inputs: bool = True) -> inspect.Signature:
    defaults = {key: argument.default for key, argument in operator.arguments.items()}
    defaults |= {key: default for key, (_, default) in COMMON_ARGUMENTS.items()}
    parameters = [p.replace(annotation=p.empty) for p in operator.inputs if inputs] + [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default)
        for key, default in defaults.items()
    ]
    return inspect.Signature(parameters)


def function_of(operator: Operator, module: str, name: str) -> Callable[..., Any]:
    def function(*inputs: Any, **keywords: Any) -> Any:
        return call(operator, inputs, keywords)

    function.__dict__["__signature__"] = signature_of(operator)
    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = operator.doc
    function.__annotations__ = {}
    return function


def _elsewhere(name: str) -> str:
    """Points to another module's operator of this name, such as `decoders.image` for `image`."""
    found = [
        f"fn.{operator.name}"
        for operator in all_operators().values()
        if f".{operator.name}".endswith(f".{name}") and not operator.replaced_by
    ]
    return f" Did you mean `{min(found, key=len)}`?" if found else ""


def publish(namespace: dict[str, Any], *others: str) -> None:
    """Give a module its operators. Each is made when first used, to keep importing quick.

    `others` are its other names; those that it does not define are its modules.
    """
    module = namespace["__name__"]

    def names() -> list[str]:
        return sorted([*operators_in(module), *others])

    def get(name: str) -> Any:
        if name == "__all__":
            return names()
        if name in others:
            return importlib.import_module(f"{module}.{name}")
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        operator = find(f"{module}.{name}".removeprefix("headrace.fn."))
        if operator is None:
            hint = _elsewhere(name) or nearest(name, names())
            raise AttributeError(f"{module} has no operator `{name}`.{hint}")
        namespace[name] = function_of(operator, module, name)
        return namespace[name]

    namespace.update(__getattr__=get, __dir__=names)
