"""Web servers."""

from __future__ import annotations

import asyncio
import html
import os
import re
from concurrent.futures import Future
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from headrace._extras import need
from headrace._readers.stores.base import (
    IsFolder,
    Page,
    Part,
    Refusal,
    Store,
    on_loop,
    past_the_end,
    range_header,
    receive,
    refusal_of,
)
from headrace._readers.urls import Url


class Web(Store):
    def __init__(self, scheme: str, timeout: float) -> None:
        aiohttp = need("aiohttp", "Reading from a web server")
        self._address = need("yarl", "Reading from a web server").URL
        self._timeout = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)
        self._lasting = aiohttp.ClientSSLError, aiohttp.TooManyRedirects
        fsspec = need("fsspec", "Reading from a URL")
        self._filesystem = fsspec.filesystem(scheme, skip_instance_cache=True)
        self._session: Any = None
        self._opening = asyncio.Lock()

    async def _request(self, url: Url, headers: dict[str, str]) -> Any:
        if self._session is None:
            async with self._opening:
                self._session = await self._filesystem.set_session()
        options = {"timeout": self._timeout, "auto_decompress": False} | self._filesystem.kwargs
        options["headers"] = {**options.get("headers", {}), "Accept-Encoding": "identity"} | headers
        # A signature covers the address as it is spelled.
        exact = bool(url.tail) and re.fullmatch(r"[!-~]+", str(url)) is not None
        try:
            return await self._session.get(self._address(str(url), encoded=exact), **options)
        except self._lasting as error:
            raise Refusal("unreadable", f"{type(error).__name__}: {error}") from None

    def get(self, url: Url, offset: int, size: int | None) -> Future[Part]:
        return on_loop(self._get(url, offset, size), self._filesystem)

    async def _get(self, url: Url, offset: int, size: int | None) -> Part:
        async with await self._request(url, range_header(offset, size)) as response:
            if response.status == 416 and size is not None:
                return await past_the_end(self._get, url, offset)
            if response.status not in (200, 206):
                raise refusal_of(response.status)
            if response.url.path.endswith("/") and response.content_type == "text/html":
                raise IsFolder
            return await receive(response.headers, response.content.read, offset, size)

    def page(self, url: Url, token: str) -> Future[Page]:
        return on_loop(self._page(url._replace(path=url.path.rstrip("/") + "/")), self._filesystem)

    async def _page(self, url: Url) -> Page:
        """The links in a server's index page that lead one level down."""
        async with await self._request(url, {}) as response:
            if response.status != 200:
                raise refusal_of(response.status)
            text = (await receive(response.headers, response.content.read, 0, None)).data
            base = urlsplit(str(response.url))
        top, names = unquote(base.path, errors="surrogateescape"), set()
        for _, link in re.findall(r"""(?i)<a\s[^>]*?href=(["'])(.*?)\1""", os.fsdecode(text)):
            target = urlsplit(urljoin(base.geturl(), html.unescape(link)))
            path = unquote(target.path, errors="surrogateescape")
            if target.netloc == base.netloc and path.startswith(top):
                names.add(path[len(top) :])
        files = [name for name in names if "/" not in name]
        return Page(files, [name[:-1] for name in names if 0 <= name.find("/") == len(name) - 1])
