"""The bodies of TensorFlow Serving's REST API."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._tape.batch import Array
from headrace.serve._predictor import Port, Values
from headrace.serve._server import datatypes, json_bodies, kserve_http
from headrace.serve._server.batching import Batcher
from headrace.serve._server.service import Service, port_named

_SIGNATURE = "serving_default"
_TYPES = {"float16": "HALF", "float32": "FLOAT", "float64": "DOUBLE", "bytes": "STRING"}


def status(model: Batcher) -> dict[str, Any]:
    fine = {"error_code": "OK", "error_message": ""}
    return {
        "model_version_status": [{"version": model.version, "state": "AVAILABLE", "status": fine}]
    }


def metadata(service: Service, model: Batcher) -> dict[str, Any]:
    def described(port: Port) -> dict[str, Any]:
        sizes = [{"size": str(-1 if x is None else x), "name": ""} for x in port.shape or ()]
        shape = {"dim": sizes, "unknown_rank": port.shape is None}
        return {
            "dtype": f"DT_{_TYPES.get(port.dtype, port.dtype.upper())}",
            "tensor_shape": shape,
            "name": f"{port.name}:0",
        }

    sides = {
        side: {x.name: described(x) for x in getattr(model.predictor, side)}
        for side in ("inputs", "outputs")
    }
    signature = {**sides, "method_name": "tensorflow/serving/predict"}
    return {
        "model_spec": {"name": service.name, "signature_name": "", "version": model.version},
        "metadata": {"signature_def": {"signature_def": {_SIGNATURE: signature}}},
    }


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _inputs(ports: list[Port], request: dict[str, Any]) -> Values:
    if request.get("signature_name") not in (None, "", _SIGNATURE):
        raise ArgumentError(f"The one signature is {_SIGNATURE!r}.")
    if ("instances" in request) == ("inputs" in request):
        raise ArgumentError("The request needs either 'instances' or 'inputs'.")
    given: Any = request.get("inputs", rows := request.get("instances"))
    if "instances" in request:
        if not isinstance(rows, list) or not rows:
            raise ArgumentError("'instances' must be a list, with an entry for each sample.")
        if _is_named(rows[0]):
            if not all(isinstance(x, dict) and x.keys() == rows[0].keys() for x in rows):
                raise ArgumentError("All instances must have the same inputs.")
            given = {name: [x[name] for x in rows] for name in rows[0]}
    if not _is_named(given):
        if len(ports) != 1:
            raise ArgumentError(f"Name the inputs, which are {[x.name for x in ports]}.")
        given = {ports[0].name: given}
    return {
        name: datatypes.from_list(port_named(ports, name, "input"), None, x)
        for name, x in given.items()
    }


def _plain(name: str, value: Any) -> Any:
    array: Array = np.asarray(value)
    if array.dtype.kind not in "OU" or not name.endswith("_bytes"):
        return json_bodies.plain(array)
    if array.ndim:
        return [_plain(name, x) for x in array]
    return {"b64": base64.b64encode(str(value).encode()).decode()}


async def answer(service: Service, model: Batcher, body: bytes) -> bytes:
    request = json_bodies.parse(body) if kserve_http.is_json(body) else None
    values = (
        kserve_http.whole_body(model, body)
        if request is None
        else _inputs(model.predictor.inputs, request)
    )
    outputs = await service.infer(model, values)
    columns = {name: _plain(name, x) for name, x in outputs.items()}
    key = "outputs" if request and "inputs" in request else "predictions"
    if len(columns) == 1 or key == "outputs":
        return json_bodies.dump(
            {key: columns if len(columns) > 1 else next(iter(columns.values()))}
        )
    if len(counts := {x.shape[:1] for x in outputs.values()}) != 1 or () in counts:
        raise ArgumentError(
            "The outputs have no common first axis. Send 'inputs' in place of 'instances'."
        )
    rows = [
        {name: _plain(name, x[i]) for name, x in outputs.items()} for i in range(counts.pop()[0])
    ]
    return json_bodies.dump({key: rows})
