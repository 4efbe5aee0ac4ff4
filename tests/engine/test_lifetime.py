"""Starting, sharing and ending pipelines."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.photos import encode, picture
from support.pipes import make, run_python, take, train

import headrace
from headrace import fn, types


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_deletion_ends_all_threads_and_closes_all_files(photos, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(picture(0, 50, 50), "PNG"))

    def open_things():
        return set(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

    take(train(tmp_path), 1)  # libraries start what they keep for good
    threads, files = open_things()
    for root in [photos, tmp_path] * 10:
        take(train(root), 2)
    wait_until(lambda: open_things()[0] <= threads and open_things()[1] <= files)


def allow_python_threads(monkeypatch, count):
    start, left = threading.Thread.start, iter(range(count))

    def limited(thread):
        if thread.name == "headrace-plan" or next(left, None) is None:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)


def test_a_pipeline_makes_do_with_one_python_thread_and_explains_none(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(encode(picture(0, 50, 50), "PNG"))
    expected = take(train(tmp_path), 4)

    allow_python_threads(monkeypatch, 1)
    np.testing.assert_array_equal(take(train(tmp_path), 4), expected)
    with pytest.raises(headrace.Error, match=r"refused to start the thread.*ulimit -u"):
        train(tmp_path).run()


def test_a_closed_pipeline_says_so(photos):
    pipe = train(photos)
    pipe.run()
    pipe.close()
    pipe.close()
    with pytest.raises(headrace.Error, match="closed"):
        pipe.run()


def test_closing_wakes_a_thread_that_waits():
    pipe = make(lambda: fn.external_source(blocking=True))
    pipe.build()
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(pipe.run)
        pipe.close()
        assert "closed" in str(waiting.exception(30))


def test_threads_that_share_a_pipeline_get_each_batch_once(photos):
    pipe = train(photos)
    pipe.build()
    with ThreadPoolExecutor(4) as threads:
        got = list(threads.map(lambda _: take(pipe, 1).tobytes(), range(40)))
    alone = train(photos)
    assert sorted(got) == sorted(take(alone, 1).tobytes() for _ in range(40))


def test_batches_that_wait_for_a_value_go_on_while_the_caller_is_away():
    def define():
        big = fn.external_source(lambda: np.zeros((2, 1500, 1500, 1), np.uint8), layout="HWC")
        small = fn.resize(big, size=(1, 1), dtype=types.FLOAT)
        staged = fn.random.uniform(shape=fn.cast(fn.random.coin_flip(), dtype=types.INT64))
        return small, fn.cast(staged, dtype=types.FLOAT64)

    pipe = make(define, prefetch_queue_depth=4, num_threads=1)
    pipe.schedule_run()
    queue = list(pipe._scheduler._queue)
    wait_until(lambda: all(iteration.planned for iteration in queue[:3]))
    assert [iteration.error for iteration in queue] == [None] * 4


@pytest.mark.parametrize("ending", ["", "raise SystemExit", "kept = pipe.run(); pipe.cycle = pipe"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exit_is_clean_with_work_in_flight(tmp_path, kind, ending):
    (tmp_path / "a.jpg").write_bytes(encode(picture(0, 600, 600), kind))
    code = f"""
        import sys
        from support.pipes import train
        pipe = train(sys.argv[1], prefetch_queue_depth=20)
        pipe.run()
        {ending}
    """
    done = run_python(code, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_forked_child_is_told_at_once_and_can_build_its_own(photos):
    code = """
        import os, sys, warnings, headrace
        from support.pipes import take, train
        warnings.simplefilter("ignore", DeprecationWarning)
        pipe = train(sys.argv[1])
        kept = pipe.run()
        if os.fork() == 0:
            try:
                pipe.run()
            except headrace.Error as error:
                print(error)
            del pipe
            print((take(train(sys.argv[1]), 1) == kept[0].as_array()).all(), flush=True)
            sys.exit()
        print(os.wait()[1], len(pipe.run()))
    """
    done = run_python(code, photos)
    assert done.stderr == ""
    assert "before the process forked" in done.stdout
    assert done.stdout.splitlines()[1:] == ["True", "0 2"]


def test_ctrl_c_interrupts_a_batch_that_would_take_minutes(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(picture(0, 64, 64)))
    code = """
        import os, signal, sys, threading
        from headrace import fn, types
        from support.pipes import make
        def define():
            images = fn.decoders.image(fn.readers.file(file_root=sys.argv[1])[0])
            return fn.resize(fn.resize(images, size=(4000, 4000), dtype=types.FLOAT), size=(1, 1))
        pipe = make(define, batch_size=20000, num_threads=1)
        pipe.build()
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            pipe.run()
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(code, tmp_path).stdout == "interrupted\n"


def test_importing_and_running_loads_nothing_heavy(photos):
    code = """
        import sys
        from headrace import Pipeline, fn
        with Pipeline(2) as pipe:
            pipe.set_outputs(fn.decoders.image(fn.readers.file(file_root=sys.argv[1])[0]))
        pipe.run()
        print({"torch", "imagecodecs", "PIL", "tqdm"} & set(sys.modules))
    """
    assert run_python(code, photos).stdout == "set()\n"


def test_set_affinity_pins_each_worker_to_its_own_core(photos):
    cores = sorted(os.sched_getaffinity(0))[:2]
    before = set(os.listdir("/proc/self/task"))
    pipe = train(photos, num_threads=len(cores), set_affinity=True)
    pipe.build()

    def pinned():
        new = set(os.listdir("/proc/self/task")) - before
        workers = [t for t in new if "work" in Path(f"/proc/self/task/{t}/comm").read_text()]
        return sorted(sorted(os.sched_getaffinity(int(thread))) for thread in workers)

    wait_until(lambda: pinned() == [[core] for core in cores])
    assert len(os.sched_getaffinity(threading.get_native_id())) >= len(cores)


@pytest.mark.parametrize("shape", [(2,), (40, 40, 3)])
def test_writing_to_one_output_changes_no_other(shape):
    def define():
        x = fn.random.uniform(shape=shape)
        return x, x, x.gpu().cpu(), x[:], fn.cast(x, dtype=types.FLOAT), fn.reshape(x, shape=[-1])

    outputs = [x.as_array() for x in make(define).run()]
    expected = outputs[0].flatten()

    for output in outputs:
        np.testing.assert_array_equal(output.ravel(), expected)
        output[...] = 7
