"""The workers' side: the proxy, and what stands for its results. All of it can be pickled."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import Parameter, Signature
from typing import Any
from weakref import WeakValueDictionary

from torch.utils.data._utils.collate import default_collate_fn_map

from headrace._errors import ArgumentError
from headrace._tape.batch import Array
from headrace._tape.foreign import as_array


@dataclass(eq=False)
class Request:
    """One run of the pipeline."""

    server: uuid.UUID
    inputs: dict[str, list[Array]]
    step: int = -1  # of the pipeline, once it is fed
    result: Sequence[Any] | Exception | None = None


@dataclass(eq=False)
class _Call:
    server: uuid.UUID
    inputs: dict[str, Array]


# Each output is collated on its own, yet all come from one run.
_requests: WeakValueDictionary[tuple[_Call, ...], Request] = WeakValueDictionary()


@dataclass(eq=False)
class DALIOutputSampleRef:
    """Stands for one output of one call of a proxy, until `default_collate` makes a batch."""

    _call: _Call = field(repr=False)
    output_idx: int


@dataclass(eq=False)
class DALIOutputBatchRef:
    """Stands for a batch of one output, until `DALIServer.produce_data` computes it."""

    _request: Request = field(repr=False)
    output_idx: int


class Proxy:
    """Takes a sample for each external source, by name, or by position if there is only one."""

    def __init__(self, names: Sequence[str], outputs: int) -> None:
        self.server = uuid.uuid4()
        self._names = list(names)
        self._outputs = outputs

    @property
    def __signature__(self) -> Signature:
        kind = Parameter.POSITIONAL_OR_KEYWORD if len(self._names) == 1 else Parameter.KEYWORD_ONLY
        return Signature([Parameter(name, kind) for name in self._names])

    def __call__(self, *args: Any, **inputs: Any) -> Any:
        names = self._names
        if len(args) == len(names) == 1 and not inputs:
            args, inputs = (), dict(zip(names, args, strict=True))
        if args or inputs.keys() != set(names):
            raise ArgumentError(
                f"The proxy takes the pipeline's inputs {names}{' by name' * (len(names) > 1)}, "
                f"but got {len(args)} by position and {list(inputs)} by name."
            )
        call = _Call(self.server, {name: _sample(name, inputs[name]) for name in names})
        refs = tuple(DALIOutputSampleRef(call, index) for index in range(self._outputs))
        return refs[0] if self._outputs == 1 else refs


def _sample(name: str, value: Any) -> Array:
    """As an array, since each tensor would cross to the main process in a file of its own."""
    try:
        return as_array(value, copy=False)
    except ArgumentError as error:
        raise ArgumentError(f"The proxy's input {name!r}: {error}") from None


def _collate(refs: Sequence[Any], *, collate_fn_map: object = None) -> DALIOutputBatchRef:
    first, index = refs[0]._call, refs[0].output_idx
    for row, ref in enumerate(refs):
        alike = isinstance(ref, DALIOutputSampleRef) and ref._call.server == first.server
        if not alike or ref.output_idx != index:
            raise ArgumentError(
                f"Samples 0 and {row} cannot make a batch: they must be the same output of the "
                "same proxy. Give every sample of the data set one structure."
            )
    calls = tuple(ref._call for ref in refs)
    inputs = {name: [call.inputs[name] for call in calls] for name in first.inputs}
    request = _requests.setdefault(calls, Request(first.server, inputs))
    return DALIOutputBatchRef(request, index)


# The documented way to teach `default_collate` a type.
default_collate_fn_map[DALIOutputSampleRef] = _collate
