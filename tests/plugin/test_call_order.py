"""Calls in any order on one pipeline, its iterators and its Loaders, against simple models."""

import gc
import random
import weakref
from itertools import islice

import pytest

import headrace
from headrace import fn, pipeline_def
from headrace.plugin.numpy import DALIGenericIterator, LastBatchPolicy, Loader


@pipeline_def(num_threads=1, seed=1)
def numbered(samples, **reader):
    files, labels = [__file__] * samples, list(range(samples))
    labels = fn.readers.file(files=files, labels=labels, name="R", random_shuffle=True, **reader)[1]
    return labels, fn.random.uniform()


def plain(batch):
    arrays = batch[0].values() if isinstance(batch, list) else batch
    return [array.ravel().tolist() for array in arrays]


def step(batches):
    try:
        return plain(next(batches))
    except StopIteration:
        return None


class Epochs(dict):
    """Each epoch's batches, from a twin that nothing disturbs."""

    def __init__(self, twin):
        self.twin = twin

    def __missing__(self, number):
        while len(self) <= number:
            self[len(self)] = [plain(batch) for batch in self.twin]
        return self[number]

    def at(self, number, done):
        return self[number][done] if done < len(self[number]) else None


def disturb(rng, pipe):
    """Calls that must change nothing for an iterator or a Loader."""
    calls = [pipe.run, pipe.build, pipe.reset, pipe.schedule_run, pipe.explain]
    if not pipe.is_restored_from_checkpoint:
        calls.append(lambda: next(iter(Loader(pipe, seed=7))))
    rng.choice(calls)()


@pytest.mark.filterwarnings("ignore:The Loader of rank")
@pytest.mark.parametrize("seed", range(40))
def test_any_order_of_calls_on_a_loader(seed):
    rng = random.Random(seed)
    samples, batch, ranks = rng.randint(9, 20), rng.randint(1, 3), rng.randint(1, 3)
    arguments = {"rank": rng.randrange(ranks), "world_size": ranks, "drop_last": seed % 3 == 0}
    epochs = Epochs(Loader(numbered(samples, batch_size=batch), **arguments))
    pipe = numbered(samples, batch_size=batch)
    loader, length = Loader(pipe, **arguments), len(epochs[0])

    # A place is [epoch, steps done, state]. The newest loop's is the loader's.
    place, loops, saved, resumed = [0, 0, "next"], [], [], None
    for _ in range(120):
        call = rng.choice(["next"] * 8 + ["iter", "iter", "set", "reset", "save", "load", "other"])
        now = place[0] + (place[2] == "ended")
        if call == "iter" or not loops:
            loops = [*loops[-1:], [iter(loader), None]]
        elif call == "next":
            loop = rng.choice([*loops, loops[-1], loops[-1]])
            if loop[1] is None:
                start = place[:2] if place[2] == "next" else [place[0] + 1, 0]
                loop[1] = place = [*start, "under way"]
                resumed = None
            own = loop[1]
            wanted = epochs.at(*own[:2])
            assert step(loop[0]) == wanted
            own[1:] = (own[1] + 1, "under way") if wanted else (own[1], "ended")
        elif call == "set":
            loader.set_epoch(number := rng.randint(0, 4))
            place = [number, resumed[1] if resumed and resumed[0] == number else 0, "next"]
        elif call == "reset":
            loader.reset()
            place, resumed = [now, 0, "next"], None
        elif call == "save":
            saved.append((loader.state_dict(), [now, 0 if place[2] == "ended" else place[1]]))
        elif call == "load" and saved:
            state, resumed = rng.choice(saved)
            loader.load_state_dict(state)
            place = [resumed[0] + 1, 0, "next"] if resumed[1] == length else [*resumed, "next"]
        else:
            disturb(rng, pipe)
        assert (len(loader), loader.epoch) == (length, place[0] + (place[2] == "ended"))

    loader.close()
    loader.close()
    with pytest.raises(headrace.Error, match="closed"):
        loader.reset()
        next(iter(loader))


@pytest.mark.filterwarnings("ignore:DALIGenericIterator")
@pytest.mark.parametrize("seed", range(45))
def test_any_order_of_calls_on_an_iterator(seed):
    rng = random.Random(seed)
    samples, batch, shards = rng.randint(9, 20), rng.randint(1, 4), rng.randint(1, 2)
    reader = {"num_shards": shards, "pad_last_batch": rng.random() < 0.5, "batch_size": batch}
    counted = {"reader_name": "R"} if rng.random() < 0.8 else {"size": samples}

    def over(pipe):
        policy, prepare = LastBatchPolicy(seed % 3), rng.random() < 0.5
        return DALIGenericIterator(
            pipe, ["y", "x"], last_batch_policy=policy, prepare_first_batch=prepare, **counted
        )

    epochs = Epochs(over(numbered(samples, **reader)))
    pipe = numbered(samples, **reader)
    for _ in range(rng.randint(0, 2)):
        disturb(rng, pipe)
    it, epoch, done = over(pipe), 0, 0
    for _ in range(120):
        call = rng.choice(["next"] * 7 + ["iter", "reset", "again", "restore", "other", "other"])
        finished = done == len(epochs[epoch])
        if call == "next":
            assert step(it) == epochs.at(epoch, done)
            done += not finished
        elif call in ("iter", "reset"):
            iter(it) if call == "iter" else it.reset()
            epoch, done = (epoch + 1, 0) if finished else (epoch, done)
        elif call == "again":
            it = it if rng.random() < 0.5 else None  # the last may be alive or not
            it = over(pipe)
            epoch, done = (epoch + 1, 0) if done else (epoch, 0)
        elif call == "restore":
            pipe = numbered(samples, checkpoint=it.checkpoints()[0], **reader)
            if rng.random() < 0.5:
                pipe.run()
            it = over(pipe)
        else:
            disturb(rng, pipe)


def test_two_iterators_that_take_turns_each_give_whole_epochs(reader):
    pipe = reader(6, 2)
    first, second = (DALIGenericIterator(pipe, ["y"], reader_name="R") for _ in range(2))
    pairs = [(plain(a), plain(b)) for a, b in zip(first, second, strict=True)]
    assert pairs == [([[n, n + 1]],) * 2 for n in (0, 2, 4)]


@pytest.mark.parametrize("size", [-1, 4])
@pytest.mark.parametrize("keep", [False, True])
def test_a_new_iterator_over_a_source_loses_no_batch(source, size, keep):
    pipe, kept = source([0, 1], [2, 3]), []

    def take(count):
        it = DALIGenericIterator(pipe, ["y"], size)
        kept.append(keep and it)
        return [plain(batch)[0] for batch in islice(it, count)]

    assert [take(0), take(3), take(0), take(1), take(3), take(3)] == [
        *([], [[0, 1], [2, 3]], []),
        *([[0, 1]], [[2, 3]], [[0, 1], [2, 3]]),
    ]


def test_a_checkpoint_outlasts_its_iterator(reader):
    pipe = reader(6, 2)
    it = DALIGenericIterator(pipe, ["y"], reader_name="R")  # it holds a batch
    saved = pipe.checkpoint()
    del it
    assert pipe.checkpoint() == saved


def test_a_loaders_pipeline_sends_checkpoints_to_the_loader(reader):
    loader = Loader(reader(6, 2))
    next(iter(loader))
    with pytest.raises(headrace.ArgumentError, match=r"state_dict\(\)"):
        loader.pipeline.checkpoint()


@pytest.mark.parametrize("wrap", [Loader, lambda pipe: DALIGenericIterator(pipe, ["y"], 6)])
def test_a_pipeline_is_freed_with_no_garbage_collection(reader, wrap):
    gc.disable()
    try:
        pipe = reader(6, 2)
        next(iter(wrap(pipe)))
        pipe = weakref.ref(pipe)
        assert pipe() is None
    finally:
        gc.enable()
