"""A data set's videos and their frame indexes, which are built in parallel and cached."""

from __future__ import annotations

import functools
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from headrace._codecs.base import CodecError
from headrace._codecs.video import container
from headrace._codecs.video.clips import Video
from headrace._codecs.video.index import Index, build
from headrace._errors import DataError
from headrace._machine import usable_cores
from headrace._readers import cache, storage

ENDINGS = (
    *("mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "ts", "mts", "m2ts", "flv", "wmv"),
    *("3gp", "3g2", "ogv", "mxf", "ivf", "y4m", "nut", "h264", "264", "h265", "265", "hevc"),
    *("mjpeg", "mjpg", "asf", "vob", "m2v", "gif"),
)
_FILES_IN_A_GROUP = 256
_MOST_THREADS = 32


class Videos:
    """A file that cannot be indexed has a reason in `faults`."""

    def __init__(self, paths: Iterable[str]) -> None:
        container.library()
        self.faults: dict[str, str] = {}
        self._packed: dict[str, bytes] = {}
        self._unpack = functools.lru_cache(256)(Index.unpack)
        distinct = sorted(set(paths))
        # A cache file for each video would be slow to read, and one for all would be built again
        # whenever a video is added.
        count = 1 << (len(distinct) // _FILES_IN_A_GROUP).bit_length()
        groups = defaultdict(list)
        for path in distinct:
            groups[zlib.crc32(os.fsencode(path)) % count].append(path)
        pool = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS), "headrace-index")
        try:
            for group in groups.values():
                self._load(group, pool)
        finally:
            pool.shutdown(cancel_futures=True)

    def video(self, path: str) -> Video:
        return Video(path, _opener(path), self._unpack(self._packed[path]))

    def _load(self, paths: Sequence[str], pool: ThreadPoolExecutor) -> None:
        def index_all() -> cache.Arrays:
            each = storage.each if storage.is_url(paths[0]) else pool.map
            packed = list(each(self._index, paths))
            ends = np.cumsum([0, *map(len, packed)])
            return {"packed": np.frombuffer(b"".join(packed), np.uint8), "ends": ends}

        stamps = list(storage.each(_stamp, paths))
        stored = cache.arrays("video-1", paths, stamps, index_all)
        data, ends = stored["packed"].tobytes(), stored["ends"].tolist()
        for path, start, end in zip(paths, ends, ends[1:], strict=False):
            # A failure is not kept, since it may have been the storage's.
            if path not in self.faults and (packed := data[start:end] or self._index(path)):
                self._packed[path] = packed

    def _index(self, path: str) -> bytes:
        try:
            return build(_opener(path)).pack()
        except (CodecError, DataError, OSError) as error:
            self.faults[path] = explain(error)
        return b""


def explain(error: CodecError | DataError | OSError) -> str:
    if isinstance(error, CodecError):
        remedy = "Convert it" if error.fault == "unsupported" else "Fetch it again"
        return f"{error}. {remedy}, or leave it out."
    cause = error.reason if isinstance(error, DataError) else error.strerror or str(error)
    return f"the file cannot be read: {cause.rstrip('.')}. Check the path."


def _opener(path: str) -> container.Opener:
    return functools.partial(storage.open_file, path)


def _stamp(path: str) -> storage.Stamp | None:
    try:
        return storage.stamp(path)
    except DataError:
        return None
