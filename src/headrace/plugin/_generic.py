"""DALI's two usual iterators, for any framework that supplies `_to_framework`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace.plugin._outputs import Ragged

_Tensor = TypeVar("_Tensor")


class GenericIterator(_DaliBaseIterator[_Tensor]):
    """Yields a list with one dict of tensors for each pipeline, an epoch at a time.

    Tensors share the pipeline's output buffers, which are never overwritten while in use.

    For each sample exactly once an epoch, give the reader `pad_last_batch=True`, and pass
    `reader_name` and `last_batch_policy=LastBatchPolicy.PARTIAL`.

    Args:
        pipelines: One pipeline, or several with the same batch size.
        output_map: A distinct name for each output, in order.
        size: The samples in an epoch, summed over the pipelines. With -1 and no `reader_name`,
            an epoch lasts until an external source ends, and there can be only one pipeline.
        reader_name: The `name` of the reader whose shard makes an epoch. It takes the place of
            `size` and `last_batch_padded`.
        auto_reset: True or "yes" starts the next epoch as soon as one ends. With False, "no" or
            None, `reset()` or a new `for` loop does.
        fill_last_batch: Deprecated. True means `LastBatchPolicy.FILL`, and False `PARTIAL`.
        dynamic_shape: A hint with no effect: shapes may always change between batches.
        last_batch_padded: Whether the source pads its last batch. If not, the samples that fill
            it under `FILL` count toward the next epoch.
        last_batch_policy: What to do when an epoch does not fill its last batch.
        prepare_first_batch: Whether to compute the first batch now. Pass False if the
            pipeline's data comes later.
        ragged: For outputs whose samples differ in shape. "list" gives a tensor for each sample.
            "pad" fills them up to the largest, and adds the key `NAME_shape` with each sample's
            own lengths. A dict chooses by output name; the default, "error", refuses them.
        pad_value: What "pad" fills with.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        *,
        ragged: Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        super().__init__(
            pipelines,
            output_map,
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            ragged=ragged,
            pad_value=pad_value,
        )
        self._output_categories = set(self.output_map)  # DALI's, which subclasses read


class ClassificationIterator(GenericIterator[_Tensor]):
    """A `DALIGenericIterator` for pipelines with two outputs, named "data" and "label"."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        *,
        ragged: Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            dynamic_shape=dynamic_shape,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            ragged=ragged,
            pad_value=pad_value,
        )
