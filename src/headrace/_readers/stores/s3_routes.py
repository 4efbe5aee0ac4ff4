"""Requests to S3 that go straight to the connection, for a fraction of botocore's time.

botocore makes a bucket's first request, and so finds its address and its region. Later ones copy
that request, if there was nothing unusual about it.
"""

from __future__ import annotations

import os
import re
import weakref
from typing import Any, NamedTuple
from urllib.parse import quote
from urllib.request import getproxies

from headrace._extras import need
from headrace._readers.stores.base import CONNECTIONS, Part, range_header, receive, refusal_of

_SIGNED = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/\d+/([^/]*)/s3/aws4_request, ?SignedHeaders=([^,]+),"
).match
_USUAL_HEADERS = {"host", "range"} | {
    f"x-amz-{name}" for name in ("checksum-mode", "content-sha256", "date", "security-token")
}


class _Route(NamedTuple):
    address: str  # up to the key
    region: str
    credentials: Any  # None for a public bucket


def _quoted(key: str) -> str:
    return quote(key, safe="/~")


class Routes:
    """For the file system's event loop alone."""

    def __init__(self, filesystem: Any, options: dict[str, Any], timeout: float) -> None:
        """`options` are the user's for s3fs."""
        self._aiohttp, self._yarl, self._auth, self._requests = (
            need(module, "Reading from S3", "s3fs")
            for module in ("aiohttp", "yarl", "botocore.auth", "botocore.awsrequest")
        )
        self._filesystem = filesystem
        self._timeout = self._aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)
        self._session: Any = None
        self._routes: dict[str, _Route] = {}
        # Only botocore knows how to use a proxy, certificates and the like.
        self._usable = not (
            options.keys() - {"anon", "endpoint_url", "profile"}
            or getproxies().keys() - {"no"}
            or os.environ.get("AWS_CA_BUNDLE")
        )

    async def learn(self, bucket: str, key: str, request: Any) -> None:
        """`request` is one that botocore sent for this object, with success."""
        if not self._usable or not request.url.endswith(f"/{_quoted(key)}"):
            return
        region, credentials = "", None
        if signature := request.headers.get("Authorization"):
            signed = _SIGNED(os.fsdecode(signature))
            credentials = await self._filesystem.session.get_credentials()
            if not (signed and credentials and set(signed[3].split(";")) <= _USUAL_HEADERS):
                return
            if (await credentials.get_frozen_credentials()).access_key != signed[1]:
                return
            region = signed[2]
        self._routes[bucket] = _Route(request.url.removesuffix(_quoted(key)), region, credentials)

    async def get(self, bucket: str, key: str, offset: int, size: int | None) -> Part | None:
        """None where this is for botocore."""
        route = self._routes.get(bucket)
        if not (route and self._usable):
            return None
        address, headers = route.address + _quoted(key), range_header(offset, size)
        if route.credentials:
            request = self._requests.AWSRequest("GET", address)
            current = await route.credentials.get_frozen_credentials()
            self._auth.S3SigV4Auth(current, "s3", route.region).add_auth(request)
            headers |= dict(request.headers.items())
        try:
            response = await self._connections().get(
                self._yarl.URL(address, encoded=True), headers=headers, allow_redirects=False
            )
        except self._aiohttp.ClientSSLError:
            self._usable = False
            return None
        async with response:
            if response.status in (200, 206):
                return await receive(response.headers, response.content.read, offset, size)
            if response.status <= 400 or response.status == 416:
                return None
            code = re.search(rb"<Code>(\w+)</Code>", await response.content.read(4096))
            raise refusal_of(response.status, code[1].decode() if code else "")

    def _connections(self) -> Any:
        if self._session is None:
            self._session = self._aiohttp.ClientSession(
                connector=self._aiohttp.TCPConnector(limit=CONNECTIONS),
                cookie_jar=self._aiohttp.DummyCookieJar(),
                timeout=self._timeout,
                auto_decompress=False,
                headers={"Accept-Encoding": "identity"},
            )
            filesystem = self._filesystem
            weakref.finalize(self, filesystem.close_session, filesystem.loop, self._session)
        return self._session
