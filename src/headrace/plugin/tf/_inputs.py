"""Feeds a pipeline's external sources from datasets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from headrace._errors import ArgumentError, nearest

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace._tape.batch import Array


@dataclass
class Input:
    """A dataset that feeds an external source.

    Args:
        dataset: Each element is one tensor. A string counts as its bytes, for a decoder.
        layout: Of a sample. By default, the external source's.
        batch: Whether the elements are batches. Single samples may differ in shape. None stands
            for the external source's own setting, which is True.
    """

    __module__ = "headrace.plugin.tf.experimental"

    dataset: tf.data.Dataset
    layout: str | None = field(default=None, kw_only=True)
    batch: bool | None = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.dataset, tf.data.Dataset):
            raise ArgumentError(f"An input must be a tf.data.Dataset, not {self.dataset!r:.80}.")
        if not isinstance(self.dataset.element_spec, tf.TensorSpec):
            raise ArgumentError(
                f"An input's elements must be single tensors, not {self.dataset.element_spec}. "
                "Use `map` to make a dataset for each external source."
            )


def named_inputs(pipe: Pipeline, given: Any) -> dict[str, Input]:
    """One for each external source that has no `source`."""
    if not isinstance(given, Mapping):
        raise ArgumentError(f"input_datasets must be a dict of datasets, not {given!r:.80}.")
    fed = [x for x in pipe._built().feeders if x.spec.source is None]
    names = [feeder.node.name or "" for feeder in fed]
    for name in given.keys() - set(names):
        raise ArgumentError(
            f"input_datasets has {name!r}, but no output depends on an external source of that "
            f"name without a `source`.{nearest(str(name), names)}"
        )
    for feeder in fed:
        if feeder.node.name not in given and not feeder.spec.repeat_last:
            raise ArgumentError(
                f"{feeder.node.label}: nothing feeds it. Give it a `source`, or a `name` that is "
                "in the input_datasets of experimental.DALIDatasetWithInputs."
            )
    return {name: x if isinstance(x, Input) else Input(x) for name, x in given.items()}


class Inputs:
    def __init__(self, inputs: Mapping[str, Input], batch_size: int, whole: bool) -> None:
        """With `whole`, samples that fill no batch are left out."""
        self._inputs = inputs
        with tf.device("CPU:0"):
            batches = [_batches(one, batch_size, whole) for one in inputs.values()]
            self.dataset = tf.data.Dataset.zip(tuple(batches)).map(_flat)

    def feed(self, pipe: Pipeline, arrays: Sequence[Array]) -> None:
        """Takes an element of `dataset`."""
        left = iter(arrays)
        for name, one in self._inputs.items():
            batch: Any = next(left)
            if _varies(one):
                shapes = next(left)
                pieces = np.split(batch, np.cumsum(shapes.prod(axis=1))[:-1])
                batch = [x.reshape(shape) for x, shape in zip(pieces, shapes, strict=True)]
            elif batch.dtype == object:
                batch = list(batch)
            pipe.feed_input(name, batch, one.layout)


def _varies(one: Input) -> bool:
    spec = one.dataset.element_spec
    return one.batch is False and spec.dtype != tf.string and not spec.shape.is_fully_defined()


def _batches(one: Input, size: int, whole: bool) -> tf.data.Dataset:
    if one.batch is not False:
        return one.dataset
    if not _varies(one):
        return one.dataset.batch(size, whole)
    # All elements in a row, and the samples' shapes.
    ragged = one.dataset.map(_with_shape).ragged_batch(size, whole)
    return ragged.map(_unragged)


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _with_shape(sample: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.reshape(sample, [-1]), tf.shape(sample, tf.int64)


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _unragged(values: tf.RaggedTensor, shapes: Any) -> tuple[tf.Tensor, tf.Tensor]:
    return values.flat_values, shapes.to_tensor() if isinstance(shapes, tf.RaggedTensor) else shapes


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _flat(*element: Any) -> tuple[tf.Tensor, ...]:
    return tuple(tf.nest.flatten(element))
