# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode

def gaussian(
    input: DataNode | ArrayLike,
    /,
    *,
    mean: float | DataNode | None = 0.0,
    stddev: float | DataNode | None = 1.0,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add a normal draw, with `mean` and the standard deviation `stddev`, to every element.

    Both are in the input's own units. Integer results are rounded and saturated.
    """

def salt_and_pepper(
    input: DataNode | ArrayLike,
    /,
    *,
    prob: float | DataNode | None = 0.05,
    salt_vs_pepper: float | DataNode | None = 0.5,
    salt_val: float | DataNode | None = None,
    pepper_val: float | DataNode | None = None,
    per_channel: bool | None = False,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Replace each pixel, with the chance `prob`, by `salt_val` or `pepper_val`.

    `salt_vs_pepper` is the share of those that get salt. By default salt and pepper are the largest
    and smallest values of an integer type, and 1 and -1 for floats. For integers, given values lose
    their fraction and saturate.

    A pixel's channels change together, unless `per_channel` is True. They are the C axis, or the
    last axis of an input with no layout.
    """

def shot(
    input: DataNode | ArrayLike,
    /,
    *,
    factor: float | DataNode | None = 12.0,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Replace every element x with `poisson(max(0, x / factor)) * factor`.

    This is what a sensor reports if each photon is worth `factor`, so a larger factor gives more
    noise. A factor of 0 leaves the input as it is. Integer results are rounded and saturated.
    """
