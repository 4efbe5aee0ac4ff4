"""HTTP. The routes under `/_/` are the page's own, and change with it."""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import inspect
import json
import re
import shutil
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from headrace import Error
from headrace.cli._arguments import UsageError
from headrace_designer import _page
from headrace_designer._errors import Conflict, Data
from headrace_designer._jobs import Job
from headrace_designer._requests import Requests
from headrace_designer._session import Session

MOST_UPLOADED = 2 << 30
_MOST_ASKED = 16 << 20
_CHECKED_AT_ONCE = 1500  # nodes; checking more would hold up the next edit
# Any port, since a tunnel may have another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _guard(token: str) -> Any:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not _LOOPBACK.fullmatch(host):
            return web.Response(status=403, text="Open the Designer at 127.0.0.1 or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return web.Response(status=403, text="The Designer answers its own page alone.")
        # No cookie, which every other server on this machine would be sent too.
        given = request.query.get("token", "") if request.path == "/" else ""
        given = given or request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
            return web.Response(
                status=401, text="Open the whole address that `headrace design` printed last."
            )
        return await handler(request)

    return guard


def _failure(error: Exception, session: Session) -> tuple[int, Data]:
    if isinstance(error, Conflict):
        return 409, {"error": str(error), **error.facts}
    if isinstance(error, Error | UsageError | OSError):
        return 400, {"error": session.folder.without_scratch(str(error))}
    traceback.print_exception(error)
    return 500, {"error": f"{type(error).__name__}: {error}. The terminal has its traceback."}


def _method(owner: object, name: str, arguments: Any) -> Callable[..., Any]:
    method = None if name.startswith("_") else getattr(owner, name, None)
    try:
        inspect.signature(method).bind(**arguments)  # type: ignore[arg-type]
    except TypeError:
        raise Error(
            f"The server does not know this request for {name!r}. Reload the page."
        ) from None
    return method  # type: ignore[return-value]


async def _body(request: web.Request) -> Data:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(await request.read()), dict):
            return body
    raise Error("The request is not a JSON object.")


def _encoded(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode() + b"\n"


class _Routes:
    def __init__(self, session: Session) -> None:
        self._session, self._requests, self._html = session, Requests(session), _page.document()

    async def page(self, request: web.Request) -> web.StreamResponse:
        return web.Response(body=self._html, content_type="text/html", charset="utf-8")

    async def ask(self, request: web.Request) -> web.StreamResponse:
        name, arguments, session = request.match_info["name"], await _body(request), self._session
        if name in ("edit", "move"):
            session.checker.give_way()
        if name == "summary" and len(session.workspace.model._document.nodes) > _CHECKED_AT_ONCE:
            # Shielded, so that a page that has gone does not cost the worker its model.
            checking = asyncio.ensure_future(Job(session, {}).summary())
            checking.add_done_callback(lambda done: done.cancelled() or done.exception())
            result = await asyncio.shield(checking)
        else:
            result = await session.in_turn(_method(self._requests, name, arguments), **arguments)
        return web.Response(body=_encoded(result), content_type="application/json")

    async def job(self, request: web.Request) -> web.StreamResponse:
        """Lines of progress, and then the outcome. Closing the connection cancels it."""
        arguments, response = await _body(request), web.StreamResponse()

        async def send(message: Data) -> None:
            await response.write(_encoded(message))

        job = Job(self._session, arguments.pop("settings", {}), send)
        method = _method(job, request.match_info["name"], arguments)
        response.content_type = "application/x-ndjson"
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            try:
                outcome = {"result": await method(**arguments)}
            except Exception as error:
                outcome = _failure(error, self._session)[1]
            await send(outcome)
        return response

    async def upload(self, request: web.Request) -> web.StreamResponse:
        name, size = request.query.get("name", ""), request.content_length
        if size is None or size > MOST_UPLOADED:
            message = f"{name!r} is over the limit of 2 GB. Put it in the Designer's folder."
            return web.json_response({"error": message}, status=413)
        path = self._session.folder.new_file(name)
        try:
            with open(path, "wb") as file:
                async for chunk in request.content.iter_any():
                    file.write(chunk)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        return web.json_response(self._session.folder.grant(path))

    async def download(self, request: web.Request) -> web.StreamResponse:
        """What the server has just made for the page."""
        path = self._session.folder.source({"key": request.match_info["key"], "name": "That"})
        if not self._session.folder.is_temporary(path):
            raise Error("That file is not for downloading.")
        return web.FileResponse(path, headers={"Content-Type": "application/octet-stream"})

    @web.middleware
    async def errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            status, data = _failure(error, self._session)
            return web.json_response(data, status=status)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def runner(session: Session, token: str) -> web.AppRunner:
    routes = _Routes(session)
    app = web.Application(middlewares=[_guard(token), routes.errors], client_max_size=_MOST_ASKED)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(
        [
            web.get("/", routes.page),
            web.post("/_/ask/{name}", routes.ask),
            web.post("/_/job/{name}", routes.job),
            web.post("/_/upload", routes.upload),
            web.get("/_/download/{key}", routes.download),
        ]
    )
    return web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=0.5, auto_decompress=False
    )
