"""Blocks of memory that a worker fills, and the pipeline reads in place.

A block is a file with no name, so it ends with the last process that has it, and the size of
/dev/shm does not matter. Its pages are reserved before use: a shortage is an error, not a SIGBUS.
"""

from __future__ import annotations

import mmap
import os
import weakref
from typing import TypeAlias

import numpy as np

from headrace._tape.batch import Array

Place: TypeAlias = tuple[tuple[int, ...], str, int]  # an array's shape, type and offset
_ALIGNMENT = 64


class Block:
    """The worker's side."""

    def __init__(self) -> None:
        self.file = os.memfd_create("headrace-source")
        self.unsent = False  # the pipeline has yet to map it at its present size
        self._map: mmap.mmap | None = None
        self._capacity = self._used = 0

    def clear(self, capacity: int) -> None:
        self._used = 0
        self._reserve(capacity)

    def _reserve(self, capacity: int) -> mmap.mmap:
        if self._map is None or capacity > self._capacity:
            pages = -(-max(capacity, self._capacity * 5 // 4, 1) // mmap.PAGESIZE)
            os.posix_fallocate(self.file, 0, pages * mmap.PAGESIZE)
            if self._map is None:
                self._map = mmap.mmap(self.file, pages * mmap.PAGESIZE)
            else:
                self._map.resize(pages * mmap.PAGESIZE)
            self._capacity, self.unsent = pages * mmap.PAGESIZE, True
        return self._map

    def put(self, array: Array) -> Place:
        """`array` is C-contiguous."""
        offset = -(-self._used // _ALIGNMENT) * _ALIGNMENT
        self._used = offset + array.nbytes
        self._reserve(self._used)[offset : self._used] = array.data
        return array.shape, array.dtype.char, offset


class Slot:
    """The pipeline's side. The worker may fill it again once nothing refers to its arrays."""

    def __init__(self, number: int, rows: int) -> None:
        self.number = number
        self.rows = rows
        self.claimed = False  # by a task that has not been collected
        self._map: mmap.mmap | None = None
        self._lent: weakref.ref[Array] | None = None

    @property
    def capacity(self) -> int:
        return 0 if self._map is None else len(self._map)

    @property
    def free(self) -> bool:
        return not self.claimed and (self._lent is None or self._lent() is None)

    def map(self, file: int) -> None:
        try:
            self._map = mmap.mmap(file, 0)
        finally:
            os.close(file)

    def lend(self) -> Array:
        """All the bytes. Every view of them keeps this array alive."""
        assert self._map is not None
        whole = np.frombuffer(self._map, np.uint8)
        self._lent = weakref.ref(whole)
        return whole

    def drop(self) -> None:
        self._map = None


def view(whole: Array, place: Place) -> Array:
    return np.ndarray(place[0], place[1], whole, place[2])
