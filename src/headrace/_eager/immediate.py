"""Eager operators: from batches to batches, at once."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any

from headrace import _native
from headrace._eager.arithmetic import methods
from headrace._eager.reading import Epochs
from headrace._eager.runner import Give, default_runner, positions_of
from headrace._engine import settings
from headrace._engine.gpu_tensors import tensor_list
from headrace._engine.tensors import TensorList
from headrace._errors import ArgumentError, nearest
from headrace._graph.calls import call
from headrace._graph.nodes import Node
from headrace._operators.schema import Operator, all_operators


def _no_key(node: Node) -> int:
    raise ArgumentError(
        f"{node.label}: a random operator needs a state. Call it on one, as in "
        "eager.rng_state(seed=1).random.uniform(batch_size=8)."
    )


def apply(
    function: Callable[..., Any],
    /,
    *inputs: Any,
    batch_size: int | None = None,
    _key_for: Callable[[Node], int] = _no_key,
    **arguments: Any,
) -> Any:
    """Call a function of nodes on batches. Anything else is the same for every sample."""
    sizes = {len(x) for x in (*inputs, *arguments.values()) if isinstance(x, TensorList)}
    if batch_size is not None:
        sizes.add(settings.whole("batch_size", batch_size, *settings.BATCH_SIZES))
    if len(sizes) != 1 or 0 in sizes:
        raise ArgumentError(
            f"An eager operator needs batches of one size, above 0, but has {sorted(sizes)}. Pass "
            "TensorListCPU inputs, or a `batch_size` if it has none."
        )
    positions = positions_of(sizes.pop())

    def build(give: Give) -> Any:
        def node(value: Any) -> Any:
            is_batch = isinstance(value, TensorList)
            return give(value._as_batch(positions), value.device) if is_batch else value

        return function(*map(node, inputs), **{name: node(x) for name, x in arguments.items()})

    results = default_runner.apply(build, len(positions), _key_for)
    outputs = list(itertools.starmap(tensor_list, results))
    return outputs[0] if len(outputs) == 1 else outputs


def function_of(operator: Operator, key_for: Callable[[Node], int] = _no_key) -> Any:
    def graph(*inputs: Any, **arguments: Any) -> Any:
        return call(operator, inputs, arguments, f"eager.{operator.name}")

    def function(*inputs: Any, **arguments: Any) -> Any:
        if operator.reads and not inputs:
            return Reader(operator, **arguments)
        return apply(graph, *inputs, _key_for=key_for, **arguments)

    function.__doc__ = operator.doc
    return function


class Reader:
    """Each iteration is one epoch, which gives every sample of the shard once."""

    def __init__(self, operator: Operator, /, batch_size: int | None = None, **given: Any) -> None:
        if batch_size is None:
            raise ArgumentError(f"eager.{operator.name} needs a `batch_size`.")
        self._epochs = Epochs(operator, batch_size, given | {"pad_last_batch": True})
        self._batch_size = batch_size
        self._taken = 0

    def __len__(self) -> int:
        return -(-self._epochs.longest // self._batch_size)

    def __iter__(self) -> Iterator[Any]:
        """After a `break`, the next iteration finishes that epoch."""
        epoch, first = divmod(self._taken, len(self))
        for step in range(first, len(self)):
            self._taken += 1
            outputs = self._epochs.pipe.run()
            if (left := self._epochs.size(epoch) - step * self._batch_size) > 0:
                if left < self._batch_size:
                    outputs = tuple(type(x)(list(x)[:left]) for x in outputs)
                if names := self._epochs.names:
                    yield dict(zip(names, outputs, strict=True))
                else:
                    yield outputs[0] if len(outputs) == 1 else list(outputs)


class _Family:
    """The random operators whose names start with `prefix`."""

    def __init__(self, prefix: str, key_for: Callable[[Node], int]) -> None:
        self._prefix, self._key_for = prefix, key_for

    def __dir__(self) -> list[str]:
        chosen = [name for name, x in all_operators().items() if x.random and not x.reads]
        rests = [
            name.removeprefix(self._prefix) for name in chosen if name.startswith(self._prefix)
        ]
        return sorted({rest.partition(".")[0] for rest in rests if not rest.startswith("_")})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in dir(self):
            hint = "" if name.startswith("_") else nearest(name, dir(self))
            raise AttributeError(f"There is no random operator `{name}` here.{hint}")
        if operator := all_operators().get(self._prefix + name):
            return function_of(operator, self._key_for)
        return _Family(f"{self._prefix}{name}.", self._key_for)


class rng_state(_Family):
    """Has the random operators. The same `seed` and calls give the same draws."""

    __module__ = "headrace.experimental.eager"

    def __init__(self, seed: int | None = None) -> None:
        root = int.from_bytes(os.urandom(8)) if seed is None else seed
        super().__init__("", functools.partial(next_key, root, {}))


def next_key(seed: int, counts: dict[object, int], node: Node) -> int:
    """A new key for each call. An operator with a `seed` of its own has a series of its own."""
    own = node.constants.get("seed", -1)
    series = (getattr(node.operation, "name", ""), own) if own >= 0 else None
    counts[series] = counts.get(series, 0) + 1
    return _native.derive_key((own if own >= 0 else seed) % 2**64, counts[series])


class arithmetic:
    """Gives batches Python's arithmetic: from now on, or within a `with` block."""

    __module__ = "headrace.experimental.eager"
    enabled = False

    def __init__(self, enabled: bool = True) -> None:
        self._before = arithmetic.enabled
        self._switch(enabled)

    @staticmethod
    def _switch(enabled: bool) -> None:
        for name, method in (methods(apply) | {"__array_ufunc__": None}).items():
            if enabled:
                setattr(TensorList, name, method)
            elif arithmetic.enabled:
                delattr(TensorList, name)
        arithmetic.enabled = bool(enabled)

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._switch(self._before)
