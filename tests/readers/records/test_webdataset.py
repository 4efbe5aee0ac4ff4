import gzip
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support.records import contents, epoch, reading, write_tar

from headrace import ArgumentError, DataError, fn, types
from headrace._readers.webdataset import extensions_of

MEMBERS = [
    ("d.1", None),
    ("d.1/a.jpg", b"A"),
    ("d.1/._a.jpg", b"litter"),
    ("d.1/a.cls", b"1"),
    ("README", b"no sample"),
    ("b.cls", b""),
    ("b.left.png", b"L"),
    ("b.png", b"B" * 512),
    ("b.jpg", b"second"),
    ("c.JPG", b"C"),
    ("c.cls", b"3"),
]


def read(path, ext, **arguments):
    samples = epoch(fn.readers.webdataset, paths=path, ext=ext, **arguments)
    return [tuple(map(bytes, x)) if type(x) is tuple else x for x in samples]


@pytest.mark.parametrize("version", [None, "1.1", "1.2"])
def test_files_are_grouped_by_stem_and_chosen_by_extension(tmp_path, version):
    path, index = write_tar(tmp_path / "a.tar", MEMBERS, version or "1.2")

    got = read(path, ["jpg;png", "cls", "left.png", "cls"], index_paths=version and index)

    assert got == [(b"A", b"1", b"", b"1"), (b"B" * 512, b"", b"L", b""), (b"", b"3", b"", b"3")]
    assert extensions_of([path]) == {"jpg": 2, "cls": 3, "left.png": 1, "png": 1, "JPG": 1}


def test_missing_files_are_skipped_or_refused_on_request(tmp_path):
    path, _ = write_tar(tmp_path / "a.tar", MEMBERS)

    assert read(path, "jpg", missing_component_behavior="Skip") == [(b"A",), (b"second",)]
    assert (
        len(read(path, "jPg", missing_component_behavior="error", case_sensitive_extensions=False))
        == 3
    )
    with pytest.raises(DataError, match=r"sample 2 \('c'\) has no file with the extension jpg"):
        read(path, ["cls", "jpg"], missing_component_behavior="error")
    with pytest.warns(UserWarning, match="has the extension jpeg. They have jpg, cls"):
        read(path, "jpeg")


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_long_names_tell_samples_apart(tmp_path, form):
    folder = "é" * (60 if form == tarfile.USTAR_FORMAT else 3000)
    names = [f"{folder}{i}/{'n' * 90}.{ext}" for i in range(2) for ext in ("jpg", "cls")]
    path, index = write_tar(tmp_path / "a.tar", [(x, x[-97:].encode()) for x in names], form=form)
    with tarfile.open(path) as archive:
        last = archive.getmembers()[-1]

    for given in (None, index):
        pipe = reading(fn.readers.webdataset, 2, paths=path, ext="cls", index_paths=given)
        (labels,) = pipe.run()
        assert pipe.epoch_size("reader") == 2
        assert labels.at(1).tobytes() == names[-1][-97:].encode()
        assert labels[1].source_info() == f"{path}:{last.offset_data}:{last.name}"


def test_types_reinterpret_the_bytes(tmp_path):
    values = np.arange(500, dtype=np.float32)
    path, _ = write_tar(tmp_path / "a.tar", [("a.bin", values.tobytes()), ("b.bin", b"123")])

    (got,), error = epoch(fn.readers.webdataset, paths=path, ext="bin", dtypes=types.FLOAT)

    np.testing.assert_array_equal(got, values, strict=True)
    assert "3 bytes are no whole number of float32" in str(error)


def test_gzipped_archives_and_files_are_unpacked(tmp_path):
    packed = gzip.compress(b"hello")
    members = [("a.txt.gz", packed), ("b.txt", b"plain"), ("c.txt.gz", packed[:-3])]
    path, _ = write_tar(tmp_path / "a.tar", members)
    (tmp_path / "a.tgz").write_bytes(gzip.compress(Path(path).read_bytes()))

    first, second, error = read(tmp_path / "a.tgz", ["txt", "txt.gz"])

    assert [first, second] == [(b"hello", packed), (b"plain", b"")]
    assert "gzip stream is damaged" in str(error)
    assert error.source.endswith("a.tgz:2560:c.txt.gz")


def test_large_files_between_the_wanted_ones_are_not_read(tmp_path):
    members = [("a.jpg", b"A"), ("a.mp4", bytes(8 << 20)), ("a.cls", b"1"), ("b.cls", b"2")]
    path, _ = write_tar(tmp_path / "a.tar", members)
    pipe = reading(fn.readers.webdataset, 2, paths=path, ext=["jpg", "cls"])

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = bytes_read()
    outputs = pipe.run()

    assert bytes_read() - before < 1 << 20
    assert [bytes(x.at(row)) for x in outputs for row in (0, 1)] == [b"A", b"", b"1", b"2"]


def test_joined_archives_are_read_on_and_unfinished_ones_noticed(tmp_path):
    whole = Path(write_tar(tmp_path / "a.tar", [("a.x", b"A"), ("b.x", b"B")])[0]).read_bytes()
    (tmp_path / "b.tar").write_bytes(whole + whole[:1024])

    with pytest.warns(UserWarning, match="may be cut short"):
        assert contents(fn.readers.webdataset, paths=tmp_path / "b.tar", ext="x") == [
            b"A",
            b"B",
            b"A",
        ]


def test_shuffling_mixes_classes_that_are_stored_in_order(tmp_path):
    members = [(f"{i}.cls", bytes([i // 300])) for i in range(3000)]
    path, _ = write_tar(tmp_path / "a.tar", members)

    (labels,) = reading(
        fn.readers.webdataset, 256, paths=path, ext="cls", random_shuffle=True
    ).run()

    assert len(np.unique(labels.as_array())) == 10


def test_an_index_with_other_extensions_is_stale(tmp_path):
    _, index = write_tar(tmp_path / "old.tar", [("a.x", b"X"), ("a.y", b"Y")])
    path, _ = write_tar(tmp_path / "new.tar", [("a.y", b"Y"), ("a.x", b"X")])

    with pytest.warns(UserWarning, match="it is stale"):
        assert read(path, ["x", "y"], index_paths=index) == [(b"X", b"Y")]


@pytest.mark.parametrize(
    "wrong", [{"ext": []}, {"dtypes": [types.UINT8] * 2}, {"missing_component_behavior": "drop"}]
)
def test_wrong_arguments_are_refused_at_once(wrong):
    with pytest.raises(ArgumentError, match=f"`{next(iter(wrong))}`"):
        fn.readers.webdataset(**{"paths": "a", "ext": "jpg"} | wrong)


def test_an_extended_header_past_the_limit_is_named(tmp_path):
    large = tarfile.TarInfo("large")
    large.type, large.size = tarfile.XHDTYPE, 2**20 + 512
    extended = large.tobuf(tarfile.USTAR_FORMAT) + b"x" * large.size
    whole = Path(write_tar(tmp_path / "a.tar", [("a.x", b"A")])[0]).read_bytes()
    (tmp_path / "later.tar").write_bytes(whole + extended + whole)
    (tmp_path / "alone.tar").write_bytes(extended)
    cause = "extended header of 1,049,088 bytes, and the limit is 1 MiB"

    before, error, after = read(tmp_path / "later.tar", "x")

    assert before == after == (b"A",)
    assert "later.tar" in error.source
    assert cause in error.reason
    with pytest.raises(DataError, match=f"alone.tar.*{cause}"):
        read(tmp_path / "alone.tar", "x")
