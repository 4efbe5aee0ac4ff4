"""Other programs, run to their end or stopped with all that they started."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence

from headrace._files import FilePath
from headrace.model._core import progress
from headrace.model._core.errors import ModelError

_TAIL = 4000


def run(
    command: Sequence[FilePath], what: str, timeout: float, folder: FilePath | None = None
) -> tuple[int, str]:
    """Return the exit status, and the end of what it printed."""
    progress.tell(f"{what} is running")
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise ModelError(f"{what} cannot start {str(command[0])!r}: {cause}.") from None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise ModelError(
                f"{what} did not finish within {timeout:g} s. Raise its timeout."
            ) from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        log.seek(max(log.seek(0, os.SEEK_END) - _TAIL, 0))
        return status, log.read().decode(errors="replace").strip()
