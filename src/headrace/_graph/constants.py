"""`types.Constant`."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

from headrace._caller import call_site
from headrace._enums import STORED_AS_INT32, DALIDataType
from headrace._errors import ArgumentError
from headrace._graph.calls import call
from headrace._graph.nodes import DataNode
from headrace._operators import constant
from headrace._operators.arguments import DType, Ints, Kind
from headrace._operators.scalars import ScalarConstant
from headrace._operators.schema import OPERATORS
from headrace._tape.primitives.expression import cast_array


def Constant(
    value: Any,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | None = None,
    layout: str | None = None,
    device: str | None = None,
    **kwargs: Any,
) -> Any:
    """Wrap a number, a member of an enumeration, a list or an array for use in a pipeline.

    A number with at most a `dtype` gives a `ScalarConstant`. Anything else gives a DataNode with
    that value for every sample, as `ConstantNode` describes.
    """
    if isinstance(value, DataNode):
        raise ArgumentError(
            f"types.Constant ({call_site()}): this is a DataNode already. Use it as it is, or "
            "change its type with fn.cast."
        )
    plain = device is None and layout is None and not kwargs and dtype not in STORED_AS_INT32
    scalar = not isinstance(value, (list, tuple, enum.Enum)) and not len(
        getattr(value, "shape", ())
    )
    if plain and scalar and (shape is None or _extents(shape) in ((), (1,))):
        return ScalarConstant(value, dtype)
    return ConstantNode(device, value, dtype, shape, layout, **kwargs)


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: DALIDataType | None,
    shape: Sequence[int] | int | None,
    layout: str | None,
    **kwargs: Any,
) -> DataNode:
    """A node that gives `value` for every sample, in `shape`, which a single number fills.

    Values are rounded and saturated to `dtype`. With none, doubles become FLOAT, and 64-bit
    integers become 32-bit ones if they all fit. Members of enumerations are INT32. `kwargs` are the
    arguments that every operator takes, such as `name`.
    """
    try:
        stored = None if dtype is None else Kind(DType).constant("dtype", dtype)
        if stored is None:
            array = constant.to_array(value)
        else:
            array = cast_array(constant.as_given(value), stored)
        array = constant.shaped(array, None if shape is None else _extents(shape), layout or "")
    except ArgumentError as error:
        raise ArgumentError(f"types.Constant ({call_site()}): {error}") from None
    given = {"value": array, "layout": layout or None, "device": device, **kwargs}
    node: DataNode = call(OPERATORS["_constant"], (), given, shown="types.Constant")
    return node


def _extents(shape: Any) -> tuple[int, ...]:
    return tuple(Kind(Ints).constant("shape", shape))


Constant.__module__ = ConstantNode.__module__ = "headrace.types"
