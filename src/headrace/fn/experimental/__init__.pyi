# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.fn.experimental import decoders as decoders
from headrace.fn.experimental import inputs as inputs
from headrace.fn.experimental import readers as readers
from headrace.types import DALIDataType, DALIImageType, DALIInterpType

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

def debayer(
    images: DataNode | ArrayLike,
    /,
    *,
    blue_position: Sequence[int] | int | DataNode,
    algorithm: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make RGB images from uint8 or uint16 Bayer mosaics: HW or FHW, or those with one channel.

    `blue_position` is the row and column of blue in the 2x2 tile that starts at pixel (1, 1), as
    OpenCV counts. So (0, 0) means that the image's first pixel is red, and (1, 1) that it is blue.
    It may be given per frame. `algorithm` is one of:

    - "bilinear_ocv", the default: a missing colour is the mean of the nearest pixels that have it.
    - "edgeaware_ocv": green is the mean along the axis on which it changes less.
    - "default_npp", the default on a GPU: the same, by the axis on which red or blue changes less.
    - "vng_ocv": a variable number of gradients. It is for uint8 only, and needs OpenCV.
    - "gray_ocv": one channel, the luma of the bilinear result.
    """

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

def inflate(
    compressed: DataNode | ArrayLike,
    /,
    *,
    shape: Sequence[int] | int | DataNode,
    dtype: DALIDataType | None = ...,
    layout: str | None = "",
    algorithm: Literal["LZ4", "lz4"] | None = "LZ4",
    chunk_offsets: Sequence[int] | int | DataNode | None = None,
    chunk_sizes: Sequence[int] | int | DataNode | None = None,
    sequence_axis_name: str | None = "F",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Decompress bytes into an array of `shape`, `dtype` and `layout`.

    Each sample is an LZ4 block, with no frame or stored size around it. One that holds more than
    `shape` is an error, and one that holds less is filled up with zeros.

    With `chunk_offsets` or `chunk_sizes`, in bytes, a sample has several blocks, each of `shape`.
    They become a new first axis, called `sequence_axis_name` if there is a `layout`. Given only
    one of the two lists, the blocks are taken to follow each other with no gaps.
    """

def peek_image_shape(
    encoded: DataNode | ArrayLike,
    /,
    *,
    image_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ...,
    adjust_orientation: bool | None = True,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Read (height, width, channels) from each image's header, without decoding it.

    This is the shape that a decoder gives with `output_type=image_type` and the same
    `adjust_orientation`. `dtype` is any type of 32 or 64 bits.
    """

def remap(
    images: DataNode | ArrayLike,
    mapx: DataNode | ArrayLike,
    mapy: DataNode | ArrayLike,
    /,
    *,
    interp: DALIInterpType | None = ...,
    pixel_origin: Literal["corner", "center"] | None = "corner",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Make pixel (x, y) from the point `(mapx[y, x], mapy[y, x])` of an image. Outside it lies 0.

    The maps have the result's height and width, and may have a last axis of 1. For a video they may
    have a first axis F, with a map for each frame. `pixel_origin` says which point of the first
    pixel is (0, 0); with "center" it is as in OpenCV.

    `interp` is INTERP_NN, INTERP_LINEAR, INTERP_CUBIC (Catmull-Rom) or INTERP_LANCZOS3.
    """

def tensor_resize(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None,
    max_size: Sequence[float] | float | None = None,
    subpixel_scale: bool | None = True,
    roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[float] | float | DataNode | None = None,
    roi_relative: bool | None = False,
    sizes: Sequence[float] | float | DataNode | None = None,
    scales: Sequence[float] | float | DataNode | None = None,
    size_rounding: Literal["round", "truncate", "ceil"] | None = "round",
    alignment: Sequence[float] | float | DataNode | None = (0.5,),
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = None,
    mag_filter: DALIInterpType | DataNode | None = None,
    antialias: bool | None = True,
    dtype: DALIDataType | None = None,
    minibatch_size: int | None = 32,
    temp_buffer_hint: int | None = 0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Resize data of any rank along `axes` (indices) or `axis_names` (letters), by default all.

    The other axes are left alone. The layout stays as it is, and gives no axis a meaning.

    Give `sizes`, or `scales` to multiply the input's extents by. Like `alignment`, `max_size`,
    `roi_start` and `roi_end`, they have a value for each resized axis, or one for all. 0 leaves an
    axis to `mode`, and a negative value mirrors it. `mode`, `max_size` and the source window act as
    in `fn.resize`.

    `size_rounding` makes the sizes whole: "round" (halves up), "truncate" or "ceil". With
    `subpixel_scale`, the source window grows or shrinks to make up for that, about the point at
    `alignment`: 0 is the window's start, and 1 its end.

    `interp_type` is the filter. `min_filter` replaces it on axes that shrink, and `mag_filter`
    on the others. With `antialias`, a filter other than INTERP_NN widens as the image shrinks, so
    that every source pixel counts. Beyond the image's edge, its border repeats.

    The result has the input's type, or `dtype`. Integers are rounded and saturated, and values
    are never rescaled. Input with no layout is taken as HW, HWC, FHWC or FDHWC.

    `minibatch_size` and `temp_buffer_hint` tune DALI's GPU kernels. They are hints that change
    nothing here.
    """
