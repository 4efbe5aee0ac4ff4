"""`fn.external_source`: the user's own data as a node."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

import numpy as np

from headrace._caller import call_site
from headrace._enums import DALIDataType
from headrace._errors import ArgumentError, nearest
from headrace._graph.calls import keep
from headrace._graph.nodes import DataNode, Node, announce
from headrace._operators.arguments import DType, Kind
from headrace._operators.schema import Operator
from headrace._tape.batch import HostData


@dataclass(frozen=True)
class Declared:
    """What the user promised about one output."""

    layout: str | None
    dtype: np.dtype[Any] | None
    ndim: int | None


@dataclass(frozen=True)
class Source:
    """See `external_source` for the fields."""

    source: Any
    outputs: tuple[Declared, ...]
    several: bool  # the source gives a sequence, with an entry for each output
    cycle: Literal["no", "quiet", "raise"]
    batch: bool
    batch_info: bool
    repeat_last: bool
    no_copy: bool
    blocking: bool
    parallel: bool = False
    prefetch_queue_depth: int = 1
    bytes_per_sample_hint: int = 0
    cuda_stream: object = None
    split: Callable[[int, HostData], Sequence[HostData]] | None = None  # see `Operator.split`

    @property
    def iterates(self) -> bool:
        return _iterates(self.source)

    @property
    def indexable(self) -> bool:
        """Whether it iterates as `source[0]`, `source[1]` and so on would."""
        kind = type(self.source)
        if issubclass(kind, Sequence) or hasattr(kind, "__array__"):
            return hasattr(kind, "__getitem__") and not hasattr(kind, "keys")
        return not hasattr(kind, "__iter__") and self.iterates and hasattr(kind, "__len__")


def generates(source: Any) -> bool:
    """Whether calling `source` gives a generator."""
    while isinstance(source, functools.partial):
        source = source.func
    return callable(source) and any(
        map(inspect.isgeneratorfunction, (source, type(source).__call__))
    )


def _iterates(source: Any) -> bool:
    return generates(source) or isinstance(source, Iterable) or hasattr(type(source), "__getitem__")


def accepts(function: Any, count: int) -> bool:
    """Whether `function` can be called with `count` arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a built-in that does not tell
        return count == 0
    return True


def _check(spec: Source) -> None:
    source = spec.source
    for output in spec.outputs:
        if output.layout and output.ndim not in (None, len(output.layout)):
            raise ArgumentError(f"the layout {output.layout!r} does not fit ndim={output.ndim}.")
    if source is None:
        if spec.several or spec.parallel or not spec.batch:
            raise ArgumentError("`num_outputs`, `parallel` and `batch=False` need a `source`.")
        return
    if spec.repeat_last:
        raise ArgumentError("`repeat_last` is for fed data, and does not go with a `source`.")
    if generates(source) and not accepts(source, 0):
        raise ArgumentError("a generator function gets no arguments. Use functools.partial.")
    if spec.iterates:
        if spec.parallel and not spec.batch:
            raise ArgumentError("with `parallel`, an iterable must give batches. Pass batch=True.")
    elif not callable(source):
        raise ArgumentError(f"`source` must be callable or iterable, not {source!r:.80}.")
    elif not accepts(source, 1):
        if not accepts(source, 0):
            raise ArgumentError("`source` must take one positional argument, or none.")
        if spec.parallel:
            raise ArgumentError(
                "with `parallel`, `source` must take the argument that says which sample or batch "
                "to give, since every worker has its own copy of it."
            )


def _positive(name: str, value: Any, default: int) -> int:
    number: int = default if value is None else Kind(int).constant(name, value)
    if value is not None and number < 1:
        raise ArgumentError(f"`{name}` must be at least 1, not {number}.")
    return number


def _each(name: str, value: Any, count: int, annotation: Any) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * count
    if len(values) > count:
        raise ArgumentError(f"`{name}` has {len(values)} entries, for {count} outputs.")
    values += [None] * (count - len(values))
    return [None if one is None else Kind(annotation).constant(name, one) for one in values]


def _cycle(source: Any, cycle: Any) -> Literal["no", "quiet", "raise"]:
    if cycle in (None, False, "no"):
        return "no"
    if cycle not in (True, "quiet", "raise"):
        raise ArgumentError(f'`cycle` must be "no", "quiet" or "raise", not {cycle!r}.')
    if inspect.isgenerator(source):
        raise ArgumentError(
            "a generator cannot start again. Pass its function, without calling it."
        )
    if not _iterates(source):
        raise ArgumentError("`cycle` needs an iterable or a generator function as `source`.")
    return "raise" if cycle == "raise" else "quiet"


def inlet(
    operator: Operator,
    label: str,
    name: str | None,
    inputs: Sequence[DataNode],
    constants: Mapping[str, Any],
) -> DataNode:
    """The source behind an operator that is fed. That of a stored pipeline exists already."""
    assert operator.split
    split = functools.partial(operator.split, constants)
    if inputs:
        node = inputs[0]._node
        if not isinstance(node.operation, Source) or node.operation.source is not None:
            raise ArgumentError("it takes no input. Give it a `name`, and call pipe.feed_input.")
        node.operation = replace(node.operation, split=split)
        return inputs[0]
    source = Source(
        None,
        (Declared(None, None, None),),
        several=False,
        cycle="no",
        batch=True,
        batch_info=False,
        repeat_last=False,
        no_copy=constants.get("no_copy", False),
        blocking=constants.get("blocking", False),
        split=split,
    )
    return announce(Node(source, label, "cpu", name)).outputs(1)[0]


SourceLike = Callable[..., Any] | Iterable[Any] | Iterator[Any] | None


@overload
def external_source(
    source: SourceLike = None, num_outputs: None = None, **kwargs: Any
) -> DataNode: ...
@overload
def external_source(
    source: SourceLike = None, *, num_outputs: int, **kwargs: Any
) -> list[DataNode]: ...
@overload
def external_source(source: SourceLike, num_outputs: int, **kwargs: Any) -> list[DataNode]: ...
def external_source(
    source: SourceLike = None,
    num_outputs: int | None = None,
    *,
    cycle: bool | Literal["no", "quiet", "raise"] | None = None,
    name: str | None = None,
    device: Literal["cpu", "gpu"] = "cpu",
    layout: str | list[str] | None = None,
    dtype: DALIDataType | list[DALIDataType] | None = None,
    ndim: int | list[int] | None = None,
    cuda_stream: object = None,
    use_copy_kernel: bool | None = None,
    blocking: bool | None = None,
    batch: bool | None = True,
    repeat_last: bool = False,
    parallel: bool | None = None,
    no_copy: bool | None = None,
    prefetch_queue_depth: int | None = None,
    bytes_per_sample_hint: int | None = None,
    batch_info: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Bring your own data into the pipeline.

    `source` is a callable, an iterable or a generator function. It runs in the thread that calls
    `run()`, once for each batch and in order, up to the pipeline's `prefetch_queue_depth` batches
    early. Without one, give the data to `pipe.feed_input(name, data)` or `pipe.run(name=data)`;
    `blocking` then waits for another thread to feed it, and `repeat_last` reuses the last batch.

    A batch is an array whose first axis is the samples, or a list of samples: NumPy arrays,
    framework tensors or `bytes`. It may be smaller than the pipeline's `batch_size`. With
    `batch=False` the source gives one sample a call. With `num_outputs`, it gives a sequence with
    an entry for each output, and `layout`, `dtype` and `ndim` may be lists. The last two are
    checked, not converted to.

    A callable that takes an argument gets the batch's number in the epoch, a `types.BatchInfo`
    with `batch_info`, or a `types.SampleInfo` with `batch=False`. StopIteration ends the epoch,
    and `pipe.reset()` starts the next. An iterable is used up then, unless `cycle="raise"`; with
    `cycle="quiet"` it starts again by itself, and no epoch ends.

    Data is copied, so you may reuse your buffers. With `no_copy` it is read in place, and must not
    change until its batch has been returned.

    Data on a GPU comes through DLPack or `__cuda_array_interface__`, and stays there with
    `device="gpu"`. It is read once its producer's stream, and `cuda_stream` if given, have written
    it. `use_copy_kernel` is a hint that changes nothing here.

    With `parallel=True` the source runs in the pipeline's `py_num_workers` processes, at least
    `prefetch_queue_depth` batches early, and gives the same batches. Each worker has its own copy,
    so a callable must depend on its argument alone, and keep raising StopIteration past the end.
    An iterable stays with one worker. `bytes_per_sample_hint` sizes the shared memory at the start.
    """
    label = f"fn.external_source ({call_site()})"
    preserve = kwargs.pop("preserve", False)
    try:
        for unknown in kwargs:
            known = inspect.signature(external_source).parameters
            raise ArgumentError(f"there is no argument `{unknown}`.{nearest(unknown, known)}")
        if device not in ("cpu", "gpu", None):
            raise ArgumentError(f'`device` must be "cpu" or "gpu", not {device!r}.')
        count = _positive("num_outputs", num_outputs, 1)
        declared = map(
            Declared,
            _each("layout", layout, count, str),
            _each("dtype", dtype, count, DType),
            _each("ndim", ndim, count, int),
        )
        operation = Source(
            source,
            tuple(declared),
            several=num_outputs is not None,
            cycle=_cycle(source, cycle),
            batch=batch is None or bool(batch),
            batch_info=bool(batch_info),
            repeat_last=bool(repeat_last),
            no_copy=bool(no_copy),
            blocking=bool(blocking),
            parallel=bool(parallel),
            prefetch_queue_depth=_positive("prefetch_queue_depth", prefetch_queue_depth, 1),
            bytes_per_sample_hint=_positive("bytes_per_sample_hint", bytes_per_sample_hint, 0),
            cuda_stream=cuda_stream,
        )
        _check(operation)
        node = announce(Node(operation, label, device or "cpu", name))
        if preserve:
            keep(node)
    except ArgumentError as error:
        raise ArgumentError(f"{label}: {error}") from None
    outputs = node.outputs(count)
    return outputs[0] if num_outputs is None else outputs
