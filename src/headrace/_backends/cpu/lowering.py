"""Turns a plan and one batch's parameters into a native program."""

from __future__ import annotations

import math
from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cpu.library import LibraryStep
from headrace._backends.cpu.memory import to_native
from headrace._backends.cpu.primitives import KernelCall, lower
from headrace._backends.failures import Failed, Failure
from headrace._enums import DALI_TYPES
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Part, Primitive, Result
from headrace._tape.fusion import Chain, Decoding, Group, Plan
from headrace._tape.passes import Pass, shrink_source
from headrace._tape.primitives import Decode
from headrace._tape.primitives.links import Link, Reshape
from headrace._tape.xp import Column


def _maps(work: Pass) -> list[_native.MapColumns]:
    op = work.resample
    assert op
    pillow = op.edge == "renormalise"
    return [
        _native.MapColumns(*axis, op.antialias, pillow, size, source_first, first)
        for axis, size, source_first, first in zip(
            op.maps, work.source_size, work.source_first, work.first, strict=True
        )
    ]


class Program:
    """The slots and steps of a native job, with the batches that they stand for."""

    on_gpu: Set[Batch] = frozenset()

    def __init__(
        self,
        runtime: _native.Runtime,
        positions: Array,
        tape: Sequence[Batch],
        outputs: Sequence[Batch],
        plan: Plan,
    ) -> None:
        self.positions = positions
        self.subsets: list[Array] = []
        self.slots: list[tuple[int, Sequence[Column], _native.Samples | None, bool, int, bool]] = []
        self.steps: list[Any] = []
        self.results: list[Batch] = []  # of each step
        self.library: list[LibraryStep] = []
        self.outputs = {batch: self._output(runtime, batch) for batch in outputs}
        self._memory = dict(self.outputs)
        for batch, samples in self.outputs.items():
            # What is only reshaped on its way out is computed in the output's memory.
            while isinstance(batch.op, Reshape):
                batch = batch.inputs[0]
            if batch.op is not None and not isinstance(batch.op, Decode):
                self._memory.setdefault(batch, samples)
        self._tape = tape
        self._slot_of: dict[Batch, int] = {}
        self._subset_of = {id(positions): -1}

        passes = {
            place: Pass(tape[step.source], [tape[link] for link in step.links])
            for place, step in enumerate(plan.steps)
            if type(step) is Chain
        }
        for decoding in plan.decodings:
            self._decode(decoding, [passes[reader] for reader in decoding.readers])
        for place, step in enumerate(plan.steps):
            if isinstance(step, Group):
                cold = step.members[-1] not in plan.read
                self._group([tape[member] for member in step.members], cold)
            else:
                self._pass(step, passes[place], not step.links or step.result not in plan.read)
        self.deferred = sorted({row for step in self.library for row in step.rows})

    def _add_slot(
        self,
        batch: Batch,
        value: Batch | Result | Array,
        samples: _native.Samples | None,
        written: bool = False,
    ) -> int:
        """A slot for the rows of `batch`, with the type and shape of `value`."""
        subset = self._subset_of.get(id(batch.positions))
        if subset is None:
            subset = self._subset_of[id(batch.positions)] = len(self.subsets)
            self.subsets.append(batch.positions)
        # A table starts in host memory, wherever its step runs.
        there = batch in self.on_gpu and not isinstance(value, np.ndarray)
        self.slots.append((DALI_TYPES[value.dtype], value.shape, samples, written, subset, there))
        return len(self.slots) - 1

    def _input(self, batch: Batch) -> int:
        if batch not in self._slot_of:
            self._slot_of[batch] = self._add_slot(batch, batch, self._samples(batch))
        return self._slot_of[batch]

    def _samples(self, batch: Batch) -> _native.Samples:
        assert batch.data is not None
        return to_native(batch.data)

    def _result(self, batch: Batch) -> int:
        slot = self._add_slot(batch, batch, self._memory.get(batch), True)
        self._slot_of.setdefault(batch, slot)
        return slot

    def _group(self, members: Sequence[Batch], cold: bool) -> None:
        batch = members[-1]
        op = batch.op
        if isinstance(op, Link):
            sources, result = [self._input(x) for x in batch.inputs], self._result(batch)
            self.steps += [_native.LinkStep(source, result) for source in sources]
            self.results += [batch] * len(sources)
            return
        if isinstance(op, Part):
            call = self._lower(op.whole, [batch])
            wanted = {x.op.index: self._result(x) for x in members if isinstance(x.op, Part)}
            results = [
                wanted[index] if index in wanted else self._add_slot(batch, result, None)
                for index, result in enumerate(op.results)
            ]
            op = op.whole
        else:
            assert op is not None
            call, results = self._lower(op, members), [self._result(batch)]
        inputs = [self._input(x) for x in (batch.inputs if call.inputs is None else call.inputs)]
        for table in call.tables:
            inputs.append(self._add_slot(batch, table, _native.Samples.repeat(table, len(batch))))
        self.steps.append(self._call_step(op, batch, call, (inputs, results), cold))
        self.results.append(batch)

    def _lower(self, op: Primitive, members: Sequence[Batch]) -> KernelCall:
        return lower(op, members)

    def _call_step(
        self,
        op: Primitive,
        batch: Batch,
        call: KernelCall,
        slots: tuple[list[int], list[int]],
        cold: bool,
    ) -> _native.CallStep:
        return _native.CallStep(call.kernel, *slots, call.numbers, call.key, cold)

    def _decode(self, decoding: Decoding, readers: Sequence[Pass]) -> None:
        batch = self._tape[decoding.entry]
        op, (encoded,) = batch.op, batch.inputs
        assert isinstance(op, Decode) and encoded.data is not None
        height, width, channels = batch.shape
        top = left = 0
        if decoding.windowed:
            for work in readers:
                for index, maps in enumerate(_maps(work) if work.resample else ()):
                    assert work.resample
                    kept = work.out_view[work.resample.first_axis + index].extent
                    work.read_only(index, *_native.footprint(len(batch), maps, kept))
            top, height = shrink_source(readers, 0)
            left, width = shrink_source(readers, 1)

        samples = to_native(encoded.data)
        source = self._add_slot(encoded, encoded, samples)
        result = self._add_slot(batch, Result(batch.dtype, (height, width, channels)), None)
        self._slot_of[batch] = result
        if op.headers.library:
            places = _native.rows_of(self.positions, batch.positions).tolist()
            rows = {places[row]: row for row in op.headers.library}
            self.library.append(
                LibraryStep(len(self.steps), op, samples, batch, top + height, rows)
            )
        stored = op.headers.height, op.headers.width
        self.steps.append(
            _native.DecodeStep(source, result, op.colour, *stored, op.orientation, top, left)
        )
        self.results.append(batch)

    def _pass(self, chain: Chain, work: Pass, cold: bool) -> None:
        batch = self._tape[chain.result]
        source, result = self._input(self._tape[chain.source]), self._result(batch)
        step = _native.KernelStep(source, result, work.in_view, work.out_view, chain.stream, cold)
        if work.resample:
            step.resample(work.resample.first_axis, _maps(work), DALI_TYPES[work.resampled_type])
        if work.convert:
            op = work.convert
            step.normalise(work.convert_axis, op.mean, op.scale, op.shift)
        if work.pad:
            step.pad(work.pad.axis, work.pad.fill)
        self.steps.append(step)
        self.results.append(batch)

    def _allocate(self, runtime: _native.Runtime, batch: Batch) -> _native.Samples:
        return runtime.allocate(len(batch), batch.shape, batch.dtype.itemsize)

    @staticmethod
    def _shapes(batch: Batch) -> list[list[int]]:
        return [[xp.at(extent, row) for extent in batch.shape] for row in range(len(batch))]

    def _output(self, runtime: _native.Runtime, batch: Batch) -> _native.Samples:
        try:
            return self._allocate(runtime, batch)
        except (MemoryError, ValueError) as error:
            shapes = self._shapes(batch)
            largest = max(shapes, key=lambda shape: math.prod(filter(None, shape)))
            cause = "there is not enough memory" if isinstance(error, MemoryError) else str(error)
            detail = f"the result would be {'x'.join(map(str, largest))} {batch.dtype}; {cause}"
            raise Failed([Failure(batch, shapes.index(largest), "too_large", detail)]) from None
