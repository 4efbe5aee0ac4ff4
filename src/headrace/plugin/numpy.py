"""Iterators and a Loader that give a pipeline's batches as NumPy arrays. They need no framework."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._tape.batch import Array
from headrace.plugin._generic import ClassificationIterator, GenericIterator
from headrace.plugin._loader import BaseLoader
from headrace.plugin.base_iterator import LastBatchPolicy

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy", "Loader"]


def _to_numpy(array: Any, on_gpu: bool, device_id: int | None) -> Array:
    array = np.asarray(array)
    writable: Array = array if array.flags.writeable else array.copy()
    return writable


class DALIGenericIterator(GenericIterator[Array]):
    __doc__ = GenericIterator.__doc__
    _to_framework = staticmethod(_to_numpy)


class DALIClassificationIterator(ClassificationIterator[Array], DALIGenericIterator):
    __doc__ = ClassificationIterator.__doc__


class Loader(BaseLoader[Array]):
    __doc__ = BaseLoader.__doc__
    _to_framework = staticmethod(_to_numpy)
