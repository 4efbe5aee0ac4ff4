"""The other file systems of fsspec."""

from __future__ import annotations

import posixpath
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from headrace._errors import Error
from headrace._extras import need
from headrace._readers.stores.base import (
    MAX_BYTES,
    IsFolder,
    Page,
    Part,
    Passing,
    Refusal,
    Store,
    too_large,
)
from headrace._readers.urls import Url
from headrace._readers.visits import Stamp

T = TypeVar("T")
_VERSION_KEYS = (
    *("etag", "generation", "md5hash", "blob_id", "sha", "crc"),
    *("mtime", "lastmodified", "last_modified", "modify", "updated", "created"),
)


class Other(Store):
    """Many are not for several threads, so each call has its own."""

    has_timeout = False

    def __init__(self, url: Url) -> None:
        self._fsspec = need("fsspec", "Reading from a URL")
        self._idle: list[Any] = []
        for scheme in url.scheme.split("::"):
            try:
                self._fsspec.get_filesystem_class(scheme)
            except (ImportError, ValueError) as error:
                raise Error(f"fsspec cannot read {scheme}:// here. {error}") from None

    def _start(self, url: Url, request: Callable[[Any, str], T]) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                try:
                    filesystem = self._idle.pop()
                except IndexError:
                    filesystem = self._fsspec.url_to_fs(
                        str(url), skip_instance_cache=True, use_listings_cache=False
                    )[0]
                inner = f"{url.scheme.rpartition('::')[2]}://{url.path}"
                try:
                    result = request(filesystem, filesystem._strip_protocol(inner))
                except (FileNotFoundError, Refusal):
                    self._idle.append(filesystem)
                    raise
                self._idle.append(filesystem)
                future.set_result(result)
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, name="headrace-request", daemon=True).start()
        return future

    def stat(self, url: Url) -> Future[Part]:
        return self._start(url, lambda filesystem, path: Part(b"", _stamp(filesystem, path)))

    def get(self, url: Url, offset: int, size: int | None) -> Future[Part]:
        def request(filesystem: Any, path: str) -> Part:
            stamp = _stamp(filesystem, path)
            end = stamp.size if size is None else min(offset + size, stamp.size)
            if end - offset > MAX_BYTES:
                raise too_large()
            data = filesystem.cat_file(path, start=offset, end=end) if end > offset else b""
            if _stamp(filesystem, path) != stamp:
                raise Passing("unreadable", "it changed while it was being read")
            return Part(bytes(data), stamp)

        return self._start(url, request)

    def page(self, url: Url, token: str) -> Future[Page]:
        def request(filesystem: Any, path: str) -> Page:
            page = Page([], [])
            for entry in filesystem.ls(path, detail=True):
                if entry["name"].strip("/") != path.strip("/"):
                    names = page.folders if entry["type"] == "directory" else page.files
                    names.append(posixpath.basename(entry["name"].rstrip("/")))
                elif entry["type"] != "directory":
                    raise Refusal("missing")
            return page

        return self._start(url, request)


def _stamp(filesystem: Any, path: str) -> Stamp:
    info = {key.lower(): value for key, value in filesystem.info(path).items()}
    if info["type"] == "directory":
        raise IsFolder
    return Stamp(int(info["size"]), str(next(filter(None, map(info.get, _VERSION_KEYS)), "")))
