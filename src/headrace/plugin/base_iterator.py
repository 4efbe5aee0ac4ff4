"""The part of the framework iterators that knows no framework."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError, Error, ShapeError, without_secrets
from headrace.plugin import _checks, _count, _outputs
from headrace.plugin._count import Count
from headrace.plugin._epochs import LastBatchPolicy
from headrace.plugin._lockstep import Lockstep

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from headrace._engine.checkpoints.stored import Checkpoint, Counting
    from headrace._engine.clock import Mark
    from headrace._readers.order import DataSet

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
        *,
        ragged: _outputs.Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        # Programs written for DALI read these attributes, the private ones too. The rest are
        # mangled, so that they cannot collide with a subclass's own.
        self._pipes = _checks.pipelines(pipelines)
        self._num_gpus = len(self._pipes)
        self._reader_name = reader_name
        self._last_batch_policy = _checks.policy(last_batch_policy, fill_last_batch)
        self.output_map = _checks.names(output_map, "output_map")
        self.batch_size: int = self._pipes[0].max_batch_size

        self.__auto_reset = _checks.auto_reset(auto_reset)
        self.__wanted = _outputs.wishes(self.output_map, ragged, pad_value)
        self.__given: list[tuple[Pipeline, NDArray[np.int64]]] = []  # the last step's positions
        self.__cautioned = False
        policy, size = self._last_batch_policy, _checks.size(size)
        self.__count = Count(
            _count.rule_for(self._pipes, reader_name, size, last_batch_padded, policy)
        )
        self._size: int = self.__count.epoch.size
        if reader_name:
            meta = self._pipes[0].reader_meta(reader_name)
            self._size_no_pad, self._shards_num = meta["epoch_size"], meta["number_of_shards"]
        if self.__count.epoch.steps == 0:
            problem = (
                f"LastBatchPolicy.DROP leaves no batch: an epoch has {self._size} samples, and a "
                f"step takes {self.batch_size * (1 if reader_name else self._num_gpus)}. "
                "Use a smaller batch_size, or LastBatchPolicy.PARTIAL."
            )
            if prepare_first_batch:
                raise ArgumentError(problem)
            _checks.warn(problem)

        self.__lockstep = Lockstep(self._pipes)
        resumed = self.__resume()
        self._size = self.__count.epoch.size
        parts = weakref.ref(self.__count), weakref.ref(self.__lockstep)
        for row, pipe in enumerate(self._pipes):
            if isinstance(pipe, Pipeline):
                pipe._standing = partial(_standing, *parts, row)
        if prepare_first_batch:
            if not (self.__lockstep.fetch() or resumed):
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

    def _rows_due(self) -> list[int]:
        """For each pipeline, the rows of the last step that are not there just to fill it."""
        epoch, batch, pipes = self.__count.epoch, self.batch_size, self._pipes
        before = max(self.__count.step - 1, 0) * batch
        if epoch.steps is None:
            return [batch] * len(pipes)
        if self._reader_name:
            shards = [pipe.reader_meta(self._reader_name)["shard_id"] for pipe in pipes]
            left = [epoch.due.left[shard] - before for shard in shards]
        else:
            left = [epoch.due.left[0] - before * len(pipes) - i * batch for i in range(len(pipes))]
        return [min(max(count, 0), batch) for count in left]

    def __len__(self) -> int:
        """The batches in this epoch, or 0 where only the source knows."""
        return self.__count.epoch.length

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
        epoch = self.__count.epoch
        if self.__count.over or not self.__fetch():
            if self.__auto_reset:
                self.reset()
            raise StopIteration

        if epoch.caution and not self.__cautioned:
            self.__cautioned = True
            _checks.warn(f"{type(self).__name__}: {epoch.caution}")

        self.__count.step += 1
        self.__given = []
        batches = self.__lockstep.take()
        last_step = epoch.last_step if self.__count.step == epoch.steps else None
        step = []
        for pipe, batch, keep in zip(
            self._pipes, batches, last_step or [None] * len(batches), strict=False
        ):
            rows = None if keep is None else _rows_before(pipe, keep)
            if batch and (rows != 0 or keep == 0):
                step.append(self.__convert(pipe, batch, rows))
                if scheduler := getattr(pipe, "_scheduler", None):
                    self.__given.append((pipe, scheduler.read_at[:rows]))
        return step

    def next(self) -> list[dict[str, _Tensor]]:
        """The same as `next(iterator)`."""
        return self.__next__()

    def reset(self) -> None:
        """Start the next epoch. Before the end of an epoch of known size, this does nothing."""
        if self.__can_reset():
            self.__lockstep.end_epoch(
                drop_step=self.__count.drops,
                counted=self.__count.epoch.steps is not None,
            )
            self.__count.begin_epoch()
            self._size = self.__count.epoch.size
        elif self.__count.step:
            _checks.warn(
                f"{type(self).__name__}.reset() is ignored after {self.__count.step} of an epoch's "
                f"{self.__count.epoch.steps} batches: iteration goes on where it stopped. "
                "To start over, make a new pipeline and iterator."
            )

    def checkpoints(self) -> list[bytes]:
        """A checkpoint for each pipeline, as of the last batch that this iterator gave.

        An iterator over pipelines that are restored from them goes on in the same epoch. See
        `Pipeline.checkpoint` for what may change in between.
        """
        return [pipe.checkpoint() for pipe in self._pipes]

    @property
    def class_names(self) -> tuple[str, ...]:
        """The name of each label, by label. Empty where the reader's data has none."""
        return _count.reader_of(self._pipes[0], self._reader_name).data.classes

    @property
    def sample_indices(self) -> list[NDArray[np.int64]]:
        """For each dict of the last step, its samples' indices in the reader's data."""
        return [indices for _, indices in self.__samples()]

    @property
    def sample_paths(self) -> list[list[str]]:
        """For each dict of the last step, its samples' files, with the record or key in each."""
        return [
            [without_secrets(data.name(at)) for at in indices.tolist()]
            for data, indices in self.__samples()
        ]

    def __samples(self) -> Iterator[tuple[DataSet, NDArray[np.int64]]]:
        for pipe, positions in self.__given:
            reader = _count.reader_of(pipe, self._reader_name)
            yield reader.data, reader.indices_at(positions)

    def __resume(self) -> bool:
        """Go on where the pipelines' checkpoints were made, if they have just been restored."""
        saved = [_restored(pipe) for pipe in self._pipes]
        if not any(saved):
            return False
        countings = [one.counting for one in saved if one]
        steps = {one and (one.rule, one.epoch, one.step) for one in countings}
        if len(countings) < len(saved) or len(steps) > 1:
            raise ArgumentError(
                "The pipelines of an iterator must all be restored, from checkpoints of one step. "
                "Give each its entry of iterator.checkpoints()."
            )
        self.__count.resume(countings[0])
        rewinds = [bool(one and one.rewinds) for one in countings]
        self.__lockstep.resume(rewinds, counted=self.__count.epoch.steps is not None)
        return True

    def __can_reset(self) -> bool:
        return self.__count.over or (self.__count.epoch.steps is None and self.__count.step > 0)

    def __fetch(self) -> bool:
        if self.__lockstep.fetch():
            return True
        self.__count.source_ended = True
        if self.__count.epoch.steps is not None:
            _checks.warn(
                f"{type(self).__name__}: the source ended after {self.__count.step} of the epoch's "
                f"{self.__count.epoch.steps} batches. Pass the true size, or leave size out."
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
        for name, output in zip(self.output_map, outputs, strict=True):
            short = len(output) != self.batch_size and self.__count.epoch.steps is not None
            if short and len(output) != _rows_before(pipe, self.batch_size):
                raise ShapeError(
                    f"Output {name!r} has {len(output)} samples, not the batch size of "
                    f"{self.batch_size}, so the epoch cannot be counted. For batches that vary in "
                    "size, leave out size and reader_name."
                )
        converted = [
            _outputs.convert(output, wanted, self._to_framework, pipe.device_id, slice(keep))
            for output, wanted in zip(outputs, self.__wanted, strict=True)
        ]
        return _outputs.by_name(self.__wanted, converted)


def _restored(pipe: Pipeline) -> Checkpoint | None:
    """Its checkpoint, unless it has run since."""
    saved: Checkpoint | None = getattr(pipe, "_restored", None)
    return saved if saved and saved.mark == pipe._built().mark else None


def _standing(
    count: weakref.ref[Count], lockstep: weakref.ref[Lockstep], row: int
) -> tuple[Mark, Counting] | None:
    """By weak references, so that a pipeline does not keep its iterator alive."""
    epochs, lanes = count(), lockstep()
    if epochs is None or lanes is None:
        return None
    mark, rewinds = lanes.standing(row)
    return (mark, epochs.saved(rewinds)) if mark else None


def _rows_before(pipe: Pipeline, slot: int) -> int:
    """How many of the first `slot` samples of the pipeline's last batch were not skipped."""
    kept = pipe._built().kept if getattr(pipe, "on_error", "") == "skip" else None
    return slot if kept is None else int(kept[:slot].sum())
