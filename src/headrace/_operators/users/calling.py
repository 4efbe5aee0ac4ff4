"""Calls a user's Python function on a batch, and makes batches of its results."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError, DataError, users_traceback
from headrace._operators.context import Context, Undetermined
from headrace._tape import primitives
from headrace._tape.batch import Array, Batch, HostData
from headrace._tape.foreign import MAX_RANK, Collector, as_array, copy_of

Outputs = tuple[Batch, ...]


def output_layouts(given: Any, count: int) -> list[str | None]:
    """One layout stands for all outputs, and a short list for the first ones."""
    layouts = list(given) if isinstance(given, (list, tuple)) else [given] * count
    if len(layouts) > count or not all(isinstance(one, str | None) for one in layouts):
        raise ArgumentError(
            f"`output_layouts` must be a string, or a list of at most {count}, not {given!r:.80}."
        )
    return layouts + [None] * (count - len(layouts))


def copier(ctx: Context, batch: Batch) -> Callable[[int], Array]:
    """Gives a row's sample as a copy, since a function may write to it or keep it."""
    if not len(ctx):
        raise Undetermined
    data, empty = ctx.demand(batch), ctx.allocator()
    if isinstance(data, np.ndarray):
        return lambda row: copy_of(data[row, ...], empty)
    return lambda row: copy_of(data[row], empty)


def _guard(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:  # sys.exit() too, which would end only our thread
        summary = f"the function raised {type(error).__name__}: {error}"
        raise DataError(f"{summary}\n{users_traceback(error)}".rstrip()) from None


def _split(result: Any, count: int) -> Sequence[Any]:
    if count == 0:
        return ()
    several = isinstance(result, tuple) or (count > 1 and isinstance(result, list))
    values = result if several else () if result is None else (result,)
    if len(values) != count:
        raise DataError(
            f"the function returned {len(values)} value{'s' * (len(values) != 1)}, but "
            f"`num_outputs` is {count}. Several outputs come as a tuple."
        )
    return values


def _array(value: Any, index: int) -> Array:
    try:
        return as_array(value, copy=False)
    except ArgumentError as error:
        raise DataError(f"in output {index}, {error}") from None


def _batch(ctx: Context, data: HostData, index: int, layout: str | None) -> Batch:
    first = data[0]
    if not isinstance(data, np.ndarray):
        ctx.reject(
            np.array([x.dtype != first.dtype or x.ndim != first.ndim for x in data]),
            lambda row: (
                f"output {index} is {data[row].ndim}-D {data[row].dtype} here, but "
                f"{first.ndim}-D {first.dtype} for the batch's first sample. Give all samples one "
                "type and rank."
            ),
        )
    if first.ndim > MAX_RANK:
        raise DataError(f"output {index} has {first.ndim} axes, and the limit is {MAX_RANK}.")
    if layout and len(layout) != first.ndim:
        raise DataError(f"the layout {layout!r} does not fit output {index}, of {first.shape}.")
    return ctx.batch(data, layout or "")


def in_order(ctx: Context, call: Callable[[int], Any], layouts: Sequence[str | None]) -> Outputs:
    """`call(row)` runs once for each sample, in the order of the pipeline's stream."""
    if not len(ctx):
        raise Undetermined
    collectors = [Collector(len(ctx), ctx.allocator()) for _ in layouts]
    places = itertools.count()

    # The operator is called again meanwhile, so the collectors in use come back as the results.
    def step(row: int) -> tuple[list[Collector], int]:
        values = enumerate(_split(_guard(call, row), len(layouts)))
        for collector, array in zip(collectors, [_array(x, i) for i, x in values], strict=True):
            collector.append(array)
        return collectors, next(places)

    results = ctx.in_turn(step, len(ctx))
    rows = [place for _, place in results]
    return tuple(
        _batch(ctx, _only(one.data(), rows), i, layouts[i]) for i, one in enumerate(results[0][0])
    )


def _only(data: HostData, rows: list[int]) -> HostData:
    """A function is not called again when bad samples leave its batch."""
    if len(rows) == len(data):
        return data
    return data[rows] if isinstance(data, np.ndarray) else [data[row] for row in rows]


def at_once(
    ctx: Context,
    call: Callable[[], Any],
    layouts: Sequence[str | None],
    copy: bool = True,
    immutable: tuple[type, ...] = (),
) -> Outputs:
    """`call()` runs once for each batch, in order, and gives a sequence of samples an output.

    Arrays of the `immutable` types need no copy.
    """
    if not (size := len(ctx)):
        raise Undetermined
    empty, positions = ctx.allocator(), ctx.positions

    def collect(index: int, batch: Any) -> HostData:
        listed = isinstance(batch, (list, tuple)) or hasattr(batch, "is_dense_tensor")
        samples = batch if listed else np.atleast_1d(_array(batch, index))
        if len(samples) != size:
            raise DataError(f"output {index} has {len(samples)} samples, not {size}.")
        if isinstance(batch, immutable):
            return samples
        collector = Collector(size, empty)
        for sample in samples:
            collector.append(_array(sample, index))
        return collector.data()

    def step(_: int) -> tuple[Sequence[HostData], Array] | str:
        try:
            batches = _split(_guard(call), len(layouts))
            return [collect(*one) for one in enumerate(batches)] if copy else batches, positions
        except DataError as error:
            return error.reason  # raised here, it would be blamed on the first sample

    (results,) = ctx.in_turn(step, 1)
    if isinstance(results, str):
        raise DataError(results)
    outputs, called_at = results
    rows = _native.rows_of(called_at, positions).tolist()
    return tuple(_batch(ctx, _only(x, rows), i, layouts[i]) for i, x in enumerate(outputs))


def on_threads(ctx: Context, call: Callable[[int], Any], layouts: Sequence[str | None]) -> Outputs:
    """`call(row)` runs once for each sample, several at a time. It must not reuse its results."""
    if not len(ctx):
        raise Undetermined

    def step(row: int) -> list[Array]:
        return [_array(x, i) for i, x in enumerate(_split(_guard(call, row), len(layouts)))]

    # A result may be the user's own constant, so a pipeline's output has to be a copy.
    return tuple(
        primitives.view(_batch(ctx, list(samples), index, layouts[index]))
        for index, samples in enumerate(zip(*ctx.each(step), strict=True))
    )
