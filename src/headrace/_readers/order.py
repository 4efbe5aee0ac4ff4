"""Shards, shuffling and padding: what all readers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._readers import sampling
from headrace._readers.progress import Progress, resumed, total
from headrace._tape.batch import Array

_BATCHES_IN_A_WINDOW = 32


@dataclass(frozen=True)
class ReaderOptions:
    """A reader never ends; iterators count its epochs.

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

    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    shuffle_after_epoch: bool = False
    shuffle_after_epoch_seed: int = -1
    sample_weights: Any = None
    sampler: Any = None
    bucket_by_length: Any = None
    bucket_window: int | None = None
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
        if self.sample_weights is not None and self.sampler is not None:
            raise ArgumentError("`sample_weights` and `sampler` both choose samples. Give one.")
        if self.bucket_window is not None and (self.bucket_window < 1 or not self.buckets):
            raise ArgumentError(
                f"`bucket_window` is {self.bucket_window}, but must be at least 1, and needs "
                "`bucket_by_length`."
            )

    @property
    def buckets(self) -> bool:
        return self.bucket_by_length is not None and self.bucket_by_length is not False


class Stream(Protocol):
    """What a reader needs of its operator's context."""

    positions: Array
    batch_size: int
    key: int

    @property
    def reads_at(self) -> Array: ...


class DataSet(NamedTuple):
    """What the order and checkpoints need to know of a reader's samples."""

    size: int
    name: Callable[[int], str]  # a sample's file, with its record or key, for people
    # Called once, if ever. Equal exactly for the same samples in the same order, also after they
    # have been moved: relative names, sizes and labels, but no dates and no absolute paths.
    identity: Callable[[], Iterable[bytes | Array]]
    lengths: Callable[[], Array] | None = None  # each sample's, in any unit, for length buckets
    classes: tuple[str, ...] = ()  # the labels' names, by label
    labels: Array | None = None  # each sample's, for balanced weights


class Ordering(NamedTuple):
    """With a reader's data, all that decides its order."""

    progress: Progress
    deals: bool  # the samples to the shards, anew each epoch
    seed: int | None  # of that dealing
    imposed: bool = False  # by a Loader, in place of what the reader's arguments say


class Reader:
    """Maps positions in the pipeline's stream to the indices of a data set's samples.

    An operator with `reads=True` returns one, or a subclass, from `Context.once`.
    """

    def __init__(self, data: DataSet, options: ReaderOptions, stream: Stream) -> None:
        self.data = data
        self._options = options
        size, shards = data.size, options.num_shards
        self._sampler = self._totals = self._lengths = None
        if options.sampler is not None:
            self._sampler = sampling.Sampler(options.sampler, data.size)
            size = self._sampler.length
        if size < shards:
            raise ArgumentError(
                f"{size} samples are too few for {shards} shards. Lower `num_shards`."
            )
        if options.sample_weights is not None:
            self._totals = sampling.running_weights(options.sample_weights, size, data.labels)
        window = 0
        if options.buckets:
            wanted = options.bucket_by_length
            self._lengths = sampling.sample_lengths(wanted, data.size, data.lengths)
            window = min(options.bucket_window or _BATCHES_IN_A_WINDOW * stream.batch_size, size)

        self._deals = options.shuffle_after_epoch or self._totals is not None
        self.shuffles = self._deals or options.random_shuffle
        padded, sticks = options.pad_last_batch, options.stick_to_shard or self._deals
        key = stream.key if options.random_shuffle else None
        batch = stream.batch_size
        fresh = Progress(size, sticks, padded, shards, options.shard_id, key, batch, window)
        seed = options.shuffle_after_epoch_seed
        dealing = seed % 2**64 if seed >= 0 else None
        self.as_declared = Ordering(fresh.with_batch(batch), self._deals, dealing)
        self.reorder(self.as_declared, 0)
        self.meta: dict[str, Any] = {
            "epoch_size": size,
            "epoch_size_padded": -(-size // shards) * shards if padded else size,
            "number_of_shards": shards,
            "shard_id": options.shard_id,
            "pad_last_batch": padded,
            "stick_to_shard": sticks,
        }

    def indices(self, stream: Stream) -> Array:
        return self.indices_at(stream.reads_at)

    def indices_at(self, positions: Array) -> Array:
        sampler, order, tables = self._sampler, self._order, (self._totals, self._lengths)
        if sampler is None or not sampler.varies:
            return order.indices(positions, sampler.at(0) if sampler else None, *tables)
        epochs = order.epochs(positions)
        indices = np.empty(len(positions), np.int64)
        for epoch in dict.fromkeys(epochs.tolist()):
            rows = epochs == epoch
            indices[rows] = order.indices(positions[rows], sampler.at(epoch), *tables)
        return indices

    def epochs_at(self, positions: Array) -> Array:
        return self._order.epochs(positions)

    def progress_at(self, position: int) -> Progress:
        return self.ordering.progress.after(position - self.origin)

    def another(self, position: int, draw: int) -> int:
        """Another position of the same epoch, if there is one, and never one of padding."""
        at = self.progress_at(position)
        epoch, offset = at.stands()[at.shard]
        length = max(total(at.at_epoch(epoch).shares()[at.shard]), 1)
        return position - offset + (offset + 1 + draw % max(length - 1, 1)) % length

    def resume(self, saved: Sequence[Progress], position: int) -> None:
        """Go on, from `position` of the stream, after the ranks whose progress was `saved`."""
        progress = resumed(self.ordering.progress, saved)
        self.reorder(self.ordering._replace(progress=progress), position)

    @cached_property
    def description(self) -> dict[str, Any]:
        """All that must stay the same for a checkpoint to hold. Defaults are left out."""
        options, seed = self._options, self._options.shuffle_after_epoch_seed
        found = {
            "samples": self.data.size,
            "identity": sampling.digest(self.data.identity()),
            "stick_to_shard": options.stick_to_shard and not self._deals,
            "pad_last_batch": options.pad_last_batch,
            "random_shuffle": options.random_shuffle,
            "shuffle_after_epoch": self._deals,
            "shuffle_after_epoch_seed": seed >= 0 and seed,
            "sample_weights": self._totals is not None and sampling.digest([self._totals]),
            "sampler": self._sampler is not None and self._sampler.digest,
            "bucket_by_length": self._lengths is not None and sampling.digest([self._lengths]),
            "bucket_window": options.bucket_window or False,
        }
        return {name: value for name, value in found.items() if value is not False}

    def reorder(self, ordering: Ordering, position: int) -> None:
        """Follow `ordering`, whose progress is that at `position` of the stream."""
        self.ordering, self.origin = ordering, position
        at = ordering.progress
        own = _native.Shard(at.shards, at.shard, at.key)
        rules = _native.Rules(
            size=at.size,
            shard=own,
            stick_to_shard=at.sticks,
            padded_length=at.padded_length,
            shuffle_after_epoch=ordering.deals,
            dealing_seed=ordering.seed,
            window=at.window,
        )
        share = at.shares()[at.shard]
        keys = at.keys_of(share)
        runs = [
            _native.Run(_native.Shard(at.dealt_to, n, keys.get(n)), *ends) for n, *ends in share
        ]
        opening = _native.Opening(
            position=position - at.count,
            epoch=at.epoch,
            length=at.length if at.padded else total(share),
            runs=runs or [_native.Run(own, 0, 1)],  # with nothing left, it still has to pad
        )
        self._order = _native.Order(rules, opening)
