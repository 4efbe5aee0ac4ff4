# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.fn.experimental import decoders as decoders
from headrace.types import DALIDataType

def audio_resample(
    signal: DataNode | ArrayLike,
    /,
    *,
    in_rate: float | DataNode | None = None,
    out_rate: float | DataNode | None = None,
    scale: float | DataNode | None = None,
    out_length: int | DataNode | None = None,
    quality: float | None = 50.0,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.audio_resample`."""

def equalize(
    images: DataNode | ArrayLike,
    /,
    *,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Spread the levels of uint8 images over 0 to 255, so that their histogram is about flat.

    Each channel of each frame is done on its own, as by OpenCV's `equalizeHist`. One that holds a
    single level stays as it is.
    """

def filter(
    data: DataNode | ArrayLike,
    filter: DataNode | ArrayLike,
    fill_value: DataNode | ArrayLike | None = None,
    /,
    *,
    anchor: Sequence[int] | int | DataNode | None = (-1,),
    border: Literal["reflect_101", "reflect_1001", "wrap", "clamp", "constant"]
    | None = "reflect_101",
    mode: Literal["same", "valid"] | None = "same",
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Slide `filter` over each channel of images, videos or volumes, and add up the products.

    The filter has an axis for each spatial axis of the data, and is not flipped. `anchor` is the
    index of the element that lies on the output pixel; -1 stands for half the filter's extent.

    `border` says what lies beyond the ends of `abcd`: "reflect_101" (`cb|abcd|cb`), "reflect_1001"
    (`ba|abcd|dc`), "wrap", "clamp", or "constant" for the scalar `fill_value`, by default 0. With
    `mode="valid"`, only the places where the whole filter fits are kept, and neither matters.

    `filter`, `fill_value` and `anchor` may be given per frame. The result has the data's type, or
    `dtype`: FLOAT. Integers are rounded and saturate.
    """
