"""KServe's gRPC service."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from headrace._errors import ArgumentError
from headrace.serve._predictor import Values
from headrace.serve._server import datatypes, kserve
from headrace.serve._server.batching import Batcher
from headrace.serve._server.messages import CLASSES
from headrace.serve._server.service import Refusal, Service

_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    413: "RESOURCE_EXHAUSTED",
    429: "RESOURCE_EXHAUSTED",
}


def _parsed(kind: str, data: bytes) -> Any:
    try:
        return CLASSES[kind].FromString(data)
    except DecodeError:
        raise Refusal(400, "The request is not this method's message.") from None


def _parameters(owner: Any) -> dict[str, Any]:
    found = {x.key: next((value for _, value in x.value.ListFields()), 0) for x in owner.parameters}
    kserve.require_plain(found)
    return found


def _inputs(model: Batcher, request: Any) -> Values:
    values: Values = {}
    if request.raw and len(request.raw) != len(request.inputs):
        raise ArgumentError("raw_input_contents must have an entry for each input, or none.")
    for i, given in enumerate(request.inputs):
        port, kind = kserve.input_port(model, given.name, values), given.datatype
        shape = datatypes.checked_shape(port, kind, given.shape)
        _parameters(given)
        if request.raw:
            values[port.name] = datatypes.from_bytes(port, shape, request.raw[i])
        else:
            field = kind.rstrip("0123456789") if "INT" in kind and "64" not in kind else kind
            values[port.name] = datatypes.from_list(
                port, shape, list(getattr(given.contents, field, ()))
            )
    return values


class _Methods:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def live(self, data: bytes) -> Any:
        return CLASSES["Flag"](value=True)

    async def ready(self, data: bytes) -> Any:
        return CLASSES["Flag"](value=not self._service.draining)

    async def model_ready(self, data: bytes) -> Any:
        request = _parsed("Model", data)
        try:
            self._service.find(request.name, request.version)
        except Refusal:
            return CLASSES["Flag"](value=False)
        return await self.ready(data)

    async def server(self, data: bytes) -> Any:
        return CLASSES["ServerMetadata"](**kserve.server_metadata())

    async def metadata(self, data: bytes) -> Any:
        request = _parsed("Model", data)
        model = self._service.find(request.name, request.version)
        return CLASSES["ModelMetadata"](**kserve.model_metadata(self._service, model))

    async def infer(self, data: bytes) -> Any:
        with self._service.request("kserve_grpc", len(data)):
            request = _parsed("Request", data)
            model = self._service.find(request.model_name, request.model_version)
            _parameters(request)
            wanted = [(x.name, _parameters(x)) for x in request.outputs]
            results = await kserve.infer(self._service, model, _inputs(model, request), wanted)
            return CLASSES["Response"](
                model_name=self._service.name,
                model_version=model.version,
                id=request.id,
                outputs=[x for x, _ in results],
                raw=[datatypes.to_bytes(x) for _, x in results],
            )

    def handler(self, method: Callable[[bytes], Awaitable[Any]], is_open: bool) -> Any:
        async def handle(data: bytes, context: Any) -> Any:
            try:
                if not is_open:
                    self._service.authorise(
                        dict(context.invocation_metadata()).get("authorization")
                    )
                return (await method(data)).SerializeToString()
            except Refusal as refusal:
                code, text = grpc.StatusCode[_CODES.get(refusal.status, "INTERNAL")], str(refusal)
            return await context.abort(code, text[:2000])

        return grpc.unary_unary_rpc_method_handler(handle)


def server(service: Service) -> Any:
    methods = _Methods(service)
    table = {
        "ServerLive": methods.live,
        "ServerReady": methods.ready,
        "ModelReady": methods.model_ready,
        "ServerMetadata": methods.server,
        "ModelMetadata": methods.metadata,
        "ModelInfer": methods.infer,
    }
    handlers = {
        name: methods.handler(x, name.endswith(("Live", "Ready"))) for name, x in table.items()
    }
    options = [
        ("grpc.max_receive_message_length", min(service.limits.body, 2**31 - 1)),
        ("grpc.so_reuseport", 0),
    ]
    return grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler("inference.GRPCInferenceService", handlers)],
        options=options,
        maximum_concurrent_rpcs=service.limits.queue + 64,
    )
