"""The reference throughout is the same pipeline, run locally."""

import os
import warnings

import numpy as np
import pytest
from support.clusters import staffed, steps
from support.pipes import train

from headrace import fn, pipeline_def, types
from headrace.auto_aug import rand_augment

pytestmark = pytest.mark.ray


@pipeline_def(batch_size=5, num_threads=2, seed=3, enable_conditionals=True)
def varied(root):
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True, shard_id=1, num_shards=2)
    whole = fn.decoders.image(jpegs)
    small = rand_augment.rand_augment(fn.resize(whole, size=(128, 128)), n=2, m=9)
    if fn.reductions.mean(small) > 120:
        small = fn.flip(small)
    mixed = fn.permute_batch(small, indices=fn.batch_permutation())
    half = fn.crop_mirror_normalize(mixed, dtype=types.FLOAT16, std=255)
    return jpegs, whole, half, labels, fn.epoch(), fn.step(), np.float32([1, 2]), whole[:0]


def test_two_nodes_give_the_local_bits_names_and_layouts(on_ray, photos):
    local = varied(photos, enable_memory_stats=True)
    pipe = on_ray(local, workers=3)  # more than one node has room for
    staffed(pipe, 3)

    assert steps(pipe, 30) == steps(local, 30)

    workers = pipe.worker_statistics()
    assert all(x["batches"] and x["bytes"] and x["cpu_seconds"] for x in workers)
    assert os.getpid() not in [x["pid"] for x in workers]
    assert pipe.epoch_size() == local.epoch_size()
    assert pipe.executor_statistics().keys() == local.executor_statistics().keys()
    assert pipe.explain().splitlines()[1:] == local.explain().splitlines()[1:]
    assert "3 Ray workers" in pipe.explain()
    profile = pipe.profile().to_dict()
    assert (profile["samples"], profile["threads"]) == (150, 3)
    assert profile["stages"]["entropy"] > 0  # which only workers can have counted


def test_batches_are_the_users_own(on_ray, photos, monkeypatch):
    """Writable, and no burden on the object store, which would not hold the 160 MB kept here."""

    @pipeline_def(batch_size=4, seed=1)
    def large():
        return fn.random.uniform(shape=(500_000,)), fn.readers.file(file_root=photos.name)[1]

    monkeypatch.chdir(photos.parent)
    local, pipe = large(), on_ray(large(), ray_options={"resources": {"node1": 1}})
    kept = [pipe.run()[0].as_array() for _ in range(20)]
    pipe.close()
    for array in kept:
        assert array.flags.writeable and array.flags.aligned
        np.testing.assert_array_equal(array, local.run()[0].as_array())


@pytest.mark.parametrize("on_error", ["raise", "skip", "replace"])
def test_bad_samples_fare_as_they_do_locally(on_ray, damaged, on_error):
    seen = []
    for place in (lambda pipe: pipe), on_ray:
        pipe = place(train(damaged, batch_size=4, on_error=on_error, max_bad_samples=3))
        with warnings.catch_warnings(record=True, action="always") as caught:
            seen.append((steps(pipe, 7), pipe.bad_samples, [str(x.message) for x in caught]))
    assert seen[0] == seen[1]
    batches, bad, told = seen[1]
    assert any(isinstance(batch, list) for batch in batches)
    if on_error == "raise":
        assert batches[0][2]["source"].endswith("0002.jpg")
    else:
        assert len(bad) == 4 and "0002.jpg: the file is empty" in told[0]
        assert "The pipeline has stopped" in batches[-1][1]


def test_checkpoints_carry_over_in_both_directions(on_ray, photos):
    def make(**settings):
        return train(photos, random_shuffle=True, pad_last_batch=True, batch_size=5, **settings)

    local = make()
    steps(local, 3)
    pipe = on_ray(make(seed=99, checkpoint=local.checkpoint()), workers=2)
    assert steps(pipe, 4) == steps(local, 4)
    assert pipe.checkpoint() == local.checkpoint()
    assert steps(make(checkpoint=pipe.checkpoint()), 6) == steps(local, 6)


def test_a_checkpoint_restores_on_other_shards_and_another_batch_size(on_ray, photos):
    def make(**settings):
        return train(photos, random_shuffle=True, pad_last_batch=True, **settings)

    old = [make(shard_id=rank, num_shards=2, batch_size=4, seed=rank) for rank in range(2)]
    for pipe in old:
        pipe.run()
    new = {"shard_id": 2, "num_shards": 3, "batch_size": 3}
    new["checkpoint"] = [pipe.checkpoint() for pipe in old]
    assert steps(on_ray(make(**new)), 8) == steps(make(**new), 8)


def test_it_goes_on_where_a_running_pipeline_stands(on_ray, photos):
    local = train(photos, seed=None, random_shuffle=True, lazy_init=True)
    steps(local, 2)
    assert steps(on_ray(local), 4) == steps(local, 4)


def test_outputs_that_ask_for_the_gpu_are_delivered_as_locally(on_ray):
    @pipeline_def(batch_size=2, seed=1)
    def noise():
        return fn.random.uniform(shape=(3,)).gpu(), fn.random.coin_flip()

    with pytest.warns(UserWarning, match="GPU"):
        got, expected = on_ray(noise()).run(), noise().run()
    assert [(type(x), x.device) for x in got] == [(type(x), x.device) for x in expected]
    np.testing.assert_array_equal(got[0].as_cpu().as_array(), expected[0].as_cpu().as_array())
