import gzip
import pickle

import numpy as np
import pytest
from support.pipes import samples_of
from support.records import contents, epoch, example, reading, tf_frame, write_tfrecord

from headrace import ArgumentError, DataError, Pipeline, fn, ops
from headrace._readers.tfrecord import features_of
from headrace.experimental import dynamic, eager
from headrace.tfrecord import FixedLenFeature, VarLenFeature, float32, int64, string

DATA = {"data": FixedLenFeature((), string, "")}
INTS = [0, 1, -1, 127, 128, 2**40, -(2**63), 2**63 - 1]


def one(tmp_path, stored, feature, **settings):
    path, _ = write_tfrecord(tmp_path / "a.tfrecord", [example(stored, **settings)])
    (sample,) = epoch(fn.readers.tfrecord, path=path, features={"x": feature})
    return sample[0] if type(sample) is tuple else sample


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize(
    ("values", "feature", "expected"),
    [
        ([5], FixedLenFeature((), int64, -1), np.int64(5)),
        ([5], FixedLenFeature([1], int64, -1), np.array([5])),
        (INTS, FixedLenFeature([2, 4], int64), np.reshape(INTS, (2, 4))),
        (INTS, VarLenFeature([2], int64, 0), np.reshape(INTS, (4, 2))),
        ([0.5] * 300, VarLenFeature(float32, 0.0), np.full(300, 0.5, "f4")),
        ([0.5], FixedLenFeature([3], float32, [7, 8, 9]), np.float32([0.5, 8, 9])),
        ([b"ab", b"c"], FixedLenFeature((), string, "z"), np.uint8([97, 98])),
        ([b""], FixedLenFeature([1], string, "z"), np.uint8([])),
        ([b"ab", b"c"], VarLenFeature(string), np.uint8([[97, 98], [99, 0]])),
        ([b"ab"], FixedLenFeature([2], string, "c"), np.uint8([[97, 98], [99, 0]])),
        (None, FixedLenFeature((), int64, -1), np.int64(-1)),
        ([], FixedLenFeature([2, 2], float32, 3), np.full((2, 2), 3, "f4")),
        (None, FixedLenFeature((), string, ""), np.uint8([])),
        (None, FixedLenFeature((), string, b"\xff"), np.uint8([255])),
        (None, VarLenFeature([4], float32, 1.0), np.zeros((0, 4), "f4")),
        (None, VarLenFeature(string), np.zeros((0, 0), "u1")),
    ],
)
def test_a_feature_has_its_declared_shape(tmp_path, values, feature, expected, packed):
    stored = {"w": [1], "xx": [2.0]} | ({} if values is None else {"x": values})

    got = one(tmp_path, stored, feature, packed=packed)

    np.testing.assert_array_equal(got, np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("values", "feature", "message"),
    [
        ([1], VarLenFeature(float32), "'x' holds int64 values, not float32"),
        ([1, 2], FixedLenFeature((), int64, 0), "'x' has 2 values, but its shape holds 1"),
        ([1], FixedLenFeature([2], int64), "'x' has 1 values, but its shape holds 2"),
        ([1, 2, 3], VarLenFeature([2], int64), "holds a multiple of 2"),
        ([], FixedLenFeature((), string), "'x' is missing"),
    ],
)
def test_a_feature_that_does_not_fit_is_named(tmp_path, values, feature, message):
    error = one(tmp_path, {"x": values}, feature)

    assert message in str(error)
    assert error.source == f"{tmp_path}/a.tfrecord at index 0"


@pytest.mark.parametrize(
    "make",
    [
        lambda: FixedLenFeature([-1], int64, 0),
        lambda: FixedLenFeature([2**20, 2**20], int64, 0),
        lambda: FixedLenFeature([1], np.int64, 0),
        lambda: FixedLenFeature([1], int64, "a"),
        lambda: FixedLenFeature([3], int64, [1, 2]),
        lambda: FixedLenFeature([1], string, 0),
        lambda: VarLenFeature([0], int64, 0),
        lambda: VarLenFeature(),
        lambda: fn.readers.tfrecord(path="a", features={}),
        lambda: fn.readers.tfrecord(path="a", features={"a": int64}),
    ],
)
def test_a_wrong_feature_is_refused_at_once(make):
    with pytest.raises(ArgumentError, match=r"[fF]eature"):
        make()


def test_outputs_are_named_in_every_style_and_survive_storing(tmp_path):
    rows = [{"b": [i] * i, "a": [b"x" * i]} for i in range(3)]
    path, index = write_tfrecord(tmp_path / "a.tfrecord", map(example, rows))
    features = {"b": VarLenFeature(int64, 0), "a": FixedLenFeature([], string, b"\xff")}
    arguments = {"path": [path], "index_path": [index]}
    with Pipeline(3, 1) as pipe:
        new = ops.readers.TFRecord(features=pickle.loads(pickle.dumps(features)), **arguments)()
        with pytest.warns(DeprecationWarning, match="fn.readers.tfrecord"):
            old = ops.TFRecordReader(features={"a": features["a"]}, **arguments)()
        pipe.set_outputs(new["b"], old["a"])

    numbers, strings = map(samples_of, Pipeline.deserialize(pipe.serialize()).run())

    assert [*new] == ["b", "a"]
    assert [x.tolist() for x in numbers] == [[], [1], [2, 2]]
    assert [x.tobytes() for x in strings] == [b"", b"x", b"xx"]


def test_checksums_hold_at_every_length(tmp_path, target):
    rng = np.random.default_rng(0)
    values = [rng.bytes(size) for size in (*range(20), *range(3040, 3066), 6200, 10_000)]
    path, _ = write_tfrecord(tmp_path / "a.tfrecord", [example({"data": [x]}) for x in values])

    assert contents(fn.readers.tfrecord, path=path, features=DATA) == values


def test_a_frame_is_tensorflows():
    # The check value of CRC-32C is 0xE3069283, and this is its masked form.
    assert tf_frame(b"123456789")[-4:] == (0xC78AB0E5).to_bytes(4, "little")


def test_a_gzipped_file_is_read_with_the_plain_ones_index(tmp_path):
    _, index = write_tfrecord(tmp_path / "a", [example({"data": [x]}) for x in (b"a", b"bc")])
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a").read_bytes()))

    for given in (None, index):
        got = contents(fn.readers.tfrecord, path=tmp_path / "a.gz", index_path=given, features=DATA)
        assert got == [b"a", b"bc"]


def test_other_content_is_told_from_damage(tmp_path):
    path, _ = write_tfrecord(tmp_path / "a.tfrecord", [b"\xff\xd8\xff plain bytes"])
    (tmp_path / "page").write_text("<html>" * 20)

    assert "is not a tf.train.Example" in str(epoch(fn.readers.tfrecord, path=path, features=DATA))
    with pytest.raises(DataError, match="it is not a TFRecord file"):
        reading(fn.readers.tfrecord, path=tmp_path / "page", features=DATA)


def test_a_files_features_are_listed(tmp_path):
    rows = [{"id": [1], "box": [], "name": [b"a"]}, {"id": [2], "box": [0.5] * 4}]
    path, _ = write_tfrecord(tmp_path / "a.tfrecord", map(example, rows))

    assert features_of([path]) == {
        "box": VarLenFeature(float32),
        "id": FixedLenFeature((), int64),
        "name": VarLenFeature(string),
    }


def test_outputs_are_named_outside_a_pipeline_too(tmp_path):
    path, _ = write_tfrecord(tmp_path / "a.tfrecord", [example({"data": [b"ab"]})])
    arguments = {"path": path, "features": DATA}

    (batch,) = eager.readers.tfrecord(batch_size=1, **arguments)
    (sample,) = dynamic.readers.TFRecord(**arguments).next_epoch()

    assert batch["data"].at(0).tobytes() == np.asarray(sample["data"]).tobytes() == b"ab"
