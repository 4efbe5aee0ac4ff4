"""Starts the servers, and drains them on a signal."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable

from aiohttp import web

from headrace._errors import Error
from headrace.serve._server import grpc_routes, http
from headrace.serve._server.service import Service

_QUIET = 0.3  # seconds in which a request that is on its way still arrives
_MOST_DRAIN = 25  # seconds; Kubernetes kills after 30


async def serve(
    service: Service, host: str, port: int, grpc_port: int, announce: Callable[[str, str], None]
) -> None:
    """`announce` is given the two addresses."""
    await service.start()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    runner = web.AppRunner(
        http.application(service), access_log=None, shutdown_timeout=1, handler_cancellation=True
    )
    rpc, shown = grpc_routes.server(service), f"[{host}]" if ":" in host else host
    watcher = asyncio.create_task(service.watch())
    try:
        await runner.setup()
        site = web.TCPSite(runner, host, port, backlog=1024)
        try:
            await site.start()
        except OSError as error:
            raise Error(
                f"Cannot listen on {shown}:{port}: {error.strerror}. Choose another --port."
            ) from None
        try:
            grpc_port = rpc.add_insecure_port(f"{shown}:{grpc_port}")
        except RuntimeError:
            raise Error(
                f"Cannot listen on {shown}:{grpc_port}. Choose another --grpc-port."
            ) from None
        await rpc.start()
        announce(f"http://{shown}:{runner.addresses[0][1]}", f"{shown}:{grpc_port}")
        await stop.wait()
        stop.clear()
        await _drain(service, stop)
    finally:
        watcher.cancel()
        await asyncio.gather(runner.cleanup(), rpc.stop(1))
        with contextlib.suppress(asyncio.CancelledError):
            await watcher
        if not service.active:
            await asyncio.to_thread(service.current.close)


async def _drain(service: Service, again: asyncio.Event) -> None:
    """It says that it is not ready, and answers on until all is quiet or a second signal."""
    service.draining, start = True, time.monotonic()
    while not again.is_set() and (now := time.monotonic()) < start + _MOST_DRAIN:
        if not service.active and now > max(start, service.last_seen) + _QUIET:
            return
        await asyncio.sleep(0.02)
