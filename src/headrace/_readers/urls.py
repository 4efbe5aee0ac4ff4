"""URLs as text. Nothing here reaches the network."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple
from urllib.parse import quote

_START = re.compile(r"((?:[a-z][a-z0-9+]+::)*[a-z][a-z0-9+]+)://", re.IGNORECASE).match
WEB = ("http", "https")


class Url(NamedTuple):
    scheme: str  # in lower case, with fsspec's wrappers, as in "simplecache::s3"
    path: str  # from the host or the bucket on
    tail: str  # a web address's query, or the "::" and the archive of a chained URL

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}{self.tail}"


def is_url(path: str) -> bool:
    return "://" in path and bool(_START(path))


def plain(path: str) -> str:
    """A `file://` URL as a path, and anything else as it is."""
    return path.removeprefix("file://")


def split(url: str) -> Url:
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower()
    if scheme == "s3":
        return Url(scheme, rest, "")
    path = rest.partition("?" if scheme in WEB else "::")[0]
    return Url(scheme, path, rest[len(path) :])


def join(folder: str, name: str) -> str:
    """The file called `name` under `folder`. It keeps the folder's query, which may be a token."""
    scheme, path, tail = split(folder)
    if scheme in WEB:
        name = quote(name, errors="surrogateescape")
    path = posixpath.join(path, name)
    if "./" in f"{name}/":  # stores take dots literally
        host, _, below = path.partition("/")
        path = host + posixpath.normpath(f"/{below}").rstrip("/")
    return str(Url(scheme, path, tail))


def parent(url: str) -> str:
    scheme, path, tail = split(url)
    return str(Url(scheme, posixpath.dirname(path.rstrip("/")), tail))
