"""Who takes part in the benchmark, and how each is launched."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from headrace.cli._bench.workloads import Workload

_SCRIPT = Path(__file__).with_name("measure.py")
# Beyond the time asked for: importing a framework from a cold network disk takes minutes.
_GRACE_SECONDS = 300


@dataclass(frozen=True, eq=False)
class Contestant:
    """One row of the report. A library may have several."""

    name: str
    library: str
    note: str
    index: Literal["off", "building", "ready"] | None = None
    peer: str | None = None
    """The word in `--WORD-python` and `HEADRACE_WORD_PYTHON`. Our own rows have none."""

    @property
    def option(self) -> str:
        return f"--{self.peer}-python"

    @property
    def variable(self) -> str:
        return f"HEADRACE_{self.peer}_PYTHON".upper()


HEADRACE = Contestant("headrace", "headrace", "one row where there is no baseline JPEG to index")
NO_INDEX = Contestant("no index", "headrace", "nothing is remembered between epochs", "off")
FIRST_EPOCH = Contestant(
    "first epoch", "headrace", "every JPEG is taken as new, and its index is built", "building"
)
FIRST_SIGHT = Contestant("first sight", "headrace", FIRST_EPOCH.note, "building")
INDEXED = Contestant(
    "indexed", "headrace", "every file was seen before; tiny ones get no index", "ready"
)
DALI = Contestant("DALI", "nvidia.dali", "on the CPU, with the same pipeline code", peer="dali")
TORCHVISION = Contestant(
    "torchvision",
    "torchvision",
    "a tuned DataLoader; CPU time and memory include its workers",
    peer="torch",
)
PEERS = (DALI, TORCHVISION)


def line_up(workload: Workload, indexable: bool, peers: Sequence[Contestant]) -> list[Contestant]:
    """A workload's rows. `indexable` says whether any of the files is a baseline JPEG."""
    if not (indexable and workload.uses_files) or workload.on_sound:
        ours = [HEADRACE]
    elif workload.on_request:
        ours = [FIRST_SIGHT, INDEXED]
    else:
        ours = [NO_INDEX, FIRST_EPOCH, INDEXED]
    return ours + [peer for peer in peers if peer is not TORCHVISION or workload.transforms]


class NoResult(Exception):
    """A contestant is "absent" or has "failed"."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def launch(
    contestant: Contestant,
    python: str | None,
    job: dict[str, Any],
    scratch: Path,
    script: Path = _SCRIPT,
    measurements: int = 1,
) -> dict[str, Any]:
    """Measure in a fresh process of `python`, or of this interpreter."""
    python = python or sys.executable
    job_path, result_path, log_path = (scratch / n for n in ("job.json", "result.json", "log"))
    result_path.unlink(missing_ok=True)
    job = {**job, "library": contestant.library, "index": contestant.index}
    # The monotonic clock is the same in every process.
    job_path.write_text(json.dumps({**job, "launched": time.monotonic()}))
    command = [python, str(script), str(job_path), str(result_path)]
    environment = {
        "HEADRACE_JPEG_INDEX": "0" if contestant.index == "off" else "1",
        "HEADRACE_CACHE": str(scratch / "cache"),  # where no stored index is found
    }
    status = _run(command, environment, log_path, measurements * job["seconds"] + _GRACE_SECONDS)

    try:
        result: dict[str, Any] = json.loads(result_path.read_text())
    except (OSError, ValueError):
        ending = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited ({status})"
        last_words = log_path.read_text(errors="replace").strip().splitlines()[-1:]
        raise NoResult(
            "failed", ": ".join([f"{python} {ending} with no result", *last_words])
        ) from None
    if "absent" in result:
        reason = f"{contestant.library} is not installed in {python}."
        if contestant.peer:
            reason += (
                f" Name a Python that has it with {contestant.option} or {contestant.variable}."
            )
        raise NoResult("absent", reason)
    if "error" in result:
        raise NoResult("failed", result["error"])
    return result


def _run(command: list[str], environment: Mapping[str, str], log_path: Path, limit: float) -> int:
    with log_path.open("wb") as log:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **environment},
                process_group=0,
            )
        except OSError as error:
            raise NoResult("absent", f"cannot run {command[0]}: {error.strerror}") from None
    try:
        return process.wait(limit)
    except subprocess.TimeoutExpired:
        raise NoResult("failed", f"no result within {limit:.0f} seconds") from None
    finally:
        if process.poll() is None:
            # The whole group, so that no DataLoader worker outlives an interrupted run.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
