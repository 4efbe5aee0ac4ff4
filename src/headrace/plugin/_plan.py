"""Which samples each step of a Loader gives on each rank. Arithmetic only: no pipeline runs here.

An epoch is one order of all samples, cut into a share for each rank. The shares differ by one
sample at most. If the ranks or the batch size change in mid-epoch, what is left is cut anew.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from headrace._readers.progress import Progress, total


class Setting(NamedTuple):
    """What cuts an epoch into steps."""

    ranks: int
    batch: int
    drop_last: bool

    def steps(self, samples: int) -> int:
        step = self.ranks * self.batch
        return samples // step if self.drop_last else -(-samples // step)


class Leg(NamedTuple):
    """The steps of an epoch that were made with one setting."""

    setting: Setting
    steps: int


class _WholeBatches(Progress):
    """Its epochs stop short of the samples that `drop_last` leaves out, so those are not read."""

    @property
    def padded_length(self) -> int:
        return self.size // self.shards // self.batch * self.batch


class Plan:
    """What is left of an epoch of `size` samples after the `earlier` legs."""

    def __init__(self, size: int, setting: Setting, earlier: Sequence[Leg] = ()) -> None:
        self.size = size
        self.setting = setting
        self.earlier = tuple(earlier)
        history: tuple[tuple[int, ...], ...] = ()
        if earlier:
            last = Plan(size, earlier[-1].setting, earlier[:-1])
            taken = (last.given(rank, earlier[-1].steps) for rank in range(last._progress.shards))
            history = *last._progress.history, tuple(taken)
        kind = _WholeBatches if setting.drop_last else Progress
        # Ranks beyond the number of samples have no shard.
        shards = min(setting.ranks, size)
        self._progress: Progress = kind(
            size, True, True, shards, 0, None, setting.batch, 0, history=history
        )
        self._shares = [total(share) for share in self._progress.shares()]
        self._shares += [0] * (setting.ranks - shards)
        self.steps = setting.steps(sum(self._shares))

    def given(self, rank: int, steps: int) -> int:
        """The samples that `rank` gives in the first `steps` steps."""
        share, batch = self._shares[rank], self.setting.batch
        if steps == self.steps - 1 and share == steps * batch > 0:
            # Other ranks have a sample more, and so a step more. Half a batch is kept for it.
            return share - batch // 2
        return min(steps * batch, share)

    def progress(self, rank: int, epoch: int, window: int, batches: int) -> Progress:
        """A reader's, after so many whole batches."""
        at, batch = self._progress, self.setting.batch
        return replace(
            at,
            shard=rank % at.shards,
            window=window,
            epoch=epoch,
            count=batches * batch,
            length=self.steps * batch,
        )
