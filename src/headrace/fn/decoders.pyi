# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.types import DALIDataType, DALIImageType

def audio(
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
    """Decode sound files, telling their format from their bytes. Gives the sound and its rate.

    The sound is (samples, channels), or with `downmix` the channels' average, of one axis. `dtype`
    is FLOAT (full scale is 1), INT16 or INT32. The rate is a FLOAT scalar, in Hz.

    A `sample_rate` above 0 resamples to it as `audio_resample` does, with `quality` from 0 to 100.

    Plain WAV and usual FLAC need no library. Vorbis, Opus, AIFF and others need soundfile, and MP3,
    M4A and the first sound track of a video need PyAV. A file that was cut short is an error, but
    one whose length was left open, as when it is written to a pipe, is read to its end.
    """

def image(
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
    """Decode image files, telling their format from their bytes.

    If only a part of the image is used, by a later crop for example, only that part is decoded.

    The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    `palette_indices` is for masks. It gives one channel, whatever the `output_type`: the indices of
    a PNG, TIFF, BMP or GIF with a palette, or the values of a grey image. They are not stretched,
    and one that does not fit in `dtype` (which may have 64 bits here) is an error, as is an image
    of colours with no palette.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.

    These tune DALI's decoders, and are accepted as hints that change nothing here: `affine`,
    `device_memory_padding`, `device_memory_padding_jpeg2k`, `host_memory_padding`,
    `host_memory_padding_jpeg2k`, `hw_decoder_load`, `hybrid_huffman_threshold`, `memory_stats`,
    `preallocate_height_hint` and `preallocate_width_hint`. So are `jpeg_fancy_upsampling` and
    `use_fast_idct`: a JPEG always gives libjpeg-turbo's accurate pixels, as in Pillow.

    `cache_batch_copy`, `cache_debug`, `cache_size`, `cache_threshold` and `cache_type` set up
    DALI's cache of decoded images on the GPU. They too are hints that change nothing here.
    """

def image_crop(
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
    """Decode a window of a given size from each image. An image that is too small is an error.

    The window's size in pixels is `crop`, as (height, width) or (depth, height, width), or else
    `crop_h`, `crop_w` and `crop_d`. Fractions are dropped. An axis whose size is left out, or is
    below 1, stays whole. For a video the depth counts frames, and for an image it is not used.

    `crop_pos_x`, `crop_pos_y` and `crop_pos_z` slide the window from the start of an axis (0) to
    its end (1): it begins at `crop_pos_x * (width - crop_w)`. `rounding` makes that a whole pixel,
    with halves away from zero ("round") or with the fraction dropped ("truncate").

    The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    `palette_indices` is for masks. It gives one channel, whatever the `output_type`: the indices of
    a PNG, TIFF, BMP or GIF with a palette, or the values of a grey image. They are not stretched,
    and one that does not fit in `dtype` (which may have 64 bits here) is an error, as is an image
    of colours with no palette.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.

    These tune DALI's decoders, and are accepted as hints that change nothing here: `affine`,
    `device_memory_padding`, `device_memory_padding_jpeg2k`, `host_memory_padding`,
    `host_memory_padding_jpeg2k`, `hw_decoder_load`, `hybrid_huffman_threshold`, `memory_stats`,
    `preallocate_height_hint` and `preallocate_width_hint`. So are `jpeg_fancy_upsampling` and
    `use_fast_idct`: a JPEG always gives libjpeg-turbo's accurate pixels, as in Pillow.
    """

def image_random_crop(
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
    """Decode a window of random size and place from each image.

    The window covers a share of the image drawn uniformly from `random_area`, has a ratio of
    width to height drawn log-uniformly from `random_aspect_ratio`, and lies anywhere in the image.
    Each range is (low, high), or one number. If `num_attempts` draws give no window that fits, it
    is the largest one that the two ranges allow.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.

    The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    `palette_indices` is for masks. It gives one channel, whatever the `output_type`: the indices of
    a PNG, TIFF, BMP or GIF with a palette, or the values of a grey image. They are not stretched,
    and one that does not fit in `dtype` (which may have 64 bits here) is an error, as is an image
    of colours with no palette.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.

    These tune DALI's decoders, and are accepted as hints that change nothing here: `affine`,
    `device_memory_padding`, `device_memory_padding_jpeg2k`, `host_memory_padding`,
    `host_memory_padding_jpeg2k`, `hw_decoder_load`, `hybrid_huffman_threshold`, `memory_stats`,
    `preallocate_height_hint` and `preallocate_width_hint`. So are `jpeg_fancy_upsampling` and
    `use_fast_idct`: a JPEG always gives libjpeg-turbo's accurate pixels, as in Pillow.
    """

def image_slice(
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
    """Decode the window between two corners of each image. It must lie inside the image.

    The axes are those of "HW": channels cannot be sliced.

    The window begins at `start` (pixels) or `rel_start` (a share of the axis), by default 0. It
    stops before `end` or `rel_end`, or after `shape` or `rel_shape`, by default at the far edge.
    Both ends are rounded to the nearest pixel.

    Two more inputs, the anchor and the shape, may take the place of those arguments. Integers are
    pixels. Floats are shares, unless `normalized_anchor` or `normalized_shape` is False.

    Coordinates run along `axis_names`, or along the indices in `axes`, where negative ones count
    from the back. The default is "WH": x comes before y.

    The result is in layout HWC. `output_type` is its colour space: RGB, BGR, GRAY, YCbCr
    (BT.601, video range), or ANY_DATA for the file's own channels, alpha included.

    `dtype` is a float type, or an integer type of up to 32 bits. Values are stretched from the
    file's range to the type's, so white is 255 in uint8, 65535 in uint16 and 1.0 in float. Files
    with more than 8 bits keep that precision, and a TIFF of floats keeps its values as floats.

    `palette_indices` is for masks. It gives one channel, whatever the `output_type`: the indices of
    a PNG, TIFF, BMP or GIF with a palette, or the values of a grey image. They are not stretched,
    and one that does not fit in `dtype` (which may have 64 bits here) is an error, as is an image
    of colours with no palette.

    With `adjust_orientation`, the image is first turned upright as its EXIF tag says, so sizes and
    windows are those of the upright image.

    These tune DALI's decoders, and are accepted as hints that change nothing here: `affine`,
    `device_memory_padding`, `device_memory_padding_jpeg2k`, `host_memory_padding`,
    `host_memory_padding_jpeg2k`, `hw_decoder_load`, `hybrid_huffman_threshold`, `memory_stats`,
    `preallocate_height_hint` and `preallocate_width_hint`. So are `jpeg_fancy_upsampling` and
    `use_fast_idct`: a JPEG always gives libjpeg-turbo's accurate pixels, as in Pillow.
    """

def numpy(
    encoded: DataNode | ArrayLike,
    /,
    *,
    dtype: DALIDataType | None = None,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Read the array in the bytes of each .npy file, converting it to `dtype` as `fn.cast` does.

    Files hold integers, floats or booleans, in either byte order and in C or Fortran order; one
    with Python objects is refused, and never unpickled. All of a batch have the same number of
    axes and, unless `dtype` is given, the same type.
    """
