"""NVTX's C functions, with which native threads name what they launch."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from importlib import metadata

_LIBRARIES = "libnvtx3interop.so.1", "libnvToolsExt.so.1"  # of CUDA 13, and of CUDA 12


def _places() -> list[str]:
    places: list[str] = []
    for wheel in ("nvidia-nvtx", "nvidia-nvtx-cu12"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            files = metadata.files(wheel) or ()
            places += [str(file.locate()) for file in files if file.name in _LIBRARIES]
    return [*places, *_LIBRARIES]


@functools.cache
def functions() -> tuple[int, int]:
    """The addresses of push and pop, or zeros if there is no library."""
    for place in _places():
        with contextlib.suppress(OSError, AttributeError):
            library = ctypes.CDLL(place)
            push = ctypes.cast(library.nvtxRangePushA, ctypes.c_void_p)
            pop = ctypes.cast(library.nvtxRangePop, ctypes.c_void_p)
            return push.value or 0, pop.value or 0
    return 0, 0
