"""Where entropy indexes are kept: in the process's memory, and in the cache folder."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from headrace import _native
from headrace._machine import bytes_from, cache_folder, is_on, usable_memory

SUFFIX = ".hrindex"
_MOST_FILES = 32  # a file that none of them has costs a read in each
_SHARE_OF_MEMORY = 0.1

_memory = _native.IndexMemory()


def index_folder() -> Path:
    return cache_folder() / "jpeg-index"


def memory_limit() -> int:
    chosen = bytes_from("HEADRACE_JPEG_INDEX_MB")
    return int(usable_memory() * _SHARE_OF_MEMORY) if chosen is None else chosen


def _stored() -> list[bytes]:
    """The newest first. They are keyed by content, so any of them may have a given file."""
    dated = []
    with contextlib.suppress(OSError, RuntimeError), os.scandir(index_folder()) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.name.endswith(SUFFIX):
                    dated.append((entry.stat().st_mtime, os.fsencode(entry.path)))
    return [path for _, path in sorted(dated, reverse=True)[:_MOST_FILES]]


def open_index() -> _native.IndexCache | None:
    """Pipelines share one memory, which outlives them, since many are built anew each epoch."""
    global _memory
    if not is_on("HEADRACE_JPEG_INDEX", default=True):
        return None
    if _memory.forked:
        _memory = _native.IndexMemory()
    _memory.set_limit(memory_limit())
    return _native.IndexCache(_memory, _stored())


def memory_usage() -> tuple[int, int, int, bool]:
    """The indexes' bytes, the files and their bytes, and whether one was turned away."""
    return _memory.usage()
