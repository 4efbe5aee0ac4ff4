"""`fn.python_function` and its variants."""

import gc
import sys
import threading
import time

import numpy as np
import pytest
from support.pipes import make, run_op, run_python, take, train

import headrace
from headrace import fn, ops, pipeline_def, types

RAGGED = [np.arange(6, dtype=np.int16).reshape(shape) for shape in [(2, 3), (2, 3), (6, 1)]]
RAGGED.append(np.zeros((0, 4), np.int16))


def counter(**options):
    return fn.external_source(lambda info: np.array(info.idx_in_epoch), batch=False, **options)


def lists(samples):
    return [sample.tolist() for sample in samples]


@pytest.mark.parametrize("batched", [False, True])
def test_several_inputs_and_outputs(batched):
    def one(a, b):
        return a.T * b, a.sum()

    def whole(a, b):
        return tuple(map(list, zip(*map(one, a, b), strict=True)))

    def graph(x):
        function = whole if batched else one
        options = {"num_outputs": 2, "output_layouts": ["WH"], "batch_processing": batched}
        return fn.python_function(x, 2, function=function, **options)

    scaled, sums = make(graph, RAGGED, layout="HW").run()
    assert [scaled.at(row).tolist() for row in range(4)] == [(x.T * 2).tolist() for x in RAGGED]
    assert (scaled.layout(), sums.layout(), sums.as_array().tolist()) == ("WH", "", [15, 15, 15, 0])


@pytest.mark.parametrize("depth", [1, 4])
def test_functions_run_once_in_order_on_one_thread_and_not_while_building(depth):
    calls, threads = [], set()

    def note(name):
        def function(x):
            calls.append((name, int(x)))
            threads.add(threading.current_thread())
            return x

        return function

    def graph():
        x = counter(dtype=types.INT64, ndim=0)
        first = fn.python_function(x, function=note("a"))
        fn.python_function(fn.cast(first, dtype=types.FLOAT), function=note("b"), num_outputs=0)
        fn.python_function(x, function=note("c"))  # nothing uses it
        return x

    pipe = make(graph, batch_size=2, prefetch_queue_depth=depth)
    pipe.build()
    assert not calls
    take(pipe, 6)
    pipe.close()
    expected = [(name, 2 * i + row) for i in range(10) for name in "abc" for row in range(2)]
    assert len(calls) >= 36 and calls == expected[: len(calls)]
    assert len(threads) == 1


@pytest.mark.parametrize("batched", [False, True])
def test_a_branch_sees_only_its_own_samples(batched):
    seen = []

    def negate(x):
        seen.extend(x if batched else [x])
        return [-one for one in x] if batched else -x

    @pipeline_def(batch_size=2, num_threads=2, enable_conditionals=True)
    def graph():
        x = counter()
        if fn.python_function(x, function=lambda x: x % 5 == 1):
            x = fn.python_function(x, function=negate, batch_processing=batched)
        return x

    assert take(graph(), 4).tolist() == [0, -1, 2, 3, 4, 5, -6, 7]
    assert seen == [1, 6]


def test_a_function_may_write_to_its_input_and_reuse_its_result():
    lent, buffer = np.arange(4).reshape(4, 1), np.zeros(1, int)

    def spoil(x):
        buffer[:] = x
        x[:] = -1
        return buffer

    def graph():
        x = fn.external_source(lambda: lent, no_copy=True)
        return fn.python_function(x, function=spoil), x

    assert list(map(lists, run_op(graph))) == [[[0], [1], [2], [3]]] * 2
    assert lent.ravel().tolist() == [0, 1, 2, 3]


def test_without_inputs_and_as_a_class():
    assert lists(run_op(lambda: fn.python_function(function=lambda: 1.5))) == [1.5] * 4
    whole = ops.PythonFunction(lambda: np.eye(4, dtype=bool), batch_processing=True)
    assert lists(run_op(whole)) == np.eye(4, dtype=bool).tolist()


def test_capsules_come_and_go():
    def reverse(capsules):
        assert {type(one).__name__ for one in capsules} == {"PyCapsule"}
        return capsules[::-1]

    got = run_op(lambda x: fn.dl_tensor_python_function(x, function=reverse), RAGGED)
    assert lists(got) == lists(RAGGED[::-1])


def test_batches_go_back_to_the_pool_without_a_garbage_collection():
    images = list(np.ones((4, 1 << 18), np.uint8))
    pipe = make(lambda x: fn.python_function(x, function=np.invert), images)
    gc.disable()
    try:
        for _ in range(30):
            pipe.run()
    finally:
        gc.enable()
    assert pipe.profile().to_dict()["memory"]["peak"] < 10 << 20


def test_the_next_batch_is_computed_while_the_loop_is_away():
    reached = threading.Event()

    def function(x):
        if x == 7:
            reached.set()
        return x

    def graph():
        large = fn.resize(fn.external_source(lambda: np.ones((4, 99, 99, 3), "u1")), size=(200, 9))
        return fn.python_function(counter(), large, function=lambda x, _: function(x))

    pipe = make(graph)
    pipe.run()
    assert reached.wait(60)


@pytest.mark.parametrize("error", [KeyError("boom"), StopIteration("boom"), SystemExit("boom")])
def test_an_error_names_the_sample_and_the_line_and_costs_one_batch(photos, error):
    calls = []

    def fragile(x):
        calls.append(x)
        if len(calls) == 6:
            raise error
        return x

    def graph():
        return fn.python_function(fn.readers.file(file_root=photos)[1], function=fragile)

    pipe = make(graph)
    pipe.run()
    words = r"(?s)python_function \(test_functions.py:\d+\): sample 1 \(.*jpg\).*in fragile.*boom"
    with pytest.raises(headrace.DataError, match=words) as caught:
        pipe.run()
    assert caught.value.source.endswith(".jpg")
    assert len(pipe.run()[0]) == 4


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (lambda x: None, {}, "returned 0 values, but `num_outputs` is 1"),
        (lambda x: x, {"num_outputs": 2}, "returned 1 value, but"),
        (lambda x: "text", {}, "sample 0: in output 0, the data must be numbers"),
        (lambda x: x if x < 2 else x / 2, {}, "sample 2: output 0 is 0-D float64 here"),
        (lambda x: np.zeros([1] * 9), {}, "9 axes"),
        (lambda x: x, {"output_layouts": "HW"}, "'HW' does not fit"),
        (lambda x: x[1:], {"batch_processing": True}, r"\): output 0 has 3 samples, not 4"),
        (lambda x: 1 / 0, {"batch_processing": True}, r"\): the function raised ZeroDivision"),
    ],
)
def test_bad_results(function, options, words):
    with pytest.raises(headrace.DataError, match=words):
        run_op(lambda: fn.python_function(counter(), function=function, **options))


@pytest.mark.parametrize(
    "options", [{"function": 3}, {"num_outputs": -1}, {"output_layouts": ["A", "B"]}]
)
def test_wrong_calls(options):
    with pytest.raises(headrace.ArgumentError, match=next(iter(options))):
        fn.python_function(**{"function": print} | options)


def test_the_profile_blames_a_slow_function(photos):
    def graph():
        images, _ = train.__wrapped__(photos)
        return fn.python_function(images, function=lambda x: time.sleep(0.01) or x)

    pipe = make(graph)
    take(pipe, 6)
    profile = pipe.profile().to_dict()
    assert "wait for Python functions" in profile["waits"] and "python" in profile["stages"]
    assert "beside your loop\n  fn.python_function" in pipe.explain()


def test_a_function_that_never_returns_does_not_hold_up_the_exit():
    result = run_python("""
        import signal, threading, time
        from headrace import fn
        from support.pipes import make

        def stuck():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(999)

        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        try:
            make(lambda: fn.python_function(function=stuck)).run()
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert (result.stdout, result.stderr, result.returncode) == ("interrupted\n", "", 0)


def test_numba_is_asked_for_by_name(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("headrace.plugin.numba")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(ModuleNotFoundError, match="pip install numba"):
        import headrace.plugin.numba  # noqa: F401


@pytest.mark.torch
def test_torch_functions():
    import torch

    from headrace.plugin import pytorch

    def turn(x):
        return x.T.float().requires_grad_()

    got = run_op(lambda x: pytorch.fn.torch_python_function(x, function=turn), RAGGED)
    assert lists(got) == [x.T.tolist() for x in RAGGED]
    stacked = pytorch.TorchPythonFunction(lambda x: torch.stack(x).flip(0), batch_processing=True)
    assert lists(run_op(lambda: stacked(counter()))) == [3, 2, 1, 0]


@pytest.mark.torch
@pytest.mark.parametrize("parallel", [False, True])
def test_torch_tensors_from_a_source(parallel):
    import torch

    big = torch.ones(256, 256, 8)
    assert (big + big).sum()  # starts the thread pool, which a forked worker must not wait for
    grid = torch.arange(24).reshape(4, 3, 2).transpose(1, 2)

    def source(iteration):
        forms = [grid, list(grid), torch.to_dlpack(grid)]
        return forms[iteration % 3] if (big + big).sum() else None

    pipe = make(lambda: fn.external_source(source, parallel=parallel))
    assert take(pipe, 3).tolist() == grid.tolist() * 3
