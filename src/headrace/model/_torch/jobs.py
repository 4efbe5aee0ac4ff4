"""Hands a job to `worker.py`, through files."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from headrace._files import FilePath
from headrace.model._core import types
from headrace.model._core.errors import ModelError
from headrace.model._core.tensors import Array
from headrace.model._inspecting.saving import portable
from headrace.model._running import processes
from headrace.model._torch import worker

_TIMEOUT = 3600


def run(
    job: worker.Job,
    given: Iterable[Array],
    folder: str,
    python: FilePath | None,
    module: Any = None,
) -> tuple[worker.Job, list[Array]]:
    """Return its report, and the module's outputs. A `module` is worked on in this process."""
    arrays, path = list(given), Path(folder, "job.json")
    places = {"inputs": "inputs.npz", "outputs": "outputs.npz", "report": "report.json"}
    job = job | {key: str(Path(folder, name)) for key, name in places.items()}
    job["dtypes"] = [types.dtype_name(x.dtype) for x in arrays]
    np.savez(job["inputs"], *map(portable, arrays))
    if module is not None:
        try:
            worker.work(job, module)
        except worker.Failure as failure:
            raise ModelError(str(failure)) from None
    else:
        path.write_text(json.dumps(job))
        command = [python or sys.executable, worker.__file__, path]
        status, printed = processes.run(command, "PyTorch's part", _TIMEOUT)
        if not Path(job["report"]).exists():
            raise ModelError(f"{command[0]} ended with status {status}.\n{printed}".strip())
    report = json.loads(Path(job["report"]).read_text())
    if "error" in report:
        raise ModelError(report["error"].strip())
    with np.load(job["outputs"]) as file:
        return report, [file[f"arr_{i}"] for i in range(len(file))]
