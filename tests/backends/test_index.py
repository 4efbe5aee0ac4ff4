"""The entropy index changes the time that decoding takes, and nothing else."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.photos import encode, picture, reference, write_folder
from support.pipes import make, run_python, samples_of

import headrace
from headrace import _native, fn
from headrace.cli import main

STORED = Path(__file__).parents[1] / "stored"
WINDOW = {"start": (37, 50), "shape": (60, 70), "axes": (0, 1)}
COUNT = 12


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("indexed"), COUNT, sizes=(260, 330))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, new_process):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def windows_of(root, **reader):
    def define():
        return fn.decoders.image_slice(fn.readers.file(file_root=root, **reader)[0], **WINDOW)

    count = len(list(root.glob("**/*.jpg")))
    return make(define, batch_size=count, prefetch_queue_depth=1)


def hits_in_epoch(pipe):
    """Also checks the pixels against Pillow's."""
    (images,) = pipe.run()
    for image in images:
        wanted = reference(Path(image._source).read_bytes())[37:97, 50:120]
        np.testing.assert_array_equal(np.asarray(image), wanted)
    return pipe.profile(reset=True).to_dict()["index"]["hits"]


def test_it_is_built_on_first_sight_and_shared_by_later_pipelines(data, cache, target):
    before = sorted(data.glob("**/*"))
    pipe = windows_of(data)
    assert [hits_in_epoch(pipe) for _ in range(3)] == [0, COUNT, COUNT]
    used = pipe.profile().to_dict()["index"]
    assert used["file_bytes"] == sum(path.stat().st_size for path in data.glob("*/*"))
    assert 0 < used["bytes"] <= 0.02 * used["file_bytes"]
    del pipe
    assert hits_in_epoch(windows_of(data)) == COUNT
    assert sorted(data.glob("**/*")) == before
    assert not cache.exists()


def test_it_can_be_switched_off(data, monkeypatch):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX", "0")
    pipe = windows_of(data)
    assert [hits_in_epoch(pipe) for _ in range(2)] == [0, 0]
    assert pipe.profile().to_dict()["index"]["bytes"] == 0


def test_past_the_cap_the_indexed_part_stays_indexed(data, monkeypatch):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX_MB", "0.0012")
    pipe = windows_of(data, random_shuffle=True)
    first, *later = [hits_in_epoch(pipe) for _ in range(5)]
    used = pipe.profile().to_dict()["index"]
    assert (first, set(later)) == (0, {used["files"]})
    assert 0 < used["files"] < COUNT
    assert used["bytes"] <= 1200
    assert used["full"]


@pytest.mark.parametrize("text", ["1GB", "-1", "nan"])
def test_a_wrong_cap_is_refused(data, monkeypatch, text):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX_MB", text)
    with pytest.raises(headrace.ArgumentError, match="HEADRACE_JPEG_INDEX_MB"):
        windows_of(data).build()


def test_a_file_changed_under_the_same_name_size_and_date_is_decoded_anew(tmp_path):
    path = tmp_path / "data" / "a.jpg"
    path.parent.mkdir()
    old, new = (encode(picture(seed, 300, 300), quality=90) for seed in (1, 2))
    size = max(len(old), len(new))
    path.write_bytes(old.ljust(size, b"\0"))
    before = path.stat()
    assert main(["index", str(path.parent)]) == 0
    assert hits_in_epoch(windows_of(path.parent)) == 1
    path.write_bytes(new.ljust(size, b"\0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hits_in_epoch(windows_of(path.parent)) == 0


def test_behind_an_external_source_a_cut_copy_of_a_known_file_is_still_an_error():
    whole = encode(picture(1, 300, 300), quality=90)
    source = [[whole], [whole], [whole[:-2000]]]
    pipe = make(
        lambda: fn.decoders.image_slice(fn.external_source(source), **WINDOW),
        prefetch_queue_depth=1,
    )
    for _ in range(2):
        np.testing.assert_array_equal(samples_of(pipe.run()[0]), [reference(whole)[37:97, 50:120]])
    assert pipe.profile().to_dict()["index"]["hits"] == 1
    with pytest.raises(headrace.DataError, match="truncated"):
        pipe.run()


def test_the_hash_sees_every_bit_every_move_and_the_length(target):
    data = np.random.default_rng(0).integers(0, 256, 700, np.uint8)
    bits = np.unpackbits(data)
    variants = {np.packbits(bits ^ (np.arange(bits.size) == i)).tobytes() for i in range(bits.size)}
    variants |= {bytes(n) for n in range(300)} | {
        bytes(n) + b"a" + bytes(600 - n) for n in range(600)
    }
    variants |= {np.roll(data[:640], 128 * n).tobytes() for n in range(5)}
    hashes = [_native.hash_of(variant) for variant in sorted(variants)]
    assert len({low for low, _ in hashes}) == len({high for _, high in hashes}) == len(variants)
    _native.select_target("baseline")
    assert hashes == [_native.hash_of(variant) for variant in sorted(variants)]


@pytest.fixture
def stored(data, capsys):
    assert main(["index", str(data), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["files"], report["indexed"], report["bad"]) == (COUNT, COUNT, [])
    assert Path(report["path"]).stat().st_size == report["bytes"] <= 0.02 * report["indexed_bytes"]
    return Path(report["path"])


def test_a_stored_index_serves_the_first_epoch_wherever_the_files_go(data, stored, tmp_path):
    pipe = windows_of(Path(shutil.copytree(data, tmp_path / "moved")))
    assert hits_in_epoch(pipe) == COUNT
    assert pipe.profile().to_dict()["index"]["bytes"] == 0  # ranks keep no copy of their own


def test_a_damaged_index_costs_only_hits(data, stored, new_process):
    rng, whole = np.random.default_rng(0), stored.read_bytes()
    versions = [whole[:size] for size in (0, 20, len(whole) // 2, len(whole) - 20)]
    versions += [rng.bytes(len(whole)), whole[:8] + b"\2" + whole[9:], bytes(32) + whole[32:]]
    versions += [whole[:16] + b"\xff" * 16 + whole[32:]]
    for _ in range(12):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(32, len(whole), 30)] ^= 0x11
        versions.append(damaged.tobytes())
    for version in versions:
        stored.write_bytes(version)
        new_process()
        assert hits_in_epoch(windows_of(data)) < COUNT


def test_an_index_that_is_cut_or_replaced_under_a_running_job(data, stored):
    pipe = windows_of(data)
    assert hits_in_epoch(pipe) == COUNT
    assert main(["index", str(data)]) == 0
    assert hits_in_epoch(pipe) == COUNT
    pipe = windows_of(data)
    pipe.build()
    os.truncate(stored, 0)
    assert [hits_in_epoch(pipe) for _ in range(2)] == [0, COUNT]


def test_litter_in_the_cache_and_a_cache_that_is_no_folder(data, stored, monkeypatch, capsys):
    (stored.parent / "folder.hrindex").mkdir()
    os.mkfifo(stored.parent / "pipe.hrindex")
    (stored.parent / "link.hrindex").symlink_to("nowhere")
    assert hits_in_epoch(windows_of(data)) == COUNT
    monkeypatch.setenv("HEADRACE_CACHE", str(stored))
    assert hits_in_epoch(windows_of(data)) == 0
    assert main(["index", str(data)]) == 1
    assert "HEADRACE_CACHE" in capsys.readouterr().err


def test_a_full_disk_keeps_the_old_index_and_leaves_nothing_behind(data, stored):
    code = """
        import resource, sys
        from headrace.cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        sys.exit(main(["index", sys.argv[1]]))
    """
    done = run_python(code, data)
    assert (done.returncode, "Make room" in done.stderr) == (1, True)
    assert list(stored.parent.iterdir()) == [stored]
    assert hits_in_epoch(windows_of(data)) == COUNT


def test_the_command_takes_a_list_and_reports_bad_files(data, tmp_path, capsys):
    good = next(data.glob("*/*"))
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:-900])
    (tmp_path / "other.png").write_bytes(encode(picture(0, 9, 9), "PNG"))
    (tmp_path / "list.txt").write_text(f"{good} 0\ncut.jpg 1\nother.png 2\ngone.jpg 3\n{good} 4\n")
    assert main(["index", str(tmp_path / "list.txt")]) == 1
    printed = capsys.readouterr().out
    assert "Indexed 2 of 5 files" in printed
    assert "1 need no index" in printed
    assert "cut.jpg: the file is truncated" in printed
    assert "gone.jpg: the file is missing" in printed


def test_an_index_of_version_1_still_serves(monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(STORED / "index-v1" / "cache"))
    assert hits_in_epoch(windows_of(STORED / "index-v1" / "data")) == 1
