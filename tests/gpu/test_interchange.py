"""Arrays cross to and from other libraries in the order of their streams.

These tests play the other library through the driver's own calls, so they run on the simulator too.
"""

import ctypes
import threading
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest
from support import gpus
from support.feeding import PATIENCE
from support.pipes import make

import headrace
from headrace import Pipeline, fn
from headrace._backends.cuda import device
from headrace._engine.devices import checked_device
from headrace.experimental import dynamic
from headrace.pipeline import experimental
from headrace.tensors import TensorGPU, TensorListGPU


class Library:
    """Has one stream, which a test can hold up."""

    def __init__(self, driver):
        self.driver = driver
        self.context, self.stream = c_void_p(), c_void_p()
        self.gate = threading.Event()
        self._wait = ctypes.CFUNCTYPE(None, c_void_p)(lambda _: self.gate.wait(PATIENCE))
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
        self.call("cuCtxPushCurrent_v2", self.context)
        self.call("cuStreamCreateWithPriority", byref(self.stream), 1, 0)

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    def allocate(self, size):
        address = c_void_p()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def copy(self, to, source, size):
        self.call("cuMemcpyAsync", c_void_p(to), c_void_p(source), c_size_t(size), self.stream)

    def hold(self, seconds=None):
        self.call("cuLaunchHostFunc", self.stream, self._wait, None)
        if seconds:
            threading.Timer(seconds, self.gate.set).start()

    def finish(self):
        self.call("cuStreamSynchronize", self.stream)

    def upload(self, array):
        address = self.allocate(array.nbytes)
        self.copy(address, array.ctypes.data, array.nbytes)
        self.finish()
        return address

    def download(self, address, shape, dtype):
        array = np.empty(shape, dtype)
        self.copy(array.ctypes.data, address, array.nbytes)
        self.finish()
        return array

    def late(self, array, **interface):
        """An array of zeros, until this stream gets round to writing it."""
        source, target = self.upload(array), self.upload(np.zeros_like(array))
        self.hold(0.2)
        self.copy(target, source, array.nbytes)
        usual = {"version": 3, "shape": array.shape, "typestr": array.dtype.str}
        usual |= {"data": (target, False), "stream": self.stream.value}
        return type("Foreign", (), {"__cuda_array_interface__": usual | interface})()


@pytest.fixture
def library(gpu):
    checked_device(0).load("expression")  # loading waits for all streams
    made = Library(gpu)
    yield made
    made.gate.set()
    made.finish()
    made.call("cuCtxPopCurrent_v2", byref(c_void_p()))


VALUES = np.arange(1, 25, dtype=np.int32).reshape(4, 2, 3)


def test_a_batch_describes_its_memory(library):
    (batch,) = make(lambda x: x.gpu() + 1, list(VALUES)).run()

    for value, expected in (batch, VALUES), (batch.as_tensor(), VALUES), (batch[2], VALUES[2]):
        given = value.__cuda_array_interface__
        assert (given["version"], given["strides"], given["stream"]) == (3, None, None)
        got = library.download(given["data"][0], given["shape"], given["typestr"])
        np.testing.assert_array_equal(got, expected + 1)
    assert TensorGPU(batch.__dlpack__()).data_ptr() == batch.data_ptr()


def in_pipeline(data, **options):
    with Pipeline(4, 1, **options) as pipe:
        pipe.set_outputs(fn.external_source(lambda: data, device="gpu") + 1)
    return pipe.run()[0].as_cpu().as_array()


def without_copy(data):
    with Pipeline(4, 1) as pipe:
        pipe.set_outputs(fn.external_source(lambda: data, device="gpu", no_copy=True) + 1)
    return pipe.run()[0].as_cpu().as_array()


def in_debug_mode(data):
    @experimental.pipeline_def(batch_size=4, num_threads=1, debug=True)
    def define():
        return fn.external_source(lambda: data, device="gpu") + 1

    return define().run()[0].as_cpu().as_array()


def in_dynamic_mode(data):
    return np.asarray((dynamic.as_tensor(data) + 1).cpu())


def as_tensor_list(data):
    return TensorListGPU(data).as_cpu().as_array() + 1


@pytest.mark.parametrize(
    "way", [in_pipeline, without_copy, in_debug_mode, in_dynamic_mode, as_tensor_list]
)
def test_input_waits_for_its_producers_stream(library, way):
    np.testing.assert_array_equal(way(library.late(VALUES)), VALUES + 1)


def test_input_waits_for_the_stream_that_it_is_told(library):
    with Pipeline(4, 1) as pipe:
        pipe.set_outputs(fn.external_source(name="x", device="gpu"))
    pipe.build()

    pipe.feed_input("x", library.late(VALUES, stream=None), cuda_stream=library.stream)

    np.testing.assert_array_equal(pipe.run()[0].as_cpu().as_array(), VALUES)


def test_strided_input_is_packed(library):
    data = library.late(VALUES, shape=(4, 3, 2), strides=(24, 4, 12))

    np.testing.assert_array_equal(in_pipeline(data), VALUES.transpose(0, 2, 1) + 1)


def test_host_memory_is_not_taken_for_the_gpus(library):
    with pytest.raises(headrace.Error, match="not in a GPU's memory"):
        TensorGPU(library.late(VALUES, data=(VALUES.ctypes.data, False)))


def test_a_buffer_is_not_used_again_before_its_consumer_has_read_it(library):
    if gpus.kind == "sanitized":
        device.open_device(0).gpu.set_exact(False)
    counter = iter(range(1000))
    with Pipeline(4, 1, prefetch_queue_depth=1) as pipe:
        pipe.set_outputs(fn.external_source(lambda: np.full((4, 1000), next(counter))).gpu() + 0)
    spare = [pipe.run() for _ in range(3)]  # so that nothing is allocated while the stream is held
    del spare
    target = library.allocate(32_000)

    (batch,) = pipe.run()
    library.hold(0.5)
    library.copy(target, batch.__cuda_array_interface__["data"][0], 32_000)
    del batch
    for _ in range(10):
        pipe.run()

    assert (library.download(target, 4000, np.int64) == 3).all()
