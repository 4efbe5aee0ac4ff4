"""Which samples a step holds, and samples that differ in shape."""

import numpy as np
import pytest

import headrace
from headrace import ArgumentError, fn, pipeline_def
from headrace.plugin.base_iterator import LastBatchPolicy

NAMES = ["cat/0.jpg", "cat/1.jpg", "cat/2.jpg", "dog/3.jpg", "dog/4.jpg", "dog/5.jpg", "owl/6.jpg"]


@pytest.fixture
def root(tmp_path):
    """File n holds n + 1 bytes of the value n."""
    for number, name in enumerate(NAMES):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes([number]) * (number + 1))
    return tmp_path


@pipeline_def(batch_size=3, num_threads=1, seed=1)
def files(root, **options):
    return fn.readers.file(file_root=root, name="R", pad_last_batch=True, **options)


@pytest.mark.filterwarnings("ignore:.*(skip|replac)")
@pytest.mark.parametrize("on_error", ["raise", "skip", "replace"])
def test_the_iterator_names_its_samples(iterator, root, on_error):
    pipes = [
        files(root, random_shuffle=True, num_shards=2, shard_id=n, on_error=on_error)
        for n in range(2)
    ]
    settings = {"last_batch_policy": LastBatchPolicy.PARTIAL, "prepare_first_batch": False}
    it = iterator(pipes, ["x", "y"], reader_name="R", ragged={"x": "list"}, **settings)
    assert it.class_names == ("cat", "dog", "owl")
    assert it.sample_indices == it.sample_paths == []
    if on_error != "raise":
        (root / NAMES[2]).unlink()

    seen = []
    for step in it:
        for one, indices, paths in zip(step, it.sample_indices, it.sample_paths, strict=True):
            assert indices.tolist() == [sample[0] for sample in one["x"]]
            assert paths == [str(root / NAMES[index]) for index in indices]
            assert [it.class_names[y] for y in one["y"].flat] == [NAMES[n][:3] for n in indices]
            seen += indices.tolist()
    assert len(seen) == (6 if on_error == "skip" else 7)


def test_samples_of_different_shapes_are_named(iterator, root):
    it = iterator(files(root), ["x", "y"], reader_name="R")
    with pytest.raises(headrace.ShapeError, match=r"'x'.*0\.jpg\) is \(1,\).*is \(2,\).*ragged="):
        next(it)


def test_padding_comes_with_the_shapes(iterator, source):
    batch = [np.ones((1, 3), np.int16), np.ones((2, 0), np.int16), np.full((2, 1), 5, np.int16)]
    (step,) = next(iterator(source(batch), ["x"], ragged="pad", pad_value=-1))
    assert step["x"].dtype == np.int16
    assert step["x"].tolist() == [[[1, 1, 1], [-1] * 3], [[-1] * 3] * 2, [[5, -1, -1]] * 2]
    assert step["x_shape"].tolist() == [[1, 3], [2, 0], [2, 1]]


def test_a_partial_batch_is_padded_to_its_own_samples(iterator, root):
    settings = {"last_batch_policy": LastBatchPolicy.PARTIAL, "ragged": {"x": "pad"}}
    *_, (last,) = iterator(files(root), ["x", "y"], reader_name="R", **settings)
    assert {name: x.tolist() for name, x in last.items()} == {
        "x": [[6] * 7],
        "x_shape": [[7]],
        "y": [[2]],
    }


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["x", "y"], {"ragged": True}, 'must be "error", "list" or "pad"'),
        (["x", "y"], {"ragged": {"z": "pad"}}, "'z', which is not among the outputs"),
        (["x", "x_shape"], {"ragged": "pad"}, "adds the key 'x_shape'"),
        (["x", "y"], {"ragged": "pad", "pad_value": -1}, "'x' cannot hold: it is uint8"),
    ],
)
def test_wrong_settings_are_explained(iterator, root, names, settings, message):
    with pytest.raises(ArgumentError, match=message):
        next(iterator(files(root), names, reader_name="R", **settings))
