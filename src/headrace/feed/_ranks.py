"""Sends NumPy arrays between the processes of a torch.distributed group, as bytes.

Back ends differ in the types that they reduce and in the order they do it, and nothing is pickled.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._extras import need
from headrace._tape.batch import Array

_ALIGNMENT = 16


class Ranks:
    """With no group, this process alone."""

    def __init__(self, group: Any) -> None:
        self._group = group
        self.rank, self.count = 0, 1
        if group is None:
            return
        self._torch = torch = need("torch", "`group`")
        if not isinstance(group, torch.distributed.ProcessGroup):
            raise ArgumentError(
                "`group` must be a process group that this process is in, such as "
                f"torch.distributed.group.WORLD, not {group!r}."
            )
        self.rank, self.count = group.rank(), group.size()
        self._device = "cuda" if torch.distributed.get_backend(group) == "nccl" else "cpu"

    def announce(self, data: Any) -> list[Any]:
        """Every rank's JSON data."""
        if self._group is None:
            return [data]
        message = np.frombuffer(json.dumps(data).encode(), np.uint8)
        return [json.loads(one.tobytes()) for one in self._swap([[message]] * self.count)]

    def exchange(self, outgoing: Sequence[Sequence[Array]]) -> list[list[Array]]:
        """Takes the arrays for each rank, and gives those from each rank."""
        if self._group is None:
            return [list(outgoing[0])]
        return [_unpacked(message) for message in self._swap(list(map(_packed, outgoing)))]

    def _swap(self, messages: Sequence[Sequence[Array]]) -> list[Array]:
        torch, device, group = self._torch, self._device, self._group
        sizes = [sum(map(len, pieces)) for pieces in messages]
        told = torch.empty(self.count, dtype=torch.int64, device=device)
        torch.distributed.all_to_all_single(told, torch.tensor(sizes, device=device), group=group)
        lengths = told.tolist()
        sent = torch.from_numpy(np.concatenate([piece for one in messages for piece in one]))
        received = torch.empty(sum(lengths), dtype=torch.uint8, device=device)
        torch.distributed.all_to_all_single(received, sent.to(device), lengths, sizes, group=group)
        return np.split(received.cpu().numpy(), list(itertools.accumulate(lengths[:-1])))


def _packed(arrays: Sequence[Array]) -> list[Array]:
    """A header's length, the header, and each array's bytes."""
    header = json.dumps([(array.dtype.str, array.shape) for array in arrays]).encode()
    pieces = [np.frombuffer(len(header).to_bytes(8) + header, np.uint8)]
    pieces += [np.ascontiguousarray(array).ravel().view(np.uint8) for array in arrays]
    return [part for one in pieces for part in (one, np.zeros(-len(one) % _ALIGNMENT, np.uint8))]


def _unpacked(message: Array) -> list[Array]:
    at = 8 + int.from_bytes(message[:8].tobytes())
    arrays = []
    for dtype, shape in json.loads(message[8:at].tobytes()):
        at += -at % _ALIGNMENT
        arrays.append(np.ndarray(shape, dtype, message, at))
        at += arrays[-1].nbytes
    return arrays
