"""The gRPC messages of KServe's protocol. They are built here, so that no compiler is needed."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is `name:type`, with `*` if repeated, numbered from 1. A map is a repeated Pair.
_MESSAGES = {
    "Empty": "",
    "Flag": "value:bool",
    "Model": "name:string version:string",
    "ServerMetadata": "name:string version:string extensions:string*",
    "Described": "name:string datatype:string shape:int64*",
    "ModelMetadata": "name:string versions:string* platform:string "
    "inputs:Described* outputs:Described*",
    "Parameter": "flag:bool number:int64 text:string real:double unsigned:uint64",
    "Pair": "key:string value:Parameter",
    "Contents": "BOOL:bool* INT:int32* INT64:int64* UINT:uint32* UINT64:uint64* "
    "FP32:float* FP64:double* BYTES:bytes*",
    "Tensor": "name:string datatype:string shape:int64* parameters:Pair* contents:Contents",
    "Wanted": "name:string parameters:Pair*",
    "Request": "model_name:string model_version:string id:string parameters:Pair* "
    "inputs:Tensor* outputs:Wanted* raw:bytes*",
    "Response": "model_name:string model_version:string id:string parameters:Pair* "
    "outputs:Tensor* raw:bytes*",
}


def _build() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(
        name="kserve.proto", package="kserve", syntax="proto3"
    )
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, text in enumerate(fields.split(), 1):
            label, kind = text.removesuffix("*").split(":")
            field = message.field.add(name=label, number=number)
            field.label = field.LABEL_REPEATED if text.endswith("*") else field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".kserve.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()  # its own, since clients in this process have theirs
    pool.Add(file)
    return {
        x: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"kserve.{x}"))
        for x in _MESSAGES
    }


CLASSES = _build()
