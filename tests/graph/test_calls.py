"""Lists in place of inputs, and what a mistaken call is told."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipes import run_op

import headrace
from headrace import ArgumentError, Pipeline, fn, ops, types
from headrace.pipeline.experimental import pipeline_def

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 20, 24, 3), np.uint8)


@headrace.outlined_function
def crop_both(image, mask):
    return fn.random_resized_crop([image, mask], size=6, name="Crop")


@pytest.mark.parametrize("form", ["graph", "debug", "stored"])
def test_a_list_of_inputs_draws_alike(form):
    @pipeline_def(batch_size=4, seed=1, debug=form == "debug")
    def define():
        x = fn.external_source(name="x", layout="HWC")
        return *crop_both(x, fn.copy(x)), fn.random_resized_crop(x, size=6)

    pipe = Pipeline.deserialize(define().serialize()) if form == "stored" else define()
    image, mask, other = (output.as_array() for output in pipe.run(x=IMAGES))
    assert_array_equal(image, mask)
    assert not np.array_equal(image, other)


def test_a_list_of_inputs_gives_a_list_for_each_output():
    def define(x):
        _, seconds, _ = fn.element_extract([x, ~x], element_map=[0, 1, 2])
        return seconds

    assert_array_equal(run_op(define, IMAGES), [IMAGES[:, 1], ~IMAGES[:, 1]])


def test_debug_mode_names_the_call_once_and_gives_shapes_as_nodes():
    @pipeline_def(batch_size=4, debug=True)
    def define(perm):
        x = fn.external_source(name="x")
        return fn.transpose(x, perm=perm).shape(dtype=types.FLOAT)

    assert define([2, 0, 1]).run(x=IMAGES)[0].at(0).tolist() == [3, 20, 24]
    with pytest.raises(ArgumentError) as caught:
        define([1, 0]).run(x=IMAGES)
    assert str(caught.value).count("fn.transpose") == 1


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda x: fn.resize(x, size=[fn.random.uniform(), 3]), "fn.stack"),
        (lambda x: types.Constant([x, 1]), "fn.stack"),
        (lambda x: fn.rotate(x, angle=ops.random.Uniform()), "call it"),
        (lambda x: fn.flip(fn.random.uniform), "call it"),
        (types.Constant, "a DataNode already"),
    ],
)
def test_a_mistake_is_told_the_way_out(mistake, advice):
    with pytest.raises(ArgumentError, match=advice):
        mistake(fn.external_source())


@pytest.mark.parametrize(
    ("module", "name", "meant"),
    [
        (fn, "image", "decoders.image"),
        (fn, "equalize", "experimental.equalize"),
        (fn.random, "flip", "flip"),
    ],
)
def test_an_operator_is_found_in_its_own_module(module, name, meant):
    with pytest.raises(AttributeError, match=f"Did you mean `fn.{meant}`"):
        getattr(module, name)


def test_the_ordinary_decorator_takes_debug_and_says_where_it_works():
    make = headrace.pipeline_def(lambda: 7, batch_size=1)

    assert make(debug=False).run()[0].at(0) == 7
    with pytest.warns(UserWarning, match="experimental.pipeline_def"):
        make(debug=True)


@pytest.mark.parametrize(
    ("define", "cause"),
    [
        (lambda x: fn.random.normal(shape=[2] * 9), "9 axes, and 8 is the most"),
        (lambda x: fn.jpeg_compression_distortion(x, quality=2**70), "a whole number of 64 bits"),
    ],
)
def test_what_no_kernel_could_hold_is_refused(define, cause):
    with pytest.raises(ArgumentError, match=cause):
        run_op(define, IMAGES, layout="HWC")


def test_a_wrong_setting_is_named_for_a_function_with_no_name():
    with pytest.raises(ArgumentError, match="Did you mean `seed`"):
        pipeline_def(functools.partial(lambda x: x, 1), batch_size=1)(sed=1)
