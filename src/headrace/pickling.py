"""How sources reach the workers of a pipeline with `py_start_method="spawn"`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from headrace._engine.workers.pickler import BY_VALUE
from headrace._errors import ArgumentError

__all__ = ["pickle_by_value"]

_F = TypeVar("_F", bound=Callable[..., Any])


def pickle_by_value(fun: _F) -> _F:
    """Send this function's code to the workers, instead of a name for them to import.

    Lambdas, local functions and those of a notebook are sent so anyway.
    """
    if not inspect.isfunction(fun):
        raise ArgumentError(f"pickle_by_value takes a function, not {fun!r:.80}.")
    setattr(fun, BY_VALUE, True)
    return fun
