# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from headrace.data_node import DataNode
from headrace.types import DALIDataType, DALIImageType

def fits(
    *,
    file_root: str | PathLike[str] | None = None,
    file_list: str | PathLike[str] | None = None,
    files: Any | None = None,
    file_filter: str | None = "*.fits",
    hdu_indices: Sequence[int] | int | None = (2,),
    dtypes: Sequence[DALIDataType] | DALIDataType | None = None,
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
) -> DataNode | Any:
    """Read images from FITS files, with an output for each of `hdu_indices`.

    These count from 1, which is the primary HDU. Files are found as by `fn.readers.numpy`, and may
    be gzipped; the default `file_filter` takes *.fits.gz and *.fits.fz too. Tile-compressed images
    need astropy. A `DATASUM` is verified.

    Values are physical, after `BSCALE` and `BZERO`, with the axes in NumPy's order. They have the
    image's own type, or a float type if they are scaled. `dtypes`, with one for each output,
    converts them as `fn.cast` does.

    A reader never ends; iterators count its epochs.

    Of `n` samples, shard `shard_id` holds those from `shard_id * n // num_shards` up to the next
    shard's first. The reader moves on to the next shard each epoch, unless `stick_to_shard`.
    `pad_last_batch` repeats the shard's last sample until all shards have as many full batches.

    `random_shuffle` gives a fresh permutation of the whole shard each epoch, which follows `seed`.
    Which samples a shard holds never depends on a seed, so ranks may use different ones.
    `shuffle_after_epoch` deals all samples to the shards anew each epoch, in an order that is the
    same for every seed, and implies `stick_to_shard`. `shuffle_after_epoch_seed` chooses another
    such order; give all ranks the same one.

    `sample_weights` has a number for each sample, or is "balanced" to make all labels equally
    frequent. An epoch keeps its length, and holds each sample as often as its share of the weight
    says, rounded up or down at random. It implies `shuffle_after_epoch`.

    `sampler` lists the indices of the samples that make an epoch, which is then sharded, shuffled
    and padded as the whole data set would be. It may be a function of the epoch's number, if that
    gives as many indices each time, and the same ones on every rank and in every run.

    `bucket_by_length` puts samples of like length in a batch, by sorting each `bucket_window`
    samples of the shard's order (by default, 32 batches). It is True for the reader's own lengths,
    such as the files' sizes, or has a length for each sample.

    `lazy_init` puts off looking for the data until it is first needed. `initial_fill`,
    `prefetch_queue_depth`, `read_ahead`, `dont_use_mmap`, `skip_cached_images` and
    `tensor_init_bytes` are hints that change nothing here.
    """

def video(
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
    file_list_format: Literal["timestamps", "frames"] | None = "timestamps",
    file_list_rounding: Literal["start_down_end_up", "start_up_end_down", "all_up", "all_down"]
    | None = "start_down_end_up",
    file_list_include_end: bool | None = True,
    pad_mode: Literal[
        "none", "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect"
    ]
    | None = "none",
    fill_value: Sequence[int] | int | None = (0,),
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
) -> DataNode | Any:
    """Read clips from video files, as uint8.

    A clip is whole if `sequence_length * stride` frames remain. With a `pad_mode` other than
    "none", one more follows the whole ones, padded as in `fn.experimental.decoders.video`.

    The limits in `file_list` are seconds or frame numbers, as `file_list_format` says, and
    `file_list_rounding` takes those that fall between two frames up or down.
    `file_list_include_end` changes nothing, as in DALI.

    The videos are the `filenames`, or those in the class folders of `file_root`, or those in
    `file_list`: a text file with `file label [start [end]]` on each line. A range leaves out its
    end. Negative limits count from the video's end, and so does an end of 0.

    A sample is a clip of `sequence_length` frames, `stride` apart, in layout FHWC. Clips start
    `step` frames apart, by default `sequence_length * stride`. Frame N is the Nth that a player
    shows, from 0. `image_type` is RGB, or YCbCr for the file's own values. With
    `adjust_orientation`, frames are turned as the file's rotation tag says.

    Further outputs follow in this order. The label (int32, of shape 1) comes unless `filenames`
    has no `labels`; an empty list numbers the files. `enable_frame_num` adds the number of the
    clip's first frame (int32, of shape 1). `enable_timestamps` adds each frame's time in seconds
    from the video's first (float64), or -1 for a filled frame.

    Each file is indexed once, and the index is cached. A file that cannot be read is one bad
    sample, and a warning names such files, as well as those that are too short for a clip.

    A reader never ends; iterators count its epochs.

    Of `n` samples, shard `shard_id` holds those from `shard_id * n // num_shards` up to the next
    shard's first. The reader moves on to the next shard each epoch, unless `stick_to_shard`.
    `pad_last_batch` repeats the shard's last sample until all shards have as many full batches.

    `random_shuffle` gives a fresh permutation of the whole shard each epoch, which follows `seed`.
    Which samples a shard holds never depends on a seed, so ranks may use different ones.
    `shuffle_after_epoch` deals all samples to the shards anew each epoch, in an order that is the
    same for every seed, and implies `stick_to_shard`. `shuffle_after_epoch_seed` chooses another
    such order; give all ranks the same one.

    `sample_weights` has a number for each sample, or is "balanced" to make all labels equally
    frequent. An epoch keeps its length, and holds each sample as often as its share of the weight
    says, rounded up or down at random. It implies `shuffle_after_epoch`.

    `sampler` lists the indices of the samples that make an epoch, which is then sharded, shuffled
    and padded as the whole data set would be. It may be a function of the epoch's number, if that
    gives as many indices each time, and the same ones on every rank and in every run.

    `bucket_by_length` puts samples of like length in a batch, by sorting each `bucket_window`
    samples of the shard's order (by default, 32 batches). It is True for the reader's own lengths,
    such as the files' sizes, or has a length for each sample.

    `lazy_init` puts off looking for the data until it is first needed. `initial_fill`,
    `prefetch_queue_depth`, `read_ahead`, `dont_use_mmap`, `skip_cached_images` and
    `tensor_init_bytes` are hints that change nothing here.
    """
