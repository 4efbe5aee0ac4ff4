"""A built graph, in the form in which workers get it."""

from __future__ import annotations

import os
import pickle
from dataclasses import replace
from typing import Any, NamedTuple

import cloudpickle

from headrace._engine.iteration import Setup
from headrace._engine.program import Call, Program
from headrace._errors import ArgumentError, Error
from headrace._graph.external import Source
from headrace._graph.nodes import DataNode, Node
from headrace._operators.schema import find
from headrace._readers.order import Reader
from headrace.cluster import _turns
from headrace.plugin_manager import load_library

# The others, such as the cache folder and the CPU target, suit one machine.
_VARIABLES = (
    "HEADRACE_MAX_PIXELS",
    "HEADRACE_JPEG_INDEX",
    "HEADRACE_REMOTE_RETRIES",
    "HEADRACE_REMOTE_TIMEOUT",
)
_Ref = tuple[int, int, str]  # a node, its output, and the device


class _Entry(NamedTuple):
    """A node. They refer to each other by number, since pickle recurses along a deep graph."""

    label: str
    device: str
    name: str | None
    inputs: list[_Ref]
    per_sample: dict[str, _Ref]
    operation: bytes  # an operator or its name, or a source
    constants: dict[str, bytes]
    library: str = ""


class Recipe(NamedTuple):
    entries: list[_Entry]
    outputs: list[_Ref]
    kept: list[int]
    keys: list[int]  # of the calls
    batch_size: int
    rules: frozenset[str]
    on_error: str
    counts_sizes: bool
    folder: str  # that relative paths start from
    environment: dict[str, str]

    def program(self) -> Program:
        nodes: list[Node] = []

        def data(ref: _Ref) -> DataNode:
            return DataNode(nodes[ref[0]], *ref[1:])

        for entry in self.entries:
            operation, constants = _opened(entry)
            inputs = tuple(map(data, entry.inputs))
            per_sample = {name: data(ref) for name, ref in entry.per_sample.items()}
            nodes.append(
                Node(
                    operation, entry.label, entry.device, entry.name, inputs, constants, per_sample
                )
            )
        outputs, kept = list(map(data, self.outputs)), [nodes[place] for place in self.kept]
        program = Program(outputs, kept, self.batch_size, seed=0)
        for call, key in zip(program.calls, self.keys, strict=True):
            call.key = key
        return program


def recipe_of(setup: Setup) -> Recipe:
    program = setup.program
    places = {node: place for place, node in enumerate(program.nodes)}
    calls = {call.node: call for call in program.calls}
    outputs = zip(program.outputs, program.devices, strict=True)
    return Recipe(
        [_entry(node, calls.get(node), places) for node in program.nodes],
        [(places[node], index, device) for (node, index), device in outputs],
        [places[node] for node in program.kept],
        [call.key for call in program.calls],
        program.batch_size,
        setup.rules,
        setup.on_error,
        setup.sizes is not None,
        os.getcwd(),
        {name: os.environ[name] for name in _VARIABLES if name in os.environ},
    )


def data_of(reader: Reader) -> tuple[Any, ...]:
    """Equal on two machines if the reader has found the same samples on both."""
    return tuple(map(reader.description.get, ("samples", "identity", "sampler")))


def _entry(node: Node, call: Call | None, places: dict[Node, int]) -> _Entry:
    def ref(data: DataNode) -> _Ref:
        return places[data._node], data._index, data.device

    head = node.label, node.device, node.name
    if call is None:
        assert isinstance(node.operation, Source)
        return _Entry(
            *head, [], {}, pickle.dumps(replace(node.operation, source=None, split=None)), {}
        )
    operator = call.operator
    if _turns.stays(operator):
        return _Entry(*head, list(map(ref, node.needs)), {}, pickle.dumps(_turns.proxy(call)), {})
    if operator.pure:
        way_out = "Leave out pure=True, and it runs in this process."
        operation = _pickled(operator, f"{node.label}: its function", way_out)
    else:
        operation = pickle.dumps(operator.name)
    way_out = "Give plain data, or a function that refers to no open file, lock or connection."
    constants = {
        name: _pickled(value, f"{node.label}: `{name}`", way_out)
        for name, value in node.constants.items()
    }
    inputs, per_sample = (
        list(map(ref, node.inputs)),
        {k: ref(x) for k, x in node.per_sample.items()},
    )
    return _Entry(*head, inputs, per_sample, operation, constants, operator.library)


def _pickled(value: Any, what: str, way_out: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise ArgumentError(f"{what} cannot be sent to workers ({error}). {way_out}") from None


def _opened(entry: _Entry) -> tuple[Any, dict[str, Any]]:
    try:
        if entry.library:
            load_library(entry.library)
        operation = pickle.loads(entry.operation)
        constants = {name: pickle.loads(value) for name, value in entry.constants.items()}
    except Exception as error:
        raise Error(
            f"{entry.label} does not load there ({type(error).__name__}: {error}). Install its "
            "code on every node, or name it in Ray's `runtime_env`."
        ) from None
    if isinstance(operation, str) and (operation := find(operation)) is None:
        raise Error(f"{entry.label} is not an operator that workers know.")
    return operation, constants
