"""External sources and Python functions run in the driver, once and in order."""

import itertools
import os
import signal
import threading
import warnings

import numpy as np
import pytest
from support.clusters import described, staffed, steps

import headrace
from headrace import Pipeline, custom, fn, pipeline_def, types

pytestmark = pytest.mark.ray


@pipeline_def(batch_size=4, num_threads=2, seed=1, enable_conditionals=True)
def stateful(root, calls):
    """Its results depend on all calls before, so any repeat, gap or swap shows in them."""

    def stamp(data):
        calls.append(int(data.sum()))
        if calls[-1] % 11 == 0:
            raise ValueError("a multiple of 11")
        return data, np.int64(len(calls))

    def darken(images):
        calls.append(len(images))
        return [image // (len(calls) % 3 + 1) for image in images]

    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
    jpegs, count = fn.python_function(jpegs, function=stamp, num_outputs=2)
    images = fn.resize(fn.decoders.image_random_crop(jpegs), resize_shorter=16)
    if fn.random.coin_flip(probability=0.3):
        images = fn.python_function(
            images, function=darken, batch_processing=True, output_layouts="HWC"
        )
    return fn.flip(images), count, labels


@pytest.mark.parametrize("on_error", ["raise", "skip", "replace"])
def test_functions_run_once_in_order_although_a_worker_dies(on_ray, damaged, photos, on_error):
    # Locally too, whether a function sees a batch that fails elsewhere is a matter of timing.
    root = photos if on_error == "raise" else damaged
    here, there = [], []
    local = stateful(root, here, on_error=on_error)
    pipe = on_ray(stateful(root, there, on_error=on_error), workers=2)
    with warnings.catch_warnings(action="ignore"):
        expected = steps(local, 18)
        victim = staffed(pipe, 2)[0]
        got = steps(pipe, 5)
        os.kill(victim, signal.SIGKILL)
        got += steps(pipe, 13)
    assert got == expected
    shared = min(len(here), len(there))  # each has run ahead by another amount
    assert here[:shared] == there[:shared] and shared > 18 * 3
    assert pipe.bad_samples == local.bad_samples
    assert "a multiple of 11" in str(got if on_error == "raise" else pipe.bad_samples)
    assert "In this process\n  fn.python_function" in pipe.explain()


def test_a_function_that_fails_for_the_whole_batch_costs_that_batch(on_ray):
    @pipeline_def(batch_size=2, seed=1)
    def failing():
        numbers = itertools.count()

        def make():
            number = next(numbers)
            return [np.int32(number)] * (1 if number == 2 else 2)

        fn.python_function(fn.step(), function=lambda step: None, num_outputs=0)
        return fn.python_function(function=make, batch_processing=True) + 1

    got = steps(on_ray(failing()), 5)
    assert got == steps(failing(), 5)
    assert "has 1 samples, not 2" in got[2][1]


def test_pure_operators_run_on_the_workers_and_others_here(on_ray):
    @custom.operator(pure=True)
    def far(x, *, scale: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        warnings.warn("from afar", FutureWarning, stacklevel=1)
        return x * scale + rng.random(), np.int64(os.getpid())

    @custom.operator
    def near(x, *, scale: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return x * scale + rng.random(), np.int64(os.getpid())

    @pipeline_def(batch_size=3, seed=1)
    def both():
        x, there = far(fn.random.uniform(), scale=fn.random.uniform())
        x, here = near(x, scale=fn.random.uniform())
        return x + fn.random.normal(), there, here

    pipe, local = on_ray(both()), both()
    with pytest.warns(FutureWarning, match="from afar") as caught:
        got = [pipe.run() for _ in range(4)]
    assert len(caught) == 1
    with warnings.catch_warnings(action="ignore"):
        assert [described(x[:1]) for x in got] == [described(local.run()[:1]) for _ in got]
        local.close()
    assert [got[0][1].at(0), got[0][2].at(0)] == [*staffed(pipe, 1), os.getpid()]


def test_sources_are_drawn_once_in_order_over_epochs(on_ray, photos):
    files = sorted(photos.rglob("*.jpg"))

    @pipeline_def(batch_size=4, seed=1)
    def fed(drawn):
        buffer = np.zeros((4, 2), np.int32)

        def batches():
            for first in range(0, 22, 4):
                drawn.append(first)
                yield [np.fromfile(path, np.uint8) for path in files[first:22][:4]]

        def reused(info):
            buffer[:] = info.iteration, info.epoch_idx
            return buffer[: 2 if info.iteration == 5 else 4]

        jpegs = fn.external_source(batches, cycle="raise")
        numbers = fn.external_source(reused, batch_info=True)
        return fn.decoders.image_random_crop(jpegs), numbers, fn.epoch()

    drawn, local = [], fed([])
    pipe = on_ray(fed(drawn), workers=2)
    victim = staffed(pipe, 2)[0]
    got = steps(pipe, 2)
    os.kill(victim, signal.SIGKILL)
    pipe.reset()  # too early, although the deeper queue has seen the end
    got += steps(pipe, 12)
    expected = steps(local, 2)
    local.reset()
    assert got == expected + steps(local, 12)
    assert got.count("end") == 2
    assert drawn == [0, 4, 8, 12, 16, 20] * 2


def test_a_parallel_source_resumes_from_a_checkpoint(on_ray):
    @pipeline_def(batch_size=3, seed=1, py_start_method="spawn")
    def numbers(parallel):
        x = fn.external_source(
            lambda info: np.full(3, info.idx_in_epoch), batch=False, parallel=parallel
        )
        return x + fn.random.uniform()

    local = numbers(False)
    steps(local, 2)
    assert steps(on_ray(numbers(True, checkpoint=local.checkpoint())), 12) == steps(local, 12)


def test_a_subclass_feeds_it_from_iter_setup(on_ray):
    class Old(Pipeline):
        count = 0

        def define_graph(self):
            self.data = fn.external_source(dtype=types.INT64)
            return self.data * 2, fn.external_source(name="extra", repeat_last=True)

        def iter_setup(self):
            self.feed_input(self.data, np.full((2, 1), self.count))
            self.count += 1

    old = Old(batch_size=2)
    pipe = on_ray(old)
    got = [pipe.run(extra=np.ones((2, 1)))[0], pipe.run()[0], pipe.run()[0]]
    assert [x.as_array().tolist() for x in got] == [[[n], [n]] for n in (0, 2, 4)]
    assert old.count >= 3


def test_what_cannot_travel_is_refused_by_name(on_ray, photos):
    lock = threading.Lock()

    @custom.operator(pure=True)
    def locked(x):
        with lock:
            return x

    pipe = pipeline_def(lambda: locked(fn.step()), batch_size=1)()
    with pytest.raises(headrace.ArgumentError, match=r"custom.locked \(test_users.*pure=True"):
        on_ray(pipe).build()

    @pipeline_def(batch_size=1)
    def sampled():
        return fn.readers.file(file_root=photos, sampler=lambda epoch: lock and [1, 2])[1]

    with pytest.raises(headrace.ArgumentError, match=r"readers.file .*`sampler` cannot be sent"):
        on_ray(sampled()).build()
