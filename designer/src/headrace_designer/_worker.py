"""The worker's side: a job on each line of its input, and progress and a reply on its output."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
from typing import TextIO

from headrace import Error
from headrace.cli._arguments import UsageError
from headrace.model._core import progress
from headrace_designer._errors import Data
from headrace_designer._tasks import Tasks

_REST = 0.6  # seconds, in which the page draws an edit
_GRACE = 2  # seconds, to stop a tool and remove temporary files


def _listen(lines: TextIO, jobs: queue.Queue[Data]) -> None:
    """An empty line asks for a rest. The input ends when a job is cancelled or the server dies."""
    main_thread = threading.main_thread().ident or 0
    for line in lines:
        if line.strip():
            jobs.put(json.loads(line))
        else:
            signal.pthread_kill(main_thread, signal.SIGUSR1)
    signal.pthread_kill(main_thread, signal.SIGINT)
    time.sleep(_GRACE)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGUSR1, lambda *_: time.sleep(_REST))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Users' code may print and read, which must not get in between.
    lines, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs, tasks, last = queue.Queue[Data](), Tasks(), ("", 0.0)

    def send(message: Data) -> None:
        print(json.dumps(message), file=replies, flush=True)

    def tell(work: str, share: float | None) -> None:
        nonlocal last
        if work != last[0] or time.monotonic() > last[1] + 0.1:
            last = work, time.monotonic()
            send({"work": work, "share": share})

    progress.listeners.append(tell)
    threading.Thread(target=_listen, args=(lines, jobs), daemon=True).start()
    while True:
        job = jobs.get()
        try:
            send({"result": tasks.run(job)})
        except (Error, UsageError, OSError, ImportError, MemoryError) as error:
            send({"error": str(error) or "There is not enough memory. Try a smaller batch."})
        except Exception as error:
            traceback.print_exc()
            send({"error": f"{type(error).__name__}: {error}. The terminal has its traceback."})


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        main()
    sys.stdout.flush()
    os._exit(0)
