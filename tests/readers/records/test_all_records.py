"""What holds for every format: indexes, bad samples, checkpoints and images."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.pipes import samples_of
from support.records import contents, epoch, pack, reading

from headrace import ArgumentError, Pipeline, fn
from headrace._readers import records

VALUES = [bytes([65 + i]) * (4 + 4 * i) for i in range(9)]
INDEXED = ["tfrecord", "mxnet", "webdataset"]
indexed = pytest.mark.parametrize("kind", INDEXED)
every = pytest.mark.parametrize("kind", [*INDEXED, "caffe", "caffe2", "lmdb"])


def rewrite(index, change):
    (path,) = map(Path, index.values())
    lines = path.read_text().splitlines()
    heading = lines.pop(0).split()[0] if lines[0].startswith("v") else None
    lines = change(lines)
    path.write_text("\n".join([f"{heading} {len(lines)}"] * bool(heading) + lines))


@indexed
def test_no_scan_is_needed_with_an_index_or_a_second_time(tmp_path, monkeypatch, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    with monkeypatch.context() as patch:
        patch.delattr(records, "run_scan")
        assert contents(reader, **arguments, **index) == VALUES
    assert contents(reader, **arguments) == VALUES

    monkeypatch.delattr(records, "run_scan")

    assert contents(reader, **arguments) == VALUES
    assert {file.name for file in tmp_path.iterdir()} == {"a", "a.idx"}


@every
def test_a_file_that_changed_is_indexed_again(tmp_path, kind):
    reader, arguments, _ = pack(kind, tmp_path / "a", VALUES)
    assert contents(reader, **arguments) == VALUES

    pack(kind, tmp_path / "a", VALUES[::-1])

    assert contents(reader, **arguments) == VALUES[::-1]


@indexed
@pytest.mark.parametrize("now", [VALUES[::-1], [b"x" * 600, *VALUES]])
def test_a_stale_index_is_replaced_with_a_warning_each_time(tmp_path, kind, now):
    *_, index = pack(kind, tmp_path / "old", VALUES)
    reader, arguments, _ = pack(kind, tmp_path / "new", now)

    for _ in range(2):
        with pytest.warns(UserWarning, match="old.idx' is not used, since it is stale"):
            assert contents(reader, **arguments, **index) == now


@indexed
def test_an_index_may_choose_records_with_a_warning(tmp_path, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    rewrite(index, lambda lines: lines[:-1:2])

    with pytest.warns(UserWarning, match="lists (4 of the 9|8 of the 18) entries"):
        assert contents(reader, **arguments, **index) == VALUES[:-1:2]


@indexed
def test_an_index_that_cannot_be_used_gives_the_reason(tmp_path, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    rewrite(index, lambda lines: [*lines[:3], "12 monkeys", *lines[3:]])
    with pytest.warns(UserWarning, match=r"since line [45]"):
        assert contents(reader, **arguments, **index) == VALUES

    (tmp_path / "a.idx").unlink()
    with pytest.warns(UserWarning, match="does not exist"):
        assert contents(reader, **arguments, **index) == VALUES
    with pytest.raises(ArgumentError, match="1 files but 2 index files"):
        reading(reader, **arguments, **{name: [x, x] for name, x in index.items()})


@indexed
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("ascii", " \n\n")]
)
def test_an_index_reads_alike_however_it_was_saved(tmp_path, kind, encoding, end):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    file = tmp_path / "a.idx"
    file.write_bytes(file.read_text().replace("\n", end).encode(encoding))

    assert contents(reader, **arguments, **index) == VALUES


@indexed
def test_a_truncated_file_keeps_its_whole_samples(tmp_path, kind):
    reader, arguments, index = pack(kind, tmp_path / "a", VALUES)
    whole = (tmp_path / "a").read_bytes()
    (tmp_path / "a").write_bytes(whole[: whole.index(VALUES[6]) + 5])

    assert contents(reader, **arguments) == [*VALUES[:6], None]
    assert contents(reader, **arguments, **index) == [*VALUES[:6], None, None, None]
    error = epoch(reader, **arguments)[-1]
    assert "truncated" in error.reason
    assert error.source.startswith(str(tmp_path / "a"))


@pytest.mark.parametrize("byte", [0, 8, 20, -1], ids=["length", "its sum", "content", "its own"])
def test_a_changed_bit_in_a_tfrecord_fails_that_sample_alone(tmp_path, byte):
    reader, arguments, index = pack("tfrecord", tmp_path / "a", VALUES)
    data = bytearray((tmp_path / "a").read_bytes())
    start, size = np.loadtxt(index["index_path"], int)[2]
    data[start + byte % size] ^= 1
    (tmp_path / "a").write_bytes(data)

    for given in ({}, index):
        pipe = reading(reader, 9, on_error="skip", **arguments, **given)
        with pytest.warns(UserWarning, match="damaged"):
            assert [*map(bytes, samples_of(pipe.run()[0]))] == VALUES[:2] + VALUES[3:]


@every
def test_a_checkpoint_holds_for_moved_files(tmp_path, kind):
    def make(folder, **settings):
        with Pipeline(4, 1, seed=1, enable_checkpointing=True, **settings) as pipe:
            place = {next(iter(arguments)): tmp_path / folder / "a"}
            outputs = reader(random_shuffle=True, lazy_init=True, **arguments | place)
            pipe.set_outputs(outputs["x" if kind == "tfrecord" else 0])
        return pipe

    (tmp_path / "here").mkdir()
    reader, arguments, _ = pack(kind, tmp_path / "here" / "a", VALUES)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    pipe = make("here")
    pipe.run()

    resumed = make("there", checkpoint=pipe.checkpoint())

    assert [*map(bytes, samples_of(resumed.run()[0]))] == [*map(bytes, samples_of(pipe.run()[0]))]


@every
def test_images_decode_as_they_do_from_files(tmp_path, photos, kind):
    files = sorted(Path(photos).glob("*/*.jpg"))[:4]
    reader, arguments, _ = pack(kind, tmp_path / "a", [file.read_bytes() for file in files])
    with Pipeline(4, 2) as pipe:
        packed = reader(**arguments)["x" if kind == "tfrecord" else 0]
        pipe.set_outputs(*fn.decoders.image([packed, fn.readers.file(files=files)[0]]))

    for got, expected in zip(*map(samples_of, pipe.run()), strict=True):
        np.testing.assert_array_equal(got, expected)


@every
def test_files_and_indexes_may_be_at_urls(tmp_path, kind):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    values = [*VALUES, b""] if kind in (*INDEXED, "lmdb") else VALUES
    reader, arguments, index = pack(kind, tmp_path / "a", values)
    for given in arguments, index:
        for name, path in [*given.items()][:1]:
            memory.pipe_file(path, Path(path).read_bytes())
            Path(path).unlink()
            given[name] = f"memory://{path}"

    assert contents(reader, **arguments) == values
    assert contents(reader, **arguments, **index) == values
