"""Text files, as people save them."""

from __future__ import annotations

import json
from typing import Any

from headrace._files import FilePath
from headrace.model._core.errors import ModelError
from headrace.model._core.files import read_bytes

_LIMIT = 256 << 20


def read_text(path: FilePath, what: str) -> str:
    data = read_bytes(path, _LIMIT, what)
    try:
        text = data.decode(json.detect_encoding(data))  # it knows every byte order mark
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_json(path: FilePath, what: str) -> Any:
    try:
        return json.loads(read_text(path, what))
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ModelError(f"{str(path)!r} is not {what}: {cause}. Write it again.") from None
