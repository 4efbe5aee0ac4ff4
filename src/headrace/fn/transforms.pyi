# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode

def combine(
    first: DataNode | ArrayLike,
    second: DataNode | ArrayLike,
    /,
    *others: DataNode | ArrayLike,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Join affine transforms into one that applies them in turn, or with `reverse_order` last to
    first.

    Each is an n x (n + 1) matrix, or one for each frame if its layout starts with F.
    """

def crop(
    earlier: DataNode | ArrayLike | None = None,
    /,
    *,
    from_start: Sequence[float] | float | DataNode | None = (0.0,),
    from_end: Sequence[float] | float | DataNode | None = (1.0,),
    to_start: Sequence[float] | float | DataNode | None = (0.0,),
    to_end: Sequence[float] | float | DataNode | None = (1.0,),
    absolute: bool | None = False,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make the transform that takes the box from `from_start` to `from_end` onto the box from
    `to_start` to `to_end`, as points move when an image is cropped and resized.

    Each corner has a number for each dimension, or one for all. A box that ends before it starts
    mirrors that dimension, unless `absolute` is set, which swaps its ends.

    The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """

def rotation(
    earlier: DataNode | ArrayLike | None = None,
    /,
    *,
    angle: float | DataNode,
    axis: Sequence[float] | float | DataNode | None = None,
    center: Sequence[float] | float | DataNode | None = None,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make the transform that turns points by `angle` degrees about `center`, by default the
    origin.

    It is 2-D, and a positive angle turns x toward y. With an `axis`, (x, y, z) of any length but
    0, it is 3-D and follows the right-hand rule.

    The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """

def scale(
    earlier: DataNode | ArrayLike | None = None,
    /,
    *,
    scale: Sequence[float] | float | DataNode,
    center: Sequence[float] | float | DataNode | None = None,
    ndim: int | None = None,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make the transform that scales points about `center`, by default the origin.

    `scale` has a factor for each dimension, or one for all. In that case the number of dimensions
    is `ndim`, or else that of `center` or of the input, or else 1.

    The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """

def shear(
    earlier: DataNode | ArrayLike | None = None,
    /,
    *,
    shear: Sequence[float] | float | DataNode | None = None,
    angles: Sequence[float] | float | DataNode | None = None,
    center: Sequence[float] | float | DataNode | None = None,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make the transform that shears points about `center`, by default the origin.

    `shear` has the factors (xy, yx) in 2-D, and (xy, xz, yx, yz, zx, zy) in 3-D, where xy is what x
    gains for each unit of y. Or give `angles`, from -90 to 90 degrees, whose tangents they are.

    The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """

def translation(
    earlier: DataNode | ArrayLike | None = None,
    /,
    *,
    offset: Sequence[float] | float | DataNode,
    reverse_order: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make the transform that adds `offset` to points.

    The result is a float32 matrix of n x (n + 1) for points (x, y, ...), as `warp_affine` and
    `coord_transform` take. If the input or an argument went through `per_frame`, there is one for
    each frame, in the layout "F**".

    The optional input is an earlier transform. The result applies that first and the new one after
    it, or with `reverse_order` the new one first.
    """
