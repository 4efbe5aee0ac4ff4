"""`all_gather`, `all_reduce` and `reduce_scatter`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from headrace._errors import ArgumentError, Error, ShapeError
from headrace._tape.batch import Array
from headrace.feed import _nests
from headrace.feed._frameworks import TORCH, framework_of, to_host, unwrapped
from headrace.feed._ranks import Ranks

Op: TypeAlias = Literal["sum", "mean", "min", "max", "prod"]

_STEPS: dict[str, np.ufunc] = {
    "sum": np.add,
    "mean": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "prod": np.multiply,
}
_NUMBERS = bool, int, float, complex


def all_gather(shards: list[Any], *, group: Any = None) -> list[Any]:
    """Give each shard all shards' arrays, joined along the first axis.

    Their lengths along that axis may differ, and a scalar counts as one row.

    Args:
        shards: An entry for each shard of this process: an array of any framework, a number, or
            several of those nested in dicts, lists and tuples.
        group: A torch.distributed process group, to take in its other processes' shards too, in
            the order of the ranks. All of them must make the same call.

    Returns:
        An entry for each of `shards`, in its nest, its framework and on its device.
    """
    call = _Call("all_gather", shards, None, group)
    mine = [np.atleast_1d(array) for shard in call.arrays for array in shard]
    joined = [np.concatenate(column) for column in call.columns([mine] * call.ranks.count)]
    return call.results([joined] * len(shards))


def all_reduce(shards: list[Any], op: Op = "sum", *, group: Any = None) -> list[Any]:
    """Give each shard the "sum", "mean", "min", "max" or "prod" of all shards' arrays.

    Sums and products of integers have 64 bits, and their means are float64. Floats keep their
    type, and are combined in float64 in the shards' order, so that the bits do not depend on which
    process holds which shard. See `all_gather` for the rest.
    """
    call = _Call("all_reduce", shards, op, group)
    count = call.ranks.count
    # Each rank reduces a share of the elements, and passes that on.
    flat = [array.ravel() for shard in call.arrays for array in shard]
    shares = [[_part(array, rank, rank + 1, count) for array in flat] for rank in range(count)]
    reduced = [_reduced(column, op) for column in call.columns(shares)]
    whole = [
        np.concatenate(column).reshape(like.shape)
        for column, like in zip(call.columns([reduced] * count), call.arrays[0], strict=True)
    ]
    return call.results([whole] * len(shards))


def reduce_scatter(shards: list[Any], op: Op = "sum", *, group: Any = None) -> list[Any]:
    """Reduce as `all_reduce` does, and give each shard its part along the first axis.

    Of `n` rows, shard `i` of `k` gets those from `i * n // k` up to `(i + 1) * n // k`, as with a
    reader. Nothing is padded.
    """
    call = _Call("reduce_scatter", shards, op, group)
    starts = [0, *itertools.accumulate(call.counts)]
    mine, total = [array for shard in call.arrays for array in shard], starts[-1]
    shares = [[_part(x, *span, total) for x in mine] for span in itertools.pairwise(starts)]
    reduced = [_reduced(column, op) for column in call.columns(shares)]
    first, results = starts[call.ranks.rank], []
    for shard in range(first, first + len(shards)):
        parts = []
        for share, like in zip(reduced, call.arrays[0], strict=True):
            offset, begin, end = (at * len(like) // total for at in (first, shard, shard + 1))
            parts.append(share[begin - offset : end - offset])
        results.append(parts)
    return call.results(results)


def _part(array: Array, first: int, end: int, count: int) -> Array:
    return array[first * len(array) // count : end * len(array) // count]


def _reduced(arrays: Sequence[Array], op: str) -> Array:
    wide = final = arrays[0].dtype
    if op in ("min", "max"):
        pass
    elif final.kind in "fc":
        wide = np.promote_types(final, np.float64)
    elif op == "mean":
        wide = final = np.dtype(np.float64)
    else:
        wide = final = np.dtype(np.uint64 if final == np.uint64 else np.int64)
    total = arrays[0].astype(wide)
    with np.errstate(all="ignore"):  # a warning that is an error would stop one rank alone
        for array in arrays[1:]:
            _STEPS[op](total, array, out=total)
        return (total / len(arrays) if op == "mean" else total).astype(final, copy=False)


class _Call:
    """Checks all shards of all ranks first, so that every rank raises and none is left waiting."""

    def __init__(self, name: str, shards: Any, op: str | None, group: Any) -> None:
        self.ranks = Ranks(group)
        self._name = name
        self._shards = shards
        mine: dict[str, Any] = {"call": f"{name}({'' if op is None else f'op={op!r}'})"}
        try:
            mine["shards"] = self._read(op)
        except Exception as error:
            self.ranks.announce({"error": str(error)})
            raise
        everyone = self.ranks.announce(mine)
        for rank, told in enumerate(everyone):
            if "error" in told:
                raise Error(f"On rank {rank}: {told['error']}")
        for rank, told in enumerate(everyone):
            if told["call"] != everyone[0]["call"]:
                raise ArgumentError(
                    f"Rank 0 called {everyone[0]['call']}, but rank {rank} called {told['call']}."
                )
        self.counts = [len(told["shards"]) for told in everyone]
        for rank, told in enumerate(everyone):
            for index, inputs in enumerate(told["shards"]):
                who = f"shard {index}{f' of rank {rank}' if self.ranks.count > 1 else ''}"
                self._compare(everyone[0]["shards"][0], inputs, who)

    def _read(self, op: str | None) -> list[dict[str, Any]]:
        """Brings the arrays to the host, in the order of their paths, and describes them."""
        name = self._name
        if name != "all_gather" and not (isinstance(op, str) and op in _STEPS):
            raise ArgumentError(f"{name}: `op` must be one of {', '.join(_STEPS)}, not {op!r}.")
        if not isinstance(self._shards, list) or not self._shards:
            raise ArgumentError(
                f"{name}: `shards` must be a list with an entry for each shard of this process. "
                f"For one shard, call {name}([inputs])."
            )
        self._shards = [_nests.mapped(unwrapped, shard) for shard in self._shards]
        self._leaves = [_nests.named(shard) for shard in self._shards]
        hosts = [
            {path: self._numbers(path, one[path]) for path in sorted(one)} for one in self._leaves
        ]
        self.arrays = [list(one.values()) for one in hosts]
        return [{path: [x.dtype.name, list(x.shape)] for path, x in one.items()} for one in hosts]

    def _numbers(self, path: str, leaf: Any) -> Array:
        array = to_host(leaf)
        if array.dtype.name == "bfloat16":
            array = array.astype(np.float32)
        if array.dtype.kind not in "biufc":
            raise ArgumentError(f"{self._name}: input{path} must hold numbers, not {leaf!r:.60}.")
        if self._name == "reduce_scatter" and not array.ndim:
            raise ShapeError(f"reduce_scatter: input{path} has no axis to split. Use all_reduce.")
        return array

    def _compare(self, first: dict[str, Any], other: dict[str, Any], who: str) -> None:
        if first.keys() != other.keys():
            odd = min(first.keys() ^ other.keys())
            raise ArgumentError(
                f"{self._name}: all shards need the same inputs, but of the first shard and {who}, "
                f"only one has input{odd}."
            )
        fixed = slice(1 if self._name == "all_gather" else 0, None)
        for path, (dtype, shape) in first.items():
            other_dtype, other_shape = other[path]
            if dtype != other_dtype or shape[fixed] != other_shape[fixed]:
                raise ShapeError(
                    f"{self._name}: input{path} is {dtype} {tuple(shape)} in the first shard, but "
                    f"{other_dtype} {tuple(other_shape)} in {who}. Give all one type and shape"
                    f"{', but for the first axis' if fixed.start else ''}."
                )

    def columns(self, outgoing: Sequence[Sequence[Array]]) -> list[list[Array]]:
        """Send each rank its arrays, and sort those that come by the input that they belong to."""
        arrays = [array for message in self.ranks.exchange(outgoing) for array in message]
        inputs = len(self.arrays[0])
        return [arrays[at::inputs] for at in range(inputs)]

    def results(self, arrays: Sequence[Sequence[Array]]) -> list[Any]:
        results = []
        for shard, leaves, own in zip(self._shards, self._leaves, arrays, strict=True):
            by_path = dict(zip(sorted(leaves), own, strict=True))
            made = [self._like(leaf, by_path[path].copy(), path) for path, leaf in leaves.items()]
            results.append(_nests.with_leaves(shard, made))
        return results

    def _like(self, leaf: Any, array: Array, path: str) -> Any:
        framework = framework_of(leaf)
        if framework is None:
            return array.item() if type(leaf) in _NUMBERS and not array.ndim else array[()]
        if framework is not TORCH and "bfloat16" in str(leaf.dtype):
            array = array.astype(to_host(leaf).dtype)
        result = framework.place(array, framework.device_of(leaf))
        narrowed = framework.name == "jax" and array.dtype.kind in "iu"
        if narrowed and not np.array_equal(result, array):
            raise Error(
                f"{self._name}: the result for input{path} does not fit in {result.dtype}. Pass "
                "NumPy arrays, or switch on jax_enable_x64."
            )
        return result.to(leaf.dtype) if framework is TORCH and leaf.is_floating_point() else result
