"""A Loader and DALI's iterators, which give a pipeline's batches as MXNet's NDArrays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from headrace._errors import ArgumentError, Error
from headrace._extras import need_framework
from headrace.plugin import _checks, _outputs
from headrace.plugin._loader import BaseLoader
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator

need_framework("mxnet", __name__)

import mxnet as mx  # noqa: E402

if TYPE_CHECKING:
    from headrace import Pipeline

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIGluonIterator",
    "LastBatchPolicy",
    "Loader",
    "feed_ndarray",
]

_SHARED_TYPES = {*mx.nd.ndarray.DLDataType.TYPE_MAP} - {"bool"}
_TYPES = "bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"


def _to_mxnet(array: Any, on_gpu: bool, device_id: int | None) -> Any:
    if array.dtype.name not in _TYPES:
        raise ArgumentError(
            f"MXNet has no {array.dtype}. Use fn.cast to make that output {', '.join(_TYPES)}."
        )
    array = array if array.ndim else array.reshape([1])  # an NDArray has at least one axis
    on_gpu = on_gpu and mx.context.num_gpus() > 0
    if on_gpu and not isinstance(array, np.ndarray):
        return mx.nd.from_dlpack(array.__dlpack__())
    array = np.asarray(array)
    if on_gpu or not (array.size and array.flags.carray and array.dtype.name in _SHARED_TYPES):
        return mx.nd.array(array, mx.gpu(device_id or 0) if on_gpu else mx.cpu(), array.dtype)
    # Not by NumPy's own DLPack, which in 1.23 frees the array without the GIL.
    return mx.nd.from_numpy(array.view())


def feed_ndarray(dali_tensor: Any, arr: Any, cuda_stream: object = None) -> None:
    """Copy a sample, or a batch whose samples have one shape, into `arr`, which has its shape.

    `cuda_stream` is a hint: MXNet's engine orders the copy.
    """
    source = _outputs.convert(dali_tensor, _outputs.Wanted("dali_tensor"), _to_mxnet, None)
    if (source.shape, source.dtype) != (arr.shape, arr.dtype):
        raise ArgumentError(
            f"The data is {source.shape} of {np.dtype(source.dtype)}, but arr is {arr.shape} of "
            f"{np.dtype(arr.dtype)}. Make arr with the data's shape and type."
        )
    source.copyto(arr)


class Loader(BaseLoader[Any]):
    __doc__ = BaseLoader.__doc__
    _to_framework = staticmethod(_to_mxnet)


class DALIGenericIterator(_DaliBaseIterator[Any]):
    """Yields a list with a `DataBatch` for each pipeline, as `Module.fit` and `score` take it.

    A batch keeps its size, and under `LastBatchPolicy.PARTIAL` its `pad` counts the rows that only
    fill it. The other arguments are those of the PyTorch plugin's iterator.

    Args:
        output_map: For each output, a distinct name and `DATA_TAG` or `LABEL_TAG`.
        data_layout: For `provide_data`.
        squeeze_labels: Whether labels lose a last axis of length 1.
    """

    DATA_TAG = "data"
    LABEL_TAG = "label"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[tuple[str, str]],
        size: int = -1,
        reader_name: str | None = None,
        data_layout: str = "NCHW",
        fill_last_batch: bool | None = None,
        auto_reset: bool | str | None = False,
        squeeze_labels: bool = True,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        tags = self.DATA_TAG, self.LABEL_TAG
        if not all(
            isinstance(x, tuple | list) and len(x) == 2 and x[1] in tags for x in output_map
        ):
            raise ArgumentError(
                "output_map must pair each output's name with DALIGenericIterator.DATA_TAG or "
                f".LABEL_TAG, but is {output_map!r}."
            )
        self.__tags = [tag for _, tag in output_map]
        self.__layout, self.__squeezes = data_layout, squeeze_labels
        super().__init__(
            pipelines,
            [name for name, _ in output_map],
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )
        for pipe in self._pipes:
            self._check_output_count(pipe.num_outputs)

    def __next__(self) -> list[Any]:
        outputs, rows = self._take_step()
        return [self.__batch(*parts) for parts in zip(outputs, rows, strict=True)]

    def __batch(self, outputs: Sequence[Any], rows: int) -> Any:
        arrays: dict[str, list[Any]] = {self.DATA_TAG: [], self.LABEL_TAG: []}
        for name, tag, output in zip(self.output_map, self.__tags, outputs, strict=True):
            array = _outputs.convert(
                output, _outputs.Wanted(name), _to_mxnet, self._pipes[0].device_id
            )
            if self.__squeezes and tag == self.LABEL_TAG and array.shape[1:][-1:] == (1,):
                array = array.reshape(array.shape[:-1])
            arrays[tag].append(array)
        return mx.io.DataBatch(*arrays.values(), pad=len(outputs[0]) - rows)

    @functools.cached_property
    def __descriptions(self) -> dict[str, list[Any]]:
        if not (outputs := self._peek()):
            raise Error("The shapes come from the next batch, and the pipeline has none.")
        batch, described = self.__batch(outputs, 0), {}
        for tag, layout in (self.DATA_TAG, self.__layout), (self.LABEL_TAG, "N"):
            names = [x for x, own in zip(self.output_map, self.__tags, strict=True) if own == tag]
            described[tag] = [
                mx.io.DataDesc(
                    name, (self.batch_size * self._num_gpus, *x.shape[1:]), x.dtype, layout
                )
                for name, x in zip(names, getattr(batch, tag), strict=True)
            ]
        return described

    @property
    def provide_data(self) -> list[Any]:
        """A `DataDesc` for each output with `DATA_TAG`, of all pipelines' batches together."""
        return self.__descriptions[self.DATA_TAG]

    @property
    def provide_label(self) -> list[Any]:
        """The same for `LABEL_TAG`."""
        return self.__descriptions[self.LABEL_TAG]


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs: the data, and its labels."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        data_layout: str = "NCHW",
        fill_last_batch: bool | None = None,
        auto_reset: bool | str | None = False,
        squeeze_labels: bool = True,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            [(data_name, self.DATA_TAG), (label_name, self.LABEL_TAG)],
            size=size,
            reader_name=reader_name,
            data_layout=data_layout,
            fill_last_batch=fill_last_batch,
            auto_reset=auto_reset,
            squeeze_labels=squeeze_labels,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )


class DALIGluonIterator(_DaliBaseIterator[Any]):
    """Yields a list with one list of outputs for each pipeline. `PARTIAL` gives a short batch.

    `output_types` has a tag for each output: `DENSE_TAG`, the default, gives one NDArray, and
    `SPARSE_TAG` a list with one for each sample. The other arguments are the PyTorch plugin's.
    """

    _to_framework = staticmethod(_to_mxnet)

    DENSE_TAG = "dense"
    SPARSE_TAG = "sparse"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        count = _checks.pipelines(pipelines)[0].num_outputs
        tags = [self.DENSE_TAG] * count if output_types is None else list(output_types)
        if len(tags) != count or not all(tag in (self.DENSE_TAG, self.SPARSE_TAG) for tag in tags):
            raise ArgumentError(
                f"output_types must have DALIGluonIterator.DENSE_TAG or .SPARSE_TAG for each of "
                f"the {count} outputs, but is {output_types!r}."
            )
        ragged: dict[str, _outputs.Form] = {
            str(i): "list" for i, tag in enumerate(tags) if tag == self.SPARSE_TAG
        }
        super().__init__(
            pipelines,
            [str(index) for index in range(count)],
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            ragged=ragged,
        )

    def __next__(self) -> list[Any]:
        return [list(batch.values()) for batch in super().__next__()]
