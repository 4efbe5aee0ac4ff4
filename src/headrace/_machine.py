"""What this process may really use of the machine: cores, memory and a cache folder.

It also reads the environment variables that switch a feature or size a memory.
"""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from headrace._errors import ArgumentError

# Launchers' variables for the ranks on this machine, and for this one's number among them.
_LAUNCHERS = (
    ("LOCAL_WORLD_SIZE", "LOCAL_RANK"),
    ("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MPI_LOCALNRANKS", "MPI_LOCALRANKID"),
    ("SLURM_STEP_TASKS_PER_NODE", "SLURM_LOCALID"),
)


def _allowed() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def _limits(root: Path, controller: str, v2: str, *v1: str) -> Iterator[list[int]]:
    """The numbers in those files, for this process's control groups and all above them."""
    mount = root / "sys/fs/cgroup"
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (mount / controllers / level for level in (group, *group.parents)):
            words = [w for name in (v1 if controllers else [v2]) for w in _words(folder / name)]
            if len(words) == len(v1) and all(word.isdecimal() and int(word) for word in words):
                yield [int(word) for word in words]


def _local_rank() -> tuple[int, int, bool]:
    """This process's number among the machine's ranks, their count, and if they may be bound."""
    for size_name, rank_name in _LAUNCHERS:
        # Slurm writes "4(x2),3" for three machines.
        size = os.environ.get(size_name, "").partition("(")[0].partition(",")[0]
        rank = os.environ.get(rank_name, "0")
        if size.isdecimal() and int(size) and rank.isdecimal():
            return int(rank) % int(size), int(size), rank_name != "LOCAL_RANK"
    return 0, 1, False


def own_cores() -> list[int]:
    """The cores that this process may run on, less those that are other ranks' share."""
    allowed = _allowed()
    rank, ranks, may_be_bound = _local_rank()
    if may_be_bound and len(allowed) * ranks <= (os.cpu_count() or 1):
        return allowed  # the launcher has shared them out already
    share = max(1, len(allowed) // ranks)
    return allowed[rank * share % len(allowed) :][:share]


def usable_cores(root: Path = Path("/")) -> int:
    """This rank's share, given its affinity, its quota and the other ranks on the machine."""
    limits = _limits(root, "cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    quota = min((time / period for time, period in limits), default=math.inf) / _local_rank()[1]
    return max(1, math.ceil(min(len(own_cores()), quota)))


def usable_memory(root: Path = Path("/")) -> int:
    """This rank's share, in bytes."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [limit for (limit,) in _limits(root, "memory", "memory.max", "memory.limit_in_bytes")]
    return min([installed, *limits]) // _local_rank()[1]


def is_on(variable: str, default: bool = False) -> bool:
    text = os.environ.get(variable)
    return text.lower() not in ("0", "off", "false", "no") if text else default


def bytes_from(variable: str, least: int = 0) -> int | None:
    """From a variable in megabytes, if it is set."""
    if not (text := os.environ.get(variable)):
        return None
    with contextlib.suppress(ValueError):
        if least <= (size := float(text) * 1e6) < 1e18:
            return int(size)
    raise ArgumentError(f"{variable} must be a number of megabytes, not {text!r}.")


def cache_folder() -> Path:
    if chosen := os.environ.get("HEADRACE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "headrace"
