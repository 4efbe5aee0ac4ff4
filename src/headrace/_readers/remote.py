"""Reads from URLs: repeats what fails, and checks what arrives. Imported at the first URL."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import io
import math
import os
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from headrace._errors import ArgumentError, DataError, Error
from headrace._readers import remote_cache, urls, visits
from headrace._readers.stores.base import Denied, IsFolder, Part, Passing, Refusal, Store
from headrace._readers.stores.other import Other
from headrace._readers.stores.s3 import S3
from headrace._readers.stores.web import Web
from headrace._readers.visits import Stamp

T = TypeVar("T")

PIECE_BYTES = 8 << 20
_FIRST_BLOCK_BYTES = 64 << 10
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 10.0
_LISTING_PATIENCE = 20  # time-outs, where a whole listing is one call
_SETTINGS = (
    *("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    *("AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_NO_SIGN_REQUEST"),
)
_LASTING_ERRNOS = (errno.EINVAL, errno.EISDIR, errno.ENAMETOOLONG)

_stores: dict[tuple[object, ...], Store] = {}
_locks: dict[int, threading.Lock] = {}  # by process, since a fork may copy one that is held
_jitter = random.SystemRandom()


def _setting(name: str, default: float, least: float) -> float:
    text = os.environ.get(name)
    with contextlib.suppress(ValueError):
        if least <= (value := float(text or default)) < math.inf:
            return value
    raise ArgumentError(f"{name} must be a number of {least:g} or more, not {text!r}.")


def _timeout() -> float:
    return _setting("HEADRACE_REMOTE_TIMEOUT", 30, 0.01)


def _store(url: urls.Url) -> Store:
    scheme, timeout = url.scheme, _timeout()
    key: tuple[object, ...] = (os.getpid(), scheme, timeout)
    if scheme == "s3":
        key += tuple(map(os.environ.get, _SETTINGS))
    elif scheme not in urls.WEB:
        key += (url.tail or url.path.partition("/")[0],)
    if key not in _stores:
        with _locks.setdefault(os.getpid(), threading.Lock()):
            if key in _stores:
                pass
            elif scheme in urls.WEB:
                _stores[key] = Web(scheme, timeout)
            else:
                _stores[key] = S3(timeout) if scheme == "s3" else Other(url)
    return _stores[key]


def _outcome(future: Future[T], seconds: float) -> T:
    try:
        return visits.result(future, seconds)
    except (Refusal, Error):
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise Refusal("missing") from None
    except PermissionError:
        raise Denied("unreadable", "permission is denied") from None
    except MemoryError:
        raise Refusal("too_large", "there is not enough memory for it") from None
    except Exception as error:  # each client library has its own
        if isinstance(error, TimeoutError) or "Timeout" in type(error).__name__:
            raise Passing("unreadable", "the server did not answer in time") from None
        mistake = isinstance(error, ValueError | TypeError | ImportError | NotImplementedError)
        lasting = mistake or getattr(error, "errno", None) in _LASTING_ERRNOS
        detail = f"{type(error).__name__}: {' '.join(str(error).split())}".rstrip(". :")
        raise (Refusal if lasting else Passing)("unreadable", detail) from None
    finally:
        future.cancel()


def _ask(
    url: str,
    request: Callable[[Store, urls.Url], Future[T]],
    patience: float = 1,
    check: Callable[[T], None] | None = None,
) -> T:
    """`patience` is how many time-outs the request may take, where its progress cannot be seen."""
    parts = urls.split(url)
    store, retries = _store(parts), _setting("HEADRACE_REMOTE_RETRIES", 5, 0)
    seconds = math.inf if store.has_timeout else patience * _timeout()
    tries, pause = 0, _FIRST_PAUSE_SECONDS
    while True:
        try:
            answer = _outcome(request(store, parts), seconds)
            if check:
                check(answer)
            return answer
        except Passing as failure:
            if (tries := tries + 1) > retries:
                count = f" (tried {tries} times)" * (tries > 1)
                raise Refusal(failure.fault, failure.detail + count) from None
        visits.pause(pause * _jitter.uniform(0.5, 1))
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def explained(url: str, refusal: Refusal) -> DataError:
    reason = refusal.detail or "it does not exist"
    fix = "Check the URL." if refusal.fault == "missing" else "Check the store and the credentials."
    return DataError(f"{url!r} cannot be read: {reason}. {fix}", url, reason)


def stamp(url: str) -> Stamp:
    """As the reader that is at work first saw it."""
    known = visits.current().stamps
    return known.get(url) or known.setdefault(url, _stat(url))


def _stat(url: str) -> Stamp:
    return _ask(url, lambda store, parts: store.stat(parts)).stamp


def kind(url: str, folders: bool = True) -> str:
    """Return "file", "folder" or "". Without `folders`, it may not look for a folder."""
    try:
        stamp(url)
    except IsFolder:
        return "folder"
    except Refusal as refusal:
        if refusal.fault != "missing" and not isinstance(refusal, Denied):
            raise
    else:
        return "file"
    if not folders or urls.split(url).scheme != "s3":
        return ""
    try:
        _ask(url, lambda store, parts: store.page(parts, ""))
    except Refusal as refusal:
        if refusal.fault != "missing" and not isinstance(refusal, Denied):
            raise
        return ""
    return "folder"


def scan(url: str) -> tuple[list[str], list[str]]:
    """A folder's files and its folders, in no order."""
    files: list[str] = []
    folders: list[str] = []
    token = ""

    def request(store: Store, parts: urls.Url) -> Future[Any]:
        return store.page(parts, token)

    while True:
        page = _ask(url, request, _LISTING_PATIENCE)
        files += filter(None, page.files)  # a folder's marker has no name
        folders += filter(None, page.folders)
        if not (token := page.token):
            return files, folders


def mark_of(stamp: Stamp) -> int:
    """A stamp in 64 bits, never 0."""
    return int.from_bytes(hashlib.blake2b(ascii(stamp).encode(), digest_size=8).digest()) | 1


def fetch(url: str, offset: int, size: int | None, mark: int) -> tuple[bytes, int]:
    """Bytes, which are fewer than `size` only at the object's end, and the object's mark.

    They are those of the version `mark`, unless that is 0.
    """
    kept = remote_cache.chosen()
    if kept and (entry := kept.load(url, offset, size)):
        now = mark or mark_of(_stat(url))
        if entry[1] == now:
            return entry

    def check(part: Part) -> None:
        if mark and mark_of(part.stamp) != mark:
            raise changed()
        left = max(part.stamp.size - offset, 0)
        if len(part.data) != (wanted := left if size is None else min(size, left)):
            raise Passing("unreadable", f"the server sent {len(part.data):,} of {wanted:,} bytes")

    patience = 1 + (PIECE_BYTES if size is None else size) / (1 << 20)
    data, found = _ask(url, lambda store, parts: store.get(parts, offset, size), patience, check)
    if kept and found.version:  # without one, a stale copy would go unnoticed
        kept.save(url, offset, size, data, mark_of(found))
    return data, mark_of(found)


def changed() -> Refusal:
    return Refusal("unreadable", "it changed after this reader first read it")


class RemoteFile(io.RawIOBase):
    """One version of an object. It reads further ahead while it is read from front to back."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.name = url
        found = stamp(url)
        self._size, self._mark = found.size, mark_of(found)
        self._at = self._start = 0
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        at = offset + (0, self._at, self._size)[whence]
        if at < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        if self._at >= self._size or not target:
            return 0
        held, inside = len(self._block), self._at - self._start
        if not 0 <= inside < held:
            # A hop over less than this costs less than a request.
            onwards = held <= inside <= held + (1 << 20)
            ahead = min(4 * held, 4 * PIECE_BYTES) if onwards else 0
            wanted = min(len(target), 16 * PIECE_BYTES)
            self._block = self._load(max(wanted, ahead, _FIRST_BLOCK_BYTES))
            self._start, inside = self._at, 0
        piece = memoryview(self._block)[inside : inside + len(target)]
        target[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)

    def readall(self) -> bytes:
        data = self._load(self._size)
        self._at += len(data)
        return data

    def close(self) -> None:
        self._block = b""
        super().close()

    def _load(self, size: int) -> bytes:
        end = min(self._at + size, self._size)

        def piece(start: int) -> bytes:
            return fetch(self.name, start, min(PIECE_BYTES, end - start), self._mark)[0]

        try:
            return b"".join(visits.in_parallel(piece, range(self._at, end, PIECE_BYTES)))
        except Refusal as refusal:
            raise explained(self.name, refusal) from None
