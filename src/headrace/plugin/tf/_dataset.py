"""`DALIDataset`."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from headrace._caller import warn
from headrace._errors import ArgumentError
from headrace.plugin.tf import _bridge, _readings, _tensors
from headrace.plugin.tf._inputs import Inputs, named_inputs

if TYPE_CHECKING:
    from headrace import Pipeline


class DALIDataset(tf.data.Dataset):  # type: ignore[misc]
    """A pipeline's batches, each as a tuple of tensors. It ends only if an external source does.

    Every iterator over it starts where the pipeline stood when its first dataset was made, so
    give `fit` its `steps_per_epoch`. For epochs that end by themselves, see `Loader.as_dataset`.

    The tensors are in host memory, and share the pipeline's output buffers. A batch with a bad
    sample raises `tf.errors.InvalidArgumentError`, and the next one follows it.

    Args:
        pipeline: It runs itself, so its `bad_samples`, `profile()` and `checkpoint()` tell of
            this dataset.
        output_dtypes: The type of each output, or of the only one. By default, the graph's.
        output_shapes: The shape of each output, with the batch size first. None stands for what
            is not known, and axes of length 1 may be left out. By default, the graph's.
        batch_size: If given, it must be the pipeline's.
        dtypes, shapes: The old names of `output_dtypes` and `output_shapes`.

    `fail_on_device_mismatch`, `num_threads`, `device_id`, `exec_separated`, `exec_dynamic` and the
    queue depths are hints that change nothing: the pipeline's own settings hold.
    """

    __module__ = "headrace.plugin.tf"

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        exec_separated: bool = False,
        exec_dynamic: bool = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        output_dtypes = _renamed("dtypes", dtypes, output_dtypes)
        output_shapes = _renamed("shapes", shapes, output_shapes)
        _tensors.check_pipeline(pipeline, batch_size)
        named = named_inputs(pipeline, self._input_datasets())
        specs = _specs(pipeline, output_dtypes, output_shapes)

        size = pipeline.max_batch_size
        whole = any(spec.shape.rank and spec.shape[0] == size for spec in specs)
        inputs = Inputs(named, size, whole) if named else None
        begin = functools.partial(_readings.Reading, pipeline, specs, inputs)
        bridge = _bridge.Bridge(begin, specs, _readings.shared(pipeline).worker)
        if inputs:
            self.__dataset = bridge.dataset(inputs.dataset, pipeline.input_feed_count(min(named)))
        else:
            self.__dataset = bridge.dataset()
        super().__init__(self.__dataset._variant_tensor)

    def _input_datasets(self) -> Mapping[str, Any]:
        return {}

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self.__dataset]

    @property
    def element_spec(self) -> tuple[tf.TensorSpec, ...]:
        return tuple(self.__dataset.element_spec)


def _renamed(old: str, value: Any, new: Any) -> Any:
    if value is None:
        return new
    if new is not None:
        raise ArgumentError(f"`{old}` is the old name of `output_{old}`. Give only that.")
    warn(f"`{old}` is deprecated. Use `output_{old}`.", DeprecationWarning)
    return value


def _specs(pipe: Pipeline, dtypes: Any, shapes: Any) -> list[tf.TensorSpec]:
    known = _tensors.known_specs(pipe, full=not pipe._built().feeders)
    if isinstance(dtypes, tf.DType):
        dtypes, shapes = [dtypes], None if shapes is None else [shapes]
    elif dtypes is None and not known:
        raise ArgumentError(
            "The types of this pipeline's outputs depend on its data. Give output_dtypes."
        )
    dtypes = [spec.dtype for spec in known or ()] if dtypes is None else dtypes
    if not (isinstance(dtypes, list | tuple) and all(isinstance(x, tf.DType) for x in dtypes)):
        raise ArgumentError(f"output_dtypes must be a tf.DType or a tuple of them, not {dtypes!r}.")
    _tensors.check_count(pipe, dtypes, "output_dtypes")
    if shapes is None:
        shapes = [spec.shape for spec in known] if known else [None] * len(dtypes)
    try:
        _tensors.check_count(pipe, shapes, "output_shapes")
        specs = [tf.TensorSpec(*one) for one in zip(shapes, dtypes, strict=True)]
    except ArgumentError:
        raise
    except (TypeError, ValueError):
        raise ArgumentError(f"output_shapes must be a tuple of shapes, not {shapes!r}.") from None
    for index, (spec, actual) in enumerate(zip(specs, known or (), strict=False)):
        _tensors.check_type(index, actual.dtype, spec.dtype)
        _tensors.fitted(index, actual.shape.as_list(), spec.shape)
    return specs


def dataset_options() -> tf.data.Options:
    """The options that a `DALIDataset` has."""
    return _bridge.options()


def dataset_compatible_tensorflow() -> bool:
    """True for every TensorFlow that headrace runs with."""
    return True


dataset_inputs_compatible_tensorflow = dataset_compatible_tensorflow
dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
