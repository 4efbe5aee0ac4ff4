# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.types import DALIDataType

def beta(
    shape_like: DataNode | ArrayLike | None = None,
    /,
    *,
    alpha: float | DataNode | None = 1.0,
    beta: float | DataNode | None = 1.0,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw from [0, 1], with a density in proportion to `x**(alpha - 1) * (1 - x)**(beta - 1)`.

    Both parameters are positive. The result is float32, or `dtype`, which is a floating-point type.

    Each sample is one number, or an array of `shape`, or one shaped like the optional input.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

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
    """Draw from the options in `a`, with replacement. A whole number n stands for 0 to n - 1.

    The options lie along the first axis, and any further axes follow the drawn shape in the result,
    which has the type of `a`. `p` has a weight for each option, and is divided by its sum. Without
    it, all are equally likely.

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

def normal(
    shape_like: DataNode | ArrayLike | None = None,
    /,
    *,
    mean: float | DataNode | None = 0.0,
    stddev: float | DataNode | None = 1.0,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw from the normal distribution with `mean` and the standard deviation `stddev`.

    The result is float32, or `dtype`. For an integer type the draws are rounded and saturated.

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
