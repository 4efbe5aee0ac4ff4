"""Makes an operator of a user's function, from its signature."""

from __future__ import annotations

import collections.abc
import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.schema import Operator
from headrace._operators.users import calling
from headrace._operators.users.signatures import Parameter, sign
from headrace._tape import xp
from headrace._tape.batch import Batch

_NUMBERS = (bool, int, float)
_SEQUENCES = (tuple, list, collections.abc.Sequence)


class _Argument(NamedTuple):
    annotation: Any  # as our own operators have it
    form: str = "constant"  # or "number", "vector" or "array"
    container: type = tuple  # of a vector
    length: int | None = None  # of a vector


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        others = [one for one in typing.get_args(hint) if one is not types.NoneType]
        return others[0] if len(others) == 1 else Any
    return hint


def _argument(hint: Any) -> _Argument:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint in _NUMBERS:
        return _Argument(Annotated[hint, "per sample"], "number")
    if hint is str or (origin is typing.Literal and all(type(one) is str for one in parts)):
        return _Argument(hint)
    if np.ndarray in (hint, origin, typing.get_origin(getattr(origin, "__value__", None))):
        return _Argument(Annotated[Any, "ragged"], "array")
    if origin in _SEQUENCES and len({*parts} - {...}) == 1 and parts[0] in _NUMBERS:
        length = len(parts) if origin is tuple and ... not in parts else None
        vector = Annotated[types.GenericAlias(tuple, (parts[0], ...)), "per sample"]  # type: ignore[valid-type]
        return _Argument(vector, "vector", list if origin is list else tuple, length)
    return _Argument(Any)


def _getter(ctx: Context, name: str, argument: _Argument, value: Any) -> Callable[[int], Any]:
    """Gives an argument's value for a row."""
    if argument.form == "array":
        if isinstance(value, Batch):
            return calling.copier(ctx, value)
        return lambda row: np.array(value)
    if argument.form == "vector":
        if argument.length not in (None, len(value)):
            raise ArgumentError(f"`{name}` takes {argument.length} values, not {len(value)}.")
        columns = [_listed(column, len(ctx)) for column in value]
        return lambda row: argument.container([column[row] for column in columns])
    values = _listed(value, len(ctx)) if argument.form == "number" else [value] * len(ctx)
    return values.__getitem__


def _listed(column: Any, rows: int) -> list[Any]:
    return [column] * rows if xp.is_uniform(column) else list(column.tolist())


def _count_outputs(hints: dict[str, Any]) -> int:
    result = hints.get("return")
    if typing.get_origin(result) is not tuple:
        return int(result is not types.NoneType)
    if ... in typing.get_args(result):
        raise ArgumentError("its return type does not tell how many outputs. Pass `num_outputs`.")
    return len(typing.get_args(result))


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return {key: _without_none(x) for key, x in typing.get_type_hints(function).items()}
    except (NameError, TypeError) as error:
        raise ArgumentError(f"its annotations cannot be read: {error}.") from None


def declare(
    function: Callable[..., Any], name: str, num_outputs: int | None, layouts: Any, pure: bool
) -> Operator:
    hints = _hints(function)
    count = _count_outputs(hints) if num_outputs is None else num_outputs
    given_layouts = calling.output_layouts(layouts, count)
    inputs, parameters, generators = [], [], []
    arguments: dict[str, _Argument] = {}
    for parameter in inspect.signature(function).parameters.values():
        key, kind, default = parameter.name, parameter.kind, parameter.default
        hint = hints.get(key, type(default))
        if kind is Parameter.VAR_POSITIONAL:
            inputs.append(parameter)
        elif kind is Parameter.VAR_KEYWORD:
            raise ArgumentError(f"`**{key}` cannot be checked. Name each argument.")
        elif kind is not Parameter.KEYWORD_ONLY:
            if hint is np.random.Generator or not (default is None or default is Parameter.empty):
                raise ArgumentError(f"`{key}` would be an input. Put a `*` before the arguments.")
            inputs.append(parameter.replace(kind=Parameter.POSITIONAL_ONLY))
        elif hint is np.random.Generator:
            generators.append(key)
        else:
            arguments[key] = _argument(hint)
            parameters.append(parameter.replace(annotation=arguments[key].annotation))

    def run(ctx: Context, /, *batches: Batch, **keywords: Any) -> calling.Outputs:
        keywords.pop("seed", None)
        named = {key: _getter(ctx, key, arguments[key], x) for key, x in keywords.items()}
        getters = [calling.copier(ctx, batch) for batch in batches]
        stream, positions = ctx.key, ctx.positions.tolist()

        def call(row: int) -> Any:
            values = {key: get(row) for key, get in named.items()}
            if generators:
                generator = np.random.Generator(np.random.PCG64([stream, positions[row]]))
                values |= dict.fromkeys(generators, generator)
            return function(*[get(row) for get in getters], **values)

        outputs = (calling.on_threads if pure else calling.in_order)(ctx, call, given_layouts)
        for output, layout in zip(outputs, given_layouts, strict=True):
            if layout is None and batches and output.ndim == batches[0].ndim:
                output.layout = batches[0].layout
        return outputs

    sign(run, function.__doc__, inputs, parameters, bool(generators))
    devices = "cpu", "gpu"
    return Operator(
        name, run, devices, count, stateful=True, python=True, kept=not count, pure=pure
    )
