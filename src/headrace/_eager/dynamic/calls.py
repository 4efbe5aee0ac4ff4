"""Operators, called on tensors and batches."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from headrace._backends.cuda.foreign import is_on_gpu
from headrace._eager.dynamic import context, dtypes
from headrace._eager.dynamic.arrays import Batch, Data, Tensor, as_batch, as_tensor
from headrace._eager.dynamic.context import RNG, Device, EvalContext
from headrace._eager.dynamic.values import Value, results
from headrace._eager.immediate import next_key
from headrace._eager.reading import Epochs
from headrace._eager.runner import Give, positions_of
from headrace._engine import settings, tensors
from headrace._engine.tensors import TensorList
from headrace._errors import ArgumentError
from headrace._graph.calls import call, check_names
from headrace._graph.nodes import Node
from headrace._graph.publish import signature_of
from headrace._operators.schema import OPERATORS, Operator


def _parts(value: Any) -> Iterator[Any]:
    """`value` itself, or the members of an index."""
    if isinstance(value, slice):
        yield from (value.start, value.stop, value.step)
    elif isinstance(value, tuple):
        for member in value:
            yield from _parts(member)
    else:
        yield value


def _batch_size(operands: list[Data], asked: int | None) -> int | None:
    sizes = {x.batch_size for x in operands if isinstance(x, Batch)}
    if asked is not None:
        sizes.add(settings.whole("batch_size", asked, *settings.BATCH_SIZES))
    if len(sizes) > 1:
        raise ArgumentError(f"The batches of one call must be equal in size, not {sorted(sizes)}.")
    return sizes.pop() if sizes else None


def apply(
    function: Callable[..., Any],
    /,
    *inputs: Any,
    batch_size: int | None = None,
    rng: RNG | None = None,
    _place: Device | None = None,
    **arguments: Any,
) -> Any:
    """Call a function of nodes. With a batch it gives batches, and a tensor serves all samples."""
    given = (*inputs, *arguments.values())
    operands = [x for value in given for x in _parts(value) if isinstance(x, Data)]
    size, current = _batch_size(operands, batch_size), EvalContext.current()

    def build(give: Give) -> Any:
        def node(value: Any) -> Any:
            if isinstance(value, slice):
                return slice(*map(node, _parts(value)))
            if type(value) is tuple:
                return tuple(map(node, value))
            if not isinstance(value, Data):
                return value
            if size is not None and isinstance(value, Tensor):
                value = Batch.broadcast(value, size)
            return give(value._value.batch, value.device.device_type)

        return function(*map(node, inputs), **{name: node(x) for name, x in arguments.items()})

    def key_for(node: Node) -> int:
        if rng is None and node.constants.get("seed", -1) >= 0:
            return next_key(0, current._calls_by_seed, node)
        generator = rng or context.get_default_rng()
        return generator() << 32 | generator()

    places = [*filter(None, [_place]), *(x.device for x in operands)]
    gpu = next((x for x in places if x.device_type == "gpu"), Device("gpu", current.device_id))
    made = current._runner.apply(build, size or 1, key_for, lazy=True, device_id=gpu.device_id)
    places = [gpu if on == "gpu" else Device("cpu", 0) for _, on in made]
    values = results([x for x, _ in made], places, any(x._value.shared for x in operands))
    outputs = list(map((Tensor if size is None else Batch)._of, values, places))
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _input(value: Any) -> Any:
    if isinstance(value, Data):  # asking where its memory is would compute it
        return value
    if isinstance(value, TensorList):
        return as_batch(value)
    offered = is_on_gpu(value) or (hasattr(value, "__dlpack__") and np.ndim(value))
    return as_tensor(value) if offered else value


def _arguments(operator: Operator, given: dict[str, Any]) -> dict[str, Any]:
    def converted(name: str, value: Any) -> Any:
        if isinstance(value, dtypes.DType):
            return value.type_id
        if isinstance(value, TensorList | tensors.Tensor):
            value = _input(value)
        varies = name in operator.arguments and operator.arguments[name].kind.per_sample
        return np.asarray(value) if isinstance(value, Tensor) and not varies else value

    arguments = {name: converted(name, value) for name, value in given.items()}
    if place := context.device(arguments.get("device")):
        mixed = place.device_type == "gpu" and "mixed" in operator.devices
        arguments["device"] = "mixed" if mixed else place.device_type
    return arguments


def _run(operator: Operator, inputs: tuple[Any, ...], given: dict[str, Any]) -> Any:
    def graph(*nodes: Any, **arguments: Any) -> Any:
        return call(operator, nodes, arguments, f"dynamic.{operator.name}")

    if given.get("rng") is not None and not operator.random:
        raise ArgumentError(f"dynamic.{operator.name} draws nothing, so it takes no `rng`.")
    place = context.device(given.get("device"))
    return apply(graph, *map(_input, inputs), _place=place, **_arguments(operator, given))


class Instance:
    """An operator with some of its arguments. `max_batch_size` is a hint."""

    _operator: ClassVar[Operator]

    def __init__(
        self,
        max_batch_size: int | None = None,
        name: str | None = None,
        device: Device | str | None = None,
        **arguments: Any,
    ) -> None:
        check_names(self._operator, arguments.keys() - {"batch_size"})
        self._given = arguments | {"name": name, "device": device}

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        return _run(self._operator, inputs, self._given | arguments)


class Reader(Instance):
    _epochs: Epochs | None = None
    _taken = 0

    def _open(self, batch_size: int | None) -> tuple[Epochs, int | None]:
        given = _arguments(self._operator, self._given)
        usual = given.pop("batch_size", None)
        size = usual if batch_size is None else batch_size
        if self._epochs is None:
            self._epochs = Epochs(self._operator, 1 if size is None else size, given)
        if self._epochs.pipe.max_batch_size != (size or 1):
            raise ArgumentError(
                f"This reader has given batches of {self._epochs.pipe.max_batch_size}. Make "
                "another for another size."
            )
        return self._epochs, size

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """The next sample's outputs, or the next batch's."""
        epochs, size = self._open(batch_size)
        kind = Tensor if size is None else Batch
        outputs = tuple(
            kind._of(Value(output._as_batch(positions_of(len(output)))), Device(output.device))
            for output in epochs.pipe.run()
        )
        return dict(zip(epochs.names, outputs, strict=True)) if epochs.names else outputs

    def next_epoch(self, batch_size: int | None = None, ctx: object = None) -> Iterator[Any]:
        """One pass over the shard: a tuple of tensors for each sample, or of batches.

        The last batch is filled as in a pipeline. `ctx` is a hint.
        """
        epochs, size = self._open(batch_size)
        count = epochs.longest if epochs.padded else epochs.size(self._taken)
        self._taken += 1
        for _ in range(-(-count // (size or 1))):
            yield self(batch_size=size)


def is_reader(operator: Operator) -> bool:
    return operator.reads and not operator.inputs


def class_of(operator: Operator, module: str, name: str) -> type:
    members = {"_operator": operator, "__doc__": operator.doc, "__module__": module}
    return type(name, (Reader if is_reader(operator) else Instance,), members)


def function_of(operator: Operator, module: str, name: str) -> Callable[..., Any]:
    def function(*inputs: Any, **arguments: Any) -> Any:
        return _run(operator, inputs, arguments)

    extra = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=None)
    parameters = [*signature_of(operator).parameters.values(), extra("batch_size")]
    vars(function)["__signature__"] = inspect.Signature(
        parameters + [extra("rng")] * operator.random
    )
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = module, operator.doc
    return function


def imread(filepaths: Any, /, **arguments: Any) -> Any:
    """Read and decode one image, or a list or batch of them. Arguments go to `decoders.image`."""
    several = isinstance(filepaths, list | tuple | Batch)
    paths = [
        os.fsdecode(np.asarray(path).tobytes() if isinstance(path, Tensor) else path)
        for path in (filepaths if several else [filepaths])
    ]
    given = {"files": paths, "batch_size": len(paths) if several else None}
    encoded, _ = _run(OPERATORS["readers.file"], (), given)
    return _run(OPERATORS["decoders.image"], (encoded,), arguments)
