"""Writing users' files."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that replaces `path` in one step, so that a failure leaves the old one as it was."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".headrace-{os.urandom(6).hex()}")
    try:
        with open(partial, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
            yield file
        os.replace(partial, target)
    except OSError as error:
        if error.filename not in (None, partial):
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(partial)


def write_whole(path: FilePath, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
