"""Makes a `tf.data.Dataset` of Python iterators, without a copy and without a risk at exit.

`Dataset.from_generator` would call Python when an iterator is destroyed, and TensorFlow waits for
its threads at exit, wherever they are. So they only ever wait here, for a thread of our own.
"""

from __future__ import annotations

import atexit
import functools
import itertools
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any

import numpy as np
import tensorflow as tf

from headrace._errors import Error, users_traceback

_MOST_ITERATORS = 16  # TensorFlow does not say when it drops one
_LEAVE_SECONDS = 0.1

_waiting: set[SimpleQueue[Any]] = set()
_exiting = threading.Event()

Reading = Iterator[Sequence[np.ndarray[Any, Any]]]


@atexit.register
def _release_waiters() -> None:
    _exiting.set()
    for reply in list(_waiting):
        reply.put(StopIteration())
    time.sleep(_LEAVE_SECONDS)  # a thread that asks for the GIL later than this is killed


def _serve(requests: SimpleQueue[Any]) -> None:
    while request := requests.get():
        function, reply = request
        try:
            reply.put(function())
        except BaseException as error:
            reply.put(error)
        del request, function, reply  # they hold the pipeline and a batch


class Worker:
    """Runs calls one at a time, on a thread that the interpreter does not wait for."""

    def __init__(self) -> None:
        self._requests: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(None, _serve, "headrace-tf", (self._requests,), daemon=True).start()
        weakref.finalize(self, self._requests.put, None)

    def call(self, function: Callable[[], Any]) -> Any:
        """Returns None where the data ends, or the program. Errors come as TensorFlow's."""
        reply: SimpleQueue[Any] = SimpleQueue()
        _waiting.add(reply)
        try:
            if _exiting.is_set():
                return None
            self._requests.put((function, reply))
            result = reply.get()
        finally:
            _waiting.discard(reply)
        if isinstance(result, StopIteration):
            return None
        if isinstance(result, BaseException):
            raise as_op_error(result)
        return result


def as_op_error(error: BaseException) -> ValueError:
    """TensorFlow keeps only an error's text. A ValueError becomes its InvalidArgumentError."""
    if isinstance(error, Error):
        return ValueError(f"headrace.{type(error).__name__}: {error}")
    return ValueError(f"{type(error).__name__}: {error}\n{users_traceback(error)}")


class Bridge:
    """Each iterator over its dataset calls `begin` when its first element is wanted."""

    def __init__(
        self, begin: Callable[[], Reading], specs: Sequence[tf.TensorSpec], worker: Worker
    ) -> None:
        self._begin = begin
        self._specs = specs
        self._worker = worker
        self._numbers = itertools.count()
        self._readings: OrderedDict[int, Any] = OrderedDict()

    def dataset(self, inputs: tf.data.Dataset | None = None, ahead: int = 1) -> tf.data.Dataset:
        """Its elements are tuples. A reading's `feed` gets the `inputs`, `ahead` of its results."""
        dtypes = [tf.bool, *(spec.dtype for spec in self._specs)]

        def batches(number: tf.Tensor) -> tf.data.Dataset:
            ticks = tf.data.Dataset.from_tensors(number).repeat()
            if inputs is not None:
                fed = inputs.map(_traced(lambda *x: _python(self._feed, [number, *x], tf.int64)))
                ticks = fed.concatenate(ticks).skip(ahead - 1)
            steps = ticks.map(_traced(lambda x: tuple(_python(self._step, [x], dtypes))))
            return steps.take_while(_traced(lambda more, *_: tf.reshape(more, [])))

        def shaped(_: tf.Tensor, *tensors: tf.Tensor) -> tuple[tf.Tensor, ...]:
            for tensor, spec in zip(tensors, self._specs, strict=True):
                tensor.set_shape(spec.shape)
            return tensors

        with tf.device("CPU:0"):
            once = tf.data.Dataset.range(1)
            numbers = once.map(_traced(lambda _: _python(self._open, [], tf.int64)))
            return numbers.flat_map(_traced(batches)).map(_traced(shaped)).with_options(options())

    def _open(self) -> np.int64:
        number = next(self._numbers)

        def begin() -> None:
            self._readings[number] = self._begin()
            if len(self._readings) > _MOST_ITERATORS:
                self._readings.popitem(last=False)

        self._worker.call(begin)
        return np.int64(number)

    def _reading(self, number: int) -> Any:
        if number not in self._readings:
            raise Error(f"More than {_MOST_ITERATORS} iterators use this dataset at once.")
        self._readings.move_to_end(number)
        return self._readings[number]

    def _feed(self, number: np.int64, *arrays: np.ndarray[Any, Any]) -> np.int64:
        self._worker.call(lambda: self._reading(int(number)).feed(arrays))
        return number

    def _step(self, number: np.int64) -> list[Any]:
        arrays = self._worker.call(lambda: next(self._reading(int(number))))
        if arrays is None:
            return [False, *(np.empty(0, spec.dtype.as_numpy_dtype) for spec in self._specs)]
        return [True, *arrays]


def options() -> tf.data.Options:
    """The pipeline prefetches itself, and its checkpoints count what it has handed over."""
    chosen = tf.data.Options()
    chosen.experimental_optimization.inject_prefetch = False
    chosen.experimental_optimization.map_parallelization = False
    chosen.experimental_warm_start = False
    return chosen


def _python(method: Callable[..., Any], inputs: list[tf.Tensor], dtypes: Any) -> Any:
    # TensorFlow shares the arrays' memory, and lets go of them only where it holds the GIL.
    result = tf.numpy_function(functools.partial(method), inputs, dtypes)
    if dtypes == tf.int64:
        result.set_shape([])
    return result


_traced = tf.autograph.experimental.do_not_convert
