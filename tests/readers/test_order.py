"""The order of samples: shards, shuffling and padding."""

import itertools
from collections import Counter

import numpy as np
import pytest
from support.pipes import take

import headrace
from headrace import Pipeline, _native, fn


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("order") / "file"
    path.write_bytes(b"x")

    def pipeline(size, batch_size, pipeline_seed=1, **options):
        with Pipeline(batch_size, 1, seed=pipeline_seed) as pipe:
            pipe.set_outputs(fn.readers.file(files=[path] * size, name="R", **options)[1])
        return pipe

    return pipeline


def stream(pipe, count):
    return take(pipe, -(-count // pipe.max_batch_size)).ravel()[:count].tolist()


@pytest.mark.parametrize(("stick", "pad"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(
    ("size", "shards", "batch"), [(7, 1, 3), (10, 3, 4), (11, 4, 1), (5, 5, 2)]
)
def test_shards_rotate_and_pad_by_dalis_rules(read, size, shards, batch, stick, pad):
    parts = [list(range(i * size // shards, (i + 1) * size // shards)) for i in range(shards)]
    while pad and any(len(p) % batch or len(p) < max(map(len, parts)) for p in parts):
        shortest = min(parts, key=len)
        shortest.append(shortest[-1])
    for shard in range(shards):
        wanted = [
            x for e in range(2 * shards + 1) for x in parts[(shard + e * (not stick)) % shards]
        ]
        options = {"stick_to_shard": stick, "pad_last_batch": pad}
        pipe = read(size, batch, shard_id=shard, num_shards=shards, **options)
        assert stream(pipe, len(wanted)) == wanted


@pytest.mark.parametrize("option", ["random_shuffle", "shuffle_after_epoch"])
def test_ranks_with_different_seeds_cover_every_epoch(read, option):
    options = {option: True, "num_shards": 3, "pad_last_batch": True}
    ranks = [stream(read(100, 5, rank, shard_id=rank, **options), 4 * 35) for rank in range(3)]
    for epoch in np.reshape(ranks, (3, 4, 35)).transpose(1, 0, 2):
        assert set(epoch.ravel()) == set(range(100))
        assert sorted(len(set(shard)) for shard in epoch) == [33, 33, 34]
        # A list is often sorted by class, so a shard must not be a run of it.
        assert all(np.ptp(shard) > 60 for shard in epoch)


def test_each_epoch_is_a_fresh_permutation(read):
    first, second = np.reshape(stream(read(5000, 500, random_shuffle=True), 10000), (2, 5000))
    assert sorted(first) == sorted(second) == list(range(5000))
    # Four standard deviations of the correlation of independent orders.
    for a, b in [(first, second), (first, np.arange(5000)), (first[1:], first[:-1])]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / 5000**0.5


def test_all_orders_of_a_small_set_are_equally_likely():
    rules = _native.Rules(4, _native.Shard(1, 0, 7), False, 0, False, None, 0)
    order = _native.Order(rules, _native.Opening(0, 0, 0, []))
    counts = Counter(
        map(tuple, order.indices(np.arange(4 * 24000), None, None, None).reshape(-1, 4))
    )
    assert len(counts) == 24
    # Chi-squared with 23 degrees of freedom passes 50 once in a thousand.
    assert sum((count - 1000) ** 2 / 1000 for count in counts.values()) < 50


def test_readers_with_one_seed_stay_in_step(read):
    def order(pipeline_seed, **options):
        return stream(read(50, 10, pipeline_seed, random_shuffle=True, **options), 100)

    assert order(1, seed=5) == order(2, seed=5) != order(2, seed=6)
    assert order(1) == order(1) != order(2)


def test_reader_meta_and_epoch_size(read):
    pipe = read(10, 4, num_shards=3, shard_id=1, pad_last_batch=True)
    assert pipe.reader_meta("R") == {
        "epoch_size": 10,
        "epoch_size_padded": 12,
        "number_of_shards": 3,
        "shard_id": 1,
        "pad_last_batch": True,
        "stick_to_shard": False,
    }
    assert pipe.epoch_size() == {"R": 12}
    with pytest.raises(headrace.ArgumentError, match="no reader named 'Reader'"):
        pipe.epoch_size("Reader")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"num_shards": 4}, "too few for 4 shards"), ({"shard_id": 1}, "below `num_shards`")],
)
def test_impossible_shards_are_refused(read, options, message):
    with pytest.raises(headrace.ArgumentError, match=f"test_order.py.*{message}"):
        read(3, 1, **options).build()


def test_a_lazy_reader_finds_files_that_came_after_build(tmp_path):
    with Pipeline(1, 1) as pipe:
        pipe.set_outputs(*fn.readers.file(file_root=tmp_path, lazy_init=True, name="R"))
    pipe.build()
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "x.jpg").write_bytes(b"abc")
    assert pipe.epoch_size("R") == 1
    data, label = pipe.run()
    assert data.at(0).tobytes() == b"abc"
    assert data[0].source_info() == "a/x.jpg"
    assert label.as_array().dtype == np.int32
    assert label.shape() == [(1,)]
