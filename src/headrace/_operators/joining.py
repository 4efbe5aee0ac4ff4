"""Several inputs made into one."""

from __future__ import annotations

from collections.abc import Sequence

from headrace._errors import ArgumentError
from headrace._operators import axes, checks
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.concat import concat
from headrace._tape.xp import Column


def _require_alike(inputs: Sequence[Batch]) -> None:
    first = inputs[0]
    for index, x in enumerate(inputs):
        if x.dtype != first.dtype:
            raise ArgumentError(
                f"input {index} is {x.dtype}, and input 0 is {first.dtype}. Use fn.cast on one."
            )
        if x.ndim != first.ndim:
            raise ArgumentError(
                f"input {index} is {x.ndim}-D, and input 0 is {first.ndim}-D. Reshape one."
            )


def _require_extents(ctx: Context, first: Batch, other: Batch, index: int, but: int | None) -> None:
    differs: Column = False
    for axis, (a, b) in enumerate(zip(first.shape, other.shape, strict=True)):
        if axis != but and a is not b:
            differs = xp.either(differs, a != b)
    ctx.reject(
        differs,
        lambda row: (
            f"input {index} has shape {axes.describe(other.shape, row)}, and input 0 has "
            f"{axes.describe(first.shape, row)}. Pad or resize them to be equal"
            + ("." if but is None else f" in every axis but {but}.")
        ),
    )


@operator("cat")
def cat(
    ctx: Context,
    first: Batch,
    /,
    *others: Batch,
    axis: int | None = None,
    axis_name: str | None = None,
) -> Batch:
    """Join the inputs' samples along an axis that they have. All other extents must be equal.

    It is `axis` (by default 0; a negative one counts from the back), or the one with the letter
    `axis_name`. The inputs have one type. The result has the first one's layout.
    """
    inputs = (first, *others)
    _require_alike(inputs)
    checks.at_most_one(axis=axis, axis_name=axis_name)
    if axis_name is None:
        (along,) = axes.by_index("axis", [axis or 0], first.ndim)
    else:
        axes.require_letter(axis_name)
        (along,) = axes.by_name("axis_name", axis_name, first.layout)
    for index, other in enumerate(others, 1):
        _require_extents(ctx, first, other, index, along)
    return concat(inputs, along, first.layout)


@operator("stack")
def stack(
    ctx: Context, first: Batch, /, *others: Batch, axis: int = 0, axis_name: str | None = None
) -> Batch:
    """Join the inputs' samples, which are equal in type and shape, along a new axis.

    `axis` is its place in the result; a negative one counts from the back. `axis_name` is its
    letter, to go into the first input's layout. Without it, the result has no layout.
    """
    inputs = (first, *others)
    _require_alike(inputs)
    layout = first.layout
    axes.require_rank(first.ndim + 1)
    (along,) = axes.by_index("axis", [axis], first.ndim + 1)
    if axis_name is None:
        layout = ""
    else:
        axes.require_letter(axis_name)
        if len(layout) != first.ndim:
            raise ArgumentError(
                "`axis_name` adds to the first input's layout, and it has none. Set one with "
                "fn.reshape."
            )
        layout = layout[:along] + axis_name + layout[along:]
    for index, other in enumerate(others, 1):
        _require_extents(ctx, first, other, index, None)
    return concat(inputs, along, layout, new=True)
