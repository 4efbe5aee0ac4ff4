"""Users' batches, of whatever library, as contiguous NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._backends.cuda.foreign import borrow_batch, is_on_gpu
from headrace._errors import ArgumentError
from headrace._tape.batch import HostData
from headrace._tape.foreign import MAX_RANK, as_array


def as_batch(value: Any, *, copy: bool) -> HostData:
    """From a list of samples, or from an array whose first axis is the samples."""
    if hasattr(value, "_samples") and hasattr(value, "batch_size"):  # of dynamic mode
        value = value._samples()
    if is_on_gpu(value):
        return borrow_batch(value).download()
    if hasattr(value, "is_dense_tensor"):  # a TensorList
        value = [value.at(row) for row in range(len(value))]
    elif isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        value = list(value)
    if isinstance(value, (bytes, bytearray)):
        raise ArgumentError("a batch is a list of samples, not `bytes`. Put them in a list.")
    data = (
        _from_samples(value, copy)
        if isinstance(value, (list, tuple))
        else as_array(value, copy=copy)
    )
    if isinstance(data, np.ndarray) and data.ndim == 0:
        raise ArgumentError("a batch is a list of samples or an array of them, not one number.")
    if not len(data):
        raise ArgumentError("the batch has no samples. Raise StopIteration to end the epoch.")
    if data[0].ndim > MAX_RANK:
        raise ArgumentError(f"a sample has {data[0].ndim} axes, and the limit is {MAX_RANK}.")
    return data


def _from_samples(samples: list[Any] | tuple[Any, ...], copy: bool) -> HostData:
    alike = {(x.dtype, x.shape) if type(x) is np.ndarray else None for x in samples}
    if copy and len(alike) == 1 and None not in alike and samples[0].ndim <= MAX_RANK:
        return as_array(np.array(samples), copy=False)  # one copy instead of many
    arrays = [as_array(sample, copy=copy) for sample in samples]
    for row, array in enumerate(arrays):
        if array.dtype != arrays[0].dtype or array.ndim != arrays[0].ndim:
            raise ArgumentError(
                f"sample {row} is {array.ndim}-D {array.dtype}, but sample 0 is "
                f"{arrays[0].ndim}-D {arrays[0].dtype}. Give all samples one type and rank."
            )
    return arrays
