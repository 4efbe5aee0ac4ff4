"""A model of Triton's Python back end, which runs the export with `headrace.load`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from headrace._errors import ArgumentError
from headrace._files import write_whole
from headrace.serve._predictor import Port, load
from headrace.serve._server.datatypes import DATATYPES

_BATCH = 32
_PROGRAM = f'''\
"""Written by headrace. Triton's Python needs `headrace[model]`."""

from pathlib import Path

import numpy as np
import triton_python_backend_utils as triton

import headrace


class TritonPythonModel:
    def initialize(self, arguments):
        self.model = headrace.load(Path(__file__).with_name("model.onnx"), batch_size={_BATCH})

    def execute(self, requests):
        given = [{{x.name(): self.plain(x) for x in request.inputs()}} for request in requests]
        return [self.reply(x) for x in self.model.predict_each(given)]

    def plain(self, tensor):
        port = next(x for x in self.model.inputs if x.name == tensor.name())
        return tensor.as_numpy()[:, 0] if len(port.shape) == 1 else tensor.as_numpy()

    def reply(self, result):
        if isinstance(result, Exception):
            error = triton.TritonError(str(result), triton.TritonError.INVALID_ARG)
            return triton.InferenceResponse(error=error)
        rows = {{name: x[:, None] if x.ndim == 1 else x for name, x in result.items()}}
        tensors = [triton.Tensor(name, np.ascontiguousarray(x)) for name, x in rows.items()]
        return triton.InferenceResponse(tensors)

    def finalize(self):
        self.model.close()
'''


def _quoted(text: str) -> str:
    return (
        '"'
        + "".join(
            chr(x) if 32 <= x < 127 and chr(x) not in '"\\' else f"\\{x:03o}" for x in text.encode()
        )
        + '"'
    )


def _ports(side: str, ports: Sequence[Port]) -> str:
    lines = []
    for name, dtype, shape in ports:
        if not shape or dtype not in DATATYPES:
            raise ArgumentError(
                f"Triton cannot batch the {side} {name!r}, which is {dtype} of shape {shape}."
            )
        sizes, kind = (
            [x or -1 for x in shape[1:]] or [1],
            DATATYPES[dtype].replace("BYTES", "STRING"),
        )
        lines.append(f"{side} {{ name: {_quoted(name)} data_type: TYPE_{kind} dims: {sizes} }}\n")
    return "".join(lines)


def complete(version: Path) -> bytes:
    """Write the program beside `model.onnx`, and return the configuration."""
    with load(version / "model.onnx") as model:
        ports = _ports("input", model.inputs) + _ports("output", model.outputs)
    write_whole(version / "model.py", _PROGRAM.encode())
    head = f'backend: "python"\nmax_batch_size: {_BATCH}\n'
    return f"{head}{ports}dynamic_batching {{}}\ninstance_group {{ kind: KIND_CPU }}\n".encode()
