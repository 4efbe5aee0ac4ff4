"""Decides which batches are on the GPU, and where data has to cross."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace._backends.cuda.memory import DeviceRows
from headrace._tape import fusion
from headrace._tape.batch import Batch, Part, Primitive
from headrace._tape.primitives import Decode
from headrace._tape.primitives.links import Download, Link, Upload, transfer


def asks_for_gpu(batch: Batch) -> bool:
    return batch.device == "gpu"


def place(tape: Sequence[Batch], runs: Callable[[type[Primitive]], bool]) -> frozenset[Batch]:
    """Those of `tape` that are on the GPU, given the primitives that it `runs`."""
    placed: set[Batch] = set()
    for batch in tape:
        op = batch.op
        if op is None:
            there = type(batch.data) is DeviceRows
        elif type(op) in (Upload, Download):
            there = type(op) is Upload
        elif isinstance(op, Link) or batch.origin is None:  # it moves nothing, or is the engine's
            there = not placed.isdisjoint(batch.inputs)
        else:
            there = asks_for_gpu(batch) and runs(type(op.whole if type(op) is Part else op))
        if there:
            placed.add(batch)
    return frozenset(placed)


def downloads_first(tape: Sequence[Batch], placed: frozenset[Batch]) -> list[Batch]:
    """Put a download before each step of the CPU that reads from the GPU.

    A download is complete only when its job is. Returns those that other steps wait for, and that
    wait for none themselves.
    """
    made: dict[Batch, Batch] = {}
    late: set[Batch] = set()
    first: dict[Batch, None] = {}
    for batch in tape:
        op = batch.op
        if type(op) is Decode or (batch not in placed and type(op) is not Download):
            for x in batch.inputs:
                if x in placed and x not in made:
                    made[x] = transfer(x, Download())
                    if x in late:
                        late.add(made[x])
            if made:
                batch.inputs = tuple([made.get(x, x) for x in batch.inputs])
        for x in batch.inputs:
            if x in late or type(x.op) is Download:
                late.add(batch)
                if x not in late:
                    first[x] = None
    return list(first)


def moved(
    batches: Sequence[Batch], devices: Sequence[str], runs: Callable[[type[Primitive]], bool]
) -> list[Batch]:
    placed = place(fusion.trace(batches), runs)
    return [
        batch
        if (batch in placed) == (device == "gpu")
        else transfer(batch, Download() if batch in placed else Upload())
        for batch, device in zip(batches, devices, strict=True)
    ]
