"""Writes a TensorBoard event file. TensorBoard's own writer would import TensorFlow."""

from __future__ import annotations

import os
import time
import uuid
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from headrace._codecs.images import encode_png
from headrace._errors import ArgumentError, Error
from headrace._extras import need
from headrace._files import FilePath
from headrace._tape.batch import Array

_PURPOSE = "Logging for TensorBoard"


class EventFile:
    def __init__(self, folder: FilePath) -> None:
        name = os.fsdecode(folder)
        if "://" in name:
            raise ArgumentError(f"`log_dir` must be a local folder, not {name!r}.")
        self._events = need("tensorboard.compat.proto.event_pb2", _PURPOSE)
        records = need("tensorboard.summary.writer.record_writer", _PURPOSE)
        path = Path(name).expanduser()
        path /= f"events.out.tfevents.{int(time.time())}.{uuid.uuid4().hex[:8]}.headrace"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb", buffering=0)  # so that a crash loses nothing
        except OSError as error:
            raise Error(f"Cannot write logs in {name!r}: {error.strerror}.") from None
        self.close = weakref.finalize(self, self._file.close)
        self._writer = records.RecordWriter(self._file)
        self._write(file_version="brain.Event:2")

    def _write(self, **fields: Any) -> None:
        if self._file.closed:
            raise Error("This logger is closed. Make a new one.")
        self._writer.write(self._events.Event(wall_time=time.time(), **fields).SerializeToString())

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        listed = [{"tag": tag, "simple_value": value} for tag, value in values.items()]
        self._write(step=step, summary={"value": listed})

    def images(self, step: int, tag: str, images: Sequence[Array]) -> None:
        listed = []
        for at, image in enumerate(images):
            fields = dict(zip(("height", "width", "colorspace"), image.shape, strict=True))
            encoded = {"encoded_image_string": encode_png(image), **fields}
            listed.append({"tag": f"{tag}/{at}", "image": encoded})
        self._write(step=step, summary={"value": listed})

    def text(self, step: int, tag: str, markdown: str) -> None:
        tensor = {"dtype": "DT_STRING", "string_val": [markdown.encode()]}
        value = {"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "text"}}}
        self._write(step=step, summary={"value": [value]})
