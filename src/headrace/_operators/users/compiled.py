"""Makes operators of those that a library describes with include/headrace/operator.h."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from headrace import _native
from headrace._enums import DALI_TYPES, DALIDataType, to_numpy_type
from headrace._errors import ArgumentError
from headrace._operators.context import Context, Undetermined
from headrace._operators.schema import Operator
from headrace._operators.users.signatures import Parameter, check_name, sign
from headrace._tape.batch import Array, Batch, Result
from headrace._tape.primitives.compiled import call_compiled
from headrace._tape.xp import Column

_MOST_TENSORS = 64
_TYPES: dict[int, type] = {
    DALIDataType.FLOAT: float,
    DALIDataType.INT64: int,
    DALIDataType.BOOL: bool,
}


class Description(NamedTuple):
    """A `headrace_operator`."""

    name: bytes
    doc: bytes
    inputs: int
    outputs: int
    arguments: list[tuple[bytes, int, bool, float]]
    random: bool
    shape: int
    run: int


def columns_of(extents: Array) -> tuple[Column, ...]:
    """A batch's shape, from a table with a row for each sample."""
    return tuple(
        int(axis[0]) if len(axis) and (axis == axis[0]).all() else np.ascontiguousarray(axis)
        for axis in extents.T
    )


def _parameter(name: bytes, dtype: int, required: bool, default: float) -> Parameter:
    key = name.decode(errors="replace")
    check_name(key)
    if dtype not in _TYPES:
        raise ArgumentError(f"`{key}` must be HEADRACE_FLOAT, HEADRACE_INT64 or HEADRACE_BOOL.")
    kind: Any = _TYPES[dtype]
    if kind is int and not (required or math.isfinite(default)):
        raise ArgumentError(f"`{key}` is a whole number, but its default is {default}.")
    value = Parameter.empty if required else kind(default)
    annotation = Annotated[kind, "per sample"]
    return Parameter(key, Parameter.KEYWORD_ONLY, default=value, annotation=annotation)


def _results(
    ctx: Context, op: Description, inputs: Sequence[Batch], arguments: Sequence[Column]
) -> list[Result]:
    if not op.shape:
        return [Result(inputs[0].dtype, inputs[0].shape, inputs[0].layout)] * op.outputs
    if not (rows := len(ctx)):
        raise Undetermined
    described = [(DALI_TYPES[x.dtype], x.layout, x.shape) for x in inputs]
    failures, outputs = _native.plan_plugin_shapes(
        op.shape, described, op.outputs, arguments, ctx.key, ctx.positions, rows
    )
    ctx.reject_rows(failures)
    return [
        Result(
            np.dtype(to_numpy_type(DALIDataType(dtype))),
            columns_of(extents.reshape(rows, ndim)),
            layout,
        )
        for dtype, layout, ndim, extents in outputs
    ]


def declare(op: Description) -> Operator:
    name = op.name.decode(errors="replace")
    check_name(name)
    if not (0 < op.inputs <= _MOST_TENSORS and 0 < op.outputs <= _MOST_TENSORS):
        raise ArgumentError(
            f"`{name}` has {op.inputs} inputs and {op.outputs} outputs. It needs 1 to "
            f"{_MOST_TENSORS} of each."
        )
    if not op.run:
        raise ArgumentError(f"`{name}` has no run function.")
    parameters = [_parameter(*argument) for argument in op.arguments]
    inputs = [Parameter(f"input{i}", Parameter.POSITIONAL_ONLY) for i in range(op.inputs)]
    if len({x.name for x in inputs + parameters}) < len(inputs + parameters):
        raise ArgumentError(f"`{name}` has two arguments of one name.")

    def run(ctx: Context, /, *batches: Batch, **keywords: Any) -> tuple[Batch, ...]:
        arguments = [keywords.get(x.name, x.default) for x in parameters]
        results = _results(ctx, op, batches, arguments)
        return call_compiled(op.run, batches, results, arguments, ctx.key)

    sign(run, op.doc.decode(errors="replace"), inputs, parameters, op.random)
    return Operator(name, run, ("cpu", "gpu"), op.outputs)
