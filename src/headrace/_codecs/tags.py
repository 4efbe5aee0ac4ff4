"""Tag directories, as TIFF files and EXIF blocks hold them."""

from __future__ import annotations

import struct

from headrace._codecs.base import CodecError, require

ORIENTATION = 274

_INTEGERS = {1: "B", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i", 16: "Q", 17: "q"}
_MAX_TAGS = 4096


class Directory:
    """The integer tags of the first directory."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._order = order = "<" if data[0] == ord("I") else ">"
        big = struct.unpack_from(order + "H", data, 2)[0] == 43
        self._word, self._inline = (order + "Q", 8) if big else (order + "I", 4)
        (start,) = struct.unpack_from(self._word, data, self._inline)
        first, entry = (start + 8, "HHQ8x") if big else (start + 2, "HHI4x")
        require(data, first, "its tags")
        (count,) = struct.unpack_from(order + ("Q" if big else "H"), data, start)
        if start < 8:
            raise CodecError("damaged", "its list of tags is invalid")
        if count > _MAX_TAGS:
            detail = f"it claims {count:,} tags, and the limit is {_MAX_TAGS:,}"
            raise CodecError("damaged", detail)
        size = 4 + 2 * self._inline
        require(data, first + count * size, "its tags")
        self._entries: dict[int, tuple[str, int, int]] = {}
        at = first + size - self._inline
        for tag, kind, length in struct.iter_unpack(order + entry, data[first:][: count * size]):
            if kind in _INTEGERS and length and tag not in self._entries:
                self._entries[tag] = (_INTEGERS[kind], length, at)
            at += size

    def _locate(self, tag: int) -> tuple[str, int]:
        code, length, at = self._entries[tag]
        size = length * struct.calcsize(self._order + code)
        if size > self._inline:
            (at,) = struct.unpack_from(self._word, self._data, at)
            require(self._data, at + size, "its tags")
        return f"{self._order}{length}{code}", at

    def values(self, tag: int) -> tuple[int, ...]:
        if tag not in self._entries:
            return ()
        layout, at = self._locate(tag)
        return struct.unpack_from(layout, self._data, at)

    def value(self, tag: int, default: int) -> int:
        return (self.values(tag) or (default,))[0]

    def overwrite(self, copy: bytearray, tag: int, value: int) -> None:
        """Set every value of a tag, if it is there, in a copy of the data."""
        if tag in self._entries:
            layout, at = self._locate(tag)
            struct.pack_into(layout, copy, at, *[value] * self._entries[tag][1])

    def orientation(self) -> int:
        value = self.value(ORIENTATION, 1)
        return value if 1 <= value <= 8 else 1


def exif_orientation(exif: memoryview) -> int:
    """Return the orientation in an EXIF block. A broken block does not spoil the image."""
    if bytes(exif[:6]) == b"Exif\0\0":
        exif = exif[6:]
    if bytes(exif[:4]) not in (b"II*\0", b"MM\0*"):
        return 1
    try:
        return Directory(exif).orientation()
    except (CodecError, struct.error):
        return 1
