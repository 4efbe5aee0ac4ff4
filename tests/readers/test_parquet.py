import contextlib
import json
import shutil
import sys

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.pipes import samples_of
from support.tables import assert_same, read, reader_pipeline, spoilt

from headrace import Error, Pipeline, fn
from headrace._errors import ArgumentError, DataError
from headrace._readers import parquet as storage_format

parquet = fn.readers.parquet
FILE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HEADRACE_CACHE", str(folder))
    return folder


POOLS = {}  # a pool must outlive what it allocated


def save(path, columns, metadata=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)
    return path


def blobs(count):
    generator = np.random.default_rng(0)
    values = [generator.bytes(generator.integers(2000, 6000)) for _ in range(count)]
    return [*values, values[0], b"", values[1][:50]]


@pytest.mark.parametrize(
    ("options", "in_place"),
    [
        ({"compression": "snappy"}, False),
        ({"compression": "zstd", "data_page_version": "2.0"}, False),
        ({"compression": "none"}, True),
        ({"compression": "none", "use_dictionary": False, "write_batch_size": 3}, True),
        ({"compression": "none", "dictionary_pagesize_limit": 9000, "write_batch_size": 2}, True),
    ],
)
def test_bytes_however_they_are_stored(tmp_path, cache, options, in_place):
    values = blobs(40)
    columns = {"image": pa.array([{"bytes": x, "path": None} for x in values], FILE), "raw": values}
    path = save(tmp_path / "x.parquet", columns, row_group_size=25, data_page_size=9000, **options)

    for _ in range(2):  # the second time, from the cache
        for output in read(parquet, len(values), paths=path, columns=["image", "raw"]):
            assert list(map(bytes, output)) == values
    used = sum(file.stat().st_size for file in cache.rglob("*") if file.is_file())
    assert (used < 20_000) == in_place


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_files_at_a_url(tmp_path, compression):
    values = blobs(5)
    path = save(tmp_path / "x.parquet", {"x": values}, compression=compression)
    fsspec.filesystem("memory").pipe(str(path), path.read_bytes())

    for url in (f"memory://{tmp_path}", f"memory://{tmp_path}/*.parquet"):
        assert list(map(bytes, read(parquet, len(values), paths=url, columns="x")[0])) == values


def test_values_that_share_their_beginnings(tmp_path):
    values = [blobs(2)[0] + bytes([last]) for last in range(3)] + blobs(8)
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    path = save(tmp_path / "x.parquet", {"x": values}, compression="none", **options)

    assert list(map(bytes, read(parquet, len(values), paths=path, columns="x")[0])) == values


def test_numbers_lists_text_and_fields(tmp_path):
    expected = {
        "small": [np.int8([-1]), np.int8([2])],
        "large": [np.uint64([2**64 - 1]), np.uint64([0])],
        "flag": [np.array([True]), np.array([False])],
        "half": [np.float16([0.5]), np.float16([2])],
        "tokens": [np.int64([1, 2, 3]), np.int64([])],
        "embedding": [np.float32([1, 2]), np.float32([3, 4])],
        "text": [np.uint8([0xC3, 0xA9]), np.uint8([])],
        "a.b": [np.uint8([120]), np.uint8([120])],
        "objects.bbox": [np.float64([[1, 2], [3, 4]]), np.float64([[5, 6]])],
        "parts.id": [np.int64([7, 8]), np.int64([9])],
    }
    columns = {name: np.concatenate(expected[name]) for name in ("small", "large", "flag", "half")}
    columns |= {
        "tokens": pa.array([[1, 2, 3], []], pa.large_list(pa.int64())),
        "embedding": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "text": ["é", ""],
        "a.b": pa.array(["x", "x"]).dictionary_encode(),
        "objects": [{"bbox": [[1.0, 2], [3, 4]], "n": 2}, {"bbox": [[5, 6]], "n": 1}],
        "parts": [[{"id": 7}, {"id": 8}], [{"id": 9}]],
    }

    got = read(parquet, 2, paths=save(tmp_path / "x.pq", columns), columns=list(expected))

    assert_same(got, expected.values())


@pytest.mark.parametrize("first", [{"bytes": b"own", "path": "gone"}, {"path": "own"}])
def test_a_path_stands_in_for_missing_bytes(tmp_path, first):
    column = pa.array([first, {"path": "a/b"}, {"path": "gone"}, {}, None], FILE)
    path = save(tmp_path / "a" / "x.parquet", {"audio": column})
    (tmp_path / "own").write_text("own")
    (tmp_path / "a" / "b").write_text("linked")
    pipe = reader_pipeline(parquet, 5, "skip", paths=path, columns="audio", file_root=tmp_path)

    with pytest.warns(UserWarning, match="row"):
        assert list(map(bytes, samples_of(pipe.run()[0]))) == [b"own", b"linked"]
    sources = {bad.source for bad in pipe.bad_samples}
    assert sources == {f"{path}, row 2 ({tmp_path}/gone)", f"{path}, row 3", f"{path}, row 4"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1, None, 3], "null"),
        ([True, None, False], "null"),
        (["a", None, "c"], "null"),
        ([[1], [2, None], [3]], "null"),
        ([[[1]], [None], [[3]]], "null"),
        (pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.int8(), 2)), "null"),
        ([[[1]], [[1], [2, 3, 4]], [[3]]], "unequal"),
    ],
)
def test_a_null_fails_its_row_alone(tmp_path, values, cause):
    path = save(tmp_path / "x.parquet", {"x": values, "row": [0, 1, 2]})

    with pytest.raises(DataError, match=rf"x\.parquet, row 1.*column 'x' .*{cause}"):
        read(parquet, 3, paths=path, columns=["row", "x"])
    with pytest.warns(UserWarning, match="row 1"):
        rows, got = read(parquet, 3, on_error="skip", paths=path, columns=["row", "x"])
    assert np.ravel(rows).tolist() == [0, 2]
    last = pa.array(values).to_pylist()[2]
    assert got[1].ravel().tolist() == ([99] if last == "c" else np.ravel(last).tolist())


def test_files_folders_and_patterns(tmp_path):
    names = "a/test-0", "a/train-0", "a/train-1", "b/c/train-0", "_temporary/0", "a/.hidden"
    for number, name in enumerate(names):
        save(tmp_path / f"{name}.parquet", {"x": [number]})
    save(tmp_path / "a" / "train-2.parquet", {"x": pa.array([], pa.int64())})
    (tmp_path / "README.md").write_text("About")

    def rows(*paths):
        pipe = reader_pipeline(parquet, 8, paths=[tmp_path / x for x in paths], columns="x")
        return pipe.run()[0].as_array().ravel().tolist()[: pipe.epoch_size("Reader")]

    assert rows("") == [0, 1, 2, 3]
    assert rows("*/train-*.parquet") == [1, 2]
    assert rows("**/train-0.parquet") == [1, 3]
    assert rows("b", "a/test-0.parquet") == [3, 0]
    with pytest.raises(DataError, match="no Parquet files"):
        rows("*.parquet")


def test_shuffling_covers_all_files_and_columns_stay_in_step(tmp_path):
    for part in range(10):
        numbers = range(100 * part, 100 * part + 100)
        save(tmp_path / f"{part}.parquet", {"x": numbers, "text": list(map(str, numbers))})

    numbers, texts = read(parquet, 1000, paths=tmp_path, columns=["x", "text"], random_shuffle=True)

    numbers = np.ravel(numbers)
    assert sorted(numbers) == list(range(1000))
    assert len(set(numbers[:100] // 100)) == 10
    assert [int(bytes(text)) for text in texts] == numbers.tolist()


def test_images_decode_and_classes_have_names(tmp_path, photos):
    files = sorted(photos.rglob("*.jpg"))[:4]
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["a", "b"]}}
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path = save(tmp_path / "x.parquet", {"image": images, "label": [0, 1, 1, 0]}, metadata)
    with Pipeline(batch_size=4, num_threads=1) as pipe:
        encoded = parquet(paths=path, columns="image"), fn.readers.file(files=files)[0]
        pipe.set_outputs(*map(fn.decoders.image, encoded))

    assert_same(*map(samples_of, pipe.run()))
    assert storage_format.Table([str(path)], ["image", "label"], "").classes == ("a", "b")


def test_a_changed_file_or_a_cleared_cache_is_noticed(tmp_path, cache):
    for text, cleared in (("old", ""), ("new", ""), ("", "parquet-1"), ("", "parquet-index-1")):
        if text:
            path = save(tmp_path / "x.parquet", {"x": [text]})
        else:
            shutil.rmtree(cache / cleared)

        assert bytes(read(parquet, 1, paths=path, columns="x")[0][0]).decode() == (text or "new")


def test_a_large_row_group_is_not_held_in_memory(tmp_path):
    values = [bytes([row]) * (1 << 20) for row in range(128)]
    options = {"use_dictionary": False, "write_batch_size": 1, "write_statistics": False}
    path = save(tmp_path / "x.parquet", {"x": values}, **options)
    before = pa.default_memory_pool()
    pa.set_memory_pool(pool := POOLS.setdefault("counted", pa.proxy_memory_pool(before)))
    try:
        assert bytes(read(parquet, 2, paths=path, columns="x")[0][1]) == values[1]
    finally:
        pa.set_memory_pool(before)

    assert 1 << 20 < pool.max_memory() < 100 << 20


def test_wrong_columns_and_schemas(tmp_path):
    columns = {"x": [1], "o": [{"box": [1]}], "when": pa.array([1], pa.timestamp("s"))}
    path = save(tmp_path / "a.parquet", columns)
    save(tmp_path / "b.parquet", {"x": [1.5]})

    for name in ("y", "when", "o", "o.nothing"):
        with pytest.raises(ArgumentError, match=rf"no column '{name}'.*\['x', 'o.box'\]"):
            read(parquet, 1, paths=path, columns=name)
    with pytest.raises(DataError, match=r"int64 in .*a\.parquet, and double in .*b\.parquet"):
        read(parquet, 1, paths=tmp_path, columns="x")


def test_spoilt_files_give_the_values_or_a_data_error(tmp_path):
    columns = {"x": [bytes([n]) * 30 for n in range(4)], "y": [[1], [2, 3], [], [4]]}
    path = save(tmp_path / "x.parquet", columns, write_page_checksum=True, store_schema=False)
    original = path.read_bytes()

    for data in spoilt(original, 40):
        path.write_bytes(data)
        with contextlib.suppress(DataError, ArgumentError):
            assert len(read(parquet, 4, paths=path, columns=["x", "y"])[0]) == 4
    path.write_bytes(original[:25] + bytes([original[25] ^ 1]) + original[26:])
    with pytest.raises(DataError, match=r"x\.parquet: it is truncated, damaged.*checksum"):
        read(parquet, 4, paths=path, columns="x")


def test_without_pyarrow(tmp_path, monkeypatch):
    path = save(tmp_path / "x.parquet", {"x": [1]})
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)

    with pytest.raises(Error, match="pip install"):
        read(parquet, 1, paths=path, columns="x")


def test_a_circle_of_links_is_refused_and_repeats_no_sample(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    (tmp_path / "again").symlink_to(tmp_path)

    with pytest.raises(DataError, match="a link leads in a circle"):
        reader_pipeline(parquet, 1, paths=tmp_path, columns="x").build()
