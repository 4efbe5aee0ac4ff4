"""What all stores share: their results, their failures, and the reading of a response."""

from __future__ import annotations

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from http.client import responses
from typing import Any, NamedTuple, TypeVar

from headrace._readers.urls import Url
from headrace._readers.visits import Stamp

T = TypeVar("T")

CONNECTIONS = 64
MAX_BYTES = 4 << 30
_MOST_SKIPPED = 64 << 20  # of a response that starts at the top, though a range was asked for


class Part(NamedTuple):
    data: bytes
    stamp: Stamp  # of the whole object


class Page(NamedTuple):
    """Some of a folder's names."""

    files: list[str]
    folders: list[str]
    token: str = ""  # for the next page


class Refusal(Exception):
    """A request failed. `fault` is as in native/core/status.h."""

    def __init__(self, fault: str, detail: str = "") -> None:
        super().__init__(detail)
        self.fault = fault
        self.detail = detail


class Passing(Refusal):
    """Another try may succeed."""


class Denied(Refusal):
    """Stores also say this of an object that is not there, to those who may not list them."""


class IsFolder(Refusal):
    def __init__(self) -> None:
        super().__init__("unreadable", "it is a folder")


def too_large() -> Refusal:
    return Refusal("too_large", "the limit for a file or a record is 4 GiB")


def refusal_of(status: int, code: str = "") -> Refusal:
    if status in (404, 410):
        return Refusal("missing")
    detail = f"the server answered {status} {code or responses.get(status, '')}".rstrip()
    if status in (408, 429) or (status >= 500 and status != 501) or code == "RequestTimeout":
        return Passing("unreadable", detail)
    denied = status in (401, 403) and code in ("", "AccessDenied")
    return (Denied if denied else Refusal)("unreadable", detail)


class Store(ABC):
    """Requests start at once, and end by themselves or when they are cancelled."""

    # Whether it gives up by itself on a server that is silent for too long.
    has_timeout = True

    @abstractmethod
    def get(self, url: Url, offset: int, size: int | None) -> Future[Part]:
        """Up to `size` bytes, which is above 0, or with None the whole object."""

    @abstractmethod
    def page(self, url: Url, token: str) -> Future[Page]: ...

    def stat(self, url: Url) -> Future[Part]:
        """Not HEAD, whose failures give no cause, and which a signed URL does not allow."""
        return self.get(url, 0, 1)


def on_loop(request: Coroutine[Any, Any, T], filesystem: Any) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(request, filesystem.loop)


def range_header(offset: int, size: int | None) -> dict[str, str]:
    return {} if size is None else {"Range": f"bytes={offset}-{offset + size - 1}"}


async def receive(
    headers: Mapping[str, str],
    read: Callable[[int], Awaitable[bytes]],
    offset: int,
    size: int | None,
) -> Part:
    start, total = 0, int(headers.get("content-length", -1))
    if span := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", headers.get("content-range", "")):
        start, total = int(span[1]), int(span[2])
    if start > offset:
        raise Passing("unreadable", "the server sent another range than the one asked for")
    if offset - start > _MOST_SKIPPED:
        raise Refusal("unreadable", "its server does not send parts of files (HTTP ranges)")
    if size is None and total > MAX_BYTES:
        raise too_large()
    end = MAX_BYTES + 1 if size is None or total < 0 or span else offset + size
    pieces, at = [], start
    while at < end and (piece := await read(1 << 20)):
        pieces.append(
            piece[max(offset - at, 0) : None if size is None else max(offset + size - at, 0)]
        )
        at += len(piece)
    if at > MAX_BYTES and total < 0:
        raise too_large()
    version = headers.get("etag") or headers.get("last-modified", "")
    return Part(b"".join(pieces), Stamp(at if total < 0 else total, version))


async def past_the_end(
    get: Callable[[Url, int, int | None], Awaitable[Part]], url: Url, offset: int
) -> Part:
    """No range of an empty object can be had, not even its first byte."""
    return Part(b"", (await get(url, 0, 1 if offset else None)).stamp)
