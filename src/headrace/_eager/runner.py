"""Runs one node at a time, with the engine's own planner and workers."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from headrace import _machine, _native
from headrace._backends.cpu.backend import Backend
from headrace._backends.cuda.backend import GpuBackend
from headrace._backends.cuda.device import Device
from headrace._backends.cuda.memory import DeviceRows
from headrace._engine import devices
from headrace._engine.iteration import Iteration, Setup
from headrace._engine.meter import Meter
from headrace._engine.program import Call, Program
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode, Edge, Node, edge_of, isolated
from headrace._graph.simplify import Graph, constants_key
from headrace._operators.schema import OPERATORS, Operator
from headrace._tape.batch import Array, Batch, from_data
from headrace._tape.fusion import RULES, trace
from headrace._tape.primitives.links import Upload

_MOST_STATES = 256
Give = Callable[[Batch, str], DataNode]  # makes a node that stands for a batch on a device


@functools.lru_cache(maxsize=64)
def positions_of(size: int) -> Array:
    """Outside a pipeline there is no stream, so all batches of one size have the same."""
    return _native.count_from(0, size)


def stand_in(device: str = "cpu") -> DataNode:
    """A node for data that is there already. It is never run."""
    return Node(OPERATORS["_constant"], "the input", device).outputs(1)[0]


class _Planning(Iteration):
    """Computes what operators demand, and leaves the outputs on the tape."""

    def _submit(self, wanted: list[Batch]) -> bool:
        return False


class Runner:
    """Worker threads, which start when they are first needed and again after a fork."""

    def __init__(
        self, threads: int | None = None, rules: frozenset[str] = frozenset(RULES)
    ) -> None:
        self._threads = threads
        self._rules = rules
        self._backends: dict[Device | None, Backend] = {}
        self._states: dict[Hashable, Call] = {}

    def backend(self, gpu: bool = False, index: int | None = None) -> Backend:
        device = devices.usable_device(index) if gpu else None
        if device not in self._backends or self._backends[device].runtime.forked:
            threads = self._threads or _machine.usable_cores()
            self._backends[device] = made = devices.backend_on(device, threads, [])
            weakref.finalize(self, _close, made)
        return self._backends[device]

    def close(self) -> None:
        """Stop the threads, until they are needed again."""
        while self._backends:
            _close(self._backends.popitem()[1])

    def _backend_for(self, batches: Sequence[Batch], asked: bool, index: int | None) -> Backend:
        """That of the GPU which holds the data, or else of the one that is asked for."""
        tape = trace(batches)
        holders = {x.data.device.index for x in tape if type(x.data) is DeviceRows}
        if len(holders) > 1:
            raise ArgumentError(f"The inputs are on the GPUs {sorted(holders)}. Put them on one.")
        if holders or asked:
            return self.backend(True, next(iter(holders), index))
        # What waits on the tape was planned for a GPU only if there is one.
        planned = any(x.op and (x.device == "gpu" or type(x.op) is Upload) for x in tape)
        there = any(isinstance(one, GpuBackend) for one in self._backends.values())
        return self.backend(planned and there, index)

    def run(
        self,
        calls: Sequence[Call],
        outputs: Sequence[Edge],
        values: Mapping[Edge, Batch],
        positions: Array,
        *,
        batch_size: int = 0,
        lent: Sequence[Batch] = (),
        lazy: bool = False,
        readers: Sequence[Call] = (),
        places: Sequence[str] = (),
        device_id: int | None = None,
    ) -> list[Batch]:
        """No output shares the memory of a batch in `lent`. `places` are the outputs' devices."""
        program = Program((), (), batch_size or len(positions), 0)
        program.calls, program.outputs = list(calls), list(outputs)
        program.readers, program.devices = list(readers), list(places)
        asked = "gpu" in places or any(call.node.device != "cpu" for call in calls)
        backend = self._backend_for(list(values.values()), asked, device_id)
        setup = Setup(program, backend, self._rules, Meter(program.batch_size), in_pipeline=False)
        iteration = (_Planning if lazy else Iteration)(setup, positions, dict(values), lent)
        iteration.run_to_end()
        setup.backend.runtime.tick()
        return iteration.outputs

    def compute(self, batches: Sequence[Batch], device_id: int | None = None) -> list[Batch]:
        """Batches of one size, each now in memory that may be written to."""
        values = {edge_of(stand_in()): batch for batch in batches}
        return self.run((), list(values), values, batches[0].positions, device_id=device_id)

    def move(self, batch: Batch, device: str, device_id: int | None = None) -> Batch:
        """In memory on `device`; or the same batch, if it is there or there is no GPU."""
        data = batch.data
        if type(data) is DeviceRows:
            if device == "gpu" and device_id in (None, data.device.index):
                return batch
            batch = from_data(data.download(), batch.positions, batch.layout, batch.source)
        if batch.data is not None and device == "cpu":
            return batch
        edge = edge_of(stand_in())
        given = {edge: batch}
        return self.run((), [edge], given, batch.positions, places=[device], device_id=device_id)[0]

    def apply(
        self,
        build: Callable[[Give], Any],
        size: int,
        key_for: Callable[[Node], int],
        *,
        lazy: bool = False,
        device_id: int | None = None,
    ) -> list[tuple[Batch, str]]:
        """Run the small graph that `build` makes. Returns its outputs, with their devices."""
        values: dict[Edge, Batch] = {}

        def give(batch: Batch, device: str) -> DataNode:
            data = stand_in(device)
            values[edge_of(data)] = batch
            return data

        with isolated() as kept:
            made = build(give)
        outputs = [made] if isinstance(made, DataNode) else list(made or ())
        nodes = Graph(outputs, kept).nodes()
        calls = [self._call(node, values, key_for) for node in nodes if (node, 0) not in values]
        edges, lent = list(map(edge_of, outputs)), list(values.values())
        places = [data.device for data in outputs]
        how: dict[str, Any] = {"lent": lent, "lazy": lazy, "places": places, "device_id": device_id}
        batches = self.run(calls, edges, values, positions_of(size), **how)
        return list(zip(batches, places, strict=True))

    def _call(
        self, node: Node, values: Mapping[Edge, Batch], key_for: Callable[[Node], int]
    ) -> Call:
        operator = node.operation
        assert isinstance(operator, Operator)
        call = Call(node, operator, key_for(node) if operator.random else 0)
        inputs = [values.get(edge_of(data)) for data in node.needs]
        if inputs and None not in inputs and not operator.stateful:
            # A filter bank or a table of anchors is made once for all calls that are alike.
            types = tuple((x.dtype, x.ndim, x.layout) for x in inputs if x is not None)
            key = operator.name, constants_key(node), types, tuple(node.per_sample)
            if len(self._states) >= _MOST_STATES:
                self._states.clear()
            call.state = self._states.setdefault(key, call).state
        return call


def _close(backend: Backend) -> None:
    if not backend.runtime.forked:
        backend.close()


default_runner = Runner()
