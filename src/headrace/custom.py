"""Operators of your own, written in Python."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, overload

from headrace._engine.settings import whole
from headrace._errors import ArgumentError
from headrace._graph.publish import function_of
from headrace._operators.schema import OPERATORS
from headrace._operators.users import signatures, typed
from headrace.fn import custom as _namespace

__all__ = ["operator"]

_Function = Callable[..., Any]
_definitions: dict[str, str] = {}  # the module and name of each operator's function


@overload
def operator(function: _Function, /) -> _Function: ...
@overload
def operator(
    *,
    name: str | None = None,
    num_outputs: int | None = None,
    output_layouts: str | Sequence[str | None] | None = None,
    pure: bool = False,
) -> Callable[[_Function], _Function]: ...
def operator(
    function: _Function | None = None,
    /,
    *,
    name: str | None = None,
    num_outputs: int | None = None,
    output_layouts: str | Sequence[str | None] | None = None,
    pure: bool = False,
) -> Any:
    """Turn a function of one sample into an operator, which is called like those of `fn`.

    Positional parameters are the inputs, and get NumPy arrays that the function may write to.
    Keyword-only ones are the arguments, and are checked by their annotations:

    - `int`, `float`, `bool`, sequences of them and `np.ndarray` take a constant, or a node with a
      value for each sample.
    - `str` and `Literal` take a constant. So does any other type, unchecked.
    - `np.random.Generator` is not given by the caller. Each sample gets its own, which depends on
      the seed and the sample's place in the stream alone, and the operator gains a `seed` argument.

    The plain function stays available as `__wrapped__`.

    Args:
        name: The operator is also `fn.custom.<name>`, and a serialized pipeline refers to it so.
            By default it is the function's.
        num_outputs: By default, as the return annotation says: none for `None`, one for each
            member of a `tuple`, and otherwise one.
        output_layouts: One for all outputs, or a list. By default an output has the first input's
            layout, if it has as many axes.
        pure: Promises that the function keeps no state, so that samples may run on several threads
            at once. Otherwise they run one by one, in order.
    """

    def decorate(function: _Function) -> _Function:
        if not inspect.isfunction(function):
            raise ArgumentError(f"@custom.operator takes a function, not {function!r:.80}.")
        short = function.__name__ if name is None else name
        full, place = f"custom.{short}", f"{function.__module__}.{function.__qualname__}"
        # A spawned process runs the main script under another name.
        place = place.replace("__mp_main__", "__main__")
        try:
            signatures.check_name(short)
            # The same definition may run again, as a notebook's cell does.
            if full in OPERATORS and _definitions[full] != place:
                raise ArgumentError(f"{_definitions[full]} has that name. Pass another `name`.")
            count = None if num_outputs is None else whole("num_outputs", num_outputs, 0, 256)
            declared = typed.declare(function, full, count, output_layouts, bool(pure))
        except ArgumentError as error:
            raise ArgumentError(f"@custom.operator on {function.__name__}: {error}") from None
        OPERATORS[full], _definitions[full] = declared, place
        made = function_of(declared, function.__module__, function.__name__)
        made.__qualname__ = function.__qualname__
        made.__dict__["__wrapped__"] = function
        setattr(_namespace, short, made)
        return made

    return decorate if function is None else decorate(function)
