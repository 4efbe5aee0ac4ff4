"""How many batches and samples make an epoch. Arithmetic only: no pipeline runs here.

Readers never end, so an iterator counts. The rules are DALI's, odd corners included, since
programs derive their step counts and schedules from them.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from headrace._readers.progress import Rest


class LastBatchPolicy(enum.Enum):
    """What an iterator does when an epoch's samples do not fill its last batch."""

    FILL = 0
    """Give a full batch, topped up with padding or with the samples that come next."""
    DROP = 1
    """Leave the batch out."""
    PARTIAL = 2
    """Give a shorter batch."""


LastBatchPolicy.__module__ = "headrace.plugin.base_iterator"


@dataclass(frozen=True)
class Epoch:
    """One epoch. A step is one batch from every pipeline."""

    size: int
    """What the iterator's `size` reports."""
    length: int
    """What `len()` reports."""
    steps: int | None
    """Steps given to the user, or None where the source decides."""
    drops_last: bool = False
    """One more step is taken from the pipelines, and thrown away."""
    last_step: tuple[int, ...] | None = None
    """Samples that each pipeline keeps in the last step; None keeps all."""
    caution: str | None = None
    """What a user should know before relying on this epoch."""
    due: Rest = Rest(0, (0,))  # noqa: RUF009
    """Its number, and the samples that it owes each rank, or with `size` all pipelines."""


@dataclass(frozen=True)
class Reader:
    """What the count needs to know of the reader that all pipelines share."""

    samples: int
    shards: int
    padded: bool
    sticks: bool
    shuffled: bool

    def start(self, shard: int) -> int:
        return shard * self.samples // self.shards

    def shard_size(self, shard: int) -> int:
        return self.start(shard % self.shards + 1) - self.start(shard % self.shards)


def open_epochs() -> Iterator[Epoch]:
    """Epochs that last until an external source ends."""
    return itertools.repeat(Epoch(size=-1, length=0, steps=None))


def sized_epochs(
    size: int,
    batch: int,
    pipelines: int,
    policy: LastBatchPolicy,
    padded: bool,
    opening: Rest | None = None,
) -> Iterator[Epoch]:
    """Epochs of `size` samples, summed over the pipelines. The first may be an `opening`."""
    step = batch * pipelines
    drops = policy is LastBatchPolicy.DROP
    length = size // step if drops else _ceil_div(size, step)
    owed = size if opening is None else opening.left[0]
    while True:
        whole, rest = divmod(owed, step)
        steps = whole if drops else _ceil_div(owed, step)
        kept = None
        if policy is LastBatchPolicy.PARTIAL and rest:
            # Pipelines with nothing left take no part in the last step.
            kept = tuple(min(batch, rest - taken) for taken in range(0, rest, batch))
        yield Epoch(size, length, steps, drops and rest > 0, kept, due=Rest(0, (owed,)))
        runs_on = policy is LastBatchPolicy.FILL and not padded
        owed = size - (steps * step - owed) % size if runs_on else size


def reader_epochs(
    reader: Reader,
    shard_ids: Sequence[int],
    batch: int,
    policy: LastBatchPolicy,
    opening: Rest | None = None,
) -> Iterator[Epoch]:
    """Epochs of one shard each, for pipelines that start on `shard_ids`, or with an `opening`.

    The number of steps never depends on `shard_ids`, so ranks in other processes agree on it.
    """
    first, ahead = 0, [0] * reader.shards
    if opening:
        usual = next(reader_epochs(reader, shard_ids, batch, policy))
        yield _rest_of_epoch(usual, opening, shard_ids, batch, policy)
        span = _ceil_div(max(opening.left), batch) * batch
        first, ahead = opening.epoch + 1, [span - left for left in opening.left]
    if policy is LastBatchPolicy.DROP:
        yield from map(partial(_dropping_epoch, reader, batch), itertools.count(first))
        return

    largest = _ceil_div(reader.samples, reader.shards)
    trims = policy is LastBatchPolicy.PARTIAL
    watched = not (reader.padded or reader.shuffled or opening)
    filling = _filling_dues(reader, batch, first, ahead)
    position = 0
    for number in itertools.count(first):
        moved = 0 if reader.sticks else number
        sizes = [reader.shard_size(s + moved) for s in range(reader.shards)]
        owed = sizes if trims or reader.padded else next(filling)
        steps = _ceil_div(max(owed), batch)
        span = steps * batch
        given = sizes if trims else [span] * reader.shards
        missed = reader.samples - _distinct_samples(reader, position, given) if watched else 0
        yield Epoch(
            size=largest if reader.padded else span,
            length=steps,
            steps=steps,
            last_step=tuple(given[s] - (span - batch) for s in shard_ids) if trims else None,
            caution=_missed_samples(reader, number, missed) if missed else None,
            due=Rest(number, tuple(owed)),
        )
        position += span


def _rest_of_epoch(
    usual: Epoch, rest: Rest, shard_ids: Sequence[int], batch: int, policy: LastBatchPolicy
) -> Epoch:
    """Its size and length are a whole epoch's, since programs make their schedules of those."""
    steps = _ceil_div(max(rest.left), batch)
    if policy is LastBatchPolicy.DROP:
        whole = min(rest.left) // batch
        return replace(usual, steps=whole, drops_last=steps > whole, caution=None, due=rest)
    kept = None
    if policy is LastBatchPolicy.PARTIAL:
        kept = tuple(max(rest.left[s] - (steps - 1) * batch, 0) for s in shard_ids)
    return replace(usual, steps=steps, last_step=kept, caution=None, due=rest)


def _dropping_epoch(reader: Reader, batch: int, number: int) -> Epoch:
    smallest, larger_shards = divmod(reader.samples, reader.shards)
    steps, rest = divmod(smallest, batch)
    caution = None
    if reader.padded and larger_shards and not rest:
        caution = (
            f"the reader pads every shard to {steps + 1} batches, but LastBatchPolicy.DROP takes "
            f"{steps} an epoch, so later epochs hold a batch made of padding and leave out real "
            "samples. Use DROP without pad_last_batch, or pad_last_batch with PARTIAL or FILL."
        )
    due = Rest(number, (smallest,) * reader.shards)
    return Epoch(smallest, steps, steps, drops_last=rest > 0, caution=caution, due=due)


def _filling_dues(reader: Reader, batch: int, first: int, ahead: list[int]) -> Iterator[list[int]]:
    """Samples that topped up an epoch's last batch count toward the next epoch."""
    ranks = range(reader.shards)
    # DALI's count turns through the shards in the opposite direction to its readers.
    turn = 0 if reader.sticks else first

    def owed() -> list[int]:
        return [reader.shard_size(rank - turn) - ahead[rank] for rank in ranks]

    while True:
        if max(owed()) <= 0:
            # The top-up covered a whole epoch, which is passed over rather than left empty.
            ahead = [0] * reader.shards
            turn += 1
        steps = _ceil_div(max(owed()), batch)
        yield owed()
        ahead = [steps * batch - samples for samples in owed()]
        turn += not reader.sticks


def _distinct_samples(reader: Reader, position: int, given: Sequence[int]) -> int:
    """Count the samples seen when each rank reads on from `position`, in order and unpadded."""
    if reader.sticks:
        return sum(min(count, reader.shard_size(rank)) for rank, count in enumerate(given))
    runs = []
    for rank, count in enumerate(given):
        first = (reader.start(rank) + position) % reader.samples
        # The second run is the part that wraps around the end of the data set.
        runs += [(first, min(first + count, reader.samples)), (0, first + count - reader.samples)]
    seen = reached = 0
    for first, end in sorted(runs):
        seen += max(0, end - max(first, reached))
        reached = max(reached, end)
    return min(seen, reader.samples)


def _missed_samples(reader: Reader, number: int, missed: int) -> str:
    return (
        f"epoch {number + 1} leaves out {missed} of the reader's {reader.samples} samples, because "
        "the last batch of an epoch reads on into the next. To get each sample once an epoch, "
        "give the reader pad_last_batch=True and the iterator "
        "last_batch_policy=LastBatchPolicy.PARTIAL."
    )


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)
