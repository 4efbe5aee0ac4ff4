"""Shards, shuffling and padding: what all readers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from headrace import _native
from headrace._errors import ArgumentError
from headrace._tape.batch import Array


@dataclass(frozen=True)
class ReaderOptions:
    """A reader never ends; iterators count its epochs.

    Of `n` samples, shard `shard_id` holds those from `shard_id * n // num_shards` up to the next
    shard's first. The reader moves on to the next shard each epoch, unless `stick_to_shard`.
    `pad_last_batch` repeats the shard's last sample until all shards have as many full batches.

    `random_shuffle` gives a fresh permutation of the whole shard each epoch, which follows `seed`.
    Which samples a shard holds never depends on a seed, so ranks may use different ones.
    `shuffle_after_epoch` deals all samples to the shards anew each epoch, in an order that is the
    same for every seed, and implies `stick_to_shard`.

    `lazy_init` puts off looking for the data until it is first needed. `initial_fill`,
    `prefetch_queue_depth`, `read_ahead`, `dont_use_mmap`, `skip_cached_images` and
    `tensor_init_bytes` are hints that change nothing here.
    """

    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    shuffle_after_epoch: bool = False
    seed: int = -1
    lazy_init: bool = False
    initial_fill: int = 1024
    prefetch_queue_depth: int = 1
    read_ahead: bool = False
    dont_use_mmap: bool = False
    skip_cached_images: bool = False
    tensor_init_bytes: int = 1048576

    def __post_init__(self) -> None:
        if not 0 <= self.shard_id < self.num_shards:
            raise ArgumentError(
                f"`shard_id` counts from 0 and must be below `num_shards`, but they are "
                f"{self.shard_id} and {self.num_shards}."
            )


class Stream(Protocol):
    """What a reader needs of its operator's context."""

    positions: Array
    batch_size: int
    key: int


class DataSet(NamedTuple):
    """What the order and checkpoints need to know of a reader's samples."""

    size: int
    name: Callable[[int], str]  # a sample's file, with its record or key, for people
    # Called once, if ever. Equal exactly for the same samples in the same order, also after they
    # have been moved: relative names, sizes and labels, but no dates and no absolute paths.
    identity: Callable[[], Iterable[bytes | Array]]
    lengths: Callable[[], Array] | None = None  # each sample's, in any unit, for length buckets
    classes: tuple[str, ...] = ()  # the labels' names, by label


class Reader:
    """Maps positions in the pipeline's stream to the indices of a data set's samples.

    An operator with `reads=True` returns one, or a subclass, from `Context.once`.
    """

    def __init__(self, data: DataSet, options: ReaderOptions, stream: Stream) -> None:
        self.data = data
        size, batch_size, key = data.size, stream.batch_size, stream.key
        if size < options.num_shards:
            raise ArgumentError(
                f"{size} samples are too few for {options.num_shards} shards. Lower `num_shards`."
            )
        stick = options.stick_to_shard or options.shuffle_after_epoch
        longest = -(-size // options.num_shards)
        padded = -(-longest // batch_size) * batch_size
        self._order = _native.Order(
            size=size,
            shards=options.num_shards,
            shard=options.shard_id,
            stick_to_shard=stick,
            padded_length=padded if options.pad_last_batch else 0,
            key=key if options.random_shuffle else None,
            shuffle_after_epoch=options.shuffle_after_epoch,
        )
        self.meta: dict[str, Any] = {
            "epoch_size": size,
            "epoch_size_padded": longest * options.num_shards if options.pad_last_batch else size,
            "number_of_shards": options.num_shards,
            "shard_id": options.shard_id,
            "pad_last_batch": options.pad_last_batch,
            "stick_to_shard": stick,
        }

    def indices(self, stream: Stream) -> Array:
        return self._order.indices(stream.positions)
