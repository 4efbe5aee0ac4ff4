"""Pipelines that read from stores, which are slow, fail, and change."""

import base64
import json
import os
import subprocess
import threading
import uuid
import zipfile

import fsspec
import numpy as np
import pytest
from support.photos import write_folder
from support.pipes import make, run_python, samples_of

from headrace import Error, fn
from headrace._errors import ArgumentError, DataError
from headrace._readers import storage
from headrace.cli import main


def content(name):
    return f"<{name}>".encode() * 50


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content(name))
    return names


def reader(batch_size=4, on_error="raise", **arguments):
    def graph():
        return tuple(fn.readers.file(name="R", **arguments))

    return make(graph, batch_size=batch_size, on_error=on_error)


@pytest.fixture(autouse=True)
def _short_read_ahead(monkeypatch):
    monkeypatch.setattr("headrace._engine.scheduler._SAMPLES_READ_AHEAD", 1)


def batch(pipe):
    files, labels = pipe.run()
    return [x.tobytes() for x in samples_of(files)], labels.as_array().ravel().tolist()


NAMES = ["a/1.jpg", "a/50% +#é&.jpg", "b c/2.jpg", "b c/deep/er/3.jpg"]


def test_class_folders_are_listed_without_their_litter(store):
    fill(store.folder, [*NAMES, ".ipynb_checkpoints/4.jpg", "a/._1.jpg", "a/notes.txt"])
    pipe = reader(file_root=store.url, recursive=True)
    assert batch(pipe) == (list(map(content, NAMES)), [0, 0, 1, 1])
    with pytest.warns(UserWarning, match="nested folders, such as b c/deep/er/3.jpg"):
        assert reader(file_root=f"{store.url}/").epoch_size("R") == 3


def test_a_list_may_mix_names_paths_and_urls(store, tmp_path):
    fill(store.folder / "set", NAMES)
    fill(store.folder, ["up.jpg"])
    fill(tmp_path, ["local.jpg"])
    rows = [NAMES[1], f"{tmp_path}/local.jpg", f"{store.url}/set/a/1.jpg", "../up.jpg"]
    text = "name,label\r\n" + "".join(f"{row},{at}\r\n" for at, row in enumerate(rows))
    (store.folder / "set/list.csv").write_text(text, "utf-16")
    expected = [content(name) for name in (NAMES[1], "local.jpg", "a/1.jpg", "up.jpg")]
    assert batch(reader(file_list=f"{store.url}/set/list.csv")) == (expected, [0, 1, 2, 3])
    assert batch(reader(files=rows, file_root=f"{store.url}/set"))[0] == expected
    (tmp_path / "list.txt").write_text(f"local.jpg 5\n{store.url}/up.jpg 6\n")
    assert batch(reader(2, file_list=tmp_path / "list.txt")) == (expected[1::2], [5, 6])


def test_other_file_systems_and_chained_urls(tmp_path):
    root = f"memory://{uuid.uuid4().hex}"
    fsspec.filesystem("memory").pipe({f"{root}/{name}": content(name) for name in NAMES})
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in fill(tmp_path / "set", NAMES):
            archive.writestr(f"set/{name}", content(name))
    for url in (root, f"zip://set::{tmp_path}/set.zip", f"file://{tmp_path}/set"):
        pipe = reader(file_root=url, recursive=True)
        assert batch(pipe) == (list(map(content, NAMES)), [0, 0, 1, 1])
        with pytest.raises(DataError, match="the file is missing"):
            reader(file_root=url, files=["none.jpg"]).run()


def test_an_unknown_scheme_is_no_sample_s_fault():
    with pytest.raises(Error, match="fsspec cannot read nonesuch://") as caught:
        reader(files=["nonesuch://a/b.jpg"], on_error="skip").run()
    assert not isinstance(caught.value, DataError)


def test_a_missing_folder_is_named(store):
    with pytest.raises(DataError, match=f"{store.url}/none.*does not exist"):
        reader(file_root=f"{store.url}/none").build()


@pytest.mark.parametrize("fault", [500, 503, 429, "drop", "short", "stall", "hang"])
def test_passing_failures_are_tried_again(store, fault, monkeypatch):
    if fault in ("stall", "hang"):
        monkeypatch.setenv("HEADRACE_REMOTE_TIMEOUT", "0.3")
    names = fill(store.folder, ["1.jpg", "2.jpg"])
    store.fail("/1.jpg", fault, fault)
    pipe = reader(2, files=names + names[1:] * 300, file_root=store.url)
    assert batch(pipe)[0] == list(map(content, names))
    assert store.count("/1.jpg") >= 3


def lone_failure(store, name):
    """What becomes of a batch that has `name` once, in an epoch too long to come round."""
    fill(store.folder, ["good.jpg"])
    files = ["good.jpg", name, *["good.jpg"] * 1000]
    pipe = reader(2, "skip", files=files, file_root=store.url)
    with pytest.warns(UserWarning, match=name):
        assert batch(pipe) == ([content("good.jpg")], [0])
    (bad,) = pipe.bad_samples
    assert bad.source == f"{store.url}/{name}"
    return bad.reason


def test_retries_are_bounded(store, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_RETRIES", "2")
    store.fail("busy.jpg", *[503] * 9)
    assert "503 Service Unavailable (tried 3 times)" in lone_failure(store, "busy.jpg")
    assert store.count("busy.jpg") == 3


@pytest.mark.parametrize(
    ("name", "reason"), [("none.jpg", "missing"), ("private.jpg", "403"), ("blank.jpg", "empty")]
)
def test_lasting_failures_are_not_tried_again(store, name, reason):
    (store.folder / "blank.jpg").touch()
    store.fail("private.jpg", *[403] * 9)
    assert reason in lone_failure(store, name)
    assert store.count(name) == 1


def test_many_requests_are_under_way_at_once(store):
    names = fill(store.folder, [f"{at}.jpg" for at in range(32)])
    store.meeting = threading.Barrier(32)
    store.fail(".jpg", *["meet"] * 32)
    assert batch(reader(32, files=names, file_root=store.url))[0] == list(map(content, names))
    assert not store.meeting.broken


def test_a_file_that_changes_under_a_reader_is_an_error(store):
    pipe = reader(2, files=fill(store.folder, ["a.jpg"]), file_root=store.url)
    pipe.run()
    (store.folder / "new").write_bytes(b"other")
    (store.folder / "new").replace(store.folder / "a.jpg")
    with pytest.raises(DataError, match="changed after this reader first read it"):
        for _ in range(50):
            assert set(batch(pipe)[0]) == {content("a.jpg")}
    assert batch(reader(1, files=["a.jpg"], file_root=store.url))[0] == [b"other"]


def test_secrets_are_sent_but_never_shown(web, cache_folder, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_CACHE", "1M")
    fill(web.folder, ["a/1.jpg"])
    (web.folder / "bad.txt").write_text("a/1.jpg 0\na/1.jpg x\n")
    host, query = web.url.replace("//", "//me:hunter2@"), "?sig=hunter2%2F"
    shown = []
    pipe = reader(1, file_root=f"{host}/{query}")
    shown += [pipe.run()[0][0].source_info(), pipe.explain(), str(pipe.checkpoint())]
    assert shown[0] == f"{web.url}/a/1.jpg"
    assert f"/a/1.jpg{query}" in web.requests
    assert web.logins == {"Basic " + base64.b64encode(b"me:hunter2").decode()}
    web.fail("dropped", *["drop"] * 999)
    for arguments in (
        {"file_root": f"{host}/none{query}"},
        {"file_list": f"{host}/none.txt{query}"},
        {"file_list": f"{host}/bad.txt{query}"},
        {"file_list": f"{host}/dropped{query}"},
        {"files": [f"{host}/a b.jpg{query}"]},
        {"files": ["none.jpg"], "file_root": f"{host}{query}"},
    ):
        with pytest.raises(DataError, match=web.url) as caught:
            reader(1, **arguments).run()
        shown += [str(caught.value), caught.value.source, caught.value.reason]
    stored = [f"{x} {x.is_file() and x.read_bytes()}" for x in cache_folder.rglob("*")]
    assert "hunter2" not in " ".join(shown + stored)


BLOCKED = """
    import os, signal, sys, threading, time
    import numpy as np
    from headrace import Error, fn
    from support.pipes import make

    url, argument, way = sys.argv[1:]
    make(lambda: fn.readers.file(files=[f"{url}/warm.jpg"])[0]).run()
    pipe = make(lambda: fn.readers.file(**{argument: f"{url}/stuck"})[0])
    if way == "close":
        pipe.build()

    def stop():
        global start
        start = time.monotonic()
        pipe.close() if way == "close" else os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(0.3, stop)
    timer.start()
    try:
        pipe.run()
    except (KeyboardInterrupt, Error):
        timer.join()
        pipe.close()
        print(time.monotonic() - start)
"""


@pytest.mark.parametrize(
    ("argument", "way"), [("files", "close"), ("files", "ctrl-c"), ("file_root", "ctrl-c")]
)
def test_a_blocked_read_can_be_left(store, argument, way, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_TIMEOUT", "1000")
    fill(store.folder, ["warm.jpg"])
    store.fail("stuck", *["hang"] * 999)
    result = run_python(BLOCKED, store.url, argument, way)
    assert (result.returncode, result.stderr) == (0, "")
    assert float(result.stdout) < 5  # it takes a tenth of a second, where cores are free


def test_a_forked_child_makes_its_own_connections(store):
    fill(store.folder, ["a.jpg"])
    code = """
        import os, sys
        from headrace._readers import storage
        size = storage.stamp(sys.argv[1]).size
        if os.fork() == 0:
            os._exit(storage.stamp(sys.argv[1]).size != size)
        print(os.wait()[1], storage.stamp(sys.argv[1]).size == size)
    """
    assert run_python(code, f"{store.url}/a.jpg").stdout == "0 True\n"


def test_local_files_need_no_network_library(photos):
    code = """
        import sys
        from support.pipes import train
        train(sys.argv[1]).run()
        print(*{"fsspec", "aiohttp", "asyncio", "headrace._readers.remote"} & set(sys.modules))
    """
    assert run_python(code, photos).stdout == "\n"


@pytest.mark.parametrize("name", ["TIMEOUT", "RETRIES", "CACHE"])
def test_wrong_settings_are_named(web, name, monkeypatch):
    monkeypatch.setenv(f"HEADRACE_REMOTE_{name}", "-1")
    with pytest.raises(ArgumentError, match=f"HEADRACE_REMOTE_{name} must be"):
        reader(files=[f"{web.url}/a.jpg"]).run()


def test_the_index_command_takes_urls(store, capsys):
    write_folder(store.folder / "set", 6)
    reports = []
    for data in (str(store.folder / "set"), f"{store.url}/set"):
        assert main(["index", data, "--json"]) == 0
        reports.append(json.loads(capsys.readouterr().out) | {"path": ""})
    assert reports[0] == reports[1] and reports[0]["files"] == 6


@pytest.mark.s3
def test_a_listing_of_several_pages_survives_failures(s3):
    names = fill(s3.folder, [f"a/{at:04}.jpg" for at in range(2100)])
    s3.fail("continuation-token", 503, "short", None, "drop")
    assert storage.names_in(f"{s3.url}/a") == [name[2:] for name in names]
    assert s3.count("continuation-token") == 5
    assert reader(file_root=s3.url).epoch_size("R") == 2100


@pytest.mark.s3
def test_wrong_or_absent_credentials_are_named(s3, monkeypatch):
    fill(s3.folder, ["a.jpg"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(DataError, match="403 SignatureDoesNotMatch"):
        storage.exists(f"{s3.url}/a.jpg")
    assert len(s3.requests) == 1
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(DataError, match="no AWS credentials"):
        storage.stamp(f"{s3.url}/a.jpg")


def encoded(path):
    return np.frombuffer(str(path).encode(), np.uint8)


def test_io_file_read_takes_paths_and_urls(web, monkeypatch):
    monkeypatch.chdir(web.folder)
    fill(web.folder, ["é.bin"])
    paths = [web.folder / "é.bin", "é.bin", "é.bin\0\0", f"{web.url}/é.bin"]
    (files,) = make(fn.io.file.read, list(map(encoded, paths))).run()
    assert [x.tobytes() for x in samples_of(files)] == [content("é.bin")] * 4
    assert files[1].source_info() == str(web.folder / "é.bin")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (encoded(""), "'' is not a path"),
        (encoded("a\0b"), "is not a path"),
        (encoded("/none.jpg"), r"sample 0 \(/none.jpg\): the file is missing"),
        (np.zeros(3, np.int32), "1-D int32. Pass each path"),
    ],
)
def test_io_file_read_says_what_is_wrong(path, message):
    with pytest.raises(Error, match=message):
        make(fn.io.file.read, [path]).run()


IO_FILE_READ = """
import importlib, sys
import numpy as np
dali = importlib.import_module(sys.argv[1])
paths = [np.frombuffer(path.encode(), np.uint8) for path in sys.argv[2:]]

@dali.pipeline_def(batch_size=len(paths), num_threads=1, device_id=None)
def graph():
    names = dali.fn.external_source(lambda: paths)
    return dali.fn.io.file.read(names), dali.fn.io.file.read(names, dont_use_mmap=True)

print([(x.layout(), [(y.dtype, y.tolist()) for y in map(np.array, x)]) for x in graph().run()])
"""


@pytest.mark.dali
def test_io_file_read_gives_what_dali_s_does(tmp_path):
    paths = [str(tmp_path / name) for name in fill(tmp_path, NAMES)]
    command = [os.environ["HEADRACE_DALI_PYTHON"], "-c", IO_FILE_READ, "nvidia.dali", *paths]
    theirs = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run_python(IO_FILE_READ, "headrace", *paths).stdout == theirs.stdout
