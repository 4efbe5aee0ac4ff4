"""The profile's counts and structure, and its verdict on given figures."""

import json
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.photos import encode, picture
from support.pipes import make, take, train

import headrace
from headrace import fn
from headrace._engine import advice


def test_the_parts_add_up_and_carry_the_users_names(photos):
    pipe = train(photos, prefetch_queue_depth=1)
    assert "Run a few batches" in str(pipe.profile())
    take(pipe, 4)
    profile = pipe.profile(reset=True)
    data = json.loads(json.dumps(profile.to_dict(), allow_nan=False))
    assert (data["batches"], data["samples"], data["threads"]) == (4, 32, 2)
    assert data["index"]["hits"] + data["index"]["misses"] == 32
    assert {"read", "plan", "entropy", "idct", "colour", "kernel"} <= data["stages"].keys()
    decode, tail = data["groups"]
    assert [label.split()[0] for label in tail["operators"]] == [
        "fn.decoders.image_random_crop",
        "fn.resize",
        "fn.crop_mirror_normalize",
    ]
    on_workers = sum(ms for name, ms in data["stages"].items() if name not in ("read", "plan"))
    assert decode["ms"] + tail["ms"] == pytest.approx(on_workers)
    assert len(data["operators"]) == 5
    assert data["memory"]["peak"] >= 8 * 3 * 32 * 32 * 4
    assert all(
        word in str(profile) for word in ("32 samples", "entropy", "fn.resize", "JPEG index")
    )
    assert pipe.profile().to_dict()["batches"] == 0


def test_the_trace_has_each_sample_on_a_reader_and_on_a_worker(photos, tmp_path):
    pipe = train(photos, prefetch_queue_depth=1)
    take(pipe, 3)
    pipe.profile().save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["tid"] for span in spans} == {e["tid"] for e in events if e["ph"] == "M"}
    reads, works = (
        {s["args"]["sample"]: s for s in spans if s["cat"] == c} for c in ("reader", "worker")
    )
    runs = [span for span in spans if span["name"] == "run"]
    for sample, path in enumerate(sorted(photos.glob("*/*"))):
        read, work, run = reads[sample], works[sample], runs[sample // 8]
        assert read["args"]["file"] == work["args"]["file"] == str(path)
        assert read["ts"] < work["ts"] < work["ts"] + work["dur"] < run["ts"] + run["dur"]
        assert work["pid"] == os.getpid()


def test_library_decoders_and_sources_have_their_own_stages():
    pipe = make(fn.decoders.image, [encode(picture(0, 50, 50), "PNG")])
    take(pipe, 2)
    data = pipe.profile().to_dict()
    assert {"source", "library decode"} <= data["stages"].keys()
    assert data["index"]["hit_rate"] is None


FIGURES = {
    "samples_per_second": 1000,
    "consumer_waits": 0.9,
    "threads": 4096,
    "waits": {advice.WORKERS: 0.8},
    "stages": {"plan": 0.01, "entropy": 1.0},
    "operators": {"fn.resize (a.py:1)": 1.0},
    "read_latency_ms": 12.0,
    "gpu": None,
    "index": {"enabled": True, "full": False},
}
SCANNING = {"stages": {"index scan": 1.0}}


@pytest.mark.parametrize(
    ("changes", "bottleneck", "remedy"),
    [
        ({"consumer_waits": 0.02}, "consumer", "would not help"),
        ({"waits": {advice.STORAGE: 0.8}}, "storage", "12.0 ms"),
        ({"waits": {}, "stages": {"source": 0.9}}, "source", "encoded bytes"),
        ({"waits": {}, "stages": {"plan": 0.9}}, "planner", "batch_size"),
        ({}, "workers", "fn.resize (a.py:1)"),
        ({"threads": 0}, "workers", "Raise num_threads"),
        ({"stages": {"library decode": 1.0}}, "workers", "baseline JPEG"),
        (SCANNING, "workers", "later epochs"),
        (SCANNING | {"index": {"enabled": True, "full": True}}, "workers", "_INDEX_MB"),
        (SCANNING | {"index": {"enabled": False}}, "workers", "Unset"),
    ],
)
def test_the_verdict(changes, bottleneck, remedy):
    named, lines = advice.judge(FIGURES | changes)
    assert named == bottleneck
    assert remedy in " ".join(lines)


def test_nvtx_ranges_nest_and_name_the_operators(photos, monkeypatch):
    import nvtx

    monkeypatch.setenv("HEADRACE_NVTX", "1")
    stack, seen = [], set()

    def push(name, **options):
        stack.append(name.split()[0])
        seen.add(tuple(stack))
        nvtx.push_range(name, **options)

    def pop(**options):
        stack.pop()
        nvtx.pop_range(**options)

    monkeypatch.setitem(sys.modules, "nvtx", SimpleNamespace(push_range=push, pop_range=pop))
    take(train(photos, prefetch_queue_depth=1), 2)
    assert {("run", "fn.resize"), ("run", "fuse")} <= seen
    assert not stack
    monkeypatch.setitem(sys.modules, "nvtx", None)
    with pytest.raises(headrace.Error, match="pip install nvtx"):
        train(photos).build()


def test_executor_statistics():
    images = [np.zeros((10, 20, 3), np.uint8), np.zeros((30, 20, 3), np.uint8)]

    def define(x):
        return fn.crop_mirror_normalize(fn.resize(x, size=(4, 5), name="small"), name="last")

    pipe = make(define, images, layout="HWC", enable_memory_stats=True)
    pipe.run()
    source, small, last = pipe.executor_statistics().values()
    assert list(pipe.executor_statistics())[1:] == ["small", "last"]
    assert (source["real_memory_size"], source["max_real_memory_size"]) == ([2400], [1800])
    assert (small["real_memory_size"], small["reserved_memory_size"]) == ([120], [0])
    assert (last["reserved_memory_size"], last["max_reserved_memory_size"]) == ([480], [240])
    assert make(define, images, layout="HWC").executor_statistics() == {}
