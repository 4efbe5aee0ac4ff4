"""The Loader, with NumPy as its framework."""

import json
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace
from headrace import ArgumentError, fn, pipeline_def
from headrace.plugin.numpy import DALIClassificationIterator, LastBatchPolicy, Loader

STORED = Path(__file__).parents[1] / "stored" / "loader-v1" / "state.json"
allow_empty = pytest.mark.filterwarnings("ignore:The Loader of rank")


def steps(loader):
    return [batch[0].ravel().tolist() for batch in loader]


def joined(lists):
    return [item for one in lists for item in one]


def ranks_of(reader, samples, batch, ranks, **arguments):
    return [
        Loader(reader(samples, batch), rank=rank, world_size=ranks, **arguments)
        for rank in range(ranks)
    ]


@pipeline_def(batch_size=2, num_threads=1, seed=1)
def decoded(files):
    jpegs, labels = fn.readers.file(files=files, labels=list(range(len(files))))
    return labels, fn.decoders.image(jpegs)


def write_images(folder, count, bad=(), size=lambda index: (8, 8)):
    files = [str(folder / f"{index}.jpg") for index in range(count)]
    for index, file in enumerate(files):
        Image.new("RGB", size(index)).save(file)
        if index in bad:
            Path(file).write_text("<html>Not found</html>")
    return files


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def drawn(samples=10, **reader):
    labels = fn.readers.file(files=[__file__] * samples, labels=list(range(samples)), **reader)[1]
    return labels, fn.random.uniform(), fn.epoch(), fn.step()


def everything(batches):
    return [[output.ravel().tolist() for output in batch] for batch in batches]


@allow_empty
@pytest.mark.parametrize("batch", [1, 2, 4])
@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_each_sample_comes_once_in_equal_steps(reader, ranks, batch):
    for samples in (1, 2, 4, 7, 12, 13, 17, 21):
        loaders = ranks_of(reader, samples, batch, ranks, shuffle=True)
        for _ in range(3):
            epoch = [steps(loader) for loader in loaders]
            assert sorted(joined(joined(epoch))) == list(range(samples))
            wanted = -(-samples // (ranks * batch))
            assert {len(one) for one in epoch} == {len(one) for one in loaders} == {wanted}
            assert max(map(len, joined(epoch))) <= batch
            if samples >= wanted * ranks:  # enough to leave no batch empty
                assert all(joined(epoch))


def test_a_rank_with_a_sample_less_halves_its_last_batch(reader):
    assert [steps(loader) for loader in ranks_of(reader, 17, 4, 2)] == [
        [[0, 1, 2, 3], [4, 5], [6, 7]],
        [[8, 9, 10, 11], [12, 13, 14, 15], [16]],
    ]


def test_a_rank_with_no_sample_gets_an_empty_batch_and_a_warning(tmp_path):
    loader = Loader(decoded(write_images(tmp_path, 2)), rank=2, world_size=3)
    with pytest.warns(UserWarning, match="rank 2 gives a batch of no samples.*drop_last"):
        ((labels, images),) = loader
    assert (labels.shape, images.shape, images.dtype) == ((0, 1), (0, 8, 8, 3), np.uint8)


@pytest.mark.parametrize(("samples", "ranks"), [(7, 1), (17, 2), (19, 3), (12, 2)])
def test_drop_last_gives_full_batches_and_drops_others_each_epoch(reader, samples, ranks):
    loaders = ranks_of(reader, samples, 3, ranks, drop_last=True, shuffle=True)
    seen = set()
    for _ in range(8):
        epoch = [steps(loader) for loader in loaders]
        assert {len(one) for one in epoch} == {len(loaders[0])} == {samples // (3 * ranks)}
        assert {len(batch) for batch in joined(epoch)} == {3}
        assert max(Counter(joined(joined(epoch))).values()) == 1
        seen |= set(joined(joined(epoch)))
    assert seen == set(range(samples))


def test_ranks_agree_on_the_order_whatever_their_seeds_and_draw_apart():
    def epochs(seeds):
        pipes = [drawn(40, random_shuffle=True, seed=seed) for seed in seeds]
        loaders = [Loader(pipe, rank=rank, world_size=2) for rank, pipe in enumerate(pipes)]
        return [[everything(loader) for loader in loaders] for _ in range(2)]

    for seeds in ([1, 2], [None, None], [3, 3]):
        found = epochs(seeds)
        orders = [[joined(batch[0] for batch in rank) for rank in epoch] for epoch in found]
        assert [sorted(joined(epoch)) for epoch in orders] == [list(range(40))] * 2
        assert set(orders[0][0]) != set(orders[1][0])
        draws = joined(batch[1] for batch in joined(joined(found)))
        assert len(set(draws)) == 80


def test_the_order_follows_shuffle_and_seed():
    def order(own, reader, **loader):
        return joined(steps(Loader(drawn(30, seed=own, **reader), **loader)))

    shuffled = {"random_shuffle": True}
    assert order(1, {}) == order(1, shuffled, shuffle=False) == list(range(30))
    assert order(1, shuffled) == order(1, shuffled) != order(2, shuffled)
    assert order(1, {}, shuffle=True) != order(2, {}, shuffle=True)
    assert order(1, shuffled, seed=5) == order(2, {}, shuffle=True, seed=5) != list(range(30))


def test_a_reader_that_is_sharded_already_says_the_rank(reader):
    loaders = [Loader(reader(12, 4, num_shards=2, shard_id=rank)) for rank in range(2)]
    for _ in range(3):
        assert [steps(one) for one in loaders] == [[[0, 1, 2, 3], [4, 5]], [[6, 7, 8, 9], [10, 11]]]


def test_set_epoch_gives_the_batches_that_going_on_would_have():
    straight = Loader(drawn(random_shuffle=True))
    wanted = [everything(straight) for _ in range(4)]
    assert [batch[2][0] for batch in joined(wanted)] == [step // 3 for step in range(12)]
    assert [batch[3][0] for batch in joined(wanted)] == list(range(12))
    loader = Loader(drawn(random_shuffle=True))
    for epoch in (3, 1, 1, 0):
        next(iter(loader))
        loader.set_epoch(epoch)
        assert loader.epoch == epoch
        assert everything(loader) == wanted[epoch]
        assert loader.epoch == epoch + 1


def test_batches_in_turn_are_prefetched_across_epochs(reader, monkeypatch):
    pipe = reader(17, 4)
    loader, seeks = Loader(pipe, rank=0, world_size=2), []
    seek = pipe._built().seek
    monkeypatch.setattr(pipe._built(), "seek", lambda *given: seeks.append(seek(*given)))
    for epoch in range(4):
        loader.set_epoch(epoch)
        assert len(steps(loader)) == 3
    assert len(seeks) == 1


def test_resuming_repeats_the_run_bit_for_bit():
    def make():
        return Loader(drawn(17, random_shuffle=True), rank=0, world_size=2)

    loader, wanted, states = make(), [], []
    for _ in range(3):
        for batch in loader:
            wanted += everything([batch])
            states.append(json.loads(json.dumps(loader.state_dict())))
    assert len(json.dumps(states[0])) < 400
    for done, state in enumerate(states[:6], 1):
        loader = make()
        loader.load_state_dict(state)
        assert loader.state_dict()["epoch"] == loader.epoch == done // 3
        assert everything(loader) == wanted[done : done // 3 * 3 + 3]


def test_set_epoch_keeps_a_place_that_was_just_resumed_and_reset_does_not(reader):
    loader = Loader(reader(6, 2))
    states = [loader.state_dict() for _ in loader]
    for state, rest in [(states[0], [[2, 3], [4, 5]]), (states[2], [])]:
        loader.load_state_dict(state)
        loader.set_epoch(0)
        assert steps(loader) == rest
    loader.load_state_dict(states[0])
    loader.reset()
    assert (loader.epoch, len(steps(loader))) == (0, 3)


@allow_empty
@pytest.mark.parametrize("seed", range(40))
def test_an_epoch_is_whole_however_often_ranks_and_batch_size_change(seed):
    rng = np.random.default_rng(seed)
    samples = int(rng.integers(1, 60))
    options = {"random_shuffle": bool(seed % 4)}
    if seed % 3 == 0:
        options["bucket_by_length"] = rng.random(samples)
    state, seen = None, []
    while not state or state["epoch"] == 0:
        ranks, batch, count = (int(rng.integers(1, most)) for most in (6, 5, 5))
        states, lengths = [], set()
        for rank in range(ranks):
            pipe = drawn(samples, batch_size=batch, seed=int(rng.integers(99)), **options)
            loader = Loader(pipe, rank=rank, world_size=ranks)
            if state:
                loader.load_state_dict(state)
                loader.set_epoch(0)
            given = steps(islice(loader, count))
            seen += joined(given)
            lengths.add(len(given))
            states.append(loader.state_dict())
        assert len(lengths) == 1
        state = states[0]
        assert states == [state] * ranks
    assert sorted(seen) == list(range(samples))


def test_drop_last_resumes_on_other_ranks(reader):
    old = ranks_of(reader, 29, 2, 2, drop_last=True, shuffle=True)
    seen = joined(joined(steps(islice(loader, 2)) for loader in old))
    new = ranks_of(reader, 29, 2, 3, drop_last=True, shuffle=True)
    for loader in new:
        loader.load_state_dict(old[0].state_dict())
    rest = [steps(loader) for loader in new]
    assert [[len(batch) for batch in one] for one in rest] == [[2, 2, 2]] * 3
    assert len({*seen, *joined(joined(rest))}) == 8 + 18
    assert [len(steps(loader)) for loader in new] == [4] * 3


def test_a_state_of_version_1_resumes():
    stored = json.loads(STORED.read_text())
    loader = Loader(drawn_from_stored(), rank=1, world_size=3)
    loader.load_state_dict(stored["state"])
    assert [steps(loader), steps(loader)] == stored["epochs"]


def drawn_from_stored():
    @pipeline_def(batch_size=2, num_threads=1)
    def numbered():
        files, labels = [STORED.name] * 23, list(range(23))
        return fn.readers.file(
            file_root=STORED.parent, files=files, labels=labels, random_shuffle=True
        )[1]

    return numbered()


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing(reader):
    loader = Loader(reader(8, 2))
    next(iter(loader))
    state = loader.state_dict()
    leg = state["legs"][0]
    for wrong, message in [
        (Loader(reader(9, 2)).state_dict(), "it had 9 samples, and there are 8"),
        (Loader(reader(8, 2), shuffle=True).state_dict(), "`shuffle` was True and is now False"),
        (reader(8, 2).checkpoint(), "takes what a Loader's state_dict"),
        (state | {"version": 2}, "Upgrade"),
        (state | {"readers": []}, "with 0 readers"),
        (state | {"epoch": -1}, "damaged"),
        (state | {"legs": [leg | {"steps": 5}]}, "damaged"),
        (state | {"legs": [leg | {"ranks": 0}]}, "damaged"),
        ({key: state[key] for key in state if key != "seed"}, "damaged"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            loader.load_state_dict(wrong)
        assert loader.state_dict() == state


@pytest.mark.parametrize("bad", [[], [1], [0, 1], [2, 3], [8], [0, 1, 2, 3], [6, 7, 8]])
def test_skipped_samples_leave_the_steps_equal(tmp_path, bad):
    files = write_images(tmp_path, 9, bad)
    loaders = [Loader(decoded(files, on_error="skip"), rank=n, world_size=2) for n in range(2)]
    with warnings.catch_warnings(action="ignore"):
        epochs = [[list(loader) for loader in loaders] for _ in range(2)]
    for epoch in epochs:
        assert [len(one) for one in epoch] == [3, 3]
        assert joined(joined(map(steps, epoch))) == [n for n in range(9) if n not in bad]
        assert all(images.shape == (len(labels), 8, 8, 3) for labels, images in joined(epoch))


def test_a_step_that_was_all_skipped_says_what_to_do(tmp_path):
    loader = Loader(decoded(write_images(tmp_path, 3, [2]), on_error="skip"))
    with pytest.warns(UserWarning, match="skipped") as caught:
        assert steps(loader) == [[0, 1], []]
    assert 'on_error="replace"' in str(caught[-1].message)


def test_replaced_samples_keep_the_batches_and_are_named(tmp_path):
    files = write_images(tmp_path, 7, [0, 6])
    loader = Loader(decoded(files, on_error="replace"))
    with pytest.warns(UserWarning, match="replaced"):
        given = [
            (x.ravel().tolist(), loader.sample_indices, loader.sample_paths) for x, _ in loader
        ]
    assert [len(labels) for labels, _, _ in given] == [2, 2, 2, 1]
    for labels, indices, paths in given:
        assert not {0, 6} & set(labels)
        assert (indices.tolist(), paths) == (labels, [files[n] for n in labels])


def test_a_bad_sample_costs_its_own_step(tmp_path):
    batches = iter(Loader(decoded(write_images(tmp_path, 5, [2]))))
    assert steps(islice(batches, 1)) == [[0, 1]]
    with pytest.raises(headrace.DataError, match=r"2\.jpg"):
        next(batches)
    assert steps(batches) == [[4]]


def test_an_interrupt_loses_nothing(reader, monkeypatch):
    pipe = reader(6, 2)
    batches, step = iter(Loader(pipe)), pipe._step

    def interrupted():
        step()
        raise KeyboardInterrupt

    next(batches)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pipe, "_step", interrupted)
        next(batches)
    assert steps(batches) == [[2, 3], [4, 5]]


def test_names_and_ragged_outputs(tmp_path):
    files = write_images(tmp_path, 3, size=lambda index: (4 + index, 2))
    first, last = Loader(decoded(files), ["y", "x"], ragged={"x": "pad"}, pad_value=9)
    assert list(first) == ["y", "x", "x_shape"]
    assert (first["x"].shape, first["x"][0, 0, 4, 0]) == ((2, 2, 5, 3), 9)
    assert last["x_shape"].tolist() == [[2, 6, 3]]
    _, (padded, shapes) = next(iter(Loader(decoded(files), ragged={1: "pad"})))
    assert (padded.shape, shapes.tolist()) == ((2, 2, 5, 3), [[2, 4, 3], [2, 5, 3]])
    _, images = next(iter(Loader(decoded(files), ragged={1: "list"})))
    assert [image.shape for image in images] == [(2, 4, 3), (2, 5, 3)]
    with pytest.raises(headrace.ShapeError, match=r'ragged={1: "pad"}'):
        list(Loader(decoded(files)))


def test_class_names_and_paths(photos):
    pipe = pipeline_def(lambda: fn.readers.file(file_root=photos)[1], batch_size=5, num_threads=1)
    loader = Loader(pipe(), shuffle=True)
    for (labels,) in loader:
        folders = [Path(path).parent.name for path in loader.sample_paths]
        assert folders == [loader.class_names[label] for label in labels.ravel()]


def test_readers_stay_in_step_or_apart_as_their_seeds_say():
    @pipeline_def(batch_size=4, num_threads=1)
    def several():
        def numbers(count, **options):
            files, labels = [__file__] * count, list(range(count))
            return fn.readers.file(files=files, labels=labels, random_shuffle=True, **options)[1]

        return numbers(22, seed=1, name="R"), numbers(22, seed=1), numbers(22, seed=2), numbers(5)

    loader = Loader(several(), reader_name="R")
    images, masks, others, noise = (joined(one) for one in zip(*everything(loader), strict=True))
    assert images == masks != others
    assert sorted(images) == sorted(others) == list(range(22))
    assert [sorted(noise[at : at + 5]) for at in range(0, 20, 5)] == [list(range(5))] * 4
    with pytest.raises(ArgumentError, match=r"differ in length.*reader_name"):
        len(Loader(several()))


def test_samplers_and_weights_make_the_epoch():
    loader = Loader(drawn(sampler=lambda epoch: [epoch, 9, 8, 7, 6]))
    assert [steps(loader), steps(loader)] == [[[0, 9, 8, 7], [6]], [[1, 9, 8, 7], [6]]]
    loader = Loader(drawn(sample_weights=[4, 1] + [0] * 8), shuffle=False)
    assert Counter(joined(steps(loader))) == {0: 8, 1: 2}


def numbers():
    yield from ([np.array([2 * n]), np.array([2 * n + 1])] for n in range(3))


def number_at(info):
    if info.idx_in_epoch >= 6:
        raise StopIteration
    return np.array([info.idx_in_epoch])


SOURCES = {
    "list": lambda: fn.external_source(list(numbers())),
    "generator": lambda: fn.external_source(numbers),
    "function": lambda: fn.external_source(number_at, batch=False),
    "parallel generator": lambda: fn.external_source(numbers, parallel=True, cycle="raise"),
    "parallel function": lambda: fn.external_source(number_at, batch=False, parallel=True),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_an_external_source_makes_epochs_that_restart_and_resume(kind):
    def make():
        return Loader(pipeline_def(SOURCES[kind], batch_size=2, num_threads=1)())

    loader, whole = make(), [[0, 1], [2, 3], [4, 5]]
    assert [steps(loader), steps(islice(loader, 1)), steps(loader)] == [whole, whole[:1], whole]
    steps(islice(loader, 2))
    resumed = make()
    resumed.load_state_dict(loader.state_dict())
    assert [resumed.epoch, steps(resumed), steps(resumed)] == [3, whole[2:], whole]
    with pytest.raises(TypeError, match="no len"):
        len(loader)


def test_a_source_beside_a_reader_begins_each_epoch_with_it():
    @pipeline_def(batch_size=2, num_threads=1)
    def both(samples):
        labels = fn.readers.file(files=[__file__] * samples, labels=list(range(samples)))[1]
        return 10 * labels + fn.external_source(numbers)

    loader = Loader(both(3))
    assert [steps(loader), steps(loader)] == [[[0, 11], [22]]] * 2
    with pytest.raises(headrace.Error, match="ended at batch 3, before the reader's epoch"):
        steps(Loader(both(8)))


def test_a_source_that_is_used_up_is_an_error():
    loader = Loader(pipeline_def(lambda: fn.external_source(numbers()), batch_size=2)())
    assert len(steps(loader)) == 3
    with pytest.raises(headrace.Error, match=r"no batch in epoch 1.*used up"):
        steps(loader)


def test_wrong_arguments_are_refused(reader, source):
    fed = pipeline_def(lambda: fn.external_source(name="x"), batch_size=2)
    for pipe, arguments, message in [
        (drawn, {}, "Call the function"),
        ([reader(4, 2)], {}, "one pipeline, not list"),
        (drawn(checkpoint=drawn().checkpoint()), {}, "load_state_dict"),
        (reader(4, 2), {"names": ["x", "y"]}, "the pipeline has 1 outputs"),
        (reader(4, 2), {"rank": 1}, "both rank and world_size"),
        (reader(4, 2), {"rank": 2, "world_size": 2}, "`rank` must be from 0 to 1"),
        (reader(4, 2, num_shards=2), {"rank": 1, "world_size": 2}, "Leave out the reader's"),
        (reader(4, 2), {"reader_name": "Nobody"}, "no reader named 'Nobody'"),
        (reader(4, 2), {"shuffle": "yes"}, "shuffle"),
        (reader(3, 2), {"rank": 0, "world_size": 2, "drop_last": True}, "leaves no batch"),
        (source([0]), {"rank": 0, "world_size": 2}, "pass world_size=1"),
        (source([0]), {"drop_last": True}, "need a reader"),
        (fed(), {}, "cannot feed it"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            next(iter(Loader(pipe, **arguments)))


def test_a_wrong_reader_name_is_explained_before_the_first_batch_too(reader):
    with pytest.raises(ArgumentError, match="no reader named 'Nobody'"):
        _ = Loader(reader(4, 2), reader_name="Nobody").class_names


def test_the_numpy_iterator_gives_arrays_that_can_be_written():
    pipe = pipeline_def(
        lambda: fn.readers.file(files=[__file__] * 3, labels=[7, 8, 9], name="R"), batch_size=2
    )
    it = DALIClassificationIterator(
        pipe(), reader_name="R", last_batch_policy=LastBatchPolicy.PARTIAL
    )
    batches = [batch for (batch,) in it]
    assert [batch["label"].tolist() for batch in batches] == [[[7], [8]], [[9]]]
    assert batches[1]["data"].tobytes() == Path(__file__).read_bytes()
    assert all(array.flags.writeable for batch in batches for array in batch.values())
