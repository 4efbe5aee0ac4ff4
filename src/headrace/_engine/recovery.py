"""What becomes of a batch with bad samples, under `on_error="skip"` and `"replace"`.

A batch is a function of its positions, so it is simply planned again: without the bad slots, or
with its readers pointed elsewhere for them. Good samples that were finished are kept.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from headrace import _native
from headrace._backends.cuda.memory import DeviceRows
from headrace._engine.bad_samples import LEAST_LIMIT
from headrace._engine.clock import Mark
from headrace._engine.faults import Fault, source_at
from headrace._engine.program import Call, Program
from headrace._graph.nodes import ancestors
from headrace._tape.batch import Array, Batch, HostData, from_data
from headrace._tape.foreign import Allocator

_TRIES = 5  # substitutes for one slot; more where the batch is too small to fall back on


def _mixes(call: Call) -> bool:
    """Whether a sample's result depends on its batch-mates. Conditionals only sort them."""
    name = call.operator.name
    if name == "normalize":
        return bool(call.node.constants.get("batch"))
    return call.operator.unfoldable and not name.startswith(("_conditional.", "barrier"))


class Recovery:
    """One batch's bad slots, and what is in their place. Slots count from its first position."""

    def __init__(self, program: Program, replaces: bool, start: Mark, size: int) -> None:
        self.faults: list[Fault] = []
        self.kept = np.ones(size, bool)  # the slots that have a sample, or may yet get one
        self.over = False
        self._mixes = any(map(_mixes, program.calls))
        self._replaces = replaces
        self._first, self._shift = start.position, start.shift
        # An external source gives each sample once, and a reader must stay paired with it.
        self._reader = program.readers[0] if program.readers and not program.sources else None
        self._reads_at = self._first + self._shift + np.arange(size, dtype=np.int64)
        self._tries: Counter[int] = Counter()
        self._finished: dict[int, tuple[list[Batch], int]] = {}  # outputs, and the slot's row

    def strike(
        self,
        faults: Sequence[Fault],
        outputs: list[Batch],
        users_ran: bool,
        read: Sequence[Batch],
    ) -> bool:
        """Take in an attempt's failures, and its `outputs` if it computed the other samples.

        `read` is what its readers gave. Returns whether any slot has a new sample.
        """
        bad: dict[int, Fault] = {}
        for fault in faults:
            slot = self._owner(fault, read) if self._mixes else fault.row
            bad.setdefault(slot, fault._replace(row=slot))
        self.faults += bad.values()
        self.kept[list(bad)] = False
        if outputs and not self._mixes:
            for row, slot in enumerate((outputs[0].positions - self._first).tolist()):
                if slot not in bad:
                    self._finished[slot] = outputs, row
        # Users' functions have moved on to later batches, unless there is nothing else to give.
        if self._replaces and self._reader and not (users_ran and self.kept.any()):
            for slot in bad:
                self._substitute(slot, self._reader)
        return bool(self.kept[list(bad)].any())

    def _owner(self, fault: Fault, read: Sequence[Batch]) -> int:
        """The slot that a bad sample was read into, since it may have been moved to another."""
        slots = [
            int(batch.positions[row]) - self._first
            for batch in read
            for row in range(len(batch))
            if fault.source and source_at(batch.source, row) == fault.source
        ]
        return slots[0] if slots and fault.row not in slots else fault.row

    def _substitute(self, slot: int, reader: Call) -> None:
        """Point `slot` at another position of the same epoch, and never at padding."""
        self._tries[slot] += 1
        if not reader.state or self._tries[slot] > max(_TRIES, LEAST_LIMIT // len(self.kept)):
            return
        position = self._first + slot
        draw = _native.derive_key(_native.derive_key(reader.key, position), self._tries[slot])
        self._reads_at[slot] = reader.state[0].another(position + self._shift, draw)
        self.kept[slot] = True

    def to_do(self) -> Array:
        """The positions of the next attempt."""
        slots = [slot for slot in np.flatnonzero(self.kept).tolist() if slot not in self._finished]
        return np.array(slots, np.int64) + self._first

    def reads_at(self, positions: Array) -> Array:
        places: Array = self._reads_at[positions - self._first]
        return places

    def slots_left(self, call: Call) -> Array | None:
        """For `Context.slots_left`. `fn.batch_permutation` counts only the samples left."""
        if self.kept.all() or not _mixes(call):
            return None
        names = (getattr(node.operation, "name", "") for node in ancestors([call.node]))
        return None if "batch_permutation" in names else self.kept

    def fits(self, outputs: list[Batch]) -> bool:
        """Whether `outputs` can join those that were kept. If not, those are forgotten."""
        if not outputs:
            return True
        earlier = next(iter(self._finished.values()), (outputs, 0))[0]
        for a, b in zip(earlier, outputs, strict=True):
            if (a.dtype, a.ndim, a.layout) != (b.dtype, b.ndim, b.layout):
                self._finished.clear()
                return False
        return True

    def finish(self, outputs: list[Batch], empty: Allocator) -> list[Batch]:
        """The batch to deliver, given the last attempt's. No outputs, if no sample is left."""
        finished, self.over = self._finished, True
        slots = np.flatnonzero(self.kept).tolist()
        fills = self._replaces and 0 < len(slots) < len(self.kept)
        if not (finished or fills):
            return outputs
        for row, position in enumerate(outputs[0].positions.tolist() if outputs else ()):
            finished[position - self._first] = outputs, row
        if fills:
            for gap, slot in enumerate(np.flatnonzero(~self.kept).tolist()):
                twin = slots[(self._first + slot + gap) % len(slots)]
                finished[slot], self._reads_at[slot] = finished[twin], self._reads_at[twin]
            self.kept[:] = True
        self._finished = {}
        rows = [finished[slot] for slot in sorted(finished)]
        positions = np.flatnonzero(self.kept) + self._first
        return [
            _gathered([(batches[index], row) for batches, row in rows], positions, empty)
            for index in range(len(rows[0][0]))
        ]


def _gathered(rows: Sequence[tuple[Batch, int]], positions: Array, empty: Allocator) -> Batch:
    layout, source = rows[0][0].layout, _names([(x.source, row) for x, row in rows])
    if on_gpu := [x.data.sample(row) for x, row in rows if isinstance(x.data, DeviceRows)]:
        return DeviceRows.of_samples(on_gpu).copy().as_batch(positions, layout, source)
    samples = [_sample(batch.data, row) for batch, row in rows]
    data: HostData
    if len({sample.shape for sample in samples}) == 1:
        data = np.stack(samples, out=empty((len(rows), *samples[0].shape), samples[0].dtype))
    else:  # copies, so that a write to one slot never shows in another
        data = [np.array(sample) for sample in samples]
    return from_data(data, positions, layout, source)


def _sample(data: HostData | None, row: int) -> Array:
    assert data is not None
    return data[row, ...] if isinstance(data, np.ndarray) else data[row]


def _names(rows: Sequence[tuple[Callable[[int], str] | None, int]]) -> Callable[[int], str]:
    return lambda row: source_at(*rows[row])
