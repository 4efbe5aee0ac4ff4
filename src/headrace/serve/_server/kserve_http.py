"""The bodies of KServe's HTTP requests, with Triton's binary tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace.serve._predictor import Values
from headrace.serve._server import datatypes, json_bodies, kserve
from headrace.serve._server.batching import Batcher
from headrace.serve._server.service import Service

HEADER = "Inference-Header-Content-Length"


def is_json(body: bytes) -> bool:
    return body[:64].removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")


def whole_body(model: Batcher, body: bytes) -> Values:
    """A body that is the one input itself: a file, or a tensor with at most one open size."""
    ports = model.predictor.inputs
    if len(ports) != 1 or (port := ports[0]).shape is None:
        raise ArgumentError(
            "The request is not JSON, which this model needs to tell its inputs apart."
        )
    if datatypes.DATATYPES[port.dtype] == "BYTES":
        return {port.name: datatypes.from_list(port, (1,) * len(port.shape), [body])}
    shape = [
        1 if i == 0 and x is None and None in port.shape[1:] else x
        for i, x in enumerate(port.shape)
    ]
    unit = math.prod(x for x in shape if x) * np.dtype(port.dtype).itemsize
    if shape.count(None) > 1 or len(body) % unit:
        raise ArgumentError(
            f"The request is neither JSON nor the bytes of {port.name!r}, a {port.dtype} tensor. "
            "To take files, export the model with its pipeline."
        )
    return {
        port.name: datatypes.from_bytes(port, tuple(x or len(body) // unit for x in shape), body)
    }


def _objects(request: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = request.get(key) or []
    if not isinstance(items, list) or not all(isinstance(x, dict) for x in items):
        raise ArgumentError(f"{key!r} must be a list of objects.")
    return items


def _parameters(owner: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(parameters := owner.get("parameters") or {}, dict):
        raise ArgumentError("'parameters' must be an object.")
    kserve.require_plain(parameters)
    return parameters


def _inputs(model: Batcher, request: dict[str, Any], rest: memoryview) -> Values:
    values: Values = {}
    for given in _objects(request, "inputs"):
        port = kserve.input_port(model, given.get("name"), values)
        shape = datatypes.checked_shape(port, given.get("datatype"), given.get("shape"))
        size = _parameters(given).get("binary_data_size")
        if size is None and "data" in given:
            values[port.name] = datatypes.from_list(port, shape, given["data"])
        elif type(size) is int and 0 <= size <= len(rest):
            values[port.name], rest = datatypes.from_bytes(port, shape, rest[:size]), rest[size:]
        else:
            raise ArgumentError(
                f"The input {port.name!r} needs 'data', or a 'binary_data_size' that the body has."
            )
    if rest:
        raise ArgumentError(f"The body has {len(rest)} bytes that belong to no input.")
    return values


async def answer(
    service: Service, model: Batcher, body: bytes, stated: str | None
) -> tuple[bytes, int | None]:
    """The reply, and the length of its JSON if binary tensors follow. `stated` is the request's."""
    if stated is not None and not (
        stated.isascii() and stated.isdecimal() and len(stated) < 19 and int(stated) <= len(body)
    ):
        raise ArgumentError(f"{HEADER} must be a number up to the body's {len(body)} bytes.")
    length = len(body) * is_json(body) if stated is None else int(stated)
    request = json_bodies.parse(memoryview(body)[:length]) if length else {}
    values = (
        _inputs(model, request, memoryview(body)[length:]) if length else whole_body(model, body)
    )
    wanted = [(x.get("name"), _parameters(x)) for x in _objects(request, "outputs")]
    all_binary = _parameters(request).get("binary_data_output", stated == "0")
    if not isinstance(request.get("id", ""), str):
        raise ArgumentError("'id' must be a string.")
    results, tails = await kserve.infer(service, model, values, wanted), []
    for i, (output, array) in enumerate(results):
        if wanted[i][1].get("binary_data", all_binary) if wanted else all_binary:
            tails.append(datatypes.to_bytes(array))
            output["parameters"] = {"binary_data_size": len(tails[-1])}
        else:
            output["data"] = json_bodies.plain(array.ravel())
    reply = {
        "model_name": service.name,
        "model_version": model.version,
        "outputs": [x for x, _ in results],
    }
    head = json_bodies.dump(
        {"id": request["id"].encode(errors="replace").decode(), **reply}
        if request.get("id")
        else reply
    )
    return b"".join([head, *tails]), len(head) if tails else None
