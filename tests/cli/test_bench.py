import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from headrace.cli import _bench
from headrace.cli._bench import contest, measure

QUICK = ("--seconds", "0.05", "--rounds", "1", "--batch-size", "4")
HEADRACE, DALI, TORCHVISION = contest.CONTESTANTS
# Read now, since the `command` fixture clears them.
PEERS = {peer.name: os.environ.get(peer.variable) for peer in (DALI, TORCHVISION)}


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def bare_python(tmp_path):
    """An interpreter with no packages at all."""
    return script(tmp_path / "bare", f'exec "{sys.executable}" -S -E "$@"')


@pytest.fixture
def launches(monkeypatch):
    """Replaces each measurement by figures that depend on the contestant and the round."""
    calls = []

    def launch(contestant, python, job, scratch):
        earlier = sum(c == contestant and j["workload"] == job["workload"] for c, _, j in calls)
        calls.append((contestant, python, job))
        speed = {HEADRACE: [4000, 100, 5000], DALI: [900, 1000, 1100], TORCHVISION: [500] * 3}
        return {
            "version": "9.9",
            "samples_per_second": speed[contestant][earlier],
            "cpu_ms_per_sample": 2000 / speed[contestant][earlier],
            "peak_memory_mb": 100 if contestant == HEADRACE else 400,
            "first_batch_seconds": 0.5,
        }

    monkeypatch.setattr(_bench, "launch", launch)
    return calls


def test_measures_headrace_and_says_why_peers_are_missing(command, images, tmp_path, bare_python):
    broken = script(tmp_path / "broken", "echo 'libcuda is missing' >&2; exit 3")
    peers = ("--dali-python", bare_python, "--torch-python", broken)

    result = command("bench", images, *QUICK, *peers, "--json")

    assert result.status == 0
    assert list(result.json()["workloads"]) == ["train", "validate"]
    for workload in result.json()["workloads"].values():
        ours, dali, torchvision = workload["results"].values()
        assert ours["samples_per_second"]["median"] > 0
        assert ours["cpu_ms_per_sample"]["median"] > 0
        assert ours["first_batch_seconds"]["median"] > 0
        # Python with NumPy takes tens of megabytes: this checks the unit.
        assert 20 < ours["peak_memory_mb"]["median"] < 2000
        assert dali["status"] == "absent"
        assert "--dali-python or HEADRACE_DALI_PYTHON" in dali["reason"]
        assert torchvision["status"] == "failed"
        assert "exited (3) with no result: libcuda is missing" in torchvision["reason"]
        assert workload["ratios"] == []


def test_a_bad_file_fails_the_run_by_name(command, images, tmp_path, monkeypatch):
    shutil.copytree(images, tmp_path / "data")
    (tmp_path / "data/\x1b[1mpage.jpg").write_text("<html>Not found</html>")
    monkeypatch.setenv("HEADRACE_DALI_PYTHON", "./gone")
    monkeypatch.setenv("HEADRACE_TORCH_PYTHON", script(tmp_path / "killed", "kill -9 $$"))

    result = command("bench", "data", "--workloads", "validate", *QUICK)

    assert result.status == 1
    assert "headrace failed on validate" in result.out
    assert r"\x1b[1mpage.jpg" in result.out
    assert "DALI is absent: cannot run ./gone" in result.out
    assert "was killed (Killed" in result.out


def test_reports_medians_spreads_and_ratios(command, images, launches):
    result = command("bench", images, "--workloads", "train")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]

    assert "headrace 4,000 (100-5,000) 0.50 (0.40-20.00) 100 (100-100) 0.50 (0.50-0.50)" in lines
    assert "headrace / DALI 4.00x 0.25x 0.25x 1.00x" in lines
    assert "headrace / torchvision 8.00x 0.12x 0.25x 1.00x" in lines
    assert "DALI 9.9: on the CPU" in result.out
    assert "headrace 9.9: nothing remembered between epochs" in result.out
    assert "generated" not in result.out


def test_contestants_take_turns_at_the_same_job(command, images, launches, monkeypatch):
    monkeypatch.setenv("HEADRACE_DALI_PYTHON", "from-environment")
    monkeypatch.setenv("HEADRACE_TORCH_PYTHON", "overridden")
    monkeypatch.setattr(_bench, "usable_cores", lambda: 2)
    options = ("--threads", "1", "--batch-size", "7", "--torch-python", sys.executable)
    command("bench", images, "--workloads", "validate", *options)

    assert "".join(contestant.name[0] for contestant, _, _ in launches) == "hDt" + "Dth" + "thD"
    assert [python for _, python, _ in launches[:3]] == [None, "from-environment", sys.executable]
    job = launches[0][2]
    assert all(other == job for _, _, other in launches)
    assert (job["threads"], len(job["cores"]), job["batch_size"]) == (1, 1, 7)


def test_generated_data_is_called_so(command, launches):
    assert "generated images" in command("bench", "--rounds", "1").out


def test_files_come_from_any_depth_without_litter(command, launches, tmp_path):
    wanted = ["data/a.JPG", "data/b.png", "data/x/c.jpeg", "data/x/y/d.webp"]
    for name in [*wanted, "data/._a.jpg", "data/notes.txt", "data/.cache/e.jpg"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("content")
    Path("data/x/loop").symlink_to(tmp_path / "data")

    command("bench", "data", "--rounds", "1")
    assert launches[-1][2]["files"] == [str(tmp_path / name) for name in wanted]
    assert "2 of 4 images" in command("bench", "data", "--rounds", "1", "--max-files", "2").out
    assert launches[-1][2]["files"] == [str(tmp_path / name) for name in wanted[::2]]


def test_a_folder_without_images_is_faulty_input(command):
    result = command("bench", ".")
    assert result.status == 1
    assert "holds no JPEG, PNG or WebP" in result.err


def test_a_file_that_would_block_its_reader_is_refused(command):
    os.mkfifo("pipe.jpg")
    result = command("bench", ".")
    assert result.status == 1
    assert "pipe.jpg' is a broken link, or not a regular file" in result.err


def test_headrace_runs_without_its_index(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX", "1")
    python = script(tmp_path / "python", r'echo "{\"index\": $HEADRACE_JPEG_INDEX}" > "$3"')
    assert contest.launch(HEADRACE, python, {"seconds": 1}, tmp_path) == {"index": 0}


def test_a_contestant_that_hangs_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(contest, "_GRACE_SECONDS", 0)
    python = script(tmp_path / "python", "exec sleep 1000")
    with pytest.raises(contest.NoResult, match="no result within"):
        contest.launch(DALI, python, {"seconds": 0.1}, tmp_path)


def test_prefetched_batches_are_not_counted(monkeypatch):
    """The loader has four batches ready, then makes two in each 0.1 s of a fake clock."""
    now = 0.0

    class Batch:
        shape, dtype, __version__ = (10, 3, 224, 224), "float32", "1"

    def batches():
        nonlocal now
        yield from [Batch] * 4
        while True:
            now += 0.1
            yield from [Batch] * 2

    loader = measure.Loader(batches(), lambda batch: batch, prefetched=4, burst=2)
    monkeypatch.setitem(measure.LIBRARIES, "model", lambda *_: loader)
    monkeypatch.setattr(time, "perf_counter", lambda: now)
    job = {
        "library": "model",
        "workload": "train",
        "batch_size": 10,
        "seconds": 0.25,
        "launched": 0,
    }

    assert measure.measure(Batch, job)["samples_per_second"] == pytest.approx(200)


def test_workers_count_but_what_they_share_counts_once(tmp_path):
    program = """
import itertools, json, multiprocessing, time, measure
shared = b"x" * 60_000_000
ready = multiprocessing.get_context("fork").Event()
def work():
    own = b"y" * 40_000_000
    while time.process_time() < 0.2:
        pass
    ready.set()
    time.sleep(100)
loader = measure.Loader(itertools.count(), None, prefetched=1)
alone = measure.peak_memory(loader)
multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
ready.wait()
print(json.dumps([alone, measure.peak_memory(loader), measure.cpu_seconds() - time.process_time()]))
"""
    shutil.copy(measure.__file__, tmp_path)
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    alone, with_worker, worker_seconds = json.loads(output)

    # The margins are for the interpreter's own memory, and for /proc's clock of 10 ms ticks.
    assert 60e6 < alone < 100e6
    assert 40e6 < with_worker - alone < 55e6
    assert worker_seconds > 0.17


@pytest.mark.dali
def test_the_real_peers_run(command, images, bare_python):
    assert PEERS["DALI"], "HEADRACE_DALI_PYTHON is not set"
    peers = ("--dali-python", PEERS["DALI"], "--torch-python", PEERS["torchvision"] or bare_python)
    for workload in command("bench", images, *QUICK, *peers, "--json").json()["workloads"].values():
        assert [ratio["to"] for ratio in workload["ratios"]] == [n for n in PEERS if PEERS[n]]
