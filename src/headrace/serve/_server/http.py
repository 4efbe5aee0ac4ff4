"""The HTTP routes."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import prometheus_client as prometheus
from aiohttp import web
from aiohttp.http import HttpProcessingError

from headrace.serve._server import json_bodies, kserve, kserve_http, tf_serving
from headrace.serve._server.batching import Batcher
from headrace.serve._server.service import Refusal, Service

_READ_SECONDS = 60  # for a whole body
_JSON = "application/json"
Handler = Callable[[web.Request], Awaitable[web.Response]]


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=json_bodies.dump(value), status=status, content_type=_JSON)


class _Routes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def _model(self, request: web.Request) -> Batcher:
        given = request.match_info
        return self._service.find(given.get("name", self._service.name), given.get("version", ""))

    def guarded(self, handler: Handler, is_open: bool = False) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                if not is_open:
                    self._service.authorise(request.headers.get("Authorization"))
                response = await handler(request)
            except Refusal as refusal:
                response = _json(
                    {"error": str(refusal).encode(errors="replace").decode()}, refusal.status
                )
                extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
                response.headers.update(extra.get(refusal.status, {}))
            if self._service.draining:
                response.force_close()
            return response

        return handle

    def _stated_size(self, request: web.Request) -> int:
        """A body that is chunked or compressed may come to anything up to the limit."""
        stated, most = request.content_length, self._service.limits.body
        if stated is None or "Content-Encoding" in request.headers:
            return max(stated or 0, most // 16)
        return stated

    async def _body(self, request: web.Request) -> bytes:
        self._model(request)  # a wrong name is refused before its body is read
        body = await self._read(request)
        if body.startswith(b"--") and request.content_type.startswith("multipart/"):
            raise Refusal(
                400,
                "The request is a multipart form. Send the file itself as the body: with curl, "
                "--data-binary @FILE in place of -F.",
            )
        return body

    async def _read(self, request: web.Request) -> bytes:
        try:
            if request.content.is_eof():
                return await request.read()
            async with asyncio.timeout(_READ_SECONDS):
                return await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise self._service.too_large() from None
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {_READ_SECONDS} s.") from None
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            raise Refusal(400, "The body is cut short, or wrongly compressed.") from None

    async def infer(self, request: web.Request) -> web.Response:
        with self._service.request("kserve_http", self._stated_size(request)):
            body, stated = await self._body(request), request.headers.get(kserve_http.HEADER)
            reply, length = await kserve_http.answer(
                self._service, self._model(request), body, stated
            )
        if length is None:
            return web.Response(body=reply, content_type=_JSON)
        return web.Response(body=reply, headers={kserve_http.HEADER: str(length)})

    async def predict(self, request: web.Request) -> web.Response:
        with self._service.request("tf_serving", self._stated_size(request)):
            body = await self._body(request)
            reply = await tf_serving.answer(self._service, self._model(request), body)
        return web.Response(body=reply, content_type=_JSON)

    async def live(self, request: web.Request) -> web.Response:
        return web.Response()

    async def ready(self, request: web.Request) -> web.Response:
        self._model(request)
        return web.Response(status=503 if self._service.draining else 200)

    async def server(self, request: web.Request) -> web.Response:
        return _json(kserve.server_metadata())

    async def metadata(self, request: web.Request) -> web.Response:
        return _json(kserve.model_metadata(self._service, self._model(request)))

    async def tf_status(self, request: web.Request) -> web.Response:
        return _json(tf_serving.status(self._model(request)))

    async def tf_metadata(self, request: web.Request) -> web.Response:
        return _json(tf_serving.metadata(self._service, self._model(request)))

    async def metrics(self, request: web.Request) -> web.Response:
        text = prometheus.generate_latest(self._service.registry)
        return web.Response(body=text, headers={"Content-Type": prometheus.CONTENT_TYPE_LATEST})

    async def unknown(self, request: web.Request) -> web.Response:
        where = f"/v2/models/{self._service.name}/infer"
        raise Refusal(
            404, f"There is no {request.method} {request.path:.200}. POST inputs to {where}."
        )


def application(service: Service) -> web.Application:
    app, routes = web.Application(client_max_size=service.limits.body), _Routes(service)
    for model in ("models/{name}", "models/{name}/versions/{version}"):
        app.router.add_post(f"/v2/{model}/infer", routes.guarded(routes.infer))
        app.router.add_post(f"/v1/{model}:predict", routes.guarded(routes.predict))
        app.router.add_get(f"/v2/{model}", routes.guarded(routes.metadata))
        app.router.add_get(f"/v2/{model}/ready", routes.guarded(routes.ready, is_open=True))
        app.router.add_get(f"/v1/{model}", routes.guarded(routes.tf_status))
        app.router.add_get(f"/v1/{model}/metadata", routes.guarded(routes.tf_metadata))
    app.router.add_get("/v2", routes.guarded(routes.server))
    app.router.add_get("/v2/health/live", routes.guarded(routes.live, is_open=True))
    app.router.add_get("/v2/health/ready", routes.guarded(routes.ready, is_open=True))
    app.router.add_get("/metrics", routes.guarded(routes.metrics))
    app.router.add_route("*", "/{rest:.*}", routes.guarded(routes.unknown))
    return app
