"""Defining pipelines, and what their batches depend on."""

import inspect

import numpy as np
import pytest
from support.pipes import make, run_op, samples_of, take, train

import headrace
from headrace import Pipeline, fn, pipeline_def, types


@pytest.mark.parametrize(
    "settings",
    [
        {"num_threads": 1, "prefetch_queue_depth": 1},
        {"num_threads": 5, "prefetch_queue_depth": {"cpu_size": 4, "gpu_size": 2}},
        {"exec_pipelined": False, "set_affinity": True},
        {"batch_size": 1},
        {"batch_size": 16},
        {"disable_fusion": True},
    ],
    ids=str,
)
def test_samples_depend_on_the_seed_and_their_position_alone(photos, settings):
    wanted = take(train(photos, random_shuffle=True), 6)
    pipe = train(photos, random_shuffle=True, **settings)
    np.testing.assert_array_equal(take(pipe, 48 // pipe.max_batch_size), wanted)


def test_a_pipeline_without_a_seed_tells_the_one_it_chose(photos):
    pipe = train(photos, seed=None)
    first = take(pipe, 1)
    np.testing.assert_array_equal(first, take(train(photos, seed=pipe.seed), 1))
    assert not np.array_equal(first, take(train(photos, seed=None), 1))


def test_draws_survive_an_added_deterministic_operator_and_are_never_merged():
    plain = run_op(lambda: [fn.random.uniform(), fn.random.uniform()])
    longer = run_op(
        lambda: [fn.cast(fn.random.uniform(), dtype=types.FLOAT64), fn.random.uniform()]
    )
    np.testing.assert_array_equal(plain, longer)
    assert not np.array_equal(*plain)


def test_outputs_may_be_constants_repeats_and_lists():
    image = np.arange(6, dtype=np.uint8).reshape(1, 2, 3)
    outputs = run_op(lambda x: [fn.flip([x, x]), x, x, 5, np.eye(2)], [image], layout="HWC")
    wanted = [image[:, ::-1], image[:, ::-1], image, image, np.int32(5), np.eye(2, dtype="f4")]
    for (got,), one in zip(outputs, wanted, strict=True):
        np.testing.assert_array_equal(got, one, strict=True)


def test_pipeline_def_sorts_out_its_arguments():
    @pipeline_def(num_threads=3, seed=4)
    def define(low, batch_size, high=2.0):
        assert Pipeline.current().max_batch_size == batch_size
        return fn.random.uniform(range=(low, high))

    pipe = define(1.5, batch_size=7, num_threads=1)
    assert (pipe.max_batch_size, pipe.num_threads, pipe.seed) == (7, 1, 4)
    assert take(pipe, 1).min() >= 1.5
    assert Pipeline.current() is None
    with pytest.raises(headrace.ArgumentError, match="Did you mean `num_threads`"):
        define(0, batch_size=1, num_thread=1)


def test_a_subclass_defines_its_graph_and_feeds_it():
    class Counting(Pipeline):
        count = 0

        def define_graph(self):
            self.numbers = fn.external_source()
            return self.numbers

        def iter_setup(self):
            self.count += 1
            if self.count > 3:
                raise StopIteration
            self.feed_input(self.numbers, np.array([self.count]))

    pipe = Counting(1, 1)
    assert take(pipe, 3).tolist() == [1, 2, 3]
    with pytest.raises(StopIteration):
        pipe.run()


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda x: fn.resize(x, resize_short=3), "Did you mean `resize_shorter`"),
        (lambda x: fn.resize(x, size="big"), "`size` must be a number, or a list"),
        (lambda x: fn.resize(x, size=3, mode="fit"), '`mode` must be one of "default"'),
        (lambda x: fn.resize(x, size=3, antialias=x), "takes no DataNode"),
        (lambda x: fn.resize(x, size=3, interp_type=types.RGB), "types.INTERP_NN"),
        (lambda x: fn.resize(x, (3, 3)), "takes 1 input, not 2"),
        (lambda x: fn.flip(x, horizontal=0.5), "whole number"),
        (lambda x: fn.flip(x, device="mixed"), "`device` must be"),
        (lambda x: fn.flip("x"), "neither a DataNode nor an array"),
        (lambda x: fn.cast(x), "`dtype` is required"),
        (lambda x: x if x else None, "enable_conditionals=True"),
    ],
)
def test_a_wrong_call_is_refused_where_it_is_written(define, message):
    with pytest.raises(headrace.ArgumentError, match=message) as caught:
        make(define, [np.zeros((2, 2, 3))])
    assert ".py:" in str(caught.value)


def test_a_graph_that_can_never_run_fails_at_build(photos):
    with Pipeline(2, 1) as pipe:
        encoded, _ = fn.readers.file(file_root=photos)
        pipe.set_outputs(fn.resize(encoded, size=(2, 2)))
        line = inspect.currentframe().f_lineno - 1
    with pytest.raises(headrace.ArgumentError, match=rf"fn\.resize \(test_pipeline.py:{line}\)"):
        pipe.build()


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": None},
        {"batch_size": 0},
        {"num_threads": 0},
        {"prefetch_queue_depth": {"size": 1}},
        {"output_dtype": [types.UINT8, None]},
        {"output_ndim": [3]},
        {"output_layout": "HWC"},
    ],
    ids=str,
)
def test_settings_that_cannot_hold_are_refused_by_name(photos, settings):
    with pytest.raises(headrace.ArgumentError, match=next(iter(settings))):
        train(photos, **settings).build()


def test_whole_floats_none_and_deprecated_names_pass():
    image = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)

    def define(x):
        return fn.crop_mirror_normalize(x, mirror=1.0, crop=None, output_dtype=types.FLOAT16)

    with pytest.warns(DeprecationWarning, match="Use `dtype`") as caught:
        (got,) = run_op(define, [image], layout="HWC")
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(got, image[:, ::-1].transpose(2, 0, 1).astype("f2"), strict=True)


def test_asking_for_a_gpu_runs_on_the_cpu_with_one_warning(photos):
    @pipeline_def(batch_size=2, device_id=0)
    def define(device):
        encoded, labels = fn.readers.file(file_root=photos)
        return fn.flip(fn.decoders.image(encoded, device=device)), labels.gpu()

    with pytest.warns(UserWarning, match="on the CPU") as caught:
        images, labels = define("mixed").run()
    assert len(caught) == 1
    assert images.device == labels.device == "gpu"
    with pytest.warns(UserWarning, match="on the CPU"):
        np.testing.assert_equal(samples_of(images.as_cpu()), samples_of(define("cpu").run()[0]))


def test_a_shape_error_names_the_file_and_a_way_out(photos):
    def define():
        return fn.crop(fn.decoders.image(fn.readers.file(file_root=photos)[0]), crop=(500, 500))

    with pytest.raises(headrace.ShapeError, match=r"fn\.crop \(.*0000\.jpg.*500.*pad"):
        run_op(define)


def test_an_unknown_operator_gets_the_nearest_name():
    with pytest.raises(AttributeError, match="Did you mean `image_crop`"):
        fn.decoders.imagecrop  # noqa: B018
    assert "crop_pos_z" in inspect.signature(fn.crop).parameters
    assert {"resize", "readers", "external_source"} <= set(dir(fn))
