"""External sources in worker processes."""

import functools
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support.pipes import make, run_python, samples_of, take, train

import headrace
from headrace import fn
from headrace.external_source import ExternalSource
from headrace.tensors import TensorCPU

pytestmark = pytest.mark.timeout(120)


def piped(source, workers=2, settings=None, **options):
    settings = {"batch_size": 3, "py_num_workers": workers} | (settings or {})
    return make(lambda: fn.external_source(source, parallel=True, **options), **settings)


def history(pipe, steps=9):
    seen = []
    for _ in range(steps):
        try:
            seen.append([[(x.dtype, x.tolist()) for x in samples_of(out)] for out in pipe.run()])
        except StopIteration:
            seen.append("end")
            pipe.reset()
    return seen


def sample(info):
    if info.idx_in_epoch >= 7:
        raise StopIteration
    grid = np.arange(3000 * info.idx_in_epoch, dtype=np.int16).reshape(-1, 2)
    return grid[::-1], np.array(info), b"x" * info.idx_in_batch, np.float16(info.epoch_idx)


def batch(info):
    if info.iteration >= 2:
        raise StopIteration
    return np.array([info, info][: 1 + info.iteration]) > 0


def generate():
    for size in (3, 1, 2):
        yield [np.full(row, size) for row in range(size)]


def process_id(info):
    return np.array(os.getpid())


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def all_end(pids):
    deadline = time.monotonic() + 30
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(alive, pids))


FORMS = [
    (sample, {"batch": False, "num_outputs": 4}),
    (batch, {"batch_info": True}),
    (generate, {}),
    (generate, {"cycle": "raise"}),
    (list(generate()), {"cycle": "quiet"}),
]


@pytest.mark.parametrize(("workers", "depth"), [(1, 1), (2, 3), (4, 1)])
@pytest.mark.parametrize(("source", "options"), FORMS)
def test_the_batches_and_epochs_are_those_of_the_serial_form(source, options, workers, depth):
    serial = make(lambda: fn.external_source(source, **options), batch_size=3)
    parallel = piped(source, workers, prefetch_queue_depth=depth, **options)
    assert history(parallel) == history(serial)


def test_an_iterable_loses_nothing_when_another_source_ends_the_epoch():
    def define(parallel):
        counter = ([number] for number in range(100))
        short = fn.external_source([[0], [0]], cycle="raise")
        return short, fn.external_source(counter, parallel=parallel, prefetch_queue_depth=4)

    assert history(make(lambda: define(True))) == history(make(lambda: define(False)))


def test_each_worker_has_a_share_and_none_means_this_process():
    assert len(set(take(piped(process_id, 3, batch=False), 1)) - {os.getpid()}) == 3
    assert set(take(piped(process_id, 0, batch=False), 1)) == {os.getpid()}
    assert len(set(take(piped(lambda i: [os.getpid()], 3), 3))) == 3


def test_the_class_gives_samples_when_parallel_and_keeps_a_tensors_layout():
    source = ExternalSource(lambda info: TensorCPU(np.array([info.idx_in_epoch]), "W"))
    (output,) = make(lambda: source(parallel=True)).run()
    assert (output.as_array().tolist(), output.layout()) == ([[0], [1], [2], [3]], "W")


def test_kept_batches_stay_intact_while_the_memory_is_reused():
    pipe = piped(lambda i: np.full((3, 1000), i), 1, bytes_per_sample_hint=40960)
    gc.disable()
    try:
        kept = [pipe.run()[0] for _ in range(40)]
    finally:
        gc.enable()
    assert [np.unique(one.as_array()).item() for one in kept] == list(range(40))
    statistics = pipe.external_source_shm_statistics()
    assert set(statistics["per_sample_capacities"]) == {40960}
    assert 2 <= len(statistics["capacities"]) <= 5


def test_a_deep_queue_of_long_answers_does_not_jam():
    pipe = piped(
        lambda info: np.array(info.idx_in_epoch),
        1,
        {"batch_size": 64},
        batch=False,
        prefetch_queue_depth=400,
    )
    assert take(pipe, 2).tolist() == list(range(128))


def test_forked_workers_draw_different_random_numbers():
    np.random.seed(0)  # noqa: NPY002
    pipe = piped(lambda info: np.random.rand(), 3, batch=False)  # noqa: NPY002
    with np.random.get_bit_generator().lock:  # as when another thread is drawing
        forker = threading.Thread(target=pipe.start_py_workers)
        forker.start()
        forker.join()
    assert len(set(take(pipe, 1))) == 3


def test_a_fork_of_the_users_leaves_the_workers_alone():
    result = run_python("""
        import os, sys, warnings
        import headrace
        from support.pipes import make, take

        warnings.simplefilter("ignore", DeprecationWarning)
        pipe = make(lambda: headrace.fn.external_source(lambda i: [i], parallel=True))
        pipe.run()
        if not os.fork():
            try:
                pipe.run()
            except headrace.Error:
                sys.exit()
        print(os.wait()[1], take(pipe, 9)[-1])
    """)
    assert (result.stdout, result.stderr) == ("0 9\n", "")


def test_an_error_keeps_its_type_and_traceback_and_costs_one_batch():
    def flaky(info):
        return np.array(8 // (info.idx_in_epoch - 4))

    pipe = piped(flaky, batch=False)
    pipe.run()
    with pytest.raises(ZeroDivisionError, match=r"(?s)worker process.*in flaky\n.*8 // "):
        pipe.run()
    assert take(pipe, 1).tolist() == [4, 2, 2]


def test_errors_that_cannot_be_passed_on_are_described():
    class Local(Exception):
        pass

    def source(iteration):
        raise [Local("no way"), SystemExit(3)][iteration % 2]

    pipe = piped(source)
    for words in ("Local: no way", "SystemExit: 3"):
        with pytest.raises(headrace.Error, match=words):
            pipe.run()


def test_bad_samples_are_explained():
    with pytest.raises(headrace.DataError, match=r"sample 0: .* not None"):
        piped(lambda info: None, batch=False).run()
    with pytest.raises(headrace.DataError, match="sample 1 is 1-D"):
        piped(lambda info: np.zeros([1] * info.idx_in_batch), batch=False).run()


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (lambda: signal.raise_signal(signal.SIGKILL), "killed by SIGKILL"),
        (lambda: os._exit(7), "exited with status 7"),
    ],
)
def test_a_dead_worker_is_an_error_from_then_on(end, words):
    pipe = piped(lambda i: end() if i == 3 else [os.getpid()])
    pids = take(pipe, 1).tolist()
    with pytest.raises(headrace.Error, match=words):
        take(pipe, 4)
    with pytest.raises(headrace.Error, match=words):
        take(pipe, 2)
    assert all_end(pids)


@pytest.mark.parametrize("way", ["close", "delete"])
def test_workers_end_with_their_pipeline_and_leave_nothing(way):
    gc.collect()
    files = len(os.listdir("/proc/self/fd"))
    pipe = piped(lambda info: time.sleep(999) if info.iteration > 1 else os.getpid(), batch=False)
    pids = take(pipe, 1).tolist()
    if way == "close":
        pipe.close()
    else:
        del pipe
    assert not any(map(alive, pids))
    pipe = None
    assert len(os.listdir("/proc/self/fd")) <= files


def test_closing_from_another_thread_ends_a_wait():
    pipe = piped(lambda i: time.sleep(999))
    pipe.build()
    closer = threading.Timer(0.1, pipe.close)
    closer.start()
    with pytest.raises(headrace.Error, match="closed"):
        pipe.run()
    closer.join()


def test_starting_early_and_beside_a_running_pipeline(photos):
    busy = train(photos)
    busy.run()
    before = set(multiprocessing.active_children())
    pipe = piped(process_id, batch=False)
    pipe.start_py_workers()
    started = {child.pid for child in set(multiprocessing.active_children()) - before}
    assert set(take(pipe, 2)) == started
    assert (pipe.py_num_workers, pipe.py_start_method) == (2, "fork")
    assert len(busy.run()[0]) == 8


STUCK = """
    import os, time
    from headrace import fn
    from support.pipes import make

    def source(info):
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(999)

    def define():
        return fn.external_source(source, batch=False, parallel=True)

    try:
        make(define, py_num_workers=2).run()
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize("way", ["interrupt", "kill"])
def test_workers_end_with_their_parent(way):
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(STUCK)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        start_new_session=True,
        preexec_fn=functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        pids = [int(parent.stdout.readline()) for _ in range(2)]
        if way == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)  # as a terminal does
        assert parent.communicate() == ("interrupted\n" * (way == "interrupt"), "")
    assert all_end(pids)


def test_an_interrupted_wait_loses_no_batch():
    def slow(iteration):
        if iteration == 0:
            time.sleep(0.3)
            os.kill(os.getppid(), signal.SIGUSR1)
            time.sleep(0.3)
        return [iteration]

    pipe = make(
        lambda: [fn.external_source(lambda i: [i]), fn.external_source(slow, parallel=True)]
    )
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            pipe.run()
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert [output.as_array().item() for output in pipe.run()] == [0, 0]


SCRIPT = """
    import threading
    import headrace.pickling
    from headrace import fn
    from support.pipes import make, take

    lock = threading.Lock()

    def by_name(i):
        with lock:
            return [1]

    if __name__ == "__main__":
        @headrace.pickling.pickle_by_value
        def by_value(i):
            return [2]

        def unreachable(i):
            return [0]

        def define():
            three = 3
            sources = by_name, by_value, lambda i: [three]
            return [fn.external_source(source, parallel=True) for source in sources]

        print([x.as_array().item() for x in make(define, py_start_method="spawn").run()])
        make(lambda: fn.external_source(unreachable, parallel=True), py_start_method="spawn").run()
"""


def test_spawned_workers_get_a_scripts_functions_by_name_or_by_value(tmp_path):
    (script := tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    result = run_python(f"import os, sys; os.execv(sys.executable, [sys.executable, '{script}'])")
    assert result.stdout == "[1, 2, 3]\n"
    assert "cannot load the source" in result.stderr


def test_spawned_workers_get_a_notebooks_classes():
    result = run_python("""
        from headrace import fn
        from support.pipes import make, take

        class Source:
            def __call__(self, info):
                return info.idx_in_epoch

        define = lambda: fn.external_source(Source(), batch=False, parallel=True)
        print(take(make(define, py_start_method="spawn"), 1))
    """)
    assert (result.stdout, result.stderr) == ("[0 1 2 3]\n", "")


def test_a_pickler_of_ones_own():
    spawn = {"py_start_method": "spawn"}
    own = spawn | {"py_callback_pickler": (pickle, {"protocol": 4})}
    assert take(piped([[5]], 1, own), 1) == [5]
    with pytest.raises(headrace.ArgumentError, match="cannot be pickled"):
        piped(lambda i: [i], 1, own).build()


@pytest.mark.parametrize(
    "setting", [{"py_num_workers": -1}, {"py_start_method": "thread"}, {"py_callback_pickler": 3}]
)
def test_wrong_settings(setting):
    with pytest.raises(headrace.ArgumentError, match=next(iter(setting))):
        headrace.Pipeline(1, **setting)


def test_a_source_from_a_function_with_conditionals_can_be_spawned():
    @headrace.pipeline_def(batch_size=3, enable_conditionals=True, py_start_method="spawn")
    def graph(step):
        def source(info):
            if info.idx_in_batch:
                return step
            return 0

        return fn.external_source(source, batch=False, parallel=True)

    assert take(graph(5), 1).tolist() == [0, 5, 5]


def test_a_system_without_nameless_files_is_refused(monkeypatch):
    monkeypatch.delattr(os, "memfd_create")

    with pytest.raises(headrace.ArgumentError, match="parallel=True needs Linux"):
        piped(generate, cycle="quiet").run()
