"""The part of the Loaders that knows no framework."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from headrace._engine import settings
from headrace._engine.checkpoints import resuming
from headrace._errors import ArgumentError, without_secrets
from headrace._operators.arguments import Kind
from headrace.plugin import _checks, _count, _outputs, _place
from headrace.plugin._driver import Course, Driver
from headrace.plugin._pass import Pass, Step
from headrace.plugin._place import Order, Place, State
from headrace.plugin._plan import Plan, Setting

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from headrace import Pipeline

_Tensor = TypeVar("_Tensor")


class BaseLoader(Generic[_Tensor]):
    """Each `for` loop over it is an epoch: every sample once, in `len(loader)` steps on all ranks.

    A batch is a tuple of the pipeline's outputs, or with `names` a dict. The loader shards and
    pads the pipeline's readers itself, and the last batches are short. With external sources
    alone, an epoch lasts until one ends.

    Args:
        pipeline: It is built when the loader is first used.
        names: A distinct name for each output, in order.
        shuffle: Whether each epoch has a new order of all samples. By default, the reader's
            `random_shuffle` or `shuffle_after_epoch` decides.
        seed: Of that order; the same on all ranks. By default, a single rank follows its
            pipeline's seed, and several use 0.
        drop_last: Give full batches only, and leave out the samples that make no whole step.
        rank, world_size: This process, and the number that share each epoch. By default, the
            reader's `shard_id` and `num_shards` if it has several, or else the framework's.
        reader_name: The reader whose samples make an epoch, where readers differ in length.
        ragged: For outputs whose samples differ in shape. "list" gives a tensor for each sample.
            "pad" fills them up to the largest, and gives each sample's own lengths too: in a pair
            with the output, or under the key `NAME_shape`. A dict chooses by output name or index.
        pad_value: What "pad" fills with.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str] | None = None,
        *,
        shuffle: bool | None = None,
        seed: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        reader_name: str | None = None,
        ragged: _outputs.Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        self.pipeline = _checks.one_pipeline(pipeline)
        self.batch_size: int = pipeline.max_batch_size
        self.__names = None if names is None else _checks.names(names, "names")
        self.__shuffle = None if shuffle is None else Kind(bool).constant("shuffle", shuffle)
        self.__seed = None if seed is None else settings.whole("seed", seed, 0, 2**63 - 1)
        self.__drop_last: bool = Kind(bool).constant("drop_last", drop_last)
        self.__given_ranks = _checks.ranks(rank, world_size)
        self.__reader_name = reader_name
        self.__ragged = ragged, pad_value
        self.__driver: Driver | None = None
        self.__wanted: list[_outputs.Wanted] = []

        self.__place = Place()  # the next loop starts here, unless one has started since
        self.__pass: Pass | None = None  # that one
        self.__resumed: Place | None = None  # until a loop starts
        self.__order: Order | None = None  # a resumed run's
        self.__indices: NDArray[np.int64] = np.empty(0, np.int64)
        self._queued_state: dict[str, Any] | None = None  # the user's, while a queue draws ahead

    def _to_framework(self, array: NDArray[Any], on_gpu: bool, device_id: int | None) -> _Tensor:
        """Wrap one output. Nothing overwrites `array` while it is referenced."""
        raise NotImplementedError

    def _ranks(self) -> tuple[int, int]:
        """The framework's rank and world size, as of now."""
        return 0, 1

    def _epoch_samples(self) -> int:
        """An epoch's samples, on all ranks together."""
        if not (leader := self.__built().leader):
            raise TypeError("This Loader has no len(), since only its external source knows it.")
        return int(leader.meta["epoch_size"])

    def _rank_samples(self) -> int:
        """The samples that this rank gives in a whole epoch."""
        size, (rank, setting) = self._epoch_samples(), self.__setting()
        return Plan(size, setting).given(rank, setting.steps(size))

    def __len__(self) -> int:
        """The steps of a whole epoch, which are the same on all ranks and in all epochs."""
        size = self._epoch_samples()
        return self.__setting()[1].steps(size)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, also after a `break`; or the rest of one that was resumed.

        A batch with a bad sample raises `headrace.DataError` and counts as a step. The same
        iterator then goes on with the next.
        """
        self._queued_state = None
        return _Batches(self.__begin, self.__convert)

    @property
    def epoch(self) -> int:
        """The epoch that is under way, or else the one that comes next. It counts from 0."""
        return self.__standing().epoch

    def set_epoch(self, epoch: int) -> None:
        """Make the next loop that epoch, from its start or from where it was just resumed."""
        epoch = settings.whole("epoch", epoch, 0, _place.MOST_EPOCHS)
        standing = self.__standing()
        if self.__resumed and self.__resumed.epoch == epoch:
            self.__place = self.__resumed
        else:
            before = standing.following().before if epoch > standing.epoch else standing.before
            self.__place = Place(epoch, (), before if epoch else 0)
        self.__pass = self._queued_state = None

    def reset(self) -> None:
        """Make the next loop start `self.epoch` from its beginning."""
        self.__resumed = None
        self.set_epoch(self.epoch)

    def state_dict(self) -> dict[str, Any]:
        """Where the loader stands after the last batch that it gave, as a little JSON data.

        It is the same on all ranks, so one rank's serves them all.
        """
        return copy.deepcopy(self._queued_state) or self._own_state()

    def _own_state(self) -> dict[str, Any]:
        descriptions = self.__built().descriptions()
        order = self.__pass.course.order if self.__pass else self.__order_for(self.__setting()[1])
        return _place.dump(State(self.__standing(), order, descriptions))

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Make the next loop give the samples that the saved epoch had left, each once.

        The world size, the batch size and `drop_last` may differ. Other data is refused.
        """
        driver = self.__built()
        place, order, then = _place.load(state_dict)
        if len(then) != len(driver.readers):
            raise ArgumentError(
                f"The loader's state is of a pipeline with {len(then)} readers, and this one has "
                f"{len(driver.readers)}."
            )
        for saved, now in zip(then, driver.descriptions(), strict=True):
            try:
                resuming.compare(saved, now)
            except ArgumentError as error:
                raise ArgumentError(f"load_state_dict(): {error}") from None
        over = self.__is_over(place)
        self.__place = place.following() if over else place
        self.__pass, self.__resumed, self.__order = None, place, order
        self._queued_state = None

    def close(self) -> None:
        """Close the pipeline, as deletion does. Your batches stay valid."""
        self.pipeline.close()

    @property
    def class_names(self) -> tuple[str, ...]:
        """The name of each label, by label. Empty where the reader's data has none."""
        return _count.reader_of(self.pipeline, self.__reader_name).data.classes

    @property
    def sample_indices(self) -> NDArray[np.int64]:
        """The last batch's samples, as indices in the reader's data."""
        _count.reader_of(self.pipeline, self.__reader_name)  # says so if there is none
        return self.__indices

    @property
    def sample_paths(self) -> list[str]:
        """The last batch's files, with the record or key in each."""
        data = _count.reader_of(self.pipeline, self.__reader_name).data
        return [without_secrets(data.name(index)) for index in self.__indices.tolist()]

    def __built(self) -> Driver:
        if self.__driver is None:
            driver = Driver(self.pipeline, self.__reader_name, self.__shuffle)
            count = self.pipeline.num_outputs
            if self.__names is not None and len(self.__names) != count:
                raise ArgumentError(
                    f"names is {self.__names}, but the pipeline has {count} outputs. Give one name "
                    "for each."
                )
            if not driver.leader and (self.__shuffle or self.__drop_last or self.__seed):
                raise ArgumentError(
                    "shuffle, seed and drop_last need a reader. This pipeline has none, so its "
                    "external source decides the order and the batches."
                )
            self.__wanted = _outputs.wishes(self.__names or list(range(count)), *self.__ragged)
            self.__driver = driver
        return self.__driver

    def __setting(self) -> tuple[int, Setting]:
        """This rank and what it shares with the others. A process group may start at any time."""
        leader = self.__built().leader
        wired = (leader.meta["shard_id"], leader.meta["number_of_shards"]) if leader else (0, 1)
        if self.__given_ranks and wired not in ((0, 1), self.__given_ranks):
            raise ArgumentError(
                f"rank and world_size are {self.__given_ranks}, but the reader's shard_id and "
                f"num_shards are {wired}. Leave out the reader's."
            )
        rank, ranks = self.__given_ranks or (wired if wired[1] > 1 else self._ranks())
        setting = Setting(ranks, self.batch_size, self.__drop_last)
        if not leader and ranks > 1:
            raise ArgumentError(
                f"Only a reader's samples can be shared among {ranks} ranks, and this pipeline has "
                "none. Let its external source give this rank's part, and pass world_size=1."
            )
        if leader and not setting.steps(size := leader.meta["epoch_size"]):
            raise ArgumentError(
                f"drop_last leaves no batch: an epoch has {size} samples, and a step takes "
                f"{ranks * self.batch_size}. Use a smaller batch_size, or drop_last=False."
            )
        return rank, setting

    def __order_for(self, setting: Setting) -> Order:
        order = self.__built().default_order(setting.ranks)
        return self.__order or (order if self.__seed is None else order._replace(seed=self.__seed))

    def __standing(self) -> Place:
        return self.__pass.place if self.__pass else self.__place

    def __is_over(self, place: Place) -> bool:
        leader = self.__built().leader
        if not leader:
            if any(leg.setting.batch != self.batch_size for leg in place.legs):
                raise ArgumentError(
                    f"batch_size was {place.legs[-1].setting.batch} when the loader's state was "
                    f"saved, and is {self.batch_size}. Without a reader, it must stay the same."
                )
            return False
        left = None
        for count, leg in enumerate(place.legs):
            left = (
                Plan(leader.meta["epoch_size"], leg.setting, place.legs[:count]).steps - leg.steps
            )
            if left < 0:
                raise _place.damaged()
        return left == 0

    def __begin(self) -> Pass:
        driver, (rank, setting) = self.__built(), self.__setting()
        place = self.__standing()
        if self.__pass and not self.__pass.ended:
            place = place.following()
        goes_on = place.legs and place.legs[-1].setting == setting
        earlier, step = (place.legs[:-1], place.legs[-1].steps) if goes_on else (place.legs, 0)
        plan, first = None, place.before
        if driver.leader:
            size = driver.leader.meta["epoch_size"]
            plan = Plan(size, setting, earlier)
            # Later epochs get the draws that they would have had without a change of setting.
            first = (place.epoch + 1) * setting.steps(size) - plan.steps
        course = Course(place.epoch, rank, self.__order_for(setting), plan, first)
        self.__pass = Pass(driver, course, setting, place._replace(legs=earlier), step)
        self.__resumed = None
        return self.__pass

    def __convert(self, step: Step) -> Any:
        device_id = self.pipeline.device_id
        converted = tuple(
            _outputs.convert(output, wanted, self._to_framework, device_id, step.rows)
            for output, wanted in zip(step.outputs, self.__wanted, strict=True)
        )
        self.__indices = step.indices
        return converted if self.__names is None else _outputs.by_name(self.__wanted, converted)


class _Batches:
    """It begins at its first `next`, since trainers call `iter` before `set_epoch`, and twice."""

    def __init__(self, begin: Callable[[], Pass], convert: Callable[[Step], Any]) -> None:
        self._begin = begin
        self._convert = convert
        self._pass: Pass | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self._pass = self._pass or self._begin()
        return self._convert(self._pass.step())
