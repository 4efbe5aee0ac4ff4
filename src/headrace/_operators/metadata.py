"""What is known of a sample without computing it."""

from __future__ import annotations

import os
from typing import Literal

import numpy as np

from headrace._errors import without_secrets
from headrace._operators.arguments import DType
from headrace._operators.context import Context, Undetermined
from headrace._operators.schema import alias, operator
from headrace._tape.batch import Batch, listed_name
from headrace._tape.primitives import expression

_INT64 = np.dtype(np.int64)


@operator("_shape", renamed={"type": "dtype"})
def shape(ctx: Context, data: Batch, /, *, dtype: DType = _INT64) -> Batch:
    """Give each sample's shape as a vector, saturated to `dtype`.

    The data itself is not computed for this, so a decoded image's shape costs only its header.
    """
    return expression.cast(ctx.stack(data.shape, _INT64), dtype)


alias("shapes", "_shape", instead="DataNode.shape")


@operator("get_property")
def get_property(ctx: Context, data: Batch, /, *, key: Literal["source_info", "layout"]) -> Batch:
    """Give a fact about each sample, as the bytes of a text in a uint8 vector.

    "source_info" is the file or record that the sample came from, and "layout" the letters of its
    axes. The vector is empty where there is none.
    """
    if key == "layout" or data.source is None:
        text = data.layout.encode() if key == "layout" else b""
        return ctx.batch(expression.tile(np.frombuffer(text, np.uint8), len(ctx)))
    if not len(ctx):
        raise Undetermined
    texts = [
        bytearray(os.fsencode(without_secrets(listed_name(data.source(row)))))
        for row in range(len(ctx))
    ]
    return ctx.batch([np.frombuffer(text, np.uint8) for text in texts])
