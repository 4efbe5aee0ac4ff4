"""What travels between the driver and its workers. Both ends run one version of headrace."""

from __future__ import annotations

import functools
import math
import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._engine.clock import Mark
from headrace._engine.explain import Stage, Step
from headrace._engine.faults import Fault
from headrace._engine.meter import Meter
from headrace._readers.order import Ordering
from headrace._tape.batch import Array, Batch, HostData, from_data
from headrace._tape.foreign import Allocator, copy_of

Orders = tuple[tuple[Ordering, int], ...]  # for each reader, the arguments of `reorder`
_COUNTERS = ("planning", "library", "functions", "rows", "read_cpu")


class Parcel(NamedTuple):
    """A computed batch, as one block that Ray moves without pickling it."""

    block: Array
    shapes: list[tuple[int, ...]] | None  # of the samples, if `block` is a flat run of them
    layout: str
    positions: Array
    names: bytes  # the samples' files, which stay pickled until someone asks for one

    def unpack(self, empty: Allocator) -> Batch:
        """A copy, since Ray's memory is read-only and scarce, and a user may keep a batch."""
        block = copy_of(self.block, empty)
        data: HostData = block
        if self.shapes is not None:
            data, end = [], 0
            for shape in self.shapes:
                begin, end = end, end + math.prod(shape)
                data.append(block[begin:end].reshape(shape))
        names = functools.cache(functools.partial(pickle.loads, self.names))
        source = (lambda row: names()[row]) if self.names else None
        return from_data(data, self.positions, self.layout, source)


def pack(batches: Sequence[Batch], copy: bool = False) -> list[Parcel]:
    """With `copy`, the parcels share no memory with the batches."""
    names: dict[Callable[[int], str] | None, bytes] = {None: b""}
    parcels = []
    for batch in batches:
        data, source, shapes = batch.data, batch.source, None
        assert data is not None
        if source and source not in names:
            names[source] = pickle.dumps([source(row) for row in range(len(batch))])
        if isinstance(data, np.ndarray):
            block = data.copy() if copy else data
        else:
            samples = list(data)
            block, shapes = np.concatenate(samples, axis=None), [x.shape for x in samples]
        parcels.append(Parcel(block, shapes, batch.layout, batch.positions, names[source]))
    return parcels


def size_of(parcels: Sequence[Parcel]) -> int:
    return sum(parcel.block.nbytes for parcel in parcels)


class Question(NamedTuple):
    """A worker has come to an operator that only the driver may run."""

    call: int  # its place in the program
    positions: Array
    parcels: list[Parcel]  # all that it needs
    last: bool  # the batch has no other such operator ahead


class Answer(NamedTuple):
    call: int
    parcels: list[Parcel]  # for the samples that did not fail
    faults: list[Fault]  # their rows count from the whole batch's first position


class Ticket(NamedTuple):
    """All that any worker needs to compute one batch."""

    number: int
    floor: int  # the driver wants no ticket with a lower number any more
    start: Mark
    size: int
    orders: Orders
    drawn: list[Parcel]  # from the external sources
    answers: tuple[Answer, ...] = ()


class Costs(NamedTuple):
    """What a worker's meter has counted since its last result."""

    counters: list[Counter[Any]]
    steps: dict[Step, list[float]]
    python_cpu: int
    read_elapsed: int

    @classmethod
    def taken_from(cls, meter: Meter) -> Costs:
        meter.sort()
        counters = [getattr(meter, name) for name in _COUNTERS]
        costs = cls(counters, meter.steps, meter.python_cpu, meter.read_elapsed)
        meter.reset()
        return costs

    def add_to(self, meter: Meter) -> None:
        for name, counter in zip(_COUNTERS, self.counters, strict=True):
            getattr(meter, name).update(counter)
        for step, values in self.steps.items():
            before = meter.steps.get(step, [0.0] * len(values))
            meter.steps[step] = [a + b for a, b in zip(before, values, strict=True)]
        meter.python_cpu += self.python_cpu
        meter.read_elapsed += self.read_elapsed


class Recovered(NamedTuple):
    """What became of a batch's bad samples; see `Recovery`."""

    faults: list[Fault]
    kept: Array
    reads_at: Array


class Result(NamedTuple):
    parcels: list[Parcel]
    error: BaseException | None
    recovered: Recovered | None
    warnings: list[tuple[str, type[Warning]]]
    costs: Costs
    stages: list[Stage]  # the plan, with a worker's first outputs only
    sizes: dict[tuple[int, int], list[int]]  # for `enable_memory_stats`, by node and output
    cpu_seconds: float  # of the worker's process, since it became ready
