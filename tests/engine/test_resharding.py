"""Resuming on another number of ranks."""

import random

import numpy as np
import pytest
from support.resuming import numbered, rows

from headrace import ArgumentError, Pipeline, fn

ORDERS = [
    {},
    {"stick_to_shard": True},
    {"shuffle_after_epoch": True},
    {"random_shuffle": True},
    {"random_shuffle": True, "shuffle_after_epoch": True},
    {"random_shuffle": True, "bucket_by_length": np.arange(101) % 13},
]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    file = tmp_path_factory.mktemp("resharding") / "file"
    file.write_bytes(b"x")

    def make(count, size=101, **options):
        return [
            numbered(file, size, num_shards=count, shard_id=rank, seed=None, **options)
            for rank in range(count)
        ]

    return make


def of_epoch(found, epoch):
    """The indices, without padding."""
    indices = [index for index, when, _ in found if when == epoch]
    return [b for a, b in zip([None, *indices], indices, strict=False) if a != b]


def test_two_shards_become_four(ranks):
    old = ranks(2, 400, random_shuffle=True)
    seen = [row[0] for pipe in old for row in rows(pipe, 18)]
    new = ranks(4, 400, random_shuffle=True, checkpoint=[pipe.checkpoint() for pipe in old])
    assert sorted(seen + [row[0] for pipe in new for row in rows(pipe, 16)]) == list(range(400))
    assert sorted(row[0] for pipe in new for row in rows(pipe, 25)) == list(range(400))


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("options", ORDERS)
@pytest.mark.parametrize("seed", range(2))
def test_each_sample_comes_once_however_the_ranks_change(ranks, options, pad, seed):
    rng, options = random.Random(f"{seed} {pad} {list(options)}"), options | {"pad_last_batch": pad}
    pipes = ranks(3, batch_size=7, **options)
    seen = [index for pipe in pipes for index in of_epoch(rows(pipe, 6), 1)]
    for _ in range(4):
        saved = [pipe.checkpoint() for pipe in pipes]
        assert max(map(len, saved)) < 500
        rng.shuffle(saved)
        given = saved if options.get("random_shuffle") else saved[0]
        count, batch = rng.randint(1, 5), rng.randint(1, 3)
        pipes = ranks(count, batch_size=batch, checkpoint=given, **options)
        steps = rng.randint(0, 1)
        seen += [index for pipe in pipes for index in of_epoch(rows(pipe, steps), 1)]
    ends = [rows(pipe, 2 + 200 // count // batch) for pipe in pipes]
    assert sorted(seen + [index for end in ends for index in of_epoch(end, 1)]) == list(range(101))
    assert sorted(index for end in ends for index in of_epoch(end, 2)) == list(range(101))
    if pad:
        assert len({tuple(row[1] for row in end) for end in ends}) == 1


@pytest.mark.parametrize("pad", [False, True])
def test_fewer_samples_are_left_than_ranks(ranks, pad):
    old = ranks(2, 9, batch_size=4, pad_last_batch=pad)
    for pipe in old:
        pipe.run()
    new = ranks(3, 9, batch_size=1, pad_last_batch=pad, checkpoint=old[0].checkpoint())
    found = [rows(pipe, 4) for pipe in new]
    assert [len(of_epoch(one, 0)) for one in found] == [pad, pad, 1]
    assert of_epoch(found[2], 0) == [8]
    assert sorted(index for one in found for index in of_epoch(one, 1)) == list(range(9))


def test_with_as_many_ranks_each_finds_its_own(ranks):
    old = ranks(3, random_shuffle=True)
    for pipe in old:
        rows(pipe, 3)
    new = ranks(3, random_shuffle=True, checkpoint=[pipe.checkpoint() for pipe in old[::-1]])
    assert [rows(pipe, 9) for pipe in new] == [rows(pipe, 9) for pipe in old]


def test_one_ranks_checkpoint_serves_the_others_who_keep_their_seeds(ranks):
    old = ranks(3, shuffle_after_epoch=True)
    for pipe in old:
        rows(pipe, 11)
    new = ranks(3, shuffle_after_epoch=True, checkpoint=old[0].checkpoint())
    found = np.array([rows(pipe, 9) for pipe in new])
    np.testing.assert_array_equal(found[..., :2], np.array([rows(x, 9) for x in old])[..., :2])
    assert len({tuple(draws) for draws in found[..., 2]}) == 3


def test_missing_and_mixed_checkpoints_are_refused(ranks):
    old = ranks(3, random_shuffle=True)
    for pipe in old:
        pipe.run()
    saved = [pipe.checkpoint() for pipe in old]
    old[0].run()
    for count, given, message in [
        (2, saved[:2], "of shard 0, 1 only. Give those of all 3 shards"),
        (3, saved[0], "Give that of shard 2"),
        (2, [*saved, old[0].checkpoint()], "two checkpoints are of shard 0"),
        (2, [*saved, ranks(1, random_shuffle=True)[0].checkpoint()], "different runs"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            ranks(count, random_shuffle=True, checkpoint=given)[-1].build()


def test_a_source_cannot_be_shared_anew():
    def make(shards, **settings):
        with Pipeline(1, 1, **settings) as pipe:
            data = fn.readers.file(files=[__file__] * 4, num_shards=shards)[0]
            pipe.set_outputs(data, fn.external_source(lambda step: np.zeros(1)))
        return pipe

    with pytest.raises(ArgumentError, match="`num_shards` must stay"):
        make(2, checkpoint=make(1).checkpoint()).build()


def test_checkpoints_stay_small_with_many_ranks(ranks):
    old = ranks(64, 1000, random_shuffle=True)
    for pipe in old:
        pipe.run()
    new = ranks(2, 1000, random_shuffle=True, checkpoint=[pipe.checkpoint() for pipe in old])
    assert len(new[0].checkpoint()) < 1000
