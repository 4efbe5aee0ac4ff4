# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from numpy.typing import ArrayLike

from headrace._graph.external import external_source as external_source
from headrace.data_node import DataNode
from headrace.fn import custom as custom
from headrace.fn import decoders as decoders
from headrace.fn import experimental as experimental
from headrace.fn import io as io
from headrace.fn import noise as noise
from headrace.fn import random as random
from headrace.fn import readers as readers
from headrace.fn import reductions as reductions
from headrace.fn import segmentation as segmentation
from headrace.fn import transforms as transforms
from headrace.types import DALIDataType, DALIImageType, DALIInterpType

def audio_decoder(
    encoded: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = ...,
    downmix: bool | None = False,
    sample_rate: float | DataNode | None = 0.0,
    quality: float | None = 50.0,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Deprecated. Use `fn.decoders.audio`."""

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
    """Change the sampling rate of sound that has a time axis, and perhaps then one for channels.

    Give `in_rate` with `out_rate`, or their ratio out / in as `scale`, or `out_length`. A length
    that follows from a ratio is rounded up.

    The filter is a sinc under a Hann window, with zeros outside the signal. A `quality` of 0, 50 or
    100 gives it 3, 16 or 64 input samples to each side. It is not widened when the rate falls, so
    frequencies above half the new rate fold back.

    A change of `dtype` maps full scale to full scale. That is -1 to 1 for floats, and for an
    unsigned type its whole range, with silence in the middle.
    """

def barrier(
    first: DataNode | ArrayLike,
    /,
    *others: DataNode | ArrayLike,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Return the inputs as they are, once all of them are computed for the whole batch.

    Whatever reads one of the results runs after everything that led to any input, and nothing is
    fused across. Use it to order side effects, or to see a step's own cost in a profile.
    """

def batch_permutation(
    *,
    allow_repetitions: bool | None = False,
    no_fixed_points: bool | None = False,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw an order for `fn.permute_batch`: an int32 index into the batch for each sample.

    With `allow_repetitions`, the indices are drawn independently. With `no_fixed_points`, no sample
    gets its own index, unless it is alone; a permutation is then one cycle through the batch.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

def bb_flip(
    input: DataNode | ArrayLike,
    /,
    *,
    horizontal: int | DataNode | None = 1,
    vertical: int | DataNode | None = 0,
    ltrb: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Mirror boxes as `fn.flip` mirrors their image, where `horizontal` or `vertical` is not 0.

    Boxes are shares of the image: (x, y, width, height), or with `ltrb` (left, top, right, bottom).
    """

def bbox_paste(
    input: DataNode | ArrayLike,
    /,
    *,
    ratio: float | DataNode,
    paste_x: float | DataNode | None = 0.5,
    paste_y: float | DataNode | None = 0.5,
    ltrb: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Move boxes as `fn.paste` moves their image, onto a canvas `ratio` times as wide and high.

    `paste_x` and `paste_y` place the image, from 0 at the left or top to 1 at the right or bottom.
    Boxes are shares of the image: (x, y, width, height), or with `ltrb` (left, top, right, bottom).
    """

def bbox_rotate(
    bboxes: DataNode | ArrayLike,
    labels: DataNode | ArrayLike | None = None,
    /,
    *,
    angle: float | DataNode,
    input_shape: Sequence[int] | int | DataNode,
    shape_layout: str | None = "HW",
    bbox_layout: str | None = "xyXY",
    bbox_normalized: bool | None = True,
    keep_size: bool | None = False,
    size: Sequence[float] | float | DataNode | None = (),
    mode: Literal["expand", "halfway", "fixed"] | None = "expand",
    remove_threshold: float | None = 0.1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Move boxes as `fn.rotate` turns their image: counter-clockwise, by `angle` degrees.

    `input_shape` is the image's before it is turned, with the axes of `shape_layout`. `keep_size`
    and `size` (height, width) describe the canvas, as they do for `fn.rotate`. `bbox_layout` is
    "xyXY" for corners or "xyWH" for a corner and a size, in shares of the image, or in pixels if
    `bbox_normalized` is False.

    With the `mode` "expand" a box encloses its turned corners. "fixed" keeps its size, with the
    sides swapped once it lies on its side, and "halfway" is between the two.

    Boxes are clipped to the canvas. Those with no area, or with less than the share
    `remove_threshold` of it left, are dropped, and so are their rows of `labels`, which then make a
    second output.
    """

def box_encoder(
    boxes: DataNode | ArrayLike,
    labels: DataNode | ArrayLike,
    /,
    *,
    anchors: Sequence[float] | float,
    criteria: float | None = 0.5,
    offset: bool | None = False,
    scale: float | None = 1.0,
    means: Sequence[float] | float | None = (0.0, 0.0, 0.0, 0.0),
    stds: Sequence[float] | float | None = (1.0, 1.0, 1.0, 1.0),
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Give each anchor a box and a label, as the Single Shot MultiBox Detector is trained with.

    Boxes and `anchors` are (left, top, right, bottom), and the anchors come as one flat list. An
    anchor takes the box whose intersection over union with it is highest, if that exceeds
    `criteria`. Each box also takes its own best anchor, whatever the score. Later ones win ties.

    The outputs have a row for each anchor: its box as (centre x, centre y, width, height), and its
    label. An anchor with no box has itself, and the label 0.

    With `offset`, a row holds `(d - means) / stds`, where d is the distance between the centres in
    units of the anchor's size, then the logarithms of the ratios of the sizes. Both boxes are first
    multiplied by `scale`. An anchor with no box then has zeros.
    """

def brightness(
    images: DataNode | ArrayLike,
    /,
    *,
    brightness: float | DataNode | None = 1.0,
    brightness_shift: float | DataNode | None = 0.0,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Multiply values by `brightness`, then add `brightness_shift`. Both may be given per frame.

    A shift of 1 is the full scale of the output's type: 255 for uint8, 1 for floats. The result has
    the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """

def brightness_contrast(
    images: DataNode | ArrayLike,
    /,
    *,
    brightness: float | DataNode | None = 1.0,
    brightness_shift: float | DataNode | None = 0.0,
    contrast: float | DataNode | None = 1.0,
    contrast_center: float | DataNode | None = None,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Change the contrast, then the brightness, of images, videos or volumes.

    Each value becomes `brightness * (contrast_center + contrast * (x - contrast_center))` plus
    `brightness_shift` times the output type's full scale: its largest value, or 1 for floats.
    `contrast_center` is in the input's units, and by default the middle of its positive range: 128
    for uint8, 0.5 for floats. All four may be given per frame.

    The result has the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """

def caffe2_reader(
    *,
    path: Sequence[str | PathLike[str]] | str | PathLike[str],
    image_available: bool | None = True,
    label_type: int | None = 0,
    num_labels: int | None = 1,
    additional_inputs: int | None = 0,
    bbox: bool | None = False,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.caffe2`."""

def caffe_reader(
    *,
    path: Sequence[str | PathLike[str]] | str | PathLike[str],
    image_available: bool | None = True,
    label_available: bool | None = True,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.caffe`."""

def cast(
    data: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Convert each value to `dtype`, without rescaling it.

    On the way to an integer type, halves round away from zero (2.5 gives 3), values out of range
    saturate (300 gives 255 in uint8), and NaN gives 0. BOOL rounds too, so 0.3 gives False.
    """

def cast_like(
    data: DataNode | ArrayLike,
    like: DataNode | ArrayLike,
    /,
    *,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Convert `data` to the type of `like`, as `cast` does. `like` is never computed for this."""

def cat(
    first: DataNode | ArrayLike,
    /,
    *others: DataNode | ArrayLike,
    axis: int | None = None,
    axis_name: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Join the inputs' samples along an axis that they have. All other extents must be equal.

    It is `axis` (by default 0; a negative one counts from the back), or the one with the letter
    `axis_name`. The inputs have one type. The result has the first one's layout.
    """

def coco_reader(
    *,
    file_root: str | PathLike[str] | None = None,
    annotations_file: str | PathLike[str] | None = "",
    images: Sequence[str] | str | None = None,
    skip_empty: bool | None = False,
    size_threshold: float | None = 0.1,
    include_iscrowd: bool | None = True,
    ratio: bool | None = False,
    ltrb: bool | None = False,
    clip_boxes: bool | None = False,
    avoid_class_remapping: bool | None = False,
    polygon_masks: bool | None = False,
    masks: bool | None = False,
    pixelwise_masks: bool | None = False,
    image_ids: bool | None = False,
    keypoints: bool | None = False,
    crowd_flags: bool | None = False,
    category_ids: bool | None = False,
    preprocessed_annotations: str | PathLike[str] | None = "",
    save_preprocessed_annotations: bool | None = False,
    save_preprocessed_annotations_dir: str | PathLike[str] | None = "",
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    dump_meta_files: bool | None = None,
    dump_meta_files_path: str | PathLike[str] | None = None,
    meta_files_path: str | PathLike[str] | None = None,
    save_img_ids: bool | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.coco`."""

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
    """Deprecated. Use `fn.random.coin_flip`."""

def color_space_conversion(
    images: DataNode | ArrayLike,
    /,
    *,
    image_type: DALIImageType,
    output_type: DALIImageType,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Convert uint8 pixels from `image_type` to `output_type`: RGB, BGR, GRAY or YCbCr.

    Channels come last, and GRAY has one. YCbCr is that of BT.601 in studio range: 16 to 235 for
    luma and 16 to 240 for chroma.
    """

def color_twist(
    images: DataNode | ArrayLike,
    /,
    *,
    hue: float | DataNode | None = 0.0,
    saturation: float | DataNode | None = 1.0,
    contrast: float | DataNode | None = 1.0,
    brightness: float | DataNode | None = 1.0,
    image_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order, at once.

    `hue` turns the chroma in YIQ space by that many degrees, and `saturation` multiplies it: 0
    gives grey. `contrast` multiplies the distance from 128, or from 0.5 for float input.
    `brightness` multiplies the result. All four may be given per frame. `image_type` has no effect.

    The result has the input's type or `dtype`, with no rescaling. Integers round and saturate.
    """

def constant(
    *,
    fdata: Sequence[float] | float | None = None,
    idata: Sequence[int] | int | None = None,
    shape: Sequence[int] | int | None = None,
    dtype: DALIDataType | None = None,
    layout: str | None = "",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give the same tensor for every sample. `types.Constant` is the easier way to do so.

    Its values are the floats `fdata` or the integers `idata`: as many as `shape` holds, or one that
    fills it. With no `shape` it is a vector. They are cast to `dtype`, by default FLOAT or INT32.
    """

def contrast(
    images: DataNode | ArrayLike,
    /,
    *,
    contrast: float | DataNode | None = 1.0,
    contrast_center: float | DataNode | None = None,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Multiply each value's distance from `contrast_center` by `contrast`.

    The centre is in the input's units, and by default the middle of its positive range: 128 for
    uint8, 0.5 for floats. Both may be given per frame. The result has the input's type or `dtype`,
    with no rescaling. Integers round and saturate.
    """

def coord_flip(
    points: DataNode | ArrayLike,
    /,
    *,
    flip_x: int | DataNode | None = 1,
    flip_y: int | DataNode | None = 0,
    flip_z: int | DataNode | None = 0,
    center_x: float | DataNode | None = 0.5,
    center_y: float | DataNode | None = 0.5,
    center_z: float | DataNode | None = 0.5,
    layout: str | None = "",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Mirror points: where `flip_x` is not 0, x becomes `2 * center_x - x`, and so for y and z.

    `layout` names the coordinates along the last axis, by default "x", "xy" or "xyz". The result is
    float32.
    """

def coord_transform(
    points: DataNode | ArrayLike,
    /,
    *,
    M: Sequence[float] | float | DataNode | None = None,
    T: Sequence[float] | float | DataNode | None = None,
    MT: Sequence[float] | float | DataNode | None = None,
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Map each point p, or each pixel's channels, to `M @ p + T`.

    The last axis has a point's n coordinates, and gets m. `M` is an m x n matrix, or its numbers
    row by row, or one number that scales all coordinates. `T` has m numbers, or one for all. `MT`
    has both as m x (n + 1), as `transforms` gives them. Each may be given for each frame.

    The arithmetic is float32, and the result is `dtype`; integers are rounded and saturated.
    """

def copy(
    data: DataNode | ArrayLike,
    /,
    *,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Copy each sample into memory of its own."""

def crop(
    images: DataNode | ArrayLike,
    /,
    *,
    crop: Sequence[float] | float | DataNode | None = None,
    crop_d: float | DataNode | None = None,
    crop_h: float | DataNode | None = None,
    crop_w: float | DataNode | None = None,
    crop_pos_x: float | DataNode | None = 0.5,
    crop_pos_y: float | DataNode | None = 0.5,
    crop_pos_z: float | DataNode | None = 0.5,
    rounding: Literal["round", "truncate"] | None = "round",
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] | None = "error",
    fill_values: Sequence[float] | float | None = (0.0,),
    dtype: DALIDataType | None = None,
    output_dtype: DALIDataType | None = None,
    image_type: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Cut a window out of images, videos or volumes.

    The result has the input's type, or `dtype`: a float type, or UINT8, which drops fractions and
    saturates. Input with no layout is taken as HW, HWC, DHWC or FDHWC.

    The window's size in pixels is `crop`, as (height, width) or (depth, height, width), or else
    `crop_h`, `crop_w` and `crop_d`. Fractions are dropped. An axis whose size is left out, or is
    below 1, stays whole. For a video the depth counts frames, and for an image it is not used.

    `crop_pos_x`, `crop_pos_y` and `crop_pos_z` slide the window from the start of an axis (0) to
    its end (1): it begins at `crop_pos_x * (width - crop_w)`. `rounding` makes that a whole pixel,
    with halves away from zero ("round") or with the fraction dropped ("truncate").

    `out_of_bounds_policy` decides about a window that reaches outside its sample: "error"
    refuses the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with
    `fill_values`. That is one output value, or one for each channel; for an integer type it loses
    its fraction and saturates.
    """

def crop_mirror_normalize(
    images: DataNode | ArrayLike,
    /,
    *,
    mirror: int | DataNode | None = 0,
    mean: Sequence[float] | float | DataNode | None = (0.0,),
    std: Sequence[float] | float | DataNode | None = (1.0,),
    scale: float | None = 1.0,
    shift: float | None = 0.0,
    dtype: DALIDataType | None = ...,
    output_layout: str | None = "CHW",
    pad_output: bool | None = False,
    crop: Sequence[float] | float | DataNode | None = None,
    crop_d: float | DataNode | None = None,
    crop_h: float | DataNode | None = None,
    crop_w: float | DataNode | None = None,
    crop_pos_x: float | DataNode | None = 0.5,
    crop_pos_y: float | DataNode | None = 0.5,
    crop_pos_z: float | DataNode | None = 0.5,
    rounding: Literal["round", "truncate"] | None = "round",
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] | None = "error",
    fill_values: Sequence[float] | float | None = (0.0,),
    output_dtype: DALIDataType | None = None,
    image_type: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Crop, mirror, normalise and reorder the axes, all in one pass.

    Samples whose `mirror` is not 0 are flipped left to right after the crop. Each value becomes
    `(x - mean) / std * scale + shift`, in `dtype`; integers are rounded and saturated. `mean` and
    `std` have one value, or one for each channel, in the input's units: 0 to 255 for uint8.

    `output_layout` is the input's layout in any order, or "" to keep it. Input with no layout is
    taken as HW, HWC, DHWC (FHWC if `output_layout` has an F) or FDHWC.

    `pad_output` adds channels up to a power of two, so RGB gets a fourth. They are 0, or
    `fill_values` under the "pad" policy. Padding is not normalised.

    The window's size in pixels is `crop`, as (height, width) or (depth, height, width), or else
    `crop_h`, `crop_w` and `crop_d`. Fractions are dropped. An axis whose size is left out, or is
    below 1, stays whole. For a video the depth counts frames, and for an image it is not used.

    `crop_pos_x`, `crop_pos_y` and `crop_pos_z` slide the window from the start of an axis (0) to
    its end (1): it begins at `crop_pos_x * (width - crop_w)`. `rounding` makes that a whole pixel,
    with halves away from zero ("round") or with the fraction dropped ("truncate").

    `out_of_bounds_policy` decides about a window that reaches outside its sample: "error"
    refuses the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with
    `fill_values`. That is one output value, or one for each channel; for an integer type it loses
    its fraction and saturates.
    """

def dl_tensor_python_function(
    *inputs: DataNode | ArrayLike,
    function: Any,
    num_outputs: int | None = 1,
    output_layouts: Any | None = None,
    batch_processing: bool | None = True,
    synchronize_stream: bool | None = True,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Call a Python function on DLPack capsules. It returns capsules, or arrays of any library.

    `synchronize_stream` is a hint that changes nothing for data in host memory.

    `function` returns one value, a tuple of `num_outputs`, or with `num_outputs=0` nothing. It
    gets copies, so it may write to them, and it may reuse the buffers that it returns.

    It runs once for each sample, or with `batch_processing` once for each batch, with a list for
    each input and each output. It runs even if nothing uses its results, in order, on one thread
    beside your loop, up to `prefetch_queue_depth` batches early. If it raises, that batch is lost.

    Outputs have no layout unless `output_layouts` gives one for all, or a list for the first ones.
    """

def dump_image(
    images: DataNode | ArrayLike,
    /,
    *,
    suffix: str | None = "",
    input_layout: Literal["HWC", "CHW"] | None = "HWC",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Write each image to `ROW-SUFFIX-0.ppm` in the current folder, and pass it on unchanged.

    ROW is the image's place in its batch, so each batch overwrites the files of the one before.
    Images are uint8, with one channel or three. The files are binary PGM or PPM.
    """

def element_extract(
    sequences: DataNode | ArrayLike,
    /,
    *,
    element_map: Sequence[int] | int,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Give one output for each index in `element_map`: that frame, without the first axis."""

def epoch(
    *,
    reader_name: str | None = None,
    per_batch: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Each sample's epoch, counted from 0 (an int64 scalar).

    It is that of the reader called `reader_name`, by default the first, or with no reader that of
    the external sources. Prefetching never makes it late, and a checkpoint carries it on.

    Without `pad_last_batch`, a batch may hold the end of one epoch and the start of the next.
    `per_batch` gives all its samples the first one's epoch, for values that must be the same
    throughout a batch, such as the size of its images.
    """

def erase(
    data: DataNode | ArrayLike,
    /,
    *,
    anchor: Sequence[float] | float | DataNode | None = (),
    shape: Sequence[float] | float | DataNode | None = (),
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    fill_value: Sequence[float] | float | DataNode | None = (0.0,),
    normalized: bool | None = None,
    normalized_anchor: bool | None = None,
    normalized_shape: bool | None = None,
    centered_anchor: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Paint over boxes of a tensor with `fill_value`.

    `anchor` has each box's start (by default 0) and `shape` its extent, on the axes that
    `axis_names` or else `axes` lists. By default those are all but C, in the input's order. Other
    axes are covered whole. Boxes follow one another, as in (y0, x0, y1, x1), and each sample may
    have its own number of them. Both ends of a box lose their fractions, and it may reach outside.

    With `normalized_anchor` or `normalized_shape`, or `normalized` for both, they are shares of the
    input's extents. With `centered_anchor` the anchor is the box's middle.

    `fill_value` is one value, or one for each index of the C axis. For an integer type it loses its
    fraction and saturates. 3-D input with no layout is taken as HWC.
    """

def expand_dims(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | DataNode,
    new_axis_names: str | None = "",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Insert axes of extent 1. `axes` are their places in the result.

    `new_axis_names` has a letter for each, to go into the input's layout. Without it, the result
    has no layout.
    """

def fast_resize_crop_mirror(
    images: DataNode | ArrayLike,
    /,
    *,
    mirror: int | DataNode | None = 0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None,
    max_size: Sequence[float] | float | None = None,
    subpixel_scale: bool | None = True,
    roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[float] | float | DataNode | None = None,
    roi_relative: bool | None = False,
    size: Sequence[float] | float | DataNode | None = None,
    resize_x: float | DataNode | None = None,
    resize_y: float | DataNode | None = None,
    resize_z: float | DataNode | None = None,
    resize_shorter: float | DataNode | None = None,
    resize_longer: float | DataNode | None = None,
    crop: Sequence[float] | float | DataNode | None = None,
    crop_d: float | DataNode | None = None,
    crop_h: float | DataNode | None = None,
    crop_w: float | DataNode | None = None,
    crop_pos_x: float | DataNode | None = 0.5,
    crop_pos_y: float | DataNode | None = 0.5,
    crop_pos_z: float | DataNode | None = 0.5,
    rounding: Literal["round", "truncate"] | None = "round",
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = None,
    mag_filter: DALIInterpType | DataNode | None = None,
    antialias: bool | None = False,
    dtype: DALIDataType | None = None,
    minibatch_size: int | None = 32,
    temp_buffer_hint: int | None = 0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `resize_crop_mirror`."""

def file_reader(
    *,
    file_root: str | PathLike[str] | None = None,
    file_list: str | PathLike[str] | None = None,
    files: Any | None = None,
    labels: Any | None = None,
    file_filters: Sequence[str] | str | None = None,
    dir_filters: Sequence[str] | str | None = None,
    case_sensitive_filter: bool | None = False,
    recursive: bool | None = False,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Deprecated. Use `fn.readers.file`."""

def flip(
    images: DataNode | ArrayLike,
    /,
    *,
    horizontal: int | DataNode | None = 1,
    vertical: int | DataNode | None = 0,
    depthwise: int | DataNode | None = 0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Mirror images, videos or volumes along each axis whose argument is not 0.

    `horizontal` (left to right) is on unless you turn it off, and `vertical` (top to bottom) is
    off. `depthwise` (front to back) applies to volumes alone: frames keep their order. Input with
    no layout is taken as HW, HWC, FHWC or FDHWC.
    """

def full(
    fill_value: DataNode | ArrayLike,
    /,
    *,
    shape: Sequence[int] | int | DataNode | None = (),
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Broadcast `fill_value` to `shape`, by default that of a scalar. The type stays."""

def full_like(
    data_like: DataNode | ArrayLike,
    fill_value: DataNode | ArrayLike,
    /,
    *,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Broadcast `fill_value` to the shape of `data_like`, cast to its type, with no layout."""

def gaussian_blur(
    data: DataNode | ArrayLike,
    /,
    *,
    sigma: Sequence[float] | float | DataNode | None = (0.0,),
    window_size: Sequence[int] | int | DataNode | None = (0,),
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Blur along every axis but frames and channels. With no layout, that is every axis.

    `sigma` is the standard deviation in pixels, and `window_size` the odd number of pixels that are
    weighed. Each has one value, or one for each spatial axis, and may be given per frame. Where one
    is 0, it follows from the other: the window is `2 * ceil(3 * sigma) + 1`, and sigma is
    `0.15 * window_size + 0.35`.

    The input is mirrored about its outermost pixels. The result has its type, or `dtype`: FLOAT.
    """

def get_property(
    data: DataNode | ArrayLike,
    /,
    *,
    key: Literal["source_info", "layout"],
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give a fact about each sample, as the bytes of a text in a uint8 vector.

    "source_info" is the file or record that the sample came from, and "layout" the letters of its
    axes. The vector is empty where there is none.
    """

def grid_mask(
    images: DataNode | ArrayLike,
    /,
    *,
    tile: int | DataNode | None = 100,
    ratio: float | DataNode | None = 0.5,
    angle: float | DataNode | None = 0.0,
    shift_x: float | DataNode | None = 0.0,
    shift_y: float | DataNode | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Set a regular grid of squares to 0, as in GridMask (arXiv:2001.04086).

    A square starts every `tile` pixels, and its side is `ratio * tile`. The grid is turned
    counter-clockwise about the top left corner by `angle` radians, and moved along its own axes by
    `shift_x` and `shift_y` pixels. All frames of a video get the same grid.
    """

def hsv(
    images: DataNode | ArrayLike,
    /,
    *,
    hue: float | DataNode | None = 0.0,
    saturation: float | DataNode | None = 1.0,
    value: float | DataNode | None = 1.0,
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Change the hue, saturation and value of RGB pixels, by a linear map that approximates HSV.

    `hue` turns the chroma in YIQ space by that many degrees, `saturation` multiplies it, and
    `value` multiplies the whole pixel. All three may be given per frame. The result is uint8
    whatever the input's type, unless `dtype` says otherwise. Integers round and saturate.
    """

def hue(
    images: DataNode | ArrayLike,
    /,
    *,
    hue: float | DataNode | None = 0.0,
    image_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Turn the colours of RGB pixels by `hue` degrees. This is `color_twist` with that alone."""

def image_decoder(
    encoded: DataNode | ArrayLike,
    /,
    *,
    output_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ...,
    palette_indices: bool | None = False,
    adjust_orientation: bool | None = True,
    affine: bool | None = True,
    device_memory_padding: int | None = 16777216,
    device_memory_padding_jpeg2k: int | None = 0,
    host_memory_padding: int | None = 8388608,
    host_memory_padding_jpeg2k: int | None = 0,
    hw_decoder_load: float | None = 0.65,
    hybrid_huffman_threshold: int | None = 1000000,
    jpeg_fancy_upsampling: bool | None = False,
    memory_stats: bool | None = False,
    preallocate_height_hint: int | None = 0,
    preallocate_width_hint: int | None = 0,
    use_fast_idct: bool | None = False,
    cache_batch_copy: bool | None = True,
    cache_debug: bool | None = False,
    cache_size: int | None = 0,
    cache_threshold: int | None = 0,
    cache_type: str | None = "",
    split_stages: object | None = None,
    use_chunk_allocator: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "mixed"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.decoders.image`."""

def image_decoder_crop(
    encoded: DataNode | ArrayLike,
    /,
    *,
    crop: Sequence[float] | float | DataNode | None = None,
    crop_d: float | DataNode | None = None,
    crop_h: float | DataNode | None = None,
    crop_w: float | DataNode | None = None,
    crop_pos_x: float | DataNode | None = 0.5,
    crop_pos_y: float | DataNode | None = 0.5,
    crop_pos_z: float | DataNode | None = 0.5,
    rounding: Literal["round", "truncate"] | None = "round",
    output_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ...,
    palette_indices: bool | None = False,
    adjust_orientation: bool | None = True,
    affine: bool | None = True,
    device_memory_padding: int | None = 16777216,
    device_memory_padding_jpeg2k: int | None = 0,
    host_memory_padding: int | None = 8388608,
    host_memory_padding_jpeg2k: int | None = 0,
    hw_decoder_load: float | None = 0.65,
    hybrid_huffman_threshold: int | None = 1000000,
    jpeg_fancy_upsampling: bool | None = False,
    memory_stats: bool | None = False,
    preallocate_height_hint: int | None = 0,
    preallocate_width_hint: int | None = 0,
    use_fast_idct: bool | None = False,
    split_stages: object | None = None,
    use_chunk_allocator: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "mixed"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.decoders.image_crop`."""

def image_decoder_random_crop(
    encoded: DataNode | ArrayLike,
    /,
    *,
    random_area: Sequence[float] | float | None = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] | float | None = (0.75, 1.3333333333333333),
    num_attempts: int | None = 10,
    seed: int | None = -1,
    output_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ...,
    palette_indices: bool | None = False,
    adjust_orientation: bool | None = True,
    affine: bool | None = True,
    device_memory_padding: int | None = 16777216,
    device_memory_padding_jpeg2k: int | None = 0,
    host_memory_padding: int | None = 8388608,
    host_memory_padding_jpeg2k: int | None = 0,
    hw_decoder_load: float | None = 0.65,
    hybrid_huffman_threshold: int | None = 1000000,
    jpeg_fancy_upsampling: bool | None = False,
    memory_stats: bool | None = False,
    preallocate_height_hint: int | None = 0,
    preallocate_width_hint: int | None = 0,
    use_fast_idct: bool | None = False,
    split_stages: object | None = None,
    use_chunk_allocator: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "mixed"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.decoders.image_random_crop`."""

def image_decoder_slice(
    encoded: DataNode | ArrayLike,
    anchor: DataNode | ArrayLike | None = None,
    extent: DataNode | ArrayLike | None = None,
    /,
    *,
    start: Sequence[int] | int | DataNode | None = None,
    rel_start: Sequence[float] | float | DataNode | None = None,
    end: Sequence[int] | int | DataNode | None = None,
    rel_end: Sequence[float] | float | DataNode | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    rel_shape: Sequence[float] | float | DataNode | None = None,
    axes: Sequence[int] | int | DataNode | None = None,
    axis_names: str | None = None,
    normalized_anchor: bool | None = True,
    normalized_shape: bool | None = True,
    output_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = ...,
    palette_indices: bool | None = False,
    adjust_orientation: bool | None = True,
    affine: bool | None = True,
    device_memory_padding: int | None = 16777216,
    device_memory_padding_jpeg2k: int | None = 0,
    host_memory_padding: int | None = 8388608,
    host_memory_padding_jpeg2k: int | None = 0,
    hw_decoder_load: float | None = 0.65,
    hybrid_huffman_threshold: int | None = 1000000,
    jpeg_fancy_upsampling: bool | None = False,
    memory_stats: bool | None = False,
    preallocate_height_hint: int | None = 0,
    preallocate_width_hint: int | None = 0,
    use_fast_idct: bool | None = False,
    split_stages: object | None = None,
    use_chunk_allocator: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "mixed"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.decoders.image_slice`."""

def jitter(
    images: DataNode | ArrayLike,
    /,
    *,
    nDegree: int | None = 2,
    seed: int | None = -1,
    mask: int | DataNode | None = 1,
    interp_type: DALIInterpType | None = ...,
    fill_value: float | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Replace each pixel by a random one near it.

    Its offsets across and down are each one of the `nDegree` whole numbers from `-(nDegree // 2)`
    on, so by default -1 or 0, and stop at the border. That leaves nothing for `interp_type` and
    `fill_value` to change. `seed` fixes this operator's draws; -1 derives them from the pipeline's.

    Samples whose `mask` is 0 stay as they are. `interp_type` is INTERP_NN or INTERP_LINEAR.
    Outside the image lies `fill_value`, which for an integer type loses its fraction and saturates.
    """

def jpeg_compression_distortion(
    images: DataNode | ArrayLike,
    /,
    *,
    quality: int | DataNode | None = 50,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give uint8 RGB images or videos the artefacts of being saved as JPEG.

    The result is what libjpeg decodes after encoding at `quality`, with chroma at half the width
    and height. Qualities run from 1 (worst) to 100, and others count as the nearest of those.
    """

def laplacian(
    data: DataNode | ArrayLike,
    /,
    *,
    window_size: Sequence[int] | int | DataNode | None = (3,),
    smoothing_size: Sequence[int] | int | DataNode | None = None,
    scale: Sequence[float] | float | DataNode | None = None,
    normalized_kernel: bool | None = False,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add up the second derivatives along every axis but frames and channels.

    Each is taken with a Sobel window of `window_size` (odd, 3 to 23) along its own axis, smoothed
    along each other axis with a binomial window of that axis's `smoothing_size` (odd, 1 to 23; by
    default the size of the derivative's window), and multiplied by `scale` (by default 1). These
    have one value, or one for each spatial axis, and may be given per frame. In place of `scale`,
    `normalized_kernel` divides out the windows' gain, which gives derivatives per pixel.

    The input is mirrored about its outermost pixels. The result has its type, or `dtype`: FLOAT,
    which keeps the negative values that an unsigned type loses.
    """

def lookup_table(
    data: DataNode | ArrayLike,
    /,
    *,
    keys: Sequence[int] | int | None = (),
    values: Sequence[float] | float | None = (),
    default_value: float | None = 0.0,
    dtype: DALIDataType | None = ...,
    output_dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Replace each integer that is one of `keys` by its entry in `values`.

    All others become `default_value`. Keys go from 0 to 65535, and of two equal ones the later
    counts. Values are rounded and saturated to `dtype`.
    """

def mel_filter_bank(
    spectrum: DataNode | ArrayLike,
    /,
    *,
    nfilter: int | None = 128,
    sample_rate: float | None = 44100.0,
    freq_low: float | None = 0.0,
    freq_high: float | None = 0.0,
    normalize: bool | None = True,
    mel_formula: Literal["slaney", "htk"] | None = "slaney",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Gather a spectrogram's bins into `nfilter` triangular bands, evenly spaced on the mel scale.

    The bins lie along the layout's "f" axis, or with no layout along the last but one, and run from
    0 to half the `sample_rate`. The bands span `freq_low` to `freq_high` (in Hz; 0 stands for half
    the rate). With `normalize` each has an area of 1, and otherwise a peak of 1.

    The "slaney" scale, librosa's default, is linear below 1 kHz and logarithmic above. The "htk"
    scale is 2595 log10(1 + f / 700). The result is FLOAT, with no layout.

    The rate is never taken from the sound. Leaving it out warns where the sound shows another.
    """

def mfcc(
    bands: DataNode | ArrayLike,
    /,
    *,
    n_mfcc: int | None = 20,
    dct_type: int | None = 2,
    normalize: bool | None = False,
    axis: int | None = 0,
    lifter: float | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Take the first `n_mfcc` cepstral coefficients of a mel spectrogram, usually in decibels.

    They are its discrete cosine transform of `dct_type` 1 to 4 along `axis`, and are never more
    than that axis has elements. `normalize` makes the transform orthonormal, which type 1 does not
    allow; without it, values are half of SciPy's. A `lifter` L other than 0 multiplies coefficient
    k by 1 + L / 2 sin(pi (k + 1) / L). The result is FLOAT, with no layout.
    """

def multi_paste(
    images: DataNode | ArrayLike,
    /,
    *others: DataNode | ArrayLike,
    in_ids: Sequence[int] | int | DataNode | None = None,
    output_size: Sequence[int] | int | DataNode | None = None,
    dtype: DALIDataType | None = None,
    in_anchors: Sequence[int] | int | DataNode | None = None,
    in_anchors_rel: Sequence[float] | float | DataNode | None = None,
    out_anchors: Sequence[int] | int | DataNode | None = None,
    out_anchors_rel: Sequence[float] | float | DataNode | None = None,
    shapes: Sequence[int] | int | DataNode | None = None,
    shapes_rel: Sequence[float] | float | DataNode | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Paste regions of several HWC images or FHWC videos onto a canvas of zeros, in turn.

    Each input gives one region, from its sample in the same place of the batch. Or there is one
    input, and `in_ids` lists for each result the samples of the batch that give its regions.

    The canvas is `output_size`, (height, width), which may be left out if all samples have that
    size. Its type is the inputs', or `dtype`; integers are rounded and saturated. Videos are pasted
    frame by frame, and an image or a lone frame goes into all frames.

    Each region has a row (y, x) of these, which may be given for each frame: `in_anchors` is its
    top left corner in its source, `out_anchors` that on the canvas, and `shapes` its height and
    width. Anchors are 0 by default, and a region reaches to its source's end. It must lie inside
    its source and the canvas.

    `in_anchors_rel`, `out_anchors_rel` and `shapes_rel` give them as shares, from 0 to 1, of the
    source or the canvas. Anchors are then rounded down and shapes up.
    """

def mxnet_reader(
    *,
    path: Sequence[str | PathLike[str]] | str | PathLike[str],
    index_path: Sequence[str | PathLike[str]] | str | PathLike[str] | None = None,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Deprecated. Use `fn.readers.mxnet`."""

def nemo_asr_reader(
    *,
    manifest_filepaths: Sequence[str | PathLike[str]] | str | PathLike[str],
    read_sample_rate: bool | None = True,
    read_text: bool | None = True,
    read_idxs: bool | None = False,
    min_duration: float | None = 0.0,
    max_duration: float | None = 0.0,
    dtype: DALIDataType | None = ...,
    downmix: bool | None = True,
    sample_rate: float | None = -1.0,
    quality: float | None = 50.0,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    normalize_text: object | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.nemo_asr`."""

def nonsilent_region(
    signal: DataNode | ArrayLike,
    /,
    *,
    cutoff_db: float | None = -60.0,
    window_length: int | None = 2048,
    reference_power: float | None = 0.0,
    reset_interval: int | None = 8192,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Find what lies between leading and trailing silence: its start and length, as INT32 scalars.

    A window of `window_length` samples is silent if its mean square is more than `-cutoff_db`
    decibels below `reference_power`, where 0 stands for the loudest window's. The region runs from
    the start of the first other window to the end of the last. If there is none, both outputs are
    0. A signal of zeros is silent only with a `reference_power`, as it is its own loudest part.

    `reset_interval` is a hint with no effect: running sums are in float64, and need no reset.
    """

def normal_distribution(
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
    """Deprecated. Use `fn.random.normal`."""

def normalize(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | None = None,
    axis_names: str | None = None,
    batch: bool | None = False,
    mean: float | DataNode | None = None,
    stddev: float | DataNode | None = None,
    ddof: int | None = 0,
    epsilon: float | None = 0.0,
    scale: float | None = 1.0,
    shift: float | None = 0.0,
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Compute `scale * (data - mean) / sqrt(stddev**2 + epsilon) + shift`.

    Where the divisor is 0, the result is `shift`. Integer results are rounded and saturated.

    `mean` and `stddev` are each a number, or data with an extent of 1 on the reduced axes and the
    input's on the others, which then also tells the axes. What is not given is measured over those
    axes; the variance of N elements is divided by N - `ddof`, and is 0 if that is not positive.

    With `batch`, statistics are measured over all samples together, which must then agree on the
    other axes. `mean` and `stddev` can then only be numbers.

    The axes are given by index in `axes`, where negative ones count from the back, or by their
    letters in `axis_names`. The default is all of them, and an empty list is none.
    """

def numpy_reader(
    *,
    file_root: str | PathLike[str] | None = None,
    file_list: str | PathLike[str] | None = None,
    files: Any | None = None,
    file_filter: str | None = None,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | None = None,
    header_bytes: int | None = 0,
    byte_order: Literal["little", "big"] | None = "little",
    cache_header_information: bool | None = False,
    register_buffers: bool | None = True,
    use_o_direct: bool | None = False,
    roi_start: Sequence[int] | int | DataNode | None = None,
    rel_roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[int] | int | DataNode | None = None,
    rel_roi_end: Sequence[float] | float | DataNode | None = None,
    roi_shape: Sequence[int] | int | DataNode | None = None,
    rel_roi_shape: Sequence[float] | float | DataNode | None = None,
    roi_axes: Sequence[int] | int | None = (),
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] | None = "error",
    fill_value: float | None = 0.0,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.readers.numpy`."""

def one_hot(
    labels: DataNode | ArrayLike,
    /,
    *,
    num_classes: int | None = 0,
    axis: int | None = None,
    axis_name: str | None = None,
    on_value: float | None = 1.0,
    off_value: float | None = 0.0,
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add an axis of `num_classes`, with `on_value` at each label's index and else `off_value`.

    A label that is out of range gives `off_value` alone. Fractions are cut off, of labels and, for
    an integer `dtype`, of the two values.

    `axis` is the new axis's place in the result, by default the last. If it is not given and every
    sample holds a single value, as a reader's labels do, the result is a plain vector. `axis_name`
    is its letter in the layout; with none, the result has no layout.
    """

def ones(
    *,
    shape: Sequence[int] | int | DataNode | None = (),
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give ones in `shape`, by default that of a scalar."""

def ones_like(
    data_like: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give ones in the shape of `data_like`, and by default in its type. They have no layout."""

def optical_flow(
    videos: DataNode | ArrayLike,
    hints: DataNode | ArrayLike | None = None,
    /,
    *,
    preset: float | None = 0.0,
    output_grid: int | None = 4,
    hint_grid: int | None = 4,
    enable_temporal_hints: bool | None = False,
    enable_external_hints: bool | None = False,
    image_type: DALIImageType | None = ...,
    output_format: int | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Estimate the motion between the frames of uint8 FHWC videos. It needs OpenCV.

    The result is float32 FHWC, with a frame for each of the input's but the first, and a vector
    (x, y) for each square of `output_grid` pixels: 1, 2 or 4. It points from there to where the
    same thing was in the frame before, in the input's pixels. `preset` goes from 0, the best, over
    0.5 to 1, the fastest. `image_type` is RGB, BGR or GRAY.

    With `enable_temporal_hints` the search starts from the frame before's result. With
    `enable_external_hints` it starts from the second input, which is like the result but on a grid
    of `hint_grid` pixels: 1, 2, 4 or 8. That may also have an unused first frame.
    """

def pad(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | DataNode | None = None,
    axis_names: str | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    align: Sequence[int] | int | DataNode | None = None,
    fill_value: float | DataNode | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Add `fill_value` at the end of each axis, up to the largest extent in the batch.

    `axes` (indices) or `axis_names` (letters) limit that to some axes. `shape` has an extent for
    each of them to pad to instead, or -1 for the batch's largest; a longer sample is never cut.
    The extents are then rounded up to multiples of `align`. Both take one value for all axes too,
    so `shape=1` with `align` only rounds up.

    For an integer type, `fill_value` loses its fraction and wraps around: -1 is 255 in uint8.
    """

def paste(
    images: DataNode | ArrayLike,
    /,
    *,
    ratio: float | DataNode,
    fill_value: Sequence[int] | int,
    paste_x: float | DataNode | None = 0.5,
    paste_y: float | DataNode | None = 0.5,
    min_canvas_size: float | DataNode | None = 0.0,
    n_channels: int | None = 3,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Put images on a canvas whose sides are `ratio` times theirs, and at least `min_canvas_size`.

    `paste_x` and `paste_y` slide the image from the canvas's left or top (0) to its right or bottom
    (1). Sizes and places lose their fractions. `fill_value` is the canvas's colour: one value, or
    `n_channels` of them for images with that many channels.
    """

def peek_image_shape(
    encoded: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = ...,
    adjust_orientation: bool | None = True,
    type: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Read (height, width, channels) from each image's header, without decoding it.

    This is the shape that a decoder gives with `output_type=types.ANY_DATA` and the same
    `adjust_orientation`. `dtype` is any type of 32 or 64 bits.
    """

def per_frame(
    data: DataNode | ArrayLike,
    /,
    *,
    replace: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Mark the first axis as frames, so that an argument has a value for each frame of a video.

    Only the layout changes. With none, it becomes "F" and a "*" for each other axis. One that
    starts with another letter is an error, unless `replace` allows F to take its place.
    """

def permute_batch(
    data: DataNode | ArrayLike,
    /,
    *,
    indices: Sequence[int] | int | DataNode,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Reorder the batch: sample `i` of the result is sample `indices[i]`.

    `indices` is a list as long as the batch, or a node with one index for each sample, such as
    `fn.batch_permutation()`. Samples may be repeated or left out.
    """

def power_spectrum(
    signal: DataNode | ArrayLike,
    /,
    *,
    nfft: int | None = None,
    axis: int | None = -1,
    power: int | None = 2,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Take the magnitudes of the Fourier transform along `axis`, to the `power` 1 or 2.

    The axis is cut, or filled with zeros, to `nfft`, which by default is its extent. It gives
    `nfft // 2 + 1` FLOAT bins. The result has no layout.
    """

def preemphasis_filter(
    signal: DataNode | ArrayLike,
    /,
    *,
    preemph_coeff: float | DataNode | None = 0.97,
    border: Literal["zero", "clamp", "reflect"] | None = "clamp",
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Lift high frequencies: `y[t] = x[t] - preemph_coeff * x[t - 1]`.

    `border` says what comes before the start: "zero", x[0] ("clamp") or x[1] ("reflect"). A sample
    with several axes is taken as one flat signal. Values are not rescaled for `dtype`, and integers
    are rounded and saturated. The result has no layout.
    """

def python_function(
    *inputs: DataNode | ArrayLike,
    function: Any,
    num_outputs: int | None = 1,
    output_layouts: Any | None = None,
    batch_processing: bool | None = False,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Call a Python function on NumPy arrays.

    `function` returns one value, a tuple of `num_outputs`, or with `num_outputs=0` nothing. It
    gets copies, so it may write to them, and it may reuse the buffers that it returns.

    It runs once for each sample, or with `batch_processing` once for each batch, with a list for
    each input and each output. It runs even if nothing uses its results, in order, on one thread
    beside your loop, up to `prefetch_queue_depth` batches early. If it raises, that batch is lost.

    Outputs have no layout unless `output_layouts` gives one for all, or a list for the first ones.
    """

def random_bbox_crop(
    boxes: DataNode | ArrayLike,
    labels: DataNode | ArrayLike | None = None,
    /,
    *,
    scaling: Sequence[float] | float | None = None,
    aspect_ratio: Sequence[float] | float | None = None,
    thresholds: Sequence[float] | float | None = (0.0,),
    threshold_type: Literal["iou", "overlap"] | None = "iou",
    all_boxes_above_threshold: bool | None = True,
    allow_no_crop: bool | None = None,
    num_attempts: int | None = 1,
    total_num_attempts: int | None = -1,
    seed: int | None = -1,
    crop_shape: Sequence[int] | int | DataNode | None = None,
    input_shape: Sequence[int] | int | DataNode | None = None,
    shape_layout: str | None = None,
    bbox_layout: str | None = None,
    ltrb: bool | None = None,
    bbox_prune_threshold: float | None = None,
    output_bbox_indices: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Draw a window that suits a sample's boxes, and crop the boxes to it.

    Boxes are rows of shares of an image or a volume. `bbox_layout` names their columns: x, y and z
    for the near corner, with X, Y and Z for the far one (the default) or W, H and D for the size.
    The deprecated `ltrb=False` stands for "xyWH".

    The outputs are the window's anchor and shape, in the order x, y, z that `fn.slice` takes; the
    boxes that stay, clipped and as shares of the window; their rows of any `labels`; and with
    `output_bbox_indices`, their indices. A box stays if its centre is in the window, or with
    `bbox_prune_threshold`, if some of it is, and at least that share.

    `crop_shape` fixes the window's size, and needs `input_shape`. Both have the axes of
    `shape_layout`, by default "WH" or "WHD". The anchor and the shape are then in pixels, though
    still floats, so tell `fn.slice` that they are not normalized.

    Each side of a window is a share of the image's, drawn from the range `scaling`. Its width
    over its height must lie in the range `aspect_ratio`; for volumes, three ranges may stand for
    x/y, x/z and y/z. Both are (1, 1) by default. Ratios are between shares, so that 1 is the
    image's own, unless `input_shape` is given. A range of one ratio is met by keeping the length of
    the longest side; with `input_shape`, the window may then reach outside the image.

    The search goes in rounds. Each draws one of `thresholds`, or with `allow_no_crop` (the default)
    as one more choice, to leave the sample as it is. It then tries up to `num_attempts` windows for
    one that all boxes overlap by that much, or one box if `all_boxes_above_threshold` is False. The
    `threshold_type` "iou" measures intersection over union, and "overlap" the share of the box that
    is inside. If that window keeps no box, the next round begins. With no boxes, any will do.

    After `total_num_attempts` the best window so far is taken. Without it the search ends after
    100,000 attempts: with no crop if that is allowed, and otherwise with the best window.
    """

def random_crop_generator(
    shapes: DataNode | ArrayLike,
    /,
    *,
    random_area: Sequence[float] | float | None = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] | float | None = (0.75, 1.3333333333333333),
    num_attempts: int | None = 10,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Draw a window for an image, given its shape: (height, width) or (height, width, channels).

    The outputs are the window's (top, left) and its (height, width), as int32. They suit `fn.slice`
    and `fn.decoders.image_slice` with `axes=[0, 1]`.

    The window covers a share of the image drawn uniformly from `random_area`, has a ratio of
    width to height drawn log-uniformly from `random_aspect_ratio`, and lies anywhere in the image.
    Each range is (low, high), or one number. If `num_attempts` draws give no window that fits, it
    is the largest one that the two ranges allow.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """

def random_resized_crop(
    images: DataNode | ArrayLike,
    /,
    *,
    size: Sequence[int] | int,
    random_area: Sequence[float] | float | None = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] | float | None = (0.75, 1.3333333333333333),
    num_attempts: int | None = 10,
    seed: int | None = -1,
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
    """Resize a random window of each image to `size`: (height, width), or one number for both.

    All frames of a video share one window. The filter sees the pixels just outside the window, so
    the border differs slightly from that of a crop followed by a resize.

    The window covers a share of the image drawn uniformly from `random_area`, has a ratio of
    width to height drawn log-uniformly from `random_aspect_ratio`, and lies anywhere in the image.
    Each range is (low, high), or one number. If `num_attempts` draws give no window that fits, it
    is the largest one that the two ranges allow.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.

    `interp_type` is the filter. `min_filter` replaces it on axes that shrink, and `mag_filter`
    on the others. With `antialias`, a filter other than INTERP_NN widens as the image shrinks, so
    that every source pixel counts. Beyond the image's edge, its border repeats.

    The result has the input's type, or `dtype`. Integers are rounded and saturated, and values
    are never rescaled. Input with no layout is taken as HW, HWC, FHWC or FDHWC.

    `minibatch_size` and `temp_buffer_hint` tune DALI's GPU kernels. They are hints that change
    nothing here.
    """

def reinterpret(
    data: DataNode | ArrayLike,
    shape_input: DataNode | ArrayLike | None = None,
    /,
    *,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    rel_shape: Sequence[float] | float | DataNode | None = None,
    src_dims: Sequence[int] | int | DataNode | None = None,
    layout: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Read each sample's bytes as values of `dtype`, in the machine's byte order.

    If no new shape is given, the last axis grows or shrinks to suit the type.

    The new shape is `shape`, or a second input, or `rel_shape`: a factor for each of the input's
    extents, with the product rounded. One value may be negative, and that axis takes what is left;
    in `rel_shape` it may be an extra last one.

    `src_dims` lists the input axis from which each new extent comes, with -1 for a new axis of
    extent 1, and `rel_shape` then scales those. It moves no values (`fn.transpose` does), and a
    `shape` overrides it.

    `layout` names the new axes, and "" clears the names. By default, the input's layout stays if
    the number of axes does.
    """

def reshape(
    data: DataNode | ArrayLike,
    shape_input: DataNode | ArrayLike | None = None,
    /,
    *,
    shape: Sequence[int] | int | DataNode | None = None,
    rel_shape: Sequence[float] | float | DataNode | None = None,
    src_dims: Sequence[int] | int | DataNode | None = None,
    layout: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give each sample another shape or layout. Its values keep their row-major order.

    The new shape is `shape`, or a second input, or `rel_shape`: a factor for each of the input's
    extents, with the product rounded. One value may be negative, and that axis takes what is left;
    in `rel_shape` it may be an extra last one.

    `src_dims` lists the input axis from which each new extent comes, with -1 for a new axis of
    extent 1, and `rel_shape` then scales those. It moves no values (`fn.transpose` does), and a
    `shape` overrides it.

    `layout` names the new axes, and "" clears the names. By default, the input's layout stays if
    the number of axes does.
    """

def resize(
    images: DataNode | ArrayLike,
    /,
    *,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None,
    max_size: Sequence[float] | float | None = None,
    subpixel_scale: bool | None = True,
    roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[float] | float | DataNode | None = None,
    roi_relative: bool | None = False,
    size: Sequence[float] | float | DataNode | None = None,
    resize_x: float | DataNode | None = None,
    resize_y: float | DataNode | None = None,
    resize_z: float | DataNode | None = None,
    resize_shorter: float | DataNode | None = None,
    resize_longer: float | DataNode | None = None,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = None,
    mag_filter: DALIInterpType | DataNode | None = None,
    antialias: bool | None = True,
    dtype: DALIDataType | None = None,
    minibatch_size: int | None = 32,
    temp_buffer_hint: int | None = 0,
    save_attrs: bool | None = False,
    image_type: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Resize images, the frames of videos, or volumes.

    With `save_attrs`, a second output holds each input's (height, width), or (depth, height,
    width), as int32.

    Give the output's size, in pixels, in one of four ways:

    - `size`: (height, width), or (depth, height, width) for a volume, or one number for all;
    - any of `resize_x`, `resize_y` and, for a volume, `resize_z`;
    - `resize_shorter`, which is `size` with `mode="not_smaller"`;
    - `resize_longer`, which is `size` with `mode="not_larger"`.

    A size of 0 counts as left out, and a negative one mirrors its axis. `mode` is one of:

    - "default": an axis that is left out is scaled by the geometric mean of the others' scales;
    - "stretch": it keeps its size;
    - "not_larger": all axes get one scale, the largest that exceeds no given size;
    - "not_smaller": all axes get one scale, the smallest that reaches every given size.

    `max_size` caps all axes, or each one; 0 is no cap. The last two modes keep the aspect ratio
    under it. Sizes are then rounded, to at least 1, but an empty axis stays empty. With
    `subpixel_scale`, the source window grows or shrinks about its centre to make up for the
    rounding, so that the scale is exactly the one asked for.

    `roi_start` and `roi_end`, in the order of `size`, select the source window: in pixels, or in
    shares of the image with `roi_relative`. It may be fractional, is mirrored where the end comes
    before the start, and may reach up to 65,536 pixels outside, where the border repeats.

    `interp_type` is the filter. `min_filter` replaces it on axes that shrink, and `mag_filter`
    on the others. With `antialias`, a filter other than INTERP_NN widens as the image shrinks, so
    that every source pixel counts. Beyond the image's edge, its border repeats.

    The result has the input's type, or `dtype`. Integers are rounded and saturated, and values
    are never rescaled. Input with no layout is taken as HW, HWC, FHWC or FDHWC.

    `minibatch_size` and `temp_buffer_hint` tune DALI's GPU kernels. They are hints that change
    nothing here.
    """

def resize_crop_mirror(
    images: DataNode | ArrayLike,
    /,
    *,
    mirror: int | DataNode | None = 0,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None,
    max_size: Sequence[float] | float | None = None,
    subpixel_scale: bool | None = True,
    roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[float] | float | DataNode | None = None,
    roi_relative: bool | None = False,
    size: Sequence[float] | float | DataNode | None = None,
    resize_x: float | DataNode | None = None,
    resize_y: float | DataNode | None = None,
    resize_z: float | DataNode | None = None,
    resize_shorter: float | DataNode | None = None,
    resize_longer: float | DataNode | None = None,
    crop: Sequence[float] | float | DataNode | None = None,
    crop_d: float | DataNode | None = None,
    crop_h: float | DataNode | None = None,
    crop_w: float | DataNode | None = None,
    crop_pos_x: float | DataNode | None = 0.5,
    crop_pos_y: float | DataNode | None = 0.5,
    crop_pos_z: float | DataNode | None = 0.5,
    rounding: Literal["round", "truncate"] | None = "round",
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
    """Resize, crop the result and mirror it, computing only the pixels that are kept.

    `mirror` is a sum of 1 (left to right), 2 (top to bottom) and 4 (front to back). Where the
    window is larger than the resized image, the border repeats. A video keeps all its frames.

    Give the output's size, in pixels, in one of four ways:

    - `size`: (height, width), or (depth, height, width) for a volume, or one number for all;
    - any of `resize_x`, `resize_y` and, for a volume, `resize_z`;
    - `resize_shorter`, which is `size` with `mode="not_smaller"`;
    - `resize_longer`, which is `size` with `mode="not_larger"`.

    A size of 0 counts as left out, and a negative one mirrors its axis. `mode` is one of:

    - "default": an axis that is left out is scaled by the geometric mean of the others' scales;
    - "stretch": it keeps its size;
    - "not_larger": all axes get one scale, the largest that exceeds no given size;
    - "not_smaller": all axes get one scale, the smallest that reaches every given size.

    `max_size` caps all axes, or each one; 0 is no cap. The last two modes keep the aspect ratio
    under it. Sizes are then rounded, to at least 1, but an empty axis stays empty. With
    `subpixel_scale`, the source window grows or shrinks about its centre to make up for the
    rounding, so that the scale is exactly the one asked for.

    `roi_start` and `roi_end`, in the order of `size`, select the source window: in pixels, or in
    shares of the image with `roi_relative`. It may be fractional, is mirrored where the end comes
    before the start, and may reach up to 65,536 pixels outside, where the border repeats.

    The window's size in pixels is `crop`, as (height, width) or (depth, height, width), or else
    `crop_h`, `crop_w` and `crop_d`. Fractions are dropped. An axis whose size is left out, or is
    below 1, stays whole. For a video the depth counts frames, and for an image it is not used.

    `crop_pos_x`, `crop_pos_y` and `crop_pos_z` slide the window from the start of an axis (0) to
    its end (1): it begins at `crop_pos_x * (width - crop_w)`. `rounding` makes that a whole pixel,
    with halves away from zero ("round") or with the fraction dropped ("truncate").

    `interp_type` is the filter. `min_filter` replaces it on axes that shrink, and `mag_filter`
    on the others. With `antialias`, a filter other than INTERP_NN widens as the image shrinks, so
    that every source pixel counts. Beyond the image's edge, its border repeats.

    The result has the input's type, or `dtype`. Integers are rounded and saturated, and values
    are never rescaled. Input with no layout is taken as HW, HWC, FHWC or FDHWC.

    `minibatch_size` and `temp_buffer_hint` tune DALI's GPU kernels. They are hints that change
    nothing here.
    """

def roi_random_crop(
    input: DataNode | ArrayLike | None = None,
    /,
    *,
    crop_shape: Sequence[int] | int | DataNode,
    roi_start: Sequence[int] | int | DataNode,
    roi_end: Sequence[int] | int | DataNode | None = None,
    roi_shape: Sequence[int] | int | DataNode | None = None,
    in_shape: Sequence[int] | int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw the int64 start of a window of `crop_shape` that holds as much of a region as it can.

    The region begins at `roi_start`, and has `roi_shape` or stops before `roi_end`. Along each axis
    the window holds all of it, or lies inside it. Given `in_shape`, or an input whose shape to use,
    the window stays within that; the region and `crop_shape` must then fit it.
    """

def rotate(
    images: DataNode | ArrayLike,
    /,
    *,
    angle: float | DataNode,
    axis: Sequence[float] | float | DataNode | None = None,
    keep_size: bool | None = False,
    size: Sequence[float] | float | DataNode | None = None,
    interp_type: DALIInterpType | None = ...,
    fill_value: float | None = None,
    dtype: DALIDataType | None = None,
    output_dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Turn images, videos or volumes about their middle, by `angle` degrees.

    Images turn counter-clockwise. Volumes need an `axis`, (x, y, z) of any length but 0, and follow
    the right-hand rule. Both arguments may be given for each frame.

    The result is just large enough for all of the input, in all frames. It gains a pixel where that
    keeps an even side even or an odd one odd, which keeps its middle sharp. With `keep_size` it has
    the input's size, and `size` overrides both.

    `size` is the result's (height, width) or (depth, height, width), and at least 1. As in DALI,
    a constant size is rounded, and one for each sample loses its fraction.

    `interp_type` is INTERP_LINEAR or INTERP_NN; neither smooths an image that shrinks. Outside the
    input lies `fill_value`, or if that is not given, the input's border goes on. The result has the
    input's type, or `dtype`; integers are rounded and saturated. Input with no layout is taken as
    HW, HWC, FHWC or FDHWC.
    """

def saturation(
    images: DataNode | ArrayLike,
    /,
    *,
    saturation: float | DataNode | None = 1.0,
    image_type: DALIImageType | None = ...,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Multiply the chroma of RGB pixels: 0 gives grey. This is `color_twist` with that alone."""

def sequence_reader(
    *,
    file_root: str | PathLike[str],
    sequence_length: int,
    step: int | None = 1,
    stride: int | None = 1,
    image_type: DALIImageType | None = ...,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `fn.readers.sequence`."""

def sequence_rearrange(
    sequences: DataNode | ArrayLike,
    /,
    *,
    new_order: Sequence[int] | int | DataNode,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Pick frames, along the first axis: frame `i` of the result is frame `new_order[i]`.

    Frames may be repeated or left out, and the lists of two samples may differ in length.
    """

def shapes(
    data: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = ...,
    type: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Deprecated. Use `DataNode.shape`."""

def slice(
    data: DataNode | ArrayLike,
    anchor: DataNode | ArrayLike | None = None,
    shape_input: DataNode | ArrayLike | None = None,
    /,
    *,
    start: Sequence[int] | int | DataNode | None = None,
    rel_start: Sequence[float] | float | DataNode | None = None,
    end: Sequence[int] | int | DataNode | None = None,
    rel_end: Sequence[float] | float | DataNode | None = None,
    shape: Sequence[int] | int | DataNode | None = None,
    rel_shape: Sequence[float] | float | DataNode | None = None,
    axes: Sequence[int] | int | DataNode | None = None,
    axis_names: str | None = None,
    normalized_anchor: bool | None = True,
    normalized_shape: bool | None = True,
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] | None = "error",
    fill_values: Sequence[float] | float | None = (0.0,),
    dtype: DALIDataType | None = None,
    output_dtype: DALIDataType | None = None,
    image_type: object | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Cut the window between two corners out of data with any axes.

    The result has the input's type, or `dtype`: a float type, or UINT8, which drops fractions and
    saturates. For `axis_names`, input with no layout is taken as HW, HWC, DHWC or FDHWC.

    The window begins at `start` (pixels) or `rel_start` (a share of the axis), by default 0. It
    stops before `end` or `rel_end`, or after `shape` or `rel_shape`, by default at the far edge.
    Both ends are rounded to the nearest pixel.

    Two more inputs, the anchor and the shape, may take the place of those arguments. Integers are
    pixels. Floats are shares, unless `normalized_anchor` or `normalized_shape` is False.

    Coordinates run along `axis_names`, or along the indices in `axes`, where negative ones count
    from the back. The default is "WH": x comes before y.

    `out_of_bounds_policy` decides about a window that reaches outside its sample: "error"
    refuses the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with
    `fill_values`. That is one output value, or one for each channel; for an integer type it loses
    its fraction and saturates.
    """

def spectrogram(
    signal: DataNode | ArrayLike,
    /,
    *,
    nfft: int | None = None,
    window_length: int | None = 512,
    window_step: int | None = 256,
    window_fn: Sequence[float] | float | None = None,
    power: int | None = 2,
    center_windows: bool | None = True,
    reflect_padding: bool | None = True,
    layout: Literal["ft", "tf"] | None = "ft",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Take the spectrum of a window every `window_step` samples of a signal with one channel.

    Each window is multiplied by `window_fn`, by default Hann's sin(pi (i + 0.5) / length) ** 2, and
    filled with zeros to `nfft`, by default `window_length`. It gives `nfft // 2 + 1` FLOAT bins:
    magnitudes to the `power` 1 or 2. `layout` puts frequency or time first.

    With `center_windows`, window i is centred on sample `i * window_step`, and the signal is
    mirrored at its ends, or without `reflect_padding` is zero outside. Otherwise the window begins
    there, and only whole windows are taken; but a signal that falls short of the first by less than
    a step is filled with zeros. An empty signal has no windows.
    """

def sphere(
    images: DataNode | ArrayLike,
    /,
    *,
    mask: int | DataNode | None = 1,
    interp_type: DALIInterpType | None = ...,
    fill_value: float | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Swell the middle of images, as if they were seen through a ball.

    A pixel at distance r from the middle comes from distance r * r / R, where R is half the longer
    side.

    Samples whose `mask` is 0 stay as they are. `interp_type` is INTERP_NN or INTERP_LINEAR.
    Outside the image lies `fill_value`, which for an integer type loses its fraction and saturates.
    """

def squeeze(
    data: DataNode | ArrayLike,
    /,
    *,
    axes: Sequence[int] | int | DataNode | None = None,
    axis_names: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Remove the axes at the indices `axes`, or with the letters `axis_names`.

    They must have extent 1, unless the sample is empty and stays so.
    """

def ssd_random_crop(
    images: DataNode | ArrayLike,
    boxes: DataNode | ArrayLike,
    labels: DataNode | ArrayLike,
    /,
    *,
    num_attempts: int | None = 1,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Deprecated. Use `fn.random_bbox_crop`."""

def stack(
    first: DataNode | ArrayLike,
    /,
    *others: DataNode | ArrayLike,
    axis: int | None = 0,
    axis_name: str | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Join the inputs' samples, which are equal in type and shape, along a new axis.

    `axis` is its place in the result; a negative one counts from the back. `axis_name` is its
    letter, to go into the first input's layout. Without it, the result has no layout.
    """

def step(
    *,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """The number of batches before this one, over all epochs (an int64 scalar).

    Prefetching never makes it late, and a checkpoint carries it on.
    """

def tfrecord_reader(
    *,
    path: Sequence[str | PathLike[str]] | str | PathLike[str],
    features: Any,
    index_path: Sequence[str | PathLike[str]] | str | PathLike[str] | None = None,
    use_o_direct: bool | None = False,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> dict[str, DataNode]:
    """Deprecated. Use `fn.readers.tfrecord`."""

def to_decibels(
    magnitudes: DataNode | ArrayLike,
    /,
    *,
    multiplier: float | None = 10.0,
    reference: float | None = 0.0,
    cutoff_db: float | None = -200.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Compute `multiplier * log10(x / reference)`, but no less than `cutoff_db`.

    Use a `multiplier` of 10 for powers, and 20 for amplitudes. A `reference` of 0 stands for each
    sample's largest value, or for 1 if none is positive. Zero, negative values and NaN give
    `cutoff_db`. The result is FLOAT, with no layout.
    """

def transpose(
    data: DataNode | ArrayLike,
    /,
    *,
    perm: Sequence[int] | int | None = None,
    transpose_layout: bool | None = True,
    output_layout: str | None = "",
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Reorder the axes: axis `i` of the result is axis `perm[i]`. By default they are reversed.

    The layout's letters move with their axes, or stay in place if `transpose_layout` is False.
    `output_layout` sets them instead.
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
    """Deprecated. Use `fn.random.uniform`."""

def video_reader(
    *,
    sequence_length: int,
    filenames: Sequence[str | PathLike[str]] | str | PathLike[str] | None = (),
    labels: Sequence[int] | int | None = None,
    file_root: str | PathLike[str] | None = "",
    file_list: str | PathLike[str] | None = "",
    step: int | None = -1,
    stride: int | None = 1,
    image_type: DALIImageType | None = ...,
    enable_frame_num: bool | None = False,
    enable_timestamps: bool | None = False,
    adjust_orientation: bool | None = False,
    pad_sequences: bool | None = False,
    file_list_frame_num: bool | None = False,
    file_list_include_preceding_frame: bool | None = False,
    normalized: bool | None = False,
    channels: int | None = 3,
    additional_decode_surfaces: int | None = 2,
    skip_vfr_check: bool | None = False,
    dtype: DALIDataType | None = ...,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["gpu", "cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.video`."""

def video_reader_resize(
    *,
    sequence_length: int,
    filenames: Sequence[str | PathLike[str]] | str | PathLike[str] | None = (),
    labels: Sequence[int] | int | None = None,
    file_root: str | PathLike[str] | None = "",
    file_list: str | PathLike[str] | None = "",
    step: int | None = -1,
    stride: int | None = 1,
    image_type: DALIImageType | None = ...,
    enable_frame_num: bool | None = False,
    enable_timestamps: bool | None = False,
    adjust_orientation: bool | None = False,
    pad_sequences: bool | None = False,
    file_list_frame_num: bool | None = False,
    file_list_include_preceding_frame: bool | None = False,
    normalized: bool | None = False,
    channels: int | None = 3,
    additional_decode_surfaces: int | None = 2,
    skip_vfr_check: bool | None = False,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = None,
    max_size: Sequence[float] | float | None = None,
    subpixel_scale: bool | None = True,
    roi_start: Sequence[float] | float | DataNode | None = None,
    roi_end: Sequence[float] | float | DataNode | None = None,
    roi_relative: bool | None = False,
    size: Sequence[float] | float | DataNode | None = None,
    resize_x: float | DataNode | None = None,
    resize_y: float | DataNode | None = None,
    resize_z: float | DataNode | None = None,
    resize_shorter: float | DataNode | None = None,
    resize_longer: float | DataNode | None = None,
    interp_type: DALIInterpType | DataNode | None = ...,
    min_filter: DALIInterpType | DataNode | None = None,
    mag_filter: DALIInterpType | DataNode | None = None,
    antialias: bool | None = True,
    dtype: DALIDataType | None = ...,
    minibatch_size: int | None = 32,
    temp_buffer_hint: int | None = 0,
    shard_id: int | None = 0,
    num_shards: int | None = 1,
    stick_to_shard: bool | None = False,
    pad_last_batch: bool | None = False,
    random_shuffle: bool | None = False,
    shuffle_after_epoch: bool | None = False,
    shuffle_after_epoch_seed: int | None = -1,
    sample_weights: Any | None = None,
    sampler: Any | None = None,
    bucket_by_length: Any | None = None,
    bucket_window: int | None = None,
    seed: int | None = -1,
    lazy_init: bool | None = False,
    initial_fill: int | None = 1024,
    prefetch_queue_depth: int | None = 1,
    read_ahead: bool | None = False,
    dont_use_mmap: bool | None = False,
    skip_cached_images: bool | None = False,
    tensor_init_bytes: int | None = 1048576,
    name: str | None = None,
    device: Literal["gpu", "cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Deprecated. Use `fn.readers.video_resize`."""

def warp_affine(
    images: DataNode | ArrayLike,
    mtx: DataNode | ArrayLike | None = None,
    /,
    *,
    matrix: Sequence[float] | float | DataNode | None = (),
    inverse_map: bool | None = True,
    size: Sequence[float] | float | DataNode | None = None,
    interp_type: DALIInterpType | None = ...,
    fill_value: float | None = None,
    dtype: DALIDataType | None = None,
    output_dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Apply an affine transform to images, videos or volumes.

    `matrix`, or else the second input, is 2x3 for images and 3x4 for volumes, or those numbers row
    by row; a video may have one for each frame. It takes a point (x, y) or (x, y, z) of the result
    to where it comes from in the input. With `inverse_map=False` it goes the other way, from the
    input to the result. The first pixel spans 0 to 1, so its centre is at 0.5.

    By default the result has the input's size.

    `size` is the result's (height, width) or (depth, height, width), and at least 1. As in DALI,
    a constant size is rounded, and one for each sample loses its fraction.

    `interp_type` is INTERP_LINEAR or INTERP_NN; neither smooths an image that shrinks. Outside the
    input lies `fill_value`, or if that is not given, the input's border goes on. The result has the
    input's type, or `dtype`; integers are rounded and saturated. Input with no layout is taken as
    HW, HWC, FHWC or FDHWC.
    """

def water(
    images: DataNode | ArrayLike,
    /,
    *,
    ampl_x: float | None = 10.0,
    ampl_y: float | None = 10.0,
    freq_x: float | None = 0.04908738521234052,
    freq_y: float | None = 0.04908738521234052,
    phase_x: float | None = 0.0,
    phase_y: float | None = 0.0,
    mask: int | DataNode | None = 1,
    interp_type: DALIInterpType | None = ...,
    fill_value: float | None = 0.0,
    name: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Ripple images, as if they lay under water.

    Pixel (x, y) comes from `x + ampl_x * sin(freq_x * y + phase_x)` across and
    `y + ampl_y * cos(freq_y * x + phase_y)` down, where the first pixel spans 0 to 1. Amplitudes
    are in pixels, phases in radians, and frequencies in radians a pixel.

    Samples whose `mask` is 0 stay as they are. `interp_type` is INTERP_NN or INTERP_LINEAR.
    Outside the image lies `fill_value`, which for an integer type loses its fraction and saturates.
    """

def zeros(
    *,
    shape: Sequence[int] | int | DataNode | None = (),
    dtype: DALIDataType | None = ...,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give zeros in `shape`, by default that of a scalar."""

def zeros_like(
    data_like: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Give zeros in the shape of `data_like`, and by default in its type. They have no layout."""
