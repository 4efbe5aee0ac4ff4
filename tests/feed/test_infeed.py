import collections
import dataclasses
import gc
import itertools
import threading
import time
import traceback
import weakref

import numpy as np
import pytest
from support.feeding import PATIENCE, in_thread, numbered, plain, until
from support.pipes import make

import headrace
from headrace import fn, pipeline_def
from headrace.feed import InfeedQueue, _prefetch
from headrace.plugin.numpy import DALIGenericIterator, Loader


def take(source, count):
    return [plain(batch) for batch in itertools.islice(source, count)]


def runs(pipe, count):
    return [plain(pipe.run()) for _ in range(count)]


@pytest.mark.parametrize("depth", [1, 3])
def test_every_batch_comes_once_and_in_order_in_each_epoch(mode, depth):
    queue = InfeedQueue(range(700), prefetch_depth=depth, **mode)
    assert len(queue) == 700
    assert [list(queue), list(queue)] == [list(range(700))] * 2
    assert next(queue, "over") == "over"


@pytest.mark.parametrize(("given", "depth"), [({}, 3), ({"prefetch_depth": 7}, 7)])
def test_it_draws_as_far_ahead_as_its_depth(mode, given, depth):
    drawn = []
    queue = InfeedQueue((drawn.append(x) or x for x in itertools.count()), **given, **mode)
    assert not drawn
    for step in range(4):
        assert next(queue) == step
        until(lambda: queue.depth == depth)
        time.sleep(0.005)
        assert len(drawn) == step + 1 + depth


def test_a_source_may_wait_for_the_loop(mode):
    turns = threading.Semaphore(1)
    source = (step for step in range(50) if turns.acquire(timeout=PATIENCE))
    assert [turns.release() or step for step in InfeedQueue(source, **mode)] == list(range(50))


def test_only_a_loop_in_a_hurry_draws_for_itself(mode, monkeypatch):
    monkeypatch.setattr(_prefetch, "_QUICK_SECONDS", PATIENCE)
    threads = set(InfeedQueue((threading.get_ident() for _ in range(2000)), **mode))
    assert (threading.get_ident() in threads) == mode["optimise_latency"]


def test_several_threads_share_the_batches(mode):
    batches = iter(InfeedQueue(range(1000), **mode))
    parts = [in_thread(list, batches) for _ in range(3)]
    assert sorted(x for part in parts for x in part.result(PATIENCE)) == list(range(1000))


def test_nests_keep_their_types_and_arrays_are_not_copied():
    Pair = collections.namedtuple("Pair", "left right")
    Frozen = dataclasses.make_dataclass("Frozen", ["x"], frozen=True)
    array = np.arange(3)
    batch = collections.OrderedDict(a=Pair(array, [Frozen(array), "text"]), b=(None, 2))
    (got,) = InfeedQueue([batch], framework="numpy")
    assert (type(got), type(got["a"]), got["b"]) == (collections.OrderedDict, Pair, (None, 2))
    assert got["a"].left is got["a"].right[0].x is array
    assert got["a"].right[1] == "text"


def test_a_pipelines_outputs_become_arrays_or_lists_of_them():
    dense, ragged = [np.ones(2), np.zeros(2)], [np.arange(1), np.arange(3)]
    first, second = next(InfeedQueue(make(lambda a, b: [a, b], dense, ragged)))
    assert (type(first), first.tolist()) == (np.ndarray, [[1, 1], [0, 0]])
    assert [sample.tolist() for sample in second] == [[0], [0, 1, 2]]


def test_a_pipeline_that_ends_is_reset_by_the_next_loop(mode):
    @pipeline_def(batch_size=1, num_threads=1)
    def short():
        return fn.external_source([np.array([x]) for x in range(5)], cycle="raise")

    queue = InfeedQueue(short(), **mode)
    assert take(queue, 9) == take(queue, 9) == [[[x]] for x in range(5)]


def test_after_a_break_it_does_what_its_source_does(photos, mode):
    def loops(wrap):
        sources = [
            list(range(9)),
            iter(range(9)),
            DALIGenericIterator(numbered(photos), ["n", "r"], reader_name="Reader"),
            Loader(numbered(photos), shuffle=True),
        ]
        # The second loop leaves the iterator right after its epoch's last batch.
        return [[take(one, count) for count in (2, 4, 9, 5)] for one in map(wrap, sources)]

    assert loops(lambda source: InfeedQueue(source, **mode)) == loops(lambda source: source)


def test_an_error_comes_in_its_turn_with_its_traceback_and_the_rest_follow(mode):
    def fragile(step):
        return 6 // (step - 2)

    queue = InfeedQueue(map(fragile, range(5)), **mode)
    assert [next(queue), next(queue)] == [-3, -6]
    with pytest.raises(ZeroDivisionError) as caught:
        next(queue)
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    assert list(queue) == [6, 3]


def test_an_exit_in_the_source_reaches_the_loop(mode):
    def source():
        yield 1
        raise SystemExit(3)

    with pytest.raises(SystemExit, match="3"):
        list(InfeedQueue(source(), **mode))


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_a_checkpoint_is_of_the_last_batch_received(photos, mode, steps, tmp_path):
    expected = runs(numbered(photos, random_shuffle=True), steps + 5)
    pipe = numbered(photos, random_shuffle=True)
    with InfeedQueue(pipe, **mode) as queue:
        assert take(queue, steps) == expected[:steps]
        until(lambda: queue.depth == 3)
        saved = queue.checkpoint(tmp_path / "saved")
        assert pipe.checkpoint() == saved == (tmp_path / "saved").read_bytes()
    assert queue.checkpoint() == pipe.checkpoint() == saved
    resumed = InfeedQueue(numbered(photos, random_shuffle=True, checkpoint=saved), **mode)
    assert take(resumed, 5) == expected[steps:]

    # Run by hand again, the pipeline speaks for itself.
    pipe.run()
    again = numbered(photos, random_shuffle=True, checkpoint=pipe.checkpoint())
    assert runs(again, 2) == runs(pipe, 2)


@pytest.mark.parametrize("auto_reset", [False, True])
def test_an_iterators_checkpoints_are_those_that_it_has_without_a_queue(photos, mode, auto_reset):
    def history(wrap):
        pipes = [numbered(photos, shard_id=shard, num_shards=2) for shard in range(2)]
        iterator = DALIGenericIterator(
            pipes, ["n", "r"], reader_name="Reader", auto_reset=auto_reset
        )
        source, saved = wrap(iterator), []
        for _ in range(2):
            saved.append(source.checkpoints())
            for _ in source:
                time.sleep(0.003)
                saved += [source.checkpoints(), iterator.checkpoints()]
        return saved

    assert history(lambda source: InfeedQueue(source, **mode)) == history(lambda source: source)


def test_a_loaders_state_is_of_the_last_batch_received(photos, mode):
    reference = Loader(numbered(photos), shuffle=True)
    reference.set_epoch(2)
    expected = take(reference, 9) + take(reference, 9)
    loader = Loader(numbered(photos), shuffle=True)
    queue = InfeedQueue(loader, **mode)
    take(queue, 1)
    queue.set_epoch(2)
    assert take(queue, 2) == expected[:2]
    until(lambda: queue.depth == 3)
    state = queue.state_dict()
    assert loader.state_dict() == state
    take(queue, 3)
    queue.load_state_dict(state)
    assert take(queue, 9) + take(queue, 9) == expected[2:]


def test_any_source_with_a_state_dict_resumes(mode):
    class Counter:
        def __init__(self):
            self.state = {"seen": []}

        def __iter__(self):
            while True:
                self.state["seen"].append(len(self.state["seen"]))
                yield self.state["seen"][-1]

        def state_dict(self):
            return self.state

    queue = InfeedQueue(Counter(), **mode)
    assert [next(queue), next(queue)] == [0, 1]
    until(lambda: queue.depth == 3)
    assert queue.state_dict() == {"seen": [0, 1]}


def test_closing_stops_a_pass_that_is_just_beginning(mode):
    class Source:
        def __iter__(self):
            queue.close()
            return iter(range(9))

    queue = InfeedQueue(Source(), **mode)

    with pytest.raises(headrace.Error, match="closed"):
        next(queue)


def test_closing_wakes_a_loop_that_waits_for_a_blocked_source(mode):
    inside, release = threading.Event(), threading.Event()
    queue = InfeedQueue((inside.set() or release.wait() for _ in range(9)), **mode)
    waiting = in_thread(next, queue)
    assert inside.wait(PATIENCE)
    in_thread(queue.close).result(PATIENCE)
    with pytest.raises(headrace.Error, match="closed"):
        waiting.result(PATIENCE)
    release.set()
    with pytest.raises(headrace.Error, match="closed"):
        iter(queue)


@pytest.mark.parametrize("ending", ["close", "delete", "cycle"])
def test_a_full_queue_lets_go_of_its_thread_and_its_pipeline(photos, mode, ending):
    before = set(threading.enumerate())
    pipe = numbered(photos)
    queue, gone = InfeedQueue(pipe, **mode), weakref.ref(pipe)
    next(queue)
    if ending == "close":
        queue.close()
    if ending == "cycle":
        queue.itself = queue
    del queue, pipe
    if ending == "cycle":
        gc.collect()
    until(lambda: gone() is None and set(threading.enumerate()) <= before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: InfeedQueue(3), "iterable of batches, not int"),
        (lambda: InfeedQueue(numbered), "Call the function"),
        (lambda: InfeedQueue([], prefetch_depth=0), "`prefetch_depth` must be from 1"),
        (lambda: InfeedQueue([], optimise_latency="yes"), "optimise_latency"),
        (lambda: InfeedQueue([], framework="tourch"), "must be one of numpy, torch"),
        (lambda: InfeedQueue([], 0), "`device` must be a name"),
        (lambda: InfeedQueue([], "cuda", framework="numpy"), "host memory"),
        (lambda: InfeedQueue([]).checkpoint(), "A list has no checkpoint"),
        (lambda: InfeedQueue([]).state_dict(), r"has no state_dict\(\)"),
        (lambda: InfeedQueue([]).set_epoch(1), r"has no set_epoch\(\)"),
    ],
)
def test_wrong_calls_are_refused(call, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        call()
