"""The share of the machine that a process takes by default."""

import os

import pytest

from headrace import _machine
from headrace._engine.meter import Meter


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine with 64 cores, of which `allowed` may be used."""

    def set_up(allowed=range(64), files=(), **environment):
        monkeypatch.setattr(os, "cpu_count", lambda: 64)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed), raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return _machine.usable_cores(tmp_path)

    return set_up


V2 = {
    "proc/self/cgroup": "0::/pod/box\n",
    "sys/fs/cgroup/pod/box/cpu.max": "max 100000\n",
    "sys/fs/cgroup/pod/cpu.max": "800000 100000\n",
}
V1 = {
    "proc/self/cgroup": "5:memory:/box\n4:cpu,cpuacct:/not/mounted\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "250000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, 64),
        ({"allowed": range(6)}, 6),
        ({"files": V2}, 8),
        ({"files": V1}, 3),
        ({"files": V1 | {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}}, 64),
        ({"LOCAL_WORLD_SIZE": "8"}, 8),
        ({"LOCAL_WORLD_SIZE": "100"}, 1),
        ({"LOCAL_WORLD_SIZE": "junk"}, 64),
        ({"LOCAL_WORLD_SIZE": "4", "files": V2}, 2),
        # torchrun binds nobody, so its ranks share whatever part of the machine the job has.
        ({"LOCAL_WORLD_SIZE": "2", "allowed": range(16)}, 8),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4", "allowed": range(16)}, 16),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}, 16),
    ],
    ids=str,
)
def test_usable_cores(machine, settings, wanted):
    assert machine(**settings) == wanted


def test_ranks_pin_to_different_cores(machine):
    machine(LOCAL_WORLD_SIZE="4", LOCAL_RANK="2")
    assert _machine.own_cores() == list(range(32, 48))


def test_usable_memory_is_the_ranks_share_of_the_tightest_limit(machine, tmp_path):
    machine(files=V2 | {"sys/fs/cgroup/pod/memory.max": "4000000\n"}, LOCAL_WORLD_SIZE="4")
    assert _machine.usable_memory(tmp_path) == 1_000_000


@pytest.mark.parametrize("text", ["", "0", "off", "False", "no"])
def test_every_switch_takes_the_same_words_for_off(monkeypatch, text):
    monkeypatch.setenv("HEADRACE_NVTX", text)

    assert Meter(1).nvtx is None
    assert _machine.is_on("HEADRACE_NVTX", default=True) == (not text)
