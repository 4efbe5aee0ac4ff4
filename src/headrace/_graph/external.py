"""`fn.external_source`: the user's own data as a node."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np

from headrace._enums import DALIDataType
from headrace._errors import ArgumentError
from headrace._graph.calls import keep, nearest
from headrace._graph.nodes import DataNode, Node, announce, caller
from headrace._operators.arguments import DType, Kind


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

    @property
    def iterates(self) -> bool:
        return _iterates(self.source)


def _iterates(source: Any) -> bool:
    return inspect.isgeneratorfunction(getattr(source, "func", source)) or (
        isinstance(source, Iterable) or (hasattr(source, "__getitem__") and not callable(source))
    )


def _each(name: str, value: Any, count: int, annotation: Any) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * count
    if len(values) != count:
        raise ArgumentError(f"`{name}` has {len(values)} entries, for {count} outputs.")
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
    bytes_per_sample_hint: int | list[int] | None = None,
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
    and `pipe.reset()` starts the next. With `cycle="quiet"` an iterable starts again by itself.

    Data is copied, so you may reuse your buffers. With `no_copy` it is read in place, and must not
    change until its batch has been returned. `cuda_stream`, `use_copy_kernel`,
    `prefetch_queue_depth` and `bytes_per_sample_hint` are hints that change nothing here.
    `parallel=True` is not supported.
    """
    label = f"fn.external_source ({caller()[0]})"
    preserve = kwargs.pop("preserve", False)
    try:
        for unknown in kwargs:
            known = inspect.signature(external_source).parameters
            raise ArgumentError(f"there is no argument `{unknown}`.{nearest(unknown, known)}")
        if parallel:
            raise ArgumentError("`parallel` is not supported. Leave it out, for the same batches.")
        if device not in ("cpu", "gpu", None):
            raise ArgumentError(f'`device` must be "cpu" or "gpu", not {device!r}.')
        if source is None and (num_outputs is not None or batch is False):
            raise ArgumentError("`num_outputs` and `batch=False` need a `source`.")
        if source is not None and not (callable(source) or _iterates(source)):
            raise ArgumentError(f"`source` must be callable or iterable, not {source!r:.80}.")
        if source is not None and repeat_last:
            raise ArgumentError("`repeat_last` is for fed data, and does not go with a `source`.")
        count = 1 if num_outputs is None else Kind(int).constant("num_outputs", num_outputs)
        if count < 1:
            raise ArgumentError(f"`num_outputs` must be at least 1, not {count}.")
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
        )
        node = announce(Node(operation, label, device or "cpu", name))
        if preserve:
            keep(node)
    except ArgumentError as error:
        raise ArgumentError(f"{label}: {error}") from None
    outputs = node.outputs(count)
    return outputs[0] if num_outputs is None else outputs
