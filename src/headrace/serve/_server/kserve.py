"""The messages of KServe's protocol, version 2, as plain data for both HTTP and gRPC."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import headrace
from headrace._errors import ArgumentError
from headrace._tape.batch import Array
from headrace.serve._predictor import Port
from headrace.serve._server import datatypes
from headrace.serve._server.batching import Batcher
from headrace.serve._server.service import Service, port_named

Wanted = Sequence[tuple[Any, Mapping[str, Any]]]  # each output's name and parameters
_UNKNOWN_RANK = [-1]


def server_metadata() -> dict[str, Any]:
    return {
        "name": "headrace",
        "version": headrace.__version__,
        "extensions": ["binary_tensor_data", "classification"],
    }


def model_metadata(service: Service, model: Batcher) -> dict[str, Any]:
    def described(port: Port) -> dict[str, Any]:
        shape = (
            _UNKNOWN_RANK if port.shape is None else [-1 if x is None else x for x in port.shape]
        )
        return {"name": port.name, "datatype": datatypes.DATATYPES[port.dtype], "shape": shape}

    sides = {x: list(map(described, getattr(model.predictor, x))) for x in ("inputs", "outputs")}
    return {
        "name": service.name,
        "versions": [model.version],
        "platform": "onnxruntime_onnx",
        **sides,
    }


def require_plain(parameters: Mapping[str, Any]) -> None:
    for name in ("shared_memory_region", "sequence_id"):
        if parameters.get(name):
            raise ArgumentError(f"This server has no use for the parameter {name!r}.")


def input_port(model: Batcher, name: Any, earlier: Mapping[str, Any]) -> Port:
    port = port_named(model.predictor.inputs, name, "input")
    if port.name in earlier:
        raise ArgumentError(f"The input {name!r} is given twice.")
    return port


async def infer(
    service: Service, model: Batcher, values: dict[str, Any], wanted: Wanted
) -> list[tuple[dict[str, Any], Array]]:
    """Each output's description and value. No `wanted` means all."""
    for name, parameters in wanted:
        port_named(model.predictor.outputs, name, "output")
        require_plain(parameters)
    outputs, results = await service.infer(model, values), []
    for name, parameters in wanted or [(x, {}) for x in outputs]:
        array = outputs[name]
        if "classification" in parameters:
            array = datatypes.top_classes(name, array, parameters["classification"])
        results.append(
            (
                {
                    "name": name,
                    "datatype": datatypes.datatype_of(array),
                    "shape": list(array.shape),
                },
                array,
            )
        )
    return results
