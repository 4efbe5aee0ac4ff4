"""The functions that readers reach their files through, at URLs and on the disk."""

import contextlib
import gzip
import io
import os
import threading
from pathlib import Path

import numpy as np
import pytest

from headrace import _native
from headrace._backends.cpu.fetching import Fetchers
from headrace._errors import DataError, without_secrets
from headrace._readers import remote, storage
from headrace._readers.stores import base
from headrace._readers.visits import Visit

DATA = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def url(store):
    (store.folder / "data.bin").write_bytes(DATA)
    return f"{store.url}/data.bin"


def replace(path, data):
    path.with_name("new").write_bytes(data)
    path.with_name("new").replace(path)


def read(files, spans):
    """The bytes or the fault of each (file, offset, size), as `Context.read` gets them."""
    indices, offsets, sizes = np.array(spans, np.int64).T.copy()
    with (
        contextlib.closing(_native.Runtime(1, [])) as runtime,
        contextlib.closing(Fetchers(runtime)) as fetchers,
    ):
        fetches = files.fetches(indices, (offsets, sizes))
        task = fetchers.read(files.table, indices, (offsets, sizes), fetches, [])
        while not task.done:
            runtime.wait(runtime.events, 0.005)
        faults = {row: f"{fault}: {detail}" for row, _, fault, detail in task.failures()}
        samples = task.take()
        return [faults.get(row) or samples.row(row).tobytes() for row in range(len(spans))]


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("a b.jpg", "s3://bucket/set", "s3://bucket/set/a b.jpg"),
        ("../x/./a?.jpg", "s3://bucket/set/", "s3://bucket/x/a?.jpg"),
        ("../../../a", "https://host/set", "https://host/a"),
        ("a #1.jpg", "https://host/set?t=a/b", "https://host/set/a%20%231.jpg?t=a/b"),
        ("a", "zip://set::s3://bucket/x.zip", "zip://set/a::s3://bucket/x.zip"),
        ("gs://other/a", "s3://bucket", "gs://other/a"),
        ("/data/a", "s3://bucket", "/data/a"),
        ("a", "file:///data", "/data/a"),
        ("odd/s3://a", "/data", "/data/odd/s3:/a"),
    ],
)
def test_locate(path, folder, expected):
    assert storage.locate(path, folder) == expected


def test_a_url_s_folder_keeps_its_query():
    assert storage.folder_of("https://host/set/a.txt?t=a/b") == "https://host/set?t=a/b"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ftp://me:p@ss@host/a@b", "ftp://host/a@b"),
        ("'https://host/a?sig=x.y:z' is bad", "'https://host/a' is bad"),
        (
            "sample (http://h/a b?s=1): no. Or http://h/c?s=2.",
            "sample (http://h/a b): no. Or http://h/c.",
        ),
        ("s3://bucket/what?.jpg", "s3://bucket/what?.jpg"),
        ("Did you mean http://host/a? Yes.", "Did you mean http://host/a? Yes."),
    ],
)
def test_secrets_are_taken_out(text, shown):
    assert without_secrets(text) == shown


def test_urls_answer_as_the_folder_does(store):
    for name in ("set/a b.bin", "set/inner/c", "set/.hidden"):
        (store.folder / name).parent.mkdir(exist_ok=True)
        (store.folder / name).write_bytes(b"12345")
    (store.folder / "set/empty").touch()

    def answers(top):
        paths = [storage.locate(x, top) for x in ("set", "set/", "set/a b.bin", "set/empty", "se")]
        kinds = [(storage.exists(x), storage.is_file(x), storage.is_folder(x)) for x in paths]
        sizes = [stamp.size for stamp in storage.each(storage.stamp, paths[2:4])]
        for function in (storage.stamp, storage.open_file, storage.names_in):
            with pytest.raises(DataError, match="/se' cannot be read"):
                function(paths[4])
        return kinds, sizes, storage.names_in(paths[0]), storage.is_folder(top)

    assert answers(store.url) == answers(str(store.folder))


def test_an_open_url_behaves_as_a_file(url, monkeypatch):
    monkeypatch.setattr(remote, "PIECE_BYTES", 50_000)
    random, model = np.random.default_rng(1), io.BytesIO(DATA)
    with storage.open_file(url) as file:
        assert file.read() == DATA
        assert file.seek(-5, os.SEEK_END) == len(DATA) - 5
        for at, size in random.integers(0, [310_000, 90_000], (12, 2)).tolist():
            file.seek(at), model.seek(at)
            assert (file.read(size), file.tell()) == (model.read(size), model.tell())


def test_a_scan_of_headers_makes_few_requests(store, url):
    with storage.open_file(url) as file:
        for at in range(0, len(DATA), 10_000):
            file.seek(at)
            assert file.read(12) == DATA[at : at + 12]
    assert len(store.requests) <= 3


def test_ranges_read_as_from_the_disk(store, url, monkeypatch):
    monkeypatch.setattr(remote, "PIECE_BYTES", 100_000)
    end = len(DATA)
    spans = [(5, 10), (5, 10), (0, end), (10, 2), (end - 1, 1), (7, 0), (200_000, 10)]
    spans += [(end - 1, 2), (end + 10**7, 2), (-1, 5), (3, -1), (0, 1 << 31)]
    files = storage.Files.of([url, str(store.folder / "data.bin")])
    for chosen in (spans, spans[-5:-4], spans[-4:-3]):
        both = read(files, [(file, *span) for span in chosen for file in (0, 1)])
        assert both[::2] == both[1::2]
    assert read(files, [(0, 5, 10)]) == [DATA[5:15]]


def test_neighbours_share_a_request(store, url):
    spans = [(0, at, 1000) for at in range(0, 50_000, 1016)]
    assert read(storage.Files.of([url]), spans) == [DATA[at : at + 1000] for _, at, _ in spans]
    assert len(store.requests) == 1


def test_a_response_that_is_whole_but_short_is_noticed(store, url, monkeypatch):
    store.fail("data.bin", "less", "less", None, "less")
    assert read(storage.Files.of([url]), [(0, 10, 100)]) == [DATA[10:110]]
    monkeypatch.setenv("HEADRACE_REMOTE_RETRIES", "0")
    assert read(storage.Files.of([url]), [(0, 10, 100)]) == [
        "unreadable: the server sent 50 of 100 bytes"
    ]


def test_a_server_without_ranges_serves_small_files(web, monkeypatch):
    (web.folder / "data.bin").write_bytes(DATA)
    web.ranges = False
    monkeypatch.setattr(base, "_MOST_SKIPPED", 200_000)
    near, far = read(storage.Files.of([f"{web.url}/data.bin"]), [(0, 150_000, 9), (0, 250_000, 9)])
    assert near == DATA[150_000:150_009]
    assert "does not send parts of files" in far


def test_a_reader_sees_only_the_version_that_it_indexed(store, url):
    visit, files = Visit({}, threading.Event()), storage.Files.of([url])
    with visit.run(storage.open_file, url) as file:
        file.read(10)
        replace(store.folder / "data.bin", DATA[::-1])
        with pytest.raises(DataError, match="changed after"):
            file.read()
    assert "changed after" in visit.run(read, files, [(0, 0, 10)])[0]
    assert read(storage.Files.of([url]), [(0, 0, 10)]) == [DATA[::-1][:10]]


def test_unpacked_streams_follow_their_source(store, cache_folder):
    path = store.folder / "data.gz"
    for data in (DATA, b"new"):
        replace(path, gzip.compress(data))
        for name in (f"{store.url}/data.gz", str(path)):
            assert Path(storage.unpacked(name)).read_bytes() == data
    assert sum(x.is_file() for x in cache_folder.rglob("*")) == 2
    replace(path, gzip.compress(DATA)[:-100])
    with pytest.raises(DataError, match="truncated or damaged gzip"):
        storage.unpacked(f"{store.url}/data.gz")
    replace(path, DATA)
    assert storage.unpacked(f"{store.url}/data.gz") == f"{store.url}/data.gz"


@pytest.mark.s3
def test_only_a_bucket_s_first_request_goes_through_botocore(s3, monkeypatch):
    for name in ("first", "a b+é%~=.bin"):
        (s3.folder / name).write_bytes(DATA)
    storage.stamp(f"{s3.url}/first")
    monkeypatch.delattr("headrace._readers.stores.s3.S3._call")
    assert read(storage.Files.of([f"{s3.url}/a b+é%~=.bin"]), [(0, 3, 9)]) == [DATA[3:12]]
    assert None not in s3.logins


def test_the_local_cache_spares_requests_but_is_never_stale(store, url, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_CACHE", "1M")
    spans, files = [(0, 0, 100), (0, 100, 50)], storage.Files.of([url])
    for _ in range(2):
        assert read(files, spans) == [DATA[:100], DATA[100:150]]
        assert len(store.requests) == 2
    files = storage.Files.of([url])  # a new reader asks once for the version
    assert read(files, spans[:1]) + read(files, spans[1:]) == [DATA[:100], DATA[100:150]]
    assert len(store.requests) == 3
    replace(store.folder / "data.bin", DATA[1:])
    assert read(storage.Files.of([url]), spans) == [DATA[1:101], DATA[101:151]]
