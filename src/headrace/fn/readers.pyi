# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from headrace.data_node import DataNode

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
