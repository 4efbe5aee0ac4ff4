"""`numba_function`."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError, DataError
from headrace._operators.arguments import DType, Ints
from headrace._operators.context import Context
from headrace._operators.schema import Operator
from headrace._operators.users import calling
from headrace._operators.users.compiled import columns_of
from headrace._tape import xp
from headrace._tape.batch import Batch, HostData, Result
from headrace._tape.foreign import MAX_RANK
from headrace._tape.primitives.compiled import call_compiled
from headrace.plugin.numba import _compile
from headrace.plugin.numba._compile import Types

_MOST_ELEMENTS = 2**40


def numba_function(
    ctx: Context,
    /,
    *inputs: Batch,
    run_fn: Any,
    out_types: tuple[DType, ...],
    in_types: tuple[DType, ...],
    outs_ndim: Ints,
    ins_ndim: Ints,
    setup_fn: Any = None,
    batch_processing: bool = False,
    blocks: Ints | None = None,
    threads_per_block: Ints | None = None,
) -> calling.Outputs:
    """Compile `run_fn(*outputs, *inputs)` with Numba, and let it fill each sample's outputs.

    The four lists give each output's and input's type and rank. Samples run on the pipeline's
    threads, without the GIL. With `batch_processing`, `run_fn` runs once for each batch, and gets
    lists of samples. Numba checks no index, so `run_fn` must stay inside its arrays.

    `setup_fn(outs, ins)` sets the shapes of a batch: `outs[output][sample][axis]`, from the same of
    `ins`. Without it, each output has the shape of the input with its number. Outputs have no
    layout. `blocks` and `threads_per_block` are for CUDA kernels, which are not supported.
    """
    outs = tuple(zip(out_types, outs_ndim, strict=True))
    ins = tuple(zip(in_types, ins_ndim, strict=True))
    for index, (batch, (dtype, ndim)) in enumerate(zip(inputs, ins, strict=True)):
        if (batch.dtype, batch.ndim) != (dtype, ndim):
            raise ArgumentError(
                f"input {index} is {batch.ndim}-D {batch.dtype}, but `in_types` and `ins_ndim` "
                f"say {ndim}-D {dtype}."
            )
    if setup_fn is None:
        results = [Result(dtype, x.shape) for dtype, x in zip(out_types, inputs, strict=False)]
    else:
        results = _set_up(ctx, setup_fn, inputs, outs)
    if not batch_processing:
        return call_compiled(_compile.for_samples(run_fn, outs, ins).address, inputs, results)

    run, size, empty = _compile.for_batches(run_fn, outs, ins), len(ctx), ctx.allocator()
    given = [ctx.demand(batch) for batch in inputs if size]

    def allocate(result: Result) -> HostData:
        shapes = [tuple(int(xp.at(n, row)) for n in result.shape) for row in range(size)]
        if len(set(shapes)) == 1:
            return empty((size, *shapes[0]), result.dtype)
        return [empty(shape, result.dtype) for shape in shapes]

    def call() -> tuple[HostData, ...]:
        outputs = tuple(map(allocate, results))
        run(outputs, given)
        return outputs

    return calling.at_once(ctx, call, [None] * len(results), copy=False)


def _set_up(ctx: Context, setup_fn: Any, inputs: Sequence[Batch], outs: Types) -> list[Result]:
    setup = _compile.for_shapes(setup_fn, len(outs), len(inputs))
    given = tuple(np.empty((len(ctx), batch.ndim), np.int64) for batch in inputs)
    for table, batch in zip(given, inputs, strict=True):
        for axis, extent in enumerate(batch.shape):
            table[:, axis] = extent
    tables = tuple(np.zeros((len(ctx), ndim), np.int64) for _, ndim in outs)
    if len(ctx):
        try:
            setup(tables, given)
        except Exception as error:
            raise DataError(f"`setup_fn` raised {type(error).__name__}: {error}") from None
    for index, table in enumerate(tables):
        _check_shapes(ctx, index, table)
    return [Result(x, columns_of(table)) for (x, _), table in zip(outs, tables, strict=True)]


def _check_shapes(ctx: Context, index: int, table: Any) -> None:
    volumes = np.maximum(table, 1).prod(axis=1, dtype=np.float64)
    ctx.reject(
        (table < 0).any(axis=1) | (volumes > _MOST_ELEMENTS),
        lambda row: f"`setup_fn` gave output {index} the shape {tuple(table[row].tolist())}.",
    )


def _count_outputs(constants: Mapping[str, Any], inputs: int) -> int:
    count = len(constants["out_types"])
    if not (count and inputs):
        raise ArgumentError("it needs at least one input and one output.")
    for name, wanted in (("outs_ndim", count), ("in_types", inputs), ("ins_ndim", inputs)):
        if len(constants[name]) != wanted:
            raise ArgumentError(f"`{name}` has {len(constants[name])} entries, and needs {wanted}.")
    if not all(0 <= ndim <= MAX_RANK for ndim in constants["outs_ndim"]):
        raise ArgumentError(f"`outs_ndim` must hold numbers from 0 to {MAX_RANK}.")
    if any(x is None or x == np.float16 for x in constants["out_types"] + constants["in_types"]):
        raise ArgumentError("Numba has no arrays of FLOAT16 or NO_TYPE. Use FLOAT, and fn.cast.")
    for name in constants.keys() & {"run_fn", "setup_fn"}:
        if not inspect.isfunction(getattr(constants[name], "py_func", constants[name])):
            raise ArgumentError(f"`{name}` must be a function, not {constants[name]!r:.80}.")
    if "setup_fn" not in constants and constants["outs_ndim"] != constants["ins_ndim"][:count]:
        raise ArgumentError("outputs that differ from the inputs in rank need a `setup_fn`.")
    return count


OPERATOR = Operator(
    "experimental.numba_function",
    numba_function,
    ("cpu",),
    _count_outputs,
    stateful=True,
    kept=True,
)
