"""`fn.external_source`."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op, samples_of, take

import headrace
from headrace import Pipeline, fn, types
from headrace.external_source import ExternalSource
from headrace.tensors import TensorListCPU


def piped(source=None, batch_size=2, depth=2, **options):
    return make(
        lambda: fn.external_source(source, **options),
        batch_size=batch_size,
        prefetch_queue_depth=depth,
    )


def epoch(pipe):
    batches = []
    try:
        while len(batches) < 5:
            batches.append(pipe.run()[0].as_array().tolist())
    except StopIteration:
        pipe.reset()
    return batches


BATCHES = [np.array([1, 2]), np.array([3])]


def generator():
    yield from BATCHES


def by_number(iteration):
    if iteration == 2:
        raise StopIteration
    return BATCHES[iteration]


@pytest.mark.parametrize("depth", [1, 2, 5])
@pytest.mark.parametrize("source", [BATCHES, generator, by_number])
def test_an_epoch_ends_with_its_source_and_reset_starts_the_next(source, depth):
    pipe = piped(source, depth=depth, cycle=None if source is by_number else "raise")
    assert epoch(pipe) == epoch(pipe) == [[1, 2], [3]]


def test_cycling():
    assert epoch(piped(generator, cycle="quiet")) == [[1, 2], [3], [1, 2], [3], [1, 2]]
    assert epoch(piped(BATCHES, cycle="raise")) == [[1, 2], [3]]
    assert epoch(piped([], cycle=True)) == []


def test_sources_are_told_where_they_are():
    def sample(info):
        if info.idx_in_epoch == 5:
            raise StopIteration
        return np.array([info.epoch_idx, info.iteration, info.idx_in_batch, info.idx_in_epoch])

    pipe = piped(sample, batch=False)
    epoch(pipe)
    assert epoch(pipe) == [[[1, 0, 0, 0], [1, 0, 1, 1]], [[1, 1, 0, 2], [1, 1, 1, 3]]]
    pipe = piped(lambda info: np.array([info.iteration, info.epoch_idx]), batch_info=True)
    assert take(pipe, 2).tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("depth", [1, 3])
def test_a_source_runs_once_for_each_batch_in_the_callers_thread(depth):
    calls = []

    def source():
        calls.append(threading.current_thread())
        return np.array([len(calls)])

    assert take(piped(source, depth=depth), 4).tolist() == [1, 2, 3, 4]
    assert calls == [threading.current_thread()] * (3 + depth)


@pytest.mark.parametrize("batch", [True, False])
def test_a_source_may_reuse_its_buffer(batch):
    buffer = np.zeros(1)

    def source():
        buffer[0] += 1
        return [buffer] if batch else buffer

    assert take(piped(source, 1 if batch else 3, batch=batch), 3).ravel().tolist()[:3] == [1, 2, 3]


def test_an_output_never_shares_memory_that_was_lent():
    lent = np.ones((2, 3))
    (output,) = piped(lambda: lent, no_copy=True).run()
    lent[:] = 0
    assert output.as_array().all()


def test_an_error_in_a_source_comes_in_its_turn_and_keeps_the_others_in_step():
    def flaky(iteration):
        return np.array([1 // (iteration - 1)])

    pipe = make(lambda: [fn.external_source(flaky), fn.external_source(lambda i: np.array([i]))])
    assert take(pipe, 1, output=1) == [0]
    with pytest.raises(ZeroDivisionError):
        pipe.run()
    assert take(pipe, 1, output=1) == [2]


def test_several_outputs_with_their_own_declarations():
    batch = [np.zeros((2, 3), np.uint8), np.zeros((1, 1), np.uint8)], np.array([7, 8], np.int32)
    options = {"layout": ["HW", None], "dtype": [types.UINT8, types.INT32], "ndim": [2, 0]}
    images, labels = piped(lambda: batch, num_outputs=2, **options).run()
    assert (images.shape(), images.layout()) == ([(2, 3), (1, 1)], "HW")
    assert labels.as_array().tolist() == [7, 8]


GRID = np.arange(24, dtype=np.int16).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "batch",
    [
        GRID[:, ::-1, ::2],
        np.asfortranarray(GRID),
        GRID.astype(">i2"),
        list(GRID.transpose(0, 2, 1)),
        np.frombuffer(b"x" + GRID.tobytes(), np.int16, offset=1).reshape(GRID.shape),
        TensorListCPU(GRID),
    ],
)
@pytest.mark.parametrize("no_copy", [False, True])
def test_any_strides_and_byte_order(batch, no_copy):
    def define():
        return fn.cast(fn.external_source(lambda: batch, no_copy=no_copy), dtype=types.FLOAT)

    np.testing.assert_array_equal(run_op(define), np.asarray(batch))


def test_feeding_by_name_by_node_and_through_run():
    with Pipeline(2, 1) as pipe:
        node = fn.external_source(name="x")
        pipe.set_outputs(node)
    pipe.feed_input("x", np.array([[1]]), layout="W")
    pipe.feed_input(node, np.array([[2]]))
    assert pipe.run()[0].layout() == "W"
    assert take(pipe, 1) == [[2]]
    with pytest.raises(headrace.ArgumentError, match=r"feed_input\('x', data\)"):
        pipe.run()
    assert samples_of(pipe.run(x=np.array([[3]]))[0]) == [[3]]


def test_repeat_last_repeats_only_what_was_not_fed():
    pipe = make(lambda: [fn.external_source(name=n, repeat_last=True) for n in "ab"])

    def step(**fed):
        return [x.as_array().item() for x in pipe.run(**{k: [v] for k, v in fed.items()})]

    assert [step(a=1, b=2), step(), step(b=3), step(a=4)] == [[1, 2], [1, 2], [1, 3], [4, 3]]


def test_a_blocking_source_waits_for_another_thread():
    pipe = piped(name="x", blocking=True)
    pipe.build()
    feeder = threading.Timer(0.05, pipe.feed_input, ["x", np.array([4])])
    feeder.start()
    assert take(pipe, 1) == [4]
    feeder.join()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros(3), "3 samples, but `batch_size` is 2"),
        (np.zeros(2, np.int8), "0-D int8, but were .* 0-D float64"),
        (np.zeros((2, 1)), "1-D float64"),
        ([np.zeros(1), np.zeros((1, 1))], "one type and rank"),
        (["a.jpg"], "numbers or `bytes`"),
        (None, "numbers or `bytes`"),
        ([], "no samples"),
    ],
)
def test_a_bad_batch_is_explained_and_passed_over(bad, message):
    pipe = piped([np.zeros(2), bad, np.ones(2)])
    pipe.run()
    with pytest.raises(headrace.DataError, match=rf"external_source \(test_sources.*{message}"):
        pipe.run()
    assert take(pipe, 1).all()


def test_sources_must_agree_on_the_batch_size():
    with pytest.raises(headrace.DataError, match=r"1 from .* 2 from"):
        run_op(lambda: [fn.external_source([np.zeros(n)]) for n in (1, 2)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": lambda: 1, "parallel": True}, "must take the argument"),
        ({"source": BATCHES, "parallel": True, "batch": False}, "batch=True"),
        ({"parallel": True}, "need a `source`"),
        ({"source": by_number, "prefetch_queue_depth": 0}, "at least 1"),
        ({"source": lambda a, b: 1}, "one positional argument"),
        ({"layout": "HW", "ndim": 3}, "does not fit"),
        ({"source": by_number, "cycle": True}, "`cycle` needs"),
        ({"source": generator(), "cycle": True}, "Pass its function"),
        ({"source": 3}, "callable or iterable"),
        ({"layouts": "HW"}, "Did you mean `layout`"),
        ({"source": by_number, "num_outputs": 2, "ndim": [1, 1, 1]}, "3 entries, for 2"),
    ],
)
def test_wrong_calls(options, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        fn.external_source(**options)


def test_a_preserved_source_runs_although_nothing_needs_it():
    calls = []

    def define():
        for preserve in (True, False):
            fn.external_source(lambda i, p=preserve: calls.append(p) or [0], preserve=preserve)
        return 1

    make(define, prefetch_queue_depth=1).run()
    assert calls == [True]


def test_without_cycle_an_iterable_is_used_up():
    pipe = piped(BATCHES)
    assert [epoch(pipe), epoch(pipe)] == [[[1, 2], [3]], []]


class Rewinding:
    """The usual form in DALI's examples."""

    starts = 0

    def __iter__(self):
        self.starts += 1
        self.left = 2
        return self

    def __next__(self):
        if not self.left:
            iter(self)
            raise StopIteration
        self.left -= 1
        return [self.starts]


def test_iterators_that_rewind_themselves_stay_in_step():
    pipe = make(lambda: fn.external_source(Rewinding()) * 10 + fn.external_source(Rewinding()))
    assert [epoch(pipe), epoch(pipe)] == [[[11], [11]], [[22], [22]]]


def test_an_object_whose_call_generates():
    class Dataset:
        def __call__(self):
            yield from BATCHES

    assert epoch(piped(Dataset())) == [[1, 2], [3]]


class Only:
    """Offers an array through the named protocols alone."""

    def __init__(self, array, *names):
        self.__dict__.update({name: getattr(array, name) for name in names}, _array=array)


@pytest.mark.parametrize(
    "offer",
    [
        lambda x: x.__dlpack__(),
        lambda x: Only(x, "__dlpack__", "__dlpack_device__"),
        lambda x: Only(x, "__array_interface__"),
        memoryview,
    ],
)
def test_foreign_arrays_as_batches_and_as_samples(offer):
    grid = GRID[:, :, ::2]
    assert take(piped([offer(grid), list(map(offer, grid))]), 2).tolist() == grid.tolist() * 2


def test_the_class_takes_each_argument_in_one_step_or_the_other():
    class Labels(ExternalSource):
        def __init__(self):
            super().__init__(dtype=types.INT64)

    assert take(make(lambda: Labels()(source=BATCHES)), 2).tolist() == [1, 2, 3]
    with pytest.raises(headrace.ArgumentError, match=r"`dtype` .* already"):
        Labels()(dtype=types.FLOAT)
    with pytest.raises(headrace.ArgumentError, match="Did you mean `cycle`"):
        ExternalSource(cycles=True)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0, 3, 5001, 9000, 700_000]), min_size=1, max_size=8))
def test_samples_of_any_sizes_are_copied_out_of_one_buffer(sizes):
    buffer = np.empty(max(sizes), np.int32)

    def source(info):
        buffer[:] = info.idx_in_batch
        return buffer[: sizes[info.idx_in_batch]]

    (output,) = piped(source, len(sizes), batch=False).run()
    for row, size in enumerate(sizes):
        np.testing.assert_array_equal(output.at(row), np.full(size, row, np.int32), strict=True)
