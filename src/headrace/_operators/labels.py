"""Operators that take each value for the number of a class or an entry."""

from __future__ import annotations

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import axes
from headrace._operators.arguments import DType, Floats, Ints
from headrace._operators.context import Context, Undetermined
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import expression, links
from headrace._tape.primitives.lookup import lookup

_FLOAT = np.dtype(np.float32)
_LAST_KEY = 65535
_MOST_CLASSES = 2**24  # float32 tells so many apart


@operator("lookup_table", renamed={"output_dtype": "dtype"})
def lookup_table(
    ctx: Context,
    data: Batch,
    /,
    *,
    keys: Ints = (),
    values: Floats = (),
    default_value: float = 0.0,
    dtype: DType = _FLOAT,
) -> Batch:
    """Replace each integer that is one of `keys` by its entry in `values`.

    All others become `default_value`. Keys go from 0 to 65535, and of two equal ones the later
    counts. Values are rounded and saturated to `dtype`.
    """

    def make() -> Array:
        if len(keys) != len(values):
            raise ArgumentError(f"there are {len(keys)} `keys`, but {len(values)} `values`.")
        for key in keys:
            if not 0 <= key <= _LAST_KEY:
                raise ArgumentError(f"`keys` must be from 0 to {_LAST_KEY}, not {key}.")
        # The last entry serves for all that are out of range, and every byte gets one of its own.
        table = np.full(max([255, *keys]) + 2, default_value)
        for key, value in zip(keys, values, strict=True):
            table[key] = value
        return expression.cast_array(table, dtype)

    if data.dtype.kind == "f":
        raise ArgumentError(f"the input must be integers, not {data.dtype}. Use fn.cast first.")
    return lookup(data, ctx.once(make))


def _holds_one_value(data: Batch) -> bool:
    """Whether every sample of the batch does."""
    if any(xp.is_uniform(extent) and extent != 1 for extent in data.shape):
        return False
    varying = [extent for extent in data.shape if not xp.is_uniform(extent)]
    if varying and not len(data):
        raise Undetermined
    return all(type(x) is np.ndarray and not np.count_nonzero(x != 1) for x in varying)


@operator("one_hot")
def one_hot(
    ctx: Context,
    labels: Batch,
    /,
    *,
    num_classes: int = 0,
    axis: int | None = None,
    axis_name: str | None = None,
    on_value: float = 1.0,
    off_value: float = 0.0,
    dtype: DType = _FLOAT,
) -> Batch:
    """Add an axis of `num_classes`, with `on_value` at each label's index and else `off_value`.

    A label that is out of range gives `off_value` alone. Fractions are cut off, of labels and, for
    an integer `dtype`, of the two values.

    `axis` is the new axis's place in the result, by default the last. If it is not given and every
    sample holds a single value, as a reader's labels do, the result is a plain vector. `axis_name`
    is its letter in the layout; with none, the result has no layout.
    """
    if not 0 <= num_classes <= _MOST_CLASSES:
        raise ArgumentError(f"`num_classes` must be from 0 to {_MOST_CLASSES}, not {num_classes}.")
    scalar = axis is None and _holds_one_value(labels)
    shape, layout = ([], "") if scalar else (list(labels.shape), labels.layout)
    axes.require_rank(len(shape) + 1)
    (place,) = axes.by_index("axis", [-1 if axis is None else axis], len(shape) + 1)
    if axis_name is not None:
        axes.require_letter(axis_name)
    if axis_name and len(layout) != len(shape):
        raise ArgumentError(
            "`axis_name` adds to the input's layout, and it has none. Set one with fn.reshape."
        )
    layout = layout[:place] + axis_name + layout[place:] if axis_name else ""

    def make() -> tuple[Array, Array, Array]:
        values = np.array([on_value, off_value])
        values = expression.cast_array(values if dtype.kind == "f" else np.trunc(values), dtype)
        classes = np.arange(num_classes, dtype=np.uint8 if num_classes <= 256 else np.int32)
        return classes, values[0, ...], values[1, ...]

    classes, on, off = ctx.once(make)
    if labels.dtype.kind == "f":
        wide = expression.cast(labels, np.promote_types(labels.dtype, _FLOAT))
        whole = expression.apply("maximum", expression.apply("floor", wide), 0)
        labels = expression.where(expression.apply("greater", wide, -1), whole, -1)
    column = links.reshape(labels, [*shape[:place], 1, *shape[place:]], layout)
    row = classes.reshape(num_classes, *[1] * (len(shape) - place))
    return expression.where(expression.apply("equal", column, row), on, off)
