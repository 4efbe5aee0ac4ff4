"""Declarations of operators whose signature is known only when the program runs."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import Any

from headrace._errors import ArgumentError

Parameter = inspect.Parameter
_RESERVED = ("name", "device", "preserve", "bytes_per_sample_hint", "seed")


def check_name(name: Any) -> None:
    if not (isinstance(name, str) and name.isidentifier()) or name[0] == "_":
        raise ArgumentError(f"{name!r} is no public Python name.")
    if keyword.iskeyword(name):
        raise ArgumentError(f"{name!r} is a keyword of Python's.")


def sign(
    function: Callable[..., Any],
    doc: str | None,
    inputs: Sequence[Parameter],
    arguments: Sequence[Parameter],
    random: bool,
) -> None:
    """Make `function(ctx, *inputs, **arguments)` look as `schema.operator` expects."""
    for argument in arguments:
        if argument.name in _RESERVED:
            raise ArgumentError(f"`{argument.name}` has a meaning for all operators. Rename it.")
    if random:
        arguments = [
            *arguments,
            Parameter("seed", Parameter.KEYWORD_ONLY, default=-1, annotation=int),
        ]
    context = Parameter("_context", Parameter.POSITIONAL_ONLY)
    function.__dict__["__signature__"] = inspect.Signature([context, *inputs, *arguments])
    function.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    function.__doc__ = doc
