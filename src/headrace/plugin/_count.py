"""An iterator's place in its epochs, which checkpoints carry."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from headrace._engine.checkpoints.stored import Counting
from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError
from headrace._readers.order import Reader
from headrace._readers.progress import Rest
from headrace.plugin import _epochs
from headrace.plugin._epochs import Epoch, LastBatchPolicy


class Rule(NamedTuple):
    """How an iterator counts."""

    measure: str  # what an epoch is; with the same one, what was left of an epoch still holds
    steps: str  # how that is cut into steps
    step_size: int  # the samples of a step, for each entry of `Epoch.due`
    epochs: Callable[[Rest | None], Iterator[Epoch]]  # from the start, or from an opening
    rest: Callable[[], Rest | None]  # what the pipelines have left of their epoch, if it is counted
    padded: bool = False  # then `rest` is exact

    def __str__(self) -> str:
        return f"{self.measure}; {self.steps}"


def rule_for(
    pipes: Sequence[Pipeline], name: str | None, size: int, padded: bool, policy: LastBatchPolicy
) -> Rule:
    """From an iterator's arguments. It builds the pipelines."""
    if name and (size > 0 or padded):
        given = "size" if size > 0 else "last_batch_padded"
        raise ArgumentError(f"{given} cannot go with reader_name, which finds it. Leave it out.")
    if not name and size < 0 and len(pipes) > 1:
        raise ArgumentError("Several pipelines need reader_name or size, to end an epoch together.")
    for pipe in pipes:
        pipe.build()
    first, batch = pipes[0], pipes[0].max_batch_size
    steps = f"{policy.name} {batch}"
    if name:
        reader, shard_ids = _describe_reader(pipes, name)
        epochs = partial(_epochs.reader_epochs, reader, shard_ids, batch, policy)
        rest = partial(_reader_rest, first, name)
        return Rule(f"{reader.samples}/{reader.shards}", steps, batch, epochs, rest, reader.padded)
    if size > 0:
        epochs = partial(_epochs.sized_epochs, size, batch, len(pipes), policy, padded)
        rest = partial(_sized_rest, first, size, len(pipes))
        return Rule(f"{size} in {len(pipes)}", steps, batch * len(pipes), epochs, rest)
    return Rule("open", "", 0, lambda opening: _epochs.open_epochs(), lambda: None)


def reader_of(pipe: Pipeline, name: str | None) -> Reader:
    """With no name, the first."""
    readers = pipe._built().readers()
    if not readers:
        raise ArgumentError("The pipeline has no reader, so its samples have no index or class.")
    if name and name not in readers:
        pipe.reader_meta(name)  # says what is wrong with the name
    return readers[name] if name else next(iter(readers.values()))


def _reader_rest(pipe: Pipeline, name: str | None) -> Rest:
    mark = pipe._built().mark
    return reader_of(pipe, name).progress_at(mark.position + mark.shift).rest()


def _sized_rest(pipe: Pipeline, size: int, pipelines: int) -> Rest:
    scheduler = pipe._built()
    if scheduler.program.readers:
        return Rest(0, (min(max(_reader_rest(pipe, None).left) * pipelines, size),))
    mark = scheduler.mark
    given = mark.cursors[0].sample if mark.cursors else mark.position
    return Rest(0, (size - given * pipelines % size,))


def _describe_reader(pipes: Sequence[Pipeline], name: str) -> tuple[_epochs.Reader, list[int]]:
    """Return what the pipelines' readers share, and the shard that each starts on."""
    metas = [pipe.reader_meta(name) for pipe in pipes]
    for key in ("epoch_size", "number_of_shards", "pad_last_batch", "stick_to_shard"):
        values = [meta[key] for meta in metas]
        if len(set(values)) > 1:
            raise ArgumentError(
                f"The readers named {name!r} differ in {key}: {values}. "
                "The pipelines of one iterator may differ in shard_id only."
            )
    reader = _epochs.Reader(
        samples=metas[0]["epoch_size"],
        shards=metas[0]["number_of_shards"],
        padded=bool(metas[0]["pad_last_batch"]),
        sticks=bool(metas[0]["stick_to_shard"]),
        # A reader that shuffles is for training, where an epoch's exact samples do not matter.
        shuffled=isinstance(pipes[0], Pipeline) and reader_of(pipes[0], name).shuffles,
    )
    return reader, [meta["shard_id"] for meta in metas]


class Count:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._go_to(None, 0)

    def _go_to(self, opening: Rest | None, number: int) -> None:
        epochs = self._rule.epochs(opening)
        if opening:
            # Number 0 stands for an epoch whose end the user has yet to hear of.
            first = next(epochs)
            nothing = Rest(max(opening.epoch - 1, 0), (0,) * len(opening.left))
            ended = replace(first, steps=0, drops_last=False, due=nothing)
            epochs = itertools.chain([ended, first], epochs)
        self._opening, self._number = opening, number - 1
        self._epochs = itertools.islice(epochs, number, None)
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self.epoch = next(self._epochs)
        self._number += 1
        self.step = 0
        self.source_ended = False

    @property
    def samples(self) -> int:
        """Those of the epoch's steps so far, as DALI counts them."""
        return self.step * self._rule.step_size

    @property
    def steps_left(self) -> int:
        """That the pipelines make before the next epoch, with one that is dropped."""
        return 0 if self.epoch.steps is None else self.epoch.steps - self.step + self.drops

    @property
    def over(self) -> bool:
        return self.source_ended or self.step == self.epoch.steps

    @property
    def drops(self) -> bool:
        return self.epoch.drops_last and not self.source_ended

    def saved(self, rewinds: bool) -> Counting:
        number, owed = self.epoch.due
        left = tuple(0 if self.source_ended else max(count - self.samples, 0) for count in owed)
        rest, rule = Rest(number, left), str(self._rule)
        return Counting(
            rule, self._number, self.step, self.over, self.drops, rewinds, rest, self._opening
        )

    def resume(self, saved: Counting | None) -> None:
        """The pipelines stand where a checkpoint was made, or where another iterator left them."""
        rule = self._rule
        if saved and saved.rule == str(rule):
            self._go_to(saved.opening, saved.epoch)
            self.step = saved.step
            self.source_ended = saved.over and saved.step != self.epoch.steps
        elif saved and saved.rule.startswith(f"{rule.measure};") and not rule.padded:
            self._go_to(saved.rest, 1)
        elif rest := rule.rest():
            self._go_to(rest, 0 if saved and saved.over and not saved.drops else 1)
