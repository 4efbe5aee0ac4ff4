"""How far a reader has come, and how new ranks share what old ones left. Arithmetic only.

An epoch is first dealt to the shards. When the ranks change, what each has not read is joined into
one list, and that is cut evenly. So the number of samples that each rank took, each time, says
exactly what is left, however often that happens within an epoch.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from headrace._errors import ArgumentError


class Run(NamedTuple):
    """The places [begin, end) in the order of one of the shards that the epoch was dealt to."""

    shard: int
    begin: int
    end: int


class Rest(NamedTuple):
    """Each rank's samples that are still to come in an epoch."""

    epoch: int
    left: tuple[int, ...]


def total(runs: Sequence[Run]) -> int:
    return sum(run.end - run.begin for run in runs)


def _take(runs: deque[Run], count: int) -> list[Run]:
    taken = []
    while runs and count:
        shard, begin, end = runs.popleft()
        cut = min(end, begin + count)
        taken.append(Run(shard, begin, cut))
        count -= cut - begin
        if cut < end:
            runs.appendleft(Run(shard, cut, end))
    return taken


@dataclass(frozen=True)
class Progress:
    """One rank's reader has given `count` samples since it began its share of `epoch`."""

    size: int
    sticks: bool
    padded: bool
    shards: int
    shard: int
    key: int | None  # of this rank's shuffling
    batch: int
    window: int
    epoch: int = 0
    count: int = 0
    length: int = 0  # of that share, with its padding; 0 if there is no padding
    history: tuple[tuple[int, ...], ...] = ()  # what each rank took, for each earlier set of ranks
    keys: Mapping[int, int] = field(default_factory=dict)  # of the runs' shards, given a history

    @property
    def kind(self) -> tuple[object, ...]:
        """What the data and the reader's arguments decide."""
        return self.size, self.sticks, self.padded, self.key is None, self.window > 0

    @property
    def dealt_to(self) -> int:
        return len(self.history[0]) if self.history else self.shards

    @property
    def padded_length(self) -> int:
        """Of a whole epoch."""
        return self._in_batches(-(-self.size // self.shards)) if self.padded else 0

    def _in_batches(self, count: int) -> int:
        return -(-max(count, 0) // self.batch) * self.batch

    def shares(self) -> list[list[Run]]:
        """Each rank's part of `epoch`."""
        size, count = self.size, self.dealt_to
        turned = [(rank + (0 if self.sticks else self.epoch)) % count for rank in range(count)]
        held = [[Run(n, 0, (n + 1) * size // count - n * size // count)] for n in turned]
        ranks = [*map(len, self.history), self.shards]
        for taken, count in zip(self.history, ranks[1:], strict=True):
            left: deque[Run] = deque()
            for share, read in zip(map(deque, held), taken, strict=True):
                _take(share, read)
                left += share
            size = total(left)
            held = [_take(left, (n + 1) * size // count - n * size // count) for n in range(count)]
        return held

    def keys_of(self, runs: Sequence[Run]) -> dict[int, int]:
        if self.key is None:
            return {}
        return {run.shard: self.keys[run.shard] if self.history else self.key for run in runs}

    def with_batch(self, batch: int) -> Progress:
        """What is left of the epoch is padded to whole batches of that size."""
        new = replace(self, batch=batch)
        if not self.padded:
            return new
        left = max(map(total, self.shares())) - self.count
        return replace(new, length=self.count + new._in_batches(left))

    def after(self, count: int) -> Progress:
        count += self.count
        # Without padding, ranks end their epochs at different steps, and only the count since a
        # common start tells where the others are.
        if not self.padded or count < self.length:
            return replace(self, count=count)
        length = self.padded_length
        epochs, count = divmod(count - self.length, length)
        epoch = self.epoch + 1 + epochs
        return replace(self, epoch=epoch, count=count, length=length, history=(), keys={})

    def stands(self) -> list[tuple[int, int]]:
        """Each rank's epoch, and the samples that it has given of that, if all are in step."""
        if self.padded:
            return [(self.epoch, self.count)] * self.shards
        return [self._stand(rank, total(share)) for rank, share in enumerate(self.shares())]

    def _stand(self, rank: int, share: int) -> tuple[int, int]:
        size, shards, beyond = self.size, self.shards, self.count - share
        if beyond < 0:
            return self.epoch, self.count
        if self.sticks:
            epochs, offset = divmod(beyond, (rank + 1) * size // shards - rank * size // shards)
            return self.epoch + 1 + epochs, offset
        place = (rank + self.epoch + 1) * size // shards + beyond
        reached = ((place + 1) * shards - 1) // size
        return reached - rank, place - reached * size // shards

    def at_epoch(self, epoch: int) -> Progress:
        """At the start of this rank's share of it."""
        same = self if epoch == self.epoch else replace(self, epoch=epoch, history=(), keys={})
        return replace(same, count=0)

    def rest(self) -> Rest:
        """Of the first epoch that is not over for all ranks."""
        stands = self.stands()
        epoch = min(stands)[0]
        shares = map(total, self.at_epoch(epoch).shares())
        left = [
            max(share - offset, 0) if reached == epoch else 0
            for share, (reached, offset) in zip(shares, stands, strict=True)
        ]
        return Rest(epoch, tuple(left))


def resumed(fresh: Progress, saved: Sequence[Progress]) -> Progress:
    """Where the reader that `fresh` describes goes on, given some or all of the old ranks'."""
    ranks = {one.shard: one for one in saved}
    if len({(one.shards, one.window) for one in saved}) > 1:
        raise ArgumentError("the checkpoints are from different runs. Give those of one run.")
    for one in saved:
        if one.kind != fresh.kind:
            raise ArgumentError("the checkpoint contradicts itself. Use an earlier one.")
        if one != ranks[one.shard]:
            raise ArgumentError(f"two checkpoints are of shard {one.shard}. Give one for each.")
    if fresh.shards != saved[0].shards:
        return _shared_anew(fresh, ranks)
    own = ranks.get(fresh.shard)
    if own is None:
        if fresh.key is not None:
            raise _too_few(ranks, f"that of shard {fresh.shard}")
        own = replace(saved[0], shard=fresh.shard)
    return own if own.batch == fresh.batch else own.with_batch(fresh.batch)


def _shared_anew(fresh: Progress, ranks: Mapping[int, Progress]) -> Progress:
    some = next(iter(ranks.values()))
    old = [ranks.get(rank, some) for rank in range(some.shards)]
    # Ranks that are in step give one answer, which costs a pass over all of them.
    by_step = {(one.epoch, one.count): one for one in old}
    answers = {step: one.stands() for step, one in by_step.items()}
    stands = [answers[one.epoch, one.count][rank] for rank, one in enumerate(old)]
    epoch = min(stands)[0]
    busy = {rank: old[rank].at_epoch(epoch) for rank, at in enumerate(stands) if at[0] == epoch}
    if len({one.history for one in busy.values()}) > 1:
        raise ArgumentError("the checkpoints are from different runs. Give those of one run.")
    first = next(iter(busy.values()))
    taken = tuple(offset if reached == epoch else fresh.size for reached, offset in stands)
    history = (*first.history, taken) if any(taken) else first.history
    new = replace(fresh, window=some.window, epoch=epoch, history=history)
    shares = new.shares()
    if not any(shares):
        return replace(new, epoch=epoch + 1, history=()).with_batch(new.batch)
    if history and fresh.key is not None:
        if busy.keys() - ranks.keys():
            raise _too_few(ranks, f"those of all {some.shards} shards, as a list")
        held = first.shares()
        keys = {n: key for rank, one in busy.items() for n, key in one.keys_of(held[rank]).items()}
        new = replace(new, keys={run.shard: keys[run.shard] for run in shares[new.shard]})
    return new.with_batch(new.batch)


def _too_few(ranks: Mapping[int, Progress], needed: str) -> ArgumentError:
    return ArgumentError(
        f"with `random_shuffle`, each rank's order follows its own seed, and the checkpoints given "
        f"are of shard {', '.join(map(str, sorted(ranks)))} only. Give {needed}."
    )
