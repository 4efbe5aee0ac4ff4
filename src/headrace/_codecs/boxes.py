"""The nested boxes that JPEG 2000 and AVIF files are made of."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from headrace._codecs.base import CodecError, require


def boxes(data: memoryview, *, top: bool = False) -> Iterator[tuple[bytes, memoryview]]:
    """Yield each box's type and content. Only at the `top` can a box be cut short."""
    at = 0
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        start = at + 8
        if size == 1:
            (size,) = struct.unpack_from(">Q", data, start)
            start += 8
        end = at + size if size else len(data)
        if top:
            require(data, end, "its boxes")
        if not start <= end <= len(data):
            raise CodecError("damaged", "a box has an impossible size")
        yield kind, data[start:end]
        at = end


def first_boxes(data: memoryview) -> dict[bytes, memoryview]:
    """Return the first box of each type."""
    return dict(reversed(list(boxes(data))))
