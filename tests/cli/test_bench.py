import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

import headrace
from headrace import _native
from headrace._backends.cpu import index as indexes
from headrace._operators.schema import Operator, all_operators
from headrace.cli import _bench
from headrace.cli._bench import contest, data, measure, measure_operators, speech, workloads
from headrace.cli._bench.contest import DALI, FIRST_EPOCH, INDEXED, NO_INDEX, TORCHVISION

QUICK = ("--seconds", "0.05", "--rounds", "1", "--batch-size", "4")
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
        speeds = {INDEXED: [4000, 100, 5000], FIRST_EPOCH: [3000] * 3, DALI: [900, 1000, 1100]}
        speed = speeds.get(contestant, [500] * 3)[earlier]
        latency = job["workload"] == "latency"
        return {
            "version": "9.9",
            **({"latency_ms": 1000 / speed} if latency else {"samples_per_second": speed}),
            "cpu_ms_per_sample": 2000 / speed,
            "peak_memory_mb": 400 if contestant.peer else 100,
            "first_batch_seconds": 0.5,
            "index": {"hit_rate": [1, 0.75, 1][earlier], "bytes": 15, "file_bytes": 1000},
        }

    monkeypatch.setattr(_bench, "launch", launch)
    return calls


def test_measures_headrace_and_says_why_peers_are_missing(command, images, tmp_path, bare_python):
    broken = script(tmp_path / "broken", "echo 'libcuda is missing' >&2; exit 3")
    peers = ("--dali-python", bare_python, "--torch-python", broken)

    result = command("bench", images, "--workloads", "train", *QUICK, *peers, "--json")

    assert result.status == 0
    workload = result.json()["workloads"]["train"]
    assert list(workload["results"])[:3] == ["no index", "first epoch", "indexed"]
    *rows, dali, torchvision = workload["results"].values()
    for ours in rows:
        assert ours["samples_per_second"]["median"] > 0
        assert ours["cpu_ms_per_sample"]["median"] > 0
        assert ours["first_batch_seconds"]["median"] > 0
        # Python with NumPy takes tens of megabytes: this checks the unit.
        assert 20 < ours["peak_memory_mb"]["median"] < 2000
    assert rows[2]["index"]["hit_rate"] == 1
    assert dali["status"] == "absent"
    assert "--dali-python or HEADRACE_DALI_PYTHON" in dali["reason"]
    assert torchvision["status"] == "failed"
    assert "exited (3) with no result: libcuda is missing" in torchvision["reason"]
    assert workload["ratios"] == []


def test_operators_are_timed_by_name(command, images, bare_python):
    options = ("--operators", "flip", "reductions.m*", "--dali-python", bare_python)

    result = command("bench", images, *QUICK, *options, "--json")

    rows = result.json()["operators"]
    assert result.status == 0
    assert {"flip", "reductions.mean"} <= {name.partition("/")[0] for name in rows}
    assert all(row["headrace"]["cpu_us_per_sample"] > 0 for row in rows.values())
    assert "nvidia.dali is not installed" in rows["flip"]["dali"]["reason"]
    assert command("bench", images, "--operators", "flop").status == 2


@pytest.mark.filterwarnings("ignore:.*deprecated:DeprecationWarning")
def test_every_operator_has_a_case_that_runs(images, monkeypatch):
    timed, run = set(), Operator.run
    monkeypatch.setattr(Operator, "run", lambda *x: timed.add(x[0].function) or run(*x))
    job = {**job_for(images, None, None), "operators": ["*"], "batch_size": 2, "seconds": 0}

    cases = measure_operators.measure(headrace, job)["cases"]

    assert {name: error for name, error in cases.items() if isinstance(error, str)} == {}
    operators = all_operators()
    rest = {name for name, x in operators.items() if x.function not in timed and not x.reads}
    # Readers and video have benchmarks of their own, and DALI lacks the others on a plain CPU.
    apart = "_", "io.", "custom.", "experimental.decoders.", "experimental.inputs.", "dump_image"
    lacking = {"barrier", "epoch", "step", "optical_flow", "experimental.inflate"}
    lacking |= {"experimental.peek_image_shape"}
    assert {name for name in rest if not name.startswith(apart)} <= lacking


@pytest.mark.parametrize("workload", ["two-view", "randaugment", "ssd"])
def test_the_augmenting_workloads_run(images, workload):
    assert measure.measure(headrace, job_for(images, workload, None))["samples_per_second"] > 0
    assert len(workloads.ssd_anchors()) == 4 * 8732


def test_log_mel_says_that_its_clips_are_generated(command, images):
    result = command("bench", images, "--workloads", "log-mel", *QUICK, "--peers", "none")

    assert result.status == 0
    assert "Sound: 64 generated clips of speech-like sound" in result.out
    assert "Data:" not in result.out


def test_generated_clips_are_about_12_seconds_of_voice(tmp_path):
    clips = speech.write_speech(tmp_path / "speech")
    job = {"files": clips, "batch_size": len(clips), "threads": 2}

    batch = measure.build(headrace, workloads.WORKLOADS["log-mel"], job).run()[0]

    assert np.mean([frames for _, frames in batch.shape()]) / 100 == pytest.approx(12, abs=0.5)
    bands = batch.at(0)
    assert len(bands) == 80
    assert bands[:30].mean() > bands[-10:].mean() + 10  # decibels


def test_log_mel_takes_the_folders_wav_files(command, images, launches, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.WAV").write_text("content")

    report = command("bench", "data", "--rounds", "1", "--json").json()
    assert list(report["workloads"]) == ["log-mel"]
    assert (report["data"], report["sound"]["generated"]) == (None, False)

    (tmp_path / "data/b.png").write_text("content")
    assert "Sound: 1 WAV files in data" in command("bench", "data", "--rounds", "1").out
    files = {job["workload"]: [Path(file).name for file in job["files"]] for *_, job in launches}
    assert (files["log-mel"], files["train"]) == (["a.WAV"], ["b.png"])


def job_for(images, workload, index):
    files = data.list_images(images)
    settings = {"batch_size": 4, "threads": 2, "seconds": 0.01, "launched": 0}
    return {"library": "headrace", "files": files, "workload": workload, "index": index, **settings}


@pytest.mark.parametrize("workload", ["validate", "latency"])
def test_each_row_uses_the_index_as_its_name_says(images, workload, monkeypatch):
    monkeypatch.setattr(indexes, "_memory", _native.IndexMemory())
    ready = measure.measure(headrace, job_for(images, workload, "ready"))
    building = measure.measure(headrace, job_for(images, workload, "building"))

    assert (ready["index"]["hit_rate"], building["index"]["hit_rate"]) == (1, 0)
    assert building["index"]["files"] > ready["index"]["files"]
    assert ("latency_ms" in ready) == (workload == "latency")
    # Only the launcher turns the index off, so here the row would be a lie.
    # It runs for longer than the batches that are prefetched last, also on a busy machine.
    with pytest.raises(RuntimeError, match="none should be"):
        measure.measure(headrace, job_for(images, workload, "off") | {"seconds": 0.3})


def test_small_images_are_padded_cropped_flipped_and_normalised(images):
    job = {**job_for(images, "small", None), "batch_size": 256}
    batch = measure.build(headrace, measure.WORKLOADS["small"], job).run()[0].as_array()
    pixels = np.rint(batch.transpose(0, 2, 3, 1) * measure.STD + measure.MEAN)

    # The images are noise, so a black row or column is padding.
    rows, columns = (~pixels.any(axis=(axis, 3)) for axis in (2, 1))
    for black in (rows, columns):
        assert set(black[:, :16].sum(1) - black[:, 16:].sum(1)) == set(range(-4, 5))
    assert (pixels.min(), pixels.max()) == (0, 255)


def test_a_bad_file_fails_the_run_by_name(command, images, tmp_path, monkeypatch):
    shutil.copytree(images, tmp_path / "data")
    (tmp_path / "data/\x1b[1mpage.jpg").write_text("<html>Not found</html>")
    monkeypatch.setenv("HEADRACE_DALI_PYTHON", "./gone")
    monkeypatch.setenv("HEADRACE_TORCH_PYTHON", script(tmp_path / "killed", "kill -9 $$"))

    result = command("bench", "data", "--workloads", "validate", *QUICK)

    assert result.status == 1
    assert "headrace, indexed failed on validate" in result.out
    assert r"\x1b[1mpage.jpg" in result.out
    assert "DALI is absent: cannot run ./gone" in result.out
    assert "was killed (Killed" in result.out


def test_reports_medians_spreads_and_ratios(command, images, launches):
    result = command("bench", images, "--workloads", "train,latency")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]

    assert "headrace, indexed 4,000 (100-5,000) 0.500 100 0.50" in lines
    assert "indexed / DALI 4.00x 0.25x 0.25x 1.00x" in lines
    assert "first epoch / DALI 3.00x 0.33x 0.25x 1.00x" in lines
    assert "no index / DALI 0.50x 2.00x 0.25x 1.00x" in lines
    assert "indexed / torchvision 8.00x 0.12x 0.25x 1.00x" in lines
    assert "Index: 75.0% hits; it takes 1.5% of its files' bytes." in lines
    assert "headrace, indexed 0.25 (0.20-10.00) 0.500 100 0.50" in lines
    assert "indexed / DALI 0.25x 0.25x 0.25x 1.00x" in lines
    assert "DALI (9.9): on the CPU" in result.out
    assert "headrace, no index (9.9): nothing is remembered between epochs" in result.out
    assert "generated" not in result.out


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("--workloads small", ["headrace", "DALI"]),
        ("--workloads latency", ["first sight", "indexed", "DALI"]),
        ("--workloads train --peers none", ["no index", "first epoch", "indexed"]),
        ("--workloads train --reencode png --peers torchvision", ["headrace", "torchvision"]),
        ("--workloads latency --reencode progressive --peers DALI", ["headrace", "DALI"]),
    ],
)
def test_rows_follow_the_workload_the_data_and_the_peers(command, images, launches, options, rows):
    report = command("bench", images, "--max-files", "2", "--json", *options.split()).json()
    (workload,) = report["workloads"].values()
    assert list(workload["results"]) == rows


@pytest.mark.parametrize("kind", data.KINDS)
def test_reencoded_files_are_of_their_kind_and_show_the_originals(images, tmp_path, kind):
    originals = data.list_images(images)[: 1 if kind == "12mp" else 3]
    copies = data.reencode(originals, kind, tmp_path / "copies")

    for original, copy in zip(originals, copies, strict=True):
        with Image.open(original) as before, Image.open(copy) as after:
            assert after.format == {"png": "PNG", "webp": "WEBP"}.get(kind, "JPEG")
            assert bool(after.info.get("progressive")) == (kind == "progressive")
            assert after.size == ((4032, 3024) if kind == "12mp" else before.size)
            if after.format == "JPEG":
                assert JpegImagePlugin.get_sampling(after) == 2  # 4:2:0
            tiled = np.tile(before, (10, 11, 1))[: after.height, : after.width]
            error = np.abs(np.asarray(after, np.int16)[::7] - tiled[::7]).mean()
        # Quality 90 smooths the scenes' grain, whose mean size is 4 levels.
        assert error <= (0 if kind == "png" else 4)


def test_progressive_files_need_pillow(command, images, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    result = command("bench", images, "--reencode", "progressive")
    assert result.status == 2
    assert "pip install pillow" in result.err


def test_contestants_take_turns_at_the_same_job(command, images, launches, monkeypatch):
    monkeypatch.setenv("HEADRACE_DALI_PYTHON", "from-environment")
    monkeypatch.setenv("HEADRACE_TORCH_PYTHON", "overridden")
    monkeypatch.setattr(_bench, "usable_cores", lambda: 2)
    options = ("--threads", "1", "--batch-size", "7", "--torch-python", sys.executable)
    command("bench", images, "--workloads", "validate", *options)

    assert "".join(who.name[0] for who, _, _ in launches) == "nfiDt" + "fiDtn" + "iDtnf"
    assert [python for _, python, _ in launches[2:5]] == [None, "from-environment", sys.executable]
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


@pytest.mark.parametrize(("row", "setting"), [(NO_INDEX, "0"), (FIRST_EPOCH, "1"), (INDEXED, "1")])
def test_the_users_index_settings_do_not_change_a_row(tmp_path, monkeypatch, row, setting):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX", "off")
    monkeypatch.setenv("HEADRACE_CACHE", "stored")
    python = script(
        tmp_path / "python", r'echo "{\"$HEADRACE_JPEG_INDEX\": \"$HEADRACE_CACHE\"}" >$3'
    )
    assert contest.launch(row, python, {"seconds": 1}, tmp_path) == {setting: f"{tmp_path}/cache"}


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
    for name in "measure.py", "workloads.py":
        shutil.copy(Path(measure.__file__).with_name(name), tmp_path)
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
    workloads = command("bench", images, *QUICK, *peers, "--json").json()["workloads"]
    for name, workload in workloads.items():
        expected = {peer for peer in PEERS if PEERS[peer] and peer in workload["results"]}
        assert {ratio["to"] for ratio in workload["ratios"]} == expected, name
