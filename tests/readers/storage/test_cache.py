"""Caches that are stale, damaged, closed and full, and ranks that share one."""

import errno
import gzip
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.pipes import run_python

from headrace._errors import DataError
from headrace._readers import cache
from headrace._readers.remote_cache import RemoteCache

INDEX = {
    "offsets": np.arange(12).reshape(3, 4).T,
    "names": np.array(["a", "bé"]),
    "none": np.empty((0, 2), np.float32),
    "count": np.array(3),
    "rows": np.zeros(2, [("at", "i8"), ("key", "?")]),
}


def stored(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def builds_index(state=1):
    built = []
    index = cache.arrays("test-1", "data", state, lambda: built.append(1) or INDEX)
    assert list(index) == list(INDEX)
    for key, array in INDEX.items():
        np.testing.assert_array_equal(index[key], array, strict=True)
    return bool(built)


def builds_file(state=1):
    built = []
    path = cache.file("test", "data", state, lambda file: built.append(file.write(b"content")))
    assert Path(path).read_bytes() == b"content"
    return bool(built)


@pytest.mark.parametrize("builds", [builds_index, builds_file])
def test_what_is_stale_is_replaced(builds, cache_folder):
    assert [builds(state) for state in (1, 1, 2, 2, 1)] == [True, False, True, False, True]
    assert len(stored(cache_folder)) == 1


@pytest.mark.parametrize("builds", [builds_index, builds_file])
def test_what_is_damaged_is_made_again(builds, cache_folder):
    builds()
    (path,) = stored(cache_folder)
    sound = path.read_bytes()
    for at in range(0, len(sound), 1 + len(sound) // 100):
        path.write_bytes(sound[:at])
        assert builds()
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        builds()  # some of the padding has no meaning
    assert not builds()


def test_a_cache_that_cannot_be_written(cache_folder):
    cache_folder.touch()
    assert builds_index() and builds_index()
    with pytest.raises(DataError, match="Set HEADRACE_CACHE"):
        builds_file()


def test_a_read_only_cache_is_still_read(monkeypatch):
    assert builds_index() and builds_file()
    real = Path.open

    def read_only(path, mode="r"):
        if mode != "rb":
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return real(path, mode)

    monkeypatch.setattr(Path, "open", read_only)
    assert not builds_index() and not builds_file() and builds_index(2)


def test_a_full_disk_leaves_nothing_behind(cache_folder, monkeypatch):
    def fill(file, *args, **options):
        file.write(b"a part")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(DataError, match=r"needs room in the cache folder.*No space"):
        cache.file("test", "data", 1, fill)
    monkeypatch.setattr(cache, "write_array", fill)
    assert builds_index()
    assert not stored(cache_folder)


def test_a_file_system_without_locks(monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(cache.fcntl, "flock", refuse)
    assert builds_index() and builds_file() and not builds_index() and not builds_file()


RANKS = """
    import os, shutil, signal, sys, time
    import numpy as np
    from headrace._readers import cache, storage
    from headrace._readers.remote_cache import RemoteCache

    def ranks(work, count=4):
        for rank in range(count):
            if os.fork() == 0:
                os._exit(0 if work(rank) else 1)
        return [os.wait()[1] for _ in range(count)]

    def slowly(result):
        os.write(1, b"work ")
        time.sleep(0.2)
        return result
"""


def test_one_rank_builds_and_unpacks_for_all(tmp_path):
    (tmp_path / "data.gz").write_bytes(gzip.compress(b"content"))
    code = """
    copy = shutil.copyfileobj
    shutil.copyfileobj = lambda *args: slowly(copy(*args))
    build = lambda: slowly({"a": np.ones(1)})
    print(ranks(lambda _: cache.arrays("k", "n", 1, build)["a"][0]), flush=True)
    print(ranks(lambda _: open(storage.unpacked(sys.argv[1])).read() == "content"))
    """
    assert run_python(RANKS + code, tmp_path / "data.gz").stdout == "work [0, 0, 0, 0]\n" * 2


def test_a_killed_rank_leaves_no_lock_and_no_half_file(cache_folder):
    code = """
    def die(file):
        file.write(b"half")
        file.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    cache.file("test", "data", 1, die)
    """
    assert run_python(RANKS + code).returncode == -9
    assert builds_file()
    assert len(stored(cache_folder)) == 1


def entries(folder):
    return [path for path in stored(folder) if path.parent != folder]


def test_ranks_keep_to_one_size_limit_together(cache_folder):
    code = """
    from pathlib import Path

    def work(rank):
        kept = RemoteCache(Path(sys.argv[1]), 200_000)
        for at in range(60):
            kept.save("url", at, rank, bytes([at]) * 8000, 1)
            if kept.load("url", at // 2, 0) not in (None, (bytes([at // 2]) * 8000, 1)):
                return False
        return True

    print(ranks(work))
    """
    assert run_python(RANKS + code, cache_folder).stdout == "[0, 0, 0, 0]\n"
    assert 150_000 < sum(path.stat().st_size for path in entries(cache_folder)) <= 200_000


def test_the_cache_of_remote_bytes_mends_itself(cache_folder):
    kept = RemoteCache(cache_folder, 10 * 4096)

    def fill(first):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda at: kept.save("url", at, 1, b"x", 5), range(first, first + 20)))
        assert 5 <= len(entries(cache_folder)) <= 10

    kept.save("url", 0, None, b"content", 7)
    kept.save("url", 1, None, bytes(50_000), 7)
    assert (kept.load("url", 0, None), kept.load("url", 1, None)) == ((b"content", 7), None)
    (entry,) = entries(cache_folder)
    for damaged in (entry.read_bytes()[:-1], b"", bytes(12)):
        entry.write_bytes(damaged)
        assert kept.load("url", 0, None) is None
    fill(0)
    (cache_folder / "ledger").write_bytes(b"nonsense")
    fill(100)
    shutil.rmtree(cache_folder)
    fill(200)
    shutil.rmtree(cache_folder)
    cache_folder.touch()
    kept.save("url", 0, None, b"content", 7)
    assert kept.load("url", 0, None) is None
