import shutil

import lmdb
import numpy as np
import pytest
from support.pipes import samples_of
from support.records import contents, epoch, message, reading, tensors, write_lmdb

from headrace import ArgumentError, DataError, Pipeline, fn

PLANES = np.arange(30, dtype=np.uint8).reshape(3, 2, 5)
SIZE = {"channels": 3, "height": 2, "width": 5}
i4, f4 = np.int32, np.float32


def assert_same(got, expected):
    for one, other in zip(got, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("version", [0, 1])
def test_entries_are_the_librarys_after_many_changes(tmp_path, version):
    rng = np.random.default_rng(version)
    with lmdb.open(str(tmp_path), 1 << 30, sync=False, lib_version=version) as database:
        for _ in range(5):
            with database.begin(write=True) as change:
                for key in [*change.cursor().iternext(values=False)][::3]:
                    change.delete(key)
                for size in rng.choice([0, 1, 99, 1900, 2100, 4080, 9000], 400).tolist():
                    change.put(rng.bytes(rng.integers(1, 400)), rng.bytes(size))
        with database.begin() as view:
            expected = [*view.cursor()]
        assert database.stat()["depth"] > 2

        values, keys = reading(fn.readers.lmdb, len(expected), path=tmp_path).run()

    assert [*zip(*[map(bytes, samples_of(x)) for x in (keys, values)], strict=True)] == expected


def test_two_readers_share_a_read_only_database_and_leave_no_lock(tmp_path):
    write_lmdb(tmp_path / "a", [b"x", b"y"], lock=False)
    (tmp_path / "a" / "data.mdb").chmod(0o444)
    (tmp_path / "a").chmod(0o555)
    other = write_lmdb(tmp_path / "b.mdb", [b"z"], subdir=False)
    with Pipeline(3, 1) as pipe:
        paths = [tmp_path / "a", other], tmp_path / "a" / "data.mdb"
        pipe.set_outputs(*[fn.readers.lmdb(path=path)[0] for path in paths])

    both, alone = pipe.run()

    assert [both.as_array().tobytes(), alone.as_array().tobytes()] == [b"xyz", b"xyx"]
    assert both[1].source_info() == f"{tmp_path}/a at key 00000001"
    assert [file.name for file in (tmp_path / "a").iterdir()] == ["data.mdb"]


def test_what_cannot_be_read_says_why(tmp_path):
    write_lmdb(tmp_path / "empty", [])
    with lmdb.open(str(tmp_path / "named"), max_dbs=2) as database:
        database.open_db(b"train")
    (tmp_path / "text").write_text("words " * 99)
    shutil.copy(write_lmdb(tmp_path / "whole", [b"a"], subdir=False), tmp_path / "cut")
    with (tmp_path / "cut").open("r+b") as file:
        file.truncate(file.seek(0, 2) - 1)
    reasons = {
        "empty": "no samples",
        "named": "named databases",
        "text": "not an LMDB database",
        "cut": "truncated",
        ".": "data.mdb' cannot be read",
    }

    for name, reason in reasons.items():
        with pytest.raises(DataError, match=reason):
            reading(fn.readers.lmdb, path=tmp_path / name)


@pytest.mark.parametrize(
    ("fields", "expected", "layout"),
    [
        ({"data": b"abc", "encoded": True}, np.uint8([97, 98, 99]), ""),
        ({"data": b"abc", **SIZE}, np.uint8([97, 98, 99]), ""),
        ({"data": PLANES.tobytes(), "encoded": True, **SIZE}, PLANES.ravel(), ""),
        ({"data": PLANES.tobytes(), "encoded": False, **SIZE}, PLANES, "CHW"),
        ({"data": PLANES.tobytes(), **SIZE}, PLANES, "CHW"),
        ({"float_data": range(30), **SIZE}, f4(PLANES), "CHW"),
    ],
)
def test_a_caffe_image_has_the_shape_of_its_bytes(tmp_path, fields, expected, layout):
    path = write_lmdb(tmp_path, [message("Datum", label=-7, **fields)])

    images, labels = reading(fn.readers.caffe, 2, path=path).run()

    assert_same([images.at(1), labels.at(1)], [expected, i4([-7])])
    assert images.layout() == layout


def test_odd_caffe_records_fail_alone(tmp_path):
    good = message("Datum", data=b"a", label=0)
    odd = {
        "holds raw bytes, where an encoded": message("Datum", data=bytes(30), label=1, **SIZE),
        "no image that fits": message("Datum", data=b"a", encoded=False, label=1, **SIZE),
        "has no label": message("Datum", data=b"a"),
        "not a Caffe Datum": b"\xff\xff",
    }
    path = write_lmdb(tmp_path, [*odd.values(), good, good])

    for sample, reason in zip(epoch(fn.readers.caffe, path=path), [*odd, "97", "97"], strict=True):
        assert reason in str(sample)
    assert contents(fn.readers.caffe, path=path, label_available=False)[2] == b"a"
    assert contents(fn.readers.caffe, path=path, image_available=False)[1] == b"\1\0\0\0"


@pytest.mark.parametrize(
    ("arguments", "stored", "expected"),
    [
        ({}, [i4([-3])], None),
        ({"label_type": 1, "num_labels": 4}, [i4([3, 0])], [i4([1, 0, 0, 1])]),
        ({"label_type": 1, "num_labels": 2}, [f4([])], [f4([0, 0])]),
        ({"label_type": 2}, [f4([0.5, 2])], None),
        ({"label_type": 3, "num_labels": 3}, [i4([2, 0]), f4([5, 6])], [f4([6, 0, 5])]),
        ({"label_type": 4}, [], None),
        (
            {"additional_inputs": 2, "bbox": True},
            [f4([1]), np.int64([2**40]), f4([]), i4([1] * 4)],
            None,
        ),
        ({"label_type": 1, "additional_inputs": 1}, [i4([0]), f4([9])], [i4([1]), f4([9])]),
    ],
)
@pytest.mark.parametrize("image", [True, False])
def test_caffe2_tensors_come_in_order(tmp_path, arguments, stored, expected, image):
    image |= not stored
    path = write_lmdb(tmp_path, [tensors(*[b"a"] * image, *stored)])

    outputs = reading(fn.readers.caffe2, 2, path=path, image_available=image, **arguments).run()

    assert_same([x.at(1) for x in outputs], [np.uint8([97])] * image + (expected or stored))


@pytest.mark.parametrize(
    ("stored", "shape", "layout"),
    [((5, 2, 3), (5, 2, 3), "HWC"), ((5, 6), (5, 6, 1), "HWC"), ((3, 2, 5), (3, 2, 5), "CHW")],
)
def test_a_raw_caffe2_image_has_a_layout(tmp_path, stored, shape, layout):
    path = write_lmdb(tmp_path, [tensors(PLANES.reshape(stored))])

    (images,) = reading(fn.readers.caffe2, path=path, label_type=4).run()

    assert_same([images.at(0)], [PLANES.reshape(shape)])
    assert images.layout() == layout


@pytest.mark.parametrize(
    ("arguments", "stored", "reason"),
    [
        ({}, [i4([1, 2])], "the label has 2 values, not 1"),
        ({}, [b"text"], "the label, has type STRING, not FLOAT or INT32 or INT64"),
        ({"bbox": True}, [i4([1])], "the record has 2 tensors"),
        ({"label_type": 1, "num_labels": 4}, [i4([0, 4])], "label 4 is not among the 4"),
        ({"label_type": 1}, [f4([np.nan])], "label nan is not among"),
        ({"label_type": 3}, [i4([0]), f4([])], "1 labels but 0 weights"),
    ],
)
def test_caffe2_records_that_do_not_fit_say_why(tmp_path, arguments, stored, reason):
    path = write_lmdb(tmp_path, [tensors(b"a", *stored)])

    assert reason in str(epoch(fn.readers.caffe2, path=path, **arguments))


def test_wrong_arguments_are_refused_at_once():
    with pytest.raises(ArgumentError, match="`label_type` must be from 0 to 4, not 5"):
        fn.readers.caffe2(path="a", label_type=5)
    with pytest.raises(ArgumentError, match="both False"):
        fn.readers.caffe(path="a", image_available=False, label_available=False)
