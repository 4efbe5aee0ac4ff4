"""Arguments that pick axes, by index or by letter."""

from __future__ import annotations

from collections.abc import Sequence

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.context import Context, Undetermined
from headrace._tape import xp
from headrace._tape.foreign import MAX_RANK
from headrace._tape.xp import Column


def shared(ctx: Context, name: str, values: Sequence[Column]) -> list[int]:
    """The values of an argument that may be a node, but settles the rank or the layout."""
    for value in values:
        if not xp.is_uniform(value):
            if not len(ctx):
                raise Undetermined
            first = xp.at(value, 0)
            checks.require(ctx, name, value, value == first, f"{first} as for the first sample")
    return [xp.at(value, 0) for value in values]


def by_index(name: str, values: Sequence[int], ndim: int) -> list[int]:
    """Distinct axes of `ndim`, of which negative ones count from the back."""
    for value in values:
        if not -ndim <= value < ndim:
            known = f"the axes are {-ndim} to {ndim - 1}" if ndim else "a scalar has no axes"
            raise ArgumentError(f"`{name}` has {value}, but {known}.")
    found = [value % ndim for value in values]
    if len(set(found)) < len(found):
        raise ArgumentError(f"`{name}` is {list(values)}. Give each axis only once.")
    return found


def by_name(name: str, letters: str, layout: str) -> list[int]:
    if len(set(letters) & set(layout)) < len(letters):
        raise ArgumentError(f'`{name}` must be distinct letters of "{layout}", not "{letters}".')
    return [layout.index(letter) for letter in letters]


def for_each_sample(
    ctx: Context, axes: Sequence[Column] | None, axis_names: str | None, ndim: int, layout: str
) -> list[Column]:
    """The axes that either argument lists, or all if it lists none. Samples may differ in them."""
    checks.at_most_one(axes=axes, axis_names=axis_names)
    if not axes:
        return by_name("axis_names", axis_names or "", layout) or list(range(ndim))
    found: list[Column] = []
    for given in axes:
        known = (given >= -ndim) & (given < ndim)
        checks.require(ctx, "axes", given, known, f"between {-ndim} and {ndim - 1}")
        axis = xp.where(given < 0, given + ndim, given)
        for earlier in found:
            checks.require(ctx, "axes", given, axis != earlier, "a new axis each time")
        found.append(axis)
    return found


def candidates(axis: Column, ndim: int) -> Sequence[int]:
    """The values that one of those axes may have."""
    return [axis] if xp.is_uniform(axis) else range(ndim)


def require_rank(ndim: int) -> None:
    if ndim > MAX_RANK:
        raise ArgumentError(f"the result would have {ndim} axes, and {MAX_RANK} is the most.")


def require_layout(name: str, layout: str, ndim: int) -> None:
    if layout and len(layout) != ndim:
        raise ArgumentError(
            f'`{name}` is "{layout}", but the result has {ndim} axes. Give one letter for each.'
        )


def require_letter(axis_name: str) -> None:
    if len(axis_name) != 1:
        raise ArgumentError(f'`axis_name` must be one letter, not "{axis_name}".')


def describe(shape: Sequence[Column], row: int) -> str:
    """One sample's shape, for a message."""
    return str(tuple(xp.at(extent, row) for extent in shape))
