"""Weights, samplers, length buckets and the epoch in the graph."""

from collections import Counter

import numpy as np
import pytest
from support.pipes import take

import headrace
from headrace import ArgumentError, Pipeline, fn


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Makes a pipeline that gives its samples' indices, or what `also` makes."""
    path = tmp_path_factory.mktemp("sampling") / "file"
    path.write_bytes(b"x")

    def pipeline(size, batch_size, pipeline_seed=1, also=None, **options):
        with Pipeline(batch_size, 1, seed=pipeline_seed) as pipe:
            extra = [also()] if also else []
            index = fn.readers.file(files=[path] * size, name="R", **options)[1]
            pipe.set_outputs(*extra, index)
        return pipe

    return pipeline


def stream(pipe, count):
    return take(pipe, -(-count // pipe.max_batch_size)).ravel()[:count].tolist()


def test_the_dealing_seed_chooses_an_order_that_all_ranks_share(read):
    def epochs(seed, rank):
        options = {"shuffle_after_epoch": True, "shuffle_after_epoch_seed": seed}
        return np.reshape(
            stream(read(60, 10, rank, num_shards=2, shard_id=rank, **options), 60), (2, 30)
        )

    for epoch in np.hstack([epochs(5, 0), epochs(5, 1)]):
        assert sorted(epoch) == list(range(60))
    assert len({epochs(seed, 0).tobytes() for seed in (-1, 0, 5, 6)}) == 4


def test_a_sorted_list_of_classes_is_mixed_in_the_first_batch(read):
    first = stream(read(20_000, 256, random_shuffle=True), 256)
    assert len({index // 2000 for index in first}) == 10


@pytest.mark.parametrize("shards", [1, 4])
def test_each_sample_comes_as_often_as_its_weight_says(read, shards):
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 7.5], 200)
    weights[[0, -1]] = 0
    options = {"sample_weights": weights, "num_shards": shards, "random_shuffle": True}
    ranks = [
        stream(read(200, 50, n, shard_id=n, **options), 20_000 // shards) for n in range(shards)
    ]
    epochs = np.reshape(ranks, (shards, 100, -1)).transpose(1, 0, 2).reshape(100, 200)

    counts = np.array([np.bincount(epoch, minlength=200) for epoch in epochs])
    expected = weights / weights.sum() * 200
    assert (abs(counts - expected) < 1).all()
    assert not counts[:, weights == 0].any()
    # Four standard deviations of the mean of 100 roundings.
    assert abs(counts.mean(axis=0) - expected).max() < 4 * 0.5 / 10


def test_balanced_weights_make_classes_equally_frequent(tmp_path):
    for name, count in {"common": 90, "rare": 9, "single": 1}.items():
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.jpg").write_bytes(b"x")
    with Pipeline(50, 1) as pipe:
        pipe.set_outputs(fn.readers.file(file_root=tmp_path, sample_weights="balanced")[1])
    assert sorted(Counter(stream(pipe, 100)).values()) == [33, 33, 34]


def test_a_sampler_is_sharded_and_padded_as_a_data_set(read):
    options = {"sampler": [9, 9, 2, 4, 7], "num_shards": 2, "pad_last_batch": True}
    pipe = read(10, 2, **options)
    assert pipe.reader_meta("R")["epoch_size"] == 5
    assert stream(pipe, 8) == [9, 9, 9, 9, 2, 4, 7, 7]
    shuffled = stream(read(100, 7, sampler=range(0, 100, 2), random_shuffle=True), 50)
    assert shuffled != sorted(shuffled) == list(range(0, 100, 2))


def test_a_sampler_function_is_asked_once_for_each_epoch(read):
    asked = []

    def sampler(epoch):
        asked.append(epoch)
        return [epoch % 10, 9, 8]

    assert stream(read(10, 4, sampler=sampler), 12) == [0, 9, 8, 1, 9, 8, 2, 9, 8, 3, 9, 8]
    assert asked == list(range(len(asked)))


def test_a_sampler_function_keeps_its_length(read):
    pipe = read(10, 2, sampler=lambda epoch: range(2 + epoch))
    pipe.run()
    with pytest.raises(
        ArgumentError, match=r"`sampler\(1\)` has 3 indices, but `sampler\(0\)` had 2"
    ):
        pipe.run()


@pytest.mark.parametrize("shards", [1, 3])
def test_buckets_cut_padding_and_keep_each_sample_once(read, shards):
    size, batch = 3003, 16  # so that batches lie across windows and epochs
    lengths = np.random.default_rng(0).uniform(4, 20, size)

    def epochs(**options):
        options |= {"num_shards": shards, "random_shuffle": True}
        ranks = [
            stream(read(size, batch, n, shard_id=n, **options), 2 * size // shards)
            for n in range(shards)
        ]
        batches = lengths[np.array(ranks)[:, : 2 * size // shards // batch * batch]].reshape(
            -1, batch
        )
        padding = 1 - batches.mean() / batches.max(axis=1).mean()
        return padding, np.reshape(ranks, (shards, 2, -1)).transpose(1, 0, 2).reshape(2, -1)

    padding, (first, second) = epochs(bucket_by_length=lengths)
    assert padding < 0.03 < 0.3 < epochs()[0]
    assert sorted(first) == sorted(second) == list(range(size))
    assert len(set(first[:batch]) & set(second[:batch])) < batch / 2


def test_files_are_bucketed_by_their_sizes(tmp_path):
    sizes = [5, 1, 9, 3, 8, 2]
    for name, size in enumerate(sizes):
        (tmp_path / f"{name}.wav").write_bytes(b"x" * size)
    with Pipeline(6, 1) as pipe:
        data, _ = fn.readers.file(file_root=tmp_path, bucket_by_length=True, bucket_window=3)
        pipe.set_outputs(data)
    assert [size for (size,) in pipe.run()[0].shape()] == [9, 5, 1, 2, 3, 8]


@pytest.mark.parametrize(
    "options",
    [
        {"sample_weights": np.arange(10.0)},
        {"sampler": range(2, 9), "random_shuffle": True},
        {"sampler": [3, 1, 2], "bucket_by_length": list(range(10))},
    ],
)
def test_plain_arguments_are_serialized(read, options):
    stored = read(10, 4, **options).serialize()
    assert stream(Pipeline.deserialize(stored), 30) == stream(read(10, 4, **options), 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weights": [1, 2]}, "has 2 numbers, but the reader has 3 samples"),
        ({"sample_weights": [1, -2, 3]}, "is -2 for sample 1"),
        ({"sample_weights": [1, 2, np.nan]}, "is nan for sample 2"),
        ({"sample_weights": [0, 0, 0]}, "all `sample_weights` are 0"),
        ({"sample_weights": "equal"}, 'must be "balanced", or a number for each'),
        ({"sample_weights": [1, 1, 1], "sampler": [0]}, "Give one"),
        ({"sampler": [0, 3]}, "the index 3, but the samples are 0 to 2"),
        ({"sampler": [0.5]}, "list or array of samples' indices"),
        ({"sampler": []}, "list or array of samples' indices"),
        ({"sampler": iter([0])}, "a function of the epoch's number"),
        ({"bucket_by_length": [1, np.inf, 1]}, "is inf for sample 1"),
        ({"bucket_window": 4}, "needs `bucket_by_length`"),
    ],
)
def test_wrong_arguments_are_explained(read, options, message):
    with pytest.raises(ArgumentError, match=f"test_sampling.py.*{message}"):
        read(3, 1, **options).build()


@pytest.mark.parametrize("lazy", [False, True])
def test_each_sample_knows_its_epoch(read, lazy):
    assert stream(read(5, 3, also=fn.epoch, lazy_init=lazy), 16) == [n // 5 for n in range(16)]


def test_epochs_of_padded_and_uneven_shards(read):
    assert stream(read(5, 3, also=fn.epoch, pad_last_batch=True), 18) == [n // 6 for n in range(18)]
    assert stream(read(5, 4, also=fn.epoch, num_shards=2), 8) == [0, 0, 1, 1, 1, 2, 2, 3]


def test_an_image_size_grows_with_the_epoch_in_whole_batches(read):
    def images():
        size = 4.0 + 2 * fn.epoch(reader_name="R", per_batch=True)
        image = headrace.types.Constant(np.zeros((8, 8, 1), np.uint8), layout="HWC")
        return fn.resize(image, resize_shorter=size)

    pipe = read(5, 3, also=images)
    assert [pipe.run()[0].as_array().shape[1] for _ in range(6)] == [4, 4, 6, 6, 8, 10]


def test_steps_and_epochs_of_a_source_whose_batches_vary():
    with Pipeline(4, 1, prefetch_queue_depth=3) as pipe:
        data = fn.external_source([np.zeros(size) for size in (4, 1, 2)], cycle="raise")
        pipe.set_outputs(fn.step() * 10 + fn.epoch(), data)
    first = take(pipe, 3).tolist()
    with pytest.raises(StopIteration):
        pipe.run()
    pipe.reset()
    assert first + take(pipe, 2).tolist() == [0] * 4 + [10, 20, 20] + [31] * 4 + [41]


def test_an_epoch_needs_its_reader(read):
    with pytest.raises(ArgumentError, match="reader named 'Reader'"):
        read(3, 1, also=lambda: fn.epoch(reader_name="Reader")).build()
