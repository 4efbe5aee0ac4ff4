"""Gives a callable's conditionals to headrace, at the moment when it is called."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FrameType, FunctionType, MethodType, SimpleNamespace
from typing import Any, TypeVar, cast

from headrace._graph.conditionals import expressions, scopes, statements
from headrace._graph.conditionals.rewrite import RUNTIME
from headrace._graph.conditionals.source import recompile
from headrace._graph.nodes import definitions

F = TypeVar("F", bound=Callable[..., Any])

_KEPT = "_headrace_do_not_convert"
# These never branch on a DataNode, so converting them would only cost time.
_LIBRARIES = frozenset(
    {"headrace", "numpy", "scipy", "torch", "torchvision", "tensorflow", "jax", "cupy", "numba"}
)
_MOST_CACHED = 4096
_codes: dict[tuple[str, CodeType], CodeType | None] = {}


def do_not_convert(func: F | None = None) -> F:
    """Decorate a function that `enable_conditionals` should leave as it is, with all that it calls.

    Its conditions must then be Python's. Sources and other callbacks work without this.
    """
    if func is None:
        return cast(F, do_not_convert)
    kept: Any = func if isinstance(func, FunctionType) else functools.partial(func)
    setattr(kept, _KEPT, True)
    return cast(F, kept)


def converted(function: F) -> F:
    """What to call instead of `function`: itself, unless the pipeline has conditionals."""
    return cast(F, _convert(function)) if scopes.current() else function


def _convert(callee: Any) -> Any:
    if isinstance(callee, FunctionType):
        return _convert_function(callee)
    if isinstance(callee, MethodType):
        return MethodType(_convert(callee.__func__), callee.__self__)
    if type(callee) is functools.partial:
        if _KEPT in vars(callee):
            return callee
        return functools.partial(_convert(callee.func), *callee.args, **callee.keywords)
    method = inspect.getattr_static(type(callee), "__call__", None)
    if isinstance(method, FunctionType) and not isinstance(callee, type):
        return MethodType(_convert_function(method), callee)
    return callee


def _is_library(code: CodeType, namespace: dict[str, Any]) -> bool:
    module = str(namespace.get("__name__"))
    package = module.partition(".")[0]
    if module.startswith("headrace.cli."):  # whose pipelines are written as a user's are
        return False
    # A user's module may have the name of a standard one.
    standard = "<frozen ", sysconfig.get_path("stdlib") + os.sep
    return package in _LIBRARIES or (
        package in sys.stdlib_module_names and code.co_filename.startswith(standard)
    )


def _convert_function(function: FunctionType) -> FunctionType:
    code, namespace = function.__code__, function.__globals__
    if RUNTIME in code.co_freevars or _KEPT in vars(function):
        return function
    key = code.co_filename, code
    if key not in _codes:
        if len(_codes) >= _MOST_CACHED:
            _codes.clear()
        _codes[key] = code if _is_library(code, namespace) else recompile(code, namespace)
    new = _codes.get(key)
    if new is None or new == code:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells[RUNTIME] = CellType(_RUNTIME)
    closure = tuple(cells.get(name, CellType()) for name in new.co_freevars)
    result = FunctionType(new, namespace, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


@contextlib.contextmanager
def conditionals() -> Iterator[scopes.Tracker]:
    """Enable conditionals for the current pipeline, unless they are."""
    if tracker := scopes.current():
        yield tracker
        return
    outer = definitions.advice
    definitions.advice = lambda frame: _advice(frame) if scopes.current() else outer(frame)
    try:
        with scopes.tracking() as tracker:
            yield tracker
    finally:
        definitions.advice = outer


def _advice(frame: FrameType) -> str:
    """Why a DataNode reached Python as a condition in `frame`, although conditionals are on."""
    code = frame.f_code
    if RUNTIME in code.co_freevars:
        return (
            "It can steer `if`, `and`, `or` and `not`, but not `while`, `assert`, `bool()`, a "
            "comprehension's `if`, a chain such as `a < x < b`, or an expression with `:=`."
        )
    if _codes.get((code.co_filename, code), code) is None:
        return (
            f"Conditionals need the source of `{code.co_name}`, which {code.co_filename} does not "
            "give. Define it in a file or in a notebook's cell."
        )
    return (
        f"`{code.co_name}` was not converted for conditionals: it is a constructor, a property or "
        "library code, has @do_not_convert, or was called by such code."
    )


class _Runtime(SimpleNamespace):
    """What rewritten code calls."""

    def __reduce__(self) -> str:
        return "_RUNTIME"  # a callback that was defined in a pipeline may be pickled by value


_RUNTIME = _Runtime(
    converted=converted,
    Frame=statements.Frame,
    load=statements.load,
    choose=expressions.choose,
    both=expressions.both,
    either=expressions.either,
    negate=expressions.negate,
)
