"""A worker process. Models run there, so that a crash costs one job and cancelling always works."""

from __future__ import annotations

import asyncio
import contextlib
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from headrace import Error
from headrace_designer._errors import Data

Listener = Callable[[Data], Awaitable[None]]
_LONGEST_LINE = 1 << 31


class Runner:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._ending: set[asyncio.Task[None]] = set()

    async def call(self, request: Data, listener: Listener | None = None) -> Any:
        """One job at a time. Cancelling this ends the worker, and the next job starts another."""
        if listener and self._turn.locked():
            await listener({"work": "Waiting for the job before it", "share": None})
        async with self._turn:
            try:
                reply = await self._exchange(request, listener)
            except BaseException:
                self._stop()
                raise
        if "error" in reply:
            raise Error(reply["error"])
        return reply["result"]

    async def _exchange(self, request: Data, listener: Listener | None) -> Data:
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                # Without -P, a file in the user's folder could pose as a library.
                *(sys.executable, "-P", "-m", "headrace_designer._worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=_LONGEST_LINE,
                start_new_session=True,
            )
        process = self._process
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps(request).encode() + b"\n")
        while (line := await process.stdout.readline()).endswith(b"\n"):
            reply: Data = json.loads(line)
            if "work" not in reply:
                return reply
            if listener:
                await listener(reply)
        raise Error(
            f"The process that ran this ended with status {await process.wait()}, perhaps for "
            "lack of memory. Your model and edits are unharmed. The terminal may say more."
        )

    def give_way(self) -> None:
        """Have a running job rest for a moment. A lower priority does not free a shared core."""
        if self._turn.locked() and self._process and self._process.stdin:
            self._process.stdin.write(b"\n")

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            self._ending.add(task := asyncio.create_task(_end(process)))
            task.add_done_callback(self._ending.discard)

    async def close(self) -> None:
        self._stop()
        await asyncio.gather(*self._ending)


async def _end(process: asyncio.subprocess.Process) -> None:
    """With its input closed, the worker ends what it started, and then itself."""
    assert process.stdin
    process.stdin.close()
    try:
        await asyncio.wait_for(process.wait(), 3)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
