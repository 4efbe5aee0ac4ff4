# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.types import DALIDataType

def choice(
    a: DataNode | ArrayLike,
    shape_like: DataNode | ArrayLike | None = None,
    /,
    *,
    p: Sequence[float] | float | DataNode | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw elements of the vector `a`, with replacement. A whole number n stands for 0 to n - 1.

    The result has the type of `a`. `p` has one probability for each element; by default they are
    equal.

    Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

def coin_flip(
    shape_like: DataNode | ArrayLike | None = None,
    /,
    *,
    probability: float | DataNode | None = 0.5,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw 1 with `probability`, and 0 otherwise, as int32 or as `dtype`.

    A probability below 0 acts as 0, and one above 1 as 1.

    Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

def uniform(
    shape_like: DataNode | ArrayLike | None = None,
    /,
    *,
    range: Sequence[float] | float | DataNode | None = None,
    values: Sequence[float] | float | DataNode | None = None,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw uniformly from `range`, which is [low, high) and by default [-1, 1), or from `values`.

    The result is float32, or `dtype`. For an integer type the draws are rounded and saturated, so
    both ends of the range occur, half as often as the numbers between them. For whole numbers with
    equal chances, list them in `values`.

    Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """
