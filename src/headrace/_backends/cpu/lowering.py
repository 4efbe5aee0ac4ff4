"""Turns a plan and one batch's parameters into a native program."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from headrace import _native
from headrace._backends.cpu.library import LibraryStep
from headrace._backends.cpu.memory import to_native
from headrace._backends.failures import Failed, Failure
from headrace._enums import DALI_TYPES
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.fusion import Chain, Decoding, Plan
from headrace._tape.passes import Pass, shrink_source
from headrace._tape.primitives import Decode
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

    def __init__(
        self, runtime: _native.Runtime, tape: Sequence[Batch], outputs: Sequence[Batch], plan: Plan
    ) -> None:
        self.slots: list[tuple[int, Sequence[Column], _native.Samples | None, bool]] = []
        self.steps: list[Any] = []
        self.results: list[Batch] = []  # of each step
        self.library: list[LibraryStep] = []
        self.outputs = {batch: _allocate(runtime, batch) for batch in outputs}
        self._tape = tape
        self._slot_of: dict[int, int] = {}

        passes = [Pass(tape[c.source], [tape[link] for link in c.links]) for c in plan.chains]
        for decoding in plan.decodings:
            self._decode(decoding, [passes[reader] for reader in decoding.readers])
        sources = {chain.source for chain in plan.chains if chain.links}
        for chain, work in zip(plan.chains, passes, strict=True):
            self._kernel(chain, work, cold=not chain.links or chain.result not in sources)

    def _add_slot(
        self, batch: Batch, shape: Sequence[Column], samples: _native.Samples | None, written: bool
    ) -> int:
        self.slots.append((DALI_TYPES[batch.dtype], shape, samples, written))
        return len(self.slots) - 1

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
        source = self._add_slot(encoded, encoded.shape, samples, False)
        result = self._add_slot(batch, (height, width, channels), None, False)
        self._slot_of[decoding.entry] = result
        if op.headers.library:
            self.library.append(LibraryStep(len(self.steps), op, samples, batch, top + height))
        stored = op.headers.height, op.headers.width
        self.steps.append(
            _native.DecodeStep(source, result, op.colour, *stored, op.orientation, top, left)
        )
        self.results.append(batch)

    def _kernel(self, chain: Chain, work: Pass, cold: bool) -> None:
        if chain.source not in self._slot_of:
            held = self._tape[chain.source]
            assert held.data is not None
            slot = self._add_slot(held, held.shape, to_native(held.data), False)
            self._slot_of[chain.source] = slot
        batch = self._tape[chain.result]
        result = self._add_slot(batch, batch.shape, self.outputs.get(batch), True)
        source = self._slot_of[chain.source]
        self._slot_of.setdefault(chain.result, result)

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


def _allocate(runtime: _native.Runtime, batch: Batch) -> _native.Samples:
    try:
        return runtime.allocate(len(batch), batch.shape, batch.dtype.itemsize)
    except (MemoryError, ValueError) as error:
        shapes = [[xp.at(extent, row) for extent in batch.shape] for row in range(len(batch))]
        largest = max(shapes, key=lambda shape: math.prod(filter(None, shape)))
        cause = "there is not enough memory" if isinstance(error, MemoryError) else str(error)
        detail = f"the result would be {'x'.join(map(str, largest))} {batch.dtype}; {cause}"
        raise Failed([Failure(batch, shapes.index(largest), "too_large", detail)]) from None
