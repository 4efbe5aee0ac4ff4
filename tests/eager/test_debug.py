import os
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipes import samples_of

import headrace
from headrace import fn, types
from headrace.auto_aug.rand_augment import rand_augment
from headrace.pipeline.experimental import pipeline_def
from headrace.tensors import TensorListCPU


def test_debug_mode_gives_the_ordinary_batches(photos):
    @pipeline_def(batch_size=6, seed=5, enable_conditionals=True)
    def graph():
        jpegs, labels = fn.readers.file(file_root=photos, random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(jpegs), size=(16, 16))
        if labels[0] == 1:
            images = 255 - fn.cast(images, dtype=types.INT32)
            images = fn.cast(images, dtype=types.UINT8)
        elif fn.random.coin_flip(probability=0):
            images = fn.flip(images)
        return rand_augment(images, n=2, m=9), labels, 7

    debugged, ordinary = graph(debug=True), graph()

    for _ in range(5):
        for got, expected in zip(debugged.run(), ordinary.run(), strict=True):
            assert got.layout() == expected.layout()
            assert_array_equal(got.as_array(), expected.as_array(), strict=True)


@pytest.mark.filterwarnings("ignore:This pipeline asks for a GPU")
def test_the_function_sees_and_changes_the_data():
    seen = []

    @pipeline_def(batch_size=3, debug=True)
    def graph():
        scale = types.Constant(np.int32([10]))
        x = fn.external_source(lambda step: [np.full(n, step, np.int32) for n in (1, 2)]) + 1
        seen.append((x.shape(), x.gpu().get().at(0).tolist()))
        x.get().at(1)[0] = 9
        own = TensorListCPU([np.int32([100]), np.int32([200])])
        return fn.cat(x * scale + own, own), own

    pipe = graph()
    pipe.build()
    pipe.run()
    joined, own = pipe.run()

    assert seen == [([(1,), (2,)], [1]), ([(1,), (2,)], [2])]
    assert [x.tolist() for x in samples_of(joined)] == [[120, 100], [290, 220, 200]]
    assert own.as_array().tolist() == [[100], [200]]


def test_an_error_comes_at_its_line_and_the_pipeline_goes_on():
    @pipeline_def(batch_size=1, debug=True)
    def graph():
        image = fn.external_source(name="image", layout="HWC")
        try:
            return fn.crop(image, crop=(2, 2))
        except headrace.ShapeError:
            return image

    pipe = graph()
    for size, expected in (1, 1), (3, 2):
        assert pipe.run(image=np.zeros((1, size, size, 3)))[0].shape() == [(expected, expected, 3)]
    with pytest.raises(headrace.ArgumentError, match="feed_input"):
        pipe.run()
    with pytest.raises(headrace.Error, match="debug=True"):
        pipe.serialize()


def test_epochs_of_a_source_and_python_functions():
    def source(info):
        if info.iteration == 2:
            raise StopIteration
        return np.int32([[info.epoch_idx, info.iteration]])

    @pipeline_def(batch_size=1, debug=True)
    def graph():
        return fn.python_function(fn.external_source(source, batch_info=True), function=np.negative)

    pipe = graph()
    for epoch in range(2):
        assert [pipe.run()[0].at(0).tolist() for _ in range(2)] == [[-epoch, 0], [-epoch, -1]]
        with pytest.raises(StopIteration):
            pipe.run()
        pipe.reset()


def test_closing_stops_the_threads_and_keeps_the_batch():
    before = set(os.listdir("/proc/self/task"))
    pipe = pipeline_def(lambda: fn.ones(shape=[1 << 16]), debug=True)(batch_size=2, num_threads=3)
    (batch,) = pipe.run()
    assert len(set(os.listdir("/proc/self/task")) - before) >= 3

    pipe.close()

    deadline = time.monotonic() + 30
    while set(os.listdir("/proc/self/task")) - before:  # a joined thread stays listed for a moment
        assert time.monotonic() < deadline
        time.sleep(0.005)
    assert_array_equal(batch.as_array(), 1)
