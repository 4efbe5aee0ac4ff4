"""Takes a pipeline's checkpoint, and sets a new pipeline to one, or says what differs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from headrace._caller import warn
from headrace._engine.checkpoints.stored import Checkpoint, Counting
from headrace._engine.clock import Mark, Pace
from headrace._engine.program import Program
from headrace._engine.scheduler import Scheduler
from headrace._errors import ArgumentError
from headrace._graph.external import Source, accepts
from headrace._graph.nodes import Node
from headrace._readers.sampling import digest

_DIGESTS = ("sample_weights", "sampler", "bucket_by_length")


def obstacle(program: Program) -> str:
    """Why this pipeline cannot resume, if so."""
    for node in program.sources:
        spec = _spec(node)
        if spec.source is None:
            cause = "" if spec.repeat_last else "it is fed by feed_input()"
        elif spec.iterates:
            cause = "" if spec.indexable else "its source is an iterable that has no index"
        else:
            cause = "" if accepts(spec.source, 1) else "its source is not told which data to give"
        if cause:
            return (
                f"{node.label}: {cause}, so it cannot resume from a checkpoint. Give it a list, or "
                "a function that takes the batch's index, a BatchInfo or a SampleInfo."
            )
    return ""


def _spec(node: Node) -> Source:
    assert isinstance(node.operation, Source)
    return node.operation


def _kind(node: Node) -> str:
    spec = _spec(node)
    unit = "batches" if spec.batch else "samples"
    if spec.source is None:
        return "fed data"
    return f"a list of {len(spec.source)} {unit}" if spec.iterates else f"a function of {unit}"


def _draws(program: Program) -> str:
    """Readers' keys are stored, so they do not count."""
    calls = [call for call in program.calls if call.operator.random and not call.operator.reads]
    return digest(call.key.to_bytes(8) for call in calls)


def take(scheduler: Scheduler, seed: int, mark: Mark, counting: Counting | None) -> Checkpoint:
    program = scheduler.program
    if reason := obstacle(program):
        raise ArgumentError(reason)
    if any(reader.ordering.imposed for reader in scheduler.ordered_readers()):
        raise ArgumentError(
            "A Loader decides this pipeline's order. Save its state_dict() instead."
        )
    position = mark.position + mark.shift
    readers = tuple((x.description, x.progress_at(position)) for x in scheduler.ordered_readers())
    kinds = tuple(map(_kind, program.sources))
    draws, size = _draws(program), program.batch_size
    return Checkpoint(seed, draws, size, mark, scheduler.pace, kinds, readers, counting)


def own(program: Program, saved: Sequence[Checkpoint]) -> Checkpoint | None:
    """The one that this same rank wrote, whose seed it goes on with."""
    given = [call.node.constants for call in program.readers]
    shards = [(one.get("num_shards", 1), one.get("shard_id", 0)) for one in given]
    return next(
        (x for x in saved if shards == [(at.shards, at.shard) for _, at in x.readers]), None
    )


def restore(scheduler: Scheduler, saved: Sequence[Checkpoint]) -> Checkpoint:
    """Returns the checkpoint whose place in the stream it took."""
    program = scheduler.program
    if reason := obstacle(program):
        raise ArgumentError(reason)
    calls = program.readers
    mine = own(program, saved)
    chosen = mine or max(saved, key=lambda one: one.mark.position)
    for one in saved:
        if (len(one.readers), len(one.sources)) != (len(calls), len(program.sources)):
            raise ArgumentError(
                f"The checkpoint is of a pipeline with {len(one.readers)} readers and "
                f"{len(one.sources)} external sources, and this one has {len(calls)} and "
                f"{len(program.sources)}."
            )
    if not calls and any(one != chosen for one in saved):
        raise ArgumentError(
            "This pipeline has no reader, so nothing tells which of the checkpoints is its own. "
            "Give each rank the one that it wrote."
        )
    resharded = False
    for row, (call, reader) in enumerate(zip(calls, scheduler.ordered_readers(), strict=True)):
        try:
            for one in saved:
                compare(one.readers[row][0], reader.description)
            reader.resume([one.readers[row][1] for one in saved], chosen.mark.position)
        except ArgumentError as error:
            raise ArgumentError(f"{call.node.label}: {error}") from None
        resharded |= chosen.readers[row][1].shards != reader.meta["number_of_shards"]
    _check_sources(program, chosen, resharded)
    if mine and mine.draws != _draws(program):
        warn(
            "The random operators or their seeds are not those of the checkpoint. The samples go "
            "on in order, but the random draws are new."
        )
    scheduler.start_at(chosen.mark, None if resharded else _pace(program, chosen))
    return chosen


def _pace(program: Program, saved: Checkpoint) -> Pace | None:
    """There is none to keep unless all that the pipeline reads has the same padded epochs."""
    epochs = {(at.padded, at.size, at.shards) for _, at in saved.readers}
    if program.sources or len(epochs) != 1 or not (at := saved.readers[0][1]).padded:
        return None
    if saved.pace or saved.batch_size == program.batch_size:
        return saved.pace
    return Pace(at.epoch + 1, saved.mark.position - at.count + at.length, at.padded_length)


def compare(then: dict[str, Any], now: dict[str, Any]) -> None:
    """Refuse a reader whose description has changed."""

    def shown(name: str, told: dict[str, Any]) -> str:
        return "not set" if name not in told else "set" if name in _DIGESTS else str(told[name])

    if then.get("samples") != now["samples"]:
        raise ArgumentError(
            f"the checkpoint is of other data: it had {then.get('samples')} samples, and there are "
            f"{now['samples']} now. Restore the data as it was, or start without the checkpoint."
        )
    if then.get("identity") != now["identity"]:
        raise ArgumentError(
            f"the checkpoint is of other data: there are {now['samples']} samples as before, but "
            "their names, labels or order differ. Restore the data as it was, or start without "
            "the checkpoint."
        )
    changes = [
        f"`{name}` has other values"
        if shown(name, then) == shown(name, now)
        else f"`{name}` was {shown(name, then)} and is now {shown(name, now)}"
        for name in then | now
        if (name in then, then.get(name)) != (name in now, now.get(name))
    ]
    if changes:
        raise ArgumentError(
            f"the checkpoint is of another order: {'; '.join(changes)}. Undo that, or start "
            "without the checkpoint."
        )


def _check_sources(program: Program, saved: Checkpoint, resharded: bool) -> None:
    for node, kind in zip(program.sources, saved.sources, strict=True):
        spec = _spec(node)
        if kind != _kind(node):
            raise ArgumentError(
                f"{node.label}: it was {kind} at the checkpoint, and is {_kind(node)}."
            )
        if spec.source is None:
            continue
        if resharded:
            raise ArgumentError(
                f"{node.label}: only readers can share an epoch among other ranks, so with an "
                "external source, `num_shards` must stay as it was at the checkpoint."
            )
        if spec.batch and not spec.iterates and saved.batch_size != program.batch_size:
            raise ArgumentError(
                f"{node.label}: it counts in batches, and `batch_size` was {saved.batch_size} at "
                f"the checkpoint, not {program.batch_size}. Keep it, or give single samples, with "
                "batch=False."
            )
