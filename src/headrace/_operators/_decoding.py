"""Recording the decode of whole images to uint8, for the operators that decode."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError
from headrace._operators.checks import require_bytes
from headrace._operators.context import Context
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch
from headrace._tape.primitives import ImageHeaders
from headrace._tape.xp import Column

INT64 = np.dtype(np.int64)


@dataclass(frozen=True)
class Annotated:
    """The `Batch.source` of images that come with coordinates, which do not turn with them."""

    path: Callable[[int], str]
    on_turned: Callable[[str], None]

    def __call__(self, row: int) -> str:
        return self.path(row)


def read_headers(ctx: Context, encoded: Batch) -> ImageHeaders:
    require_bytes(encoded)
    return ctx.image_headers(encoded)


@dataclass(frozen=True)
class Pixels:
    """A decode to uint8 in layout HWC. The fields are as in `decoders.TypedPixels`."""

    output_type: DALIImageType = DALIImageType.RGB
    adjust_orientation: bool = True

    def decode(self, ctx: Context, encoded: Batch) -> Batch:
        return self.record(encoded, read_headers(ctx, encoded))

    def record(self, encoded: Batch, headers: ImageHeaders) -> Batch:
        orientation = headers.orientation if self.adjust_orientation else 1
        if isinstance(encoded.source, Annotated) and np.any(turned := orientation > 1):
            encoded.source.on_turned(encoded.source(int(np.argmax(turned))))
        return primitives.decode(
            encoded, headers, self.output_type, orientation, self.shape(headers)
        )

    def shape(self, headers: ImageHeaders) -> tuple[Column, Column, Column]:
        if self.output_type == DALIImageType.ANY_DATA:
            channels = headers.channels
        else:
            channels = 1 if self.output_type == DALIImageType.GRAY else 3
        sideways = self.adjust_orientation and headers.orientation > 4
        return (
            xp.where(sideways, headers.width, headers.height),
            xp.where(sideways, headers.height, headers.width),
            channels,
        )

    def peek(self, ctx: Context, encoded: Batch, dtype: np.dtype[Any] | None) -> Batch:
        dtype = INT64 if dtype is None else dtype
        if dtype.itemsize < 4:
            raise ArgumentError(
                f"`dtype` is {dtype}, too small for a size. Use one of 32 or 64 bits."
            )
        return ctx.stack(self.shape(read_headers(ctx, encoded)), dtype)
