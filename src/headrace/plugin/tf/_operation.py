"""`DALIIterator`: a pipeline as one operation."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError
from headrace.plugin import _outputs
from headrace.plugin.tf import _tensors
from headrace.plugin.tf._bridge import as_op_error


def DALIIterator() -> Callable[..., list[Any]]:
    """Return `DALIIteratorWrapper`."""
    return DALIIteratorWrapper


def serialize_pipeline(pipeline: Pipeline) -> bytes:
    """The same as `pipeline.serialize()`."""
    return pipeline.serialize()


def DALIIteratorWrapper(
    pipeline: Pipeline | None = None,
    serialized_pipeline: bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[tf.DType] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int | Mapping[str, int] = 2,
    exec_dynamic: bool | None = None,
    *,
    num_threads: int = -1,
    device_id: int | None = -1,
    enable_memory_stats: bool = False,
    name: str | None = None,
) -> list[Any]:
    """Return a tensor for each output, which holds the next batch whenever it is evaluated.

    It works in a session's graph, in a `tf.function` and eagerly. When an external source ends,
    it raises `tf.errors.OutOfRangeError`.

    Args:
        pipeline: The pipeline to run.
        serialized_pipeline: In its place, what `serialize()` gave.
        sparse: For the first outputs, whether each is a `tf.SparseTensor`. Its samples may then
            differ in shape, and a last axis of length 1 is left out.
        shapes: Of the first outputs, with the batch size. `()` or None leaves one open, and a
            sparse output's is not looked at.
        dtypes: The type of each output.
        batch_size, prefetch_queue_depth, num_threads, device_id, enable_memory_stats: Settings for
            a serialized pipeline. A `pipeline` keeps its own, and `batch_size` must agree with it.
        exec_dynamic: A hint that changes nothing.
        name: Of the operation.
    """
    if (pipeline is None) == (serialized_pipeline is None):
        raise ArgumentError("Give either `pipeline` or `serialized_pipeline`.")
    if pipeline is None:
        if isinstance(prefetch_queue_depth, Mapping):
            prefetch_queue_depth = max(prefetch_queue_depth.values())
        load = _loaded_once if tf.executing_eagerly() else Pipeline.deserialize
        pipeline = load(
            serialized_pipeline,
            batch_size=batch_size,
            num_threads=num_threads,
            device_id=device_id,
            prefetch_queue_depth=prefetch_queue_depth,
            enable_memory_stats=enable_memory_stats,
        )
    _tensors.check_pipeline(pipeline, batch_size)
    _tensors.check_count(pipeline, dtypes, "dtypes")
    specs = []
    for index, dtype in enumerate(dtypes):
        shape = shapes[index] if index < len(shapes) else None
        if index < len(sparse) and sparse[index]:
            specs.append(tf.SparseTensorSpec(None, dtype))
        else:
            specs.append(tf.TensorSpec(shape if tf.TensorShape(shape).rank else None, dtype))

    if tf.executing_eagerly():
        return _next_batch(pipeline, specs)

    def run() -> list[Any]:
        try:
            return _next_batch(pipeline, specs)
        except tf.errors.OutOfRangeError as end:
            raise StopIteration(end.message) from None  # which the graph turns back into that
        except Exception as error:
            raise as_op_error(error) from None

    tensors: list[Any] = tf.py_function(run, [], specs, name=name)
    for tensor, spec in zip(tensors, specs, strict=True):
        if isinstance(spec, tf.TensorSpec):
            tensor.set_shape(spec.shape)
    return tensors


# Eager code calls the wrapper for every batch, and expects the pipeline to go on.
_loaded_once = functools.cache(Pipeline.deserialize)


def _next_batch(pipe: Pipeline, specs: Sequence[Any]) -> list[Any]:
    try:
        outputs = pipe.run()
    except StopIteration:
        raise tf.errors.OutOfRangeError(None, None, "The pipeline's source has ended.") from None
    tensors = []
    for index, (output, spec) in enumerate(zip(outputs, specs, strict=True)):
        if isinstance(spec, tf.SparseTensorSpec):
            tensor = _sparse(output, index)
        else:
            tensor = _tensors.dense(output, index, _tensors.to_tensorflow, pipe.device_id)
            if tensor.shape != (shape := _tensors.fitted(index, tensor.shape, spec.shape)):
                tensor = tf.reshape(tensor, shape)
        _tensors.check_type(index, tensor.dtype, spec.dtype)
        tensors.append(tensor)
    return tensors


def _sparse(output: Any, index: int) -> tf.SparseTensor:
    """It has an entry for every element of every sample."""
    values, shapes = _outputs.convert(
        output, _outputs.Wanted(index, "flat"), _tensors.to_host, None
    )
    if shapes.shape[1] > 1 and (shapes[:, -1] == 1).all():
        shapes = shapes[:, :-1]
    sizes = shapes.prod(axis=1)
    rows = np.repeat(np.arange(len(shapes)), sizes)
    rest = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]  # counted within each sample
    indices = np.empty((len(rows), 1 + shapes.shape[1]), np.int64)
    indices[:, 0] = rows
    for axis in reversed(range(shapes.shape[1])):
        rest, indices[:, 1 + axis] = np.divmod(rest, shapes[rows, axis])
    return tf.SparseTensor(indices, values, [len(shapes), *shapes.max(axis=0).tolist()])
