"""Cut and changed record files give an error or the right bytes, and never a crash or a hang."""

import contextlib
import io
import tarfile

import numpy as np
import pytest
from support.records import (
    MAGIC,
    contents,
    example,
    message,
    mx_frame,
    pack,
    tensors,
    tf_frame,
    write_tar,
)

from headrace import DataError, _native
from headrace._readers import lmdb, recordio, tfrecord, webdataset
from headrace.tfrecord import FixedLenFeature, VarLenFeature, float32, int64, string

VALUES = [bytes([65 + i]) * (5 + 37 * i) for i in range(5)]


def spoilt(data, count, seed=0):
    """Cut short, or with a few bytes changed at or next to those that are not zero."""
    rng, original = np.random.default_rng(seed), np.frombuffer(data, np.uint8)
    places = np.flatnonzero(original[:-1] | original[1:])
    for _ in range(count):
        changed = original.copy()
        at = rng.choice(places, rng.integers(1, 4))
        changed[at] = rng.choice([0, 1, 127, 128, 255, *rng.integers(256, size=5)], len(at))
        yield (original[: at[0]] if rng.random() < 0.25 else changed).tobytes()


def parse(parser, records):
    # Arrays of their own, so that a sanitizer sees a read past the end.
    arrays = tuple(np.frombuffer(record, np.uint8).copy() for record in records)
    fields, _, faults = parser.parse(_native.Samples.from_sequence(arrays))
    assert 0 < len(faults) < len(arrays)
    return [_native.join_samples(field) for field in fields]


@pytest.mark.parametrize("packed", [True, False])
def test_examples_with_right_checksums(packed):
    stored = example({"a": [b"abc", b"d"], "b": [1, -1, 300, 4], "c": [0.5, 1.5]}, packed)
    records = [*map(tf_frame, spoilt(stored, 3000))]

    for text in FixedLenFeature((), string, "x"), VarLenFeature(string):
        others = {"b": VarLenFeature([2], int64), "c": FixedLenFeature([3], float32, 0)}
        parse(tfrecord.parser_for({"a": text, **others}), records)
    assert {_native.features_in(record) is None for record in records} == {True, False}


def test_the_other_records():
    datum = message("Datum", channels=1, data=b"abc", label=-1, float_data=[1, 2], encoded=True)
    arrays = np.ones((2, 2), np.uint8), np.int32([-1, 5]), np.int64([2**40]), np.float32([1])

    parse(_native.Parser.datum(), spoilt(datum, 3000))
    parse(_native.Parser.tensors(4), spoilt(tensors(b"abc", *arrays), 3000))
    parse(_native.Parser.recordio(), spoilt(mx_frame(b"abcd" + MAGIC * 2 + b"e", [1, 2]), 3000))


def with_right_checksums(archive):
    archive = bytearray(archive)
    for at in range(0, len(archive) - 511, 512):
        if archive[at + 257 : at + 262] == b"ustar":
            archive[at + 148 : at + 156] = b" " * 8
            archive[at + 148 : at + 155] = b"%06o\0" % sum(archive[at : at + 512])
    return bytes(archive)


@pytest.mark.parametrize("kind", ["tfrecord", "mxnet", "lmdb", "gnu", "pax"])
def test_a_scan_stays_inside_the_file(tmp_path, kind):
    formats = {"tfrecord": tfrecord.TfRecord, "mxnet": recordio.RecordIo, "lmdb": lmdb.Lmdb}
    if kind in formats:
        pack(kind, tmp_path / "a", [b"a" + bytes(size) for size in (3, 900) * 6] + [bytes(2500)])
    else:
        members = [(f"{'n' * 100}{i}.x", x) for i, x in enumerate(VALUES[:2])]
        write_tar(tmp_path / "a", members, form=getattr(tarfile, f"{kind.upper()}_FORMAT"))

    for data in spoilt((tmp_path / "a").read_bytes(), 1000):
        data = data if kind in formats else with_right_checksums(data)
        with contextlib.suppress(lmdb._Unreadable):
            index = formats.get(kind, webdataset.Tar)().scan(io.BytesIO(data), len(data))
            whole = index["sizes"] >= 0
            assert (index["offsets"] >= 0).all()
            assert (index["offsets"] + index["sizes"] <= len(data))[whole].all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["tfrecord", "mxnet", "webdataset", "caffe", "caffe2"])
def test_a_reader_gives_samples_or_data_errors(tmp_path, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)

    for trial, data in enumerate(spoilt((tmp_path / "a").read_bytes(), 30)):
        (tmp_path / "a").write_bytes(data)
        with contextlib.suppress(DataError):
            got = contents(reader, **arguments, **(index if trial % 2 else {}))
            if kind == "tfrecord":  # which alone has checksums of the content
                assert {*got} <= {*VALUES, None}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["tfrecord", "mxnet", "webdataset"])
def test_a_spoilt_index_never_gives_other_bytes(tmp_path, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    text, rng = (tmp_path / "a.idx").read_bytes(), np.random.default_rng(0)

    for data in spoilt(text, 30):
        plain = bytes(x if 9 <= x < 127 else rng.choice([*b"0123456789- "]) for x in data)
        (tmp_path / "a.idx").write_bytes(plain)
        assert {*contents(reader, **arguments, **index)} <= {*VALUES, None, b""}
