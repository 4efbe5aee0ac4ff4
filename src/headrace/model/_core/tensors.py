"""Stored tensors, and the files that hold the external ones."""

from __future__ import annotations

import math
import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from headrace._errors import ArgumentError
from headrace._machine import usable_memory
from headrace.model._core.errors import ModelError
from headrace.model._core.types import CODES, DTYPES, NAMES, Type, bits, dtype_name

Array = np.ndarray[Any, Any]
Tensor = onnx.TensorProto | onnx.SparseTensorProto
SMALL = 1024  # bytes; shape inference reads such tensors, so they stay in the model's own file
_CHUNK = 16 << 20
_HELD = 256 << 20  # new tensors beyond this total go to a temporary file


class Span(NamedTuple):
    path: Path
    offset: int
    length: int


def is_external(tensor: Tensor) -> bool:
    return isinstance(tensor, onnx.TensorProto) and tensor.data_location == tensor.EXTERNAL


def parts(tensor: Tensor) -> tuple[onnx.TensorProto, ...]:
    return (tensor,) if isinstance(tensor, onnx.TensorProto) else (tensor.values, tensor.indices)


def name_of(tensor: Tensor) -> str:
    return parts(tensor)[0].name


def type_of(tensor: Tensor) -> Type:
    """A sparse weight is a dense tensor to the nodes that read it."""
    return Type(NAMES.get(parts(tensor)[0].data_type), tuple(tensor.dims))


def stored_bytes(tensor: Tensor) -> int:
    return sum(
        sum(map(len, x.string_data)) if x.data_type == x.STRING else max(type_of(x).bytes or 0, 0)
        for x in parts(tensor)
    )


def renamed(tensor: Tensor, name: str) -> Tensor:
    copy: Any = type(tensor)()
    copy.CopyFrom(tensor)
    parts(copy)[0].name = name
    return copy  # type: ignore[no-any-return]


def point_at(tensor: onnx.TensorProto, location: str, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = tensor.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def from_array(value: Any, name: str = "") -> onnx.TensorProto:
    try:
        array = np.asarray(value)
        if dtype_name(array.dtype) == "string":
            array = array.astype(object)
        return numpy_helper.from_array(array.astype(array.dtype.newbyteorder("=")), name or None)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ArgumentError(f"The value for {name!r} is not a tensor: {error}") from None


def in_attribute(attribute: onnx.AttributeProto) -> Iterator[onnx.TensorProto]:
    """The tensors that the attribute itself holds, and not those of its graphs."""
    if attribute.HasField("t"):
        yield attribute.t
    if attribute.HasField("sparse_tensor"):
        yield from parts(attribute.sparse_tensor)
    yield from attribute.tensors
    for sparse in attribute.sparse_tensors:
        yield from parts(sparse)


def everywhere(owner: Any) -> Iterator[onnx.TensorProto]:
    """Every tensor in a model's, a graph's or a function's proto."""
    if isinstance(owner, onnx.ModelProto):
        trained = (x for y in owner.training_info for x in (y.initialization, y.algorithm))
        for part in (owner.graph, *owner.functions, *trained):
            yield from everywhere(part)
        return
    if isinstance(owner, onnx.GraphProto):
        yield from owner.initializer
        for sparse in owner.sparse_initializer:
            yield from parts(sparse)
    else:
        for default in owner.attribute_proto:
            yield from in_attribute(default)
    for node in owner.node:
        for attribute in node.attribute:
            yield from in_attribute(attribute)
            if attribute.HasField("g"):
                yield from everywhere(attribute.g)
            for graph in attribute.graphs:
                yield from everywhere(graph)


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Store:
    """Reads a model's tensors. External ones must lie in its folder, and are read on demand."""

    def __init__(self, *folders: Path) -> None:
        # A model that is a link, as in a download cache, has the link's folder and its own.
        self._folders = [Path(os.path.realpath(x)) for x in folders]
        self._files: dict[str, tuple[Path, tuple[int, int, int] | None]] = {}
        self._spared: set[Path] = set()
        self._scratch = ""
        self._held = 0

    def file(self, location: str) -> Path:
        if location not in self._files:
            self._files[location] = self._resolve(location)
        return self._files[location][0]

    def _resolve(self, location: str) -> tuple[Path, tuple[int, int, int]]:
        if not self._folders:
            raise ModelError(f"its data is in {location!r}, and the model has no folder")
        relative = PurePosixPath(location.replace("\\", "/"))
        outside = ModelError(f"its data file {location!r} lies outside the model's folder")
        if relative.is_absolute() or ".." in relative.parts or "\0" in location:
            raise outside
        places = [Path(os.path.realpath(x / relative)) for x in self._folders]
        path = next((x for x in places if os.path.exists(x)), places[0])
        if not any(map(path.is_relative_to, self._folders)):
            raise outside
        try:
            status = path.stat()
        except OSError as error:
            raise ModelError(
                f"its data file {location!r} cannot be read: {error.strerror}"
            ) from None
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"its data file {location!r} is not a plain file")
        return path, _identity(status)

    def files(self) -> set[Path]:
        """The data files that have been looked up so far, which saving must not replace."""
        return {path for path, _ in self._files.values()} | self._spared

    def locations(self) -> dict[str, Path]:
        """Those files by the relative paths that the model has for them."""
        return {name.replace("\\", "/"): path for name, (path, _) in self._files.items()}

    def has_files(self) -> bool:
        return bool(self._files.keys() - {self._scratch})

    def spare(self, files: set[Path]) -> None:
        self._spared |= files

    def is_beside(self, path: Path) -> bool:
        return path.parent in self._folders

    def location(self, tensor: onnx.TensorProto) -> str:
        return next((str(x.value) for x in tensor.external_data if x.key == "location"), "")

    def is_scratch(self, tensor: onnx.TensorProto) -> bool:
        return bool(self._scratch) and self.location(tensor) == self._scratch

    def _span(self, tensor: onnx.TensorProto) -> Span:
        entries = {x.key: str(x.value) for x in tensor.external_data}
        location, length = entries.get("location", ""), stored_bytes(tensor)
        path = self.file(location)
        offset, stated = entries.get("offset", "0"), entries.get("length", str(length))
        if not (offset.isdecimal() and len(offset) < 20) or stated not in (str(length), "0"):
            raise ModelError(f"it needs {length} bytes, but states {stated!r} at {offset!r}")
        identity = self._files[location][1]
        if identity and int(offset) + length > identity[1]:
            raise ModelError(f"its data file {location!r} is cut short")
        return Span(path, int(offset), length)

    def span(self, tensor: onnx.TensorProto) -> Span:
        try:
            return self._span(tensor)
        except ModelError as error:
            raise _unusable(tensor, str(error)) from None

    def check_unchanged(self) -> None:
        for location, (path, identity) in self._files.items():
            if identity and not (path.exists() and _identity(path.stat()) == identity):
                raise _changed(location)

    def chunks(self, tensor: onnx.TensorProto, size: int = _CHUNK) -> Iterator[bytes]:
        path, offset, length = self.span(tensor)
        location = self.location(tensor)
        with open(path, "rb") as file:
            if self._files[location][1] not in (None, _identity(os.fstat(file.fileno()))):
                raise _changed(location)
            file.seek(offset)
            for start in range(0, length, size):
                chunk = file.read(wanted := min(size, length - start))
                if len(chunk) < wanted:
                    raise _changed(location)
                yield chunk

    def load_into(self, tensor: onnx.TensorProto) -> None:
        tensor.raw_data = b"".join(self.chunks(tensor, 1 << 40))
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")

    def fault(self, tensor: Tensor) -> str | None:
        """Why the tensor cannot be read, found without reading an external one."""
        if min(tensor.dims, default=0) < 0:
            return "it has a negative size"
        if isinstance(tensor, onnx.SparseTensorProto):
            return self.fault(tensor.values) or self.fault(tensor.indices)
        dtype = NAMES.get(tensor.data_type)
        if dtype is None:
            return f"its element type, number {tensor.data_type}, is unknown"
        if is_external(tensor):
            try:
                self._span(tensor)
            except ModelError as error:
                return str(error)
            return None
        wanted = math.prod(tensor.dims)
        if tensor.HasField("raw_data"):
            held, wanted, unit = len(tensor.raw_data), stored_bytes(tensor), "bytes"
        else:
            held = len(getattr(tensor, onnx.helper.tensor_dtype_to_field(CODES[dtype])))
            packed = bits(dtype) in (2, 4)
            wanted = stored_bytes(tensor) if packed else wanted * (1 + ("complex" in dtype))
            unit = "numbers"
        return None if held == wanted else f"it holds {held:,} {unit}, and needs {wanted:,}"

    def array(self, tensor: Tensor) -> Array:
        fault = self.fault(tensor)
        type_ = type_of(tensor)
        if not fault and (type_.bytes or 0) > _HELD and (type_.bytes or 0) > usable_memory():
            fault = f"as {type_} it is larger than this machine's memory"
        if fault:
            raise _unusable(tensor, fault)
        try:
            if isinstance(tensor, onnx.SparseTensorProto):
                values, indices = self.array(tensor.values), self.array(tensor.indices)
                dense = np.zeros(tuple(tensor.dims), values.dtype)
                (dense if indices.ndim > 1 else dense.reshape(-1))[
                    tuple(indices.T) if indices.ndim > 1 else indices
                ] = values
                return dense
            if not is_external(tensor):
                return numpy_helper.to_array(tensor)
            data = b"".join(self.chunks(tensor, 1 << 40))
            if type_.dtype and bits(type_.dtype) >= 8:
                return np.frombuffer(data, DTYPES[type_.dtype]).reshape(tuple(tensor.dims))
            packed = onnx.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=data)
            return numpy_helper.to_array(packed)
        except (ValueError, IndexError, TypeError) as error:
            raise _unusable(tensor, str(error)) from None

    def tensor(self, value: Any, name: str) -> onnx.TensorProto:
        """A new tensor. Large ones wait on disk, so that converting a model needs little memory."""
        tensor = from_array(value, name)
        size = stored_bytes(tensor)
        self._held += size
        if self._held <= _HELD or size <= SMALL or not tensor.HasField("raw_data"):
            return tensor
        if not self._scratch:
            folder = tempfile.mkdtemp(prefix="headrace-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            self._scratch = os.urandom(12).hex()
            self._files[self._scratch] = Path(folder, self._scratch).resolve(), None
        # A fresh proto, since one that held the data would keep its memory.
        stub = onnx.TensorProto(name=name, dims=tensor.dims, data_type=tensor.data_type)
        with open(self.file(self._scratch), "ab") as file:
            file.write(bytes(-file.tell() % 4096))
            point_at(stub, self._scratch, file.tell(), size)
            file.write(tensor.raw_data)
        return stub


def _unusable(tensor: Tensor, fault: str) -> ModelError:
    return ModelError(
        f"The tensor {name_of(tensor)!r} cannot be read: {fault}. "
        "Restore the model's files, or replace the tensor."
    )


def _changed(location: str) -> ModelError:
    return ModelError(f"{location!r} has changed since the model was opened. Open it again.")
