"""Readers of different formats shuffle, choose and resume alike."""

import numpy as np
import pytest
from support import records
from support.pipes import samples_of

from headrace import ArgumentError, Pipeline, fn, tfrecord

SIZE = 60


def content(number):
    return bytes([number]) * (1 + number % 7)


def tar(folder, numbers):
    path, _ = records.write_tar(folder / "a.tar", [(f"{n}.bin", content(n)) for n in numbers])
    return lambda **options: fn.readers.webdataset(paths=path, ext="bin", **options)


def tensorflow(folder, numbers):
    examples = [records.example({"x": [content(n)]}) for n in numbers]
    path, _ = records.write_tfrecord(folder / "a.tfrecord", examples)
    features = {"x": tfrecord.FixedLenFeature((), tfrecord.string, "")}
    return lambda **options: fn.readers.tfrecord(path=path, features=features, **options)["x"]


def arrays(folder, numbers):
    for n in numbers:
        np.save(folder / f"{n:02}.npy", np.frombuffer(content(n), np.uint8))
    return lambda **options: fn.readers.numpy(file_root=folder, **options)


@pytest.fixture(params=[tar, tensorflow, arrays])
def write(request, tmp_path):
    def written(numbers=range(SIZE)):
        folder = tmp_path / str(numbers[0])
        folder.mkdir()
        read = request.param(folder, numbers)

        def make(checkpoint=None, **options):
            with Pipeline(10, 1, checkpoint=checkpoint) as pipe:
                pipe.set_outputs(read(**options))
            return pipe

        return make

    return written


def numbers(pipe, batches):
    return [int(x[0]) for _ in range(batches) for x in samples_of(pipe.run()[0])]


def test_a_shuffled_epoch_resumes_on_other_shards(write):
    make = write()
    old = [make(random_shuffle=True, num_shards=2, shard_id=n) for n in range(2)]
    seen = [number for pipe in old for number in numbers(pipe, 1)]
    assert np.ptp(seen) > SIZE / 2
    saved = [pipe.checkpoint() for pipe in old]
    for rank in range(4):
        seen += numbers(make(saved, random_shuffle=True, num_shards=4, shard_id=rank), 1)
    assert sorted(seen) == list(range(SIZE))


def test_weights_and_buckets(write):
    make = write()
    assert set(numbers(make(sample_weights=np.arange(SIZE) < 3), 6)) == {0, 1, 2}
    lengths = [number % 7 for number in numbers(make(bucket_by_length=True), 6)]
    assert lengths == sorted(lengths, reverse=True)


def test_as_many_other_samples_are_refused(write):
    saved = write()().checkpoint()
    with pytest.raises(ArgumentError, match="other data"):
        write(range(1, SIZE + 1))(saved).build()
