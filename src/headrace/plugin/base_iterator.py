"""The part of the framework iterators that knows no framework."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError, Error, ShapeError
from headrace.plugin import _epochs
from headrace.plugin._epochs import Epoch, LastBatchPolicy
from headrace.plugin._lockstep import Lockstep

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["LastBatchPolicy"]

_Tensor = TypeVar("_Tensor")


class _DaliBaseIterator(Generic[_Tensor]):
    """Counts epochs over pipelines that run in step. A framework supplies `_to_framework`."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        # Programs written for DALI read these attributes, the private ones too. The rest are
        # mangled, so that they cannot collide with a subclass's own.
        self._pipes = _check_pipelines(pipelines)
        self._num_gpus = len(self._pipes)
        self._reader_name = reader_name
        self._last_batch_policy = _check_policy(last_batch_policy, fill_last_batch)
        self.output_map = _check_names(output_map)
        self.batch_size: int = self._pipes[0].max_batch_size

        self.__auto_reset = _check_auto_reset(auto_reset)
        self.__epochs = self.__plan(_check_size(size), last_batch_padded)
        self.__cautioned = False
        self.__begin_epoch()
        if self.__epoch.steps == 0:
            problem = (
                f"LastBatchPolicy.DROP leaves no batch: an epoch has {self._size} samples, and a "
                f"step takes {self.batch_size * (1 if reader_name else self._num_gpus)}. "
                "Use a smaller batch_size, or LastBatchPolicy.PARTIAL."
            )
            if prepare_first_batch:
                raise ArgumentError(problem)
            _warn(problem)

        self.__lockstep = Lockstep(self._pipes)
        if prepare_first_batch:
            if not self.__lockstep.fetch():
                raise Error(
                    "The pipeline's source ended before its first batch. If its data comes later, "
                    "pass prepare_first_batch=False."
                )
            self.__lockstep.raise_unless_bad_data()

    def _to_framework(self, array: NDArray[Any], on_gpu: bool, device_id: int | None) -> _Tensor:
        """Wrap one output of one pipeline. Nothing overwrites `array` while it is referenced."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The samples in this epoch: a shard's with `reader_name`, otherwise the `size` given."""
        return self._size

    def __len__(self) -> int:
        """The batches in this epoch, or 0 where only the source knows."""
        return self.__epoch.length

    def __iter__(self) -> Self:
        """Go on with this epoch, or start the next if it is over."""
        if self.__can_reset():
            self.reset()
        return self

    def __next__(self) -> list[dict[str, _Tensor]]:
        """Return the next batch of each pipeline, as a dict keyed by `output_map`.

        A batch with a bad sample raises `headrace.DataError` and counts toward the epoch; the
        next call returns the batch after it. Skipped samples count too, and a pipeline that has
        none left in a step takes no part in it.
        """
        while not (step := self.__next_step()):
            pass
        return step

    def __next_step(self) -> list[dict[str, _Tensor]]:
        epoch = self.__epoch
        if self.__is_over() or not self.__fetch():
            if self.__auto_reset:
                self.reset()
            raise StopIteration

        if epoch.caution and not self.__cautioned:
            self.__cautioned = True
            _warn(f"{type(self).__name__}: {epoch.caution}")

        self.__step += 1
        batches = self.__lockstep.take()
        last_step = epoch.last_step if self.__step == epoch.steps else None
        step = []
        for pipe, batch, keep in zip(
            self._pipes, batches, last_step or [None] * len(batches), strict=False
        ):
            rows = None if keep is None else _rows_before(pipe, keep)
            if batch and (rows != 0 or keep == 0):
                step.append(self.__convert(pipe, batch, rows))
        return step

    def next(self) -> list[dict[str, _Tensor]]:
        """The same as `next(iterator)`."""
        return self.__next__()

    def reset(self) -> None:
        """Start the next epoch. Before the end of an epoch of known size, this does nothing."""
        if self.__can_reset():
            self.__lockstep.end_epoch(
                drop_step=self.__epoch.drops_last and not self.__source_ended,
                counted=self.__epoch.steps is not None,
            )
            self.__begin_epoch()
        elif self.__step:
            _warn(
                f"{type(self).__name__}.reset() is ignored after {self.__step} of an epoch's "
                f"{self.__epoch.steps} batches: iteration goes on where it stopped. "
                "To start over, make a new pipeline and iterator."
            )

    def __plan(self, size: int, padded: bool) -> Iterator[Epoch]:
        name, policy = self._reader_name, self._last_batch_policy
        if name and (size > 0 or padded):
            given = "size" if size > 0 else "last_batch_padded"
            raise ArgumentError(
                f"{given} cannot go with reader_name, which finds it. Leave it out."
            )
        if not name and size < 0 and self._num_gpus > 1:
            raise ArgumentError(
                "Several pipelines need reader_name or size, to end an epoch together."
            )
        for pipe in self._pipes:
            pipe.build()
        if name:
            reader, shard_ids = _describe_reader(self._pipes, name)
            return _epochs.reader_epochs(reader, shard_ids, self.batch_size, policy)
        if size > 0:
            return _epochs.sized_epochs(size, self.batch_size, self._num_gpus, policy, padded)
        return _epochs.open_epochs()

    def __begin_epoch(self) -> None:
        self.__epoch: Epoch = next(self.__epochs)
        self._size: int = self.__epoch.size
        self.__step = 0
        self.__source_ended = False

    def __is_over(self) -> bool:
        return self.__source_ended or self.__step == self.__epoch.steps

    def __can_reset(self) -> bool:
        return self.__is_over() or (self.__epoch.steps is None and self.__step > 0)

    def __fetch(self) -> bool:
        if self.__lockstep.fetch():
            return True
        self.__source_ended = True
        if self.__epoch.steps is not None:
            _warn(
                f"{type(self).__name__}: the source ended after {self.__step} of the epoch's "
                f"{self.__epoch.steps} batches. Pass the true size, or leave size out."
            )
        return False

    def __convert(
        self, pipe: Pipeline, outputs: Sequence[Any], keep: int | None = None
    ) -> dict[str, _Tensor]:
        if len(outputs) != len(self.output_map):
            raise ArgumentError(
                f"output_map is {self.output_map}, but the pipeline has {len(outputs)} outputs. "
                "Give one name for each."
            )
        converted = {}
        for name, output in zip(self.output_map, outputs, strict=True):
            on_gpu = output.device == "gpu"
            array = _dense_array(name, output.as_cpu() if on_gpu else output)
            short = len(array) != self.batch_size and self.__epoch.steps is not None
            if short and len(array) != _rows_before(pipe, self.batch_size):
                raise ShapeError(
                    f"Output {name!r} has {len(array)} samples, not the batch size of "
                    f"{self.batch_size}, so the epoch cannot be counted. For batches that vary in "
                    "size, leave out size and reader_name."
                )
            if keep is not None:
                array = array[:keep]
            converted[name] = self._to_framework(array, on_gpu, pipe.device_id)
        return converted


def _rows_before(pipe: Pipeline, slot: int) -> int:
    """How many of the first `slot` samples of the pipeline's last batch were not skipped."""
    kept = pipe._built().kept if getattr(pipe, "on_error", "") == "skip" else None
    return slot if kept is None else int(kept[:slot].sum())


def _dense_array(name: str, output: Any) -> NDArray[Any]:
    if not output.is_dense_tensor():
        shapes = [tuple(shape) for shape in output.shape()]
        odd = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
        if odd is not None:
            first, other = (_describe_sample(output, i, shapes[i]) for i in (0, odd))
            raise ShapeError(
                f"Output {name!r} cannot become one tensor, since its samples differ in shape: "
                f"{first}, but {other}. Resize or crop them to one shape in the pipeline, or take "
                "them one by one from pipe.run().",
                source=output[odd].source_info(),
            )
    array: NDArray[Any] = output.as_array()
    return array


def _describe_sample(output: Any, index: int, shape: tuple[int, ...]) -> str:
    source = output[index].source_info()
    return f"sample {index}{f' ({source})' if source else ''} is {shape}"


def _describe_reader(pipes: Sequence[Pipeline], name: str) -> tuple[_epochs.Reader, list[int]]:
    """Return what the pipelines' readers share, and the shard that each starts on."""
    metas = [pipe.reader_meta(name) for pipe in pipes]
    for key in ("epoch_size", "number_of_shards", "pad_last_batch", "stick_to_shard"):
        values = [meta[key] for meta in metas]
        if len(set(values)) > 1:
            raise ArgumentError(
                f"The readers named {name!r} differ in {key}: {values}. "
                "The pipelines of one iterator may differ in shard_id only."
            )
    reader = _epochs.Reader(
        samples=metas[0]["epoch_size"],
        shards=metas[0]["number_of_shards"],
        padded=bool(metas[0]["pad_last_batch"]),
        sticks=bool(metas[0]["stick_to_shard"]),
        shuffled=_shuffles(pipes[0], name),
    )
    return reader, [meta["shard_id"] for meta in metas]


def _shuffles(pipe: Pipeline, name: str) -> bool:
    """A reader that shuffles is for training, where an epoch's exact samples do not matter."""
    if not isinstance(pipe, Pipeline):
        return False
    nodes = (call.node for call in pipe._built().program.calls if call.node.name == name)
    keys = ("random_shuffle", "shuffle_after_epoch")
    return any(node.constants.get(key) for node in nodes for key in keys)


def _check_pipelines(pipelines: Any) -> list[Pipeline]:
    pipes = list(pipelines) if isinstance(pipelines, Sequence) else [pipelines]
    if not pipes:
        raise ArgumentError("pipelines is empty. Give a pipeline, or a list of them.")
    for pipe in pipes:
        # By interface rather than by class: anything that runs like a pipeline will do.
        if not hasattr(pipe, "run"):
            hint = " Call the function to get its pipeline." if callable(pipe) else ""
            raise ArgumentError(f"pipelines takes pipelines, not {type(pipe).__name__}.{hint}")
    if len({id(pipe) for pipe in pipes}) < len(pipes):
        raise ArgumentError("pipelines holds one pipeline twice. Make one for each shard.")
    sizes = [pipe.max_batch_size for pipe in pipes]
    if len(set(sizes)) > 1:
        raise ArgumentError(f"The pipelines must share one batch_size, but have {sizes}.")
    return pipes


def _check_names(output_map: Any) -> list[str]:
    try:
        names = [output_map] if isinstance(output_map, str) else list(output_map)
        distinct = len(set(names)) == len(names)
    except TypeError:
        distinct = False
    if not distinct:
        raise ArgumentError(
            f"output_map must list a distinct name for each output: {output_map!r}."
        )
    return names


def _check_size(size: Any) -> int:
    try:
        # Truncated, since programs pass `samples / world_size`.
        count = -1 if size is None else int(size)
    except (TypeError, ValueError, OverflowError):
        count = 0
    if count == 0:
        raise ArgumentError(f"size must be a number of samples, or -1 if unknown, not {size!r}.")
    return count


def _check_auto_reset(auto_reset: Any) -> bool:
    if auto_reset not in (True, "yes", False, "no", None):
        raise ArgumentError(
            f'auto_reset must be True or "yes", or else False, "no" or None, not {auto_reset!r}.'
        )
    return auto_reset in (True, "yes")


def _check_policy(policy: Any, fill_last_batch: bool | None) -> LastBatchPolicy:
    if fill_last_batch is not None:
        chosen = LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
        _warn(
            f"fill_last_batch is deprecated: pass last_batch_policy={chosen}.", DeprecationWarning
        )
        return chosen
    if not isinstance(policy, LastBatchPolicy):
        raise ArgumentError(
            f"last_batch_policy must be LastBatchPolicy.FILL, .DROP or .PARTIAL, not {policy!r}."
        )
    return policy


def _warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's line, however many of our frames lie between."""
    ours = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
