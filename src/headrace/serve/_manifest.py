"""What an exported ONNX file says of itself, in its metadata."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple

from headrace._errors import DataError

KEY, _VERSION = "headrace.export", 1


class Entry(NamedTuple):
    """An input. The rest describes one sample, after any decoding. An open size is None."""

    name: str
    kind: Literal["image", "audio", "tensor"]
    dtype: str
    shape: tuple[int | None, ...]
    layout: str

    @property
    def is_encoded(self) -> bool:
        return self.kind != "tensor"


class Manifest(NamedTuple):
    pipeline: str  # serialized
    inputs: list[Entry]
    handover: list[str]  # the tensors that the pipeline's outputs are, where the model begins

    def dumps(self) -> str:
        inputs = [x._asdict() for x in self.inputs]
        return json.dumps({"version": _VERSION, **self._asdict(), "inputs": inputs})


def read(metadata: Mapping[str, str], path: str) -> Manifest | None:
    if KEY not in metadata:
        return None
    try:
        data = json.loads(metadata[KEY])
        if data["version"] != _VERSION:
            message = f"{path!r} is an export of version {data['version']!r}. Upgrade headrace."
            raise DataError(message, path)
        inputs = [Entry(**x | {"shape": tuple(x["shape"])}) for x in data["inputs"]]
        # Raises TypeError unless all of these are strings.
        "".join(
            (data["pipeline"], *data["handover"], *(x.name + x.dtype + x.layout for x in inputs))
        )
        return Manifest(data["pipeline"], inputs, data["handover"])
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        message = f"The metadata {KEY!r} of {path!r} is damaged ({error!r}). Export it again."
        raise DataError(message, path) from None
