"""What all protocols share: the model's versions, the limits, the token and the metrics."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import hmac
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import prometheus_client as prometheus

from headrace._backends.cpu.headers import read_headers
from headrace._backends.failures import Failed
from headrace._errors import TRY_CHECK, ArgumentError, DataError, Error
from headrace._tape.batch import Array, from_data
from headrace.serve._predictor import Port, Predictor, Values, load
from headrace.serve._server import versions
from headrace.serve._server.batching import Batcher
from headrace.serve._server.datatypes import DATATYPES

if TYPE_CHECKING:
    from headrace.model import Runtime

_log = logging.getLogger("headrace.serve")
_POLL = 0.5  # seconds
_BODIES = 16  # of the largest size that may be held at once


@dataclasses.dataclass(frozen=True)
class Limits:
    body: int
    pixels: int
    queue: int
    batch: int


class Refusal(Exception):
    """With HTTP's status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal_for(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ArgumentError | DataError) or "INVALID_ARGUMENT" in str(error):
        return Refusal(400, str(error).replace(TRY_CHECK, "").strip())
    return Refusal(
        500,
        str(error) if isinstance(error, Error) else f"The server failed: {type(error).__name__}.",
    )


class Service:
    def __init__(
        self, model: Path, limits: Limits, runtime: Runtime | None, token: str | None
    ) -> None:
        self.name, self.limits, self.draining = versions.name_of(model), limits, False
        self._model, self._runtime, self._token = model, runtime, token
        self.active, self.last_seen = 0, 0.0  # requests that are being answered
        self._samples = self._bytes = 0
        self.current: Batcher
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        options: dict[str, Any] = {"namespace": "headrace", "registry": registry}
        self._requests = prometheus.Counter(
            "requests", "Inference requests.", ["protocol", "status"], **options
        )
        seconds = [scale * x for scale in (1e-3, 1e-2, 0.1, 1, 10) for x in (1, 2.5, 5)]
        self._seconds = prometheus.Histogram(
            "request_seconds", "Their time.", buckets=seconds, **options
        )
        sizes = [2**i for i in range(limits.batch.bit_length() + 1)]
        self._sizes = prometheus.Histogram(
            "batch_size", "Samples in a batch.", buckets=sizes, **options
        )
        self._loads = prometheus.Counter(
            "model_loads", "Loads of a version.", ["result"], **options
        )
        queue = prometheus.Gauge("queue_samples", "Samples that wait or run.", **options)
        queue.set_function(lambda: self._samples)
        version = prometheus.Gauge("model_version", "The version that is served.", **options)
        version.set_function(lambda: int(self.current.version))

    async def start(self) -> None:
        self._seen = versions.newest(self._model)
        await self._swap_in(self._seen, 1)

    def _open(self, path: Path) -> Predictor:
        predictor = load(path, batch_size=self.limits.batch, runtime=self._runtime)
        for port in (*predictor.inputs, *predictor.outputs):
            if port.dtype not in DATATYPES:
                predictor.close()
                raise Error(
                    f"{port.name!r} is {port.dtype}, which the protocols lack. Cast it first."
                )
        return predictor

    async def _swap_in(self, found: versions.OnDisk, next_number: int) -> None:
        predictor = await asyncio.to_thread(self._open, found.path)
        number = next_number if found.number is None else found.number
        self.current = Batcher(predictor, str(number), self._sizes.observe)
        self._loads.labels("loaded").inc()

    async def watch(self) -> None:
        """A file must stay the same for one round, since it may still be being copied."""
        before = self._seen
        while True:
            await asyncio.sleep(_POLL)
            with contextlib.suppress(Error, OSError):
                now = versions.newest(self._model)
                is_new, before = now == before != self._seen and now.stamps, now
                if is_new:
                    await self._replace(now)

    async def _replace(self, found: versions.OnDisk) -> None:
        self._seen, old = found, self.current
        try:
            await self._swap_in(found, int(old.version) + 1)
        except Exception as error:
            self._loads.labels("failed").inc()
            _log.error("Version %s stays, since the new one does not load. %s", old.version, error)
            return
        _log.info("Serving version %s.", self.current.version)
        await asyncio.shield(asyncio.to_thread(old.close))

    def authorise(self, header: str | None) -> None:
        scheme, _, token = (header or "").partition(" ")
        given = token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
        if self._token and not hmac.compare_digest(given, self._token.encode()):
            raise Refusal(
                401, "This server needs its token, as the header `Authorization: Bearer TOKEN`."
            )

    def find(self, name: str, version: str = "") -> Batcher:
        """Do not wait between this and `infer`, or the version may be gone."""
        if name != self.name:
            raise Refusal(
                404,
                f"Request for unknown model: {name!r:.80} is not found. Try {self.name!r}.",
            )
        if version and version != self.current.version:
            message = f"Request for unknown model: {name!r} version {version:.20} is not found."
            raise Refusal(404, f"{message} This server has version {self.current.version}.")
        return self.current

    @contextlib.contextmanager
    def request(self, protocol: str, size: int) -> Iterator[None]:
        """Around a whole inference, from before its body of `size` bytes is read."""
        start, status = time.monotonic(), 499
        self.active, self._bytes = self.active + 1, self._bytes + size
        try:
            if size > self.limits.body:
                raise self.too_large()
            if self._samples >= self.limits.queue or self._bytes > _BODIES * self.limits.body:
                raise self._too_busy()
            yield
            status = 200
        except Exception as error:
            refusal = refusal_for(error)
            if (status := refusal.status) == 500 and not isinstance(error, Error):
                _log.exception("A request failed.")
            raise refusal from None
        finally:
            self.active, self._bytes, self.last_seen = (
                self.active - 1,
                self._bytes - size,
                time.monotonic(),
            )
            self._requests.labels(protocol, status).inc()
            self._seconds.observe(self.last_seen - start)

    def too_large(self) -> Refusal:
        return Refusal(
            413, f"The request is over {self.limits.body:,} bytes. Send less, or raise --max-body."
        )

    def _too_busy(self) -> Refusal:
        return Refusal(429, "The server's queue is full. Try again later, or raise --max-queue.")

    async def infer(self, model: Batcher, given: Values) -> dict[str, Array]:
        predictor = model.predictor
        for files in given.values():
            if isinstance(files, list):
                self._require_few(len(files))
        values = predictor._checked(given)
        self._require_few(size := predictor._size(values))
        for entry in predictor._entries:
            if entry.kind == "image":
                self._require_images(entry.name, values[entry.name])
        if self._samples + size > self.limits.queue:
            raise self._too_busy()
        self._samples += size
        try:
            result = await model.submit(values, size)
        finally:
            self._samples -= size
        if isinstance(result, Exception):
            raise refusal_for(result)
        return result  # type: ignore[no-any-return]

    def _require_few(self, size: int) -> None:
        if size > self.limits.queue:
            raise Refusal(
                413,
                f"The request has {size:,} samples. Send {self.limits.queue:,} at most, "
                "or raise --max-queue.",
            )

    def _require_images(self, name: str, files: list[Array]) -> None:
        try:
            headers = read_headers(from_data(files, np.arange(len(files))), files, 2**62)
        except Failed as failed:
            _, row, _, detail = failed.failures[0]
            raise Refusal(
                400, f"Sample {row} of {name!r} cannot be decoded as an image: {detail}."
            ) from None
        for row, (height, width) in enumerate(
            zip(headers.height.tolist(), headers.width.tolist(), strict=True)
        ):
            if height * width > self.limits.pixels:
                raise Refusal(
                    413,
                    f"Sample {row} of {name!r} is {height}x{width}, and the limit is "
                    f"{self.limits.pixels:,} pixels. Send a smaller image, or start the server "
                    f"with --max-pixels {height * width} or more.",
                )


def port_named(ports: list[Port], name: Any, side: str) -> Port:
    for port in ports:
        if port.name == name:
            return port
    raise ArgumentError(f"The model has no {side} {name!r:.80}, only {[x.name for x in ports]}.")
