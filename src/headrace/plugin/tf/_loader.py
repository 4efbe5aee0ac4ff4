"""`Loader`, for TensorFlow and Keras."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import tensorflow as tf

from headrace._errors import ArgumentError
from headrace.plugin import _outputs
from headrace.plugin._loader import BaseLoader
from headrace.plugin.tf import _readings, _tensors
from headrace.plugin.tf._bridge import Bridge

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace._tape.batch import Array

_thread = threading.local()


class Loader(BaseLoader[tf.Tensor]):
    __doc__ = BaseLoader.__doc__
    __module__ = "headrace.plugin.tf"

    def __init__(
        self, pipeline: Pipeline, names: Sequence[str] | None = None, **options: Any
    ) -> None:
        super().__init__(pipeline, names, **options)
        self.__names = [names] if isinstance(names, str) else None if names is None else list(names)
        self.__options = options

    def _to_framework(self, array: Any, on_gpu: bool, device_id: int | None) -> tf.Tensor:
        convert = _tensors.to_host if hasattr(_thread, "feeds_dataset") else _tensors.to_tensorflow
        return convert(array, on_gpu, device_id)

    def as_dataset(self, output_signature: Any = None) -> tf.data.Dataset:
        """A dataset that knows its length, for Keras. Each pass over it is the next epoch.

        `output_signature` is a `tf.TensorSpec` for each tensor of a batch, nested as they are. It
        is needed only where the graph cannot tell the types, as with some external sources.
        """
        try:
            steps = len(self)
        except ArgumentError:
            raise
        except TypeError:
            steps = None
        signature = self.__signature() if output_signature is None else output_signature
        specs = tf.nest.flatten(signature)
        worker = _readings.shared(self.pipeline).worker
        dataset = Bridge(lambda: _Epoch(self, specs), specs, worker).dataset()
        with tf.device("CPU:0"):
            nest = tf.autograph.experimental.do_not_convert(
                lambda *tensors: tf.nest.pack_sequence_as(signature, tensors)
            )
            dataset = dataset.map(nest)
            if steps is not None:
                dataset = dataset.apply(tf.data.experimental.assert_cardinality(steps))
            # It is sharded already, by its own rank.
            options = tf.data.Options()
            if self.__options.get("world_size", 1) not in (None, 1):
                off = tf.data.experimental.AutoShardPolicy.OFF
                options.experimental_distribute.auto_shard_policy = off
            return dataset.with_options(options)

    def __signature(self) -> Any:
        known = _tensors.known_specs(self.pipeline, full=bool(self.__options.get("drop_last")))
        if not known:
            raise ArgumentError(
                "The types of this pipeline's outputs depend on its data. Give output_signature, "
                "or the external source's dtype and layout."
            )
        ragged = self.__options.get("ragged", "error")
        wanted = _outputs.wishes(self.__names or list(range(len(known))), ragged, 0)
        if any(one.form == "list" for one in wanted):
            raise ArgumentError('A dataset cannot hold ragged="list". Use ragged="pad".')
        specs = tuple(
            (spec, tf.TensorSpec([spec.shape[0], spec.shape.rank - 1], tf.int64))
            if one.form == "pad"
            else spec
            for spec, one in zip(known, wanted, strict=True)
        )
        return _outputs.by_name(wanted, specs) if self.__names else specs


class _Epoch:
    """No generator, since it goes on after a bad batch."""

    def __init__(self, loader: Loader, specs: Sequence[tf.TensorSpec]) -> None:
        _thread.feeds_dataset = True
        self._batches = iter(loader)
        self._specs = specs

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> list[Array]:
        return _tensors.as_declared(tf.nest.flatten(next(self._batches)), self._specs)
