"""Users' arrays, of whatever library, as contiguous NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError
from headrace._tape.batch import Array, HostData

MAX_RANK = 8  # as in native/core/tensor.h
_SHARED_FROM_BYTES = 1 << 14
_MOST_ROOM_BYTES = 1 << 21

# Like `np.empty`. It may be called from any thread.
Allocator: TypeAlias = Callable[[tuple[int, ...], np.dtype[Any]], Array]


class _Capsule:
    """A bare DLPack capsule, as NumPy wants it."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


def _convert(value: Any) -> Any:
    if isinstance(value, (bytes, bytearray)):
        return np.frombuffer(value, np.uint8)
    if hasattr(value, "resolve_neg"):  # PyTorch
        return value.numpy(force=True)
    if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy
        return value.get()
    if type(value).__name__ == "PyCapsule":
        return np.from_dlpack(_Capsule(value))
    if hasattr(value, "__array_interface__") or hasattr(value, "__array__"):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        on_host = value.__dlpack_device__()[0] == 1
        return np.from_dlpack(value) if on_host else np.from_dlpack(value, device="cpu")
    try:
        return np.asarray(value)
    except ValueError:
        raise ArgumentError("a sample is a nested list with rows of unequal length.") from None


def as_array(value: Any, *, copy: bool) -> Array:
    given = value
    if type(value) is not np.ndarray:
        copy &= not isinstance(value, bytes)
        try:
            value = _convert(value)
        except ArgumentError:
            raise
        except (TypeError, ValueError, RuntimeError, BufferError) as error:
            raise ArgumentError(f"NumPy cannot take this {type(value).__name__}: {error}") from None
    dtype = value.dtype
    if dtype not in DALI_TYPES:
        dtype = dtype.newbyteorder()
        if dtype not in DALI_TYPES:
            found = f"{given!r:.60}" if value.dtype.kind == "O" else value.dtype
            raise ArgumentError(f"the data must be numbers or `bytes`, not {found}.")
    make: Any = np.array if copy or not value.flags.aligned else np.asarray
    array: Array = make(value, dtype, order="C")
    return array


def copy_of(array: Array, empty: Allocator) -> Array:
    made = empty(array.shape, array.dtype)
    made[...] = array
    return made


class Collector:
    """Copies samples as they come, since their maker may reuse its buffer.

    While they are alike they go into one array, so that a dense batch needs no second copy.
    """

    def __init__(self, count: int, empty: Allocator) -> None:
        self._count = count
        self._empty = empty
        self._dense: Array | None = None
        self._filled = 0  # rows of the dense array
        self._loose: list[Array] = []  # the samples after those
        self._room: Array = np.empty(0, np.uint8)  # for more of them

    def append(self, sample: Array) -> None:
        dense, loose = self._dense, self._loose
        if dense is None and len(loose) == 1 and _alike(loose[0], sample):
            dense = self._dense = self._empty((self._count, *sample.shape), sample.dtype)
            dense[0], self._filled = loose.pop(), 1
        if dense is None or loose or dense.shape[1:] != sample.shape or dense.dtype != sample.dtype:
            constant = isinstance(cast(object, sample.base), bytes) and not sample.flags.writeable
            loose.append(sample if constant else self._copy(sample))
        else:
            dense[self._filled] = sample
            self._filled += 1

    def _copy(self, sample: Array) -> Array:
        """Large ones share allocations, since each costs as much as copying 50 kB."""
        size = sample.nbytes
        if size < _SHARED_FROM_BYTES or not (self._loose or self._filled):
            return copy_of(sample, self._empty)
        if size > len(self._room):
            left = self._count - self._filled - len(self._loose)
            room = max(size, min(size * left, _MOST_ROOM_BYTES))
            self._room = self._empty((room,), self._room.dtype)
        made: Array = np.ndarray(sample.shape, sample.dtype, self._room)
        made[...] = sample
        self._room = self._room[size + -size % 64 :]
        return made

    def data(self) -> HostData:
        dense = self._dense
        if dense is None:
            return self._loose
        if not self._loose:
            return dense[: self._filled]
        return [*(dense[row, ...] for row in range(self._filled)), *self._loose]


def _alike(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype
