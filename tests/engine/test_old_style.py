"""Operator classes, and pipelines that are subclasses."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipes import run_op, take, train

from headrace import ArgumentError, Pipeline, fn, ops, types
from headrace._operators.schema import all_operators

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 6, 8, 3), np.uint8)


class Train(Pipeline):
    def __init__(self, root):
        super().__init__(8, 2, None, seed=1)
        self.input = ops.readers.File(file_root=root, random_shuffle=True)
        self.decode = ops.Compose([ops.decoders.ImageRandomCrop(), ops.Resize(size=(32, 32))])
        self.coin = ops.random.CoinFlip()
        self.normalise = ops.CropMirrorNormalize(mean=128, std=64)

    def define_graph(self):
        jpegs, labels = self.input(name="Reader")
        return self.normalise(self.decode(jpegs), mirror=self.coin()), labels


def test_classes_give_what_functions_give(photos):
    pipe = Train(photos)

    assert_array_equal(take(pipe, 4), take(train(photos, random_shuffle=True), 4))
    assert pipe.epoch_size("Reader") == 24


def test_an_operator_class_can_be_subclassed():
    class Middle(ops.Crop):
        def __init__(self, size):
            super().__init__(crop=(size, size))

        def __call__(self, images):
            return fn.flip(super().__call__(images))

    got = run_op(Middle(2), list(IMAGES), layout="HWC")

    assert_array_equal(got, IMAGES[:, 2:4, 4:2:-1])
    assert isinstance(Middle(2), ops.Crop)
    assert (Middle(2).schema_name, Middle(2).device, Middle(2).preserve) == ("Crop", "cpu", False)


def test_compose_passes_several_results_on():
    chain = ops.Compose([fn.barrier, lambda a, b: fn.flip(a, horizontal=b)])
    got = run_op(chain, list(IMAGES[:2]), [np.int32(0), np.int32(1)], layout="HWC")
    assert_array_equal(got, [IMAGES[0], IMAGES[1, :, ::-1]])


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match=r"ops.Resize \(test_old_style.py.*`resize_x`"):
        ops.Resize(resize_xx=3)
    with pytest.raises(ArgumentError, match="`horizontal` was given when"):
        ops.Flip(horizontal=1)(IMAGES[0], horizontal=0)
    with pytest.raises(ArgumentError, match="by keyword"):
        ops.Flip(IMAGES)
    with pytest.raises(AttributeError, match="Did you mean `ImageCrop`"):
        _ = ops.decoders.ImageCorp


def test_every_operator_has_a_class():
    from headrace.ops.readers import File

    assert "file_root" in inspect.signature(File).parameters
    names = ops.cpu_ops() | ops.gpu_ops() | ops.mixed_ops()
    assert len(names) == sum(name[0] != "_" for name in all_operators())
    assert {"readers__File", "CropMirrorNormalize"} <= ops.cpu_ops()
    assert "decoders__Image" in ops.mixed_ops() - ops.gpu_ops()


def test_the_scheduled_api_with_iter_setup():
    class Fed(Pipeline):
        count = 0

        def define_graph(self):
            self.numbers = fn.external_source()
            return ops.Cast(dtype=types.FLOAT)(self.numbers)

        def iter_setup(self):
            self.feed_input(self.numbers, np.full((2, 1), self.count))
            self.count += 1

    pipe = Fed(2, 1, None, prefetch_queue_depth={"cpu_size": 3, "gpu_size": 2})
    seen = []
    for _ in range(4):
        pipe.schedule_run()
        seen.append(pipe.share_outputs()[0].at(0)[0])
        pipe.release_outputs()

    assert seen == [0, 1, 2, 3]
    assert (pipe.exec_separated, pipe.cpu_queue_size, pipe.gpu_queue_size) == (True, 3, 2)
    assert pipe.input_feed_count(pipe.numbers) == 3


def test_the_current_pipeline_is_a_stack():
    first, second = Pipeline(1), Pipeline(1)
    with first:
        assert Pipeline.push_current(second) is first
        assert Pipeline.current() is second
        Pipeline.pop_current()
        assert Pipeline.current() is first
    assert Pipeline.current() is None
