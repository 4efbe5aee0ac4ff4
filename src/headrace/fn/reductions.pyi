# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.types import DALIDataType

def max(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Find the largest element, passing over NaN. With none, it is the type's lowest value.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def mean(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Average the elements. With none, the result is NaN.

    `dtype` is FLOAT by default, or FLOAT64 for such input. An integer type drops the fraction.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def mean_square(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Average the squares of the elements. `dtype` is as in `reductions.mean`.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def min(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Find the smallest element, passing over NaN. With none, it is the type's highest value.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def rms(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Take the square root of the mean square. `dtype` is as in `reductions.mean`.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def std_dev(
    data: DataNode | ArrayLike,
    mean: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    ddof: int | None = 0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Take the square root of `reductions.variance`, which explains `mean` and `ddof`.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def sum(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add up the elements.

    By default, unsigned integers give UINT64, signed ones INT64, and floats their own type. Floats
    are added in float64. A sum of integers that does not fit an integer `dtype` wraps around.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """

def variance(
    data: DataNode | ArrayLike,
    mean: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    keep_dims: bool | None = False,
    ddof: int | None = 0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add up the squared distances of N elements from `mean`, and divide by N - `ddof`.

    `mean` is one number, or has one for each result, as from `reductions.mean` over the same axes.
    The result is FLOAT, or FLOAT64 for such input. It is infinite or NaN unless N exceeds `ddof`.

    The axes to reduce are given by index in `axes`, where negative ones count from the back, or
    by their letters in `axis_names`. The default is all of them, and an empty list is none. They
    leave the shape and the layout, unless `keep_dims` keeps them with an extent of 1.
    """
