"""Magnitude bins, their signs, and the tables that they index."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from headrace import fn
from headrace._caller import call_site
from headrace._errors import ArgumentError
from headrace._graph.calls import call
from headrace._graph.conditionals.convert import conditionals
from headrace._graph.nodes import DataNode
from headrace._operators import augment, constant  # noqa: F401
from headrace._operators.schema import OPERATORS


def private(name: str, *inputs: Any, **arguments: Any) -> DataNode:
    """Call the operator `_augment.<name>`."""
    result: DataNode = call(OPERATORS[f"_augment.{name}"], inputs, arguments, shown=name)
    return result


def entry(table: Any, index: DataNode) -> DataNode:
    """`table[index]` for each sample."""
    with conditionals() as tracker:
        return tracker.entry(constant.to_array(table), index, f"magnitude bin ({call_site()})")


def whole(name: str, value: Any, low: int, high: float = float("inf")) -> int:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        allowed = f"from {low} on" if high == float("inf") else f"from {low} to {high}"
        raise ArgumentError(f"{name} must be a whole number {allowed}, not {value!r:.80}.")
    return int(value)


@dataclass(frozen=True, eq=False)
class SignedBin:
    """What `signed_bin` returns. If the signs are vectors, an index picks one of each."""

    bin: int | DataNode
    random_sign: DataNode
    signed_magnitude_idx: DataNode  # 2 * bin + random_sign

    def __getitem__(self, index: int) -> SignedBin:
        own = self.bin[index] if isinstance(self.bin, DataNode) else self.bin
        return SignedBin(own, self.random_sign[index], self.signed_magnitude_idx[index])


def signed_bin(
    magnitude_bin: int | DataNode,
    random_sign: DataNode | None = None,
    seed: int | None = None,
    shape: Sequence[int] | None = None,
) -> SignedBin:
    """Pair a magnitude bin with a sign, so that several augmentations can share one draw.

    Where `random_sign` is 1 instead of 0, an augmentation with `randomly_negate` negates its
    magnitude. By default it is a fair coin, with the given `seed` and `shape`.
    """
    if not isinstance(magnitude_bin, DataNode):
        magnitude_bin = whole("`magnitude_bin`, if it is no DataNode,", magnitude_bin, 0)
    if random_sign is None:
        random_sign = fn.random.coin_flip(seed=seed, shape=shape or None)
    elif seed is not None or shape is not None:
        raise ArgumentError(
            "`seed` and `shape` are for drawing a sign, but `random_sign` is given."
        )
    return SignedBin(magnitude_bin, random_sign, 2 * magnitude_bin + random_sign)
