# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from headrace.data_node import DataNode
from headrace.types import DALIDataType, DALIImageType, DALIInterpType

def caffe(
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
    """Read Caffe's LMDB databases, and give images and labels (int32, of shape 1).

    An encoded image comes as its bytes. A raw one is stored plane by plane, so it has the layout
    "CHW", and is uint8 or float32. All records must be of one of these three kinds.
    `image_available=False` or `label_available=False` leaves that output out.

    `path` names the databases' folders or their data files. They may be read-only, are not locked,
    and must not be written to meanwhile.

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

def caffe2(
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
    """Read Caffe2's LMDB databases, and give each record's tensors in their order.

    First comes the image, if `image_available`: its encoded bytes, or raw uint8 pixels ("HWC", or
    "CHW" where the first extent is at most 4 and the last is not). Then the label, by `label_type`:

    - 0: one value.
    - 1: a list of classes, which gives `num_labels` zeros with ones at those places.
    - 2: a vector.
    - 3: like 1, with the float32 weights in the next tensor instead of ones.
    - 4: none, and no output.

    Then come `additional_inputs` vectors, and with `bbox` a box of four int32 values. Labels and
    vectors keep their type: float32, int32 or int64.

    `path` names the databases' folders or their data files. They may be read-only, are not locked,
    and must not be written to meanwhile.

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

def coco(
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
    """Read images in COCO's format: their bytes, boxes (float32, M x 4) and labels (int32, M).

    The images of `annotations_file` lie under `file_root`, or else under its own folder. They come
    in the order of their ids, or as `images` names them. Objects narrower or lower than
    `size_threshold` pixels are left out, crowds too unless `include_iscrowd`, and with `skip_empty`
    the images that then have none. A malformed annotation fails its image alone.

    A box is (x, y, width, height), or with `ltrb` (left, top, right, bottom). `ratio` divides all
    coordinates by the image's size, and takes a box up to a pixel outside to end at the edge.
    `clip_boxes` cuts every box there. Labels count from 1 along the file's list of categories, or
    with `avoid_class_remapping` are its ids.

    Each of these adds outputs, in this order:

    - `polygon_masks`: polygons (int32, P x 3) and vertices (float32, V x 2). A polygon is its
      object, its first vertex and the one after its last. The deprecated `masks` counts
      coordinates in place of vertices.
    - `pixelwise_masks`, in place of those: labels drawn from polygons and run lengths (int32,
      H x W x 1). The background is 0, and where objects overlap the larger label wins.
    - `image_ids`: the image's id (int32, or int64 if any needs it, of shape 1).
    - `keypoints`: x, y and visibility (float32, M x K x 3), with zeros for those not given.
    - `crowd_flags`: 1 for a crowd, else 0 (int32, M).
    - `category_ids`: the file's own id for each label (M).

    A file is parsed once and then cached. `save_preprocessed_annotations` also writes the result
    to `save_preprocessed_annotations_dir`. Such a folder, or one of DALI's, can be given as
    `preprocessed_annotations`, in place of the file and the arguments that choose and convert.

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

def file(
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
    """Read files, and give their bytes and their labels (int32, of shape 1).

    With `file_root` alone, each folder in it is a class, numbered in the order of their names.
    Files must match one of the patterns in `file_filters` (by default, image and audio endings)
    and folders one in `dir_filters`, in any letter case unless `case_sensitive_filter`. Hidden
    files and folders are left out, and so are deeper folders unless `recursive`. In a folder with
    no class folders, every file has label 0.

    `file_list` names a text file with a path and a label on each line, relative to `file_root` or
    else to the list's own folder. `files` gives the paths directly, with `labels` or else their
    indices. Labels that are not single int32 values keep their length and type.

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

def lmdb(
    *,
    path: Sequence[str | PathLike[str]] | str | PathLike[str],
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
    """Read LMDB databases in the order of their keys, and give each value and its key, as bytes.

    `path` names their folders or their data files. They may be read-only, are not locked, and must
    not be written to meanwhile.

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

def mxnet(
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
    """Read RecordIO files, and give each record's bytes and its labels (a float32 vector).

    `index_path` may name one index for each file, or one whose offsets run through all of them.
    Records come in the files' order, whatever their keys. Without an index, or with a warning in
    place of a stale one, an index is built and kept in the cache. Files may be gzipped.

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

def nemo_asr(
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
    """Read and decode the utterances that NeMo manifests list.

    A manifest has a JSON object on each line, with "audio_filepath" and perhaps "text", "offset"
    and "duration". The last two are in seconds, and are rounded down to whole samples; a duration
    that runs past the file's end stops there. Relative paths start from the current folder if the
    files are there, and otherwise from the manifest's.

    The outputs are the sound, as `decoders.audio` gives it with `dtype`, `downmix`, `sample_rate`
    and `quality`; with `read_sample_rate`, its rate; with `read_text`, the text's UTF-8 bytes;
    and with `read_idxs`, its index among its manifest's kept entries (int64, of shape 1).

    A `min_duration` or `max_duration` above 0 keeps the entries whose "duration" is within it. One
    with none counts as shorter than any. `bucket_by_length=True` goes by "duration" too.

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

def numpy(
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
    """Read an array from each .npy file, or from each raw file.

    The files are those in `file_root`, and in the folders in it, that match `file_filter` ("*.npy",
    or "*" for raw arrays). Or they are named by `files`, or by the lines of `file_list`, relative
    to `file_root` or else to the list's own folder.

    A .npy file holds integers, floats or booleans, in either byte order and in C or Fortran order;
    one with Python objects is refused, and never unpickled. All have the same number of axes, and
    the same type unless they are converted to `dtype`, as by `fn.cast`.

    With `shape`, the files are raw: `header_bytes` to pass over, and then values of `dtype` in
    `byte_order`, with the last axis varying fastest. An extent of -1 follows from the file's size.

    `cache_header_information`, `register_buffers` and `use_o_direct` are hints that change nothing.

    A region of interest begins at `roi_start` (elements) or `rel_roi_start` (a share of the
    axis), by default 0. It stops before `roi_end` or `rel_roi_end`, or after `roi_shape` or
    `rel_roi_shape`, by default at the far edge. Both ends are rounded to the nearest element.
    Values run along `roi_axes`, by default all. Of large files, little more than it is read.

    `out_of_bounds_policy` decides about a region that reaches outside its array: "error" refuses
    the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with `fill_value`.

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

def parquet(
    *,
    paths: Sequence[str | PathLike[str]] | str | PathLike[str],
    columns: Sequence[str] | str,
    file_root: str | PathLike[str] | None = None,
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
    """Read the rows of Parquet files, with an output for each of `columns`. Needs pyarrow.

    Each of `paths` is a file, a folder with such files at any depth, or a pattern such as
    "data/train-*.parquet". A column's name may go on to a struct's field, as in "objects.bbox".

    A number keeps its type, and has shape 1. Lists of numbers have an axis for each level. Binary
    values and strings (in UTF-8) are vectors of uint8. So is a struct of `bytes` and `path`, which
    is how Hugging Face stores images and audio: where `bytes` is null, the file at `path` is read,
    under `file_root` or else beside the Parquet file. A null fails its sample alone. Class names
    are those that Hugging Face's metadata has for the first of `columns` with any.

    The first use goes through all files, so that rows can then be read in any order. Compressed
    columns other than single numbers are unpacked into the cache folder, which needs room for them.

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

def sequence(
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
    """Deprecated. Use `fn.readers.video`."""

def tfrecord(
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
    """Read the Examples in TFRecord files, and give a dict with an output for each of `features`.

    `features` maps names to `tfrecord.FixedLenFeature` or `tfrecord.VarLenFeature`. A record is a
    bad sample if either of its checksums is wrong, or if a feature has another type or too many
    values. Files may be gzipped.

    `index_path` may name an index for each file, with a record's offset and size on each line.
    Without one, or with a warning in place of a stale one, an index is built and kept in the cache.
    `use_o_direct` is a hint that changes nothing here.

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
    """Read clips from video files. They are decoded on the CPU, whatever the device.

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

    A clip is whole if its last frame exists. With `pad_sequences`, clips start until the video
    ends, and their missing frames are zeros.

    The limits in `file_list` are seconds, or frame numbers with `file_list_frame_num`. They are
    rounded inwards, or seconds outwards with `file_list_include_preceding_frame`.

    `dtype` is UINT8 or FLOAT. Floats go from 0 to 255, or from 0 to 1 if `normalized`. `channels`
    must be 3. `additional_decode_surfaces` and `skip_vfr_check` are hints that change nothing
    here: a variable frame rate is read like any other.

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

def video_resize(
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
    """Read clips as `fn.readers.video` does, and resize their frames as `fn.resize` does.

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

    A clip is whole if its last frame exists. With `pad_sequences`, clips start until the video
    ends, and their missing frames are zeros.

    The limits in `file_list` are seconds, or frame numbers with `file_list_frame_num`. They are
    rounded inwards, or seconds outwards with `file_list_include_preceding_frame`.

    `dtype` is UINT8 or FLOAT. Floats go from 0 to 255, or from 0 to 1 if `normalized`. `channels`
    must be 3. `additional_decode_surfaces` and `skip_vfr_check` are hints that change nothing
    here: a variable frame rate is read like any other.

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

def webdataset(
    *,
    paths: Sequence[str | PathLike[str]] | str | PathLike[str],
    ext: Sequence[str] | str,
    index_paths: Sequence[str | PathLike[str]] | str | PathLike[str] | None = None,
    dtypes: Sequence[DALIDataType] | DALIDataType | None = None,
    missing_component_behavior: str | None = "",
    case_sensitive_extensions: bool | None = True,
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
    """Read tar archives, in which neighbouring files with the same stem make up a sample.

    A file's extension is all that follows the first dot of its name. Each entry of `ext` makes an
    output, and may list alternatives, as in "jpg;png"; the sample's first file that matches is
    taken, as a vector of that output's entry in `dtypes` (uint8 by default). Where there is only
    "x.txt.gz" for "txt", it is unpacked. Hidden files, links and names with no dot are left out.

    For a sample that lacks a file, `missing_component_behavior` is "empty" (the default) for an
    empty vector, "skip" to leave the sample out of the data set, or "error".

    `index_paths` may name an index of version 1.1 or 1.2 for each archive. Without one, or with a
    warning in place of a stale one, an index is built and kept in the cache. Archives may be
    gzipped.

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
