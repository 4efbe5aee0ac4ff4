import gc
import threading
import time

import numpy as np
import pytest
from support.feeding import PATIENCE, in_thread, plain, until
from support.pipes import make

import headrace
from headrace.feed import OutfeedQueue, _outfeed


def test_results_keep_their_nest_and_the_values_that_they_had(mode):
    queue, weights = OutfeedQueue(**mode), np.zeros(2)
    for step in range(3):
        result = {"step": step, "pair": (weights, ["text"])}
        queue.enqueue(result)
        weights += 1
        result["pair"][1].clear()
    assert queue.depth == 3
    expected = [{"step": step, "pair": [[step, step], ["text"]]} for step in range(3)]
    assert plain([queue.dequeue(), *queue.drain()]) == expected
    assert queue.drain() == []


def test_a_pipelines_outputs_come_out_as_arrays():
    queue = OutfeedQueue()
    queue.enqueue(make(lambda a, b: [a, b], [np.ones(1)] * 2, [np.arange(1), np.arange(2)]).run())
    assert plain(queue.dequeue()) == [[[1], [1]], [[0], [0, 1]]]


def test_keeping_the_last_never_waits(mode):
    queue = OutfeedQueue(keep="last", buffer_depth=1, **mode)
    for step in range(100):
        queue.enqueue(step, timeout=0)
    assert queue.drain() == [99]


def test_a_slow_consumer_of_the_last_sees_the_final_result(mode):
    seen = []
    with OutfeedQueue(lambda x: time.sleep(0.002) or seen.append(x), keep="last", **mode) as queue:
        for step in range(500):
            queue.enqueue(step)
    assert seen == sorted(set(seen))
    assert seen[-1] == 499


def test_a_full_queue_holds_the_loop_back(mode):
    queue = OutfeedQueue(buffer_depth=2, **mode)
    loop = in_thread(lambda: [queue.enqueue(step) for step in range(300)] and queue.close())
    until(lambda: queue.depth == 2)
    with pytest.raises(TimeoutError, match="stayed full"):
        queue.enqueue("late", timeout=0.02)
    assert [(step, queue.depth <= 2) for step in queue] == [(step, True) for step in range(300)]
    loop.result(PATIENCE)


def test_a_consumer_gets_every_result_before_close_returns(mode):
    seen = []
    with OutfeedQueue(seen.append, buffer_depth=3, **mode) as queue:
        queue.enqueue(0)
        until(lambda: seen)  # without being pushed by later ones
        for step in range(1, 500):
            queue.enqueue(step)
    assert seen == list(range(500))


def test_a_full_queue_that_nobody_reads_is_an_error_and_no_hang(mode, monkeypatch):
    monkeypatch.setattr(_outfeed, "_READER_SECONDS", 0.01)
    queue = OutfeedQueue(buffer_depth=1, **mode)
    queue.enqueue(1)
    with pytest.raises(headrace.Error, match=r"no other thread reads it.*buffer_depth=None"):
        queue.enqueue(2)
    assert queue.drain() == [1]
    unbounded = OutfeedQueue(buffer_depth=None, **mode)
    for step in range(100):
        unbounded.enqueue(step)
    assert unbounded.drain() == list(range(100))


def test_the_consumers_error_stops_the_loop_once(mode):
    queue = OutfeedQueue(lambda step: 1 / (step - 3), buffer_depth=1, **mode)
    with pytest.raises(ZeroDivisionError):
        for step in range(10):
            queue.enqueue(step)
    queue.close()


def test_an_error_in_the_last_result_is_raised_by_close(mode):
    with pytest.raises(ZeroDivisionError), OutfeedQueue(lambda x: 1 / x, **mode) as queue:
        queue.enqueue(0)


def test_an_error_that_nobody_heard_of_is_a_warning():
    queue = OutfeedQueue(lambda x: 1 / x)
    queue.enqueue(0)
    channel = queue._channel
    until(lambda: channel.closed)
    with pytest.warns(UserWarning, match="(?s)consumer failed.*ZeroDivisionError"):
        del queue
        gc.collect()


def test_the_loops_error_reaches_the_reader_after_the_results(mode):
    queue, seen = OutfeedQueue(**mode), []
    reader = in_thread(lambda: seen.extend(queue))
    with pytest.raises(KeyError), queue:
        queue.enqueue(1)
        raise KeyError("diverged")
    with pytest.raises(KeyError, match="diverged"):
        reader.result(PATIENCE)
    assert seen == [1]


@pytest.mark.parametrize(("error", "raised"), [(None, headrace.Error), (OSError(), OSError)])
def test_closing_wakes_both_ends(mode, error, raised):
    empty, full = OutfeedQueue(**mode), OutfeedQueue(buffer_depth=1, **mode)
    full.enqueue(1)
    waiting = [in_thread(empty.dequeue), in_thread(empty.dequeue), in_thread(full.enqueue, 2)]
    time.sleep(0.01)
    empty.close(error)
    full.close(error)
    for one in waiting:
        assert isinstance(one.exception(PATIENCE), raised)
    assert full.drain() == [1]


def test_closing_gives_up_on_a_blocked_consumer_and_says_so(mode):
    release, seen = threading.Event(), []
    queue = OutfeedQueue(lambda x: seen.append(x) or release.wait(), **mode)
    for step in range(3):
        queue.enqueue(step)
    until(lambda: seen)
    with pytest.raises(headrace.Error, match="on one result, and 2 more wait"):
        queue.close(timeout=0.02)
    release.set()
    queue.close()
    assert seen == [0, 1, 2]


def test_closing_with_no_timeout_waits_for_the_consumer(mode):
    seen = []
    queue = OutfeedQueue(lambda x: time.sleep(0.05) or seen.append(x), **mode)
    queue.enqueue(7)
    queue.close(timeout=None)
    assert seen == [7]


def test_a_deleted_queue_delivers_the_rest_and_its_thread_ends(mode):
    before, seen = set(threading.enumerate()), []
    queue = OutfeedQueue(seen.append, **mode)
    queue.enqueue(1)
    del queue
    until(lambda: set(threading.enumerate()) <= before)
    assert seen == [1]


def test_dequeue_times_out(mode):
    with pytest.raises(TimeoutError, match="No result"):
        OutfeedQueue(**mode).dequeue(timeout=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OutfeedQueue("last"), "`consumer` must be a function"),
        (lambda: OutfeedQueue(keep="first"), '"all" or "last"'),
        (lambda: OutfeedQueue(buffer_depth=0), "`buffer_depth` must be from 1"),
        (lambda: OutfeedQueue().dequeue(timeout=-1), "`timeout`"),
        (lambda: OutfeedQueue().close("oops"), "must be an exception"),
        (lambda: OutfeedQueue(print).drain(), "go to its consumer"),
    ],
)
def test_wrong_calls_are_refused(call, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        call()
