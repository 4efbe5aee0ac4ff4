"""Makes tensors of a pipeline's outputs, and checks them against what was declared."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from headrace._errors import ArgumentError, ShapeError
from headrace.plugin import _checks, _outputs

if TYPE_CHECKING:
    from headrace import Pipeline

_ALIGNMENT = 64  # TensorFlow's kernels rely on it


def to_tensorflow(array: Any, on_gpu: bool, device_id: int | None) -> tf.Tensor:
    """Only a change of device copies it, or a start that is not aligned, as small arrays have."""
    if not isinstance(array, np.ndarray) and array.size and tf.config.list_logical_devices("GPU"):
        return tf.experimental.dlpack.from_dlpack(array.aligned(_ALIGNMENT).__dlpack__())
    array = np.asarray(array)
    flags = array.flags
    if array.size and flags.writeable and flags.c_contiguous and not array.ctypes.data % _ALIGNMENT:
        tensor = tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    else:
        with tf.device("CPU:0"):
            tensor = tf.convert_to_tensor(array)
    if on_gpu and (gpus := tf.config.list_logical_devices("GPU")):
        if (device_id or 0) >= len(gpus):
            raise ArgumentError(f"device_id is {device_id}, but TensorFlow has {len(gpus)} GPUs.")
        with tf.device(gpus[device_id or 0].name):
            return tf.identity(tensor)
    return tensor


def to_host(array: Any, on_gpu: bool, device_id: int | None) -> np.ndarray[Any, Any]:
    """For `tf.data`, whose elements are in host memory."""
    return np.asarray(array)


def check_pipeline(pipe: Any, batch_size: int | None) -> None:
    if not hasattr(pipe, "run"):
        raise _checks.no_pipeline("pipeline takes a pipeline", pipe)
    if batch_size not in (None, -1, pipe.max_batch_size):
        raise ArgumentError(
            f"batch_size is {batch_size}, but the pipeline's is {pipe.max_batch_size}. "
            "Give both the same, or leave it out here."
        )
    pipe.build()


def known_specs(pipe: Pipeline, full: bool) -> list[tf.TensorSpec] | None:
    """What the graph tells of its outputs without data. `full`: no batch is short."""
    rows = pipe.max_batch_size if full and pipe.on_error != "skip" else None
    return [
        tf.TensorSpec([rows, *(None if np.ndim(x) else int(x) for x in batch.shape)], batch.dtype)
        for batch in pipe._built().dry_run().outputs or ()
    ] or None


def check_count(pipe: Pipeline, declared: Sequence[Any], argument: str) -> None:
    if len(declared) != pipe.num_outputs:
        raise ArgumentError(
            f"{argument} has {len(declared)} entries, but the pipeline has {pipe.num_outputs} "
            "outputs. Give one for each."
        )


def dense(output: Any, index: int, convert: _outputs.ToFramework, device_id: int | None) -> Any:
    return _outputs.convert(output, _outputs.Wanted(index), convert, device_id)


def as_declared(arrays: Sequence[Any], specs: Sequence[tf.TensorSpec]) -> list[Any]:
    if len(arrays) != len(specs):
        raise ArgumentError(f"A batch has {len(arrays)} tensors, but {len(specs)} were declared.")
    shaped = []
    for index, (array, spec) in enumerate(zip(arrays, specs, strict=True)):
        check_type(index, array.dtype, spec.dtype)
        shaped.append(array.reshape(fitted(index, array.shape, spec.shape)))
    return shaped


def check_type(index: int, actual: Any, declared: tf.DType) -> None:
    if tf.as_dtype(actual) != declared:
        raise ArgumentError(
            f"Output {index} is {tf.as_dtype(actual).name}, but was declared as {declared.name}. "
            "Declare its own type, or use fn.cast."
        )


def fitted(index: int, shape: Sequence[Any], declared: tf.TensorShape) -> tuple[Any, ...]:
    """`shape`, with axes of length 1 left out or added so that it is the `declared` one."""
    if declared.rank is None:
        return tuple(shape)
    found = _fit(tuple(shape), tuple(declared.as_list()))
    if found is None:
        raise ShapeError(
            f"Output {index} has the shape {tuple(shape)}, but was declared as {declared}. "
            "Shapes begin with the batch size, and None stands for any length."
        )
    return found


@functools.lru_cache(256)
def _fit(have: tuple[Any, ...], want: tuple[int | None, ...]) -> tuple[Any, ...] | None:
    if not have and not want:
        return ()
    agree = have and want and (None in (have[0], want[0]) or have[0] == want[0])
    if agree and (rest := _fit(have[1:], want[1:])) is not None:
        return (have[0], *rest)
    if have and have[0] in (1, None) and (rest := _fit(have[1:], want)) is not None:
        return rest
    if want[:1] == (1,) and (rest := _fit(have, want[1:])) is not None:
        return (1, *rest)
    return None
