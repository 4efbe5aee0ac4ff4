"""Changes of type."""

from __future__ import annotations

from headrace._operators.arguments import DType
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape.batch import Batch
from headrace._tape.primitives import expression


@operator("cast")
def cast(ctx: Context, data: Batch, /, *, dtype: DType) -> Batch:
    """Convert each value to `dtype`, without rescaling it.

    On the way to an integer type, halves round away from zero (2.5 gives 3), values out of range
    saturate (300 gives 255 in uint8), and NaN gives 0. BOOL rounds too, so 0.3 gives False.
    """
    return expression.cast(data, dtype)


@operator("cast_like")
def cast_like(ctx: Context, data: Batch, like: Batch, /) -> Batch:
    """Convert `data` to the type of `like`, as `cast` does. `like` is never computed for this."""
    return expression.cast(data, like.dtype)
