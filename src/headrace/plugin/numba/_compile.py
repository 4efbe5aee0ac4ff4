"""Compiles users' functions, and the code that calls them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.extending import intrinsic, is_jitted

from headrace._errors import ArgumentError
from headrace._tape.batch import Array, HostData

Types: TypeAlias = tuple[tuple[np.dtype[Any], int], ...]  # with the ranks

# Reads the structs of include/headrace/operator.h as 64-bit words. A call has its message from
# word 4 on, and a tensor has 12: the data, the shape, and the rest.
_ENTRY = """
def entry(address):
    call = carray(pointer(address), 2, np.int64)
    ins = carray(pointer(call[0]), ({inputs}, 12), np.int64)
    outs = carray(pointer(call[1]), ({outputs}, 12), np.int64)
    if succeeds({arrays}):
        return 0
    message = carray(pointer(address + 32), len(MESSAGE), np.uint8)
    for index in range(len(MESSAGE)):
        message[index] = MESSAGE[index]
    return 1
"""
_GUARD = """
def succeeds({names}):
    try:
        run({passed})
    except Exception:
        return False
    return True
"""
_MESSAGE = b"`run_fn` raised an exception. Call it from Python on this sample to see which.\0"


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), emit


def _define(source: str, **names: Any) -> Any:
    """Numba takes no calls with a varying number of arrays, so they are written out."""
    namespace = dict(names)
    exec(source, namespace)
    return namespace.popitem()[1]


def _jit(function: Callable[..., Any]) -> Any:
    return function if is_jitted(function) else numba.njit(function)


def _compile(what: str, make: Callable[[], Any]) -> Any:
    try:
        return make()
    except Exception as error:  # Numba's typing raises all kinds
        raise ArgumentError(f"Numba cannot compile `{what}`: {error}") from None


def _sparing_inputs(make: Callable[[bool], Any]) -> Any:
    """`make(copy)`, with copies only for a function that does not compile for read-only inputs."""
    try:
        return make(False)
    except Exception:
        return _compile("run_fn", lambda: make(True))


def _arrays(types: Types, readonly: bool = False) -> list[Any]:
    return [numba.types.Array(numba.from_dtype(x), n, "C", readonly=readonly) for x, n in types]


@functools.cache  # which also keeps the code alive, as the runtime expects
def for_samples(function: Callable[..., Any], outputs: Types, inputs: Types) -> Any:
    """A `headrace_function` that calls `function(*outputs, *inputs)`. It has an `address`."""
    run = _jit(function)
    outs, ins = [f"o{i}" for i in range(len(outputs))], [f"i{i}" for i in range(len(inputs))]

    def guarded(copy: bool) -> Any:
        passed = outs + [name + ".copy()" * copy for name in ins]
        source = _GUARD.format(names=", ".join(outs + ins), passed=", ".join(passed))
        signature = numba.boolean(*_arrays(outputs), *_arrays(inputs, readonly=True))
        return numba.njit(signature)(_define(source, run=run))

    succeeds = _sparing_inputs(guarded)
    arrays = [
        f"carray(pointer({table}[{i}, 0]), "
        f"({''.join(f'{table}[{i}, {1 + axis}], ' for axis in range(ndim))}), np.{dtype.name})"
        for table, types in (("outs", outputs), ("ins", inputs))
        for i, (dtype, ndim) in enumerate(types)
    ]
    entry = _define(
        _ENTRY.format(inputs=len(inputs), outputs=len(outputs), arrays=", ".join(arrays)),
        np=np,
        carray=numba.carray,
        pointer=_pointer,
        succeeds=succeeds,
        MESSAGE=np.frombuffer(_MESSAGE, np.uint8),
    )
    # The pointer is taken as a number, which is passed in the same way.
    return numba.cfunc(numba.int32(numba.int64))(entry)


@functools.cache
def for_batches(
    function: Callable[..., Any], outputs: Types, inputs: Types
) -> Callable[[Sequence[HostData], Sequence[HostData]], None]:
    """Takes the outputs and the inputs, and runs without the GIL."""
    names = ", ".join(f"x{i}" for i in range(len(outputs + inputs)))
    caller = _define(f"def caller({names}):\n    run({names})", run=_jit(function))

    def make(copy: bool) -> tuple[Any, bool]:
        lists = map(numba.types.ListType, _arrays(outputs) + _arrays(inputs, readonly=not copy))
        return numba.njit(numba.void(*lists), nogil=True)(caller), copy

    compiled, copy = _sparing_inputs(make)

    def run(outs: Sequence[HostData], ins: Sequence[HostData]) -> None:
        lists = [_views(data) for data in (*outs, *ins)]
        for samples in lists[len(outs) :]:
            for row, sample in enumerate(samples):
                sample.flags.writeable = False
                samples[row] = sample.copy() if copy else sample
        compiled(*map(numba.typed.List, lists))

    return run


def _views(data: HostData) -> list[Array]:
    if isinstance(data, np.ndarray):
        return [data[row, ...] for row in range(len(data))]
    return [sample.view() for sample in data]


@functools.cache
def for_shapes(function: Callable[..., Any], outputs: int, inputs: int) -> Any:
    """Takes two tuples of tables, each with a row for each sample."""
    caller = _define("def caller(outs, ins):\n    run(outs, ins)", run=_jit(function))
    table = numba.types.Array(numba.int64, 2, "C")
    signature = numba.void(*(numba.types.UniTuple(table, count) for count in (outputs, inputs)))
    return _compile("setup_fn", lambda: numba.njit(signature)(caller))
